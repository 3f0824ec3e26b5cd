//! What a grading that has not ended has found. Submissions take turns, so most are recorded only at its end.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::course::Entrant;
use crate::error::{IoContext, Result};
use crate::machine::folders;

pub struct Journal {
    path: PathBuf,
    /// Stands for all else that must be unchanged for a round to count.
    setting: String,
    /// What earlier runs left, by subject.
    seen: HashMap<Subject, Timestamp>,
    rounds: HashMap<Subject, Vec<Vec<f64>>>,
}

/// A group, a name, and the hash of the sources.
#[derive(PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct Subject(Option<String>, String, String);

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Line {
    Arrived { subject: Subject, seen: Timestamp },
    Timed { subject: Subject, setting: String, calls: Vec<f64> },
}

impl Subject {
    pub fn new(entrant: &Entrant, source_hash: &str) -> Self {
        Self(entrant.group().map(String::from), entrant.name(), source_hash.into())
    }
}

impl Journal {
    /// A line that was written in part is passed over.
    pub(super) fn open(path: PathBuf, setting: String) -> Self {
        let (mut seen, mut rounds) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for line in fs::read_to_string(&path).unwrap_or_default().lines().flat_map(serde_json::from_str) {
            match line {
                Line::Arrived { subject, seen: then } => drop(seen.insert(subject, then)),
                Line::Timed { subject, setting: its, calls } if its == setting => {
                    rounds.entry(subject).or_default().push(calls);
                }
                Line::Timed { .. } => {}
            }
        }
        Self { path, setting, seen, rounds }
    }

    /// The start of the `grade` that first met it.
    pub fn seen(&self, subject: &Subject) -> Option<Timestamp> {
        self.seen.get(subject).copied()
    }

    pub fn rounds(&self, subject: &Subject) -> &[Vec<f64>] {
        self.rounds.get(subject).map_or(&[], Vec::as_slice)
    }

    pub fn add_arrivals(&self, arrivals: impl Iterator<Item = (Subject, Timestamp)>) -> Result<()> {
        self.add(arrivals.map(|(subject, seen)| Line::Arrived { subject, seen }))
    }

    pub fn add_round(&self, subject: Subject, calls: &[f64]) -> Result<()> {
        self.add([Line::Timed { subject, setting: self.setting.clone(), calls: calls.into() }].into_iter())
    }

    fn add(&self, lines: impl Iterator<Item = Line>) -> Result<()> {
        let text = String::from_iter(lines.map(|line| format!("\n{}", serde_json::json!(line))));
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).or_cannot_write(&self.path)
    }

    pub fn end(self) -> Result<()> {
        folders::remove_if_there(&self.path)
    }
}
