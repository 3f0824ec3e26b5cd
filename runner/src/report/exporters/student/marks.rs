//! What makes a row stand out from the others, wherever a page shows it.

use crate::ledger::Row;
use crate::report::html::{Attribute, Html};
use crate::report::numbers;
use crate::verdict::Verdict;

/// The class that makes a row stand out in the style sheet, if it should.
pub fn class_of(row: &Row) -> Option<Attribute<'static>> {
    if row.entrant.group().is_none() {
        Some(("class", "kernel"))
    } else if row.verdict.is_failure() || row.late {
        Some(("class", "failed"))
    } else {
        None
    }
}

/// Whether the row's score is one that the instructor gave.
pub fn has_given_score(row: &Row) -> bool {
    let decision = row.overridden.as_ref();
    decision.is_some_and(|decision| decision.score.is_some())
}

/// Why the row's score may yet change, if it may.
pub fn why_not_final(row: &Row) -> Option<String> {
    if has_given_score(row) {
        return None;
    }
    if row.pending {
        return Some("this result is out of date, and waits to be graded again".into());
    }
    let decision = row.overridden.as_ref();
    if row.late || decision.is_some_and(|decision| decision.verdict.is_some()) {
        return None;
    }
    if row.unchecked_points() > 0.0 {
        let unchecked = numbers::score(row.unchecked_points());
        return Some(format!(
            "{unchecked} of the points could not be checked yet"
        ));
    }
    if row.verdict == Verdict::NotChecked && !row.history.is_empty() {
        return Some("the grading machine could not check this work yet".into());
    }
    None
}

/// Whether any of these rows has a score that may yet change.
pub fn is_any_not_final(rows: &[Option<&Row>]) -> bool {
    let mut rows = rows.iter().flatten();
    rows.any(|row| why_not_final(row).is_some())
}

/// The badges that say what is unusual about a row.
pub fn badges(row: &Row) -> Html {
    let mut badges = Html::default();
    if why_not_final(row).is_some() {
        badges.push(not_final_badge());
    }
    if let Some(lateness) = row.lateness
        && !has_given_score(row)
    {
        let label = format!("late, {}", percent(lateness.share));
        badges.push(Html::badge(&label, "caution"));
    }
    if row.overridden.is_some() {
        badges.push(override_badge());
    }
    if row.is_emulated {
        badges.push(emulated_badge());
    }
    badges
}

/// The badge of a score that may yet change.
pub fn not_final_badge() -> Html {
    Html::badge("not final", "caution")
}

/// The badge of a result that the instructor has changed.
pub fn override_badge() -> Html {
    Html::badge("override", "")
}

/// The badge of a result that the emulator gave.
pub fn emulated_badge() -> Html {
    Html::badge("emulated", "")
}

/// A share from 0 to 1, as in `87.5%`.
pub fn percent(share: f64) -> String {
    format!("{}%", numbers::score(100.0 * share))
}
