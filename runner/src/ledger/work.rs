//! What lies beside the ledger while it is written, and is never committed: locks, and notes of unfinished work.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;

use super::{Journal, Ledger};
use crate::error::Result;
use crate::events::Observer;
use crate::machine::folders;
use crate::machine::lock::Lock;

const FOLDER: &str = ".work";

impl Ledger {
    /// It is among the results, so that every machine that can write them sees it.
    pub fn work_folder(&self) -> Result<PathBuf> {
        let folder = self.results.join(FOLDER);
        if !folder.join(".gitignore").exists() {
            folders::write_atomically(&folder.join(".gitignore"), b"*\n")?;
        }
        Ok(folder)
    }

    pub fn lock(&self, task: &str, observer: Observer) -> Result<Lock> {
        Lock::at(
            &self.work_folder()?.join(format!("{task}.lock")),
            "another runner is grading this task",
            observer,
        )
    }

    /// Held from reading the ledger to writing the tables, so that the last to write has seen everything.
    pub fn lock_tables(&self, observer: Observer) -> Result<Lock> {
        Lock::at(
            &self.work_folder()?.join("tables"),
            "another runner is writing the tables",
            observer,
        )
    }

    /// Where sources that passed, or that git lacks, are kept by their hash, so that they can be checked under a later spec.
    pub fn snapshots(&self, task: &str) -> Result<PathBuf> {
        Ok(self.work_folder()?.join(format!("{task}.sources")))
    }

    fn retime_note(&self, task: &str) -> PathBuf {
        self.results.join(FOLDER).join(format!("{task}.retime"))
    }

    /// If it has not ended.
    pub fn retime_began(&self, task: &str) -> Option<Timestamp> {
        fs::read_to_string(self.retime_note(task))
            .ok()?
            .parse()
            .ok()
    }

    pub fn begin_retime(&self, task: &str, now: Timestamp) -> Result<()> {
        self.work_folder()?;
        let began = self.retime_began(task).unwrap_or(now);
        folders::write_atomically(&self.retime_note(task), began.to_string().as_bytes())
    }

    pub fn end_retime(&self, task: &str) -> Result<()> {
        folders::remove_if_there(&self.retime_note(task))
    }

    /// The caller holds the task's lock.
    pub fn journal(&self, task: &str, setting: String) -> Result<Journal> {
        Journal::open(
            self.results.join(FOLDER).join(format!("{task}.journal")),
            setting,
        )
    }
}
