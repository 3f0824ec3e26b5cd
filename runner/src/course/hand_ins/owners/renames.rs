//! Recognises the moves and renamings that one commit makes, from the folders that it deletes and
//! those that it adds.
//!
//! The rules are strict, since a move keeps the folder's arrival. A student who moves a draft or
//! last year's work into place from anywhere else hands it in only then.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use super::layout::StudentPath;
use super::owner::FolderOwner;
use super::tracker::{OwnerTracker, UnprovenMove};
use crate::course::hand_ins::diffs::{Diff, FolderDiff};
use crate::course::spellings::near_duplicates;
use crate::document::nearest;
use crate::machine::folders::name_of;

/// What a folder holds, with the folder that it is in.
#[derive(PartialEq, Eq, Hash)]
struct PlacedTree<'d> {
    parent: Option<&'d Path>,
    tree: Option<&'d str>,
}

/// The diff of a commit that deletes folders, indexed for finding where they went.
struct IndexedDiff<'d> {
    diff: &'d Diff,
    /// Whether the commit changes `course.toml` or a spec.
    changes_settings: bool,
    added: HashSet<&'d Path>,
    deleted: HashSet<&'d Path>,
    deleted_by_name: HashMap<Option<&'d OsStr>, Vec<&'d FolderDiff>>,
    deleted_by_contents: HashMap<PlacedTree<'d>, &'d FolderDiff>,
}

impl<'d> IndexedDiff<'d> {
    fn new(diff: &'d Diff, tracker: &OwnerTracker) -> Self {
        let mut toml_files = diff.toml_files.iter();
        let mut indexed = Self {
            diff,
            changes_settings: toml_files.any(|file| tracker.layout.is_settings_file(&file.path)),
            added: HashSet::new(),
            deleted: HashSet::new(),
            deleted_by_name: HashMap::new(),
            deleted_by_contents: HashMap::new(),
        };
        for folder in &diff.folders {
            if folder.is_added() {
                indexed.added.insert(&folder.path);
            } else if folder.is_deleted() {
                indexed.add_deleted(folder);
            }
        }
        indexed
    }

    fn add_deleted(&mut self, folder: &'d FolderDiff) {
        self.deleted.insert(&folder.path);

        let name = folder.path.file_name();
        self.deleted_by_name.entry(name).or_default().push(folder);

        let contents = PlacedTree {
            parent: folder.path.parent(),
            tree: folder.old_tree.as_deref(),
        };
        self.deleted_by_contents.insert(contents, folder);
    }

    /// The deleted folder that stood beside the added folder `new`, with the same contents.
    fn deleted_with_same_contents(&self, new: &'d FolderDiff) -> Option<&'d FolderDiff> {
        let contents = PlacedTree {
            parent: new.path.parent(),
            tree: new.new_tree.as_deref(),
        };
        self.deleted_by_contents.get(&contents).copied()
    }

    /// The deleted folders that had the name of the added folder `new`.
    ///
    /// Several tasks or groups may be renamed at once, so the likeliest come first: those with the
    /// same contents, and then those with the most similar paths.
    fn deleted_with_same_name(&self, new: &'d FolderDiff) -> Vec<&'d FolderDiff> {
        let Some(candidates) = self.deleted_by_name.get(&new.path.file_name()) else {
            return Vec::new();
        };
        let new_path = new.path.to_string_lossy();
        let mut candidates = candidates.clone();
        candidates.sort_by_cached_key(|old| {
            let distance = strsim::levenshtein(&old.path.to_string_lossy(), &new_path);
            (!has_same_contents(old, new), distance)
        });
        candidates
    }

    fn deletes_group_of(&self, student_folder: &Path) -> bool {
        let group_folder = student_folder.ancestors().nth(2);
        group_folder.is_some_and(|group| self.deleted.contains(group))
    }
}

/// Whether the added folder `new` holds exactly what the deleted folder `old` held.
fn has_same_contents(old: &FolderDiff, new: &FolderDiff) -> bool {
    old.old_tree == new.new_tree
}

impl OwnerTracker<'_> {
    /// Learns from one commit's diff what the folders were called before it. Every later commit
    /// must have been learnt from already.
    pub(super) fn learn_from(&mut self, diff: &Diff) {
        for file in &diff.toml_files {
            if let Some(blob) = &file.old_blob {
                self.learn_from_settings(&file.path, blob);
            }
        }
        // Nearly every commit ends here.
        if !diff.folders.iter().any(FolderDiff::is_deleted) {
            return;
        }

        for deleted in diff.folders.iter().filter(|folder| folder.is_deleted()) {
            self.learn_copied_group(deleted, diff);
        }
        let commit = IndexedDiff::new(diff, self);
        for added in diff.folders.iter().filter(|folder| folder.is_added()) {
            if let Some(owner) = self.owner_of(&added.path) {
                self.learn_origin(added, &owner, &commit);
            }
        }
    }

    /// Finds out where the added folder `new`, which is `owner`'s today, came from.
    fn learn_origin<'d>(
        &mut self,
        new: &'d FolderDiff,
        owner: &FolderOwner,
        commit: &IndexedDiff<'d>,
    ) {
        if let Some(old) = commit.deleted_with_same_contents(new) {
            self.learn_corrected_name(&old.path, &new.path, owner);
        }

        let candidates = commit.deleted_with_same_name(new);
        if commit.changes_settings {
            for old in candidates.iter().filter(|old| has_same_contents(old, new)) {
                self.learn_renamed_parent(&old.path, &new.path, owner, commit);
            }
        }

        for old in &candidates {
            if let Some(former) = self.former_self(owner, &old.path, commit) {
                self.moves.move_folder(former, owner.clone());
                self.learn_renamed_group(&old.path, &new.path, commit);
                let unproven = self.as_unproven_move(old, new, commit);
                self.unproven_moves.extend(unproven);
                return;
            }
        }
        self.learn_misplaced(&candidates, new, owner);
    }

