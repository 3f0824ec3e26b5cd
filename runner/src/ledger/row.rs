//! One entrant's row on a task's leaderboard.

use jiff::Timestamp;

use super::assessment::Assessment;
use super::record::Record;
use crate::course::{Entrant, Override};
use crate::timing::Interval;
use crate::verdict::Verdict;

/// One entrant's result and marks in one task.
#[derive(Debug)]
pub struct Row {
    /// The student, or the instructor's implementation.
    pub entrant: Entrant,
    /// The verdict that stands.
    pub verdict: Verdict,
    /// The time that stands, if it can be compared with the others.
    pub seconds: Option<f64>,
    /// What stands behind the time. An imported time has nothing.
    pub measured: Option<MeasuredTime>,
    /// The student's place in the order of first passing, within their group.
    pub rank: Option<u32>,
    /// The student's place in the order of times, within their group.
    pub position: Option<u32>,
    /// Whether the task counts among those that the student has passed.
    pub passed: bool,
    /// The points that the student has for the task.
    pub score: f64,
    /// Whether the row may yet change: a version waits to be checked, the Rank is undecided, or
    /// the task, a header or the hardware has changed.
    pub pending: bool,
    /// Whether every attempt came after the deadline.
    pub late: bool,
    /// The index of the row in the published table, if the result is from there.
    pub imported: Option<usize>,
    /// The deadline that applies to this entrant.
    pub deadline: Option<Timestamp>,
    /// The instructor's decision on this entrant, if there is one.
    pub overridden: Option<Override>,
    /// Every attempt in order of arrival, if the board was asked for them.
    pub history: Vec<Record>,
}

/// What stands behind a time that the runner measured.
#[derive(Debug)]
pub struct MeasuredTime {
    /// How well the rounds pin the time down.
    pub interval: Interval,
    /// The number of rounds that were timed.
    pub rounds: usize,
    /// The hash of the sources that were timed.
    pub source_hash: String,
}

impl Row {
    /// The row of `entrant`, with no position or score yet.
    ///
    /// A time is shown only if it has the hardware and the spec of `latest_pass`.
    pub(super) fn new(
        entrant: &Entrant,
        assessment: &Assessment,
        rank: Option<u32>,
        latest_pass: Option<&Record>,
    ) -> Self {
        let mut row = Self {
            entrant: entrant.clone(),
            verdict: Verdict::NotChecked,
            seconds: None,
            measured: None,
            rank,
            position: None,
            passed: rank.is_some(),
            score: 0.0,
            pending: assessment.is_pending(),
            late: false,
            imported: None,
            deadline: assessment.deadline,
            overridden: None,
            history: Vec::new(),
        };
        match assessment.standing_result() {
            Some(result) => row.show_result(result, latest_pass),
            None => row.show_late_result(assessment),
        }
        row
    }

    fn show_result(&mut self, result: &Record, latest_pass: Option<&Record>) {
        let outcome = &result.outcome;
        self.imported = result.imported.map(|imported| imported.row);

        let is_comparable = latest_pass.is_some_and(|latest| {
            latest.hardware == result.hardware && latest.spec_hash == result.spec_hash
        });
        if outcome.seconds.is_none() || is_comparable {
            self.verdict = outcome.verdict;
            self.seconds = outcome.seconds;
        }
        if self.seconds.is_some() {
            self.measured = Interval::of(&outcome.samples).map(|interval| MeasuredTime {
                interval,
                rounds: outcome.samples.len(),
                source_hash: result.source_hash.clone(),
            });
        }

        let is_superseded =
            result.is_imported() && latest_pass.is_some_and(|latest| !latest.is_imported());
        if result.is_checked() && (is_superseded || self.verdict == Verdict::NotChecked) {
            self.pending = true;
        }
    }

    /// Work that came late is shown only if nothing came on time.
    fn show_late_result(&mut self, assessment: &Assessment) {
        if assessment.standing_version().is_some() {
            return;
        }
        let Some(version) = assessment.latest_late_version() else {
            return;
        };
        self.late = true;
        if let Some(result) = assessment.result(version) {
            self.verdict = result.outcome.verdict;
        }
    }

    /// Puts the instructor's `decision` in place of the verdict that was found.
    pub(super) fn apply_override(&mut self, decision: &Override) {
        self.overridden = Some(decision.clone());
        let Some(verdict) = decision.verdict else {
            return;
        };
        self.verdict = verdict;
        self.passed = verdict == Verdict::Passed;
        self.late = false;
        if !self.passed {
            self.pending = false;
            self.seconds = None;
            self.measured = None;
            self.rank = None;
        }
    }

    /// The index of the row in the published table, if it shows a time from there.
    pub(super) fn imported_time_index(&self) -> Option<usize> {
        self.seconds.and(self.imported)
    }
}
