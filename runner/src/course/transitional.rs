//! TRANSITIONAL: the old names of the course's interface.

use std::path::PathBuf;

use super::class_list::ClassList;
use super::definition::Course;
use super::enrolment::ListedStudent;
use crate::error::Result;
use crate::spec::Task;

pub mod change {
    pub use crate::course::pull_request::PullRequest as Change;
}

pub mod gate {
    pub use crate::course::pull_request::{ChangedSubmission as Touched, Inspection as Ruling};
}

pub mod founding {
    use std::path::{Path, PathBuf};

    pub use crate::course::init::{README, install_source as own_source};
    use crate::error::Result;

    pub struct Founded {
        pub files: Vec<(PathBuf, bool)>,
        pub has_tables: bool,
        pub warnings: Vec<String>,
    }

    pub fn found(root: &Path, source: &str, wanted: &[String]) -> Result<Founded> {
        let done = crate::course::init::initialize(root, source, wanted)?;
        Ok(Founded {
            files: done
                .files
                .into_iter()
                .map(|it| (it.path, it.is_new))
                .collect(),
            has_tables: done.has_tables,
            warnings: done.warnings,
        })
    }
}

impl change::Change {
    pub fn rule<'t>(&self, tasks: &'t [Task], author: Option<&str>) -> Result<gate::Ruling<'t>> {
        self.inspect(tasks, author)
    }
}

impl Course {
    pub fn set_tasks(&self) -> Result<Vec<Task>> {
        self.scored_tasks()
    }
    pub fn listed(&self) -> Result<Vec<ListedStudent>> {
        self.listed_students()
    }
    pub fn class(&self, tasks: &[Task]) -> Result<ClassList> {
        self.class_list(tasks)
    }
    pub fn remarks(&self, tasks: &[Task], class: &ClassList) -> Result<Vec<String>> {
        self.warnings(tasks, class)
    }
    pub fn place_for(
        &self,
        task: &Task,
        student: &str,
        group: Option<&str>,
    ) -> Result<(String, PathBuf)> {
        let placement = self.place_submission(task, student, group)?;
        Ok((placement.group, placement.folder))
    }
}
