//! Finds two students of one name who may be one who has changed groups. This is pure.

use std::collections::HashMap;

use jiff::Timestamp;

use super::{History, Version};
use crate::course::{Entrant, MOVE_WITHIN, Roster};

/// One whose folder is gone and one who may have taken its place, unless the roster says that they are two.
pub fn find<'a>(
    students: impl Iterator<Item = (&'a Entrant, &'a History)>,
    roster: &Roster,
) -> Option<(&'a Entrant, &'a Entrant)> {
    let students = Vec::from_iter(students.filter(|(entrant, _)| entrant.group().is_some()));
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for &(student, history) in &students {
        by_name
            .entry(student.name())
            .or_default()
            .push((student, history));
    }
    students.into_iter().find_map(|(from, old)| {
        let deleted = deletion(&old.versions)?;
        let successors = by_name[&from.name()].iter().filter(|(to, new)| {
            !roster.are_namesakes(from, to) && may_follow(&old.versions, deleted, &new.versions)
        });
        // A student who has moved twice is in the last group.
        let (to, _) =
            successors.max_by_key(|(_, new)| deletion(&new.versions).unwrap_or(Timestamp::MAX))?;
        Some((from, *to))
    })
}

fn deletion(versions: &[Version]) -> Option<Timestamp> {
    versions.last()?.deleted
}

/// Folders that stood side by side with different work in them are two students'.
fn may_follow(old: &[Version], deleted: Timestamp, new: &[Version]) -> bool {
    let outlasts = deletion(new).is_none_or(|time| time > deleted);
    let came_after = new
        .first()
        .is_some_and(|first| deleted.duration_since(first.time) <= MOVE_WITHIN);
    let held_the_same = new.iter().any(|version| {
        old.iter()
            .any(|other| other.source_hash == version.source_hash)
    });
    outlasts && (came_after || held_the_same)
}
