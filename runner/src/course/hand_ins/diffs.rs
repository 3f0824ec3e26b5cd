//! Asks git which folders changed between commits. A large class has tens of thousands of commits,
//! so they are compared in batches, on all cores, and full batches are cached.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, panic, thread};

use super::repository::Repository;
use crate::course::disk;
use crate::course::git::{nul_separated, unreadable_output};
use crate::error::Result;
use crate::hash;
use crate::machine::{cache_folder, capacity, folders};

/// The mode that git gives to the side of a change on which the path does not exist.
const ABSENT_MODE: &str = "000000";
const TREE_MODE: &str = "040000";
const SUBMODULE_MODE: &str = "160000";

/// How many pairs of commits one git process compares.
const BATCH_SIZE: usize = 1000;
/// `-t` lists the changed folders as well as their files, and `--always` gives every pair a header.
const DIFF_TREE: [&str; 9] = [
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

/// Two commits to compare, by their hashes.
#[derive(Clone, Copy)]
pub struct CommitPair<'c> {
    /// The earlier commit, or `None` to compare a root commit with the empty tree.
    pub old: Option<&'c str>,
    /// The later commit.
    pub new: &'c str,
}

impl<'c> CommitPair<'c> {
    /// The pair for what changed from `old` to `new`.
    pub fn between(old: &'c str, new: &'c str) -> Self {
        Self {
            old: Some(old),
            new,
        }
    }
}

/// What changed between two commits, as far as it can bear on who handed in what.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Diff {
    /// Every folder in which anything changed, at any depth.
    pub folders: Vec<FolderDiff>,
    /// The TOML files that changed. A spec or `course.toml` may be among them.
    pub toml_files: Vec<FileDiff>,
}

/// How one folder changed.
#[derive(Debug, PartialEq, Eq)]
pub struct FolderDiff {
    /// The folder's real path.
    pub path: PathBuf,
    /// Git's id for all that the folder held before, or `None` if it is new.
    pub old_tree: Option<String>,
    /// Git's id for all that the folder holds afterwards, or `None` if it was deleted.
    pub new_tree: Option<String>,
    /// Whether the folder is a submodule afterwards.
    pub is_submodule: bool,
}

impl FolderDiff {
    /// Whether the folder is new.
    pub fn is_added(&self) -> bool {
        self.old_tree.is_none()
    }

    /// Whether the folder is gone.
    pub fn is_deleted(&self) -> bool {
        self.new_tree.is_none()
    }
}

/// How one file changed.
#[derive(Debug, PartialEq, Eq)]
pub struct FileDiff {
    /// The file's real path.
    pub path: PathBuf,
    /// Git's id for what the file held before, or `None` if it is new.
    pub old_blob: Option<String>,
}

impl Repository {
    /// The diff of each of `pairs`, in the same order.
    pub(super) fn diffs(&self, pairs: &[CommitPair]) -> Result<Vec<Diff>> {
        let batch_count = pairs.len().div_ceil(BATCH_SIZE);
        let batches_per_thread = batch_count.div_ceil(capacity::cores()).max(1);

        // These are threads of its own, since rayon's may all be waiting for this answer.
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for share in pairs.chunks(batches_per_thread * BATCH_SIZE) {
                threads.push(scope.spawn(move || self.diff_in_batches(share)));
            }

            let mut diffs = Vec::with_capacity(pairs.len());
            for thread in threads {
                match thread.join() {
                    Ok(share) => diffs.extend(share?),
                    Err(payload) => panic::resume_unwind(payload),
                }
            }
            Ok(diffs)
        })
    }

    fn diff_in_batches(&self, pairs: &[CommitPair]) -> Result<Vec<Diff>> {
        let mut diffs = Vec::with_capacity(pairs.len());
        for batch in pairs.chunks(BATCH_SIZE) {
            diffs.extend(self.diff_batch(batch)?);
        }
        Ok(diffs)
    }

    fn diff_batch(&self, batch: &[CommitPair]) -> Result<Vec<Diff>> {
        let mut request = String::new();
        for CommitPair { old, new } in batch {
            request += &match old {
                Some(old) => format!("{new} {old}\n"),
                None => format!("{new}\n"),
            };
        }

        // A history grows at its end, so the next run will ask for the same full batches.
        let listing = if batch.len() == BATCH_SIZE {
            self.cached_diff_tree(&request)?
        } else {
            self.git().output_for_input(&DIFF_TREE, &request)?
        };
        match parse_diffs(&self.top, &listing) {
            Some(diffs) if diffs.len() == batch.len() => Ok(diffs),
            _ => Err(unreadable_output("diff-tree")),
        }
    }

    /// A cache file holds a checksum and then what git printed. If it is missing or damaged, git is
    /// asked again.
    fn cached_diff_tree(&self, request: &str) -> Result<Vec<u8>> {
        let key = hash::of(&[request.as_bytes()]);
        let path = folders::cache()?.join(cache_folder::GIT_DIFFS).join(&key);
        let checksum = |listing: &[u8]| hash::of(&[key.as_bytes(), listing]).into_bytes();

        match fs::read(&path) {
            Ok(file) => match file.split_at_checked(key.len()) {
                Some((stored, listing)) if stored == checksum(listing) => {
                    tracing::debug!("cache hit for the git diffs {key}");
                    return Ok(listing.into());
                }
                _ => tracing::debug!("cache miss for the git diffs {key}: the file is damaged"),
            },
            Err(error) => tracing::debug!("cache miss for the git diffs {key}: {error}"),
        }

        let listing = self.git().output_for_input(&DIFF_TREE, request)?;
        let mut file = checksum(&listing);
        file.extend_from_slice(&listing);
        folders::write_atomically(&path, &file)?;
        Ok(listing)
    }
}

