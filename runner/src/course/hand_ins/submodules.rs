//! A student's folder may be a submodule. The course's commits date it, and its own repository has the sources.

use std::path::Path;

use super::HandIn;
use crate::course::git::{Git, HEAD};
use crate::error::{Error, Result};
use crate::machine::folders;

/// Leaves out the hand-ins whose commit the student's repository no longer has. Returns what is wrong with the checkout.
pub fn keep_available(hand_ins: &mut Vec<HandIn>) -> Result<Option<Error>> {
    if let Some(last) = hand_ins.last_mut()
        && leads_nowhere(last)?
    {
        last.tree = last
            .repository
            .git()
            .text(&["hash-object", "-t", "tree", "--stdin"])?;
        last.is_submodule = false;
    }
    let flaw = checkout_flaw(hand_ins)?;
    let mut available = Vec::new();
    for hand_in in hand_ins.drain(..) {
        if !hand_in.is_submodule || is_available(&hand_in)? {
            available.push(hand_in);
        }
    }
    *hand_ins = available;
    Ok(flaw)
}

fn is_checked_out(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// `git add` of a folder that has a `.git` of its own hands in a commit's id, and nothing that says where to fetch it.
/// Every clone gets an empty folder, and so that is what the student handed in.
fn leads_nowhere(hand_in: &HandIn) -> Result<bool> {
    if !hand_in.is_submodule || hand_in.deleted.is_some() || is_checked_out(&hand_in.folder) {
        return Ok(false);
    }
    let repository = &hand_in.repository;
    let listing = repository.git().text_if_any(&[
        "config",
        "--file=.gitmodules",
        "--null",
        "--get-regexp",
        r"\.path$",
    ])?;
    let mut settings = listing
        .iter()
        .flat_map(|all| all.split('\0'))
        .filter_map(|setting| setting.split_once('\n'));
    Ok(!settings.any(|(_, path)| repository.top.join(path) == hand_in.folder))
}

fn is_available(hand_in: &HandIn) -> Result<bool> {
    Ok(is_checked_out(&hand_in.folder)
        && Git(&hand_in.folder).commit_named(&hand_in.tree)?.is_some())
}

fn checkout_flaw(hand_ins: &[HandIn]) -> Result<Option<Error>> {
    let Some((last, earlier)) = hand_ins.split_last() else {
        return Ok(None);
    };
    if !last.is_submodule || last.deleted.is_some() {
        return Ok(None);
    }
    let flaw = |state: &str, help: &str| {
        Ok(Some(Error::caller(
            format!("the submodule {} {state}", folders::shown(&last.folder)),
            help,
        )))
    };
    let update = "run `git submodule update --init`, or set `submodules: true` in a workflow; \
                  if its repository is out of reach, remove the submodule";
    if !is_checked_out(&last.folder) {
        return flaw("is not checked out", update);
    }
    let git = Git(&last.folder);
    if git.is_shallow()? {
        return flaw(
            "is shallow",
            "run `git fetch --unshallow` in it, or set `fetch-depth: 0` in a workflow",
        );
    }
    // A plain `git pull` leaves a submodule where it was. One that is ahead is an edit like any other.
    let head = git.commit_named(HEAD)?.unwrap_or_default();
    let is_behind = head != last.tree && earlier.iter().any(|hand_in| hand_in.tree == head);
    if is_behind || !is_available(last)? {
        return flaw(
            "is not at the commit that the course's branch names",
            update,
        );
    }
    Ok(None)
}
