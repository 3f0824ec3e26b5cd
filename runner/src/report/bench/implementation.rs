//! How each implementation of a comparison fared in its checks, with the findings in words.

use crate::comparison::CheckedImplementation;
use crate::ledger::{StoredFinding, StoredOutcome};
use crate::report::stored::{redacted, store_outcome};

/// The outcome of checking one implementation.
pub struct ImplementationResult<'a> {
    /// The implementation's name in the comparison.
    pub name: &'a str,
    /// What its checks found.
    pub outcome: StoredOutcome,
    bench_command: &'a str,
}

impl<'a> ImplementationResult<'a> {
    /// The result of each of `implementations`, in order.
    pub fn all(implementations: &[CheckedImplementation<'a>]) -> Vec<Self> {
        implementations.iter().map(Self::of).collect()
    }

    fn of(checked: &CheckedImplementation<'a>) -> Self {
        let mut outcome = store_outcome(&checked.outcome);
        if checked.is_private {
            outcome.findings = outcome.findings.iter().map(redacted).collect();
        }
        Self {
            name: checked.name,
            outcome,
            bench_command: checked.repeat,
        }
    }

    /// The command that shows `finding` again, if the finding belongs to a case.
    pub fn repeat_command(&self, finding: &StoredFinding) -> Option<&'a str> {
        finding.case.as_ref()?;
        Some(self.bench_command)
    }
}
