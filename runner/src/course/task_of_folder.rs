//! Tells from a folder or a file which task it is for.

use std::path::{Path, PathBuf};

use super::definition::Course;
use crate::machine::folders;
use crate::spec::Task;

/// Outside a course, only so many of the folders that lead to a path can name its task.
const NEAREST_FOLDERS: usize = 3;

/// What a folder or a file tells of its task.
#[derive(Debug, PartialEq, Eq)]
pub enum TaskClue {
    /// It is for the task with this name.
    Task(String),
    /// It has this source, which several tasks take.
    SharedSource(String),
    Nothing,
}

impl Course {
    /// The task that the real path `path` is for: by where it lies, or else by its source's name.
    pub fn task_at(&self, path: &Path) -> TaskClue {
        if let Some(name) = self.task_by_place(path) {
            return TaskClue::Task(name);
        }
        let mut matches = Vec::new();
        for task in self.task_list().sound {
            let mut files = task.entries.iter().map(|entry| &entry.file);
            if let Some(file) = files.find(|it| path.ends_with(it) || path.join(it).is_file()) {
                matches.push((task.name.clone(), file.clone()));
            }
        }
        match &matches[..] {
            [] => TaskClue::Nothing,
            [(task, _)] => TaskClue::Task(task.clone()),
            [(_, file), ..] => TaskClue::SharedSource(file.clone()),
        }
    }

    /// The folder for `task` of someone who learns alone. It lies in the current folder, or beside
    /// that if it is another task's.
    pub fn lone_folder(&self, task: &Task) -> PathBuf {
        let mut nearest = self.root.ancestors().take(NEAREST_FOLDERS);
        let current = nearest.find(|folder| self.is_lone_folder(folder));
        let home = current.and_then(Path::parent).unwrap_or(&self.root);
        home.join(&task.name)
    }

    fn is_lone_folder(&self, folder: &Path) -> bool {
        let name = folders::name_of(folder);
        if !self.task_names.contains(&name) {
            return false;
        }
        let has_source = |task: Task| task.entries.iter().any(|it| folder.join(&it.file).exists());
        self.task(&name).is_ok_and(has_source)
    }

    fn task_by_place(&self, path: &Path) -> Option<String> {
        // A student or a group may have a task's name too.
        if let Ok(among_submissions) = path.strip_prefix(self.submissions_folder())
            && let Some(folder) = among_submissions.iter().nth(1)
            && let Some(task) = self.task_called(&folder.to_string_lossy())
        {
            return Some(task);
        }
        let depth = match path.strip_prefix(&self.root) {
            Ok(inside) if self.exists => inside.iter().count(),
            _ => NEAREST_FOLDERS,
        };
        let mut nearest = path.ancestors().take(depth);
        nearest.find_map(|folder| self.task_called(&folders::name_of(folder)))
    }
}
