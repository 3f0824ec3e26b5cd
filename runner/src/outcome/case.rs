//! How a submission fared in one case.

use crate::verdict::Verdict;

/// The result of one of a task's cases.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseResult {
    /// The case's label, such as `N=31`.
    pub case: String,
    /// `NotChecked` if the case was skipped or never reached.
    pub verdict: Verdict,
}
