//! Finds two students of one name who may be one student who has changed groups. This is pure.

use std::collections::HashMap;

use jiff::Timestamp;

use super::history::History;
use crate::course::{Entrant, MOVE_WITHIN, Roster};

/// A student whose folder is gone, and one of the same name whose folder may have replaced it.
pub struct PossibleMove<'a> {
    /// The student whose folder is gone.
    pub from: &'a Entrant,
    /// The student in the other group.
    pub to: &'a Entrant,
}

/// The first possible move among `entrants`, unless the roster says that they are two students.
pub fn find<'a>(
    entrants: impl Iterator<Item = (&'a Entrant, &'a History)>,
    roster: &Roster,
) -> Option<PossibleMove<'a>> {
    let students: Vec<_> = entrants
        .filter(|(entrant, _)| entrant.group().is_some())
        .collect();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for &(student, history) in &students {
        let of_name = by_name.entry(student.name()).or_default();
        of_name.push((student, history));
    }

    for (from, old) in students {
        let Some(deleted) = deletion_time(old) else {
            continue;
        };
        // A student who has moved twice is in the last group.
        let successor = by_name[&from.name()]
            .iter()
            .filter(|(to, new)| !roster.are_namesakes(from, to) && may_follow(old, deleted, new))
            .max_by_key(|(_, new)| deletion_time(new).unwrap_or(Timestamp::MAX));
        if let Some(&(to, _)) = successor {
            return Some(PossibleMove { from, to });
        }
    }
    None
}

fn deletion_time(history: &History) -> Option<Timestamp> {
    history.versions.last()?.deleted
}

/// Whether the folder `new` may have replaced `old`, which was `deleted`. Folders that stood side
/// by side with different work in them are two students'.
fn may_follow(old: &History, deleted: Timestamp, new: &History) -> bool {
    let outlasts = deletion_time(new).is_none_or(|time| time > deleted);
    let came_after = new
        .versions
        .first()
        .is_some_and(|first| deleted.duration_since(first.time) <= MOVE_WITHIN);
    let held_same_sources = new.versions.iter().any(|version| {
        old.versions
            .iter()
            .any(|other| other.has_same_sources(version))
    });
    outlasts && (came_after || held_same_sources)
}
