//! Lets late attempts count, in a course that gives them a share. This is pure.
//!
//! A late attempt takes the places that it would have among the work that came on time, and moves
//! nobody else from theirs.

use super::assessment::Assessment;
use super::marking::Marker;
use super::places::{Assessments, Places};
use super::row::Row;
use crate::course::{Counts, Scoring, Ties};

/// All that decides what one task's late attempts earn.
pub(super) struct LateWork<'a> {
    pub assessments: &'a Assessments<'a>,
    /// The Ranks of all who passed on time, even if they have since withdrawn or been failed.
    pub ranks: &'a Places,
    pub scoring: &'a Scoring,
    pub marker: &'a Marker<'a>,
    pub ties: Ties,
}

impl LateWork<'_> {
    /// Replaces each of the `rows`, which have their marks for the work that came on time, in
    /// which a late attempt counts.
    pub fn apply(&self, rows: &mut [Row]) {
        let mut replacements = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            // The instructor's verdict stands for all of a student's attempts.
            let has_given_verdict = row
                .overridden
                .as_ref()
                .is_some_and(|it| it.verdict.is_some());
            if !has_given_verdict && let Some(late) = self.replacement(row, rows) {
                replacements.push((index, late));
            }
        }
        for (index, late) in replacements {
            rows[index] = late;
        }
    }

    /// The row of the late attempt that counts in place of `own`, if one does.
    fn replacement(&self, own: &Row, on_time: &[Row]) -> Option<Row> {
        let assessment = &self.assessments[&own.entrant];
        let has_result = assessment.standing_result().is_some();
        let mut counted: Option<Row> = None;
        for late in self.late_rows(own, assessment, on_time) {
            let is_better = match &counted {
                Some(counted) => late.score > counted.score,
                None => late.score > own.score || !has_result,
            };
            if is_better || assessment.counts() == Counts::Latest {
                counted = Some(late);
            }
        }
        counted
    }

    /// The row that each late attempt that may count would give.
    fn late_rows(&self, own: &Row, assessment: &Assessment, on_time: &[Row]) -> Vec<Row> {
        let mut rows = Vec::new();
        for version in assessment.late_contenders() {
            let Some(result) = assessment.result(version) else {
                continue;
            };
            let classmates = || {
                let others = on_time.iter().filter(|row| row.entrant != own.entrant);
                others.filter(|row| row.entrant.group() == own.entrant.group())
            };
            let mut rank = own.rank;
            if rank.is_none() && result.passed() && self.scoring.has_ranks {
                rank = Some(self.next_rank(own.entrant.group()));
            }

            let mut row = Row::new(&own.entrant, assessment, rank, Some(result), self.marker);
            row.passed |= result.passed();
            row.lateness = assessment.lateness(version);
            row.overridden.clone_from(&own.overridden);
            if row.seconds.is_some() {
                let faster = classmates().filter(|other| self.is_faster(other, &row));
                row.position = Some(faster.count() as u32 + 1);
            }
            row.award_score(self.scoring);
            rows.push(row);
        }
        rows
    }

    fn is_faster(&self, one: &Row, other: &Row) -> bool {
        match (self.ties, &one.measured, &other.measured) {
            (Ties::Shared, Some(one), Some(other)) => one.interval.is_faster_than(other.interval),
            _ => one.seconds.is_some() && one.seconds <= other.seconds,
        }
    }

    /// The Rank that follows those of `group`, of which some may be shared.
    fn next_rank(&self, group: Option<&str>) -> u32 {
        let of_group = self.ranks.iter().filter(|(it, _)| it.group() == group);
        let ranks: Vec<u32> = of_group.map(|(_, &rank)| rank).collect();
        let last = ranks.iter().copied().max().unwrap_or(0);
        let sharing_it = ranks.iter().filter(|&&rank| rank == last).count() as u32;
        last + sharing_it.max(1)
    }
}
