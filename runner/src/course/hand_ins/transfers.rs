//! A move to another group that took two commits, as it does on a web page. This is pure.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use jiff::{SignedDuration, Timestamp};

use super::HandIn;
use super::branch::Landing;
use super::folders::{Change, Changes};
use super::layout::{Moves, Owner};
use super::questions::Question;
use crate::course::Entrant;
use crate::course::roster::Roster;

/// Two namesakes' folders can be alike, as copies of the starter. But they hardly come and go at the same time.
const WITHIN: SignedDuration = SignedDuration::from_hours(1);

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
        by_name.entry((task.clone(), student.name())).or_default().push(student.clone());
    }

    // The latest first, so that a student who has moved twice ends in the last group.
    departures.sort();
    for (_, task, old) in departures.into_iter().rev() {
        let of = |student: &Entrant| changes.get(&(task.clone(), student.clone()));
        let Some(gone) = of(&old).and_then(|theirs| theirs.last()) else { continue };
        let is_successor = |new: &&Entrant| {
            let came = of(new).and_then(|theirs| theirs.first());
            **new != old && !roster.are_namesakes(&old, new) && came.is_some_and(|it| is_move(gone, it, landings))
        };
        let Some(new) = by_name[&(task.clone(), old.name())].iter().filter(is_successor).min() else { continue };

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
    let between = landings[gone.landing].time.duration_since(landings[came.landing].time).abs();
    gone.tree.is_none() && gone.old_tree == came.tree && between <= WITHIN
}

/// Asks about each folder that `join` left alone, though a folder of its name has held the same and has outlasted it.
pub fn unproven(students: &BTreeMap<Entrant, Vec<HandIn>>, roster: &Roster) -> Vec<Question> {
    let groups = BTreeSet::from_iter(students.keys().filter_map(Entrant::group));
    let mut questions = Vec::new();
    for (from, theirs) in students {
        let Some(deleted) = theirs.last().and_then(|last| last.deleted) else { continue };
        if roster.begins.is_some_and(|begins| deleted <= begins) {
            continue;
        }
        let in_group =
            |&group: &&str| students.get_key_value(&Entrant::Student { group: group.into(), name: from.name() });
        let successors = groups.iter().filter_map(in_group).filter(|(to, others)| {
            end_of(others) > deleted
                && others.iter().any(|other| theirs.iter().any(|own| own.tree == other.tree))
                && !roster.are_namesakes(from, to)
        });
        if let Some((to, _)) = successors.max_by_key(|(_, others)| end_of(others)) {
            questions.push(Question::Copy { from: from.clone(), to: to.clone() });
        }
    }
    questions
}

fn end_of(hand_ins: &[HandIn]) -> Timestamp {
    hand_ins.last().and_then(|last| last.deleted).unwrap_or(Timestamp::MAX)
}
