//! Says whose a folder is today, by all that the walk back through the branch has learnt so far.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::layout::FolderLayout;
use super::moves::Moves;
use super::owner::{FolderOwner, StudentTask};
use crate::course::entrant::Entrant;
use crate::course::hand_ins::diffs::Diff;
use crate::course::hand_ins::repository::Repository;
use crate::course::names::NameFilter;
use crate::course::roster::Roster;
use crate::error::Result;

/// Leads from the path of a folder at some commit to the student who owns it today.
pub struct OwnerTracker<'a> {
    /// The moves that have been found so far.
    pub moves: Moves,
    /// Those of `moves` that could also be two namesakes' folders.
    pub unproven_moves: Vec<UnprovenMove>,
    pub(super) names: &'a NameFilter,
    pub(super) roster: &'a Roster,
    pub(super) layout: FolderLayout,
    /// The folders that were later moved to the task that they were meant for, and are nobody's.
    pub(super) misplaced: HashSet<FolderOwner>,
    /// Each group's name, by the tree that its folder had when it was added.
    pub(super) groups_by_first_tree: HashMap<String, String>,
    /// Every version of `course.toml` and the specs, by the id of its blob.
    settings_versions: HashMap<String, toml::Table>,
}

/// A folder that was taken to have moved to another group, though nothing proves it.
pub struct UnprovenMove {
    /// The owner of the deleted folder, as its path spells them.
    pub from: FolderOwner,
    /// Today's owner of the added folder.
    pub to: FolderOwner,
    /// What the added folder holds.
    pub tree: String,
}

/// What a diff puts into one student's folder.
pub struct NewWork {
    /// Whose work it is today, and for which task.
    pub owner: StudentTask,
    /// What the folder holds afterwards.
    pub tree: String,
}

impl<'a> OwnerTracker<'a> {
    /// A tracker that knows today's layout, and no moves yet.
    pub fn new(layout: FolderLayout, names: &'a NameFilter, roster: &'a Roster) -> Self {
        Self {
            moves: Moves::default(),
            unproven_moves: Vec::new(),
            names,
            roster,
            layout,
            misplaced: HashSet::new(),
            groups_by_first_tree: HashMap::new(),
            settings_versions: HashMap::new(),
        }
    }

    /// Today's owner of the folder at `path`, if it is the folder of a student who counts.
    pub fn owner_of(&self, path: &Path) -> Option<FolderOwner> {
        let former = self.layout.owner_as_spelt(path)?;
        if self.misplaced.contains(&former) {
            return None;
        }
        let owner = self.moves.present_owner(former);
        let counts = self.names.can_be_student(&owner.spelling)
            && self.names.counts(&self.student(&owner))
            && !owner.group.starts_with('.');
        if counts { Some(owner) } else { None }
    }

    /// The student whom the roster knows `owner` as.
    pub fn student(&self, owner: &FolderOwner) -> Entrant {
        self.roster.known_as(owner.as_spelt())
    }

    /// The task of `owner`, with the student whom the roster knows them as.
    pub fn student_task(&self, owner: &FolderOwner) -> StudentTask {
        StudentTask {
            task: owner.task.clone(),
            student: self.student(owner),
        }
    }

    /// How many students' folders `diff` changes.
    pub fn count_students(&self, diff: &Diff) -> usize {
        let owners = self.owners_as_spelt(diff);
        let students: HashSet<_> = owners.map(|owner| self.student(&owner)).collect();
        students.len()
    }

    /// The students' folders that `diff` adds or edits.
    pub fn new_work(&self, diff: &Diff) -> Vec<NewWork> {
        let mut work = Vec::new();
        for folder in &diff.folders {
            if let Some(owner) = self.owner_of(&folder.path)
                && let Some(tree) = &folder.new_tree
            {
                work.push(NewWork {
                    owner: self.student_task(&owner),
                    tree: tree.clone(),
                });
            }
        }
        work
    }

    /// The owner of each student's folder that `diff` changes, as its path spells them.
    pub(super) fn owners_as_spelt(&self, diff: &Diff) -> impl Iterator<Item = FolderOwner> {
        let folders = diff.folders.iter();
        folders.filter_map(|folder| self.layout.owner_as_spelt(&folder.path))
    }

    /// Notes what each group's folder held when it was added, so that a group that was copied and
    /// later deleted can be recognised. `diffs` must be in order of arrival: if the original was
    /// added with the same contents, the copy must take its place in the table.
    pub(super) fn note_added_groups(&mut self, diffs: &[&Diff]) {
        for folder in diffs.iter().flat_map(|diff| &diff.folders) {
            if folder.is_added()
                && let Some(tree) = &folder.new_tree
                && let Some(group) = self.layout.group_at(&folder.path)
            {
                self.groups_by_first_tree.insert(tree.clone(), group.into());
            }
        }
    }

    /// Reads every version of `course.toml` and the specs that `diffs` replace. It also learns from
    /// those at the head, since the files on the disk may have edits.
    pub(super) fn read_settings(&mut self, repository: &Repository, diffs: &[&Diff]) -> Result<()> {
        let mut blobs = Vec::new();
        for file in diffs.iter().flat_map(|diff| &diff.toml_files) {
            if self.layout.is_settings_file(&file.path) {
                blobs.extend(file.old_blob.clone());
            }
        }
        let at_head = repository.blobs_at_head(&self.layout.settings_files())?;
        blobs.extend(at_head.values().cloned());

        for (blob, text) in repository.blob_texts(&blobs)? {
            match text.parse::<toml::Table>() {
                Ok(settings) => {
                    self.settings_versions.insert(blob, settings);
                }
                // A commit that broke the file says nothing about the layout.
                Err(error) => {
                    tracing::debug!("passing over the TOML in blob {blob}: {}", error.message());
                }
            }
        }
        for (path, blob) in at_head {
            self.learn_from_settings(&path, &blob);
        }
        Ok(())
    }

    /// Learns the folders' names from the version `blob` of the settings file at `path`.
    pub(super) fn learn_from_settings(&mut self, path: &Path, blob: &str) {
        if let Some(settings) = self.settings_versions.get(blob) {
            self.layout.learn_from_settings(path, settings);
        }
    }
}
