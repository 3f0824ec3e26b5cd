//! How each implementation of a comparison fared in its checks, with the findings in words.

use crate::comparison::Comparison;
use crate::ledger::{StoredFinding, StoredOutcome};
use crate::report::stored::store_outcome;

/// The outcome of checking one implementation.
pub struct ImplementationResult<'a> {
    /// The implementation's name in the comparison.
    pub name: &'a str,
    /// What its checks found.
    pub outcome: StoredOutcome,
    bench_command: &'a str,
}

impl<'a> ImplementationResult<'a> {
    /// The result of each implementation of `comparison`, in order.
    pub fn all(comparison: &Comparison<'a>) -> Vec<Self> {
        let results = comparison.implementations.iter().map(|checked| Self {
            name: checked.name,
            outcome: store_outcome(&checked.outcome),
            bench_command: checked.repeat,
        });
        results.collect()
    }

    /// The command that shows `finding` again, if the finding belongs to a case.
    pub fn repeat_command(&self, finding: &StoredFinding) -> Option<&'a str> {
        finding.case.as_ref()?;
        Some(self.bench_command)
    }
}
