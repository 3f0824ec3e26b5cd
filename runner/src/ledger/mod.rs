//! Every attempt ever graded: a file of JSON lines for each task and entrant, only ever added to.

mod board;
pub mod import;
mod journal;
mod record;
mod standings;
mod ties;
mod work;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use board::{Board, Row, latest_passed};
pub use journal::{Journal, Subject};
use rayon::prelude::*;
pub use record::{Arrival, FORMAT, Hardware, Imported, Record};
pub use standings::{Standings, Total};

use crate::course::{Entrant, LEDGER, Roster};
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

const SUFFIX: &str = ".jsonl";

/// Each entrant's attempts at one task, oldest first.
pub type Histories = BTreeMap<Entrant, Vec<Record>>;

pub struct Ledger {
    results: PathBuf,
}

impl Ledger {
    pub fn in_results(results: &Path) -> Self {
        Self { results: results.into() }
    }

    fn folder(&self, task: &str) -> PathBuf {
        self.results.join(LEDGER).join(task)
    }

    pub fn has(&self, task: &str) -> bool {
        self.folder(task).exists()
    }

    fn file(&self, task: &str, entrant: &Entrant) -> PathBuf {
        self.folder(task).join(match entrant {
            Entrant::Kernel(name) => format!("kernels/{name}{SUFFIX}"),
            Entrant::Student { group, name } => format!("students/{group}/{name}{SUFFIX}"),
        })
    }

    /// With each student's spellings as one, and what was imported before what was graded here.
    pub fn histories(&self, task: &str, roster: &Roster) -> Result<Histories> {
        let mut histories = Histories::new();
        for (entrant, records) in self.read(task)? {
            let history = histories.entry(roster.known_as(entrant)).or_default();
            let is_second_spelling = !history.is_empty();
            history.extend(records);
            if is_second_spelling {
                history.sort_by_key(|it| (it.graded, Reverse(it.imported.and_then(|it| it.rank).unwrap_or(u32::MAX))));
            }
            history.sort_by_key(|record| record.imported.is_none());
        }
        Ok(histories)
    }

    fn read(&self, task: &str) -> Result<Histories> {
        let names = |folder: &Path| -> Result<Vec<String>> {
            Ok(folders::entries(folder)?
                .iter()
                .filter_map(|file| Some(folders::name_of(file).strip_suffix(SUFFIX)?.to_owned()))
                .collect())
        };
        let folder = self.folder(task);
        let mut entrants: Vec<_> = names(&folder.join("kernels"))?.into_iter().map(Entrant::Kernel).collect();
        for group in folders::subfolders(&folder.join("students"))? {
            entrants.extend(
                names(&group)?.into_iter().map(|name| Entrant::Student { group: folders::name_of(&group), name }),
            );
        }
        let read: Vec<_> = entrants.par_iter().map(|entrant| read_file(&self.file(task, entrant))).collect();
        entrants.into_iter().zip(read).map(|(entrant, records)| Ok((entrant, records?))).collect()
    }

    /// The earlier lines are kept byte for byte. The caller holds the task's lock.
    pub fn append(&self, task: &str, entrant: &Entrant, record: &Record) -> Result<()> {
        let path = self.file(task, entrant);
        let mut bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            bytes => bytes.or_cannot_read(&path)?,
        };
        if bytes.last().is_some_and(|&last| last != b'\n') {
            bytes.push(b'\n');
        }
        serde_json::to_writer(&mut bytes, record).or_cannot_write(&path)?;
        bytes.push(b'\n');
        folders::write_under_lock(&path, &bytes)
    }
}

fn read_file(path: &Path) -> Result<Vec<Record>> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bytes = fs::read(path).or_cannot_read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let damaged = |place: String, how: String| {
        Error::caller(
            format!("the ledger is damaged at {place}: {how}"),
            "restore that file from git, or mend it; the runner has not changed it",
        )
    };
    let record = |(line, number): (&str, usize)| {
        let place = || format!("{}:{number}", folders::shown(path));
        let record = serde_json::from_str::<Record>(line);
        let format =
            record.as_ref().map(|it| it.format).or_else(|_| serde_json::from_str(line).map(|it: Versioned| it.format));
        match format {
            Ok(other) if other != FORMAT => Err(Error::caller(
                format!("{} is in format {other}, and this runner reads format {FORMAT}", place()),
                "install a newer runner",
            )),
            _ => record.map_err(|error| damaged(place(), error.to_string())),
        }
    };
    let records = lines.map(record).collect::<Result<Vec<_>>>()?;
    if records.is_empty() { Err(damaged(folders::shown(path), "the file is empty".into())) } else { Ok(records) }
}
