//! Finds the submissions to a task that are on the disk now.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::definition::Course;
use super::entrant::{BASELINES, Entrant, Submission};
use super::hand_ins::HandIn;
use crate::build::Origin;
use crate::document::nearest;
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::spec::Task;

/// Each student's folders for one task. A student with several spellings can have several.
pub(super) type FoldersByStudent = BTreeMap<Entrant, Vec<PathBuf>>;

/// How lately one of a student's several folders changed, from the oldest to the newest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Recency {
    /// Git has the folder, but another of the student's has always counted in its place.
    NeverCounted,
    /// The folder last counted in the student's hand-in with this index.
    HandedIn(usize),
    /// Git does not have the folder yet.
    Uncommitted,
}

impl Course {
    /// The submissions that belong in the tables: REF and FAST, then the students who have not
    /// withdrawn.
    pub fn submissions(&self, task: &Task) -> Result<Vec<Submission>> {
        let mut students = self.student_submissions(task)?;
        students.retain(|submission| !self.roster.has_withdrawn(&submission.entrant));

        let mut submissions = self.baselines(task)?;
        submissions.extend(students);
        Ok(submissions)
    }

    /// Each student's newest folder for `task`, including those of students who have withdrawn.
    pub fn student_submissions(&self, task: &Task) -> Result<Vec<Submission>> {
        let mut submissions = Vec::new();
        for (entrant, folders) in self.student_folders_newest_first(task)? {
            if let Some(newest) = folders.into_iter().next() {
                let origin = Origin::Folder(newest);
                submissions.push(Submission { entrant, origin });
            }
        }
        Ok(submissions)
    }

    /// The instructor's implementations that appear in the tables: REF and FAST.
    pub fn baselines(&self, task: &Task) -> Result<Vec<Submission>> {
        let mut implementations = self.implementations(task)?;
        implementations.retain(|submission| BASELINES.contains(&submission.origin.name().as_str()));
        Ok(implementations)
    }

    /// The submission of the student with this name or alias. If no student has the name, it may
    /// be that of one of the instructor's implementations, in capitals.
    pub fn submission_of(
        &self,
        task: &Task,
        student: &str,
        group: Option<&str>,
    ) -> Result<Submission> {
        let name = self.roster.name_for(student);
        let has_name = |submission: &Submission| submission.entrant.name() == name;

        let mut all = self.student_submissions(task)?;
        if !all.iter().any(has_name) {
            all.extend(self.implementations(task)?);
        }

        let (mut named, others): (Vec<_>, Vec<_>) = all.into_iter().partition(has_name);
        if group.is_some() {
            named.retain(|submission| submission.entrant.group() == group);
        }
        match named.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(no_folder(task, name, &others)),
            _ => Err(Error::caller(
                format!("`{name}` is in more than one group"),
                "choose with --group",
            )),
        }
    }

    /// Each student's folders for `task`, in the order of their paths. This does not ask git.
    pub(super) fn student_folders(&self, task: &Task) -> Result<FoldersByStudent> {
        self.student_folders_in(&task.folder)
    }

    /// Each student's folders for the task whose folder has this name.
    pub(super) fn student_folders_in(&self, task_folder: &str) -> Result<FoldersByStudent> {
        let mut students = FoldersByStudent::new();
        for group in self.groups()? {
            for folder in folders::subfolders(&self.folder_in_group(&group, task_folder))? {
                let as_spelt = Entrant::student(&group, folders::name_of(&folder));
                if self.counts(&as_spelt) {
                    let student = self.roster.known_as(as_spelt);
                    students.entry(student).or_default().push(folder);
                }
            }
        }
        Ok(students)
    }

    /// Each student's folders for `task`, starting with the one that changed last. Of two that are
    /// as new, the one with the student's own name comes first.
    pub(super) fn student_folders_newest_first(&self, task: &Task) -> Result<FoldersByStudent> {
        let mut students = self.student_folders(task)?;
        for (student, folders) in &mut students {
            if folders.len() < 2 {
                continue;
            }
            let hand_ins = self.hand_ins()?.of(&task.name, student);
            folders.sort_by_cached_key(|folder| {
                let is_alias = !folder.ends_with(student.name());
                (Reverse(recency(folder, hand_ins)), is_alias)
            });
        }
        Ok(students)
    }
}

fn recency(folder: &Path, hand_ins: &[HandIn]) -> Recency {
    let counted_in = |hand_in: &HandIn| folder.ends_with(&hand_in.spelling);
    if let Some(index) = hand_ins.iter().rposition(counted_in) {
        return Recency::HandedIn(index);
    }

    let mut passed_over = hand_ins.iter().flat_map(|hand_in| &hand_in.other_spellings);
    if passed_over.any(|spelling| folder.ends_with(spelling)) {
        Recency::NeverCounted
    } else {
        Recency::Uncommitted
    }
}

fn no_folder(task: &Task, student: &str, others: &[Submission]) -> Error {
    let names: Vec<_> = others.iter().map(|other| other.entrant.name()).collect();
    let help = match nearest(student, names.iter().map(String::as_str)) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("start one with `runner new {}`, or give a PATH", task.name),
    };
    Error::caller(
        format!("`{student}` has no folder for `{}`", task.name),
        help,
    )
}
