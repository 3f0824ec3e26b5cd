//! Joins what the timeline remembers with what git and the disk show now. This is pure.

use jiff::Timestamp;

use super::Version;
use crate::course::{HandIn, HandIns};

pub struct Stored {
    pub versions: Vec<Version>,
    /// No timeline had this entrant, so they are only what records tell.
    pub is_from_records: bool,
}

/// A commit that leaves the sources as a parent had them hands nothing in: they keep that parent's time. Only a pull
/// keeps its own place, since it says which side's sources stand. There is a version for each of `hand_ins`.
pub fn inherit_arrivals(versions: &mut [Version], hand_ins: &[HandIn]) {
    for (at, hand_in) in hand_ins.iter().enumerate() {
        let (earlier, later) = versions.split_at_mut(at);
        let version = &mut later[0];
        let is_parents = |other: &&Version| {
            // A pull may take one side's folder whole.
            (hand_in.is_pull && other.tree == version.tree)
                || other
                    .tree
                    .as_ref()
                    .is_some_and(|tree| hand_in.old_trees.contains(tree))
        };
        if let Some(parent) = earlier
            .iter()
            .rev()
            .filter(is_parents)
            .find(|it| it.source_hash == version.source_hash)
        {
            version.time = parent.time;
            if !hand_in.is_pull {
                version.order = parent.order;
            }
        }
    }
}

/// All of one entrant's versions, in order of arrival. The last has the sources of `present`, if there is a folder.
pub fn reconcile(
    stored: Stored,
    mut committed: Vec<Version>,
    present: Option<Version>,
    git: &HandIns,
    now: Timestamp,
) -> Vec<Version> {
    let mut kept = Vec::new();
    for old in stored.versions {
        let is_in_history = old
            .commit
            .as_ref()
            .is_some_and(|commit| git.has_commit(commit));
        if stored.is_from_records {
            // Git knows better whose folder a commit changed, and when it arrived.
            if committed.is_empty() || !is_in_history {
                kept.push(old);
            }
        } else if let Some(new) = committed.iter_mut().find(|new| new.commit == old.commit) {
            // What was first found holds: another clone lacks the reflog, and a date in the future comes true.
            if new.source_hash == old.source_hash {
                new.time = old.time;
                new.order = old.order;
                new.draft = old.draft;
                new.headers.hash = old.headers.hash;
                new.headers.changed = old.headers.changed;
            }
        } else if !old
            .commit
            .as_ref()
            .is_some_and(|commit| git.is_disowned(commit))
        {
            kept.push(old);
        }
    }
    committed.sort_by_key(|version| version.order);
    // What came after the branch's last version, and is gone again, was taken back: by a reset, or by undoing an edit.
    if let Some((last, present)) = committed.last().zip(present.as_ref())
        && last.source_hash == present.source_hash
        && last.deleted.is_none()
    {
        let taken_back = Vec::from_iter(kept.extract_if(.., |version| version.order >= last.order));
        for old in taken_back {
            hand_on_headers(&old, &mut committed);
        }
    }
    let is_in_git = !committed.is_empty();
    let mut versions = committed;
    versions.extend(kept);
    versions.sort_by_key(|version| version.order);

    match (present, versions.last_mut()) {
        (Some(present), Some(last))
            if last.source_hash == present.source_hash && last.tree.is_none() =>
        {
            last.deleted = None;
        }
        (Some(present), Some(last))
            if last.source_hash == present.source_hash && last.deleted.is_none() => {}
        (Some(mut present), last) => {
            // Another `grade` may have started after this one, and ended before it.
            if let Some(last) = last {
                present.order = present.order.max(last.order);
            }
            versions.push(present);
        }
        // Of a folder that git has, git says when it was deleted.
        (None, Some(last)) if !is_in_git || last.tree.is_none() => {
            last.deleted.get_or_insert(now);
        }
        (None, _) => {}
    }
    versions
}

/// Records go by their sources, so what they were built with must outlast any one version.
fn hand_on_headers(old: &Version, versions: &mut [Version]) {
    for version in versions
        .iter_mut()
        .filter(|it| it.source_hash == old.source_hash && it.headers.hash.is_none())
    {
        version.headers.clone_from(&old.headers);
    }
}
