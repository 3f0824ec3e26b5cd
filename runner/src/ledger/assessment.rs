//! What one entrant's versions and results come to. This is pure: it says what stands, and what is still to be checked.

use jiff::Timestamp;

use super::{Record, Version};
use crate::course::{EarlierSpecs, Order, Soundness};

/// All that the ledger has on one entrant and one task.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// In order of arrival.
    pub versions: Vec<Version>,
    /// In the order of grading, after those that were imported.
    pub records: Vec<Record>,
    /// No timeline has this entrant, so the versions are only what the records tell.
    pub is_from_records: bool,
}

/// What the course asks of one entrant in one task.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub spec_hash: &'a str,
    pub earlier_specs: &'a EarlierSpecs,
    pub deadline: Option<Timestamp>,
    /// What had been replaced or deleted by then belongs to an earlier class.
    pub begins: Option<Timestamp>,
    /// When results were first imported, or recorded with no timeline.
    pub adopted: Option<Timestamp>,
}

pub struct Assessment<'a> {
    history: &'a History,
    spec_hash: &'a str,
    earlier_specs: &'a EarlierSpecs,
    pub deadline: Option<Timestamp>,
    /// Those that count, each with other sources than the one before it.
    on_time: Vec<&'a Version>,
    late: Vec<&'a Version>,
}

impl History {
    /// For records that no timeline covers. Only a pass that the present spec has yet to confirm is worth finding again.
    pub fn versions_from_records(records: &[Record], spec_hash: &str) -> Vec<Version> {
        let is_confirmed = records
            .iter()
            .any(|record| record.passed() && record.spec_hash == spec_hash);
        let graded = records.iter().filter(|record| record.imported.is_none());
        let version = |record: &Record| Version {
            lost: is_confirmed || !record.passed(),
            ..Version::of_record(record)
        };
        let mut versions = Vec::from_iter(graded.map(version));
        versions.sort_by_key(|version| version.order);
        versions.dedup_by(|later, earlier| later.source_hash == earlier.source_hash);
        versions
    }
}

impl<'a> Assessment<'a> {
    pub fn new(history: &'a History, terms: Terms<'a>) -> Self {
        let mut versions = of_this_class(history, terms);
        versions.dedup_by(|later, earlier| later.source_hash == earlier.source_hash);
        let deadline = terms
            .deadline
            .map(|deadline| since_import(deadline, &versions, &history.records));
        let is_on_time =
            |version: &&Version| deadline.is_none_or(|deadline| version.time <= deadline);
        let (on_time, late) = versions.into_iter().partition(is_on_time);
        Self {
            history,
            spec_hash: terms.spec_hash,
            earlier_specs: terms.earlier_specs,
            deadline,
            on_time,
            late,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.on_time.is_empty() && self.late.is_empty() && self.imported().is_none()
    }

    /// The last that came on time.
    pub fn standing(&self) -> Option<&'a Version> {
        self.on_time.last().copied()
    }

