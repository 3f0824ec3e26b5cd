//! Warns of marks that leave something out.

use super::output::warn;
use crate::ledger::Board;
use crate::report::escape;

/// Warns if any score on `board` leaves out points that could not be checked.
pub fn warn_of_unchecked_points(board: &Board) {
    let mut rows = board.rows_with_unchecked_points();
    let Some(first) = rows.next() else {
        return;
    };
    let task = &board.task.name;
    let name = first.entrant.name();
    let others = match rows.count() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    let history = escape::command_line("runner history", [name.as_str(), task]);
    warn(&format!(
        "in `{task}`, some points of `{name}`{others} could not be checked, and their scores \
         leave those out; `{history}` says which, and an override can settle them"
    ));
}
