//! Describes a course to `hand_ins`, and keeps what that reads from git.

use super::definition::Course;
use super::hand_ins::{self, CourseFacts, HandIns, TaskPaths};
use super::task_list::TaskFolder;
use crate::error::Result;

impl Course {
    /// What git says was handed in, and when. Git is asked only the first time. A course that is
    /// in no repository has no hand-ins.
    pub fn hand_ins(&self) -> Result<&HandIns> {
        let read = self.hand_ins.get_or_init(|| hand_ins::read(&self.facts()?));
        read.as_ref().map_err(Clone::clone)
    }

    fn facts(&self) -> Result<CourseFacts<'_>> {
        let tasks = self.task_folders().iter().map(|task| self.paths_of(task));
        Ok(CourseFacts {
            settings: &self.settings,
            roster: &self.roster,
            names: &self.names,
            root: &self.root,
            submissions_folder: self.submissions_folder(),
            groups: self.groups()?,
            groups_in_use: self.groups_in_use()?,
            tasks: tasks.collect(),
        })
    }

    fn paths_of(&self, task: &TaskFolder) -> TaskPaths {
        let spec_file = if self.specs.is_some() {
            Some(self.spec_files[&task.name].clone())
        } else {
            None
        };
        TaskPaths {
            name: task.name.clone(),
            folder: task.folder.clone(),
            spec_file,
        }
    }
}
