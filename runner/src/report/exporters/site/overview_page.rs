//! The front page: each group's students in the order of their total scores, or else the tasks.

use std::collections::BTreeMap;

use super::listing::{self, Controls};
use super::paths;
use crate::ledger::{Board, Row, Standings, Total};
use crate::report::exporters::student::marks;
use crate::report::html::{self, Column, Content, Html};
use crate::report::numbers::{self, NO_VALUE};

/// Each student's row on each board, by their group and name.
type RowsByStudent<'a> = BTreeMap<(&'a str, &'a str), Vec<Option<&'a Row>>>;

/// One student's line in the table of their group.
struct Standing<'a> {
    place: usize,
    name: &'a str,
    total: Total,
    rows: &'a [Option<&'a Row>],
}

/// The front page of a site with marks.
pub fn standings(standings: &Standings, students: &RowsByStudent, controls: &Controls) -> Html {
    let summary = format!(
        "{}, {}, and at most {} points.",
        numbers::counted(students.len(), "student"),
        numbers::counted(standings.boards.len(), "task"),
        numbers::score(standings.maximum())
    );
    let pending = standings.boards.iter().map(Board::pending).sum();

    let mut sections = Html::default();
    for group in standings.totals.keys() {
        let mut section = Html::name(group).tag("h2");
        section.push(group_table(standings, students, group));
        sections.push(section.within("section", &[("data-group", group)]));
    }
    Html::from_iter([
        Html::note(&summary),
        listing::pending_notice(pending),
        controls.above(sections),
    ])
}

fn group_table(standings: &Standings, students: &RowsByStudent, group: &str) -> Html {
    let mut totals: Vec<_> = standings.totals[group].iter().collect();
    totals.sort_by(|(_, one), (_, other)| other.score.total_cmp(&one.score));
    let mut lines = Vec::new();
    for &(name, &total) in &totals {
        let ahead = totals.partition_point(|(_, other)| other.score > total.score);
        lines.push(Standing {
            place: ahead + 1,
            name,
            total,
            rows: &students[&(group, name.as_str())],
        });
    }

    let task_count = standings.boards.len();
    let mut columns: Vec<Column<Standing>> = vec![
        Column::plain("Place", Content::Number, |line: &Standing| {
            line.place.to_string()
        }),
        Column::new("Name", Content::Text, |line| name_cell(group, line)),
        Column::plain("Passed", Content::Score, |line: &Standing| {
            format!("{}/{task_count}", line.total.passed)
        }),
        Column::plain("Score", Content::Score, |line: &Standing| {
            numbers::score(line.total.score)
        }),
    ];
    for (index, board) in standings.boards.iter().enumerate() {
        let score = move |line: &Standing| match line.rows[index] {
            Some(row) => numbers::score(row.score),
            None => NO_VALUE.into(),
        };
        columns.push(Column::plain(&board.task.name, Content::Score, score).detail());
    }
    html::table(&columns, &lines, |_| vec![("data-group", group)]).classed("div", "ranking")
}

fn name_cell(group: &str, line: &Standing) -> Html {
    let mut cell = Html::link(line.name, &paths::of_student(group, line.name));
    if marks::is_any_not_final(line.rows) {
        cell.push(marks::not_final_badge());
    }
    if line
        .rows
        .iter()
        .flatten()
        .any(|row| row.overridden.is_some())
    {
        cell.push(marks::override_badge());
    }
    cell
}

/// The front page of a site without marks, which leads to each task's leaderboard.
pub fn tasks(standings: &Standings) -> Html {
    let columns = [
        Column::new("Task", Content::Text, |board: &Board| {
            Html::link(&board.task.name, &paths::of_task(board.task))
        }),
        Column::new("Title", Content::Text, |board: &Board| {
            Html::prose(&board.task.title)
        }),
        Column::plain("Best seconds", Content::Number, best_time),
    ];
    html::table(&columns, &standings.boards, |_| Vec::new())
}

fn best_time(board: &Board) -> String {
    let mut students = board
        .rows
        .iter()
        .filter(|row| row.entrant.group().is_some());
    match students.find_map(|row| row.seconds) {
        Some(seconds) => numbers::seconds(seconds),
        None => NO_VALUE.into(),
    }
}
