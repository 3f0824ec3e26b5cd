//! Whose a folder was at some commit. Going back through the branch, it learns of each move and each renaming.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::differences::{Difference, FolderChange};
use super::questions::UnprovenMove;
use super::real;
use super::repository::Repository;
use crate::course::spellings::near_duplicates;
use crate::course::submissions::DEFAULT_FOLDER;
use crate::course::{Course, Entrant, FILE};
use crate::document::nearest;
use crate::error::Result;
use crate::machine::folders::name_of;
use crate::spec::Task;

/// A student's folder for a task.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub task: String,
    pub group: String,
    /// The folder's own name.
    pub spelling: String,
}

impl Owner {
    pub fn as_spelt(&self) -> Entrant {
        Entrant::Student {
            group: self.group.clone(),
            name: self.spelling.clone(),
        }
    }
}

/// Where students have gone, by the group and the name that they had.
#[derive(Clone, Debug, Default)]
pub struct Moves {
    students: HashMap<Owner, Owner>,
    groups: HashMap<String, String>,
}

impl Moves {
    pub fn present(&self, then: Owner) -> Owner {
        match (self.students.get(&then), self.groups.get(&then.group)) {
            (Some(present), _) => present.clone(),
            (None, Some(group)) => Owner {
                group: group.clone(),
                ..then
            },
            (None, None) => then,
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.students.extend(other.students);
        self.groups.extend(other.groups);
    }

    /// Also for those who had become `old`.
    pub fn redirect(&mut self, old: Owner, new: &Owner) {
        for present in self
            .students
            .values_mut()
            .filter(|present| **present == old)
        {
            present.clone_from(new);
        }
        self.students.insert(old, new.clone());
    }

    fn rename_group(&mut self, old: &str, new: &str) {
        let present = self.groups.get(new).cloned().unwrap_or_else(|| new.into());
        if self.groups.get(old) == Some(&present) {
            return;
        }
        self.groups.insert(old.into(), present);
        // Those who later left the group were in it under its old name too.
        let leavers = self.students.iter().filter(|(then, _)| then.group == new);
        let leavers =
            Vec::from_iter(leavers.map(|(then, present)| (then.clone(), present.clone())));
        for (then, present) in leavers {
            self.students
                .entry(Owner {
                    group: old.into(),
                    ..then
                })
                .or_insert(present);
        }
    }
}

#[derive(Clone)]
pub struct Layout<'a> {
    course: &'a Course,
    /// The submissions' folder, and then those that it was before.
    roots: Vec<PathBuf>,
    /// A group's folder for a task that is reached through a link, by its real path, with the path that leads there.
    pub links: HashMap<PathBuf, PathBuf>,
    /// Each task's name, by each name that its folder has had.
    tasks: HashMap<String, String>,
    /// Each spec's task, and none for `course.toml`, by the file's real path.
    settings_files: HashMap<PathBuf, Option<String>>,
    /// What those files have held, by git's id.
    settings: HashMap<String, toml::Table>,
    /// Each group by all that its folder held when it first appeared.
    new_groups: HashMap<String, String>,
    /// Folders that were later moved to the task that they were meant for.
    misplaced: HashSet<Owner>,
    pub moves: Moves,
    /// They are among `moves`.
    pub unproven_moves: Vec<UnprovenMove>,
}

/// The last three names of a path, and what is above them.
struct Parts<'p> {
    root: &'p Path,
    group: &'p str,
    task_folder: &'p str,
    student: &'p str,
}

impl<'p> Parts<'p> {
    fn of(path: &'p Path) -> Option<Self> {
        let mut names = path.iter();
        let mut next = || names.next_back().and_then(OsStr::to_str);
        let student = next()?;
        let task_folder = next()?;
        let group = next()?;
        Some(Self {
            root: names.as_path(),
            group,
            task_folder,
            student,
        })
    }

    fn group_folder(&self) -> PathBuf {
        self.root.join(self.group)
    }
}

/// The folders that one commit removes, and those that it adds.
struct Turnover<'d> {
    gone: HashSet<&'d Path>,
    came: HashSet<&'d Path>,
}

