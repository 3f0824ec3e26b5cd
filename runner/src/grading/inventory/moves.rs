//! Recognises a student's folder that has moved to another group with no commit to show it.

use std::collections::{BTreeMap, HashMap};

use crate::course::{Entrant, Roster};

/// A student whose folder has moved.
pub(super) struct FolderMove {
    /// Who the student was.
    pub from: Entrant,
    /// Who the student is now.
    pub to: Entrant,
}

/// The students of one name whose folders have vanished or appeared.
#[derive(Default)]
struct SameName<'e> {
    vanished: Vec<&'e Entrant>,
    appeared: Vec<&'e Entrant>,
}

/// Takes it for a move where just one student of a name has vanished and just one has appeared.
/// Returns who each was, by who they are now.
pub(super) fn former_identities<'e>(
    roster: &Roster,
    vanished: impl IntoIterator<Item = &'e Entrant>,
    appeared: impl IntoIterator<Item = &'e Entrant>,
) -> BTreeMap<Entrant, Entrant> {
    let is_student = |entrant: &&Entrant| entrant.group().is_some();
    let mut by_name = HashMap::<String, SameName>::new();
    for old in vanished.into_iter().filter(is_student) {
        by_name.entry(old.name()).or_default().vanished.push(old);
    }
    for new in appeared.into_iter().filter(is_student) {
        by_name.entry(new.name()).or_default().appeared.push(new);
    }

    let mut former = BTreeMap::new();
    for students in by_name.values() {
        if let [old] = students.vanished[..]
            && let [new] = students.appeared[..]
            && !roster.are_namesakes(old, new)
        {
            former.insert(new.clone(), old.clone());
        }
    }
    former
}
