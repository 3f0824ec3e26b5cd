//! Finds the students' work in a repository that has no `course.toml` to say where it is.

use std::collections::BTreeMap;
use std::path::Path;

use crate::course::settings::{DEFAULT_KERNELS, DEFAULT_RESULTS, DEFAULT_SUBMISSIONS};
use crate::error::Result;
use crate::machine::folders;
use crate::spec::Task;

/// For each name that could be a task's folder, how many students have a folder in it.
pub type StudentsByTaskFolder = BTreeMap<String, usize>;

/// The submissions that a repository holds already.
pub struct ExistingWork {
    /// The folder of the groups, as `course.toml` would name it.
    pub submissions: String,
    /// The names of the groups.
    pub groups: Vec<String>,
    /// The folders in those groups.
    pub task_folders: StudentsByTaskFolder,
}

impl ExistingWork {
    /// Looks in `root` and in each of its folders, and takes the one that holds the most groups.
    pub fn find(root: &Path, tasks: &[Task]) -> Result<Self> {
        let mut candidates = vec![DEFAULT_SUBMISSIONS.to_owned(), ".".to_owned()];
        candidates.extend(readable_subfolders(root));
        candidates.retain(|name| !is_staff_folder(name));

        let mut submissions = DEFAULT_SUBMISSIONS.to_owned();
        let mut groups = Vec::new();
        for candidate in candidates {
            let found = groups_in(&root.join(&candidate), tasks);
            if found.len() > groups.len() {
                submissions = candidate;
                groups = found;
            }
        }

        let task_folders = count_students_by_task_folder(&root.join(&submissions), &groups)?;
        Ok(Self {
            submissions,
            groups,
            task_folders,
        })
    }
}

/// Whether `folder` is a name for the folder of `task`. Courses number their tasks as they please,
/// so `7_gelu`, `07-gelu` and `gelu` are all folders of the task `gelu`.
pub fn is_folder_of(task: &Task, folder: &str) -> bool {
    let is_in_number = |character: char| character.is_ascii_digit() || "_-. ".contains(character);
    let prefix = folder.strip_suffix(&task.name);
    folder == task.folder || prefix.is_some_and(|prefix| prefix.chars().all(is_in_number))
}

/// Counts the students' folders under each name in `groups`, for all the groups together.
pub fn count_students_by_task_folder(
    submissions: &Path,
    groups: &[String],
) -> Result<StudentsByTaskFolder> {
    let mut counts = StudentsByTaskFolder::new();
    for group in groups {
        for task_folder in folders::subfolders(&submissions.join(group))? {
            let students = folders::subfolders(&task_folder)?.len();
            *counts.entry(folders::name_of(&task_folder)).or_default() += students;
        }
    }
    Ok(counts)
}

/// The names of the folders in `folder` that hold the folder of a task.
fn groups_in(folder: &Path, tasks: &[Task]) -> Vec<String> {
    let is_task_folder = |name: &String| tasks.iter().any(|task| is_folder_of(task, name));
    let mut groups = readable_subfolders(folder);
    groups.retain(|group| !is_staff_folder(group));
    groups.retain(|group| {
        let inside = readable_subfolders(&folder.join(group));
        inside.iter().any(is_task_folder)
    });
    groups
}

/// `kernels/` and `results/ledger/` have folders that are named after tasks too.
fn is_staff_folder(name: &str) -> bool {
    name == DEFAULT_KERNELS || name == DEFAULT_RESULTS
}

/// The names of the folders in `folder`. The search passes through folders that are no part of the
/// course, and they may be closed to this user.
fn readable_subfolders(folder: &Path) -> Vec<String> {
    match folders::subfolders(folder) {
        Ok(paths) => paths.iter().map(|path| folders::name_of(path)).collect(),
        Err(error) => {
            tracing::debug!("passing over a folder in the search for groups: {error}");
            Vec::new()
        }
    }
}
