//! Asks git what a branch has changed, and copies the course as the branch's base has it.

use std::collections::HashSet;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::course::definition::Course;
use crate::course::disk;
use crate::course::git::{Git, HEAD};
use crate::course::open::{has_settings, no_course};
use crate::course::settings::SETTINGS_FILE;
use crate::document::Document;
use crate::error::{Blame, Error, IoContext, Result};
use crate::machine::folders::{self, Scratch};

/// In the scratch folder, the copy of the repository at the base.
const BASE_COPY: &str = "base";
/// In the scratch folder, the copy of the repository at HEAD.
const HEAD_COPY: &str = "after";
/// In the scratch folder, the copies of single submissions at HEAD.
const SUBMISSION_COPIES: &str = "head";

const FETCH_HELP: &str =
    "fetch it, with its history: `git fetch --unshallow`, or `fetch-depth: 0` in a workflow";

/// The commits that HEAD would add to a base branch.
pub struct PullRequest {
    /// A copy of the course as the base has it.
    pub base: Course,
    /// The top of the repository.
    pub top: PathBuf,
    /// The files that are added, edited or deleted, from the repository's top.
    pub(super) changed_files: Vec<PathBuf>,
    /// Every file that HEAD has, from the repository's top.
    pub(super) files_at_head: HashSet<PathBuf>,
    pub(super) settings_source: SettingsSource,
    pub(super) has_uncommitted_edits: bool,
    scratch: Scratch,
}

/// Where the `course.toml` of a copy of the course comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SettingsSource {
    /// The commit that was copied has one.
    Commit,
    /// The commit has none, so the one on the disk is used.
    Disk,
}

/// The course's folder in the user's checkout.
struct CourseHome {
    folder: PathBuf,
    settings_source: SettingsSource,
}

impl PullRequest {
    /// Compares HEAD with the branch or commit `base`. The course is in the folder `named`, or else
    /// it is the nearest one from the current folder up.
    pub fn open(named: Option<&Path>, base: &str) -> Result<Self> {
        let start = named.unwrap_or(Path::new("."));
        let start =
            disk::canonical(start).ok_or_else(|| no_course(&format!("in {}", start.display())))?;
        let top = Git(&start).top()?;
        let git = Git(&top);

        let Some(base_commit) = git.resolve_commit(base)? else {
            let message = format!("git knows no commit `{base}`");
            return Err(Error::caller(message, FETCH_HELP));
        };
        let Some(merge_base) = git.merge_base(&base_commit, HEAD)? else {
            let message = format!("HEAD shares no history with `{base}`");
            return Err(Error::caller(message, FETCH_HELP));
        };

        let mut candidates = match named {
            Some(_) => vec![start.as_path()],
            None => start.ancestors().collect(),
        };
        candidates.retain(|folder| folder.starts_with(&top));
        let home = find_course(&candidates, &base_commit)?
            .ok_or_else(|| no_course(&format!("in `{base}`")))?;

        let scratch = folders::scratch_in(&env::temp_dir())?;
        let root = copy_course(&top, &base_commit, &home, &scratch.path().join(BASE_COPY))?;
        let mut settings = Document::read(&root.join(SETTINGS_FILE))?;
        settings.path = format!("{base}:{SETTINGS_FILE}");

        Ok(Self {
            base: Course::load(&root, &home.folder, Some(settings))?,
            changed_files: git.changed_since(&merge_base)?,
            files_at_head: git.files(HEAD)?.into_iter().collect(),
            settings_source: home.settings_source,
            has_uncommitted_edits: git.has_uncommitted_edits()?,
            top,
            scratch,
        })
    }

    /// Copies `folder`, which is given from the repository's top, as HEAD has it. Returns the copy.
    pub fn export(&self, folder: &Path) -> Result<PathBuf> {
        let copy = self.scratch.path().join(SUBMISSION_COPIES).join(folder);
        Git(&self.top).export(HEAD, folder, &copy)?;
        Ok(copy)
    }

    /// Turns a path that `base` gives into one from the repository's top.
    pub(super) fn in_repository<'p>(&self, path: &'p Path) -> &'p Path {
        let base_copy = self.scratch.path().join(BASE_COPY);
        path.strip_prefix(base_copy)
            .or_else(|_| path.strip_prefix(&self.top))
            .unwrap_or(path)
    }

    /// Why the course, or one of its specs, would not open as HEAD has it.
    pub(super) fn error_after_merge(&self) -> Result<Option<Error>> {
        let copy = self.scratch.path().join(HEAD_COPY);
        let home = CourseHome {
            folder: self.base.home.clone(),
            settings_source: SettingsSource::Commit,
        };
        let root = copy_course(&self.top, HEAD, &home, &copy)?;

        match open_with_tasks(&root, &home.folder) {
            Ok(()) => Ok(None),
            Err(error) if error.blame == Blame::Machine => Err(error),
            Err(error) => Ok(Some(with_paths_from(&copy, error))),
        }
    }
}

/// The first of `candidates` that has a `course.toml` at the base, or else on the disk.
fn find_course(candidates: &[&Path], base_commit: &str) -> Result<Option<CourseHome>> {
    for &folder in candidates {
        if Git(folder).has_path(base_commit, SETTINGS_FILE)? {
            return Ok(Some(CourseHome {
                folder: folder.into(),
                settings_source: SettingsSource::Commit,
            }));
        }
    }

    tracing::debug!("the base has no {SETTINGS_FILE}, so one is looked for on the disk");
    let on_disk = candidates.iter().find(|folder| has_settings(folder));
    Ok(on_disk.map(|&folder| CourseHome {
        folder: folder.into(),
        settings_source: SettingsSource::Disk,
    }))
}

/// Writes the repository at `top` into `copy` as `commit` has it, and returns the course's copy.
///
/// What git does not hold, such as a Python environment, is this machine's and not the pull
/// request's, so it is linked in. If the commit has no course at all, everything that it lacks is.
fn copy_course(top: &Path, commit: &str, home: &CourseHome, copy: &Path) -> Result<PathBuf> {
    let folder = &home.folder;
    let root = copy.join(folder.strip_prefix(top).unwrap_or(folder));
    Git(top).export(commit, Path::new(""), copy)?;
    fs::create_dir_all(&root).or_cannot_write(&root)?;

    for entry in folder.read_dir().or_cannot_read(folder)? {
        let entry = entry.or_cannot_read(folder)?;
        let name = entry.file_name();
        let link = root.join(&name);
        if name == ".git" || disk::try_has_entry(&link)? {
            continue;
        }
        if home.settings_source == SettingsSource::Disk
            || !Git(folder).has_path(HEAD, &name.to_string_lossy())?
        {
            symlink(entry.path(), &link).or_cannot_write(&link)?;
        }
    }
    Ok(root)
}

fn open_with_tasks(root: &Path, home: &Path) -> Result<()> {
    let settings = Document::read(&root.join(SETTINGS_FILE))?;
    Course::load(root, home, Some(settings))?.tasks()?;
    Ok(())
}

/// Makes the paths in `error` relative to `copy`, so that they are the ones that the author knows.
fn with_paths_from(copy: &Path, mut error: Error) -> Error {
    let prefix = format!("{}/", folders::shown(copy));
    error.message = error.message.replace(&prefix, "");
    if let Some(place) = &mut error.place {
        place.path = place.path.replace(&prefix, "");
    }
    error
}