    /// A folder that was only renamed, to a name much like its own, had a typing error in its name.
    /// Any other new name is a new student's, until the roster gives an alias.
    fn learn_corrected_name(&mut self, old: &Path, new: &Path, owner: &FolderOwner) {
        let Some(former) = self.layout.owner_as_spelt(old) else {
            return;
        };
        let old_name = &former.spelling;
        let new_name = name_of(new);
        let is_similar = nearest(old_name, [new_name.as_str()]).is_some()
            || !near_duplicates(&[old_name, &new_name]).is_empty();
        let is_listed_student = self.roster.lists(&self.student(&former).name());
        if is_similar && !is_listed_student && self.names.can_be_student(old_name) {
            self.moves.move_folder(former, owner.clone());
        }
    }

    /// Learns that a task's folder was renamed together with its spec, or that the whole course was
    /// moved. Those files then have new paths, so their earlier versions do not show it.
    fn learn_renamed_parent(
        &mut self,
        old: &Path,
        new: &Path,
        owner: &FolderOwner,
        commit: &IndexedDiff,
    ) {
        let (Some(old), Some(new)) = (StudentPath::split(old), StudentPath::split(new)) else {
            return;
        };
        let old_task_folder = old.group_path().join(old.task_folder);
        if !commit.deleted.contains(old_task_folder.as_path()) {
            return;
        }

        if old.submissions_folder == new.submissions_folder {
            self.layout.add_task_folder(old.task_folder, &owner.task);
            return;
        }
        let is_course_moved = old.group == new.group
            && old.task_folder == new.task_folder
            && old.submissions_folder.file_name() == new.submissions_folder.file_name()
            && commit.deleted.contains(old.submissions_folder);
        if is_course_moved {
            self.layout.add_submissions_folder(old.submissions_folder);
        }
    }

    /// Who `owner` was before this commit, if the deleted folder `old` was theirs.
    fn former_self(
        &self,
        owner: &FolderOwner,
        old: &Path,
        commit: &IndexedDiff,
    ) -> Option<FolderOwner> {
        let former = self.layout.owner_as_spelt(old)?;
        if former.task != owner.task {
            return None;
        }

        // A renamed group is no longer among `groups`. Any other that does not count is an archive.
        let is_group_renamed =
            commit.deletes_group_of(old) && !self.names.is_ignored(&former.group);
        let as_spelt = former.as_spelt();
        let was_in_course = self.names.counts(&as_spelt) || is_group_renamed;
        if !was_in_course || self.roster.are_namesakes(&as_spelt, &owner.as_spelt()) {
            return None;
        }
        Some(former)
    }

    /// If a student's move also deletes their old group and adds their new one, the group was
    /// renamed. Those who had no folder to move at that time go with it.
    fn learn_renamed_group(&mut self, old: &Path, new: &Path, commit: &IndexedDiff) {
        if let Some(old) = StudentPath::split(old)
            && let Some(new) = StudentPath::split(new)
            && old.group != new.group
            && commit.deleted.contains(old.group_path().as_path())
            && commit.added.contains(new.group_path().as_path())
        {
            self.moves.rename_group(old.group, new.group);
        }
    }

    /// A student may edit their folder as they move it to another group. But in a commit that
    /// changes several students' work, the two folders could be those of namesakes.
    fn as_unproven_move(
        &self,
        old: &FolderDiff,
        new: &FolderDiff,
        commit: &IndexedDiff,
    ) -> Option<UnprovenMove> {
        let from = self.layout.owner_as_spelt(&old.path)?;
        let to = self.owner_of(&new.path)?;
        let is_proven = has_same_contents(old, new)
            || commit.deletes_group_of(&old.path)
            || from.group == self.layout.owner_as_spelt(&new.path)?.group
            || self.student(&from) == self.student(&to);
        if is_proven {
            return None;
        }

        let mut changed = self.owners_as_spelt(commit.diff);
        if changed.all(|owner| owner.spelling == from.spelling) {
            return None;
        }
        let tree = new.new_tree.clone()?;
        Some(UnprovenMove { from, to, tree })
    }

    /// A folder that came unchanged from another task was handed in there by mistake.
    fn learn_misplaced(
        &mut self,
        candidates: &[&FolderDiff],
        new: &FolderDiff,
        owner: &FolderOwner,
    ) {
        for old in candidates {
            if has_same_contents(old, new)
                && let Some(former) = self.layout.owner_as_spelt(&old.path)
                && former.task != owner.task
            {
                self.misplaced.insert(former);
                return;
            }
        }
    }

    /// A group that is copied whole in one commit, and deleted in another, was renamed too.
    fn learn_copied_group(&mut self, deleted: &FolderDiff, diff: &Diff) {
        let Some(old) = self.layout.group_at(&deleted.path) else {
            return;
        };
        let last_tree = deleted.old_tree.as_ref();
        let Some(new) = last_tree.and_then(|tree| self.groups_by_first_tree.get(tree)) else {
            return;
        };
        if new == old || self.names.is_ignored(old) || self.names.is_ignored(new) {
            return;
        }

        let mut students = HashSet::new();
        for folder in &diff.folders {
            if folder.path.starts_with(&deleted.path)
                && let Some(owner) = self.layout.owner_as_spelt(&folder.path)
            {
                students.insert(owner.spelling);
            }
        }
        // A single student's folder could equal a namesake's, if both hold only the starter.
        if students.len() > 1 {
            self.moves.rename_group(old, new);
        }
    }
}
