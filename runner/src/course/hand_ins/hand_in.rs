//! One version of a student's folder that reached the course's branch.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;

use super::order::ArrivalOrder;
use super::repository::Repository;
use crate::course::git::Git;
use crate::error::Result;

/// A student's whole folder, as a commit of the course's branch has it.
#[derive(Clone, Debug)]
pub struct HandIn {
    /// The repository that has the commit.
    pub repository: Arc<Repository>,
    /// The hash of the commit with which this version arrived.
    pub commit: String,
    /// Git's id for all that the folder holds. For a submodule, it is a commit of the submodule's.
    pub tree: String,
    /// Whether the folder is a submodule, whose files are in a repository of its own.
    pub is_submodule: bool,
    /// The real path at which the folder last held this version.
    pub folder: PathBuf,
    /// The folder's own name, which may be an alias of the student's.
    pub spelling: String,
    /// The names of the student's other folders at this commit, which do not count.
    pub other_spellings: Vec<String>,
    /// The trees that the commit's parents had in the folder's place.
    pub old_trees: Vec<String>,
    /// Whether the commit is a merge that only joins two copies of the course's branch.
    pub is_pull: bool,
    /// Whether one rebase or fast-forward brought this version together with the next change. The
    /// branch then never stood at it, so it earns nothing.
    pub is_draft: bool,
    /// When this version arrived. A deadline is compared with this.
    pub time: Timestamp,
    /// This version's place in the order of arrival, which decides its Rank.
    pub order: ArrivalOrder,
    /// When the folder was deleted, if that was its next change.
    pub deleted: Option<Timestamp>,
}

impl HandIn {
    /// Writes this version of the folder into `destination`.
    pub fn export(&self, destination: &Path) -> Result<()> {
        let git = if self.is_submodule {
            Git(&self.folder)
        } else {
            self.repository.git()
        };
        git.export_tree(OsStr::new(&self.tree), destination)
    }
}
