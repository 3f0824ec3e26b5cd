//! Which versions a grading examines.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::course::Entrant;
use crate::ledger::{Assessment, Hardware, Record, Version};

/// Why a version is examined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Its result stands, and its time takes a position.
    Standing,
    /// It came late. It is recorded in case the deadline moves.
    Late,
    /// It has been replaced, but may be the first pass.
    Earlier,
}

#[derive(Clone)]
pub(super) struct Attempt {
    pub entrant: Entrant,
    pub version: Version,
    pub purpose: Purpose,
}

/// What a result must have to be left alone.
pub(super) struct Demands<'a> {
    pub hardware: &'a Hardware,
    /// When the retiming began.
    pub retime: Option<Timestamp>,
    /// Names to grade again though nothing has changed.
    pub again: &'a [String],
}

/// The sources that this grading has examined for each entrant.
pub(super) type Examined = BTreeSet<(Entrant, String)>;

impl Demands<'_> {
    fn are_met_by(&self, entrant: &Entrant, result: Option<&Record>) -> bool {
        let stands = |record: &Record| {
            record.hardware == *self.hardware
                && self.retime.is_none_or(|began| record.graded >= began)
        };
        result.is_some_and(stands) && !self.again.contains(&entrant.name())
    }

    /// The version that stands and the last that came late, where they need examining.
    pub fn latest(&self, entrant: &Entrant, assessment: &Assessment) -> Vec<Attempt> {
        let standing = assessment.standing_version();
        let late = assessment
            .latest_late_version()
            .filter(|late| standing.is_none_or(|it| it.source_hash != late.source_hash));
        let purpose_of_late = if standing.is_some() {
            Purpose::Late
        } else {
            Purpose::Standing
        };
        let mut attempts = Vec::new();
        for (version, purpose) in [(standing, Purpose::Standing), (late, purpose_of_late)] {
            let Some(version) = version.filter(|version| !version.lost) else {
                continue;
            };
            if !self.are_met_by(entrant, assessment.current_result(version)) {
                attempts.push(Attempt {
                    entrant: entrant.clone(),
                    version: version.clone(),
                    purpose,
                });
            }
        }
        attempts
    }

    /// The earliest version that could still be the first pass. Those after a pass are never examined.
    pub fn earlier(
        &self,
        entrant: &Entrant,
        assessment: &Assessment,
        examined: &Examined,
    ) -> Option<Attempt> {
        let is_again = self.again.contains(&entrant.name());
        let version = assessment.versions_before_first_pass().find(|version| {
            (is_again || assessment.current_result(version).is_none())
                && !examined.contains(&(entrant.clone(), version.source_hash.clone()))
        })?;
        Some(Attempt {
            entrant: entrant.clone(),
            version: version.clone(),
            purpose: Purpose::Earlier,
        })
    }
}