    pub fn latest_late(&self) -> Option<&'a Version> {
        self.late.last().copied()
    }

    pub fn imported(&self) -> Option<&'a Record> {
        self.history
            .records
            .iter()
            .rfind(|record| record.imported.is_some())
    }

    pub fn pinned_rank(&self) -> Option<u32> {
        self.history
            .records
            .iter()
            .rev()
            .find_map(|record| record.imported?.rank)
    }

    /// Those that the machine could not check are among them.
    pub fn records_of(
        &self,
        version: &'a Version,
    ) -> impl DoubleEndedIterator<Item = &'a Record> + use<'a> {
        let records = self.history.records.iter();
        records
            .filter(|record| record.imported.is_none() && record.source_hash == version.source_hash)
    }

    /// Whether it was made under the present spec, and with the present headers.
    pub fn is_current(&self, record: &Record) -> bool {
        let same = self
            .history
            .versions
            .iter()
            .filter(|version| version.source_hash == record.source_hash);
        let headers_changed = same.filter_map(|version| version.headers.changed).max();
        record.spec_hash == self.spec_hash
            && headers_changed.is_none_or(|changed| record.graded >= changed)
    }

    pub fn current_result(&self, version: &'a Version) -> Option<&'a Record> {
        self.records_of(version)
            .rfind(|record| record.is_checked() && self.is_current(record))
    }

    /// The current one, or else the last that there was. A faulty spec's pass is none.
    pub fn result(&self, version: &'a Version) -> Option<&'a Record> {
        let is_void = |record: &Record| {
            record.passed()
                && self.earlier_specs.soundness(&record.spec_hash) == Some(Soundness::Faulty)
        };
        self.current_result(version).or_else(|| {
            self.records_of(version)
                .rfind(|it| it.is_checked() && !is_void(it))
        })
    }

    /// The standing version's. A version that the machine could not check takes nothing away.
    pub fn standing_result(&self) -> Option<&'a Record> {
        self.on_time
            .iter()
            .rev()
            .find_map(|version| self.result(version))
            .or(self.imported())
    }

    fn has_passed(&self, version: &'a Version) -> bool {
        self.records_of(version)
            .any(|record| record.passed() && self.is_current(record))
    }

    /// The versions on which the Rank still depends, earliest first: those before the first that is known to pass.
    pub fn before_first_pass(&self) -> impl Iterator<Item = &'a Version> {
        let versions = if self.pinned_rank().is_some() {
            &[]
        } else {
            &self.on_time[..]
        };
        versions
            .iter()
            .copied()
            .take_while(|version| !self.has_passed(version))
            .filter(|version| !version.lost)
    }

    /// A pass under an earlier spec holds its place until it has been checked again.
    fn passes(&self) -> impl Iterator<Item = &'a Version> {
        self.on_time
            .iter()
            .copied()
            .filter(|version| match self.current_result(version) {
                Some(_) => self.has_passed(version),
                None => self.result(version).is_some_and(Record::passed),
            })
    }

    pub fn first_pass(&self) -> Option<Order> {
        self.passes().next().map(|version| version.order)
    }

    /// The first pass, if its sources cannot be checked again and the instructor has not said whether it holds.
    pub fn doubtful_pass(&self) -> Option<&'a Record> {
        self.in_doubt(self.passes().next()?)
    }

    pub fn first_sure_pass(&self) -> Option<Order> {
        self.passes()
            .find(|version| self.in_doubt(version).is_none())
            .map(|version| version.order)
    }

    fn in_doubt(&self, version: &'a Version) -> Option<&'a Record> {
        // With no timeline, nobody has looked for the sources yet.
        if !version.lost || self.history.is_from_records {
            return None;
        }
        self.result(version).filter(|it| {
            !self.is_current(it) && self.earlier_specs.soundness(&it.spec_hash).is_none()
        })
    }

    /// Whether a further `grade` could change the Rank, or the result that stands.
    pub fn is_pending(&self) -> bool {
        let Some(standing) = self.standing() else {
            return false;
        };
        if self.current_result(standing).is_none() {
            // NOT CHECKED with nothing before it is an answer, and says so itself.
            return self.standing_result().is_some() || self.records_of(standing).next().is_none();
        }
        self.before_first_pass()
            .any(|version| self.current_result(version).is_none())
    }

    /// Every record, in the order in which its sources arrived, and with their arrival as it is now known.
    pub fn attempts(&self) -> Vec<Record> {
        let mut versions = Vec::from_iter(self.on_time.iter().chain(&self.late).copied());
        versions.sort_by_key(|version| version.order);
        let has_version = |record: &&Record| {
            versions
                .iter()
                .any(|version| version.source_hash == record.source_hash)
        };
        let mut attempts = Vec::from_iter(
            self.history
                .records
                .iter()
                .filter(|it| !has_version(it))
                .cloned(),
        );
        for (at, version) in versions.iter().enumerate() {
            // Sources that come back have their result already.
            let is_repeated = versions[..at]
                .iter()
                .any(|earlier| earlier.source_hash == version.source_hash);
            let records: Vec<_> = if is_repeated {
                self.result(version).into_iter().collect()
            } else {
                self.records_of(version).collect()
            };
            attempts.extend(records.into_iter().map(|record| Record {
                arrival: version.arrival(),
                commit: version.commit.clone(),
                ..record.clone()
            }));
        }
        attempts
    }
}

fn of_this_class<'a>(history: &'a History, terms: Terms) -> Vec<&'a Version> {
    let versions = Vec::from_iter(history.versions.iter().filter(|version| !version.draft));
    // Those results say who was in the class. A folder that was gone by then, and has none, was nobody's.
    let left = versions.last().and_then(|last| last.deleted);
    if history.records.is_empty()
        && left
            .zip(terms.adopted)
            .is_some_and(|(left, adopted)| left < adopted)
    {
        return Vec::new();
    }
    let counts = |(at, version): &(usize, &Version)| {
        let ended = version
            .deleted
            .or(versions.get(at + 1).map(|next| next.time));
        ended
            .zip(terms.begins)
            .is_none_or(|(ended, begins)| ended > begins)
    };
    versions
        .iter()
        .copied()
        .enumerate()
        .filter(counts)
        .map(|(_, version)| version)
        .collect()
}

