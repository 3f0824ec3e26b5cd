//! A student's attempts in the JSON output.

use jiff::Timestamp;
use serde::Serialize;

use super::outcome::{HardwareJson, OutcomeJson};
use super::points::{LatenessJson, ScorecardJson};
use super::standings::RowJson;
use crate::ledger::{Attempt, Board, Row};

/// Where a student stands in one task, and every attempt at it, as `history` prints them.
#[derive(Serialize)]
pub struct HistoryJson<'a> {
    #[serde(flatten)]
    row: RowJson<'a>,
    task: &'a str,
    attempts: Vec<AttemptJson<'a>>,
}

impl<'a> HistoryJson<'a> {
    /// The history in `row`, which is one of the rows of `board`.
    pub fn new(board: &'a Board, row: &'a Row) -> Self {
        Self {
            row: RowJson::private(row),
            task: &board.task.name,
            attempts: row.history.iter().map(AttemptJson::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct AttemptJson<'a> {
    format: u32,
    arrival: ArrivalJson,
    graded: Timestamp,
    commit: Option<&'a str>,
    source_hash: &'a str,
    spec_hash: &'a str,
    hardware: HardwareJson<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    imported: Option<ImportedJson>,
    #[serde(flatten)]
    outcome: OutcomeJson<'a>,
    counts: bool,
    lateness: Option<LatenessJson>,
    #[serde(flatten)]
    scorecard: ScorecardJson<'a>,
}

#[derive(Serialize)]
struct ArrivalJson {
    seen: Timestamp,
    merged: Timestamp,
    depth: Option<u64>,
}

#[derive(Serialize)]
struct ImportedJson {
    rank: Option<u32>,
    row: usize,
}

impl<'a> From<&'a Attempt> for AttemptJson<'a> {
    fn from(attempt: &'a Attempt) -> Self {
        let record = &attempt.record;
        let arrival = ArrivalJson {
            seen: record.arrival.seen,
            merged: record.arrival.merged,
            depth: record.arrival.depth,
        };
        let imported = record.imported.map(|imported| ImportedJson {
            rank: imported.rank,
            row: imported.row,
        });
        Self {
            format: record.format,
            arrival,
            graded: record.graded,
            commit: record.commit.as_deref(),
            source_hash: &record.source_hash,
            spec_hash: &record.spec_hash,
            hardware: HardwareJson::from(&record.hardware),
            imported,
            outcome: OutcomeJson::from(&record.outcome),
            counts: attempt.counts,
            lateness: attempt.lateness.map(LatenessJson::from),
            scorecard: ScorecardJson::from(&attempt.scorecard),
        }
    }
}
