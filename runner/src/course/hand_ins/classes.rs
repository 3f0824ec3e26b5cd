//! Finds where an earlier class ends, in a repository that is used for one class after another. This is pure.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::Timestamp;

use super::HandIn;
use super::questions::Ambiguity;
use crate::course::Entrant;

type Students = BTreeMap<Entrant, Vec<HandIn>>;

/// One folder may stay, such as the staff's example, for so many that are deleted.
const DELETED_FOR_ONE_LEFT: usize = 10;

/// Takes the hand-ins of earlier classes out of one task. Returns what to ask, should the ledger have any of them.
pub fn remove_earlier(
    students: &mut Students,
    deadline: impl Fn(&Entrant) -> Option<Timestamp>,
) -> Option<Ambiguity> {
    let deletions = BTreeSet::from_iter(
        students
            .values()
            .flatten()
            .filter_map(|hand_in| hand_in.deleted),
    );
    let ended = deletions
        .into_iter()
        .rev()
        .find(|&time| ends_a_class(students, time, &deadline))?;
    let mut commits = HashSet::new();
    for hand_ins in students.values_mut() {
        let earlier = deleted_by(hand_ins, ended);
        commits.extend(hand_ins.drain(..earlier).map(|hand_in| hand_in.commit));
    }
    students.retain(|_, hand_ins| !hand_ins.is_empty());
    Some(Ambiguity::EarlierClass { ended, commits })
}

/// How many of the hand-ins belong to a folder that was deleted by then.
fn deleted_by(hand_ins: &[HandIn], time: Timestamp) -> usize {
    let last = hand_ins
        .iter()
        .rposition(|hand_in| hand_in.deleted.is_some_and(|deleted| deleted <= time));
    last.map_or(0, |last| last + 1)
}

/// No student can delete the others' folders. The staff do so after the deadline to tidy up, and before it to start anew.
fn ends_a_class(
    students: &Students,
    time: Timestamp,
    deadline: impl Fn(&Entrant) -> Option<Timestamp>,
) -> bool {
    let was_deleted = |(_, hand_ins): &(&Entrant, &Vec<HandIn>)| {
        hand_ins.iter().any(|it| it.deleted == Some(time))
    };
    let deleted = Vec::from_iter(
        students
            .iter()
            .filter(was_deleted)
            .map(|(student, _)| student),
    );
    if deleted.len() < 2
        || deleted
            .iter()
            .any(|student| deadline(student).is_some_and(|deadline| deadline < time))
    {
        return false;
    }
    let mut left = 0;
    let mut later = HashSet::new();
    for (student, hand_ins) in students {
        match hand_ins.get(deleted_by(hand_ins, time)) {
            Some(next) if next.time < time => left += 1,
            Some(_) => {
                later.insert(student.name());
            }
            None => {}
        }
    }
    // A few may take the course again. If most come back, it is the same class.
    let returned = deleted
        .iter()
        .filter(|student| later.contains(&student.name()))
        .count();
    let has_newcomer = later.len() > returned;
    left * DELETED_FOR_ONE_LEFT <= deleted.len() && returned * 2 <= deleted.len() && has_newcomer
}
