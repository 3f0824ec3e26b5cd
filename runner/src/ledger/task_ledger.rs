//! One task's timeline and records, joined into a history for each entrant.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use super::history::Histories;
use super::receipts::Receipts;
use super::record::Record;
use super::timeline::{TaskSummary, Timeline};
use super::upload_times::{self, Deadlines};
use super::version::Version;
use crate::course::{Course, Entrant, Roster};
use crate::spec::Task;

/// One task's records, by the name of the file that holds them.
pub(super) type RecordsByFile = BTreeMap<Entrant, Vec<Record>>;

/// All that a ledger has on one task.
pub struct TaskLedger {
    /// What each entrant has handed in, and its results.
    pub histories: Histories,
    summary: TaskSummary,
}

impl TaskLedger {
    /// Joins `timeline` and `records`, under the names that the roster gives the students.
    pub(super) fn new(
        course: &Course,
        task: &Task,
        timeline: Timeline,
        mut records: RecordsByFile,
    ) -> Self {
        let spec_hash = course.spec_hash(task);
        let mut ledger = Self {
            histories: Histories::new(),
            summary: timeline.task,
        };
        if timeline.versions.is_empty() {
            let graded = records.values().flatten().map(|record| record.graded);
            ledger.summary.adopted = graded.min();
        }
        ledger.normalise_spec_hashes(&mut records, course.spec_hash_as_written(task), &spec_hash);

        for (spelling, records) in records {
            ledger.add_records(course.roster.known_as(spelling), records);
        }
        for (spelling, versions) in timeline.versions {
            let folder_name = spelling.name();
            ledger.add_versions(course.roster.known_as(spelling), folder_name, versions);
        }
        for history in ledger.histories.values_mut() {
            if history.versions.is_empty() {
                history.infer_versions_from_records(&spec_hash);
            }
        }
        ledger
    }

    /// Some records bear a hash of the spec's keys in the order written. Gives them the hash that
    /// ignores that order, and remembers the pair for the day when the keys are reordered.
    fn normalise_spec_hashes(
        &mut self,
        records: &mut RecordsByFile,
        hash_as_written: String,
        spec_hash: &str,
    ) {
        let spec_hashes = &mut self.summary.spec_hashes;
        let mut all_records = records.values().flatten();
        if all_records.any(|record| record.spec_hash == hash_as_written) {
            spec_hashes.insert(hash_as_written, spec_hash.into());
        }
        for record in records.values_mut().flatten() {
            if let Some(hash) = spec_hashes.get(&record.spec_hash) {
                record.spec_hash.clone_from(hash);
            }
        }
    }

    fn add_records(&mut self, entrant: Entrant, new: Vec<Record>) {
        let records = &mut self.histories.entry(entrant).or_default().records;
        let is_second_spelling = !records.is_empty();
        records.extend(new);
        if is_second_spelling {
            // The last imported Rank counts, so of those from one import the best comes last.
            records.sort_by_key(|record| {
                let rank = record.imported_rank().unwrap_or(u32::MAX);
                (record.graded, Reverse(rank))
            });
        }
        records.sort_by_key(|record| !record.is_imported());
    }

    fn add_versions(&mut self, entrant: Entrant, folder_name: String, new: Vec<Version>) {
        let spelling = if entrant.name() == folder_name {
            None
        } else {
            Some(folder_name)
        };
        let versions = &mut self.histories.entry(entrant).or_default().versions;
        versions.extend(new.into_iter().map(|version| Version {
            spelling: spelling.clone(),
            ..version
        }));
        versions.sort_by_key(|version| version.order);
    }

    /// Puts the versions that `receipts` stand for in place of the stored ones. So an upload waits
    /// to be checked as soon as it is collected, and its time follows the present deadlines.
    pub fn set_uploads(&mut self, roster: &Roster, task: &Task, receipts: &Receipts) {
        let mut read_before = BTreeMap::new();
        for (entrant, history) in &mut self.histories {
            for version in history.take_uploaded_versions() {
                let upload = version.upload().unwrap_or_default().to_owned();
                read_before.insert((entrant.clone(), upload), version);
            }
        }

        let mut by_student = BTreeMap::<_, Vec<_>>::new();
        for (folder, receipt) in receipts.iter() {
            let student = roster.known_as(folder.clone());
            by_student.entry(student).or_default().push(receipt);
        }
        for (student, receipts) in by_student {
            let deadlines = Deadlines::of(roster, &task.name, &student);
            let mut versions = upload_times::versions_of(receipts, deadlines);
            for version in &mut versions {
                let key = (student.clone(), version.source_hash.clone());
                if let Some(stored) = read_before.get(&key) {
                    version.source_hash.clone_from(&stored.source_hash);
                    version.headers.clone_from(&stored.headers);
                }
            }
            let history = self.histories.entry(student).or_default();
            history.add_uploaded_versions(versions);
        }
    }

    /// The timeline that stores these histories, each version under the name of its own folder.
    pub(super) fn timeline(&self, task: &Task) -> Timeline {
        let mut timeline = Timeline {
            task: TaskSummary {
                folder: task.folder.clone(),
                files: source_files(task),
                ..self.summary.clone()
            },
            versions: BTreeMap::new(),
        };
        for (entrant, history) in &self.histories {
            for version in &history.versions {
                let folder = match &version.spelling {
                    Some(name) => entrant.named(name),
                    None => entrant.clone(),
                };
                timeline.versions.entry(folder).or_default().push(Version {
                    spelling: None,
                    ..version.clone()
                });
            }
        }
        timeline
    }

    /// When the first result was recorded that no timeline stands behind: an imported one, or one
    /// of the first release's.
    pub(super) fn adopted(&self) -> Option<Timestamp> {
        let first_import = self
            .histories
            .values()
            .flat_map(|history| &history.records)
            .filter(|record| record.is_imported())
            .map(|record| record.graded)
            .min();
        match (first_import, self.summary.adopted) {
            (Some(imported), Some(recorded)) => Some(imported.min(recorded)),
            (imported, recorded) => imported.or(recorded),
        }
    }

    /// Whether each version's `source_hash` is of the files that `task` now asks for.
    pub fn has_hashes_for(&self, task: &Task) -> bool {
        self.summary.files == source_files(task)
    }
}

fn source_files(task: &Task) -> Vec<String> {
    let mut files = Vec::new();
    for entry in &task.entries {
        files.push(entry.file.clone());
        files.extend(entry.files.selection());
    }
    files
}
