//! One student's attempts.

use super::escape::terminal as text;
use super::tables::table;
use super::{decision, ends, moment, place, result, score, seconds};
use crate::course::published;
use crate::ledger::{Board, Record, Row};
use crate::timing::Interval;

pub const COLUMNS: [&str; 5] = ["Arrived", "Commit", "Result", "Hardware", "First finding"];

pub fn cells(row: &Row, record: &Record) -> [String; 5] {
    let outcome = &record.outcome;
    let within = Interval::of(&outcome.samples)
        .map(|it| format!(" ({})", ends(it)))
        .unwrap_or_default();
    let result = outcome.seconds.map_or_else(
        || outcome.verdict.label().into(),
        |time| seconds(time) + " s" + &within,
    );
    [
        if record.imported.is_some() {
            String::new()
        } else {
            moment(record.arrival.time())
        },
        record
            .commit
            .iter()
            .flat_map(|hash| hash.chars().take(8))
            .collect(),
        if record.is_late(row.deadline) {
            format!("{result}, {}", published::LATE)
        } else {
            result
        },
        record.hardware.to_string(),
        outcome
            .findings
            .first()
            .map(|finding| finding.message.clone())
            .unwrap_or_default(),
    ]
}

pub fn of_task(board: &Board, row: &Row) -> String {
    let standing = format!(
        "{}, Rank {}, position {}, score {}",
        result(row),
        place(row.rank),
        place(row.position),
        score(row.score)
    );
    let who = row
        .entrant
        .group()
        .map_or(String::new(), |group| format!("{group}/"))
        + &row.entrant.name();
    let attempts = table(
        COLUMNS,
        COLUMNS.len(),
        row.history.iter().map(|record| cells(row, record)),
    );
    let overridden = row
        .overridden
        .iter()
        .map(|it| text(&format!("Override: {} ({})", decision(it), it.reason)) + "\n");
    format!(
        "{}\n{attempts}{}",
        text(&format!("{}  {who}: {standing}", board.task.name)),
        String::from_iter(overridden)
    )
}

/// All that was kept of what the compiler and the program printed.
pub fn logs(record: &Record) -> String {
    let lines = record
        .outcome
        .findings
        .iter()
        .flat_map(|finding| &finding.log)
        .flat_map(|log| log.lines());
    lines.map(|line| format!("   | {}\n", text(line))).collect()
}
