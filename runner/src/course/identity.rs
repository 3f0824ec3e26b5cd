//! Remembers which student this user is, so that they need to say it only once.

use std::fs;

use serde::{Deserialize, Serialize};

use super::definition::Course;
use crate::error::{IoContext, Result};
use crate::machine::folders;

const STATE_SUBJECT: &str = "students";

/// Who this user last said that they are in a course.
#[derive(Deserialize, Serialize)]
pub struct Identity {
    /// The name of their folders.
    pub student: String,
    /// The group that their folders are in.
    pub group: String,
}

impl Identity {
    /// The identity that was remembered for `course`. One that cannot be read counts as none, since
    /// the user can simply give their name again.
    pub fn recall(course: &Course) -> Option<Self> {
        match Self::read(course) {
            Ok(identity) => Some(identity),
            Err(error) => {
                tracing::debug!("no student is remembered for this course: {error}");
                None
            }
        }
    }

    /// Keeps this identity for later commands in `course`.
    pub fn remember(&self, course: &Course) -> Result<()> {
        let path = course.state_file(STATE_SUBJECT)?;
        let json = serde_json::to_vec(self).or_cannot("remember the student")?;
        folders::write_atomically(&path, &json)
    }

    fn read(course: &Course) -> Result<Self> {
        let path = course.state_file(STATE_SUBJECT)?;
        let json = fs::read(&path).or_cannot_read(&path)?;
        serde_json::from_slice(&json).or_cannot_read(&path)
    }
}
