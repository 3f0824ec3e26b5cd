//! Recognises a move to another group that took two commits, as it does on GitHub's web pages: one
//! deletes the folder, and another adds it, in either order.

use std::collections::HashMap;

use jiff::SignedDuration;

use super::changes::{ChangesByStudent, FolderChange};
use super::moves::Moves;
use super::owner::{FolderOwner, StudentTask};
use crate::course::hand_ins::landings::Landing;
use crate::course::roster::Roster;

/// How far apart the two halves of a move may be. Two namesakes' folders can be equal, as copies
/// of the starter, but they hardly come and go at the same time.
pub const MOVE_WITHIN: SignedDuration = SignedDuration::from_hours(1);

/// Gives the changes to each deleted folder to the student whose first folder, with the same name
/// and contents, was added in another group at about that time.
pub fn join_transfers(
    changes: &mut ChangesByStudent,
    moves: &mut Moves,
    landings: &[Landing],
    roster: &Roster,
) {
    let departed = departed_latest_first(changes);
    if departed.is_empty() {
        return;
    }
    let mut by_name: HashMap<String, Vec<StudentTask>> = HashMap::new();
    for work in changes.keys() {
        let same_name = by_name.entry(work.student.name()).or_default();
        same_name.push(work.clone());
    }

    for old in departed {
        let Some(last) = changes.get(&old).and_then(|changes| changes.last()) else {
            continue;
        };
        let is_destination = |new: &&StudentTask| {
            let first = changes.get(*new).and_then(|changes| changes.first());
            new.task == old.task
                && new.student != old.student
                && !roster.are_namesakes(&old.student, &new.student)
                && first.is_some_and(|first| is_transfer(last, first, landings))
        };
        let same_name = &by_name[&old.student.name()];
        let Some(new) = same_name.iter().filter(is_destination).min() else {
            continue;
        };

        moves.redirect(owner(&old, &last.spelling), owner(new, &last.spelling));
        if let Some(moved) = changes.remove(&old) {
            let joined = changes.entry(new.clone()).or_default();
            joined.extend(moved);
            joined.sort_by_key(|change| change.landing);
        }
    }
}

/// The students whose last change deleted their folder. The latest comes first, so that a student
/// who has moved twice ends in their last group.
fn departed_latest_first(changes: &ChangesByStudent) -> Vec<StudentTask> {
    let mut by_landing = Vec::new();
    for (work, changes) in changes {
        if let Some(last) = changes.last()
            && last.new_tree.is_none()
        {
            by_landing.push((last.landing, work));
        }
    }
    by_landing.sort();
    let latest_first = by_landing.into_iter().rev();
    latest_first.map(|(_, work)| work.clone()).collect()
}

/// Whether one student's `last` change deletes just what another's `first` adds, at about its time.
fn is_transfer(last: &FolderChange, first: &FolderChange, landings: &[Landing]) -> bool {
    let deleted_at = landings[last.landing].time;
    let added_at = landings[first.landing].time;
    last.new_tree.is_none()
        && last.old_tree == first.new_tree
        && deleted_at.duration_since(added_at).abs() <= MOVE_WITHIN
}

fn owner(work: &StudentTask, spelling: &str) -> FolderOwner {
    FolderOwner {
        task: work.task.clone(),
        group: work.student.group().unwrap_or_default().into(),
        spelling: spelling.into(),
    }
}
