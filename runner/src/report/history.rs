//! One student's attempts at a task.

use super::{escape, leaderboard, numbers, scorecard, terminal};
use crate::course::published;
use crate::ledger::{Attempt, Board, Record, Row, StoredFinding};
use crate::timing::Interval;

const HEADER: [&str; 5] = ["Arrived", "Commit", "Result", "Hardware", "First finding"];
const SHOWN_COMMIT_DIGITS: usize = 8;

/// The facts of one attempt, as text that is not escaped yet. What is not known is empty.
pub(super) struct AttemptText {
    pub arrived: String,
    pub commit: String,
    pub result: String,
    pub hardware: String,
    pub first_finding: String,
}

impl AttemptText {
    /// The facts of `attempt`.
    pub fn new(attempt: &Attempt) -> Self {
        let record = &attempt.record;
        let arrived = if record.is_imported() {
            String::new()
        } else if record.arrival.is_bound {
            format!("by {}", numbers::date_time(record.arrival.time()))
        } else {
            numbers::date_time(record.arrival.time())
        };
        let commit = record.commit.as_deref().unwrap_or("");
        let first_finding = record.outcome.findings.first();
        Self {
            arrived,
            commit: commit.chars().take(SHOWN_COMMIT_DIGITS).collect(),
            result: attempt_result(attempt),
            hardware: record.hardware.to_string(),
            first_finding: first_finding.map(finding_line).unwrap_or_default(),
        }
    }
}

/// A finding's message. That of a warning says so, since it can read like a failure.
fn finding_line(finding: &StoredFinding) -> String {
    if finding.is_error() {
        finding.message.clone()
    } else {
        format!("warning: {}", finding.message)
    }
}

/// The time with its interval, or else the verdict; the points; and whether the attempt came late.
fn attempt_result(attempt: &Attempt) -> String {
    let outcome = &attempt.record.outcome;
    let mut result = match outcome.seconds {
        Some(seconds) => format!("{} s", numbers::seconds(seconds)),
        None => outcome.verdict.label().into(),
    };
    if outcome.seconds.is_some()
        && let Some(interval) = Interval::of(&outcome.samples)
    {
        result += &format!(" ({})", numbers::interval(interval));
    }
    let card = &attempt.scorecard;
    if card.max_points > 0.0 {
        result += &format!(
            ", {} points",
            scorecard::out_of(card.points, card.max_points)
        );
    }
    match attempt.lateness {
        Some(late) if late.share > 0.0 => result += &format!(", {}", leaderboard::lateness(late)),
        Some(_) => result += &format!(", {}", published::LATE),
        None => {}
    }
    result
}

/// Where a student stands in one task, a table of their attempts, and any override with its reason.
pub fn render(board: &Board, row: &Row) -> String {
    let name = match row.entrant.group() {
        Some(group) => format!("{group}/{}", row.entrant.name()),
        None => row.entrant.name(),
    };
    let mut heading = format!("{}  {name}: {}", board.task.name, leaderboard::result(row));
    if board.scoring.has_ranks {
        heading += &format!(", Rank {}", numbers::place(row.rank));
    }
    heading += &format!(
        ", position {}, score {}",
        numbers::place(row.position),
        numbers::score(row.score)
    );
    let attempts = row.history.iter().map(|attempt| {
        let mut text = AttemptText::new(attempt);
        if attempt.counts && row.history.len() > 1 {
            text.result += ", counts";
        }
        [
            text.arrived,
            text.commit,
            text.result,
            text.hardware,
            text.first_finding,
        ]
    });

    let mut text = escape::terminal_line(&heading);
    text += &terminal::table(HEADER, HEADER.len(), attempts);
    if let Some(card) = &row.scorecard {
        text += &scorecard::text(card);
    }
    if let Some(decision) = &row.overridden {
        let changes = leaderboard::override_changes(decision);
        text += &escape::terminal_line(&format!("Override: {changes} ({})", decision.reason));
    }
    text
}

/// All that was kept of what the compiler and the program printed in one attempt.
pub fn logs(record: &Record) -> String {
    let mut text = String::new();
    for log in record
        .outcome
        .findings
        .iter()
        .filter_map(|finding| finding.log.as_ref())
    {
        for line in log.lines() {
            text += &format!("   | {}\n", escape::terminal(line));
        }
    }
    text
}
