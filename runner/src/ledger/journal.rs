//! What a grading that has not ended has found. Submissions take turns, so most are recorded only at its end.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Version, present};
use crate::course::Entrant;
use crate::error::{IoContext, Result};
use crate::machine::folders;

pub struct Journal {
    path: PathBuf,
    /// Stands for all else that must be unchanged for a round to count.
    setting: String,
    /// What earlier runs left.
    rounds: HashMap<Subject, Vec<Vec<f64>>>,
}

/// A group, a name, and the hashes of the sources and their headers.
#[derive(PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Subject(Option<String>, String, String);

#[derive(Deserialize, Serialize)]
struct Line {
    subject: Subject,
    setting: String,
    calls: Vec<f64>,
}

impl Subject {
    pub fn new(entrant: &Entrant, version: &Version) -> Self {
        let hashes =
            version.source_hash.clone() + version.headers.hash.as_deref().unwrap_or_default();
        Self(entrant.group().map(String::from), entrant.name(), hashes)
    }
}

impl Journal {
    /// A line that was written in part is passed over, even if it ends within a character. Its round is made again.
    pub(super) fn open(path: PathBuf, setting: String) -> Result<Self> {
        let mut rounds = HashMap::<_, Vec<_>>::new();
        for line in present(&path)?
            .split(|&byte| byte == b'\n')
            .flat_map(serde_json::from_slice::<Line>)
        {
            if line.setting == setting {
                rounds.entry(line.subject).or_default().push(line.calls);
            }
        }
        Ok(Self {
            path,
            setting,
            rounds,
        })
    }

    pub fn rounds(&self, subject: &Subject) -> &[Vec<f64>] {
        self.rounds.get(subject).map_or(&[], Vec::as_slice)
    }

    pub fn add_round(&self, subject: Subject, calls: &[f64]) -> Result<()> {
        let line = Line {
            subject,
            setting: self.setting.clone(),
            calls: calls.into(),
        };
        // It starts a new line, whatever the last one ended in.
        let text = format!("\n{}", serde_json::json!(line));
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .or_cannot_write(&self.path)
    }

    pub fn end(self) -> Result<()> {
        folders::remove_if_there(&self.path)
    }
}
