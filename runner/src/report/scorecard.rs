//! What a submission earns case by case, for a terminal.

use super::{escape, numbers, terminal};
use crate::ledger::{CaseKind, CaseScore, Scorecard};
use crate::verdict::Verdict;

/// A table of the cases and their points, and then the sum. It is empty if there are no points.
pub fn text(scorecard: &Scorecard) -> String {
    if scorecard.max_points == 0.0 {
        return String::new();
    }
    let mut rows = Vec::new();
    for case in &scorecard.cases {
        if case.max_points > 0.0 || case.verdict.is_failure() {
            let points = out_of(case.points, case.max_points);
            rows.push([case.case.clone(), result(case), points]);
        }
    }
    terminal::table(["Case", "Result", "Points"], 2, rows) + &escape::terminal_line(&sum(scorecard))
}

/// A case's time with those that it is compared with, or else its verdict.
pub fn result(case: &CaseScore) -> String {
    match case.seconds {
        Some(seconds) => {
            let mut text = format!("{} s", numbers::seconds(seconds));
            for &(time, theirs) in &case.compared_with {
                text += &format!("; {} {} s", time.name(), numbers::seconds(theirs));
            }
            text
        }
        None if case.kind == CaseKind::Speed && !case.verdict.is_failure() => "not timed".into(),
        None if case.verdict == Verdict::NotChecked => "not run".into(),
        None => case.verdict.label().into(),
    }
}

/// Points with their maximum, as in `2 of 5`.
pub fn out_of(points: f64, maximum: f64) -> String {
    format!("{} of {}", numbers::score(points), numbers::score(maximum))
}

/// The sum in a sentence with no full stop, which says why any points are still open.
pub fn sum(scorecard: &Scorecard) -> String {
    let mut text = format!("{} points", out_of(scorecard.points, scorecard.max_points));
    if scorecard.is_void {
        return text + ": code that breaks a rule of the task earns none";
    }
    let mut reasons: Vec<&str> = Vec::new();
    for case in scorecard
        .cases
        .iter()
        .filter(|it| it.unchecked_points > 0.0)
    {
        let reason = why_unchecked(case);
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    if !reasons.is_empty() {
        let unchecked = numbers::score(scorecard.unchecked_points);
        text += &format!(
            "; up to {unchecked} more depend on {}",
            reasons.join(", and on ")
        );
    }
    text
}

fn why_unchecked(case: &CaseScore) -> &'static str {
    match case.kind {
        CaseKind::Withheld => "hidden cases that only the staff can run",
        CaseKind::Speed if case.seconds.is_some() => {
            "a time to compare with that is not known here"
        }
        CaseKind::Speed => "a time that was not taken",
        CaseKind::Required | CaseKind::Advisory => "cases that were not run",
    }
}
