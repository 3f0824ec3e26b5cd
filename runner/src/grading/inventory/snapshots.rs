//! Copies of students' sources, kept so that they can be checked again though git lacks them.

use std::fs;
use std::path::PathBuf;

use crate::build::{Origin, Sources};
use crate::error::{IoContext, Result};
use crate::ledger::Ledger;
use crate::machine::folders;
use crate::spec::Task;

/// One task's copies of sources, each in a folder that is named after their hash.
pub struct Snapshots {
    folder: PathBuf,
}

impl Snapshots {
    /// The snapshots for `task` that lie beside `ledger`.
    pub fn open(ledger: &Ledger, task: &Task) -> Result<Self> {
        let folder = ledger.work().snapshots(&task.name)?;
        Ok(Self { folder })
    }

    /// Whether there is a copy of the sources with this hash.
    pub fn contains(&self, source_hash: &str) -> bool {
        self.folder.join(source_hash).is_dir()
    }

    /// Where the copy of the sources with this hash is.
    pub fn origin(&self, source_hash: &str) -> Origin {
        Origin::Folder(self.folder.join(source_hash))
    }

    /// Keeps a copy of `sources`. It is whole or absent, whenever the runner stops.
    pub fn add(&self, source_hash: &str, sources: &Sources) -> Result<()> {
        let scratch = folders::scratch_in(&self.folder)?;
        let copy = scratch.path().join("sources");
        sources.write_into(&copy)?;

        let snapshot = self.folder.join(source_hash);
        match fs::rename(&copy, &snapshot) {
            // An earlier grading, or another student with the same sources, came first.
            Err(_) if snapshot.is_dir() => Ok(()),
            renamed => renamed.or_cannot_write(&snapshot),
        }
    }
}
