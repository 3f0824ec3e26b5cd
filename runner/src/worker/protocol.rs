//! What the runner and a worker say to each other, one line of JSON at a time.
//!
//! The runner sends a [`Request`], and the worker answers with one [`Reply`]. Reports from the
//! emulator, the watcher, the tracer and the crash handler may come before that answer. Once a
//! submission is loaded it can forge any reply, so a reply says where to look, and never what the
//! verdict is.
//!
//! `glue/python/runner_worker.py` speaks this protocol too, and `glue/watcher.cpp` and
//! `glue/tracer.cpp` write one reply each. The tests in `conformance` hold them to these types.

use std::ffi::OsString;
use std::io;
use std::ops::Range;
use std::os::fd::RawFd;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::array::ElementType;
use crate::build::Watcher;
use crate::emulator::{EmulatorSettings, KernelAttributes, Notice};
use crate::gpu::handover::{HandoverReport, Readout};
use crate::lines::TRACE_DEPTH;
use crate::sandbox::LateFilter;
use crate::spec::LaunchGeometry;
use crate::timing::TracedSpan;

/// The hidden command under which the runner's own binary serves as a worker.
pub const WORKER_COMMAND: &str = "__worker";

/// What the runner asks of a worker. The answer is [`Reply::Done`] unless another is named.
///
/// Every variant has braces, since the Python worker takes the fields as keyword arguments.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Open the GPU, and check that it has this much memory free.
    ClaimGpu { needed_bytes: u64 },
    /// Emulate a GPU.
    Emulate(EmulatorSettings),
    /// Load this OpenCL loader and this driver, and check that they offer a GPU. Only the runner's
    /// own worker can.
    OpenOpenCl { loader: PathBuf, driver: PathBuf },
    /// Allocate the arena and its staging copy. The answer is [`Reply::ArenaAllocated`].
    AllocateArena { bytes: usize },
    /// Use the arena that the keeper shares. The answer is [`Reply::ArenaOpened`].
    OpenArena { handle: Vec<u8> },
    /// Give each of these parts of the arena an allocation of its own. The answer is
    /// [`Reply::ArraysSeparated`].
    SeparateArrays { spans: Vec<Range<usize>> },
    /// Make a mailbox for the keeper to open. The answer is [`Reply::MailboxCreated`].
    CreateMailbox {},
    /// Open the worker's mailbox, and keep every upload from the arena until a handover. Only a
    /// keeper is asked this.
    PrepareHandovers {
        mailbox: PathBuf,
        most_readouts: usize,
    },
    /// Queue the handover of the next call. Only a keeper is asked this.
    BeginHandover { readouts: Vec<Readout> },
    /// End that handover. The answer is [`Reply::HandedOver`].
    EndHandover {},
    /// Take a handover for work that takes next to no time. The answer is [`Reply::Rehearsed`].
    Rehearse {},
    /// Copy these parts of the staging copy to the device, and flush the L2 cache.
    Upload { spans: Vec<Range<usize>> },
    /// Copy these parts of the arena to the staging copy.
    Download { spans: Vec<Range<usize>> },
    /// Load a library that reports what each call does on the GPU.
    Watch {
        watcher: Watcher,
        /// The submission's library, which is about to be loaded.
        submission: PathBuf,
    },
    /// Unsubscribe the watcher, so that calls run at full speed.
    Unwatch {},
    /// Import the package that makes the arrays. Only the Python worker is asked this.
    ImportArrays {},
    /// Give up more rights.
    Confine { filter: LateFilter },
    /// Load or import the submission.
    Load {
        path: PathBuf,
        /// The function that Python looks for. A library's glue knows its own.
        function: String,
        /// How many arguments Python's function must accept.
        parameters: usize,
    },
    /// Load a whole program and call its `main`. There is no answer, unless it cannot be loaded.
    RunMain {
        path: PathBuf,
        /// The program's name, and then its arguments.
        arguments: Vec<OsString>,
        /// The open files that become its standard input, output and error.
        streams: [RawFd; 3],
        is_on_gpu: bool,
    },
    /// Make room for a call's arguments. The answer is [`Reply::Prepared`].
    Prepare {
        /// The index of a template's type.
        variant: usize,
        /// The number of calls at these sizes before this one.
        number: usize,
        arguments: Vec<CallParameter>,
        /// The outputs that the function returns.
        returned: Vec<CallParameter>,
        /// How to launch a bare kernel.
        geometry: Option<LaunchGeometry>,
    },
    /// Make the prepared call. The answer is [`Reply::Returned`].
    Call {
        /// A random number that is new for each call, and that the answer must repeat.
        token: u64,
        /// Whether the inputs come by a handover.
        is_handed_over: bool,
    },
    /// Get ready to repeat the prepared call.
    BeginSampling {
        /// Addresses whose present contents must be restored before each sample.
        restored: Vec<Range<u64>>,
    },
    /// Repeat the prepared call so many times. The answer is [`Reply::Sampled`].
    Sample { count: usize },
    /// Show the calls from now on to a profiler.
    Profile {},
}

/// An argument or a result of a call, as the worker must lay it out.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct CallParameter {
    pub name: String,
    pub element: ElementType,
    pub shape: Vec<usize>,
    /// Whether it is one number that is passed by value, and not an array.
    pub by_value: bool,
    /// Where the array starts in the arena, if the call's arrays are on the device.
    pub offset: usize,
}

impl CallParameter {
    /// The number of elements.
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size of all elements together.
    pub fn bytes(&self) -> usize {
        self.count() * self.element.size()
    }
}

