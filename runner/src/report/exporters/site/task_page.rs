//! A task's page: the chart of its times, and its leaderboard.

use std::collections::BTreeSet;

use super::{chart, parts, paths};
use crate::course::Entrant;
use crate::ledger::{Board, Row};
use crate::report::html::{self, Column, Html, TableRow};
use crate::report::leaderboard;
use crate::report::numbers::{self, NO_VALUE};

/// The content of the page for `board`'s task.
pub fn render(board: &Board) -> Html {
    let layout = Layout::of(board);
    let rows = board.rows.iter().map(|row| layout.row(row));
    let key = format!(
        "{}, and Rank the order of first passing. Both count within a group.",
        leaderboard::position_rule(board)
    );

    let mut page = Html::note(&format!("{}.", leaderboard::heading(board)));
    page.push(parts::pending_note(board.pending()));
    page.push(chart::render(board));
    page.push(parts::filterable(html::table(&layout.columns(), rows)));
    page.push(Html::note(&key));
    for footnote in leaderboard::footnotes(board) {
        page.push(Html::note(&footnote));
    }
    page
}

/// Decides which of the optional columns a leaderboard has.
struct Layout {
    is_ranked: bool,
    has_several_groups: bool,
    has_intervals: bool,
    /// The time of the instructor's REF, if it has one.
    reference_seconds: Option<f64>,
}

impl Layout {
    fn of(board: &Board) -> Self {
        let groups: BTreeSet<&str> = board
            .rows
            .iter()
            .filter_map(|row| row.entrant.group())
            .collect();
        let reference = Entrant::Kernel("ref".into());
        let reference_row = board.rows.iter().find(|row| row.entrant == reference);
        Self {
            is_ranked: board.task.ranked,
            has_several_groups: groups.len() > 1,
            has_intervals: board.rows.iter().any(|row| row.measured.is_some()),
            reference_seconds: reference_row.and_then(|row| row.seconds),
        }
    }

    fn columns(&self) -> Vec<Column<'static>> {
        let mut columns = vec![Column::Number("Position"), Column::Text("Name")];
        if self.has_several_groups {
            columns.push(Column::Text("Group"));
        }
        columns.push(Column::Number(if self.is_ranked {
            "Seconds"
        } else {
            "Result"
        }));
        if self.has_intervals {
            columns.push(Column::Detail("Interval"));
        }
        if self.reference_seconds.is_some() {
            columns.push(Column::Detail("Against REF"));
        }
        columns.push(Column::Detail("Rank"));
        columns.push(Column::Number("Score"));
        columns
    }

    fn row(&self, row: &Row) -> TableRow {
        let mut cells = vec![
            Html::text(&numbers::place(row.position)),
            name_cell(&row.entrant),
        ];
        if self.has_several_groups {
            cells.push(Html::text(row.entrant.group().unwrap_or("")));
        }
        cells.push(Html::text(&leaderboard::result(row)));
        if self.has_intervals {
            cells.push(Html::text(&leaderboard::interval(row)));
        }
        if let Some(reference_seconds) = self.reference_seconds {
            cells.push(Html::text(&speed_up(row, reference_seconds)));
        }
        cells.push(Html::text(&numbers::place(row.rank)));
        cells.push(Html::text(&leaderboard::score(row)));
        TableRow {
            class: parts::class_of(row),
            cells,
        }
    }
}

/// Only a student has a page to link to.
fn name_cell(entrant: &Entrant) -> Html {
    let name = entrant.name();
    match entrant.group() {
        Some(group) => Html::link(&name, &format!("../{}", paths::of_student(group, &name))),
        None => Html::text(&name),
    }
}

fn speed_up(row: &Row, reference_seconds: f64) -> String {
    match row.seconds {
        Some(seconds) if seconds > 0.0 => format!("{:.2}×", reference_seconds / seconds),
        _ => NO_VALUE.into(),
    }
}
