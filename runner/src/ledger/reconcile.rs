//! Joins what the timeline remembers with what git and the disk show now. This is pure.

use jiff::Timestamp;

use super::history::History;
use super::version::Version;
use crate::course::{HandIn, HandIns};

/// What git and the disk show of one entrant now.
pub struct Observed {
    /// A version for each of the entrant's hand-ins in git.
    pub committed: Vec<Version>,
    /// The folder on disk, as a version that is not committed, if there is a folder.
    pub on_disk: Option<Version>,
}

/// Gives each version that leaves the sources as a parent commit had them that parent's arrival,
/// since it hands nothing in. There is one of `versions` for each of `hand_ins`.
pub fn inherit_arrivals(versions: &mut [Version], hand_ins: &[HandIn]) {
    for (index, hand_in) in hand_ins.iter().enumerate() {
        let (earlier, later) = versions.split_at_mut(index);
        let version = &mut later[0];
        let Some(parent) = earlier
            .iter()
            .rfind(|other| is_parent(other, version, hand_in) && other.has_same_sources(version))
        else {
            continue;
        };
        version.time = parent.time;
        // A pull keeps its own place in the order, since it says which side's sources stand.
        if !hand_in.is_pull {
            version.order = parent.order;
        }
    }
}

/// Whether `earlier` is the folder as it was in a parent of `hand_in`, which made `version`.
fn is_parent(earlier: &Version, version: &Version, hand_in: &HandIn) -> bool {
    // A pull may take one side's folder whole.
    if hand_in.is_pull && earlier.tree == version.tree {
        return true;
    }
    let tree = earlier.tree.as_ref();
    tree.is_some_and(|tree| hand_in.old_trees.contains(tree))
}

/// Brings the versions of `history` up to date with what is `observed`. Afterwards they are in
/// order of arrival, and the last has the sources on disk, if there are any.
pub fn update_versions(history: &mut History, observed: Observed, git: &HandIns, now: Timestamp) {
    let mut committed = observed.committed;
    let stored = std::mem::take(&mut history.versions);
    let mut only_stored = if history.is_from_records {
        inferred_versions_to_keep(stored, &committed, git)
    } else {
        match_with_commits(stored, &mut committed, git)
    };
    committed.sort_by_key(|version| version.order);
    if let Some(on_disk) = &observed.on_disk {
        drop_taken_back(&mut only_stored, &mut committed, on_disk);
    }

    let is_in_git = !committed.is_empty();
    let mut versions = committed;
    versions.extend(only_stored);
    versions.sort_by_key(|version| version.order);

    if let Some(on_disk) = observed.on_disk {
        end_with(&mut versions, on_disk);
    } else if let Some(last) = versions.last_mut() {
        // Of a folder that git has, git says when it was deleted.
        if !is_in_git || last.tree.is_none() {
            last.deleted.get_or_insert(now);
        }
    }
    history.versions = versions;
    history.is_from_records = false;
}

/// Of versions that only records tell of, those that git has no word on. Git knows better whose
/// folder a commit changed, and when it arrived.
fn inferred_versions_to_keep(
    mut inferred: Vec<Version>,
    committed: &[Version],
    git: &HandIns,
) -> Vec<Version> {
    if !committed.is_empty() {
        inferred.retain(|version| {
            let commit = version.commit.as_ref();
            !commit.is_some_and(|commit| git.has_commit(commit))
        });
    }
    inferred
}

/// Copies what is `stored` of each commit into its `committed` version. Returns the stored
/// versions that git lacks, but for those whose commit it has disowned.
fn match_with_commits(
    stored: Vec<Version>,
    committed: &mut [Version],
    git: &HandIns,
) -> Vec<Version> {
    let mut only_stored = Vec::new();
    for old in stored {
        let Some(new) = committed.iter_mut().find(|new| new.commit == old.commit) else {
            let commit = old.commit.as_ref();
            if !commit.is_some_and(|commit| git.was_never_on_branch(commit)) {
                only_stored.push(old);
            }
            continue;
        };
        // What was first found holds: another clone lacks the reflog, and a date in the future
        // comes true.
        if new.has_same_sources(&old) {
            new.time = old.time;
            new.order = old.order;
            new.draft = old.draft;
            new.headers.hash = old.headers.hash;
            new.headers.changed = old.headers.changed;
        }
    }
    only_stored
}

/// If the disk has the branch's last version, whatever came after that version was taken back: by
/// a reset, or by undoing an edit.
fn drop_taken_back(only_stored: &mut Vec<Version>, committed: &mut [Version], on_disk: &Version) {
    let Some(last) = committed.last() else {
        return;
    };
    if !last.has_same_sources(on_disk) || last.deleted.is_some() {
        return;
    }
    let last_order = last.order;
    for taken_back in only_stored.extract_if(.., |version| version.order >= last_order) {
        // Records go by their sources, so what they were built with must outlast any one version.
        for version in committed.iter_mut() {
            if version.has_same_sources(&taken_back) && version.headers.hash.is_none() {
                version.headers.clone_from(&taken_back.headers);
            }
        }
    }
}

/// Sees that the last of `versions` has the sources of `on_disk`, and is not deleted.
fn end_with(versions: &mut Vec<Version>, mut on_disk: Version) {
    if let Some(last) = versions.last_mut() {
        // Sources that were never committed keep their arrival when their folder comes back.
        if last.has_same_sources(&on_disk) && (last.tree.is_none() || last.deleted.is_none()) {
            last.deleted = None;
            return;
        }
        // Another `grade` may have started after this one, and ended before it.
        on_disk.order = on_disk.order.max(last.order);
    }
    versions.push(on_disk);
}
