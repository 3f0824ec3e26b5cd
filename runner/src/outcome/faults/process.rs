//! How a submission's process can fail: crashes, exits, limits, exceptions and failures to load.

use std::mem::discriminant;
use std::time::Duration;

use crate::machine::usage::ExceededLimit;
use crate::verdict::Kind;

/// How a submission's process can fail.
#[derive(Clone, Debug, PartialEq)]
pub enum ProcessFault {
    /// Host code followed a pointer to the GPU's memory.
    HostTouchedDeviceMemory,
    /// The process exited by itself, with this status.
    Exited { status: i32, phase: WorkerPhase },
    /// A signal ended the process.
    Killed {
        signal: FatalSignal,
        phase: WorkerPhase,
    },
    /// The process did not answer within this limit.
    TimedOut { limit: Duration, phase: WorkerPhase },
    /// The process passed one of the course's limits, and was ended for it.
    OverLimit(ExceededLimit),
    /// A C++ exception left the submission. The text is its type and its `what()`.
    Threw { exception: String },
    /// A Python exception left the submission. The text is the last line of its traceback.
    Raised { exception: String },
    /// An allocation failed with this exception.
    AllocationFailed(AllocationFailure),
    /// Python could not parse one of the submission's files, for this reason.
    InvalidPython { reason: String },
    /// Python code imports a module that is not among the course's `packages`.
    MissingModule {
        module: String,
        packages: Vec<String>,
    },
    /// A Python file was imported, and lacks the function that the task calls.
    MissingFunction {
        /// What the Python worker says is wrong.
        reason: String,
        /// The declaration that the task asks for.
        wanted: String,
        /// What the file defines under that name, if anything.
        found: Option<String>,
    },
    /// A Python function returned something that cannot be its result, for this reason.
    WrongResultType { reason: String },
    /// The library's global variables alone take more memory than the limit.
    GlobalsTooLarge { bytes: u64, limit_bytes: u64 },
    /// The dynamic loader refused the library for this reason, though the machine is sound.
    LoadFailed { reason: String },
    /// The library's constructors used up the emulator's budget.
    ConstructorsOverBudget,
    /// CUDA refused the runner's launch of the submission's kernel, for this reason.
    LaunchRefused { reason: String },
    /// The GPU reported an error after which no CUDA call works. The code is a `cudaError_t`.
    DeviceError { code: i32, text: String },
    /// The submission damaged the means by which the runner drives it.
    Interfered(Interference),
    /// The process ran while the runner had it stopped.
    RanWhileStopped,
    /// A reply came that lacks the call's token, so the submission wrote it.
    ForgedReply,
    /// An output changed after the clock had stopped.
    OutputChangedLate,
    /// The machine did not have the memory that the course's limit promises.
    MachineOutOfMemory,
    /// A step that involves none of the submission's code failed, so the machine is at fault.
    SetupFailed { step: SetupStep, cause: SetupCause },
}

/// What a worker was doing when it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkerPhase {
    /// It had just started, and had loaded nothing.
    Starting,
    /// It was opening the GPU, or working on device memory for the runner.
    OpeningGpu,
    /// A Python worker was importing the package that makes its arrays.
    ImportingArrays,
    /// It was loading or importing the submission.
    Loading,
    /// It was preparing a call, or tidying up after one.
    BetweenCalls,
    /// It was in a call of the submission.
    Calling,
    /// It was repeating a call for `bench`.
    Sampling,
    /// It had become a whole program, for `run`.
    RunningMain,
}

/// The signal that ended a process, as far as it tells what went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FatalSignal {
    /// `SIGSEGV` at an address in the first pages, which are never mapped.
    NullPointer,
    /// `SIGSEGV` with no address, which means a misaligned vector access or a wild pointer.
    MisalignedOrWild,
    /// Any other `SIGSEGV`.
    BadAccess,
    /// `SIGBUS`.
    BusError,
    /// `SIGABRT`.
    Abort,
    /// `SIGFPE`, which only an integer division raises.
    DivisionByZero,
    /// `SIGILL` or `SIGTRAP`.
    IllegalInstruction,
    /// `SIGKILL`.
    Kill,
    /// Another signal, with its number.
    Other(i32),
}

/// The exception by which an allocation failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AllocationFailure {
    /// C++ threw `std::bad_alloc`, with this text.
    BadAlloc(String),
    /// Python raised a `MemoryError` or a package's equivalent, with this text.
    MemoryError(String),
}

/// How a submission damaged the means by which the runner drives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interference {
    /// What came from the worker was no reply, or not the one that was due.
    GarbledConnection,
    /// The runner could not write an input into the worker, for the system's reason.
    UnwritableInput { reason: String },
}

/// A step in making a worker ready that only the machine can fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupStep {
    /// Opening the GPU, or allocating, sharing or copying device memory.
    UseGpu,
    /// Importing the Python package that makes the arrays.
    ImportArrays,
    /// Loading the watcher, which subscribes to CUPTI.
    StartWatcher,
    /// Finding the GPU through the OpenCL loader and NVIDIA's driver.
    OpenOpenCl,
    /// Finding Oclgrind's device through the OpenCL loader.
    StartOclgrind,
}

/// Why a [`SetupStep`] failed.
#[derive(Clone, Debug, PartialEq)]
pub enum SetupCause {
    /// The worker gave this reason.
    Reported(String),
    /// The worker itself failed in this way.
    Fault(Box<ProcessFault>),
}

/// Something learnt about a fault after it was found.
#[derive(Clone, Debug, PartialEq)]
pub enum ProcessRemark {
    /// The fault happened while a Python file was being imported, before any call.
    DuringImport,
}

