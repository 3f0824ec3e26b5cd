//! How a submission fared in one case.

use crate::spec::Case;
use crate::verdict::Verdict;

/// The result of one of a task's cases. A case that was never reached, or that needs what the
/// machine lacks, has none.
#[derive(Clone, Debug, PartialEq)]
pub struct CaseResult {
    /// The case's label, such as `N=31`.
    pub case: String,
    /// The verdict on this case alone. It is `NotChecked` if the emulator skipped the case.
    /// An advisory case that fails has its own verdict, though the submission passes.
    pub verdict: Verdict,
}

impl CaseResult {
    /// The result that `case` has this `verdict`.
    pub fn new(case: &Case, verdict: Verdict) -> Self {
        Self {
            case: case.label.clone(),
            verdict,
        }
    }
}

/// The verdict on a table of `case_count` cases, of which some have these `verdicts`. There is
/// none while a case that could fail it has no result.
///
/// Cases that the emulator skipped do not count, as long as any other has passed.
pub fn verdict_of_table(
    verdicts: impl IntoIterator<Item = Verdict>,
    case_count: usize,
) -> Option<Verdict> {
    let verdicts = Vec::from_iter(verdicts);
    let gravest = *verdicts.iter().min()?;
    if gravest.is_failure() {
        Some(gravest)
    } else if verdicts.len() < case_count {
        None
    } else if verdicts.contains(&Verdict::Passed) {
        Some(Verdict::Passed)
    } else {
        Some(Verdict::NotChecked)
    }
}

/// The times of a passing submission at one of the `[[benchmarks]]` that earn points.
#[derive(Clone, Debug, PartialEq)]
pub struct BenchmarkTimes {
    /// The benchmark's label.
    pub case: String,
    /// The seconds of every timed call, round by round.
    pub samples: Vec<Vec<f64>>,
}
