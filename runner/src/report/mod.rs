//! Pure functions from results to text.

pub mod bench;
pub mod csv;
pub mod emulation;
pub mod escape;
pub mod faults;
pub mod findings;
pub mod github;
pub mod history;
mod html;
pub mod json;
pub mod junit;
pub mod markdown;
pub mod readme;
pub mod similar;
pub mod site;
pub mod stored;
pub mod tables;
pub mod task;

use jiff::Timestamp;

use crate::course::published;
use crate::course::{Override, Ties};
use crate::ledger::{Board, Row};
use crate::spec::Task;
use crate::timing::Interval;

/// Four decimals, or as many as three significant digits take.
pub fn seconds(seconds: f64) -> String {
    let decimals = (2.0 - seconds.log10().floor()).clamp(4.0, 9.0) as usize;
    format!("{seconds:.decimals$}")
}

/// A weight can make a score fractional.
pub fn score(score: f64) -> String {
    ((score * 100.0).round() / 100.0).to_string()
}

pub fn moment(moment: Timestamp) -> String {
    moment.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// As in `1 task` and `2 tasks`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn result(row: &Row) -> String {
    row.seconds.map_or_else(
        || {
            if row.late {
                published::LATE
            } else {
                row.verdict.label()
            }
            .into()
        },
        seconds,
    )
}

fn ends(Interval { low, high }: Interval) -> String {
    format!("{} to {}", seconds(low), seconds(high))
}

fn interval(row: &Row) -> String {
    row.measured
        .as_ref()
        .map_or("-".into(), |measured| ends(measured.interval))
}

/// How a board's positions come about.
fn position_rule(board: &Board) -> &'static str {
    match board.ties {
        Ties::Strict => "Position is the order by time",
        Ties::Shared => "Position is one plus the number of entries whose whole interval is faster",
    }
}

/// What an override changes. Its reason is not for publishing.
fn decision(
    Override {
        verdict,
        score: points,
        deadline,
        ..
    }: &Override,
) -> String {
    let changes = [
        verdict.map(|verdict| format!("verdict {}", verdict.label())),
        points.map(|points| format!("score {}", score(points))),
        deadline.map(|deadline| format!("deadline {}", moment(deadline))),
    ];
    Vec::from_iter(changes.into_iter().flatten()).join(", ")
}

/// What belongs under a task's table, a sentence each.
fn footnotes(board: &Board) -> impl Iterator<Item = String> {
    let overrides = board.rows.iter().filter_map(|row| {
        Some(format!(
            "Override for {}: {}",
            row.entrant.name(),
            decision(row.overridden.as_ref()?)
        ))
    });
    board
        .deadline
        .map(|deadline| format!("Deadline: {}", moment(deadline)))
        .into_iter()
        .chain(overrides)
}

fn place(place: Option<u32>) -> String {
    place.map_or("-".into(), |place| place.to_string())
}

/// As in `8192x16384`.
fn benchmark_size(task: &Task) -> String {
    task.bench
        .shown_sizes
        .values()
        .map(String::as_str)
        .collect::<Vec<_>>()
        .join("x")
}
