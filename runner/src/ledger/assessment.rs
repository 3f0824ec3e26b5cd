//! What one entrant's versions and results come to.
//!
//! An assessment is pure. It says which result stands, which version is the first pass, and what
//! is still to be checked.

use jiff::Timestamp;

use super::history::History;
use super::record::Record;
use super::scorecard::lacks_scored_case;
use super::task_ledger::TaskLedger;
use super::version::Version;
use crate::course::{
    ArrivalOrder, Counts, Course, EarlierSpecs, Entrant, Lateness, Scoring, Soundness,
};
use crate::spec::Task;

/// What the course asks of one entrant in one task.
#[derive(Clone, Copy)]
pub struct MarkingRules<'a> {
    /// The hash of the task's present spec.
    pub spec_hash: &'a str,
    /// What the instructor has said of the passes under earlier specs.
    pub earlier_specs: &'a EarlierSpecs,
    /// How the task is marked.
    pub scoring: &'a Scoring,
    /// Which of the entrant's attempts counts.
    pub counts: Counts,
    /// The entrant's deadline, with any extension.
    pub deadline: Option<Timestamp>,
    /// When the class began. What had been replaced or deleted by then is an earlier class's.
    pub begins: Option<Timestamp>,
    /// When results were first imported, or recorded with no timeline.
    pub adopted: Option<Timestamp>,
}

/// Assesses the entrants of one task, each under their own [`MarkingRules`].
pub struct Assessor<'a> {
    course: &'a Course,
    task: &'a Task,
    spec_hash: String,
    scoring: Scoring,
    adopted: Option<Timestamp>,
}

impl<'a> Assessor<'a> {
    /// An assessor for `task`, whose part of the ledger is `contents`.
    pub fn new(course: &'a Course, task: &'a Task, contents: &TaskLedger) -> Self {
        Self {
            course,
            task,
            spec_hash: course.spec_hash(task),
            scoring: course.scoring(task),
            adopted: contents.adopted(),
        }
    }

    /// The hash of the task's present spec.
    pub fn spec_hash(&self) -> &str {
        &self.spec_hash
    }

    /// How the task is marked.
    pub fn scoring(&self) -> &Scoring {
        &self.scoring
    }

    /// Assesses the `history` of `entrant`.
    pub fn assess<'h>(&'h self, entrant: &Entrant, history: &'h History) -> Assessment<'h> {
        let roster = &self.course.roster;
        let rules = MarkingRules {
            spec_hash: &self.spec_hash,
            earlier_specs: self.course.earlier_specs(),
            scoring: &self.scoring,
            // The instructor's implementations are what they are now.
            counts: match entrant.group() {
                Some(_) => self.scoring.counts,
                None => Counts::Latest,
            },
            deadline: roster.deadline_for(&self.task.name, entrant),
            begins: roster.begins,
            adopted: self.adopted,
        };
        Assessment::new(history, rules)
    }
}

/// One entrant's history in one task, read under the course's rules.
pub struct Assessment<'a> {
    history: &'a History,
    spec_hash: &'a str,
    earlier_specs: &'a EarlierSpecs,
    scoring: &'a Scoring,
    counts: Counts,
    /// The deadline that applies to this entrant.
    pub deadline: Option<Timestamp>,
    /// The versions that count, each with other sources than the one before it.
    on_time: Vec<&'a Version>,
    late: Vec<&'a Version>,
}

impl<'a> Assessment<'a> {
    /// Sorts the versions of `history` into those that are on time and those that are late.
    pub fn new(history: &'a History, rules: MarkingRules<'a>) -> Self {
        let mut versions = versions_of_this_class(history, rules);
        versions.dedup_by(|later, earlier| later.has_same_sources(earlier));
        let deadline = rules
            .deadline
            .map(|deadline| extend_to_import(deadline, &versions, &history.records));
        let (on_time, late) = versions
            .into_iter()
            .partition(|version| deadline.is_none_or(|it| version.time_after(it).is_none()));
        Self {
            history,
            spec_hash: rules.spec_hash,
            earlier_specs: rules.earlier_specs,
            scoring: rules.scoring,
            counts: rules.counts,
            deadline,
            on_time,
            late,
        }
    }

    /// Whether the entrant has nothing in this class: no version, and no imported result.
    pub fn is_empty(&self) -> bool {
        self.on_time.is_empty() && self.late.is_empty() && self.imported_result().is_none()
    }

