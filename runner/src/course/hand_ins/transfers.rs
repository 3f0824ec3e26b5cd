//! A move to another group that took two commits, as it does on a web page. This is pure.

use std::collections::HashMap;

use jiff::SignedDuration;

use super::branch::Landing;
use super::folders::{Change, Changes};
use super::layout::{Moves, Owner};
use crate::course::Entrant;
use crate::course::roster::Roster;

/// Two namesakes' folders can be alike, as copies of the starter. But they hardly come and go at the same time.
pub const MOVE_WITHIN: SignedDuration = SignedDuration::from_hours(1);

/// Gives the changes to a folder that went to the student whose folder, of the same name and contents, came about then.
pub fn join(changes: &mut Changes, moves: &mut Moves, landings: &[Landing], roster: &Roster) {
    let mut departures = Vec::new();
    for ((task, student), theirs) in changes.iter() {
        if let Some(last) = theirs.last().filter(|last| last.tree.is_none()) {
            departures.push((last.landing, task.clone(), student.clone()));
        }
    }
    if departures.is_empty() {
        return;
    }
    let mut by_name = HashMap::<_, Vec<Entrant>>::new();
    for (task, student) in changes.keys() {
        by_name
            .entry((task.clone(), student.name()))
            .or_default()
            .push(student.clone());
    }

    // The latest first, so that a student who has moved twice ends in the last group.
    departures.sort();
    for (_, task, old) in departures.into_iter().rev() {
        let of = |student: &Entrant| changes.get(&(task.clone(), student.clone()));
        let Some(gone) = of(&old).and_then(|theirs| theirs.last()) else {
            continue;
        };
        let is_successor = |new: &&Entrant| {
            let came = of(new).and_then(|theirs| theirs.first());
            **new != old
                && !roster.are_namesakes(&old, new)
                && came.is_some_and(|it| is_move(gone, it, landings))
        };
        let Some(new) = by_name[&(task.clone(), old.name())]
            .iter()
            .filter(is_successor)
            .min()
        else {
            continue;
        };

        let owner = |student: &Entrant| Owner {
            task: task.clone(),
            group: student.group().unwrap_or_default().into(),
            spelling: gone.spelling.clone(),
        };
        moves.redirect(owner(&old), &owner(new));
        let moved = changes.remove(&(task.clone(), old)).unwrap_or_default();
        let joined = changes.entry((task, new.clone())).or_default();
        joined.extend(moved);
        joined.sort_by_key(|change| change.landing);
    }
}

fn is_move(gone: &Change, came: &Change, landings: &[Landing]) -> bool {
    let between = landings[gone.landing]
        .time
        .duration_since(landings[came.landing].time)
        .abs();
    gone.tree.is_none() && gone.old_tree == came.tree && between <= MOVE_WITHIN
}
