//! What lies beside the ledger and is never committed: locks, and notes of unfinished work.

use std::path::{Path, PathBuf};
use std::{fs, io};

use jiff::Timestamp;

use super::journal::Journal;
use crate::error::Result;
use crate::events::Observer;
use crate::machine::folders;
use crate::machine::lock::Lock;

/// The folder `.work`. It is among the results, so that every machine that can write them sees it.
pub struct WorkFolder {
    path: PathBuf,
}

impl WorkFolder {
    /// The work folder in the folder `results`. It is not created yet.
    pub(super) fn in_results(results: &Path) -> Self {
        Self {
            path: results.join(".work"),
        }
    }

    /// Creates the folder if need be, with a file that keeps it out of git, and returns its path.
    pub fn create(&self) -> Result<&Path> {
        let ignore_file = self.path.join(".gitignore");
        if !ignore_file.exists() {
            folders::write_atomically(&ignore_file, b"*\n")?;
        }
        Ok(&self.path)
    }

    /// Waits for the lock that lets one runner write a task's part of the ledger.
    pub fn lock_task(&self, task: &str, observer: Observer) -> Result<Lock> {
        let file = self.create()?.join(format!("{task}.lock"));
        Lock::at(&file, "another runner is grading this task", observer)
    }

    /// Waits for the lock on the tables. It is held from reading the ledger to writing the tables,
    /// so that the last runner to write has seen everything.
    pub fn lock_tables(&self, observer: Observer) -> Result<Lock> {
        let file = self.create()?.join("tables");
        Lock::at(&file, "another runner is writing the tables", observer)
    }

    /// The folder in which students' sources are kept by their hash, so that they can be checked
    /// under a later spec even if git lacks them.
    pub fn snapshots(&self, task: &str) -> Result<PathBuf> {
        Ok(self.create()?.join(format!("{task}.sources")))
    }

    /// Opens the journal of a task's unfinished grading. The caller holds the task's lock.
    ///
    /// `setting` stands for all that must be unchanged for an earlier run's rounds to count.
    pub fn journal(&self, task: &str, setting: String) -> Result<Journal> {
        Journal::open(self.path.join(format!("{task}.journal")), setting)
    }

    /// When a retiming of the task began, if one has begun and not ended.
    pub fn retime_began(&self, task: &str) -> Option<Timestamp> {
        let file = self.retime_file(task);
        let began = fs::read_to_string(&file)
            .and_then(|text| text.parse::<Timestamp>().map_err(io::Error::other));
        match began {
            Ok(began) => Some(began),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => {
                let file = file.display();
                tracing::debug!("cannot read {file}, so no retiming is carried on: {error}");
                None
            }
        }
    }

    /// Notes that a retiming of the task begins `now`, unless an interrupted one is carried on.
    pub fn begin_retime(&self, task: &str, now: Timestamp) -> Result<()> {
        self.create()?;
        let began = self.retime_began(task).unwrap_or(now);
        folders::write_atomically(&self.retime_file(task), began.to_string().as_bytes())
    }

    /// Notes that no retiming of the task is under way.
    pub fn end_retime(&self, task: &str) -> Result<()> {
        folders::remove_if_there(&self.retime_file(task))
    }

    fn retime_file(&self, task: &str) -> PathBuf {
        self.path.join(format!("{task}.retime"))
    }
}
