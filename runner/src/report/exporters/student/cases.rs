//! An attempt's points, case by case.

use crate::ledger::{CaseKind, CaseScore, Scorecard};
use crate::report::html::{self, Column, Content, Html};
use crate::report::numbers::NO_VALUE;
use crate::report::scorecard;

/// A table with a row for each case.
pub fn table(card: &Scorecard) -> Html {
    let columns = [
        Column::new("Case", Content::Text, name_cell),
        Column::plain("Result", Content::Result, scorecard::result),
        Column::plain("Points", Content::Score, points_cell),
    ];
    html::table(&columns, &card.cases, |case| match case.kind {
        _ if !case.verdict.is_failure() => Vec::new(),
        CaseKind::Advisory => vec![("class", "warning")],
        _ => vec![("class", "failed")],
    })
}

fn name_cell(case: &CaseScore) -> Html {
    let mut cell = Html::name(&case.case);
    match case.kind {
        CaseKind::Advisory => cell.push(Html::badge("advisory", "")),
        CaseKind::Speed => cell.push(Html::badge("speed", "")),
        CaseKind::Required | CaseKind::Withheld => {}
    }
    cell
}

fn points_cell(case: &CaseScore) -> String {
    if case.max_points == 0.0 {
        return NO_VALUE.into();
    }
    scorecard::out_of(case.points, case.max_points)
}
