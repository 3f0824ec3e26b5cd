//! Where a student's folder was at a deadline. It may have been renamed or moved since.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use jiff::Timestamp;

use super::git::Git;
use super::{Course, Entrant};
use crate::machine::folders::name_of;
use crate::spec::Task;

/// One task's folders. Git is asked only once somebody is late.
pub struct Past<'a> {
    course: &'a Course,
    task: &'a Task,
    top: OnceLock<Option<PathBuf>>,
    folders: Mutex<HashMap<Timestamp, Vec<PathBuf>>>,
}

pub struct PastFolder<'a> {
    /// At the repository's top, from which `path` leads.
    pub git: Git<'a>,
    pub path: PathBuf,
    pub commit: String,
}

impl<'a> Past<'a> {
    pub fn new(course: &'a Course, task: &'a Task) -> Self {
        Self { course, task, top: OnceLock::new(), folders: Mutex::default() }
    }

    /// Of several, the one that had changed last.
    pub fn folder_of(&self, entrant: &Entrant, moment: Timestamp) -> Option<PastFolder<'_>> {
        let (now, name) = (self.course.submissions_folder(), entrant.name());
        let git = Git(self.top.get_or_init(|| Git(&now).top().ok()).as_deref()?);
        let is_theirs = |path: &&PathBuf| {
            let (spelling, group) = (name_of(path), path.ancestors().nth(2).map(name_of).unwrap_or_default());
            // A namesake who is still in that other group is somebody else.
            let has_moved = || !now.join(&group).join(&self.task.folder).join(&spelling).exists();
            self.course.roster.name_for(&spelling) == name && (entrant.group() == Some(&group) || has_moved())
        };
        let mut listings = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        let listing = listings.entry(moment).or_insert_with(|| self.listing(git, moment));
        let theirs: Vec<_> = listing.iter().filter(is_theirs).cloned().collect();
        drop(listings);
        let dated = theirs.into_iter().filter_map(|path| Some((git.last_change(&[&path], Some(moment))?, path)));
        let (commit, path) = dated.max_by_key(|(commit, _)| commit.depth)?;
        Some(PastFolder { git, path, commit: commit.hash })
    }

    fn listing(&self, git: Git, moment: Timestamp) -> Vec<PathBuf> {
        let folders =
            git.last_change(&[Path::new(".")], Some(moment)).and_then(|commit| git.folders(&commit.hash).ok());
        let is_in_task = |path: &PathBuf| path.parent().is_some_and(|parent| parent.ends_with(&self.task.folder));
        folders.into_iter().flatten().filter(is_in_task).collect()
    }
}
