//! A course's groups, and their folders: `<submissions>/<group>/<task folder>/<student>/`.

use std::path::PathBuf;

use super::definition::Course;
use super::disk;
use super::entrant::Entrant;
use crate::error::Result;
use crate::machine::folders;
use crate::spec::Task;

/// The group of a course's first student, if they name none.
pub(super) const DEFAULT_GROUP: &str = "default";

impl Course {
    /// Whether `groups` and `ignore` let this entrant into the tables.
    pub fn counts(&self, entrant: &Entrant) -> bool {
        self.names.counts(entrant)
    }

    /// Where the student's folder for `task` belongs, whether or not it exists.
    pub fn folder_of(&self, task: &Task, student: &Entrant) -> PathBuf {
        let group = student.group().unwrap_or_default();
        self.task_folder(group, task).join(student.name())
    }

    /// The folder that holds one group's submissions to `task`.
    pub(super) fn task_folder(&self, group: &str, task: &Task) -> PathBuf {
        self.folder_in_group(group, &task.folder)
    }

    /// The path of a task's `folder` in `group`.
    pub(super) fn folder_in_group(&self, group: &str, folder: &str) -> PathBuf {
        self.submissions_folder().join(group).join(folder)
    }

    /// Whether the groups lie beside `course.toml`, where most folders are not groups.
    pub(super) fn has_groups_at_top_level(&self) -> bool {
        self.submissions_folder() == self.root
    }

    /// The groups that `groups` lists, or else every folder that could be a group.
    pub(super) fn groups(&self) -> Result<Vec<String>> {
        if let Some(listed) = self.names.listed_groups() {
            return Ok(listed.to_vec());
        }

        let staff_folders = self.staff_folders();
        let mut groups = Vec::new();
        for folder in folders::subfolders(&self.submissions_folder())? {
            let name = folders::name_of(&folder);
            if !staff_folders.contains(&folder) && !self.names.is_ignored(&name) {
                groups.push(name);
            }
        }
        Ok(groups)
    }

    /// The groups that surely are groups. At the top level, that takes a task's folder inside.
    pub(super) fn groups_in_use(&self) -> Result<Vec<String>> {
        let mut groups = self.groups()?;
        if self.names.listed_groups().is_none() && self.has_groups_at_top_level() {
            groups.retain(|group| self.has_any_task_folder(group));
        }
        Ok(groups)
    }

    /// Whether `student` has a folder in `group`, for any task.
    pub(super) fn has_folder_in_group(&self, student: &str, group: &str) -> bool {
        let mut tasks = self.task_folders().iter();
        tasks.any(|task| disk::is_folder(&self.folder_in_group(group, &task.folder).join(student)))
    }

    fn has_any_task_folder(&self, group: &str) -> bool {
        let mut tasks = self.task_folders().iter();
        tasks.any(|task| disk::is_folder(&self.folder_in_group(group, &task.folder)))
    }
}
