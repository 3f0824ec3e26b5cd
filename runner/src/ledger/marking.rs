//! Chooses the attempt that counts, and says what each attempt earns. This is pure.
//!
//! Ranks, positions and `best` come from the work that was on time alone, so late work changes
//! nobody else's marks.

use std::cmp::Ordering;

use super::assessment::Assessment;
use super::compared_times::ClassTimes;
use super::record::Record;
use super::scorecard::Scorecard;
use crate::course::{Counts, Entrant, Scoring};

/// Says what the results of one task earn.
pub(super) struct Marker<'a> {
    scoring: &'a Scoring,
    /// The record whose hardware and spec a time must share to be compared.
    latest_pass: Option<&'a Record>,
    times: ClassTimes,
}

impl<'a> Marker<'a> {
    /// A marker that compares times with those of the `entrants`.
    pub fn new<'e>(
        scoring: &'a Scoring,
        latest_pass: Option<&'a Record>,
        entrants: impl Iterator<Item = (&'e Entrant, &'e Assessment<'e>)>,
    ) -> Self {
        let mut marker = Self {
            scoring,
            latest_pass,
            times: ClassTimes::default(),
        };
        if scoring.rubric.formulas().next().is_none() {
            return marker;
        }
        for (entrant, assessment) in entrants {
            for record in assessment.on_time_results() {
                if marker.is_comparable(record) {
                    marker.times.add(entrant, &record.outcome, &scoring.rubric);
                }
            }
        }
        marker
    }

    /// The times that formulas are given.
    pub fn into_times(self) -> ClassTimes {
        self.times
    }

    /// Whether the times of `record` can be compared with the others.
    pub fn is_comparable(&self, record: &Record) -> bool {
        self.latest_pass.is_some_and(|latest| {
            latest.hardware == record.hardware && latest.spec_hash == record.spec_hash
        })
    }

    /// Whether `record` is from a published table, and the task has since been graded here.
    pub fn is_superseded(&self, record: &Record) -> bool {
        record.is_imported() && self.latest_pass.is_some_and(|latest| !latest.is_imported())
    }

    /// Whether the task is marked by points.
    pub fn gives_points(&self) -> bool {
        self.scoring.rubric.gives_points()
    }

    /// Whether students are given Ranks.
    pub fn gives_ranks(&self) -> bool {
        self.scoring.has_ranks
    }

    /// What the entrant's `record` earns. A time from other hardware or another spec earns nothing
    /// until it is taken again.
    pub fn scorecard(&self, entrant: &Entrant, record: &Record) -> Scorecard {
        let rubric = &self.scoring.rubric;
        let times = self.times.for_group(entrant.group(), rubric);
        if record.outcome.seconds.is_none() || self.is_comparable(record) {
            return Scorecard::for_marks(rubric, &record.outcome, &times);
        }
        let mut untimed = record.outcome.clone();
        untimed.seconds = None;
        untimed.benchmarks.clear();
        Scorecard::new(rubric, &untimed, &times)
    }

    /// The scorecard of work that has no result, if the task gives points.
    pub fn unchecked_scorecard(&self) -> Option<Scorecard> {
        let rubric = &self.scoring.rubric;
        self.gives_points().then(|| Scorecard::unchecked(rubric))
    }

    /// The most that any attempt of the entrant's could earn after its share, if all of its
    /// unchecked points were given.
    pub fn most_possible_points(&self, entrant: &Entrant, assessment: &Assessment) -> f64 {
        let mut most = 0.0_f64;
        for version in assessment.contenders() {
            if let Some(result) = assessment.result(version) {
                let scorecard = self.scorecard(entrant, result);
                let share = assessment.lateness(version).map_or(1.0, |it| it.share);
                most = most.max(share * (scorecard.points + scorecard.unchecked_points));
            }
        }
        most
    }

    /// The result that counts among those that came on time.
    pub fn on_time_result<'r>(
        &self,
        entrant: &Entrant,
        assessment: &Assessment<'r>,
    ) -> Option<&'r Record> {
        let results = assessment.on_time_results().into_iter();
        match assessment.counts() {
            Counts::Latest => results.last(),
            // Of equals, this takes the last.
            Counts::Best => results.max_by(|one, other| self.compare(entrant, one, other)),
        }
    }

    /// A result is better if it earns more points, else if it passes, and else if it is faster.
    fn compare(&self, entrant: &Entrant, one: &Record, other: &Record) -> Ordering {
        let points = |record| self.scorecard(entrant, record).points;
        let seconds = |record: &Record| match record.outcome.seconds {
            Some(seconds) if self.is_comparable(record) => seconds,
            _ => f64::INFINITY,
        };
        points(one)
            .total_cmp(&points(other))
            .then(one.passed().cmp(&other.passed()))
            .then(seconds(other).total_cmp(&seconds(one)))
    }
}
