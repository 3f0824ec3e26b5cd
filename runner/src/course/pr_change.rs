//! What a branch has changed, beside the course as its base has it.

use std::collections::HashSet;
use std::env;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::git::{Git, HEAD};
use super::{Course, FILE, no_course};
use crate::document::Document;
use crate::error::{Blame, Error, IoContext, Result};
use crate::machine::folders;

pub struct PullRequest {
    /// A copy, so that nothing in the change can alter how it is judged.
    pub base: Course,
    /// The repository.
    pub top: PathBuf,
    /// From the repository's top.
    pub(super) files: Vec<PathBuf>,
    pub(super) remaining: HashSet<PathBuf>,
    /// The base has no course.toml, so the one on disk stands in.
    pub(super) borrows_settings: bool,
    pub(super) has_uncommitted: bool,
    scratch: folders::Scratch,
}

impl PullRequest {
    pub fn open(named: Option<&Path>, base: &str) -> Result<Self> {
        let start = named.unwrap_or(Path::new("."));
        let start = start
            .canonicalize()
            .map_err(|_| no_course(&format!("in {}", start.display())))?;
        let top = Git(&start).top()?;
        let git = Git(&top);
        let fetch = "fetch it, with its history: `git fetch --unshallow`, or `fetch-depth: 0` in a workflow";
        let commit = git
            .commit_named(base)?
            .ok_or_else(|| Error::caller(format!("git knows no commit `{base}`"), fetch))?;
        let fork = git.fork_point(&commit, HEAD)?;
        let fork = fork
            .ok_or_else(|| Error::caller(format!("HEAD shares no history with `{base}`"), fetch))?;

        let depth = if named.is_some() { 1 } else { usize::MAX };
        let candidates = || {
            start
                .ancestors()
                .take(depth)
                .filter(|folder| folder.starts_with(&top))
        };
        let mut in_base = None;
        for folder in candidates() {
            if Git(folder).has(&commit, FILE)? {
                in_base = Some(folder);
                break;
            }
        }
        let home = in_base.or_else(|| candidates().find(|folder| folder.join(FILE).is_file()));
        let home = home.ok_or_else(|| no_course(&format!("in `{base}`")))?;

        let scratch = folders::scratch_in(&env::temp_dir())?;
        let inner = home.strip_prefix(&top).unwrap_or(home);
        let root = copy_course(
            git,
            &commit,
            inner,
            &scratch.path().join("base"),
            in_base.is_none(),
        )?;
        let settings = Document {
            path: format!("{base}:{FILE}"),
            ..Document::read(&root.join(FILE))?
        };
        Ok(Self {
            base: Course::load(&root, home, Some(settings))?,
            files: git.changed_since(&fork)?,
            remaining: git.files(HEAD)?.into_iter().collect(),
            borrows_settings: in_base.is_none(),
            has_uncommitted: git.has_edits()?,
            top,
            scratch,
        })
    }

    /// Why the course would not open after the change.
    pub(super) fn breakage(&self) -> Result<Option<Error>> {
        let copy = self.scratch.path().join("after");
        let root = copy_course(
            Git(&self.top),
            HEAD,
            self.in_repository(&self.base.root),
            &copy,
            false,
        )?;
        let course = Document::read(&root.join(FILE))
            .and_then(|it| Course::load(&root, &self.base.home, Some(it)));
        let Err(mut error) = course.and_then(|course| course.tasks()) else {
            return Ok(None);
        };
        if error.blame == Blame::Machine {
            return Err(error);
        }
        let copy = format!("{}/", folders::shown(&copy));
        error.message = error.message.replace(&copy, "");
        error
            .place
            .iter_mut()
            .for_each(|place| place.path = place.path.replace(&copy, ""));
        Ok(Some(error))
    }

    /// A path of the base's, from the repository's top.
    pub(super) fn in_repository<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(self.scratch.path().join("base"))
            .or_else(|_| path.strip_prefix(&self.top))
            .unwrap_or(path)
    }

    /// Writes a folder as it was committed, and returns the copy.
    pub fn export(&self, folder: &Path) -> Result<PathBuf> {
        let copy = self.scratch.path().join("head").join(folder);
        Git(&self.top).export(HEAD, folder, &copy).map(|()| copy)
    }
}

/// Returns the course's folder in the copy. What git does not hold, such as a Python environment, is this machine's and
/// not the change's, so it is linked in.
fn copy_course(
    git: Git,
    commit: &str,
    inner: &Path,
    copy: &Path,
    borrows_all: bool,
) -> Result<PathBuf> {
    let (home, root) = (git.0.join(inner), copy.join(inner));
    git.export(commit, Path::new(""), copy)?;
    std::fs::create_dir_all(&root).or_cannot_write(&root)?;
    for entry in home.read_dir().or_cannot_read(&home)? {
        let entry = entry.or_cannot_read(&home)?;
        let link = root.join(entry.file_name());
        if entry.file_name() == ".git" || link.symlink_metadata().is_ok() {
            continue;
        }
        if borrows_all || !Git(&home).has(HEAD, &entry.file_name().to_string_lossy())? {
            symlink(entry.path(), &link).or_cannot_write(&link)?;
        }
    }
    Ok(root)
}
