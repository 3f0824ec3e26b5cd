//! Verdicts, and the kinds of finding that lead to each.

use serde::{Deserialize, Serialize};

/// The judgement on one submission. Where faults lead to several, the first in this order stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    BuildFailed,
    RunFailed,
    TooSlow,
    TestFailed,
    RuleBroken,
    NotChecked,
    Passed,
}

impl Verdict {
    /// Every verdict, in order of precedence.
    pub const ALL: [Self; 7] = [
        Self::BuildFailed,
        Self::RunFailed,
        Self::TooSlow,
        Self::TestFailed,
        Self::RuleBroken,
        Self::NotChecked,
        Self::Passed,
    ];

    /// The verdict that errors of these kinds lead to: the gravest, or a pass if there is none.
    pub fn of_errors(kinds: impl IntoIterator<Item = Kind>) -> Self {
        let verdicts = kinds.into_iter().map(Kind::verdict);
        verdicts.min().unwrap_or(Self::Passed)
    }

    /// Whether the submission is at fault. One that was not checked is not.
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::NotChecked)
    }

    /// The verdict as tables and headlines spell it, such as `TEST FAILED`.
    pub fn label(self) -> &'static str {
        match self {
            Self::BuildFailed => "BUILD FAILED",
            Self::RunFailed => "RUN FAILED",
            Self::TooSlow => "TOO SLOW",
            Self::TestFailed => "TEST FAILED",
            Self::RuleBroken => "RULE BROKEN",
            Self::NotChecked => "NOT CHECKED",
            Self::Passed => "PASSED",
        }
    }
}

/// The class of a finding, which decides the verdict. Scripts read its name in the JSON output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    MissingSource,
    MissingEntry,
    CompileError,
    WrongValues,
    WrongLength,
    Unwritten,
    NotFinite,
    Transposed,
    OperandsSwapped,
    LowPrecision,
    StaleOutput,
    InputModified,
    LaunchRefused,
    Crash,
    Exit,
    MemoryLimit,
    ResourceLimit,
    OutOfBounds,
    Race,
    Uninitialised,
    HostDereference,
    Timeout,
    Rule,
    Unsupported,
    Machine,
}

impl Kind {
    /// The verdict that an error of this kind leads to.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::MissingSource | Self::MissingEntry | Self::CompileError => Verdict::BuildFailed,
            Self::WrongValues
            | Self::WrongLength
            | Self::Unwritten
            | Self::NotFinite
            | Self::Transposed
            | Self::OperandsSwapped
            | Self::LowPrecision
            | Self::StaleOutput
            | Self::InputModified
            | Self::LaunchRefused => Verdict::TestFailed,
            Self::Crash
            | Self::Exit
            | Self::MemoryLimit
            | Self::ResourceLimit
            | Self::OutOfBounds
            | Self::Race
            | Self::Uninitialised
            | Self::HostDereference => Verdict::RunFailed,
            Self::Timeout => Verdict::TooSlow,
            Self::Rule => Verdict::RuleBroken,
            Self::Unsupported | Self::Machine => Verdict::NotChecked,
        }
    }
}

/// Whether a finding affects the verdict, as an error does, or is only shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}
