//! The leaderboards and the totals in the JSON output.

use jiff::Timestamp;
use serde::Serialize;

use super::outcome::{HardwareJson, IntervalJson};
use super::points::{LatenessJson, ScorecardJson};
use crate::course::{Override, Ties};
use crate::ledger::{Board, Row, Standings, Total};
use crate::verdict::Verdict;

/// The marks of the whole course, as `report` prints them.
#[derive(Serialize)]
pub struct StandingsJson<'a> {
    tasks: Vec<BoardJson<'a>>,
    students: Vec<StudentTotalJson<'a>>,
}

impl<'a> From<&'a Standings<'a>> for StandingsJson<'a> {
    fn from(standings: &'a Standings) -> Self {
        let mut students = Vec::new();
        for (group, totals) in &standings.totals {
            for (student, &total) in totals {
                students.push(StudentTotalJson {
                    group,
                    student,
                    total: total.into(),
                });
            }
        }
        let mut tasks: Vec<BoardJson> = standings.boards.iter().map(BoardJson::from).collect();
        if !standings.has_marks {
            for row in tasks.iter_mut().flat_map(|board| &mut board.rows) {
                row.score = None;
            }
        }
        Self { tasks, students }
    }
}

#[derive(Serialize)]
struct StudentTotalJson<'a> {
    group: &'a str,
    student: &'a str,
    #[serde(flatten)]
    total: TotalJson,
}

/// How many tasks a student has passed, and the sum of their scores.
#[derive(Serialize)]
pub struct TotalJson {
    passed: usize,
    score: f64,
}

impl From<Total> for TotalJson {
    fn from(total: Total) -> Self {
        Self {
            passed: total.passed,
            score: total.score,
        }
    }
}

#[derive(Serialize)]
struct BoardJson<'a> {
    task: &'a str,
    hardware: Option<HardwareJson<'a>>,
    deadline: Option<Timestamp>,
    ties: Ties,
    maximum: f64,
    rows: Vec<RowJson<'a>>,
}

impl<'a> From<&'a Board<'a>> for BoardJson<'a> {
    fn from(board: &'a Board) -> Self {
        Self {
            task: &board.task.name,
            hardware: board.hardware.as_ref().map(HardwareJson::from),
            deadline: board.deadline,
            ties: board.ties,
            maximum: board.maximum,
            rows: board.rows.iter().map(RowJson::public).collect(),
        }
    }
}

/// One row of a leaderboard.
#[derive(Serialize)]
pub(super) struct RowJson<'a> {
    student: String,
    group: Option<&'a str>,
    verdict: Verdict,
    seconds: Option<f64>,
    interval: Option<IntervalJson>,
    rounds: Option<usize>,
    rank: Option<u32>,
    position: Option<u32>,
    score: Option<f64>,
    pending: bool,
    late: bool,
    imported: bool,
    #[serde(rename = "override")]
    overridden: Option<OverrideJson<'a>>,
    emulated: bool,
    lateness: Option<LatenessJson>,
    #[serde(flatten)]
    scorecard: Option<ScorecardJson<'a>>,
}

impl<'a> RowJson<'a> {
    /// The row as it may be published, which is without the reason for an override.
    fn public(row: &'a Row) -> Self {
        let measured = row.measured.as_ref();
        Self {
            student: row.entrant.name(),
            group: row.entrant.group(),
            verdict: row.verdict,
            seconds: row.seconds,
            interval: measured.map(|measured| measured.interval.into()),
            rounds: measured.map(|measured| measured.rounds),
            rank: row.rank,
            position: row.position,
            score: Some(row.score),
            pending: row.pending,
            late: row.late || row.lateness.is_some(),
            imported: row.imported.is_some(),
            overridden: row.overridden.as_ref().map(OverrideJson::public),
            emulated: row.is_emulated,
            lateness: row.lateness.map(LatenessJson::from),
            scorecard: row.scorecard.as_ref().map(ScorecardJson::from),
        }
    }

    /// The row for the instructor's eyes, with the reason for an override.
    pub fn private(row: &'a Row) -> Self {
        Self {
            overridden: row.overridden.as_ref().map(OverrideJson::private),
            ..Self::public(row)
        }
    }
}

#[derive(Serialize)]
struct OverrideJson<'a> {
    verdict: Option<Verdict>,
    score: Option<f64>,
    deadline: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

impl<'a> OverrideJson<'a> {
    fn public(decision: &Override) -> Self {
        Self {
            verdict: decision.verdict,
            score: decision.score,
            deadline: decision.deadline,
            reason: None,
        }
    }

    fn private(decision: &'a Override) -> Self {
        Self {
            reason: Some(&decision.reason),
            ..Self::public(decision)
        }
    }
}
