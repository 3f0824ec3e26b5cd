//! The timed rounds of a grading that has not ended.
//!
//! Submissions take turns, so most of them are recorded only at the end. The journal lets a
//! `grade` that follows an interruption keep the rounds that were made.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::json_lines;
use super::version::Version;
use crate::course::Entrant;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Case;

/// The rounds that have been timed for one task, and are not yet in the ledger.
pub struct Journal {
    path: PathBuf,
    /// It stands for all else that must be unchanged for a round to count.
    setting: String,
    earlier_rounds: HashMap<JournalKey, Vec<Vec<f64>>>,
}

/// Whose rounds they are. It is stored as an array of the group, the name, and the hashes of the
/// sources and of their headers with the benchmark's label.
#[derive(PartialEq, Eq, Hash, Deserialize, Serialize)]
pub struct JournalKey(Option<String>, String, String);

impl JournalKey {
    /// The key of the rounds of this version of the entrant's at `benchmark`.
    pub fn new(entrant: &Entrant, version: &Version, benchmark: &Case) -> Self {
        let mut hashes = version.source_hash.clone();
        if let Some(headers_hash) = &version.headers.hash {
            hashes += headers_hash;
        }
        hashes += &benchmark.label;
        Self(entrant.group().map(String::from), entrant.name(), hashes)
    }
}

/// One line of the journal.
#[derive(Deserialize, Serialize)]
struct StoredRound {
    #[serde(rename = "subject")]
    key: JournalKey,
    setting: String,
    /// The seconds of each call, the warm-up first.
    calls: Vec<f64>,
}

impl Journal {
    /// Reads the rounds that earlier runs made in the same `setting`.
    pub(super) fn open(path: PathBuf, setting: String) -> Result<Self> {
        let mut earlier_rounds = HashMap::<_, Vec<_>>::new();
        // The lines are split as bytes, since one that was written in part may end in a character.
        let bytes = json_lines::read_or_empty(&path)?;
        let lines = bytes.split(|&byte| byte == b'\n');
        for line in lines.filter(|line| !line.is_empty()) {
            match serde_json::from_slice::<StoredRound>(line) {
                Ok(round) if round.setting == setting => {
                    let rounds = earlier_rounds.entry(round.key).or_default();
                    rounds.push(round.calls);
                }
                Ok(round) => tracing::debug!(
                    "a round in the journal is made again, since its setting was {}",
                    round.setting
                ),
                Err(error) => tracing::debug!(
                    "cannot read a line of the journal, so its round is made again: {error}"
                ),
            }
        }
        Ok(Self {
            path,
            setting,
            earlier_rounds,
        })
    }

    /// The rounds that interrupted runs left for `key`, each as the seconds of its calls.
    pub fn earlier_rounds(&self, key: &JournalKey) -> &[Vec<f64>] {
        self.earlier_rounds.get(key).map_or(&[], Vec::as_slice)
    }

    /// Stores one more round, given as the seconds of its calls.
    pub fn add_round(&self, key: JournalKey, calls: &[f64]) -> Result<()> {
        let round = StoredRound {
            key,
            setting: self.setting.clone(),
            calls: calls.into(),
        };
        // It starts a new line, whatever the last one ended in.
        let text = format!("\n{}", serde_json::json!(round));
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .or_cannot_write(&self.path)
    }

    /// Deletes the journal, once every outcome is in the ledger.
    pub fn end(&self) -> Result<()> {
        folders::remove_if_there(&self.path)
    }
}
