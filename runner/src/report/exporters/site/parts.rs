//! What several pages of the site have in common.

use crate::course::Entrant;
use crate::ledger::Row;
use crate::report::html::Html;
use crate::report::numbers;

/// The class that makes a row stand out in the style sheet, if it should.
pub fn class_of(row: &Row) -> Option<&'static str> {
    if matches!(row.entrant, Entrant::Kernel(_)) {
        Some("kernel")
    } else if row.verdict.is_failure() || row.late {
        Some("failed")
    } else {
        None
    }
}

/// A section whose tables the site's script lets the reader filter by name.
pub fn filterable(tables: Html) -> Html {
    tables.within("section", &[("class", "filtered")])
}

/// A note that `count` results are out of date, or nothing if none is.
pub fn pending_note(count: usize) -> Html {
    if count == 0 {
        return Html::default();
    }
    let results = numbers::counted(count, "result");
    Html::note(&format!(
        "Not final: {results} out of date, and waiting to be graded again."
    ))
}
