//! Everyone who has a folder in the course.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::definition::Course;
use super::entrant::Entrant;
use crate::error::Result;
use crate::spec::Task;

/// Each student's folders by the name of their task, the newest first.
pub type ClassList = BTreeMap<Entrant, BTreeMap<String, Vec<PathBuf>>>;

impl Course {
    /// Every student who has a folder for one of `tasks`, including those who have withdrawn.
    pub fn class_list(&self, tasks: &[Task]) -> Result<ClassList> {
        let mut class = ClassList::new();
        for task in tasks {
            for (student, folders) in self.student_folders_newest_first(task)? {
                let by_task = class.entry(student).or_default();
                by_task.insert(task.name.clone(), folders);
            }
        }
        Ok(class)
    }
}
