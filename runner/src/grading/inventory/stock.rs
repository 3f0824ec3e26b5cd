//! What has been handed in for one task, and where the sources of each version can be had.

use std::collections::BTreeMap;
use std::env;

use rayon::prelude::*;

use super::collected::CollectedSources;
use super::edits::UncommittedEdits;
use super::moves;
use super::snapshots::Snapshots;
use crate::build::{Origin, Sources};
use crate::course::{Course, Entrant, HandIn, HandIns, Submission};
use crate::error::Result;
use crate::ledger::Version;
use crate::machine::folders;
use crate::outcome::Halt;
use crate::spec::Task;

/// An entrant's folder as it is now.
pub(super) struct FolderOnDisk<'t> {
    /// Where the folder is.
    pub origin: Origin,
    /// What the folder holds.
    pub collected: CollectedSources<'t>,
}

/// All that is on disk and in git for one task.
pub struct Inventory<'a, 't> {
    pub(super) course: &'a Course,
    pub(super) task: &'t Task,
    pub(super) git: &'a HandIns,
    pub(super) on_disk: BTreeMap<Entrant, FolderOnDisk<'t>>,
    /// Who git takes a student for, if their move to another group is not committed.
    pub(super) identities_in_git: BTreeMap<Entrant, Entrant>,
    pub(super) edits: UncommittedEdits<'a>,
}

impl<'a, 't> Inventory<'a, 't> {
    /// Reads every folder of `task`, the instructor's baselines among them.
    pub fn take(course: &'a Course, task: &'t Task) -> Result<Self> {
        let git = course.hand_ins()?;
        let on_disk = read_folders(course, task)?;

        let mut last_hand_ins = Vec::new();
        let mut vanished = Vec::new();
        for (entrant, hand_ins) in git.of_task(&task.name) {
            let Some(last) = hand_ins.last() else {
                continue;
            };
            last_hand_ins.push(last);
            if last.deleted.is_none() && !on_disk.contains_key(entrant) {
                vanished.push(entrant);
            }
        }
        let appeared = on_disk
            .keys()
            .filter(|entrant| git.of(&task.name, entrant).is_empty());
        let identities_in_git = moves::former_identities(&course.roster, vanished, appeared);

        Ok(Self {
            course,
            task,
            git,
            on_disk,
            identities_in_git,
            edits: UncommittedEdits::new(last_hand_ins.into_iter()),
        })
    }

    /// Whether the entrant has a folder now.
    pub fn is_on_disk(&self, entrant: &Entrant) -> bool {
        self.on_disk.contains_key(entrant)
    }

    /// The entrant with their folder, or with the place where it was.
    pub fn submission(&self, entrant: &Entrant) -> Submission {
        let origin = match self.on_disk.get(entrant) {
            Some(folder) => folder.origin.clone(),
            None => Origin::Folder(self.course.folder_of(self.task, entrant)),
        };
        Submission {
            entrant: entrant.clone(),
            origin,
        }
    }

    /// Fetches the sources with `source_hash` from the disk, git, an upload or `snapshots`. They
    /// must be those of one of the entrant's `versions` that is not lost.
    ///
    /// The inner error says why the folder, though it was fetched, has nothing to build.
    pub fn sources(
        &self,
        entrant: &Entrant,
        versions: &[Version],
        source_hash: &str,
        snapshots: &Snapshots,
    ) -> Result<Result<Sources<'t>, Halt>> {
        if let Some(collected) = self.on_disk_with(entrant, source_hash) {
            return Ok(collected.sources.clone());
        }
        if let Some(hand_in) = self.hand_in_with(entrant, versions, source_hash) {
            return Ok(self.export(hand_in)?.sources);
        }
        if let Some(upload) = upload_with(versions, source_hash) {
            return Ok(self.unpack(upload)?.sources);
        }
        tracing::debug!(
            "git lacks the sources {source_hash:.12} of `{}`, so their snapshot is taken",
            entrant.name()
        );
        let origin = snapshots.origin(source_hash);
        Ok(self.course.sources(self.task, &origin))
    }

    /// The entrant's hand-ins in git, the earliest first.
    pub(super) fn hand_ins(&self, entrant: &Entrant) -> &'a [HandIn] {
        let in_git = self.identities_in_git.get(entrant).unwrap_or(entrant);
        self.git.of(&self.task.name, in_git)
    }

    /// What the entrant's folder holds now, if that has `source_hash`.
    pub(super) fn on_disk_with(
        &self,
        entrant: &Entrant,
        source_hash: &str,
    ) -> Option<&CollectedSources<'t>> {
        let collected = self.on_disk.get(entrant).map(|folder| &folder.collected);
        collected.filter(|collected| collected.hash == source_hash)
    }

    /// A hand-in in git that made one of the entrant's `versions` with `source_hash`.
    pub(super) fn hand_in_with(
        &self,
        entrant: &Entrant,
        versions: &[Version],
        source_hash: &str,
    ) -> Option<&'a HandIn> {
        let hand_ins = self.hand_ins(entrant);
        versions
            .iter()
            .filter(|version| version.source_hash == source_hash)
            .filter_map(|version| version.tree.as_ref())
            .find_map(|tree| hand_ins.iter().find(|hand_in| hand_in.tree == *tree))
    }

    /// Takes the folder of `hand_in` out of git, and reads it.
    pub(super) fn export(&self, hand_in: &HandIn) -> Result<CollectedSources<'t>> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        // The folder keeps its name, since a link in it may use that name.
        let folder = scratch.path().join(&hand_in.spelling);
        hand_in.export(&folder)?;
        let origin = Origin::Folder(folder);
        Ok(CollectedSources::read(self.course, self.task, &origin))
    }
}

/// The hash of an upload that made one of `versions` with `source_hash`.
pub(super) fn upload_with<'v>(versions: &'v [Version], source_hash: &str) -> Option<&'v str> {
    versions
        .iter()
        .filter(|version| version.source_hash == source_hash)
        .find_map(Version::upload)
}

fn read_folders<'t>(
    course: &Course,
    task: &'t Task,
) -> Result<BTreeMap<Entrant, FolderOnDisk<'t>>> {
    let mut submissions = course.baselines(task)?;
    submissions.extend(course.student_submissions(task)?);
    let folders = submissions
        .into_par_iter()
        .map(|Submission { entrant, origin }| {
            let collected = CollectedSources::read(course, task, &origin);
            (entrant, FolderOnDisk { origin, collected })
        });
    Ok(folders.collect())
}
