//! The judge's faults, the kind of finding that each makes, and which of them are alike.

use std::mem::discriminant;

use super::rules::RuleFault;
use super::sanitizers::{HostAccess, SanitizerEntry, SanitizerTool};
use crate::answer::diagnosis::ElementName;
use crate::outcome::finding::Finding;
use crate::timing::Forgery;
use crate::verdict::Kind;

/// What the judge finds in how a submission behaves.
#[derive(Clone, Debug, PartialEq)]
pub enum JudgeFault {
    /// After the call, an array is no longer where the worker says it is.
    UnreadableMemory {
        /// The system's description of the error.
        reason: String,
    },
    /// The call wrote to the poisoned memory around an array on the device.
    GuardZoneWritten {
        /// The array's name in the spec.
        array: String,
        /// The number of elements in the array.
        length: usize,
        /// The index of the written element that is nearest to the array. It may be negative.
        nearest: isize,
        /// The number of elements that were written outside the array.
        count: usize,
    },
    /// The call changed an array that it may only read.
    InputModified {
        /// The first element that changed.
        first: ElementName,
    },
    /// A case failed in this way after other cases, and passed in a process of its own.
    FailsAfterOtherCases(Box<Finding>),
    /// The emulator skipped every case that counts.
    TooMuchForEmulator {
        /// The most steps that a call may take.
        budget: u64,
    },

    /// A real GPU refused a launch or a call, and only its error says why.
    RefusedByGpu {
        /// What was refused.
        call: RefusedCall,
        /// The error, as a `cudaError_t` or as the library's status.
        code: i32,
        /// CUDA's description of the error.
        error: String,
    },
    /// Host memory was pinned again, because an earlier call freed it without unpinning it.
    StillPinned,

    /// A rule of the task is broken, or cannot be judged.
    Rule(RuleFault),
    /// The worker reported a time that cannot be true.
    ForgedTime(Forgery),

    /// AddressSanitizer stopped host code at this access.
    StrayHostAccess(HostAccess),
    /// One of compute-sanitizer's tools reported this.
    Sanitizer(SanitizerEntry),
    /// One of compute-sanitizer's tools did not get through a case.
    SanitizerUnfinished {
        /// The tool that was running.
        tool: SanitizerTool,
        /// The label of the case.
        case: String,
        /// How that showed.
        failure: SanitizerFailure,
    },
    /// Nsight Compute ran to its end and wrote no report.
    NothingProfiled,
    /// A call that is right without Nsight Compute could not be profiled.
    ProfilerFailed {
        /// What went wrong under the profiler.
        failure: Box<Finding>,
        /// Whether only root may read the GPU's performance counters.
        lacks_permission: bool,
    },
}

/// What a real GPU refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RefusedCall {
    /// A launch of this kernel.
    Launch { kernel: String },
    /// A call of this function of CUDA's, such as `cudaMemcpy`.
    Function { name: String },
    /// A call of this function of cuBLAS, cuFFT or cuRAND.
    Library { name: String },
}

/// How it showed that a tool of compute-sanitizer's did not get through a case.
#[derive(Clone, Debug, PartialEq)]
pub enum SanitizerFailure {
    /// The call passed its time limit, with this finding.
    TimedOut(Box<Finding>),
    /// The tool printed this error of its own.
    Complained(String),
    /// The tool's report is missing, or has no end.
    NoReport,
}

impl JudgeFault {
    /// The kind of finding that this fault makes, which decides the verdict.
    pub fn kind(&self) -> Kind {
        match self {
            Self::UnreadableMemory { .. } => Kind::Crash,
            Self::GuardZoneWritten { .. } | Self::StrayHostAccess(_) => Kind::OutOfBounds,
            Self::InputModified { .. } => Kind::InputModified,
            Self::FailsAfterOtherCases(failure) => failure.kind(),
            Self::TooMuchForEmulator { .. } => Kind::Unsupported,
            Self::RefusedByGpu { .. } => Kind::LaunchRefused,
            Self::StillPinned => Kind::StaleOutput,
            Self::Rule(fault) => fault.kind(),
            Self::ForgedTime(_) => Kind::Rule,
            Self::Sanitizer(entry) => entry.problem.kind(),
            Self::SanitizerUnfinished { .. }
            | Self::NothingProfiled
            | Self::ProfilerFailed { .. } => Kind::Machine,
        }
    }

    /// Whether both faults have the same fix, though their names and numbers may differ.
    pub fn is_alike(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Rule(one), Self::Rule(other)) => one == other,
            (Self::StrayHostAccess(one), Self::StrayHostAccess(other)) => one.is_alike(other),
            (Self::Sanitizer(one), Self::Sanitizer(other)) => one.problem == other.problem,
            (
                Self::ProfilerFailed {
                    lacks_permission: one,
                    ..
                },
                Self::ProfilerFailed {
                    lacks_permission: other,
                    ..
                },
            ) => one == other,
            _ => discriminant(self) == discriminant(other) && self.kind() == other.kind(),
        }
    }

    /// Gives the source file `from` the name `to`, in the finding that this fault quotes.
    pub fn rename_file(&mut self, from: &str, to: &str) {
        if let Self::FailsAfterOtherCases(quoted)
        | Self::SanitizerUnfinished {
            failure: SanitizerFailure::TimedOut(quoted),
            ..
        }
        | Self::ProfilerFailed {
            failure: quoted, ..
        } = self
        {
            quoted.rename_file(from, to);
        }
    }

    /// Whether a failing GPU or driver, or a signal from outside, could have caused it. That is
    /// never so of what the judge finds by itself.
    pub fn blames_machine(&self) -> bool {
        false
    }
}
