//! What the judge learns about a fault after it was found.

use crate::answer::WrongOutput;
use crate::lines::Place;
use crate::outcome::faults::emulator::{EmulatorFault, FailedCall};
use crate::outcome::finding::Finding;

/// Something that the judge learnt about a fault after it was found.
#[derive(Clone, Debug, PartialEq)]
pub enum JudgeRemark {
    /// The fault's case is advisory.
    AdvisoryCase,
    /// This many calls at the same sizes were right before the one that failed.
    AfterRightCalls { earlier_calls: usize },
    /// The first call was right, and the fault came after `bench` had repeated it many times.
    AfterManyCalls,
    /// The fault came in a dry run, so a GPU may not have it.
    InDryRun,
    /// The answer is wrong only when blocks and warps run backwards, as they may.
    OnlyInAnotherOrder,
    /// The fault is a race or an overrun whose values were not seen to reach the answer.
    NotSeenInAnswer,
    /// The fault came in a sample of blocks, so most values were not compared.
    InSample,
    /// The code seems endless, but in a case so large that it may only be slow.
    MayOnlyBeSlow,
    /// The program runs on a real GPU, where a sanitizer may find the cause.
    SanitizerMayHelp,

    /// The fault's values reached a whole program's host code, which may or may not use them.
    MayGoUnused,
    /// The fault's effect on a whole program's output could not be followed.
    EffectUnknown,
    /// A whole program's kernel waits for what only later work could bring, if anything does.
    MayBeDeadlock,
    /// A whole program never read the error of the launch that was refused.
    ErrorNeverRead,
    /// A whole program's kernel failed on a real GPU, which does not say where.
    EmulatorFindsLine,

    /// The fault led to this failure.
    FollowedBy(Box<Finding>),
    /// The fault is suspect code, which matters only because it led to these wrong values.
    LedToWrongValues(Box<Finding>),
    /// CUDA had refused this work before the fault.
    PrecededByRefusal(Box<Finding>),
    /// The emulator had found this suspect code before the fault.
    PrecededBySuspect {
        fault: Box<EmulatorFault>,
        place: Place,
    },
    /// Uninitialised bytes reached the host in this way, though none shows in an array.
    UninitialisedBytesEscaped(Box<Finding>),
    /// The diagnosis of this output says why its values were left uninitialised.
    ExplainedBy(Box<WrongOutput>),
    /// The map of this output, if it has one, shows where the fault's values lie.
    MappedBy(Box<WrongOutput>),

    /// The submission left a CUDA error unread, which has this description.
    UncheckedError { error: String },
    /// A CUDA call returned an error on the emulator.
    EmulatedCallFailed(FailedCall),
    /// A call of this CUDA function returned an error on a real GPU, which has this description.
    WatchedCallFailed { function: String, error: String },
    /// The fault is a time-out, and this launch may be why.
    OversizedLaunch(OversizedLaunch),
}

impl JudgeRemark {
    /// Gives the source file `from` the name `to`, wherever this remark names it.
    pub fn rename_file(&mut self, from: &str, to: &str) {
        match self {
            Self::FollowedBy(quoted)
            | Self::LedToWrongValues(quoted)
            | Self::PrecededByRefusal(quoted)
            | Self::UninitialisedBytesEscaped(quoted) => quoted.rename_file(from, to),
            Self::PrecededBySuspect { fault, place } => {
                fault.rename_file(from, to);
                if place.file == from {
                    to.clone_into(&mut place.file);
                }
            }
            Self::EmulatedCallFailed(call) => call.rename_file(from, to),
            _ => {}
        }
    }
}

/// A launch with far more threads than its case has values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OversizedLaunch {
    /// The label of the case.
    pub case: String,
    /// The kernel's name, as its source has it.
    pub kernel: String,
    /// The blocks along x, y and z.
    pub grid: [u64; 3],
    /// The number of threads for each value of the case's largest array.
    pub threads_per_value: u64,
}