impl Turnover<'_> {
    fn removes_group_of(&self, student_folder: &Path) -> bool {
        student_folder
            .ancestors()
            .nth(2)
            .is_some_and(|group| self.gone.contains(group))
    }
}

impl<'a> Layout<'a> {
    pub fn new(course: &'a Course, tasks: &[Task]) -> Result<Self> {
        let root = real(&course.submissions_folder())?;
        let mut links = HashMap::new();
        for group in course.groups()? {
            for folder in tasks
                .iter()
                .map(|task| root.join(&group).join(&task.folder))
            {
                let target = real(&folder)?;
                if target != folder {
                    links.insert(target, folder);
                }
            }
        }
        let mut settings_files = HashMap::from([(real(&course.root)?.join(FILE), None)]);
        for task in tasks.iter().filter(|_| course.specs.is_some()) {
            settings_files.insert(
                real(&course.spec_files[&task.name])?,
                Some(task.name.clone()),
            );
        }
        Ok(Self {
            course,
            roots: vec![root],
            links,
            tasks: tasks
                .iter()
                .map(|task| (task.folder.clone(), task.name.clone()))
                .collect(),
            settings_files,
            settings: HashMap::new(),
            new_groups: HashMap::new(),
            misplaced: HashSet::new(),
            moves: Moves::default(),
            unproven_moves: Vec::new(),
        })
    }

    /// As the student is called today, and in their group of today.
    pub fn owner_of(&self, path: &Path) -> Option<Owner> {
        let then = self
            .owner_then(path)
            .filter(|then| !self.misplaced.contains(then))?;
        let owner = self.moves.present(then);
        let counts = self.course.can_be_student(&owner.spelling)
            && self.course.counts(&self.known_as(&owner));
        (counts && !owner.group.starts_with('.')).then_some(owner)
    }

    pub fn known_as(&self, owner: &Owner) -> Entrant {
        self.course.roster.known_as(owner.as_spelt())
    }

    fn owner_then(&self, path: &Path) -> Option<Owner> {
        let linked = self
            .links
            .get(path.parent()?)
            .zip(path.file_name())
            .map(|(folder, name)| folder.join(name));
        let parts = Parts::of(linked.as_deref().unwrap_or(path))?;
        let task = self.tasks.get(parts.task_folder)?;
        let owner = || Owner {
            task: task.clone(),
            group: parts.group.into(),
            spelling: parts.student.into(),
        };
        self.roots.iter().any(|root| root == parts.root).then(owner)
    }

    /// How many students' folders it changes.
    pub fn students_in(&self, difference: &Difference) -> usize {
        let owners = difference
            .folders
            .iter()
            .filter_map(|folder| self.owner_then(&folder.path));
        HashSet::<_>::from_iter(owners.map(|owner| self.known_as(&owner))).len()
    }

