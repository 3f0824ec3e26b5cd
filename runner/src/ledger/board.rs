//! One task's leaderboard.
//!
//! No Rank, position or score is stored, but for an imported Rank. All follow from the ledger.

use std::cmp::Ordering;

use jiff::Timestamp;
use rayon::prelude::*;

use super::assessment::Assessor;
use super::history::latest_passed;
use super::places::{self, Assessments};
use super::record::{Hardware, Record};
use super::row::Row;
use super::task_ledger::TaskLedger;
use super::undecided::{self, UndecidedRank};
use crate::course::{Course, Points, Ties};
use crate::error::Result;
use crate::spec::Task;

/// One task's leaderboard.
#[derive(Debug)]
pub struct Board<'a> {
    /// The task that the board is for.
    pub task: &'a Task,
    /// The machine that measured the times, once anybody has passed.
    pub hardware: Option<Hardware>,
    /// The task's deadline, without any extension.
    pub deadline: Option<Timestamp>,
    /// What a Rank and a position earn.
    pub points: Points,
    /// Whether times that are too close to tell apart share a position.
    pub ties: Ties,
    /// The highest score that the task can give.
    pub maximum: f64,
    /// The rows with a time, fastest first, and then the rest.
    pub rows: Vec<Row>,
    /// The Ranks that wait for a decision of the instructor's.
    pub undecided_ranks: Vec<UndecidedRank>,
}

/// How much a board's rows hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The rows hold only the results and the marks.
    Marks,
    /// Each row holds its `history` too, which is slow for a large class.
    Attempts,
}

impl<'a> Board<'a> {
    /// Derives the leaderboard of `task` from `contents`, its part of the ledger.
    pub fn new(
        course: &Course,
        task: &'a Task,
        contents: TaskLedger,
        detail: Detail,
    ) -> Result<Self> {
        let assessor = Assessor::new(course, task, &contents);
        let mut histories = contents.histories;
        histories.retain(|entrant, _| course.counts(entrant));
        course.roster.require_groups(histories.keys())?;

        // A student with an override has a row even if they handed nothing in.
        let overridden = course.overridden_students(task)?;
        for entrant in &overridden {
            histories.entry(entrant.clone()).or_default();
        }
        let assessments: Assessments = histories
            .par_iter()
            .map(|(entrant, history)| (entrant, assessor.assess(entrant, history)))
            .filter(|(entrant, assessment)| !assessment.is_empty() || overridden.contains(entrant))
            .collect();

        let latest_pass = latest_passed(&histories, assessor.spec_hash());
        let rows = sorted_rows(course, task, &assessments, latest_pass, detail);
        // Published times have no intervals, and keep their published order.
        let ties = if rows.iter().any(|row| row.imported_time_index().is_some()) {
            Ties::Strict
        } else {
            course.ties()
        };
        let points = course.points(task);
        let mut board = Self {
            task,
            hardware: latest_pass.map(|record| record.hardware.clone()),
            deadline: course.roster.deadline(&task.name),
            points,
            ties,
            maximum: points.weight * (f64::from(points.rank) + f64::from(points.position)),
            rows,
            undecided_ranks: undecided::find(&assessments),
        };
        board.award_marks();
        Ok(board)
    }

    /// Gives each row its position and its score.
    fn award_marks(&mut self) {
        let points = self.points;
        let positions = places::positions(&self.rows, self.ties);
        for row in &mut self.rows {
            let mut undecided = self.undecided_ranks.iter();
            row.pending |= undecided.any(|rank| rank.entrant == row.entrant);
            row.position = positions.get(&row.entrant).copied();

            let earned = points.for_rank(row.rank) + points.for_position(row.position);
            let given = row.overridden.as_ref().and_then(|decision| decision.score);
            row.score = given.unwrap_or(points.weight * earned);
        }
    }

    /// The number of rows that may yet change.
    pub fn pending(&self) -> usize {
        self.rows.iter().filter(|row| row.pending).count()
    }
}

/// The board's rows in their order, with Ranks but no positions or scores yet.
fn sorted_rows(
    course: &Course,
    task: &Task,
    assessments: &Assessments,
    latest_pass: Option<&Record>,
    detail: Detail,
) -> Vec<Row> {
    // A Rank is never handed on, so those who have withdrawn leave after the Ranks are given.
    let ranks = places::ranks(assessments);
    let mut rows: Vec<Row> = assessments
        .par_iter()
        .filter(|(entrant, _)| !course.roster.has_withdrawn(entrant))
        .map(|(&entrant, assessment)| {
            let rank = ranks.get(entrant).copied();
            let mut row = Row::new(entrant, assessment, rank, latest_pass);
            if detail == Detail::Attempts {
                row.history = assessment.attempts();
            }
            if let Some(decision) = course.roster.override_for(&task.name, entrant) {
                row.apply_override(decision);
            }
            row
        })
        .filter(|row| !is_outdated_import_of_kernel(row))
        .collect();
    rows.sort_by(compare_rows);
    rows
}

/// Another machine's FAST is no measure here, and the course may have none to replace it.
fn is_outdated_import_of_kernel(row: &Row) -> bool {
    row.entrant.group().is_none() && row.imported.is_some() && row.pending
}

/// Rows go by time. Equal published times keep their order, and other equals go by Rank.
fn compare_rows(a: &Row, b: &Row) -> Ordering {
    let time = |row: &Row| row.seconds.unwrap_or(f64::INFINITY);
    let rank = |row: &Row| row.rank.unwrap_or(u32::MAX);
    time(a)
        .total_cmp(&time(b))
        .then(a.imported_time_index().cmp(&b.imported_time_index()))
        .then(rank(a).cmp(&rank(b)))
        .then(a.imported.cmp(&b.imported))
}
