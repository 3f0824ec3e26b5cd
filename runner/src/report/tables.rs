//! The tasks, the leaderboards and the totals, as tables for a terminal.

use super::{escape, leaderboard, numbers, terminal};
use crate::course::{Entrant, Learner};
use crate::ledger::{Board, Row, Standings, StoredOutcome};
use crate::outcome::Device;
use crate::spec::Task;

const PENDING_FOOTNOTE: &str =
    "* out of date: the submission, the task or the hardware has changed since\n";

/// The table of `runner list`, with how far `learner` has got.
pub fn tasks(tasks: &[Task], learner: &Learner) -> String {
    let next = learner.next_of(tasks).map(|task| &task.name);
    let rows = tasks.iter().map(|task| {
        let progress = if learner.passed.contains(&task.name) {
            "passed"
        } else if next == Some(&task.name) {
            "next"
        } else {
            ""
        };
        let files: Vec<&str> = task
            .entries
            .iter()
            .map(|entry| entry.file.as_str())
            .collect();
        [
            task.name.clone(),
            progress.into(),
            task.title.clone(),
            files.join(", "),
            numbers::benchmark_size(task),
        ]
    });
    terminal::table(["Task", "You", "Title", "File", "Benchmark"], 4, rows)
}

/// One task's leaderboard, with its heading and its footnotes.
pub fn board(board: &Board) -> String {
    board_with(board, true)
}

/// One task's leaderboard. Without marks it has no scores.
fn board_with(board: &Board, has_marks: bool) -> String {
    let heading = escape::terminal(&leaderboard::heading(board));
    if board.rows.is_empty() {
        return format!("{heading}: nothing graded\n");
    }
    let mut text = heading + "\n";
    let columns = board_columns(board, has_marks);
    let header: Vec<&str> = columns.iter().map(|&(title, _)| title).collect();
    let cells_of = |row| columns.iter().map(move |(_, cell)| cell(row));
    text += &terminal::table_of_any_width(&header, 2, board.rows.iter().map(cells_of));
    if board.pending() > 0 {
        text += PENDING_FOOTNOTE;
    }
    for footnote in leaderboard::footnotes(board) {
        text += &escape::terminal_line(&footnote);
    }
    text
}

fn board_columns(board: &Board, has_marks: bool) -> Vec<leaderboard::Column> {
    let mut columns: Vec<leaderboard::Column> = vec![
        ("Group", |row| row.entrant.group().unwrap_or("").into()),
        ("Name", name_cell),
    ];
    if board.scoring.is_emulated {
        columns.push(("Verdict", result_cell));
    } else {
        columns.push(("Seconds", result_cell));
        columns.push(("Interval", leaderboard::interval));
        columns.push(("Position", |row| numbers::place(row.position)));
    }
    if board.scoring.has_ranks {
        columns.push(("Rank", |row| numbers::place(row.rank)));
    }
    if has_marks {
        columns.push(("Score", leaderboard::score));
    }
    columns
}

fn name_cell(row: &Row) -> String {
    let mut name = row.entrant.name();
    if row.overridden.is_some() {
        name += " (override)";
    }
    name
}

fn result_cell(row: &Row) -> String {
    let mut result = leaderboard::result(row);
    if row.pending {
        result.push('*');
    }
    result
}

/// A table of verdicts alone, since a provisional emulated result has no time, Rank or score.
pub fn emulated(task: &Task, outcomes: &[(&Entrant, &StoredOutcome)]) -> String {
    let any_ran = outcomes
        .iter()
        .any(|(_, outcome)| outcome.device == Device::Emulator);
    let how = if any_ran { "emulated" } else { "not run" };
    let heading = format!(
        "{}, {how}: provisional, and neither timed nor recorded",
        task.name
    );

    let rows = outcomes.iter().map(|(entrant, outcome)| {
        [
            entrant.group().unwrap_or("").into(),
            entrant.name(),
            outcome.verdict.label().into(),
            skipped_cases(outcome),
        ]
    });
    let header = ["Group", "Name", "Verdict", "Cases skipped"];
    escape::terminal_line(&heading) + &terminal::table(header, header.len(), rows)
}

fn skipped_cases(outcome: &StoredOutcome) -> String {
    let Some(emulation) = &outcome.emulation else {
        return String::new();
    };
    let cases: Vec<&str> = emulation
        .skipped
        .iter()
        .map(|skipped| skipped.case.as_str())
        .collect();
    cases.join("; ")
}

/// Every task's leaderboard, and then each group's totals from the highest score down.
pub fn standings(standings: &Standings) -> String {
    let mut text = String::new();
    for each in &standings.boards {
        text += &board_with(each, standings.has_marks);
        text.push('\n');
    }
    if !standings.has_marks {
        return text;
    }

    let mut rows = Vec::new();
    for (group, totals) in &standings.totals {
        let mut totals: Vec<_> = totals.iter().collect();
        totals.sort_by(|(_, one), (_, other)| other.score.total_cmp(&one.score));
        for (name, total) in totals {
            let passed = format!("{}/{}", total.passed, standings.boards.len());
            rows.push([
                group.clone(),
                name.clone(),
                passed,
                numbers::score(total.score),
            ]);
        }
    }
    text + "Totals\n" + &terminal::table(["Group", "Name", "Passed", "Score"], 2, rows)
}
