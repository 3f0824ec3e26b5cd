//! How a submission fared in one case.

use crate::verdict::Verdict;

/// The result of one of a task's cases.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseResult {
    /// The case's label, such as `N=31`.
    pub case: String,
    /// The verdict on this case alone. It is `NotChecked` if the case was skipped or never reached.
    /// An advisory case that fails has its own verdict, though the submission passes.
    pub verdict: Verdict,
}

impl CaseResult {
    /// The result of the case with this label, which did not run.
    pub fn not_checked(label: &str) -> Self {
        Self {
            case: label.into(),
            verdict: Verdict::NotChecked,
        }
    }
}
