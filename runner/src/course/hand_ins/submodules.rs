//! Checks the hand-ins whose folder is a submodule. The course's commits date them, but their
//! sources are in the student's own repository, which may be absent, behind or rewritten.

use std::path::Path;

use super::hand_in::HandIn;
use super::repository::Repository;
use crate::course::disk;
use crate::course::git::{Git, HEAD};
use crate::error::{Error, Result};
use crate::machine::folders::shown;

const UPDATE_HELP: &str = "run `git submodule update --init`, or set `submodules: true` in a \
                           workflow; if its repository is out of reach, remove the submodule";
const UNSHALLOW_HELP: &str =
    "run `git fetch --unshallow` in it, or set `fetch-depth: 0` in a workflow";

/// Makes the student's last hand-in an empty folder, if it is a gitlink that nobody can fetch.
///
/// `git add` of a folder that has a `.git` of its own records a commit's hash, and no entry in
/// `.gitmodules`. Every clone gets an empty folder, and so that is what the student handed in.
pub fn empty_dangling_gitlink(hand_ins: &mut [HandIn]) -> Result<()> {
    let Some(last) = hand_ins.last_mut() else {
        return Ok(());
    };
    if !is_live_submodule(last)
        || is_checked_out(&last.folder)?
        || is_in_gitmodules(&last.repository, &last.folder)?
    {
        return Ok(());
    }

    tracing::debug!(
        "{} is a gitlink that .gitmodules lacks, so it counts as empty",
        shown(&last.folder)
    );
    // The empty tree's id depends on the repository's hash function.
    let hash_empty_tree = ["hash-object", "-t", "tree", "--stdin"];
    last.tree = last.repository.git().text(&hash_empty_tree)?;
    last.is_submodule = false;
    Ok(())
}

/// What is wrong with the checkout of the student's submodule, if their last hand-in is one.
pub fn checkout_problem(hand_ins: &[HandIn]) -> Result<Option<Error>> {
    let Some((last, earlier)) = hand_ins.split_last() else {
        return Ok(None);
    };
    if !is_live_submodule(last) {
        return Ok(None);
    }
    let problem = |state: &str, help: &str| {
        let message = format!("the submodule {} {state}", shown(&last.folder));
        Some(Error::caller(message, help))
    };

    if !is_checked_out(&last.folder)? {
        return Ok(problem("is not checked out", UPDATE_HELP));
    }
    let git = Git(&last.folder);
    if git.is_shallow()? {
        return Ok(problem("is shallow", UNSHALLOW_HELP));
    }

    // A plain `git pull` leaves a submodule where it was. One that is ahead is just an edit.
    let is_behind = git.resolve_commit(HEAD)?.is_some_and(|head| {
        head != last.tree && earlier.iter().any(|hand_in| hand_in.tree == head)
    });
    if is_behind || !has_sources(last)? {
        let state = "is not at the commit that the course's branch names";
        return Ok(problem(state, UPDATE_HELP));
    }
    Ok(None)
}

/// Leaves out the hand-ins whose commit the student's repository does not have.
pub fn without_lost_commits(hand_ins: Vec<HandIn>) -> Result<Vec<HandIn>> {
    let mut kept = Vec::with_capacity(hand_ins.len());
    for hand_in in hand_ins {
        if !hand_in.is_submodule || has_sources(&hand_in)? {
            kept.push(hand_in);
        } else {
            tracing::debug!(
                "the submodule {} lacks the commit {}, so that version is left out",
                shown(&hand_in.folder),
                hand_in.tree
            );
        }
    }
    Ok(kept)
}

fn is_live_submodule(hand_in: &HandIn) -> bool {
    hand_in.is_submodule && hand_in.deleted.is_none()
}

fn is_checked_out(folder: &Path) -> Result<bool> {
    disk::try_exists(&folder.join(".git"))
}

/// Whether the submodule of `hand_in` is checked out, and has the commit that was handed in.
fn has_sources(hand_in: &HandIn) -> Result<bool> {
    if !is_checked_out(&hand_in.folder)? {
        return Ok(false);
    }
    let commit = Git(&hand_in.folder).resolve_commit(&hand_in.tree)?;
    Ok(commit.is_some())
}

fn is_in_gitmodules(repository: &Repository, folder: &Path) -> Result<bool> {
    let listing = repository.git().optional_text(&[
        "config",
        "--file=.gitmodules",
        "--null",
        "--get-regexp",
        r"\.path$",
    ])?;
    let Some(listing) = listing else {
        return Ok(false);
    };
    // Each setting is its key, a line break and its value.
    let mut settings = listing
        .split('\0')
        .filter_map(|setting| setting.split_once('\n'));
    Ok(settings.any(|(_key, path)| repository.top.join(path) == folder))
}