/// A published pass was accepted. If git has nothing from before the deadline, what it had at the import stands for it.
fn since_import(deadline: Timestamp, versions: &[&Version], records: &[Record]) -> Timestamp {
    if versions.iter().any(|version| version.time <= deadline) {
        return deadline;
    }
    let accepted = records
        .iter()
        .find(|record| record.imported.is_some_and(|it| it.rank.is_some()));
    accepted.map_or(deadline, |record| record.graded.max(deadline))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::{FORMAT, Hardware};
    use crate::outcome::{Outcome, Verdict};

    const DEADLINE: i64 = 5;

    fn day(number: i64) -> Timestamp {
        Timestamp::from_second(number * 86_400).unwrap()
    }

    /// A version arrives on each day from 1. `P` passed and `F` failed under the present spec, `p` and `f` under an earlier
    /// one, and `?` has no record. `l` passed under an earlier spec, and is lost.
    fn history(story: &str) -> History {
        let mut history = History::default();
        for (state, number) in story.chars().zip(1..) {
            let version = Version {
                lost: state == 'l',
                ..Version::seen_at(day(number), &number.to_string())
            };
            if state != '?' {
                history.records.push(Record {
                    format: FORMAT,
                    arrival: version.arrival(),
                    graded: version.time,
                    commit: None,
                    source_hash: version.source_hash.clone(),
                    spec_hash: if state.is_uppercase() {
                        "present"
                    } else {
                        "earlier"
                    }
                    .into(),
                    hardware: Hardware {
                        processor: String::new(),
                        threads: None,
                        gpu: None,
                    },
                    imported: None,
                    outcome: Outcome::bare(
                        if "Ppl".contains(state) {
                            Verdict::Passed
                        } else {
                            Verdict::TestFailed
                        },
                        0,
                    ),
                });
            }
            history.versions.push(version);
        }
        history
    }

    fn terms(earlier_specs: &EarlierSpecs) -> Terms<'_> {
        Terms {
            spec_hash: "present",
            earlier_specs,
            deadline: Some(day(DEADLINE)),
            begins: None,
            adopted: None,
        }
    }

    #[test]
    fn a_pass_of_lost_sources_is_in_doubt_until_the_instructor_judges_its_spec() {
        // The day of the first pass, that of the first that is sure, and whether a result stands.
        for (story, settings, first, sure, stands) in [
            ("lP", "", Some(1), Some(2), true),
            ("lP", "earlier = 'sound'", Some(1), Some(1), true),
            ("lP", "earlier = 'faulty'", Some(2), Some(2), true),
            ("lP", "another = 'faulty'", Some(1), Some(2), true),
            ("PlP", "", Some(1), Some(1), true),
            ("lF", "", Some(1), None, true),
            ("lF", "earlier = 'sound'", Some(1), Some(1), true),
            ("lF", "earlier = 'faulty'", None, None, true),
            ("l", "earlier = 'faulty'", None, None, false),
        ] {
            let history = history(story);
            let earlier_specs = toml::from_str(settings).unwrap();
            let assessment = Assessment::new(&history, terms(&earlier_specs));
            let found = [assessment.first_pass(), assessment.first_sure_pass()]
                .map(|it| it.map(|order| order.date));
            assert_eq!(found, [first.map(day), sure.map(day)], "{story} {settings}");
            assert_eq!(
                assessment.doubtful_pass().is_some(),
                first != sure,
                "{story} {settings}"
            );
            assert_eq!(
                assessment.standing_result().is_some(),
                stands,
                "{story} {settings}"
            );
        }
    }

    #[test]
    fn the_first_pass_is_under_the_present_spec_and_on_time() {
        // The day of the first pass, the day of the result that stands, and whether either could still change.
        for (story, first_pass, standing, is_pending) in [
            ("FP?F", Some(2), Some(4), false),
            ("F?P", Some(3), Some(3), true),
            ("P?", Some(1), Some(1), true),
            ("?", None, None, true),
            ("FFFFFP", None, Some(5), false),
            ("pP", Some(1), Some(2), true),
            ("fP", Some(2), Some(2), true),
            ("lP", Some(1), Some(2), false),
            ("lF", Some(1), Some(2), false),
            ("l", Some(1), Some(1), true),
        ] {
            let history = history(story);
            let earlier_specs = EarlierSpecs::default();
            let assessment = Assessment::new(&history, terms(&earlier_specs));
            assert_eq!(
                assessment.first_pass().map(|order| order.date),
                first_pass.map(day),
                "{story}"
            );
            assert_eq!(
                assessment.standing_result().map(|record| record.graded),
                standing.map(day),
                "{story}"
            );
            assert_eq!(assessment.is_pending(), is_pending, "{story}");
        }
    }
}
