//! Checks that a folder can be given to students, with all that it holds already.

use std::fs;
use std::path::Path;

use super::public_spec::has_hidden_cases;
use crate::course::definition::Course;
use crate::course::disk;
use crate::course::git::{Git, HEAD};
use crate::course::settings::{DEFAULT_KERNELS, DEFAULT_SPECS};
use crate::error::{Error, IoContext, Result};
use crate::machine::folders::{self, shown};

/// How `git log -G` finds a hidden case in a spec, and none in a comment's first column.
const HIDDEN_CASE_PATTERN: &str = "-G^[^#]*hidden[\"']? *= *true";

/// Fails if a handout in `folder`, which is a real path, would mix with the course's private parts.
pub(super) fn require_fit_for_students(course: &Course, folder: &Path) -> Result<()> {
    require_apart_from_course(course, folder)?;
    require_no_private_files(folder)?;
    require_no_hidden_case_in_history(folder)
}

/// The error for a private file in a handout's folder. `what` goes on from the file's name.
pub(super) fn would_publish(path: &Path, what: &str) -> Error {
    Error::caller(
        format!("the handout's folder has {}, {what}", shown(path)),
        "move it out of there before students get the folder",
    )
}

fn require_apart_from_course(course: &Course, folder: &Path) -> Result<()> {
    let refusal = |relation: &str, other: &Path| {
        Err(Error::caller(
            format!("{} {relation} {}", shown(folder), shown(other)),
            "give the handout a folder of its own, such as `../public`",
        ))
    };
    let root = disk::real_path(&course.root)?;
    if root.starts_with(folder) {
        return refusal("would give students the whole course in", &root);
    }
    for private in course.specs.iter().chain(&course.kernels) {
        let private = disk::real_path(private)?;
        if private.starts_with(folder) {
            return refusal("would give students the course's own", &private);
        }
    }

    let mut in_use = course.staff_folders();
    in_use.push(root.join(".git"));
    if !course.has_groups_at_top_level() {
        in_use.push(course.submissions_folder());
    }
    for other in in_use {
        let other = disk::real_path(&other)?;
        if folder.starts_with(&other) {
            return refusal("lies in the course's", &other);
        }
    }
    Ok(())
}

fn require_no_private_files(folder: &Path) -> Result<()> {
    let kernels = folder.join(DEFAULT_KERNELS);
    if !folders::entries(&kernels)?.is_empty() {
        return Err(would_publish(
            &kernels,
            "where a course keeps its solutions",
        ));
    }
    for file in folders::entries(&folder.join(DEFAULT_SPECS))? {
        if !disk::has_toml_extension(&file) || !disk::is_file(&file) {
            continue;
        }
        let bytes = fs::read(&file).or_cannot_read(&file)?;
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if has_hidden_cases(&text) {
            return Err(would_publish(&file, "a spec with hidden cases"));
        }
    }
    Ok(())
}

/// A clone of the private course keeps the hidden cases in its commits, whatever its files are.
fn require_no_hidden_case_in_history(folder: &Path) -> Result<()> {
    let git = Git(folder);
    if !disk::try_has_entry(&folder.join(".git"))? || git.resolve_commit(HEAD)?.is_none() {
        return Ok(());
    }
    let commit = git.text(&[
        "log",
        "--max-count=1",
        "--format=%h",
        "--no-patch",
        HIDDEN_CASE_PATTERN,
        HEAD,
        "--",
        DEFAULT_SPECS,
    ])?;
    if commit.is_empty() {
        return Ok(());
    }
    Err(Error::caller(
        format!(
            "the repository in {} has a hidden case in its commit {commit}",
            shown(folder)
        ),
        "students can read a repository's history, so start the public one with `git init`",
    ))
}
