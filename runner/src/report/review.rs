//! The verdicts on a pull request, and the conclusion that follows from them.

use std::path::Path;

use super::findings::{self, SubmissionResult};
use crate::ledger::StoredFinding;
use crate::verdict::{Kind, Verdict};

/// All that `runner pr` found.
pub struct Review<'a> {
    /// The submissions that the pull request changes.
    pub submissions: Vec<ReviewedSubmission<'a>>,
    /// What is wrong with the change itself, such as an edit to another student's folder.
    pub problems: &'a [StoredFinding],
}

/// A submission that a pull request changes, and how it fared.
pub struct ReviewedSubmission<'a> {
    /// Whose submission it is, and its outcome.
    pub result: SubmissionResult<'a>,
    /// The submission's folder, from the top of the repository.
    pub folder: &'a Path,
}

/// What became of a pull request as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conclusion {
    /// Every submission passes, and the change stays within its author's folders.
    Passes,
    /// A submission needs what is not meant to run here, such as what the emulator lacks.
    Unsupported,
    /// A fault of this machine left a submission not checked.
    MachineFailed,
    /// A submission fails, or the change touches what it may not.
    Fails,
}

/// Whether `finding` says that a fault of the machine's kept a submission from being checked.
pub fn is_machine_fault(finding: &StoredFinding) -> bool {
    finding.kind.known() == Some(Kind::Machine) && finding.is_error()
}

impl Review<'_> {
    /// The conclusion on the whole pull request.
    pub fn conclusion(&self) -> Conclusion {
        if self.changes_what_it_may_not() || self.verdicts().any(Verdict::is_failure) {
            Conclusion::Fails
        } else if self.has_machine_fault() {
            Conclusion::MachineFailed
        } else if self
            .verdicts()
            .any(|verdict| verdict == Verdict::NotChecked)
        {
            Conclusion::Unsupported
        } else {
            Conclusion::Passes
        }
    }

    /// The conclusion and the counts of verdicts, as one sentence.
    pub fn headline(&self) -> String {
        let conclusion = match self.conclusion() {
            Conclusion::Passes => "passes",
            Conclusion::Unsupported => "cannot be checked here",
            Conclusion::MachineFailed => "is not checked, through a fault of this machine",
            Conclusion::Fails => "fails",
        };
        let mut headline = format!("The pull request {conclusion}: {}", self.counts());
        if self.changes_what_it_may_not() {
            headline += "; it changes what it may not";
        }
        headline + "."
    }

    /// Each submission's result and then each problem, for a terminal.
    pub fn details(&self) -> String {
        let mut text = String::new();
        for submission in &self.submissions {
            text += &findings::result(&submission.result);
            text.push('\n');
        }
        for problem in self.problems {
            text += &findings::finding(problem, None);
            text.push('\n');
        }
        text
    }

    fn counts(&self) -> String {
        if self.submissions.is_empty() {
            return "no submission changed".into();
        }
        let passed = self
            .verdicts()
            .filter(|&verdict| verdict == Verdict::Passed)
            .count();
        let failed = self
            .verdicts()
            .filter(|verdict| verdict.is_failure())
            .count();
        let not_checked = self.submissions.len() - passed - failed;
        format!("{passed} passed, {failed} failed, {not_checked} not checked")
    }

    fn verdicts(&self) -> impl Iterator<Item = Verdict> {
        self.submissions
            .iter()
            .map(|submission| submission.result.outcome.verdict)
    }

    fn changes_what_it_may_not(&self) -> bool {
        self.problems.iter().any(StoredFinding::is_error)
    }

    fn has_machine_fault(&self) -> bool {
        self.submissions
            .iter()
            .flat_map(|submission| &submission.result.outcome.findings)
            .any(is_machine_fault)
    }
}
