//! Brings one task's timeline up to date with its inventory.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rayon::prelude::*;

use super::collected::CollectedSources;
use super::headers::{HeaderHasher, included_names};
use super::moves::{self, FolderMove};
use super::snapshots::Snapshots;
use super::stock::{Inventory, upload_with};
use crate::course::{Entrant, HandIn};
use crate::error::Result;
use crate::ledger::reconcile::{self, Observed};
use crate::ledger::{Histories, History, IncludedHeaders, Ledger, Receipts, TaskLedger, Version};

/// Notes in a ledger what has arrived, moved or gone since the last `grade`.
pub struct TimelineUpdate<'i, 'a, 't> {
    inventory: &'i Inventory<'a, 't>,
    /// The time of arrival of work that is not committed.
    now: Timestamp,
}

/// What the timeline keeps of a version's sources.
struct SourceSummary {
    source_hash: String,
    header_names: String,
}

impl SourceSummary {
    fn of_sources(collected: &CollectedSources) -> Self {
        Self {
            source_hash: collected.hash.clone(),
            header_names: collected.header_names(),
        }
    }

    fn of_version(version: &Version) -> Self {
        Self {
            source_hash: version.source_hash.clone(),
            header_names: version.headers.names.clone(),
        }
    }
}

impl<'i, 'a, 't> TimelineUpdate<'i, 'a, 't> {
    /// An update in which work that is not committed arrives `now`.
    pub fn new(inventory: &'i Inventory<'a, 't>, now: Timestamp) -> Self {
        Self { inventory, now }
    }

    /// Updates `contents`, the task's part of `ledger`, and stores its timeline. The caller holds
    /// the task's lock.
    pub fn apply(&self, ledger: &Ledger, contents: &mut TaskLedger) -> Result<()> {
        let task = self.inventory.task;
        self.follow_moves(ledger, contents)?;
        self.add_new_entrants(&mut contents.histories);

        let snapshots = Snapshots::open(ledger, task)?;
        let are_hashes_valid = contents.has_hashes_for(task);
        if !are_hashes_valid {
            tracing::debug!(
                "the timeline has no hashes of the files that `{}` asks for, so all are made anew",
                task.name
            );
        }
        let histories = &mut contents.histories;
        histories
            .par_iter_mut()
            .try_for_each(|(entrant, history)| {
                self.update_versions(entrant, history, are_hashes_valid)?;
                self.keep_sources(entrant, &mut history.versions, &snapshots)
            })?;

        // Only now are all the snapshots there, and one student's may hold another's sources.
        for version in histories
            .values_mut()
            .flat_map(|history| &mut history.versions)
        {
            if version.lost && snapshots.contains(&version.source_hash) {
                version.lost = false;
            }
        }
        self.update_header_hashes(histories)?;
        ledger.write_timeline(task, contents)
    }

    /// Brings one entrant's versions up to date with git, the disk and their uploads.
    fn update_versions(
        &self,
        entrant: &Entrant,
        history: &mut History,
        are_hashes_valid: bool,
    ) -> Result<()> {
        let inventory = self.inventory;
        let mut uploaded = history.take_uploaded_versions();
        inventory.read_uploads(&mut uploaded, are_hashes_valid)?;

        let known: &[Version] = if are_hashes_valid {
            &history.versions
        } else {
            &[]
        };
        let observed = Observed {
            committed: self.committed_versions(entrant, known)?,
            on_disk: self.version_on_disk(entrant),
        };
        reconcile::update_versions(history, observed, inventory.git, self.now);

        inventory.shadow_by_uploads(&mut history.versions, &uploaded)?;
        history.add_uploaded_versions(uploaded);
        Ok(())
    }

    /// Files the history of each student whose folder has moved under who they are now.
    fn follow_moves(&self, ledger: &Ledger, contents: &mut TaskLedger) -> Result<()> {
        let Inventory { course, task, .. } = self.inventory;
        let histories = &mut contents.histories;
        let moves = self.find_moves(histories);
        if moves.is_empty() {
            return Ok(());
        }

        let mut receipts = Receipts::read(course, &task.name)?;
        for FolderMove { from, to } in moves {
            receipts.follow_move(&course.roster, &from, &to);
            ledger.move_records(course, &task.name, &from, &to)?;
            let old = histories.remove(&from);
            let history = histories.entry(to).or_default();
            if let Some(old) = old {
                history.records.extend(old.records);
                history.versions.extend(old.versions);
                history.is_from_records |= old.is_from_records;
            }
        }
        contents.set_uploads(&course.roster, task, &receipts);
        if ledger.is_own_of(course) {
            receipts.write()?;
        }
        Ok(())
    }

