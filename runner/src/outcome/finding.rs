//! A finding: one fault of a submission, with where it showed and how much it matters.

use serde::{Deserialize, Serialize};

use super::faults::{Fault, MachineFault, Remark};
use crate::error::{Blame, Error, Result};
use crate::lines::Place;
use crate::report::faults;
use crate::verdict::{Kind, Severity, Verdict};

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Finding {
    /// What is wrong. `report::faults` gives it its words.
    #[serde(skip)]
    pub fault: Fault,
    /// What later stages learnt about the fault, in order.
    #[serde(skip)]
    pub remarks: Vec<Remark>,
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

impl Verdict {
    /// The verdict that these findings lead to: that of the gravest error, or a pass.
    pub fn of(findings: &[Finding]) -> Self {
        let errors = findings.iter().filter(|finding| finding.is_error());
        Self::of_errors(errors.map(Finding::kind))
    }
}

impl Finding {
    /// An error that is not yet tied to a case or a line.
    pub fn of(fault: impl Into<Fault>) -> Self {
        let fault = fault.into();
        let words = faults::words(&fault);
        Self {
            notes: words.notes,
            map: words.map,
            help: words.help,
            is_vague: fault.is_vague(),
            blames_machine: fault.blames_machine(),
            fault: fault.clone(),
            ..Self::new(fault.kind(), words.message)
        }
    }

    /// The same finding, with something more that was learnt about it.
    #[allow(unreachable_code, unused)] // TRANSITIONAL
    pub fn with_remark(mut self, remark: impl Into<Remark>) -> Self {
        let remark = remark.into();
        let words = faults::amend(faults::describe(&self), &remark);
        self.message = words.message;
        self.notes = words.notes;
        self.map = words.map;
        self.help = words.help;
        self.remarks.push(remark);
        self
    }

    /// Gives the source file `from` the name `to`, wherever the finding names it.
    pub fn rename_file(&mut self, from: &str, to: &str) {
        if self.file.as_deref() == Some(from) {
            self.file = Some(to.into());
        }
        self.fault.rename_file(from, to);
        for remark in &mut self.remarks {
            remark.rename_file(from, to);
        }
        // TRANSITIONAL: this goes with the fields that hold words.
        for text in self.notes.iter_mut().chain([&mut self.message]) {
            *text = text.replace(&format!(" at {from}:"), &format!(" at {to}:"));
        }
    }

    /// Whether both tell of the same fault at the same line, as when one mistake fails many cases.
    pub fn is_alike(&self, other: &Self) -> bool {
        // TRANSITIONAL: `self.fault.is_alike(&other.fault)` replaces the kind and the help.
        self.kind == other.kind
            && self.help == other.help
            && self.severity == other.severity
            && self.line == other.line
    }

    /// Whether a failing GPU or driver, or a signal from outside, could have caused it.
    pub fn blames_machine(&self) -> bool {
        self.blames_machine
    }

    /// Whether it says only that values are wrong, and not why.
    pub fn is_vague(&self) -> bool {
        self.is_vague
    }

    /// The kind of the fault, which decides the verdict.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Error, message.into());
        Self {
            fault: Fault::Worded,
            remarks: Vec::new(),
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

    /// A fault of the machine, which leaves the submission not checked.
    pub fn of_machine(error: Error) -> Self {
        Self::of(Fault::Machine(MachineFault {
            message: error.message,
            help: error.help,
        }))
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
