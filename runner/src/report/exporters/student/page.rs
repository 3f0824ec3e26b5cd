//! A student's page: their score for each task, and then a section on each task.

use super::audience::Audience;
use super::{marks, task_section};
use crate::ledger::{Board, Row, Standings};
use crate::report::html::{self, Column, Content, Html};
use crate::report::leaderboard;
use crate::report::numbers::{self, NO_VALUE};

/// The style sheet of every page.
pub const STYLE: &str = include_str!("../../../../glue/site/style.css");

/// One student, with all of their results.
pub struct Student<'a> {
    pub group: &'a str,
    pub name: &'a str,
    /// Their row on each board, where they have one.
    pub rows: &'a [Option<&'a Row>],
}

/// A task, and the student's row on its board if they have one.
type TaskResult<'a> = (&'a Board<'a>, Option<&'a Row>);

/// The content of a student's page. It holds nothing of any other student.
pub fn render(standings: &Standings, student: &Student, audience: Audience) -> Html {
    let total = standings.totals[student.group][student.name];
    let mut page = Html::note(&format!(
        "Group {}. {} of {} passed, and {} of {} points.",
        student.group,
        total.passed,
        standings.boards.len(),
        numbers::score(total.score),
        numbers::score(standings.maximum())
    ));
    if marks::is_any_not_final(student.rows) {
        page.push(Html::notice(
            "Not final: the scores that are marked below may yet change, and the total with them.",
        ));
    }

    let rows = student.rows.iter().copied();
    let results: Vec<TaskResult> = standings.boards.iter().zip(rows).collect();
    // With one task, its section says it all.
    if results.len() > 1 {
        page.push(score_table(standings, &results));
    }
    for (board, row) in results {
        page.push(task_section::render(board, row, audience));
    }
    page
}

fn score_table(standings: &Standings, results: &[TaskResult]) -> Html {
    let boards = &standings.boards;
    let mut columns = vec![
        Column::new("Task", Content::Text, task_cell),
        figure("Result", Content::Result, result_cell),
    ];
    if boards.iter().any(|board| board.scoring.has_ranks) {
        let rank = |row: &Row| numbers::place(row.rank);
        columns.push(figure("Rank", Content::Number, rank));
    }
    if results
        .iter()
        .any(|(_, row)| row.is_some_and(|row| row.position.is_some()))
    {
        let position = |row: &Row| numbers::place(row.position);
        columns.push(figure("Position", Content::Number, position));
    }
    columns.push(Column::plain("Score", Content::Score, score_cell));
    html::table(&columns, results, |(_, row)| {
        Vec::from_iter(row.and_then(marks::class_of))
    })
}

/// A column that has a dash for a task that the student did not hand in.
fn figure<'a>(
    title: &str,
    content: Content,
    of_row: fn(&Row) -> String,
) -> Column<'a, TaskResult<'a>> {
    Column::plain(title, content, move |(_, row): &TaskResult| {
        row.map_or(NO_VALUE.into(), of_row)
    })
}

fn task_cell((board, row): &TaskResult) -> Html {
    let section = format!("#{}", task_section::anchor(board));
    let mut cell = Html::link(&board.task.name, &section);
    if let Some(row) = row {
        cell.push(marks::badges(row));
    }
    cell
}

fn result_cell(row: &Row) -> String {
    let unit = if row.seconds.is_some() { " s" } else { "" };
    leaderboard::result(row) + unit
}

fn score_cell((board, row): &TaskResult) -> String {
    let score = numbers::score(row.map_or(0.0, |row| row.score));
    format!("{score} of {}", numbers::score(board.maximum))
}
