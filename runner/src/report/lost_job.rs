//! The words for an element of a Slurm job array that ended without a result.

use crate::ledger::{StoredFinding, StoredKind};
use crate::verdict::{Kind, Severity};

/// An element of a job array that left no result, as when its node failed or its time ran out.
pub struct LostJob {
    /// Slurm's name for the element, such as `1234_0`.
    pub element: String,
    /// The name of the task that it was grading.
    pub task: String,
    /// Where its log is, unless it never started.
    pub log_path: Option<String>,
    /// What it printed.
    pub log: String,
    /// The command that goes on from where it stopped.
    pub resubmit_command: String,
}

impl LostJob {
    /// The loss as a fault of the machine's.
    pub fn to_finding(&self) -> StoredFinding {
        let message = format!("job {} for `{}` was lost", self.element, self.task);
        let mut finding =
            StoredFinding::new(StoredKind::Known(Kind::Machine), Severity::Error, message);
        finding.notes.push(match &self.log_path {
            Some(path) => format!("its log is {path}"),
            None => "it never started".into(),
        });
        let log = self.log.trim_end();
        if !log.is_empty() {
            finding.log = Some(log.into());
        }
        let command = &self.resubmit_command;
        finding.help = Some(format!(
            "its rounds so far are kept; go on from them with: {command}"
        ));
        finding
    }
}
