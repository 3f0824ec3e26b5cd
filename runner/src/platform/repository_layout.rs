//! Finds a task's folder among the files of a student's own repository. This is pure.

use std::ffi::OsStr;
use std::path::Path;

use super::remark::{Remark, RemarkKind};
use super::unpack::is_of_same_kind;
use crate::spec::Task;

/// The folders of a copy of the course's handout that hold the staff's files.
const STAFF_FOLDERS: [&str; 2] = ["specs", "kernels"];

/// What one student's repository is meant to hold.
pub struct Layout<'a> {
    /// The task that is looked for.
    pub task: &'a Task,
    /// The course's other tasks.
    pub other_tasks: &'a [&'a Task],
    /// Whether the student has another repository for each of those.
    pub is_for_task_alone: bool,
}

impl Layout<'_> {
    /// The folder that holds the task's source: one that is named after the task, or else the
    /// nearest to the top, if no other task has a source of that name. The error has what there is
    /// to say of a repository with no such folder.
    pub fn task_folder<'p>(&self, paths: &[&'p Path]) -> Result<&'p Path, Vec<Remark>> {
        let mut paths = paths.to_vec();
        paths.retain(|path| !STAFF_FOLDERS.iter().any(|folder| path.starts_with(folder)));

        let mut sources = Vec::new();
        let mut remarks = Vec::new();
        for &path in paths.iter().filter(|path| is_source_of(self.task, path)) {
            let is_shared = self.other_tasks.iter().any(|task| is_source_of(task, path));
            if self.is_in_task_s_place(path) {
                sources.push(path);
            } else if self.is_of_other_task(path) {
                continue;
            } else if is_shared {
                remarks.push(Remark::new(path, RemarkKind::NoTask));
            } else {
                sources.push(path);
            }
        }
        if sources.is_empty() {
            sources.extend(paths.iter().filter(|path| self.may_be_renamed_source(path)));
        }

        let distance = |path: &&Path| (!is_in_folder_of(self.task, path), path.iter().count());
        let nearest = sources.iter().map(distance).min();
        sources.retain(|path| Some(distance(path)) == nearest);
        sources.dedup_by_key(|path| path.parent());
        match sources[..] {
            [] => Err(remarks),
            [only] => only.parent().ok_or(remarks),
            _ => {
                let paths = sources.iter().map(|path| path.display().to_string());
                let undecided = RemarkKind::Undecided(paths.collect());
                Err(vec![Remark::new(&self.task.entries[0].file, undecided)])
            }
        }
    }

    /// Whether `file` lies in a folder that belongs to another task.
    pub fn is_of_other_task(&self, file: &Path) -> bool {
        let mut others = self.other_tasks.iter();
        !self.is_for_task_alone && others.any(|task| is_in_folder_of(task, file))
    }

    fn is_in_task_s_place(&self, file: &Path) -> bool {
        self.is_for_task_alone || is_in_folder_of(self.task, file)
    }

    fn may_be_renamed_source(&self, file: &Path) -> bool {
        let mut entries = self.task.entries.iter();
        self.is_in_task_s_place(file) && entries.any(|entry| is_of_same_kind(file, &entry.file))
    }
}

fn is_source_of(task: &Task, file: &Path) -> bool {
    let mut entries = task.entries.iter();
    entries.any(|entry| file.file_name() == Some(OsStr::new(&entry.file)))
}

fn is_in_folder_of(task: &Task, file: &Path) -> bool {
    let mut folders = file.parent().into_iter().flatten();
    folders.any(|name| *name == *task.name || *name == *task.folder)
}
