//! Ranks that depend on a pass under an earlier spec, of sources that cannot be checked again. This is pure.

use jiff::Timestamp;

use super::Assessment;
use crate::course::{Entrant, Order};
use crate::error::Error;

/// Only the instructor knows whether wrong code could pass that spec.
#[derive(Debug)]
pub struct Doubt {
    pub entrant: Entrant,
    spec_hash: String,
    graded: Timestamp,
}

/// The places that a student's first pass may have.
struct Span {
    earliest: Order,
    /// None if they may have no pass.
    latest: Option<Order>,
}

impl Span {
    fn of(assessment: &Assessment) -> Option<Self> {
        if assessment.pinned_rank().is_some() {
            return None;
        }
        Some(Self {
            earliest: assessment.first_pass()?,
            latest: assessment.first_sure_pass(),
        })
    }

    fn ends_before(&self, other: &Self) -> bool {
        self.latest.is_some_and(|latest| latest < other.earliest)
    }
}

/// Those on which a Rank depends: the student has no other pass, or a rival's may come before it.
pub fn find(assessments: &[(&Entrant, Assessment)]) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for &(entrant, ref assessment) in assessments
        .iter()
        .filter(|(entrant, _)| entrant.group().is_some())
    {
        let Some(record) = assessment.doubtful_pass() else {
            continue;
        };
        let Some(own) = Span::of(assessment) else {
            continue;
        };
        let rivals = assessments
            .iter()
            .filter(|(other, _)| *other != entrant && other.group() == entrant.group());
        let mut spans = rivals.filter_map(|(_, theirs)| Span::of(theirs));
        if own.latest.is_none()
            || spans.any(|theirs| !own.ends_before(&theirs) && !theirs.ends_before(&own))
        {
            doubts.push(Doubt {
                entrant: entrant.clone(),
                spec_hash: record.spec_hash.clone(),
                graded: record.graded,
            });
        }
    }
    doubts
}

impl Doubt {
    pub fn error(&self, task: &str) -> Error {
        let name = self.entrant.name();
        let day = self.graded.strftime("%F");
        Error::caller(
            format!(
                "`{name}`'s Rank in `{task}` depends on sources that are gone, and that passed the spec as it was on {day}"
            ),
            format!(
                "in course.toml, set `earlier_specs.{:.12}` to \"sound\" if that spec's passes hold, \
                 or to \"faulty\" if wrong code could pass it",
                self.spec_hash
            ),
        )
    }
}