    /// The version that stands, which is the last that came on time.
    pub fn standing_version(&self) -> Option<&'a Version> {
        self.on_time.last().copied()
    }

    /// The last version that came after the deadline.
    pub fn latest_late_version(&self) -> Option<&'a Version> {
        self.late.last().copied()
    }

    /// Which of the entrant's attempts counts.
    pub fn counts(&self) -> Counts {
        self.counts
    }

    /// How late `version` is, and what it therefore earns, unless it was on time.
    fn own_lateness(&self, version: &Version) -> Option<Lateness> {
        let delay = version.time_after(self.deadline?)?;
        Some(Lateness::of(delay, self.scoring.late_share.as_ref()))
    }

    /// How late the sources of `version` are. Sources that come back are as late as they first were.
    pub fn lateness(&self, version: &Version) -> Option<Lateness> {
        let mut versions = self.on_time.iter().chain(&self.late);
        self.own_lateness(versions.find(|first| first.has_same_sources(version))?)
    }

    /// Whether an upload's time has only bounds, and what it earns differs between them.
    pub fn needs_unknown_time(&self) -> bool {
        let Some(deadline) = self.deadline else {
            return false;
        };
        let late_share = self.scoring.late_share.as_ref();
        let share = |delay: Option<_>| delay.map(|delay| Lateness::of(delay, late_share).share);
        self.late.iter().any(|version| {
            share(version.least_time_after(deadline)) != share(version.time_after(deadline))
        })
    }

    /// The late versions that may count, in order of arrival.
    pub fn late_contenders(&self) -> Vec<&'a Version> {
        let mut contenders = self.late.clone();
        contenders.retain(|version| self.own_lateness(version).is_some_and(|it| it.share > 0.0));
        match self.counts {
            Counts::Latest => Vec::from_iter(contenders.pop()),
            Counts::Best => contenders,
        }
    }

    /// Every version that may count, in order of arrival. The marks need a result for each.
    pub fn contenders(&self) -> Vec<&'a Version> {
        let mut contenders = match self.counts {
            Counts::Latest => Vec::from_iter(self.standing_version()),
            Counts::Best => self.on_time.clone(),
        };
        contenders.extend(self.late_contenders());
        contenders
    }

    /// The version whose outcome `grade` shows: the last that may count, or else the last of all.
    pub fn shown_version(&self) -> Option<&'a Version> {
        self.contenders().pop().or(self.latest_late_version())
    }

    /// The results that came on time and may count, in order of arrival.
    pub fn on_time_results(&self) -> Vec<&'a Record> {
        let mut results = Vec::new();
        if self.counts == Counts::Best {
            results.extend(self.on_time.iter().filter_map(|it| self.result(it)));
        }
        if results.is_empty() {
            results.extend(self.standing_result());
        }
        results
    }

    fn imported_result(&self) -> Option<&'a Record> {
        let mut records = self.history.records.iter();
        records.rfind(|record| record.is_imported())
    }

    /// The entrant's Rank in a published table, which no later grading changes.
    pub fn imported_rank(&self) -> Option<u32> {
        let records = self.history.records.iter();
        records.rev().find_map(Record::imported_rank)
    }

    /// Every record of the sources of `version`, with those that the machine could not check.
    pub fn records_of(
        &self,
        version: &'a Version,
    ) -> impl DoubleEndedIterator<Item = &'a Record> + use<'a> {
        let records = self.history.records.iter();
        records.filter(|record| !record.is_imported() && record.source_hash == version.source_hash)
    }

    /// Whether `record` was made under the present spec.
    pub fn has_present_spec(&self, record: &Record) -> bool {
        record.spec_hash == self.spec_hash
    }

    /// Whether `record` was made since the headers that its sources include last changed.
    pub fn has_present_headers(&self, record: &Record) -> bool {
        let versions = self.history.versions.iter();
        versions
            .filter(|version| version.source_hash == record.source_hash)
            .filter_map(|version| version.headers.changed)
            .all(|changed| record.graded >= changed)
    }

    fn is_current(&self, record: &Record) -> bool {
        self.has_present_spec(record)
            && self.has_present_headers(record)
            && !lacks_scored_case(&self.scoring.rubric, &record.outcome)
    }

    /// The latest verdict on `version` under the present spec and with the present headers, if it
    /// has a result for every case that earns points.
    pub fn current_result(&self, version: &'a Version) -> Option<&'a Record> {
        self.records_of(version)
            .rfind(|record| record.is_checked() && self.is_current(record))
    }

    /// The current result of `version`, or else the last that it had. A pass under a spec that the
    /// instructor has called faulty is no result.
    pub fn result(&self, version: &'a Version) -> Option<&'a Record> {
        if let Some(current) = self.current_result(version) {
            return Some(current);
        }
        self.records_of(version)
            .rfind(|record| record.is_checked() && !self.is_void_pass(record))
    }

    fn is_void_pass(&self, record: &Record) -> bool {
        record.passed()
            && self.earlier_specs.soundness(&record.spec_hash) == Some(Soundness::Faulty)
    }

    /// The result that stands: that of the last version that came on time and has one, or else the
    /// imported one. So a version that the machine could not check takes nothing away.
    pub fn standing_result(&self) -> Option<&'a Record> {
        let mut latest_first = self.on_time.iter().rev();
        latest_first
            .find_map(|version| self.result(version))
            .or_else(|| self.imported_result())
    }

    fn has_current_pass(&self, version: &'a Version) -> bool {
        self.records_of(version)
            .any(|record| record.passed() && self.is_current(record))
    }

    /// The versions on which the Rank still depends, earliest first. They are those that can be
    /// checked, and that came before the first that is known to pass.
    pub fn versions_before_first_pass(&self) -> impl Iterator<Item = &'a Version> {
        let candidates = match self.imported_rank() {
            None if self.scoring.has_ranks => self.on_time.as_slice(),
            _ => &[],
        };
        candidates
            .iter()
            .copied()
            .take_while(|version| !self.has_current_pass(version))
            .filter(|version| !version.lost)
    }

    /// A pass under an earlier spec holds its place until it has been checked again.
    fn counts_as_pass(&self, version: &'a Version) -> bool {
        match self.current_result(version) {
            Some(_) => self.has_current_pass(version),
            None => self.result(version).is_some_and(Record::passed),
        }
    }

    fn passes(&self) -> impl Iterator<Item = &'a Version> {
        let on_time = self.on_time.iter().copied();
        on_time.filter(|version| self.counts_as_pass(version))
    }

    /// The place in the order of arrival of the first version that passed on time.
    pub fn first_pass(&self) -> Option<ArrivalOrder> {
        self.passes().next().map(Version::place_in_race)
    }

    /// The record of the first pass, if it is under an earlier spec, its sources cannot be checked
    /// again, and the instructor has not said whether it holds.
    pub fn unconfirmed_first_pass(&self) -> Option<&'a Record> {
        self.unconfirmed_result(self.passes().next()?)
    }

    /// The place in the order of arrival of the first pass that holds whatever the instructor says
    /// of earlier specs.
    pub fn first_confirmed_pass(&self) -> Option<ArrivalOrder> {
        self.passes()
            .find(|version| self.unconfirmed_result(version).is_none())
            .map(Version::place_in_race)
    }

    fn unconfirmed_result(&self, version: &'a Version) -> Option<&'a Record> {
        // With no timeline, nobody has looked for the sources yet.
        if !version.lost || self.history.is_from_records {
            return None;
        }
        self.result(version).filter(|record| {
            !self.is_current(record) && self.earlier_specs.soundness(&record.spec_hash).is_none()
        })
    }

    /// Whether a further `grade` could change the Rank, or the result that counts.
    pub fn is_pending(&self) -> bool {
        let contenders = self.contenders();
        let has_several = contenders.len() > 1 || self.on_time.is_empty();
        if has_several && contenders.iter().any(|it| self.is_unsettled(it)) {
            return true;
        }
        let Some(standing) = self.standing_version() else {
            return false;
        };
        if self.current_result(standing).is_none() {
            // NOT CHECKED with nothing before it is an answer, and says so itself.
            let was_tried = self.records_of(standing).next().is_some();
            return !was_tried || self.standing_result().is_some();
        }
        self.versions_before_first_pass()
            .any(|version| self.current_result(version).is_none())
    }

    /// Whether `version` has no result that holds under the present spec. One whose sources are
    /// gone holds if it failed, or if the instructor has spoken of its spec.
    fn is_unsettled(&self, version: &'a Version) -> bool {
        if !version.lost {
            return self.current_result(version).is_none();
        }
        self.unconfirmed_result(version).is_some_and(Record::passed)
    }

    /// Every record, in the order in which its sources arrived, and with their arrival as it is
    /// now known. Those that belong to no version come first.
    pub fn attempts(&self) -> Vec<(Record, Option<Lateness>)> {
        let mut versions = [self.on_time.as_slice(), &self.late].concat();
        versions.sort_by_key(|version| version.order);

        let mut attempts = Vec::new();
        for record in &self.history.records {
            let mut hashes = versions.iter().map(|version| &version.source_hash);
            if !hashes.any(|hash| *hash == record.source_hash) {
                attempts.push((record.clone(), None));
            }
        }
        for (index, version) in versions.iter().enumerate() {
            let with_arrival = |record: &Record| {
                let record = Record {
                    arrival: version.arrival(),
                    commit: version.commit.clone(),
                    ..record.clone()
                };
                (record, self.own_lateness(version))
            };
            let mut earlier_versions = versions[..index].iter();
            if earlier_versions.any(|earlier| earlier.has_same_sources(version)) {
                // Sources that come back have their result already.
                attempts.extend(self.result(version).map(with_arrival));
            } else {
                attempts.extend(self.records_of(version).map(with_arrival));
            }
        }
        attempts
    }
}