    fn find_moves(&self, histories: &Histories) -> Vec<FolderMove> {
        let inventory = self.inventory;
        let mut found = Vec::new();

        // The moves that are committed.
        let mut vanished = Vec::new();
        for (entrant, history) in histories {
            let is_in_git = !inventory.git.of(&inventory.task.name, entrant).is_empty();
            if is_in_git || inventory.is_on_disk(entrant) {
                continue;
            }
            if let Some(to) = self.committed_destination(entrant) {
                let from = entrant.clone();
                found.push(FolderMove { from, to });
            } else if had_folder_last_time(history) {
                vanished.push(entrant);
            }
        }

        // The moves of folders that git never had.
        let on_disk = inventory.on_disk.keys();
        let appeared = on_disk.filter(|entrant| !histories.contains_key(entrant));
        for (to, from) in moves::former_identities(&inventory.course.roster, vanished, appeared) {
            found.push(FolderMove { from, to });
        }

        // The moves that are not committed yet, of folders that git has.
        for (to, from) in inventory.identities_in_git.clone() {
            if histories.contains_key(&from) {
                found.push(FolderMove { from, to });
            }
        }

        found.retain(|found| found.from != found.to);
        found
    }

    /// Who the student is now, if git shows that their folder has moved.
    fn committed_destination(&self, student: &Entrant) -> Option<Entrant> {
        let Inventory {
            course, task, git, ..
        } = self.inventory;
        let spellings = course.roster.spellings(student);
        let destination = spellings
            .iter()
            .find_map(|spelling| git.moved_to(&task.name, spelling))?;
        Some(course.roster.known_as(destination))
    }

    /// Starts a history for each entrant whom the ledger has not met.
    fn add_new_entrants(&self, histories: &mut Histories) {
        let inventory = self.inventory;
        let moved_away: BTreeSet<&Entrant> = inventory.identities_in_git.values().collect();
        let in_git = inventory
            .git
            .of_task(&inventory.task.name)
            .map(|(entrant, _)| entrant)
            .filter(|entrant| !moved_away.contains(entrant));
        for entrant in in_git.chain(inventory.on_disk.keys()) {
            if !histories.contains_key(entrant) {
                histories.insert(entrant.clone(), History::default());
            }
        }
    }

    /// A version for each of the entrant's hand-ins in git. The `known` versions save reading
    /// their sources again.
    fn committed_versions(&self, entrant: &Entrant, known: &[Version]) -> Result<Vec<Version>> {
        let hand_ins = self.inventory.hand_ins(entrant);
        let mut versions = Vec::new();
        for (index, hand_in) in hand_ins.iter().enumerate() {
            let same_tree = known
                .iter()
                .find(|version| version.tree.as_ref() == Some(&hand_in.tree));
            let is_last = index + 1 == hand_ins.len();
            let summary = if is_last && hand_in.deleted.is_none() {
                self.summarise_present(entrant, hand_in, same_tree)?
            } else {
                self.summarise(hand_in, same_tree)?
            };
            versions.push(committed_version(entrant, hand_in, summary));
        }
        reconcile::inherit_arrivals(&mut versions, hand_ins);
        Ok(versions)
    }

    /// A folder is taken out of git only if no `known` version has the same tree.
    fn summarise(&self, hand_in: &HandIn, known: Option<&Version>) -> Result<SourceSummary> {
        match known {
            Some(version) => Ok(SourceSummary::of_version(version)),
            None => Ok(SourceSummary::of_sources(&self.inventory.export(hand_in)?)),
        }
    }

