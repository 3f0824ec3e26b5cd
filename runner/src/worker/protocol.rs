//! What the runner and a worker say to each other, one JSON line at a time. Once a submission is
//! loaded, replies are its word: they say where to look, never what the verdict is.
//!
//! glue/python/runner_worker.py speaks this too.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::array::Element;
use crate::build::Watcher;
use crate::emulator::{Notice, Settings};
use crate::lines::DEPTH;
use crate::spec::Geometry;
use crate::timing::Stretch;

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
    /// Give each of these arrays an allocation of its own.
    SetApart {
        spans: Vec<Range<usize>>,
    },
    /// Copy these parts of it from the host, and flush L2.
    Upload {
        spans: Vec<Range<usize>>,
    },
    Download {
        spans: Vec<Range<usize>>,
    },
    /// Load a library that tells what each call does on the GPU.
    Watch {
        watcher: Watcher,
        /// The library that is about to be loaded.
        submission: PathBuf,
    },
    Unwatch {},
    /// For Python: import the package that makes the arrays.
    ImportArrays {},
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
    Call {
        /// New each time, and to be returned.
        token: u64,
    },
    /// The call that is prepared is about to be repeated. Each sample must find these addresses as they are now.
    BeginSampling {
        restored: Vec<Range<u64>>,
    },
    Sample {
        count: usize,
    },
    /// Show the calls from now on to a profiler.
    Profile {},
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
        pid: i32,
    },
    Done,
    /// Comes before the answer, or in its place if the process ends.
    Noticed(Box<Notice>),
    /// So do these three.
    Seen(Box<ApiCall>),
    Traced(Stretch),
    Ending(LastWords),
    Unable(String),
    Holding {
        address: u64,
        staging: usize,
        handle: Option<Vec<u8>>,
    },
    Opened {
        address: u64,
    },
    Apart {
        addresses: Vec<u64>,
    },
    /// Where to write each argument. Python takes the address of a device array from its offset, and gives 0.
    Prepared {
        addresses: Vec<usize>,
    },
    Returned(Returned),
    Sampled(Vec<f64>),
    Threw(String),
    Raised(Raised),
    NoEntry {
        message: String,
        found: Option<String>,
    },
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
    #[serde(default)]
    pub token: u64,
    pub arrays: Vec<ArrayLocation>,
    pub device_seconds: Option<f64>,
    /// A CUDA error that the submission left unread.
    pub unchecked_error: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct ArrayLocation {
    pub address: usize,
    pub count: usize,
}

/// Where compiled code was when it crashed, threw or exited.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct LastWords {
    /// Return addresses from the library's start, innermost first. Those outside it are 0.
    pub trace: [u32; DEPTH],
    pub signal: Option<i32>,
    /// Of a bad access.
    pub address: Option<u64>,
    pub is_on_device: bool,
}

/// A launch, or a CUDA call that failed. glue/watcher.cpp writes these.
#[derive(Debug, Deserialize, Serialize)]
pub struct ApiCall {
    pub function: String,
    pub status: i32,
    pub text: String,
    pub launch: Option<ObservedLaunch>,
    /// The files whose code made the call.
    pub callers: Vec<String>,
    pub trace: Vec<usize>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct ObservedLaunch {
    pub kernel: String,
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub shared_bytes: u64,
    /// Its registers, most threads, static shared bytes, most dynamic shared bytes and local bytes.
    pub attributes: Option<[u64; 5]>,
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