/// The versions that are neither drafts, nor shadowed by an upload, nor an earlier class's.
fn versions_of_this_class<'a>(history: &'a History, rules: MarkingRules) -> Vec<&'a Version> {
    let versions: Vec<_> = history
        .versions
        .iter()
        .filter(|version| !version.draft && !version.shadowed)
        .collect();

    // The adopted results say who was in the class. A folder that was gone by then, and has no
    // result, was nobody's.
    if history.records.is_empty()
        && let Some(deleted) = versions.last().and_then(|last| last.deleted)
        && let Some(adopted) = rules.adopted
        && deleted < adopted
    {
        return Vec::new();
    }

    let Some(begins) = rules.begins else {
        return versions;
    };
    let mut of_this_class = Vec::new();
    for (index, &version) in versions.iter().enumerate() {
        let replaced = versions.get(index + 1).map(|next| next.time);
        let ended = version.deleted.or(replaced);
        if ended.is_none_or(|ended| ended > begins) {
            of_this_class.push(version);
        }
    }
    of_this_class
}

/// A published pass was accepted. If git has nothing from before the deadline, what it had at the
/// import stands for that pass, so the deadline moves to the import.
fn extend_to_import(deadline: Timestamp, versions: &[&Version], records: &[Record]) -> Timestamp {
    if versions
        .iter()
        .any(|version| version.time_after(deadline).is_none())
    {
        return deadline;
    }
    match records
        .iter()
        .find(|record| record.imported_rank().is_some())
    {
        Some(accepted) => accepted.graded.max(deadline),
        None => deadline,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::course::LateShare;
    use crate::ledger::testing::{day, history, rules};

    fn date(order: Option<ArrivalOrder>) -> Option<Timestamp> {
        order.map(|order| order.date)
    }

    #[test]
    fn a_pass_of_lost_sources_is_unconfirmed_until_the_instructor_judges_its_spec() {
        // The day of the first pass, that of the first confirmed one, and whether a result stands.
        for (story, settings, first, confirmed, stands) in [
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
            let assessment = Assessment::new(&history, rules(&earlier_specs));
            let row = format!("{story} {settings}");

            assert_eq!(date(assessment.first_pass()), first.map(day), "{row}");
            let first_confirmed = assessment.first_confirmed_pass();
            assert_eq!(date(first_confirmed), confirmed.map(day), "{row}");
            let is_unconfirmed = assessment.unconfirmed_first_pass().is_some();
            assert_eq!(is_unconfirmed, first != confirmed, "{row}");
            assert_eq!(assessment.standing_result().is_some(), stands, "{row}");
        }
    }

    #[test]
    fn the_policy_says_which_versions_may_count() {
        // The deadline is day 5, and the formula's share ends after day 7.
        let late = Some("'days <= 2 ? 0.5 : 0'");
        let table: [(Counts, Option<&str>, &[i64]); 4] = [
            (Counts::Latest, None, &[5]),
            (Counts::Best, None, &[1, 2, 3, 4, 5]),
            (Counts::Latest, late, &[5, 7]),
            (Counts::Best, late, &[1, 2, 3, 4, 5, 6, 7]),
        ];
        for (counts, late, expected) in table {
            let history = history("PF?PF?P?");
            let earlier_specs = EarlierSpecs::default();
            let scoring = Scoring {
                late_share: late.map(|it| LateShare::of_toml(it).unwrap()),
                ..Scoring::default()
            };
            let rules = MarkingRules {
                scoring: &scoring,
                counts,
                ..rules(&earlier_specs)
            };
            let assessment = Assessment::new(&history, rules);

            let times = assessment.contenders().into_iter().map(|it| it.time);
            let expected = expected.iter().copied().map(day);
            assert_eq!(Vec::from_iter(times), Vec::from_iter(expected));
            assert_eq!(assessment.is_pending(), counts == Counts::Best, "{late:?}");
        }
    }

    #[test]
    fn the_first_pass_is_under_the_present_spec_and_on_time() {
        // The day of the first pass, that of the result that stands, and whether either may change.
        for (story, first, standing, is_pending) in [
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
            let assessment = Assessment::new(&history, rules(&earlier_specs));

            assert_eq!(date(assessment.first_pass()), first.map(day), "{story}");
            let graded = assessment.standing_result().map(|record| record.graded);
            assert_eq!(graded, standing.map(day), "{story}");
            assert_eq!(assessment.is_pending(), is_pending, "{story}");
        }
    }
}
