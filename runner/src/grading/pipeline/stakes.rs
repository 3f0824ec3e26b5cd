//! Says which findings cost a submission marks. This is pure.
//!
//! Such a finding stands only once a neighbour and the machine have been ruled out. That goes for
//! every error, and for the warning of an advisory case that has points.

use crate::outcome::{CaseResult, Finding};
use crate::spec::Rubric;

/// The cases with points that one submission has failed.
pub(super) struct Stakes {
    lost_cases: Vec<String>,
}

impl Stakes {
    /// What is at stake under `rubric` for a submission with these `results`.
    pub fn of(results: &[CaseResult], rubric: &Rubric) -> Self {
        let mut lost_cases = Vec::new();
        for result in results {
            if result.verdict.is_failure() && rubric.has_points_for(&result.case) {
                lost_cases.push(result.case.clone());
            }
        }
        Self { lost_cases }
    }

    /// Whether `finding` costs the verdict, or the points of a case.
    pub fn costs_marks(&self, finding: &Finding) -> bool {
        finding.is_error() || self.lost_cases.iter().any(|case| finding.is_in_case(case))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::{SCALE, task};
    use crate::outcome::faults::grading::GradingFault;
    use crate::verdict::{Kind, Verdict};

    #[test]
    fn a_warning_costs_marks_if_its_case_has_failed_and_has_points() {
        for (points, verdict, expected) in [
            (2, Verdict::RunFailed, true),
            (2, Verdict::Passed, false),
            (0, Verdict::RunFailed, false),
        ] {
            let advisory = format!("advisory = true\npoints = {points}");
            let task = task(&SCALE.replace("advisory = true", &advisory));
            let case = &task.cases[2];
            let stakes = Stakes::of(&[CaseResult::new(case, verdict)], &task.rubric);

            let error = Finding {
                case: Some(case.label.clone()),
                ..Finding::of(GradingFault::InHiddenCase(Kind::Crash))
            };
            assert!(stakes.costs_marks(&error));
            assert_eq!(stakes.costs_marks(&error.warning()), expected);
        }
    }
}
