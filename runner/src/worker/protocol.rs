//! What the runner and a worker say to each other, one JSON line at a time. Once a submission is
//! loaded, replies are its word: they say where to look, never what the verdict is.
//!
//! glue/python/runner_worker.py speaks this too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::array::Element;
use crate::emulator::{Notice, Settings};
use crate::spec::Geometry;

#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    ClaimGpu {
        needed_bytes: u64,
    },
    /// Stand in for a GPU.
    Emulate(Settings),
    /// Allocate the device memory.
    Hold {
        bytes: usize,
    },
    /// Use the device memory that another process holds.
    Open {
        handle: Vec<u8>,
    },
    /// Copy its start from the host, and flush L2.
    Upload {
        bytes: usize,
    },
    Download {
        bytes: usize,
    },
    Load {
        path: PathBuf,
        function: String,
        parameters: usize,
    },
    Prepare {
        variant: usize,
        arguments: Vec<Parameter>,
        returned: Vec<Parameter>,
        geometry: Option<Geometry>,
    },
    Call,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Parameter {
    pub name: String,
    pub element: Element,
    pub shape: Vec<usize>,
    pub by_value: bool,
    /// From the start of the device memory, for an array there.
    pub offset: usize,
}

impl Parameter {
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.count() * self.element.size()
    }
}

#[derive(Debug, Deserialize, Serialize)]
pub enum Reply {
    /// Holds the address of a readable byte, for the runner to prove that it can reach in.
    Started {
        probe: usize,
    },
    Done,
    /// Comes before the answer, or in its place if the process ends.
    Noticed(Box<Notice>),
    Unable(String),
    Holding {
        address: u64,
        staging: usize,
        handle: Option<Vec<u8>>,
    },
    Opened {
        address: u64,
    },
    /// Where to write each argument. Python takes the address of a device array from its offset, and gives 0.
    Prepared {
        addresses: Vec<usize>,
    },
    Returned(Returned),
    Threw(String),
    Raised(Raised),
    NoEntry(String),
    /// The result is of the wrong kind.
    Unfit(String),
    LaunchRefused(String),
    DeviceFailed {
        code: i32,
        text: String,
    },
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Returned {
    pub arrays: Vec<Extent>,
    pub device_seconds: Option<f64>,
    /// A CUDA error that the submission left unread.
    pub unchecked_error: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Extent {
    pub address: usize,
    pub count: usize,
}

/// A Python exception.
#[derive(Debug, Deserialize, Serialize)]
pub struct Raised {
    pub message: String,
    /// The innermost line of the submission's own files.
    pub place: Option<(String, u32)>,
    /// Those that it, or an exception that led to it, passed through or could not find.
    pub modules: Vec<String>,
    /// The module that could not be found.
    pub missing: Option<String>,
    /// It is a syntax error in one of the submission's files.
    pub invalid_source: bool,
}

pub fn encode(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