    /// The hand-in at the branch's head is read from the disk, if that has it unedited.
    fn summarise_present(
        &self,
        entrant: &Entrant,
        hand_in: &HandIn,
        known: Option<&Version>,
    ) -> Result<SourceSummary> {
        let Inventory { on_disk, edits, .. } = self.inventory;
        if let Some(folder) = on_disk.get(entrant)
            && known.is_none_or(|known| known.source_hash != folder.collected.hash)
            && edits.is_as_committed(folder.origin.folder(), hand_in)?
        {
            return Ok(SourceSummary::of_sources(&folder.collected));
        }
        self.summarise(hand_in, known)
    }

    /// The entrant's folder on disk, as the version that it would be if git did not have it.
    fn version_on_disk(&self, entrant: &Entrant) -> Option<Version> {
        let folder = self.inventory.on_disk.get(entrant)?;
        let mut version = Version::seen_at(self.now, &folder.collected.hash);
        let folder_name = folder.origin.name();
        if entrant.group().is_some() && folder_name != entrant.name() {
            version.spelling = Some(folder_name);
        }
        Some(version)
    }

    /// Takes a snapshot of a student's sources that git lacks, and marks as lost the versions whose
    /// sources are nowhere.
    fn keep_sources(
        &self,
        entrant: &Entrant,
        versions: &mut [Version],
        snapshots: &Snapshots,
    ) -> Result<()> {
        for index in 0..versions.len() {
            let source_hash = &versions[index].source_hash;
            let hand_in = self.inventory.hand_in_with(entrant, versions, source_hash);
            let is_kept = hand_in.is_some()
                || upload_with(versions, source_hash).is_some()
                || snapshots.contains(source_hash);
            let on_disk = self.inventory.on_disk_with(entrant, source_hash);

            let version = &mut versions[index];
            version.lost = !is_kept && on_disk.is_none();

            // The instructor's sources stay out of the results altogether.
            if entrant.group().is_none() {
                continue;
            }
            let Some(on_disk) = on_disk else {
                continue;
            };
            if version.headers.names.is_empty() {
                version.headers.names = on_disk.header_names();
            }
            if !is_kept && let Ok(sources) = &on_disk.sources {
                snapshots.add(&on_disk.hash, sources)?;
            }
        }
        Ok(())
    }

    /// Hashes the headers that each version includes from outside its folder, as they are now.
    fn update_header_hashes(&self, histories: &mut Histories) -> Result<()> {
        let mut shared_hasher = self.header_hasher(&[])?;
        for (entrant, history) in histories {
            // The instructor's implementations may have flags, and so a search path, of their own.
            let own_sources = match self.inventory.on_disk.get(entrant) {
                Some(folder) if entrant.group().is_none() => Some(&folder.collected.sources),
                _ => None,
            };
            for version in history.versions.iter_mut().filter(|version| !version.lost) {
                let hash = match own_sources {
                    Some(Ok(sources)) => {
                        let mut own_hasher = self.header_hasher(&sources.flags)?;
                        own_hasher.hash(&included_names(sources))?
                    }
                    _ => shared_hasher.hash(&version.headers.names)?,
                };
                version.headers.update_hash(hash, self.now);
            }
        }
        Ok(())
    }

    fn header_hasher(&self, own_flags: &[String]) -> Result<HeaderHasher> {
        let Inventory { course, task, .. } = self.inventory;
        HeaderHasher::new(course.flagged_paths(&task.entries, own_flags))
    }
}

fn had_folder_last_time(history: &History) -> bool {
    let last = history.versions.last();
    last.is_some_and(|last| last.deleted.is_none())
}

fn committed_version(entrant: &Entrant, hand_in: &HandIn, summary: SourceSummary) -> Version {
    let spelling = if hand_in.spelling == entrant.name() {
        None
    } else {
        Some(hand_in.spelling.clone())
    };
    Version {
        spelling,
        time: hand_in.time,
        order: hand_in.order,
        commit: Some(hand_in.commit.clone()),
        tree: Some(hand_in.tree.clone()),
        source_hash: summary.source_hash,
        headers: IncludedHeaders {
            names: summary.header_names,
            ..IncludedHeaders::default()
        },
        deleted: hand_in.deleted,
        lost: false,
        draft: hand_in.is_draft,
        collected: None,
        shadowed: false,
    }
}
