//! Finds the Ranks that only the instructor can decide. This is pure.

use jiff::Timestamp;

use super::assessment::Assessment;
use super::places::Assessments;
use crate::course::{ArrivalOrder, Entrant};
use crate::error::Error;

/// A Rank that depends on a pass under an earlier spec, of sources that cannot be checked again.
/// Only the instructor knows whether wrong code could pass that spec.
#[derive(Debug)]
pub struct UndecidedRank {
    /// The student whose pass it is.
    pub entrant: Entrant,
    spec_hash: String,
    graded: Timestamp,
}

impl UndecidedRank {
    /// The error that stops the grading of `task`, and asks the instructor to decide.
    pub fn error(&self, task: &str) -> Error {
        let name = self.entrant.name();
        let day = self.graded.strftime("%F");
        Error::caller(
            format!(
                "`{name}`'s Rank in `{task}` depends on sources that are gone, \
                 and that passed the spec as it was on {day}"
            ),
            format!(
                "in course.toml, set `earlier_specs.{:.12}` to \"sound\" if that spec's passes \
                 hold, or to \"faulty\" if wrong code could pass it",
                self.spec_hash
            ),
        )
    }
}

/// The places in the order of arrival that a student's first pass may turn out to have.
struct FirstPassRange {
    earliest: ArrivalOrder,
    /// It is `None` if the student may turn out to have no pass.
    latest: Option<ArrivalOrder>,
}

impl FirstPassRange {
    /// Returns `None` for a student who has no pass, or whose Rank was imported.
    fn of(assessment: &Assessment) -> Option<Self> {
        if assessment.imported_rank().is_some() {
            return None;
        }
        Some(Self {
            earliest: assessment.first_pass()?,
            latest: assessment.first_confirmed_pass(),
        })
    }

    fn ends_before(&self, other: &Self) -> bool {
        self.latest.is_some_and(|latest| latest < other.earliest)
    }

    fn overlaps(&self, other: &Self) -> bool {
        !self.ends_before(other) && !other.ends_before(self)
    }
}

/// The unconfirmed passes on which a Rank depends: the student has no other pass, or a
/// classmate's pass may come before that other one.
pub(super) fn find(assessments: &Assessments) -> Vec<UndecidedRank> {
    let mut undecided = Vec::new();
    for (&entrant, assessment) in assessments {
        if entrant.group().is_none() {
            continue;
        }
        let Some(record) = assessment.unconfirmed_first_pass() else {
            continue;
        };
        let Some(range) = FirstPassRange::of(assessment) else {
            continue;
        };
        let mut classmates_ranges = assessments
            .iter()
            .filter(|&(&other, _)| other != entrant && other.group() == entrant.group())
            .filter_map(|(_, assessment)| FirstPassRange::of(assessment));
        if range.latest.is_none() || classmates_ranges.any(|other| range.overlaps(&other)) {
            undecided.push(UndecidedRank {
                entrant: entrant.clone(),
                spec_hash: record.spec_hash.clone(),
                graded: record.graded,
            });
        }
    }
    undecided
}
