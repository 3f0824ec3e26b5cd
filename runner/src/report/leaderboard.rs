//! The parts of a leaderboard that read the same in every format. None of them is escaped yet.

use std::collections::BTreeSet;

use super::numbers::{self, NO_VALUE};
use crate::course::{Lateness, Override, Ties, published};
use crate::ledger::{Board, Row};

/// A column's title, and the function that makes each row's cell.
pub type Column = (&'static str, fn(&Row) -> String);

/// A row's time in seconds, or else why it has none: its verdict, or `LATE`.
pub fn result(row: &Row) -> String {
    match row.seconds {
        Some(seconds) => numbers::seconds(seconds),
        None if row.late => published::LATE.into(),
        None => row.verdict.label().into(),
    }
}

/// The interval of a row's time, or a dash if the runner measured none.
pub fn interval(row: &Row) -> String {
    match &row.measured {
        Some(measured) => numbers::interval(measured.interval),
        None => NO_VALUE.into(),
    }
}

/// A student's score, or a dash for one of the instructor's implementations.
pub fn score(row: &Row) -> String {
    match row.entrant.group() {
        Some(_) => numbers::score(row.score),
        None => NO_VALUE.into(),
    }
}

/// The task, its benchmark size and the hardware, as in `sort at 1048576, on H100`.
pub fn heading(board: &Board) -> String {
    let size = numbers::benchmark_size(board.task);
    let mut heading = format!("{} at {size}", board.task.name);
    if board.scoring.is_emulated {
        return format!("{}, emulated", board.task.name);
    }
    if let Some(hardware) = &board.hardware {
        heading += &format!(", on {hardware}");
    }
    heading
}

/// A sentence, with no full stop, that says how a board's positions come about.
pub fn position_rule(board: &Board) -> &'static str {
    match board.ties {
        Ties::Strict => "Position is the order by time",
        Ties::Shared => "Position is one plus the number of entries whose whole interval is faster",
    }
}

/// What an override changes. Its reason is left out, since that is not for publishing.
pub fn override_changes(decision: &Override) -> String {
    let mut changes = Vec::new();
    if let Some(verdict) = decision.verdict {
        changes.push(format!("verdict {}", verdict.label()));
    }
    if let Some(score) = decision.score {
        changes.push(format!("score {}", numbers::score(score)));
    }
    if let Some(deadline) = decision.deadline {
        changes.push(format!("deadline {}", numbers::date_time(deadline)));
    }
    changes.join(", ")
}

/// How late an attempt is and what it earns, as in `1.5 days late, for 80%`.
pub fn lateness(lateness: Lateness) -> String {
    let minutes = (lateness.days * 24.0 * 60.0).ceil();
    let delay = if minutes < 120.0 {
        numbers::counted(minutes as usize, "minute")
    } else if minutes < 48.0 * 60.0 {
        format!("{} hours", numbers::score(minutes / 60.0))
    } else {
        format!("{} days", numbers::score(lateness.days))
    };
    format!(
        "{delay} late, for {}%",
        numbers::score(100.0 * lateness.share)
    )
}

/// The lines that belong under a board's table: its deadline, and then what sets a row apart.
pub fn footnotes(board: &Board) -> Vec<String> {
    let mut footnotes = Vec::new();
    if let Some(deadline) = board.deadline {
        footnotes.push(format!("Deadline: {}", numbers::date_time(deadline)));
    }
    let slacks = board
        .rows
        .iter()
        .filter_map(|row| row.measured.as_ref()?.slack);
    if let Some(slack) = slacks.reduce(f64::max) {
        footnotes.push(format!(
            "Some times could be checked from outside the submission only to within {}",
            numbers::duration(slack)
        ));
    }
    let groups: BTreeSet<&str> = board
        .rows
        .iter()
        .filter_map(|row| row.entrant.group())
        .collect();
    for row in &board.rows {
        // Students of several groups can have one name.
        let name = match row.entrant.group() {
            Some(group) if groups.len() > 1 => format!("{} in {group}", row.entrant.name()),
            _ => row.entrant.name(),
        };
        if let Some(decision) = &row.overridden {
            let changes = override_changes(decision);
            footnotes.push(format!("Override for {name}: {changes}"));
        }
        if let Some(late) = row.lateness {
            footnotes.push(format!("{name} is {}", lateness(late)));
        }
        if row.unchecked_points() > 0.0 && !row.pending {
            let points = numbers::score(row.unchecked_points());
            footnotes.push(format!(
                "{name} has {points} more points that could not be checked"
            ));
        }
    }
    footnotes
}
