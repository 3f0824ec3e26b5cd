//! Stops a grading at what git leaves open, unless the ledger or the roster settles it.

use crate::course::{Ambiguity, Course, HandIns, ambiguous_move};
use crate::error::Result;
use crate::ledger::{Assessor, Histories, successors};

/// Refuses to go on while marks in `task` depend on something that git does not tell.
pub(super) fn require_settled(git: &HandIns, task: &str, histories: &Histories) -> Result<()> {
    for ambiguity in git.ambiguities(task) {
        if !is_settled(ambiguity, histories) {
            return Err(ambiguity.error(task));
        }
    }
    Ok(())
}

fn is_settled(ambiguity: &Ambiguity, histories: &Histories) -> bool {
    match ambiguity {
        // Work keeps the arrival that it was given, perhaps in a clone that knew more.
        Ambiguity::Merge { student, tree, .. }
        | Ambiguity::Move {
            to: student, tree, ..
        } => histories.get(student).is_some_and(|history| {
            let mut versions = history.versions.iter();
            versions.any(|version| version.tree.as_ref() == Some(tree))
        }),
        // A class that the ledger has never met loses nothing by being left out.
        Ambiguity::EarlierClass { commits, .. } => histories
            .values()
            .flat_map(|history| &history.versions)
            .filter_map(|version| version.commit.as_ref())
            .all(|commit| !commits.contains(commit)),
    }
}

/// Refuses to go on while two students of the class may be one who has changed groups.
pub(super) fn require_known_moves(
    course: &Course,
    histories: &Histories,
    assessor: &Assessor,
) -> Result<()> {
    let in_class = histories.iter().filter(|(entrant, history)| {
        course.counts(entrant) && !assessor.assess(entrant, history).is_empty()
    });
    match successors::find(in_class, &course.roster) {
        Some(possible) => Err(ambiguous_move(possible.from, possible.to)),
        None => Ok(()),
    }
}