/// Parses git's raw diff format. Each diff starts with a commit's hash. Each change in it is the
/// field `:<old mode> <new mode> <old id> <new id> <status>`, and then a field with the path.
fn parse_diffs(top: &Path, listing: &[u8]) -> Option<Vec<Diff>> {
    let mut diffs = Vec::new();
    let mut fields = nul_separated(listing);
    while let Some(field) = fields.next() {
        let Some(change) = field.strip_prefix(b":") else {
            diffs.push(Diff::default());
            continue;
        };
        let change = str::from_utf8(change).ok()?;
        let words: Vec<_> = change.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _status] = words[..] else {
            return None;
        };
        let path = Path::new(OsStr::from_bytes(fields.next()?));
        let diff = diffs.last_mut()?;

        let old_tree = tree_id(old_mode, old_id);
        let new_tree = tree_id(new_mode, new_id);
        if old_tree.is_some() || new_tree.is_some() {
            diff.folders.push(FolderDiff {
                path: top.join(path),
                old_tree,
                new_tree,
                is_submodule: new_mode == SUBMODULE_MODE,
            });
        } else if disk::has_toml_extension(path) {
            let old_blob = match old_mode {
                ABSENT_MODE => None,
                _ => Some(old_id.to_owned()),
            };
            let path = top.join(path);
            diff.toml_files.push(FileDiff { path, old_blob });
        }
    }
    Some(diffs)
}

/// The id on one side of a change, if the path is a folder on that side.
fn tree_id(mode: &str, id: &str) -> Option<String> {
    match mode {
        TREE_MODE | SUBMODULE_MODE => Some(id.into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_folders_and_toml_files_are_kept() {
        let listing = [
            "first",
            ":040000 000000 a 0 D\0gone",
            ":100644 000000 b 0 D\0gone/main.cu",
            ":000000 160000 0 c A\0linked",
            ":100644 100644 d e M\0course.toml",
            "second",
        ];
        let first = Diff {
            folders: vec![
                FolderDiff {
                    path: "/top/gone".into(),
                    old_tree: Some("a".into()),
                    new_tree: None,
                    is_submodule: false,
                },
                FolderDiff {
                    path: "/top/linked".into(),
                    old_tree: None,
                    new_tree: Some("c".into()),
                    is_submodule: true,
                },
            ],
            toml_files: vec![FileDiff {
                path: "/top/course.toml".into(),
                old_blob: Some("d".into()),
            }],
        };
        let parsed = parse_diffs(Path::new("/top"), listing.join("\0").as_bytes());
        assert_eq!(parsed, Some(vec![first, Diff::default()]));
    }

    #[test]
    fn a_listing_that_is_cut_short_is_refused() {
        let listing = b"first\0:040000 000000 a 0 D\0";
        assert_eq!(parse_diffs(Path::new("/top"), listing), None);
    }
}
