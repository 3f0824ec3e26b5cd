//! One task's leaderboard.
//!
//! No Rank, position or score is stored, but for an imported Rank. All follow from the ledger.

use std::cmp::Ordering;

use jiff::Timestamp;
use rayon::prelude::*;

use super::assessment::Assessor;
use super::compared_times::ClassTimes;
use super::history::latest_passed;
use super::late_work::LateWork;
use super::marking::Marker;
use super::outcome::StoredOutcome;
use super::places::{self, Assessments, Places};
use super::record::{Hardware, Record};
use super::row::Row;
use super::scorecard::Scorecard;
use super::task_ledger::TaskLedger;
use super::undecided::{self, UndecidedRank};
use super::unknown_times::UnknownTimes;
use crate::course::{Course, Entrant, Scoring, Ties};
use crate::error::Result;
use crate::spec::Task;
use crate::verdict::Verdict;

/// One task's leaderboard.
#[derive(Debug)]
pub struct Board<'a> {
    /// The task that the board is for.
    pub task: &'a Task,
    /// The machine that measured the times, once anybody has passed.
    pub hardware: Option<Hardware>,
    /// Whether the times were taken under the present spec.
    pub has_present_times: bool,
    /// The task's deadline, without any extension.
    pub deadline: Option<Timestamp>,
    /// How the task is marked.
    pub scoring: Scoring,
    /// The times that the formulas for speed compare with.
    pub times: ClassTimes,
    /// Whether times that are too close to tell apart share a position.
    pub ties: Ties,
    /// The highest score that the task can give.
    pub maximum: f64,
    /// The rows with a time, fastest first, and then the rest.
    pub rows: Vec<Row>,
    /// The Ranks that wait for a decision of the instructor's.
    pub undecided_ranks: Vec<UndecidedRank>,
    /// The marks that depend on a time which a platform did not give.
    pub unknown_times: UnknownTimes,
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

        let scoring = assessor.scoring();
        let latest_pass = latest_passed(&histories, assessor.spec_hash());
        let timed = assessments
            .iter()
            .map(|(&entrant, assessment)| (entrant, assessment))
            .filter(|(entrant, _)| has_time_that_counts(course, task, entrant));
        let marker = Marker::new(scoring, latest_pass, timed);

        // A Rank is never handed on, so those who have withdrawn leave after the Ranks are given.
        let ranks = if scoring.has_ranks {
            places::ranks(&assessments)
        } else {
            Places::new()
        };
        let mut rows = on_time_rows(course, task, &assessments, &ranks, &marker);
        // Published times have no intervals, and keep their published order.
        let ties = if rows.iter().any(|row| row.imported_time_index().is_some()) {
            Ties::Strict
        } else {
            course.ties()
        };
        let positions = places::positions(&rows, ties);
        for row in &mut rows {
            row.position = positions.get(&row.entrant).copied();
            row.award_score(scoring);
        }
        if scoring.late_share.is_some() {
            let late_work = LateWork {
                assessments: &assessments,
                ranks: &ranks,
                scoring,
                marker: &marker,
                ties,
            };
            late_work.apply(&mut rows);
            rows.sort_by(compare_rows);
        }
        rows.par_iter_mut().for_each(|row| {
            let assessment = &assessments[&row.entrant];
            row.compare_with_other_attempts(assessment, &marker);
            if detail == Detail::Attempts {
                row.add_history(assessment, &marker);
            }
        });

        let mut board = Self {
            task,
            hardware: latest_pass.map(|record| record.hardware.clone()),
            has_present_times: latest_pass.is_some_and(|it| it.spec_hash == assessor.spec_hash()),
            deadline: course.roster.deadline(&task.name),
            scoring: scoring.clone(),
            times: marker.into_times(),
            ties,
            maximum: scoring.maximum(),
            rows,
            undecided_ranks: Vec::new(),
            unknown_times: UnknownTimes::find(&assessments, &course.roster, &task.name),
        };
        if scoring.has_ranks {
            board.undecided_ranks = undecided::find(&assessments);
        }
        for row in &mut board.rows {
            let mut undecided = board.undecided_ranks.iter();
            row.pending |= undecided.any(|rank| rank.entrant == row.entrant);
            row.pending |= board.unknown_times.needed.contains(&row.entrant);
        }
        Ok(board)
    }

    /// What `outcome` earns for a student of `group`, if its times are from this board's hardware.
    pub fn scorecard(&self, group: Option<&str>, outcome: &StoredOutcome) -> Scorecard {
        let rubric = &self.scoring.rubric;
        Scorecard::for_marks(rubric, outcome, &self.times.for_group(group, rubric))
    }

    /// The rows whose scores leave out points that could not be checked, and that are not merely
    /// waiting to be graded.
    pub fn rows_with_unchecked_points(&self) -> impl Iterator<Item = &Row> {
        let rows = self.rows.iter();
        rows.filter(|row| row.unchecked_points() > 0.0 && !row.pending)
    }

    /// The number of rows that may yet change.
    pub fn pending(&self) -> usize {
        self.rows.iter().filter(|row| row.pending).count()
    }
}

/// Those who have withdrawn, or whom the instructor has failed, set no time for others to match.
fn has_time_that_counts(course: &Course, task: &Task, entrant: &Entrant) -> bool {
    let decision = course.roster.override_for(&task.name, entrant);
    let verdict = decision.and_then(|decision| decision.verdict);
    !course.roster.has_withdrawn(entrant) && verdict.is_none_or(|it| it == Verdict::Passed)
}

/// The rows that the work that came on time gives, in their order, with no positions or scores yet.
fn on_time_rows(
    course: &Course,
    task: &Task,
    assessments: &Assessments,
    ranks: &Places,
    marker: &Marker,
) -> Vec<Row> {
    let mut rows: Vec<Row> = assessments
        .par_iter()
        .filter(|(entrant, _)| !course.roster.has_withdrawn(entrant))
        .map(|(&entrant, assessment)| {
            let rank = ranks.get(entrant).copied();
            let result = marker.on_time_result(entrant, assessment);
            let mut row = Row::new(entrant, assessment, rank, result, marker);
            if !marker.gives_ranks() {
                row.passed = entrant.group().is_some() && result.is_some_and(Record::passed);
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
