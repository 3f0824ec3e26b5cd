//! The folders that each commit changed.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, panic, thread};

use super::repository::{Repository, unreadable};
use crate::error::Result;
use crate::hash;
use crate::machine::{capacity, folders};

const NO_MODE: &str = "000000";
const TREE_MODE: &str = "040000";
const SUBMODULE_MODE: &str = "160000";
/// So many are asked for at once. A history grows at its end, so the answer to a full batch is worth keeping.
const BATCH: usize = 1000;

/// What a commit changed against one other.
#[derive(Default)]
pub struct Difference {
    pub folders: Vec<FolderChange>,
    /// A spec or `course.toml` may be among them.
    pub toml_files: Vec<FileChange>,
}

pub struct FileChange {
    pub path: PathBuf,
    /// Git's id for what it held. `None` if the file is new.
    pub old_blob: Option<String>,
}

pub struct FolderChange {
    pub path: PathBuf,
    /// `None` if the folder is new.
    pub old_tree: Option<String>,
    /// Git's id for all that the folder now holds. `None` if it was removed.
    pub tree: Option<String>,
    pub is_submodule: bool,
}

/// A commit, and the one to compare it with. The first commit has none.
pub type Pair<'c> = (&'c str, Option<&'c str>);

impl Repository {
    pub fn differences<'c>(&self, pairs: &[Pair<'c>]) -> Result<HashMap<Pair<'c>, Difference>> {
        let batches = Vec::from_iter(pairs.chunks(BATCH));
        let share = batches.len().div_ceil(capacity::cores()).max(1);
        let compare = |batches: &[&[Pair]]| {
            batches
                .iter()
                .map(|batch| self.compare(batch))
                .collect::<Result<Vec<_>>>()
        };
        // Threads of its own, since those of the pool may all be waiting for this answer.
        let shares: Vec<_> = thread::scope(|threads| {
            let started = Vec::from_iter(
                batches
                    .chunks(share)
                    .map(|batches| threads.spawn(move || compare(batches))),
            );
            let ended = started.into_iter().map(|it| {
                it.join()
                    .unwrap_or_else(|panic| panic::resume_unwind(panic))
            });
            ended.collect::<Result<_>>()
        })?;
        Ok(pairs
            .iter()
            .copied()
            .zip(shares.into_iter().flatten().flatten())
            .collect())
    }

    fn compare(&self, batch: &[Pair]) -> Result<Vec<Difference>> {
        let line = |(commit, other): &Pair| match other {
            Some(other) => format!("{commit} {other}\n"),
            None => format!("{commit}\n"),
        };
        let question = String::from_iter(batch.iter().map(line));
        let arguments = [
            "diff-tree",
            "--stdin",
            "--always",
            "--root",
            "-r",
            "-t",
            "-z",
            "--no-renames",
            "--ignore-submodules=none",
        ];
        let ask = || self.git().answer(&arguments, &question);
        let listing = if batch.len() == BATCH {
            cached(&question, ask)?
        } else {
            ask()?
        };
        let differences =
            parse_differences(&self.top, &listing).filter(|all| all.len() == batch.len());
        differences.ok_or_else(|| unreadable("diff-tree"))
    }
}

/// A kept answer starts with a hash of the question and itself. One that is missing or damaged is asked for again.
fn cached(question: &str, ask: impl Fn() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let key = hash::of(&[question.as_bytes()]);
    let seal = |answer: &[u8]| hash::of(&[key.as_bytes(), answer]).into_bytes();
    let path = folders::cache()?.join("git-differences").join(&key);
    if let Ok(kept) = fs::read(&path)
        && let Some((start, answer)) = kept.split_at_checked(key.len())
        && start == seal(answer)
    {
        return Ok(answer.into());
    }
    let answer = ask()?;
    folders::write_atomically(&path, &[&seal(&answer), &answer[..]].concat())?;
    Ok(answer)
}

fn is_folder(mode: &str) -> bool {
    [TREE_MODE, SUBMODULE_MODE].contains(&mode)
}

/// Each difference starts with its commit's hash. Each change is `:mode mode id id status`, and then a path.
fn parse_differences(top: &Path, listing: &[u8]) -> Option<Vec<Difference>> {
    let mut differences = Vec::<Difference>::new();
    let mut fields = listing
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty());
    while let Some(field) = fields.next() {
        let Some(change) = field.strip_prefix(b":") else {
            differences.push(Difference::default());
            continue;
        };
        let [old_mode, new_mode, old_id, id, _] =
            Vec::from_iter(str::from_utf8(change).ok()?.split(' '))[..]
        else {
            return None;
        };
        let path = Path::new(OsStr::from_bytes(fields.next()?));
        let difference = differences.last_mut()?;
        if is_folder(old_mode) || is_folder(new_mode) {
            difference.folders.push(FolderChange {
                path: top.join(path),
                old_tree: is_folder(old_mode).then(|| old_id.into()),
                tree: is_folder(new_mode).then(|| id.into()),
                is_submodule: new_mode == SUBMODULE_MODE,
            });
        } else if path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("toml"))
        {
            let old_blob = (old_mode != NO_MODE).then(|| old_id.into());
            difference.toml_files.push(FileChange {
                path: top.join(path),
                old_blob,
            });
        }
    }
    Some(differences)
}
