//! How a submission can fall foul of a task's rules.

use crate::spec::Rule;
use crate::verdict::Kind;

/// A rule that is broken, or that cannot be judged.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleFault {
    /// The submission uses something that the task forbids.
    ForbiddenUse {
        rule: Rule,
        /// Some of the forbidden functions that it links. There are none if it was only seen at
        /// run time.
        functions: Vec<String>,
    },
    /// The submission does not use something that the task requires.
    MissingUse { rule: Rule, absence: Absence },
    /// The submission uses something that the task requires, and its answer is right without it.
    IdleUse { rule: Rule },
    /// Only the watcher could tell whether the rule is kept, and it does not work.
    Unwatched {
        rule: Rule,
        /// The message of the watcher's error.
        reason: String,
        /// The help of the watcher's error.
        remedy: Option<String>,
    },
    /// The emulator cannot tell whether PyTorch's own operations use what a rule is about.
    UnseenInPyTorch { rule: Rule },
}

/// Where something that a task requires was not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// No call used it.
    Everywhere,
    /// No case that passed used it, and the others failed.
    InPassedCases,
    /// No case used it, and the benchmark did not run.
    BenchmarkLeftOut,
    /// A case used it, and the benchmark did not.
    AtBenchmark,
    /// A case used it, and a dry run of the benchmark did not.
    InDryRun,
}

impl RuleFault {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::ForbiddenUse { .. } | Self::MissingUse { .. } | Self::IdleUse { .. } => {
                Kind::Rule
            }
            Self::Unwatched { .. } => Kind::Machine,
            Self::UnseenInPyTorch { .. } => Kind::Unsupported,
        }
    }
}
