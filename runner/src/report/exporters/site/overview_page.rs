//! The front page: each group's students, in the order of their total scores.

use std::collections::BTreeMap;

use super::{parts, paths};
use crate::ledger::{Board, Row, Standings};
use crate::report::html::{self, Column, Html, TableRow};
use crate::report::numbers::{self, NO_VALUE};

/// Each student's row on each board, by their group and name.
type RowsByStudent<'a> = BTreeMap<(&'a str, &'a str), Vec<Option<&'a Row>>>;

/// The content of the front page.
pub fn render(standings: &Standings, students: &RowsByStudent) -> Html {
    let summary = format!(
        "{}, {}, and at most {} points.",
        numbers::counted(students.len(), "student"),
        numbers::counted(standings.boards.len(), "task"),
        numbers::score(standings.maximum())
    );
    let pending = standings.boards.iter().map(Board::pending).sum();

    let mut tables = Html::default();
    for group in standings.totals.keys() {
        tables.push(Html::text(group).tag("h2"));
        tables.push(group_table(standings, students, group));
    }
    Html::from_iter([
        Html::note(&summary),
        parts::pending_note(pending),
        parts::filterable(tables),
    ])
}

fn group_table(standings: &Standings, students: &RowsByStudent, group: &str) -> Html {
    let mut columns = vec![
        Column::Number("Place"),
        Column::Text("Name"),
        Column::Number("Passed"),
        Column::Number("Score"),
    ];
    for board in &standings.boards {
        columns.push(Column::Detail(&board.task.name));
    }

    let mut totals: Vec<_> = standings.totals[group].iter().collect();
    totals.sort_by(|(_, one), (_, other)| other.score.total_cmp(&one.score));

    let mut rows = Vec::new();
    for &(name, total) in &totals {
        let ahead = totals.partition_point(|(_, other)| other.score > total.score);
        let mut cells = vec![
            Html::text(&(ahead + 1).to_string()),
            Html::link(name, &paths::of_student(group, name)),
            Html::text(&format!("{}/{}", total.passed, standings.boards.len())),
            Html::text(&numbers::score(total.score)),
        ];
        for row in &students[&(group, name.as_str())] {
            cells.push(match row {
                Some(row) => Html::text(&numbers::score(row.score)),
                None => Html::text(NO_VALUE),
            });
        }
        rows.push(TableRow { class: None, cells });
    }
    html::table(&columns, rows)
}
