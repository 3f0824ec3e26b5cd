//! All that the ledger has on one entrant and one task.

use std::collections::BTreeMap;

use super::record::Record;
use super::version::Version;
use crate::course::Entrant;

/// Every entrant's history in one task, with all the spellings of a student's name as one.
pub type Histories = BTreeMap<Entrant, History>;

/// What one entrant has handed in for one task, and the results that it has had.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// The versions, in order of arrival.
    pub versions: Vec<Version>,
    /// The imported records, and then the others in the order of grading.
    pub records: Vec<Record>,
    /// Whether no timeline has this entrant, so that the versions are only what the records tell.
    pub is_from_records: bool,
}

impl History {
    /// Takes out the versions that `runner collect` took in, and leaves those of git and the disk.
    pub fn take_uploaded_versions(&mut self) -> Vec<Version> {
        let is_uploaded = |version: &mut Version| version.collected.is_some();
        self.versions.extract_if(.., is_uploaded).collect()
    }

    /// Puts `uploaded` among the other versions. The last is deleted if the student's folder is.
    pub fn add_uploaded_versions(&mut self, mut uploaded: Vec<Version>) {
        let Some(latest) = uploaded.last_mut() else {
            return;
        };
        latest.deleted = self.versions.last().and_then(|last| last.deleted);
        self.versions.extend(uploaded);
        self.versions.sort_by_key(|version| version.order);
    }

    /// Makes up the versions of an entrant whom no timeline covers, from their records.
    pub(super) fn infer_versions_from_records(&mut self, spec_hash: &str) {
        let has_current_pass = self
            .records
            .iter()
            .any(|record| record.passed() && record.spec_hash == spec_hash);
        let mut versions = Vec::new();
        for record in self.records.iter().filter(|record| !record.is_imported()) {
            // Only a pass that the present spec has yet to confirm is worth finding again.
            let is_worth_finding = record.passed() && !has_current_pass;
            versions.push(Version {
                lost: !is_worth_finding,
                ..Version::of_record(record)
            });
        }
        versions.sort_by_key(|version| version.order);
        versions.dedup_by(|later, earlier| later.has_same_sources(earlier));
        self.versions = versions;
        self.is_from_records = true;
    }
}

/// The record whose hardware and spec a task's times must share to be compared.
///
/// It is the latest pass, where a measured one beats an imported one, and one under the spec with
/// `spec_hash` beats one under an earlier spec.
pub fn latest_passed<'h>(histories: &'h Histories, spec_hash: &str) -> Option<&'h Record> {
    histories
        .values()
        .flat_map(|history| &history.records)
        .filter(|record| record.passed())
        .max_by_key(|record| {
            let is_measured = !record.is_imported();
            let has_present_spec = record.spec_hash == spec_hash;
            (is_measured, has_present_spec, record.graded)
        })
}
