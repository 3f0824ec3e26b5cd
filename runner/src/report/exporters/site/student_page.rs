//! A student's page: how their score adds up, and every attempt that they made.

use super::{parts, paths};
use crate::ledger::{Attempt, Board, Row, Standings};
use crate::report::history::AttemptText;
use crate::report::html::{self, Column, Html, TableRow};
use crate::report::leaderboard;
use crate::report::numbers::{self, NO_VALUE};

const SCORE_COLUMNS: [Column; 6] = [
    Column::Text("Task"),
    Column::Detail("Result"),
    Column::Number("Rank"),
    Column::Number("Position"),
    Column::Number("Points"),
    Column::Number("Score"),
];
const SCORE_KEY: &str = "Points are those for the Rank plus those for the position. \
                         Each later place earns one less.";

/// The content of a student's page. `rows` has their row on each board, where they have one.
pub fn render(standings: &Standings, group: &str, name: &str, rows: &[Option<&Row>]) -> Html {
    let total = standings.totals[group][name];
    let summary = format!(
        "Group {group}. {} of {} passed, and {} of {} points.",
        total.passed,
        standings.boards.len(),
        numbers::score(total.score),
        numbers::score(standings.maximum())
    );

    let mut score_rows = Vec::new();
    let mut histories = Html::default();
    for (board, &row) in standings.boards.iter().zip(rows) {
        score_rows.push(score_row(board, row));
        if let Some(row) = row {
            histories.push(history(board, row));
        }
    }
    Html::from_iter([
        Html::note(&summary),
        Html::text("Score").tag("h2"),
        html::table(&SCORE_COLUMNS, score_rows),
        Html::note(SCORE_KEY),
        Html::text("History").tag("h2"),
        histories,
    ])
}

fn score_row(board: &Board, row: Option<&Row>) -> TableRow {
    let figures = match row {
        Some(row) => [
            leaderboard::result(row),
            numbers::place(row.rank),
            numbers::place(row.position),
            points_sum(board, row),
            numbers::score(row.score),
        ],
        None => [NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, "0"].map(String::from),
    };
    let task_page = format!("../{}", paths::of_task(board.task));
    let mut cells = vec![Html::link(&board.task.name, &task_page)];
    cells.extend(figures.iter().map(|figure| Html::text(figure)));
    TableRow {
        class: row.and_then(parts::class_of),
        cells,
    }
}

/// How the row's score comes about, as in `(32 + 30) × 2`.
fn points_sum(board: &Board, row: &Row) -> String {
    if row
        .overridden
        .as_ref()
        .is_some_and(|decision| decision.score.is_some())
    {
        return "override".into();
    }
    let points = board.scoring.points;
    let sum = format!(
        "{} + {}",
        points.for_rank(row.rank),
        points.for_position(row.position)
    );
    if points.weight == 1.0 {
        sum
    } else {
        format!("({sum}) × {}", points.weight)
    }
}

/// The attempts at one task, latest first.
fn history(board: &Board, row: &Row) -> Html {
    let mut section = Html::text(&board.task.name).tag("h3");
    if let Some(decision) = &row.overridden {
        let changes = leaderboard::override_changes(decision);
        section.push(Html::text(&format!("Override: {changes}")).tag("p"));
    }
    let attempts: Html = row.history.iter().rev().map(attempt).collect();
    section.push(attempts.within("ol", &[("reversed", "")]));
    section
}

fn attempt(record: &Attempt) -> Html {
    let text = AttemptText::new(record);
    let mut facts = vec![text.arrived, text.commit, text.hardware];
    facts.retain(|fact| !fact.is_empty());

    let mut item = Html::text(&text.result).tag("strong");
    item.push(Html::text(&format!(" {}", text.first_finding)));
    item.push(Html::note(&facts.join(" · ")));
    let class = if record.record.outcome.verdict.is_failure() {
        "failed"
    } else {
        ""
    };
    item.within("li", &[("class", class)])
}
