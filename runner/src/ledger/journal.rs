//! The rounds of a grading that has not ended. Submissions take turns, so most are recorded only at its end.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{IoContext, Result};
use crate::machine::folders;

pub struct Journal {
    pub(super) path: PathBuf,
    /// Stands for all that must be unchanged for a round to count.
    pub(super) setting: String,
}

#[derive(Deserialize, Serialize)]
struct Line {
    setting: String,
    subject: String,
    calls: Vec<f64>,
}

impl Journal {
    /// Each subject's rounds. One that was written in part is simply timed again.
    pub fn read(&self) -> HashMap<String, Vec<Vec<f64>>> {
        let (text, mut rounds) = (fs::read_to_string(&self.path).unwrap_or_default(), HashMap::<_, Vec<_>>::new());
        for line in text.lines().flat_map(serde_json::from_str::<Line>).filter(|line| line.setting == self.setting) {
            rounds.entry(line.subject).or_default().push(line.calls);
        }
        rounds
    }

    pub fn add(&self, subject: String, calls: &[f64]) -> Result<()> {
        let line = serde_json::json!(Line { setting: self.setting.clone(), subject, calls: calls.into() });
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|mut file| file.write_all(format!("\n{line}").as_bytes())).or_cannot_write(&self.path)
    }

    pub fn end(self) -> Result<()> {
        folders::remove_if_there(&self.path)
    }
}
