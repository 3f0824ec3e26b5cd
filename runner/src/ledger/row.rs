//! One entrant's row on a task's leaderboard.

use jiff::Timestamp;

use super::assessment::Assessment;
use super::marking::Marker;
use super::record::Record;
use super::scorecard::Scorecard;
use crate::course::{Counts, Entrant, Lateness, Override, Scoring};
use crate::outcome::Device;
use crate::spec::rounded_points;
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
    /// What the attempt that counts earns case by case, if the task gives points.
    pub scorecard: Option<Scorecard>,
    /// How late the attempt that counts is, if it is.
    pub lateness: Option<Lateness>,
    /// Whether the verdict is the emulator's.
    pub is_emulated: bool,
    /// Whether the row may yet change: a version waits to be checked, the Rank is undecided, or
    /// the task, a header or the hardware has changed.
    pub pending: bool,
    /// Whether every attempt came after the deadline, and too late to earn anything.
    pub late: bool,
    /// The index of the row in the published table, if the result is from there.
    pub imported: Option<usize>,
    /// The deadline that applies to this entrant.
    pub deadline: Option<Timestamp>,
    /// The instructor's decision on this entrant, if there is one.
    pub overridden: Option<Override>,
    /// Every attempt in order of arrival, if the board was asked for them.
    pub history: Vec<Attempt>,
    /// When the result that counts was recorded, which tells it from the entrant's others.
    pub(super) counted: Option<Timestamp>,
    /// The points by which another attempt would be the best, if its unchecked points were given.
    pub(super) unchecked_elsewhere: f64,
}

/// One result in an entrant's history.
#[derive(Debug)]
pub struct Attempt {
    /// The result, with its arrival as it is now known.
    pub record: Record,
    /// What it earns case by case.
    pub scorecard: Scorecard,
    /// Whether it is the attempt that counts.
    pub counts: bool,
    /// How late it is, if it is.
    pub lateness: Option<Lateness>,
}

/// What stands behind a time that the runner measured.
#[derive(Debug)]
pub struct MeasuredTime {
    /// How well the rounds pin the time down.
    pub interval: Interval,
    /// The number of rounds that were timed.
    pub rounds: usize,
    /// The most seconds that forging its time could have gained, unless a keeper held it closely.
    pub slack: Option<f64>,
    /// The hash of the sources that were timed.
    pub source_hash: String,
}

impl Row {
    /// The row of `entrant` in which `result` counts, with no position or score yet.
    pub(super) fn new(
        entrant: &Entrant,
        assessment: &Assessment,
        rank: Option<u32>,
        result: Option<&Record>,
        marker: &Marker,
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
            scorecard: None,
            lateness: None,
            is_emulated: false,
            counted: None,
            unchecked_elsewhere: 0.0,
            pending: assessment.is_pending(),
            late: false,
            imported: None,
            deadline: assessment.deadline,
            overridden: None,
            history: Vec::new(),
        };
        match result {
            Some(result) => row.show_result(result, marker),
            None if assessment.contenders().is_empty() => row.show_late_result(assessment),
            None => row.scorecard = marker.unchecked_scorecard(),
        }
        row
    }

    /// The points that the student neither earns nor loses, since something could not be run or
    /// timed. The score leaves them out, unless the instructor has set it.
    pub fn unchecked_points(&self) -> f64 {
        let is_settled = self
            .overridden
            .as_ref()
            .is_some_and(|it| it.score.is_some());
        match &self.scorecard {
            Some(scorecard) if !is_settled && self.entrant.group().is_some() => {
                scorecard.unchecked_points.max(self.unchecked_elsewhere)
            }
            _ => 0.0,
        }
    }

    /// Sets the score that the row's points, places and lateness come to.
    pub(super) fn award_score(&mut self, scoring: &Scoring) {
        if self.entrant.group().is_none() {
            return;
        }
        let points = scoring.points;
        let for_cases = self.scorecard.as_ref().map_or(0.0, |card| card.points);
        let for_places = points.for_rank(self.rank) + points.for_position(self.position);
        let earned = rounded_points(points.weight * self.share() * (for_cases + for_places));

        let given = self.overridden.as_ref().and_then(|decision| decision.score);
        self.score = given.unwrap_or(earned);
    }

    fn share(&self) -> f64 {
        self.lateness.map_or(1.0, |lateness| lateness.share)
    }

    /// Where the best attempt counts, notes how far unchecked points could put another ahead of it.
    pub(super) fn compare_with_other_attempts(&mut self, assessment: &Assessment, marker: &Marker) {
        if let Some(scorecard) = &self.scorecard
            && assessment.counts() == Counts::Best
        {
            let most = marker.most_possible_points(&self.entrant, assessment);
            self.unchecked_elsewhere = rounded_points(most - self.share() * scorecard.points);
        }
    }

    /// Fills in `history`.
    pub(super) fn add_history(&mut self, assessment: &Assessment, marker: &Marker) {
        for (record, lateness) in assessment.attempts() {
            self.history.push(Attempt {
                scorecard: marker.scorecard(&self.entrant, &record),
                record,
                counts: false,
                lateness,
            });
        }
        // Sources that came back are listed each time, with the same record.
        let mut listings = self.history.iter_mut().filter(|attempt| {
            let earns_nothing = attempt.lateness.is_some_and(|it| it.share == 0.0);
            Some(attempt.record.graded) == self.counted && !earns_nothing
        });
        let counted = match assessment.counts() {
            Counts::Latest if self.lateness.is_none() => listings.rfind(|it| it.lateness.is_none()),
            _ => listings.next(),
        };
        if let Some(attempt) = counted {
            attempt.counts = true;
        }
    }

    /// A time is shown only if it can be compared with the others.
    fn show_result(&mut self, result: &Record, marker: &Marker) {
        let outcome = &result.outcome;
        self.imported = result.imported.map(|imported| imported.row);
        self.is_emulated = outcome.device == Device::Emulator;
        self.counted = Some(result.graded);
        if marker.gives_points() {
            self.scorecard = Some(marker.scorecard(&self.entrant, result));
        }

        if outcome.seconds.is_none() || marker.is_comparable(result) {
            self.verdict = outcome.verdict;
            self.seconds = outcome.seconds;
        }
        if self.seconds.is_some() {
            self.measured = Interval::of(&outcome.samples).map(|interval| MeasuredTime {
                interval,
                rounds: outcome.samples.len(),
                slack: outcome.time_slack,
                source_hash: result.source_hash.clone(),
            });
        }

        let is_superseded = marker.is_superseded(result);
        if result.is_checked() && (is_superseded || self.verdict == Verdict::NotChecked) {
            self.pending = true;
        }
    }

    /// Work that came late is shown only if nothing else can count.
    fn show_late_result(&mut self, assessment: &Assessment) {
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
            self.scorecard = None;
        }
    }

    /// The index of the row in the published table, if it shows a time from there.
    pub(super) fn imported_time_index(&self) -> Option<usize> {
        self.seconds.and(self.imported)
    }
}
