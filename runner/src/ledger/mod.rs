//! Every attempt ever graded: a file of JSON lines for each task and entrant, only ever added to.

mod record;
mod standings;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use record::{Arrival, FORMAT, Hardware, Record};
pub use standings::{Board, Row, Standings, Total, latest_passed};

use crate::course::Entrant;
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

const SUFFIX: &str = ".jsonl";

/// Each entrant's attempts at one task, oldest first.
pub type Histories = BTreeMap<Entrant, Vec<Record>>;

pub struct Ledger {
    folder: PathBuf,
}

impl Ledger {
    pub fn in_results(results: &Path) -> Self {
        Self { folder: results.join("ledger") }
    }

    fn file(&self, task: &str, entrant: &Entrant) -> PathBuf {
        self.folder.join(task).join(match entrant {
            Entrant::Kernel(name) => format!("kernels/{name}{SUFFIX}"),
            Entrant::Student { group, name } => format!("students/{group}/{name}{SUFFIX}"),
        })
    }

    pub fn read(&self, task: &str) -> Result<Histories> {
        let names = |folder: &Path| -> Result<Vec<String>> {
            Ok(folders::entries(folder)?
                .iter()
                .filter_map(|file| Some(folders::name_of(file).strip_suffix(SUFFIX)?.to_owned()))
                .collect())
        };
        let folder = self.folder.join(task);
        let mut entrants: Vec<_> = names(&folder.join("kernels"))?.into_iter().map(Entrant::Kernel).collect();
        for group in folders::subfolders(&folder.join("students"))? {
            entrants.extend(
                names(&group)?.into_iter().map(|name| Entrant::Student { group: folders::name_of(&group), name }),
            );
        }
        entrants.into_iter().map(|entrant| Ok((entrant.clone(), read_file(&self.file(task, &entrant))?))).collect()
    }

    /// The earlier lines are kept byte for byte.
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
        folders::write_atomically(&path, &bytes)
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
    let record = |(line, number): (&str, usize)| {
        let place = || format!("{}:{number}", folders::shown(path));
        let damaged = |error: serde_json::Error| {
            Error::caller(
                format!("the ledger is damaged at {}: {error}", place()),
                "restore that file from git, or mend the line; the runner has not changed it",
            )
        };
        match serde_json::from_str::<Versioned>(line).map_err(damaged)?.format {
            FORMAT => serde_json::from_str(line).map_err(damaged),
            other => Err(Error::caller(
                format!("{} is in format {other}, and this runner reads format {FORMAT}", place()),
                "install a newer runner",
            )),
        }
    };
    lines.map(record).collect()
}
