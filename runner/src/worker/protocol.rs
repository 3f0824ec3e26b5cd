//! What the runner and a worker say to each other, one JSON line at a time. Once the library is
//! loaded, replies are the submission's word: they say where to look, never what the verdict is.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize, Serialize)]
pub enum Request {
    ClaimGpu {
        needed_bytes: u64,
    },
    Load {
        library: PathBuf,
    },
    /// The number of elements in each argument.
    Prepare {
        counts: Vec<usize>,
    },
    Call,
}

#[derive(Debug, Deserialize, Serialize)]
pub enum Reply {
    /// Holds the address of a readable byte, for the runner to prove that it can reach in.
    Started {
        probe: usize,
    },
    Done,
    Unable(String),
    Prepared {
        addresses: Vec<usize>,
    },
    Returned(Returned),
    Threw(String),
    DeviceFailed {
        code: i32,
        text: String,
    },
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Returned {
    pub address: usize,
    pub count: usize,
    /// A CUDA error that the submission left unread.
    pub unchecked_error: Option<String>,
}

pub fn encode(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