/// What a worker sends to the runner.
#[derive(Debug, Deserialize, Serialize)]
pub enum Reply {
    /// A worker's first message, which answers no request.
    Started {
        /// The address of a readable byte, by which the runner tests its access to the worker.
        probe: usize,
        pid: i32,
    },

    /// A report from the emulator.
    Noticed(Box<Notice>),
    /// A report from the watcher.
    ApiCall(Box<ApiCall>),
    /// A report from the tracer.
    Traced(TracedSpan),
    /// A report of where the submission was when it crashed, threw or exited.
    CrashReport(CrashReport),

    /// A report that a whole program is exiting, and has left a CUDA error unread.
    LeftErrorUnread,
    /// The request was carried out.
    Done,
    /// The worker or the keeper has allocated the arena.
    ArenaAllocated {
        /// The arena's address on the device.
        address: u64,
        /// The address of its staging copy on the host.
        staging: usize,
        /// The CUDA IPC handle by which another process can open it, if the driver gives one.
        handle: Option<Vec<u8>>,
    },
    /// The worker sees the keeper's arena at this device address.
    ArenaOpened { address: u64 },
    /// The worker holds its mailbox under this file descriptor.
    MailboxCreated { descriptor: i32 },
    /// The keeper has ended a handover.
    HandedOver(HandoverReport),
    /// A rehearsal took these seconds, by the device's clock.
    Rehearsed(f64),
    /// The arrays now have these device addresses.
    ArraysSeparated { addresses: Vec<u64> },
    /// The runner should write each argument at these addresses. For an array on the device, that
    /// is where its pointer goes; Python computes the pointer from the offset, and gives 0.
    Prepared { addresses: Vec<usize> },
    /// The call has returned.
    Returned(Returned),
    /// The repeated calls took these seconds.
    Sampled(Vec<f64>),

    /// The request cannot be carried out, for this reason.
    Unable(String),
    /// C++ code threw this exception.
    Threw(String),
    /// Python code raised an exception.
    Raised(PythonException),
    /// The Python file lacks the function, or has the one in `found` with other parameters.
    MissingFunction {
        reason: String,
        found: Option<String>,
    },
    /// What the Python function returned cannot be its result, for this reason.
    WrongResultType(String),
    /// CUDA refused the launch of a bare kernel, for this reason.
    LaunchRefused(String),
    /// CUDA reported an error from the device.
    DeviceFailed { code: i32, text: String },
}

/// What a worker says of a call that returned.
#[derive(Debug, Deserialize, Serialize)]
pub struct Returned {
    /// The request's token. A reply that has none counts as forged, and not as garbled.
    #[serde(default)]
    pub token: u64,
    /// Where the returned arrays are.
    pub arrays: Vec<ArrayLocation>,
    /// The call's time by the device's clock, if its arrays are on the device.
    pub device_seconds: Option<f64>,
    /// A CUDA error that the submission left unread.
    pub unchecked_error: Option<String>,
}

/// An array in the memory of a worker or a keeper.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct ArrayLocation {
    pub address: usize,
    /// The number of elements.
    pub count: usize,
}

/// Where compiled code was when it crashed, threw or exited.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct CrashReport {
    /// Return addresses as offsets into the submission's library, innermost first. Those outside
    /// it are 0.
    pub trace: [u32; TRACE_DEPTH],
    /// The signal that the worker caught, if it crashed.
    pub signal: Option<i32>,
    /// The address of a bad access, if the processor gave one.
    pub address: Option<u64>,
    /// Whether that address is in the GPU's memory.
    pub is_on_device: bool,
}

/// A launch, or a CUDA call that failed, as the watcher saw it.
#[derive(Debug, Deserialize, Serialize)]
pub struct ApiCall {
    /// The name of the function of the driver, the runtime or a library.
    pub function: String,
    /// The `cudaError_t`, `CUresult` or library's status that it returned.
    pub status: i32,
    /// The driver's text for that status. It is empty for codes that only the runtime has.
    pub text: String,
    /// What was launched, if the call was a launch whose arguments the watcher can read.
    pub launch: Option<ObservedLaunch>,
    /// The names of the programs and libraries whose code made the call.
    pub callers: Vec<String>,
    /// Return addresses as offsets into the submission's library, innermost first.
    pub trace: Vec<usize>,
}

/// A kernel launch that the watcher saw.
#[derive(Debug, Deserialize, Serialize)]
pub struct ObservedLaunch {
    /// The kernel's mangled name.
    pub kernel: String,
    pub grid: [u64; 3],
    pub block: [u64; 3],
    /// The dynamic shared memory that the launch asked for.
    pub shared_bytes: u64,
    /// The kernel's attributes, if the driver gave them.
    pub attributes: Option<KernelAttributes>,
}

/// An exception that left a Python submission.
#[derive(Debug, Deserialize, Serialize)]
pub struct PythonException {
    /// Its type and the first line of its text.
    pub message: String,
    /// The innermost line of the submission's own files that it passed through.
    pub place: Option<PythonLine>,
    /// The modules that it, or an exception that led to it, passed through or could not find.
    pub modules: Vec<String>,
    /// The module that could not be found.
    pub missing: Option<String>,
    /// Whether it is a syntax error in one of the submission's files.
    pub invalid_source: bool,
}

/// A line of a Python submission.
#[derive(Debug, Deserialize, Serialize)]
pub struct PythonLine {
    /// The path within the folder that the worker runs in.
    pub file: String,
    pub line: u32,
}

/// A request or a reply as the line that is sent.
pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
