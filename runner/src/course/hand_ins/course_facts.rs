//! What reading the history needs to know about a course.

use std::path::{Path, PathBuf};

use crate::course::names::NameFilter;
use crate::course::roster::Roster;
use crate::course::settings::Settings;

/// A course as it is on the disk today.
pub struct CourseFacts<'a> {
    /// The contents of `course.toml`, of which `branch` and `merges` matter here.
    pub settings: &'a Settings,
    /// The students' aliases and deadlines.
    pub roster: &'a Roster,
    /// Which folders count as groups and as students.
    pub names: &'a NameFilter,
    /// The folder that holds `course.toml`.
    pub root: &'a Path,
    /// The folder that holds a folder for each group.
    pub submissions_folder: PathBuf,
    /// The name of every folder that could be a group.
    pub groups: Vec<String>,
    /// Those of `groups` that surely are groups.
    pub groups_in_use: Vec<String>,
    /// Every task, even if its spec is broken.
    pub tasks: Vec<TaskPaths>,
}

/// Where one task's files are.
pub struct TaskPaths {
    /// The task's name.
    pub name: String,
    /// The name of the task's folder in each group.
    pub folder: String,
    /// The task's spec, or `None` if it is a built-in one.
    pub spec_file: Option<PathBuf>,
}
