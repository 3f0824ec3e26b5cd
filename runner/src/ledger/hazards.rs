//! Says whether an outcome holds under the course's present `hazards`. This is pure.
//!
//! The key is no part of a spec's hash, since most outcomes are the same under either policy. Only
//! one that has a hazard, or was never searched for any, can be out of date.

use super::outcome::{StoredFinding, StoredOutcome};
use super::scorecard::earns_nothing;
use crate::course::Scoring;
use crate::outcome::{Device, HazardPolicy};
use crate::verdict::Kind;

/// How the stored `toolchain` starts where the emulator can search for hazards. In a record that has
/// no `hazards`, nothing else tells such a submission from one in OpenCL.
const SEARCHED_TOOLCHAINS: [&str; 2] = ["nvcc", "Python"];

/// Whether the sources of `outcome` would get the same marks under the policy of `scoring`.
pub(super) fn holds_under_policy(outcome: &StoredOutcome, scoring: &Scoring) -> bool {
    match (policy_that_may_have_decided(outcome), scoring.hazards) {
        (Some(HazardPolicy::Warn), HazardPolicy::Fail) => earns_nothing(outcome, &scoring.rubric),
        (Some(HazardPolicy::Fail), HazardPolicy::Warn) => has_lost_nothing(outcome),
        _ => true,
    }
}

/// The policy under which `outcome` was judged, unless it is known to have no hazard.
fn policy_that_may_have_decided(outcome: &StoredOutcome) -> Option<HazardPolicy> {
    if let Some(check) = outcome.hazards {
        return check.found.then_some(check.policy);
    }
    // With no word of a policy, the emulator has failed every hazard, and a GPU has seen none.
    if outcome.emulation.is_some() {
        let has_hazard = outcome.findings.iter().any(has_kind_of_hazard);
        return has_hazard.then_some(HazardPolicy::Fail);
    }
    let toolchain = outcome.toolchain.as_ref()?;
    let can_be_searched = SEARCHED_TOOLCHAINS
        .iter()
        .any(|it| toolchain.starts_with(it));
    (can_be_searched && outcome.device == Device::Gpu).then_some(HazardPolicy::Warn)
}

fn has_kind_of_hazard(finding: &StoredFinding) -> bool {
    matches!(
        finding.kind.known(),
        Some(Kind::OutOfBounds | Kind::Race | Kind::Uninitialised)
    )
}

fn has_lost_nothing(outcome: &StoredOutcome) -> bool {
    let has_failed_case = outcome.cases.values().any(|verdict| verdict.is_failure());
    !outcome.verdict.is_failure() && !has_failed_case
}

#[cfg(test)]
mod tests {
    use super::HazardPolicy::{Fail, Warn};
    use super::*;
    use crate::answer::testing::{SCALE, task};
    use crate::ledger::StoredHazardCheck;
    use crate::verdict::Verdict::{self, Passed, RunFailed};

    fn on_gpu(toolchain: &str, verdict: Verdict) -> StoredOutcome {
        StoredOutcome {
            device: Device::Gpu,
            toolchain: Some(toolchain.into()),
            ..StoredOutcome::without_run(verdict)
        }
    }

    fn searched(policy: HazardPolicy, found: bool, verdict: Verdict) -> StoredOutcome {
        let check = StoredHazardCheck {
            policy,
            found,
            partial: false,
        };
        StoredOutcome {
            hazards: Some(check),
            ..on_gpu("nvcc 13.0", verdict)
        }
    }

    fn scoring(hazards: HazardPolicy) -> Scoring {
        Scoring {
            hazards,
            ..Scoring::default()
        }
    }

    #[test]
    fn only_an_outcome_whose_marks_the_policy_could_change_is_out_of_date() {
        // Whether it holds under "fail", and under "warn".
        let table = [
            (on_gpu("nvcc 13.0", Passed), [false, true]),
            (on_gpu("nvcc 13.0", RunFailed), [true, true]),
            (on_gpu("Python 3.12", Passed), [false, true]),
            (on_gpu("OpenCL 3.0", Passed), [true, true]),
            (searched(Fail, false, Passed), [true, true]),
            (searched(Warn, false, Passed), [true, true]),
            (searched(Fail, false, RunFailed), [true, true]),
            (searched(Fail, true, RunFailed), [true, false]),
            (searched(Fail, true, Passed), [true, true]),
            (searched(Warn, true, Passed), [false, true]),
            (searched(Warn, true, RunFailed), [true, true]),
        ];
        for (row, (outcome, expected)) in table.into_iter().enumerate() {
            let holds = [Fail, Warn].map(|policy| holds_under_policy(&outcome, &scoring(policy)));
            assert_eq!(holds, expected, "row {row}");
        }
    }

    #[test]
    fn the_points_of_single_cases_count_as_marks() {
        let task = task(&SCALE.replace("advisory = true", "advisory = true\npoints = 2"));
        let with_case = |mut outcome: StoredOutcome, verdict| {
            outcome.cases.insert(task.cases[2].label.clone(), verdict);
            outcome
        };
        let with_points = |policy| Scoring {
            rubric: task.rubric.clone(),
            ..scoring(policy)
        };

        let earned = with_case(searched(Warn, true, RunFailed), Passed);
        assert!(!holds_under_policy(&earned, &with_points(Fail)));
        let lost = with_case(searched(Fail, true, Passed), RunFailed);
        assert!(!holds_under_policy(&lost, &with_points(Warn)));
    }
}