/// `cudaErrorIllegalAddress`.
const ILLEGAL_ADDRESS: i32 = 700;

/// A failed assert, and faults of a kernel's stack, instructions and alignment. No machine causes
/// these values of `cudaError_t`.
const KERNEL_ERRORS: [i32; 6] = [710, 714, 715, 716, 717, 718];

impl ProcessFault {
    /// The fault of a worker whose reply cannot be read, or is not the one that was due.
    pub const GARBLED: Self = Self::Interfered(Interference::GarbledConnection);

    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match self {
            Self::HostTouchedDeviceMemory => Kind::HostDereference,
            Self::Exited { .. } => Kind::Exit,
            Self::TimedOut { .. } => Kind::Timeout,
            Self::DeviceError {
                code: ILLEGAL_ADDRESS,
                ..
            } => Kind::OutOfBounds,
            Self::Killed { .. }
            | Self::Threw { .. }
            | Self::Raised { .. }
            | Self::LoadFailed { .. }
            | Self::DeviceError { .. }
            | Self::Interfered(_) => Kind::Crash,
            Self::OverLimit(ExceededLimit::Memory(_))
            | Self::AllocationFailed(_)
            | Self::GlobalsTooLarge { .. } => Kind::MemoryLimit,
            Self::OverLimit(ExceededLimit::Processes(_) | ExceededLimit::Files(_)) => {
                Kind::ResourceLimit
            }
            Self::InvalidPython { .. } | Self::MissingModule { .. } => Kind::CompileError,
            Self::MissingFunction { .. } => Kind::MissingEntry,
            Self::WrongResultType { .. } => Kind::WrongLength,
            Self::ConstructorsOverBudget => Kind::Unsupported,
            Self::LaunchRefused { .. } => Kind::LaunchRefused,
            Self::RanWhileStopped | Self::ForgedReply | Self::OutputChangedLate => Kind::Rule,
            Self::MachineOutOfMemory | Self::SetupFailed { .. } => Kind::Machine,
        }
    }

    /// Whether both are the same fault, though their numbers may differ.
    pub fn is_alike(&self, other: &Self) -> bool {
        if self.is_too_much_memory() && other.is_too_much_memory() {
            return true;
        }
        match (self, other) {
            (Self::Killed { signal: one, .. }, Self::Killed { signal: other, .. }) => {
                discriminant(one) == discriminant(other)
            }
            (Self::OverLimit(one), Self::OverLimit(other)) => {
                discriminant(one) == discriminant(other)
            }
            (Self::SetupFailed { step: one, .. }, Self::SetupFailed { step: other, .. }) => {
                one == other
            }
            _ => discriminant(self) == discriminant(other) && self.kind() == other.kind(),
        }
    }

    /// Whether a failing GPU or driver, or a signal from outside, could have caused it.
    pub fn blames_machine(&self) -> bool {
        match self {
            Self::Killed { signal, .. } => signal.may_come_from_outside(),
            Self::DeviceError { code, .. } => {
                *code != ILLEGAL_ADDRESS && !KERNEL_ERRORS.contains(code)
            }
            _ => false,
        }
    }

    /// Gives the source file `from` the name `to` in an exception's text. A macro that checks CUDA
    /// calls often throws one that says "at FILE:LINE".
    pub fn rename_file(&mut self, from: &str, to: &str) {
        if let Self::Threw { exception } | Self::Raised { exception } = self {
            *exception = exception.replace(&format!(" at {from}:"), &format!(" at {to}:"));
        }
    }

    /// Whether the program asked for too much memory, whichever allocator or limit refused it.
    fn is_too_much_memory(&self) -> bool {
        matches!(
            self,
            Self::OverLimit(ExceededLimit::Memory(_)) | Self::AllocationFailed(_)
        )
    }
}

impl FatalSignal {
    /// What a signal's number alone tells.
    pub fn from_number(signal: i32) -> Self {
        match signal {
            libc::SIGSEGV => Self::BadAccess,
            libc::SIGBUS => Self::BusError,
            libc::SIGABRT => Self::Abort,
            libc::SIGFPE => Self::DivisionByZero,
            libc::SIGILL | libc::SIGTRAP => Self::IllegalInstruction,
            libc::SIGKILL => Self::Kill,
            other => Self::Other(other),
        }
    }

    /// Whether this is a signal that `kill` sends, or a daemon that frees memory. No fault in a
    /// program raises these, though it can send them to itself.
    pub fn may_come_from_outside(self) -> bool {
        matches!(
            self,
            Self::Kill | Self::Other(libc::SIGTERM | libc::SIGHUP | libc::SIGINT | libc::SIGQUIT)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn killed(signal: i32) -> ProcessFault {
        ProcessFault::Killed {
            signal: FatalSignal::from_number(signal),
            phase: WorkerPhase::Calling,
        }
    }

    fn device_error(code: i32) -> ProcessFault {
        ProcessFault::DeviceError {
            code,
            text: String::new(),
        }
    }

    #[test]
    fn only_outside_signals_and_errors_that_no_kernel_causes_blame_the_machine() {
        let table = [
            (killed(libc::SIGKILL), true),
            (killed(libc::SIGTERM), true),
            (killed(libc::SIGSEGV), false),
            (killed(libc::SIGUSR1), false),
            (device_error(999), true),
            (device_error(719), true),
            (device_error(700), false),
            (device_error(710), false),
            (ProcessFault::GARBLED, false),
        ];
        for (fault, expected) in table {
            assert_eq!(fault.blames_machine(), expected, "{fault:?}");
        }
    }
}
