//! Tests that a task's points can be earned, and that none is paid for being slower.

use super::result::{LintResult, LintStatus};
use crate::course::Course;
use crate::ledger::{CaseKind, Scorecard};
use crate::outcome::Outcome;
use crate::report::numbers;
use crate::report::stored::store_outcome;
use crate::spec::{PaidTime, RewardForSlowness, SpeedFormula, Task};
use crate::verdict::Verdict;

const SUBJECT: &str = "points";

/// Tests the rubric of `task`, if it gives points. `reference` is the outcome of its `ref`.
pub(super) fn lint(course: &Course, task: &Task, reference: Option<&Outcome>) -> Vec<LintResult> {
    if !task.rubric.gives_points() {
        return Vec::new();
    }
    let mut results = Vec::new();
    for benchmark in &task.rubric.benchmarks {
        if let Some(formula) = &benchmark.formula
            && let Some(reward) = formula.reward_for_slowness()
        {
            results.push(pays_for_slowness(&benchmark.label, formula, &reward));
        }
    }
    if let Err(error) = course.require_baselines(task) {
        results.push(LintResult {
            help: error.help,
            ..LintResult::new(SUBJECT, LintStatus::Error, error.message)
        });
    }

    let rubric = course.scoring(task).rubric;
    if course.emulates(task) {
        let left_out = task.rubric.maximum() - rubric.maximum();
        results.extend(needs_gpu(left_out));
        if let Some(outcome) = reference.filter(|it| it.verdict == Verdict::Passed) {
            let scorecard = Scorecard::new(&rubric, &store_outcome(outcome), &Default::default());
            results.extend(beyond_emulator(&scorecard));
        }
    }
    if results.is_empty() {
        let message = format!("{} in all", numbers::score(rubric.maximum()));
        results.push(LintResult::new(SUBJECT, LintStatus::Ok, message));
    }
    results
}

fn pays_for_slowness(
    label: &str,
    formula: &SpeedFormula,
    reward: &RewardForSlowness,
) -> LintResult {
    let earns = |PaidTime { seconds, points }| format!("{seconds:.8} s earns {points}");
    let mut message = format!(
        "the formula of `{label}` pays more for being slower: {}, and {}",
        earns(reward.faster),
        earns(reward.slower)
    );
    for (time, seconds) in formula.known_comparisons(f64::INFINITY, reward.others) {
        message += &format!(", with {} = {seconds}", time.name());
    }
    LintResult::new(SUBJECT, LintStatus::Error, message).with_help(
        "see which way each comparison and each division points, and the order of the steps",
    )
}

fn needs_gpu(left_out: f64) -> Option<LintResult> {
    if left_out <= 0.0 {
        return None;
    }
    let message = format!(
        "{} are for speed or for large cases, so a course with no GPU leaves them out",
        numbers::score(left_out)
    );
    let warning = LintResult::new(SUBJECT, LintStatus::Warning, message);
    Some(warning.with_help("move them to small cases, if the task should keep its maximum"))
}

/// An error for each table with points that the emulator skipped for `ref`, which has this
/// `scorecard`.
fn beyond_emulator(scorecard: &Scorecard) -> Vec<LintResult> {
    let mut results = Vec::new();
    for case in &scorecard.cases {
        if case.unchecked_points > 0.0 && case.kind != CaseKind::Withheld {
            let message = format!(
                "`{}` is too much work for the emulator, so not even `ref` earns its points",
                case.case
            );
            let help = "make it smaller, move its points, or raise `emulator.steps`";
            results.push(LintResult::new(SUBJECT, LintStatus::Error, message).with_help(help));
        }
    }
    results
}
