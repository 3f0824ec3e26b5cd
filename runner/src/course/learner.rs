//! Remembers how far this user has got: the tasks that they have passed, and the hints that they
//! have read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::definition::Course;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

const STATE_SUBJECT: &str = "learners";
/// The file of someone who learns alone, in whichever folder they are.
const NO_COURSE: &str = "alone";

/// How far this user has got in one course. It earns nothing.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Learner {
    /// The task that they last started or checked.
    pub current: Option<String>,
    /// The tasks that a whole `check` of their own work has passed.
    pub passed: BTreeSet<String>,
    /// How many of each task's hints they have read.
    pub hints_read: BTreeMap<String, usize>,
}

impl Learner {
    /// What is remembered for `course`.
    pub fn recall(course: &Course) -> Result<Self> {
        let path = Self::path(course)?;
        let json = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            read => read.or_cannot_read(&path)?,
        };
        serde_json::from_slice(&json).or_cannot_read(&path)
    }

    /// Keeps this for later commands in `course`.
    pub fn remember(&self, course: &Course) -> Result<()> {
        let json = serde_json::to_vec(self).or_cannot("remember your progress")?;
        folders::write_atomically(&Self::path(course)?, &json)
    }

    /// The first of `tasks` that they have not passed.
    pub fn next_of<'t>(&self, tasks: &'t [Task]) -> Option<&'t Task> {
        tasks.iter().find(|task| !self.passed.contains(&task.name))
    }

    fn path(course: &Course) -> Result<PathBuf> {
        if course.exists {
            course.state_file(STATE_SUBJECT)
        } else {
            Ok(folders::state()?.join(STATE_SUBJECT).join(NO_COURSE))
        }
    }
}
