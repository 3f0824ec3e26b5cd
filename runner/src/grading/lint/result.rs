//! What `lint` finds.

use serde::Serialize;

use crate::build::Origin;
use crate::outcome::Outcome;
use crate::report::faults::describe;

/// How one of lint's tests turned out, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LintStatus {
    /// Nothing is wrong.
    Ok,
    /// An implementation other than `ref` cannot run here.
    Skipped,
    /// The task can be used, but its author should look at this.
    Warning,
    /// This machine could not make the test.
    NotChecked,
    /// The task is faulty.
    Error,
}

/// The result of one of lint's tests.
pub struct LintResult {
    /// What was tested: `answers`, `benchmark`, `sizes`, `points`, `example`, `starter FILE` or
    /// `kernel NAME`.
    pub subject: String,
    /// How the test turned out.
    pub status: LintStatus,
    /// What was found, in one line.
    pub message: String,
    /// What the task's author should do.
    pub help: Option<String>,
    /// The code that was run for the test, if any was.
    pub run: Option<LintRun>,
}

/// An implementation or a starter that lint has run.
pub struct LintRun {
    /// How it fared.
    pub outcome: Outcome,
    /// Where its files are. A starter has none.
    pub origin: Option<Origin>,
}

impl LintResult {
    pub(super) fn new(subject: &str, status: LintStatus, message: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            status,
            message: message.into(),
            help: None,
            run: None,
        }
    }

    /// A result that says why `outcome` is NOT CHECKED.
    pub(super) fn not_checked(subject: &str, status: LintStatus, outcome: &Outcome) -> Self {
        let reason = outcome.findings.first().map(describe).unwrap_or_default();
        Self {
            help: reason.help,
            ..Self::new(subject, status, reason.message)
        }
    }

    pub(super) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(super) fn with_run(mut self, outcome: Outcome, origin: Option<Origin>) -> Self {
        self.run = Some(LintRun { outcome, origin });
        self
    }
}