    /// Gathers what going back will need, and learns what the head's own settings say, since those on disk may differ.
    pub fn survey<'d>(
        &mut self,
        all: impl Iterator<Item = &'d Difference>,
        repository: &Repository,
    ) -> Result<()> {
        let mut wanted = Vec::new();
        for difference in all {
            let settings = difference
                .toml_files
                .iter()
                .filter(|file| self.settings_files.contains_key(&file.path));
            wanted.extend(settings.filter_map(|file| file.old_blob.clone()));
            for folder in difference
                .folders
                .iter()
                .filter(|folder| folder.old_tree.is_none())
            {
                self.new_groups.extend(
                    folder
                        .tree
                        .clone()
                        .zip(self.group_at(&folder.path).map(String::from)),
                );
            }
        }
        let committed = repository.blobs_at_head(self.settings_files.keys())?;
        wanted.extend(committed.values().cloned());
        // A commit that broke a file says nothing about the layout.
        let parsed = repository
            .texts(&wanted)?
            .into_iter()
            .filter_map(|(id, text)| Some((id, text.parse().ok()?)));
        self.settings = parsed.collect();
        for (path, blob) in committed {
            self.learn_settings(&path, &blob);
        }
        Ok(())
    }

    fn group_at<'p>(&self, folder: &'p Path) -> Option<&'p str> {
        let is_in_root = self.roots.iter().any(|root| folder.parent() == Some(root));
        folder.file_name()?.to_str().filter(|_| is_in_root)
    }

    /// A name that a spec or `course.toml` once gave a folder holds from there back.
    fn learn_settings(&mut self, path: &Path, blob: &str) {
        let Some((task, table)) = self.settings_files.get(path).zip(self.settings.get(blob)) else {
            return;
        };
        let stated = |key: &str| table.get(key).and_then(toml::Value::as_str);
        match task {
            Some(task) => {
                self.tasks
                    .entry(stated("folder").unwrap_or(task).into())
                    .or_insert_with(|| task.clone());
            }
            None => {
                let root = path
                    .with_file_name(stated("submissions").unwrap_or(DEFAULT_FOLDER))
                    .components()
                    .collect();
                if !self.roots.contains(&root) {
                    self.roots.push(root);
                }
            }
        }
    }

    /// A move is a folder that goes, and one of the same name that comes, in one commit.
    pub fn learn_from(&mut self, difference: &Difference) {
        for file in &difference.toml_files {
            if let Some(blob) = &file.old_blob {
                self.learn_settings(&file.path, blob);
            }
        }
        let removed = Vec::from_iter(
            difference
                .folders
                .iter()
                .filter(|folder| folder.tree.is_none()),
        );
        if removed.is_empty() {
            return;
        }
        let added = Vec::from_iter(
            difference
                .folders
                .iter()
                .filter(|folder| folder.old_tree.is_none()),
        );
        let turnover = Turnover {
            gone: removed.iter().map(|folder| folder.path.as_path()).collect(),
            came: added.iter().map(|folder| folder.path.as_path()).collect(),
        };
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let mut by_contents = HashMap::new();
        for folder in removed {
            by_contents.insert((folder.path.parent(), &folder.old_tree), folder);
            self.learn_copied_group(folder, difference);
            by_name
                .entry(folder.path.file_name())
                .or_default()
                .push(folder);
        }
        // A student who moves a draft or last year's work into place hands it in only then.
        let changes_settings = difference
            .toml_files
            .iter()
            .any(|file| self.settings_files.contains_key(&file.path));
        for new in added {
            let Some(owner) = self.owner_of(&new.path) else {
                continue;
            };
            if let Some(old) = by_contents.get(&(new.path.parent(), &new.tree)) {
                self.learn_spelling(&old.path, &new.path, &owner);
            }
            let mut candidates = by_name
                .get(&new.path.file_name())
                .cloned()
                .unwrap_or_default();
            // Several tasks or groups may be renamed at once.
            candidates.sort_by_cached_key(|old| {
                let distance =
                    strsim::levenshtein(&old.path.to_string_lossy(), &new.path.to_string_lossy());
                (old.old_tree != new.tree, distance)
            });
            for old in &candidates {
                if changes_settings && old.old_tree == new.tree {
                    self.learn_renaming(&old.path, &new.path, &owner, &turnover);
                }
            }
            match candidates
                .iter()
                .find(|old| self.learn_move(&old.path, &owner, &turnover))
            {
                Some(old) => {
                    self.learn_group_renaming(&old.path, &new.path, &turnover);
                    self.unproven_moves
                        .extend(self.unproven_move(old, new, difference, &turnover));
                }
                None => {
                    let same = candidates.iter().filter(|old| old.old_tree == new.tree);
                    let of_other_task = same
                        .filter_map(|old| self.owner_then(&old.path))
                        .find(|it| it.task != owner.task);
                    self.misplaced.extend(of_other_task);
                }
            }
        }
    }

    /// Of the task's folder with its spec, or of the whole course's.
    fn learn_renaming(&mut self, old: &Path, new: &Path, owner: &Owner, turnover: &Turnover) {
        let Some((before, after)) = Parts::of(old).zip(Parts::of(new)) else {
            return;
        };
        if !turnover
            .gone
            .contains(before.group_folder().join(before.task_folder).as_path())
        {
            return;
        }
        if before.root == after.root {
            self.tasks
                .entry(before.task_folder.into())
                .or_insert_with(|| owner.task.clone());
        } else if (before.group, before.task_folder) == (after.group, after.task_folder)
            && before.root.file_name() == after.root.file_name()
            && turnover.gone.contains(before.root)
            && self.roots.iter().all(|root| root != before.root)
        {
            self.roots.push(before.root.into());
        }
    }

    /// A folder that was only renamed, to a name much like its own, had a slip in it. An alias says so for any other.
    fn learn_spelling(&mut self, old: &Path, new: &Path, owner: &Owner) {
        let Some(then) = self.owner_then(old) else {
            return;
        };
        let name = name_of(new);
        let is_alike = nearest(&then.spelling, [name.as_str()]).is_some()
            || !near_duplicates(&[&then.spelling, &name]).is_empty();
        let is_in_roster = self.course.roster.lists(&self.known_as(&then).name());
        if is_alike && !is_in_roster && self.course.can_be_student(&then.spelling) {
            self.moves.students.insert(then, owner.clone());
        }
    }

    /// Returns whether `old` was this student's folder.
    fn learn_move(&mut self, old: &Path, owner: &Owner, turnover: &Turnover) -> bool {
        let Some(then) = self.owner_then(old).filter(|then| then.task == owner.task) else {
            return false;
        };
        let is_group_gone = turnover.removes_group_of(old);
        // A renamed group is no longer among `groups`. Any other that does not count is an archive.
        let was_in_course = self.course.counts(&then.as_spelt())
            || (is_group_gone && !self.course.is_ignored(&then.group));
        if !was_in_course
            || self
                .course
                .roster
                .are_namesakes(&then.as_spelt(), &owner.as_spelt())
        {
            return false;
        }
        self.moves.students.insert(then, owner.clone());
        true
    }

    /// A student may edit their folder as they move it. But in a commit of many students' work, it could be a namesake's.
    fn unproven_move(
        &self,
        old: &FolderChange,
        new: &FolderChange,
        difference: &Difference,
        turnover: &Turnover,
    ) -> Option<UnprovenMove> {
        let from = self.owner_then(&old.path)?;
        let to = self.owner_of(&new.path)?;
        let is_proven = old.old_tree == new.tree
            || turnover.removes_group_of(&old.path)
            || from.group == self.owner_then(&new.path)?.group
            || self.known_as(&from) == self.known_as(&to);
        let mut owners = difference
            .folders
            .iter()
            .filter_map(|folder| self.owner_then(&folder.path));
        if is_proven || owners.all(|owner| owner.spelling == from.spelling) {
            return None;
        }
        Some(UnprovenMove {
            from,
            to,
            tree: new.tree.clone()?,
        })
    }

    /// Those who had no folder to move go with their group.
    fn learn_group_renaming(&mut self, old: &Path, new: &Path, turnover: &Turnover) {
        let Some((before, after)) = Parts::of(old).zip(Parts::of(new)) else {
            return;
        };
        if before.group != after.group
            && turnover.gone.contains(before.group_folder().as_path())
            && turnover.came.contains(after.group_folder().as_path())
        {
            self.moves.rename_group(before.group, after.group);
        }
    }

    /// A group that is copied whole in one commit, and deleted in another, is renamed too.
    fn learn_copied_group(&mut self, removed: &FolderChange, difference: &Difference) {
        let Some(old) = self
            .group_at(&removed.path)
            .filter(|old| !self.course.is_ignored(old))
        else {
            return;
        };
        let Some(new) = removed
            .old_tree
            .as_ref()
            .and_then(|tree| self.new_groups.get(tree))
        else {
            return;
        };
        let inside = difference
            .folders
            .iter()
            .filter(|folder| folder.path.starts_with(&removed.path));
        let students: HashSet<_> = inside
            .filter_map(|folder| Some(self.owner_then(&folder.path)?.spelling))
            .collect();
        // One student's folder could be a namesake's copy of the starter.
        if new != old && students.len() > 1 && !self.course.is_ignored(new) {
            self.moves.rename_group(old, new);
        }
    }
}
