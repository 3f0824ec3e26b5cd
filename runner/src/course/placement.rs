//! Chooses the group and the folder for a student's new submission.

use std::path::PathBuf;

use super::definition::Course;
use super::groups::DEFAULT_GROUP;
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::spec::{Task, is_plain_name};

/// Where a new submission belongs.
pub struct Placement {
    /// The student's group.
    pub group: String,
    /// The student's folder for the task. It may not exist yet.
    pub folder: PathBuf,
}

impl Course {
    /// Places a student's new submission in the group that they name, or else in the group of
    /// their other submissions, or else in the only group.
    pub fn place_submission(
        &self,
        task: &Task,
        student: &str,
        group: Option<&str>,
    ) -> Result<Placement> {
        self.require_unreserved(student)?;
        let group = match group {
            Some(_) => self.group_for_newcomers(group)?,
            None => self.infer_group(student)?,
        };
        let folder = self.task_folder(&group, task).join(student);
        Ok(Placement { group, folder })
    }

    /// The group of a student who has none yet: the one that is `named`, or else the only one.
    pub fn group_for_newcomers(&self, named: Option<&str>) -> Result<String> {
        let Some(named) = named else {
            return only_group(&self.groups_in_use()?);
        };
        if !is_plain_name(named) {
            return Err(Error::caller(
                format!("`{named}` cannot be the name of a group's folder"),
                "choose one with no `/`, that starts with neither `.` nor `-`",
            ));
        }
        self.require_unreserved(named)?;
        self.require_group(named)?;
        Ok(named.into())
    }

    fn require_unreserved(&self, name: &str) -> Result<()> {
        if self.names.is_reserved(name) {
            return Err(Error::caller(
                format!("the name `{name}` is reserved in this course"),
                "choose another",
            ));
        }
        Ok(())
    }

    /// A course that has no group yet accepts any.
    fn require_group(&self, named: &str) -> Result<()> {
        let in_use = self.groups_in_use()?;
        if in_use.is_empty() || self.groups()?.iter().any(|group| group == named) {
            return Ok(());
        }
        Err(Error::caller(
            format!("the course has no group `{named}`"),
            suggest(named, in_use.iter().map(String::as_str)),
        ))
    }

    fn infer_group(&self, student: &str) -> Result<String> {
        let groups = self.groups_in_use()?;
        for group in &groups {
            if self.has_folder_in_group(student, group) {
                return Ok(group.clone());
            }
        }
        only_group(&groups)
    }
}

fn only_group(groups: &[String]) -> Result<String> {
    match groups {
        [] => Ok(DEFAULT_GROUP.into()),
        [only] => Ok(only.clone()),
        _ => Err(Error::caller(
            "the course has several groups",
            format!("choose with --group: {}", groups.join(", ")),
        )),
    }
}
