//! Verdicts and the findings that lead to them.

use serde::{Deserialize, Serialize};

use crate::error::{Blame, Error, Result};
use crate::lines::Place;

/// In order of precedence among independent faults.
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
    pub const ALL: [Self; 7] = [
        Self::BuildFailed,
        Self::RunFailed,
        Self::TooSlow,
        Self::TestFailed,
        Self::RuleBroken,
        Self::NotChecked,
        Self::Passed,
    ];

    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Passed | Self::NotChecked)
    }

    pub fn of(findings: &[Finding]) -> Self {
        findings
            .iter()
            .filter(|finding| finding.is_error())
            .map(|finding| finding.kind.verdict())
            .min()
            .unwrap_or(Self::Passed)
    }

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub case: Option<String>,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub notes: Vec<String>,
    /// The rows of a picture of where a matrix is wrong.
    #[serde(default)]
    pub map: Vec<String>,
    pub help: Option<String>,
    /// What the compiler or the submission printed.
    pub log: Option<String>,
    /// Further cases that failed in the same way.
    pub also: Vec<String>,
    /// The case passes on its own.
    #[serde(default)]
    pub after_other_cases: bool,
    /// It says that values are wrong, and not why.
    #[serde(skip)]
    pub is_vague: bool,
    /// A failing GPU or driver, or a signal from outside, could have caused it. Only the runner can confirm that.
    #[serde(skip)]
    pub blames_machine: bool,
}

impl Finding {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Error, message.into());
        Self {
            kind,
            severity,
            case: None,
            message,
            file: None,
            line: None,
            notes: Vec::new(),
            map: Vec::new(),
            help: None,
            log: None,
            also: Vec::new(),
            after_other_cases: false,
            is_vague: false,
            blames_machine: false,
        }
    }

    pub fn of_machine(error: Error) -> Self {
        Self {
            help: error.help,
            ..Self::new(Kind::Machine, error.message)
        }
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn at(self, place: Option<Place>) -> Self {
        let (file, line) = place.map(|place| (place.file, place.line)).unzip();
        Self { file, line, ..self }
    }

    pub fn warning(self) -> Self {
        Self {
            severity: Severity::Warning,
            ..self
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    pub fn log(self, log: &str) -> Self {
        Self {
            log: Some(log.trim_end().to_owned()).filter(|log| !log.is_empty()),
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// Why work on one submission stopped.
#[derive(Clone, Debug)]
pub enum Halt {
    /// Something to tell about this submission.
    Found(Box<Finding>),
    /// A faulty spec or call, which stops the whole command.
    Abort(Error),
}

impl Halt {
    pub fn summary(&self) -> &str {
        match self {
            Self::Found(finding) => &finding.message,
            Self::Abort(error) => &error.message,
        }
    }

    pub fn into_finding(self) -> Result<Finding> {
        match self {
            Self::Found(finding) => Ok(*finding),
            Self::Abort(error) => Err(error),
        }
    }
}

impl From<Finding> for Halt {
    fn from(finding: Finding) -> Self {
        Self::Found(Box::new(finding))
    }
}

/// A machine's fault is never a student's: it leaves the submission not checked.
impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error.blame {
            Blame::Machine => Finding::of_machine(error).into(),
            Blame::Caller => Self::Abort(error),
        }
    }
}

/// Where a submission ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Cpu,
    Gpu,
    Emulator,
    /// It needs a GPU, and none was used.
    None,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Outcome {
    pub device: Device,
    pub verdict: Verdict,
    /// Only a passing submission has a time.
    pub seconds: Option<f64>,
    pub seed: u64,
    pub toolchain: Option<String>,
    pub findings: Vec<Finding>,
    /// The seconds of every timed call, round by round.
    pub samples: Vec<Vec<f64>>,
    /// The seconds of each round's first call, which is not ranked.
    #[serde(default)]
    pub warm_ups: Vec<f64>,
    /// Only where the emulator ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emulation: Option<Emulation>,
}

impl Outcome {
    /// A verdict that no run here has given.
    pub fn bare(verdict: Verdict, seed: u64) -> Self {
        Self {
            device: Device::None,
            verdict,
            seconds: None,
            seed,
            toolchain: None,
            findings: Vec::new(),
            samples: Vec::new(),
            warm_ups: Vec::new(),
            emulation: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Emulation {
    pub card: String,
    /// The cases that ran, to their end or to a fault.
    pub ran: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// The benchmark, if its launches were checked with no kernel run.
    pub dry_run: Option<String>,
    /// Instructions of one warp each, in the calls that returned.
    pub steps: u64,
    pub explanation: Option<Explanation>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Skipped {
    pub case: String,
    pub reason: String,
}

/// Of the call that took the most steps.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Explanation {
    pub case: String,
    pub steps: u64,
    pub accesses: Vec<Accesses>,
}

/// One line's loads from a space, or its stores.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Accesses {
    pub file: String,
    pub line: u32,
    pub space: MemorySpace,
    pub stores: bool,
    /// One for each warp, each time.
    pub requests: u64,
    /// Sectors of global memory, or passes over the banks of shared memory.
    pub transactions: u64,
    /// What the same bytes would take if they lay side by side.
    pub fewest: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MemorySpace {
    Global,
    Shared,
}
