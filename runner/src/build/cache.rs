//! Built files, each with what it was made from. Whatever is damaged or out of date counts as absent.
//!
//! A key stands for what is known before a build. It leads to an entry, which lists the build's other inputs and
//! names the built file by the hash of its contents.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::stamp;
use crate::error::{IoContext, Result};
use crate::hash;
use crate::machine::folders;

pub struct Cache {
    folder: PathBuf,
}

/// The files and folders outside a submission that decided what a build made. Some matter by being absent.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Inputs {
    pub paths: BTreeSet<PathBuf>,
    /// The compiler named a file that could not be found afterwards.
    #[serde(skip)]
    pub is_incomplete: bool,
}

impl Inputs {
    pub fn add(&mut self, other: Self) {
        self.paths.extend(other.paths);
        self.is_incomplete |= other.is_incomplete;
    }
}

pub struct Cached {
    pub path: PathBuf,
    pub inputs: Inputs,
    /// What the builder wants to know beside the file.
    pub facts: String,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    file: String,
    inputs: Inputs,
    facts: String,
    /// What `present_seal` gave after the build.
    seal: String,
}

impl Entry {
    /// Changes with any input, and with any damage to the entry itself.
    fn present_seal(&self, key: &str) -> String {
        let stamps: Vec<_> = self
            .inputs
            .paths
            .iter()
            .map(|path| stamp::of(path))
            .collect();
        let mut parts = vec![key.as_bytes(), self.file.as_bytes(), self.facts.as_bytes()];
        parts.extend(
            self.inputs
                .paths
                .iter()
                .map(|path| path.as_os_str().as_encoded_bytes()),
        );
        parts.extend(stamps.iter().map(String::as_bytes));
        hash::of(&parts)
    }
}

impl Cache {
    pub fn open() -> Result<Self> {
        Ok(Self {
            folder: folders::cache()?.join("builds"),
        })
    }

    pub fn scratch(&self) -> Result<folders::Scratch> {
        folders::scratch_in(&self.folder)
    }

    pub fn get(&self, key: &str) -> Option<Cached> {
        let text = fs::read(self.entry_path(key)).ok()?;
        let entry: Entry = serde_json::from_slice(&text).ok()?;
        if entry.seal != entry.present_seal(key) || !self.holds(&entry.file) {
            return None;
        }
        Some(self.cached(entry))
    }

    /// `began` is when the build of `built` began. If an input has changed since, nobody knows which version the
    /// compiler read, so the file serves this once and `get` will not find it.
    pub fn put(
        &self,
        key: &str,
        built: &Path,
        inputs: Inputs,
        facts: String,
        began: SystemTime,
    ) -> Result<Cached> {
        let mut entry = Entry {
            file: self.store(built)?,
            inputs,
            facts,
            seal: String::new(),
        };
        entry.seal = entry.present_seal(key);
        let has_changed = entry
            .inputs
            .paths
            .iter()
            .any(|path| stamp::has_changed_since(path, began));
        if !has_changed && !entry.inputs.is_incomplete {
            let text = serde_json::to_vec(&entry).or_cannot("list a build's inputs")?;
            folders::write_atomically(&self.entry_path(key), &text)?;
        }
        Ok(self.cached(entry))
    }

    /// Returns the file's name in the cache.
    fn store(&self, built: &Path) -> Result<String> {
        let name = hash_of_file(built).or_cannot_read(built)?;
        let place = self.folder.join(&name);
        // A whole file is never replaced: a sandbox's right to read is to that very file, and another runner's
        // worker may hold it.
        if place.exists() && !self.holds(&name) {
            folders::remove_if_there(&place)?;
        }
        match fs::hard_link(built, &place) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked.or_cannot_write(&place)?,
        }
        Ok(name)
    }

    /// Whether the file of this name is there, and whole.
    fn holds(&self, name: &str) -> bool {
        hash_of_file(&self.folder.join(name)).is_ok_and(|hash| hash == name)
    }

    fn cached(&self, entry: Entry) -> Cached {
        Cached {
            path: self.folder.join(entry.file),
            inputs: entry.inputs,
            facts: entry.facts,
        }
    }

    fn entry_path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.json"))
    }
}

pub fn hash_of_file(path: &Path) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(fs::File::open(path)?)?;
    Ok(hasher.finalize().to_hex()[..32].into())
}
