//! Tells whether a folder on disk is as it was committed, which saves taking it out of git.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::course::HandIn;
use crate::error::{IoContext, Result};

/// The paths that differ from a repository's head, and all the folders above them.
type EditedPaths = HashSet<PathBuf>;

/// The uncommitted edits in each of a course's repositories.
///
/// Git is asked at the first question, which comes after the folders were read. So a pull in
/// between cannot make new sources pass for committed ones.
pub(super) struct UncommittedEdits<'a> {
    by_repository: HashMap<&'a Path, OnceLock<Result<EditedPaths>>>,
}

impl<'a> UncommittedEdits<'a> {
    /// The edits in the repositories that hold `hand_ins`. Git is not asked yet.
    pub fn new(hand_ins: impl Iterator<Item = &'a HandIn>) -> Self {
        let by_repository = hand_ins
            .map(|hand_in| (hand_in.repository.top.as_path(), OnceLock::new()))
            .collect();
        Self { by_repository }
    }

    /// Whether `folder` is that of `hand_in`, and is known to have no uncommitted edit.
    pub fn is_as_committed(&self, folder: &Path, hand_in: &HandIn) -> Result<bool> {
        // Git's list of edits does not look into a submodule.
        if hand_in.is_submodule {
            return Ok(false);
        }
        let Some(edited) = self.by_repository.get(hand_in.repository.top.as_path()) else {
            return Ok(false);
        };
        let edited = edited.get_or_init(|| edited_paths(hand_in));

        let folder = folder.canonicalize().or_cannot_read(folder)?;
        if folder != hand_in.folder {
            return Ok(false);
        }
        let edited = edited.as_ref().map_err(Clone::clone)?;
        Ok(!edited.contains(&folder))
    }
}

fn edited_paths(hand_in: &HandIn) -> Result<EditedPaths> {
    let repository = &hand_in.repository;
    let mut edited = EditedPaths::new();
    for path in repository.edited_paths()? {
        edited.extend(path.ancestors().map(|path| repository.top.join(path)));
    }
    Ok(edited)
}
