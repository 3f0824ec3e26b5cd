//! The two ways to say whose work a folder holds: as its path spells it, and as the roster does.

use crate::course::entrant::Entrant;

/// The task, the group and the name that the path of a student's folder gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FolderOwner {
    /// The task's name.
    pub task: String,
    /// The name of the group's folder.
    pub group: String,
    /// The folder's own name, which may be an alias of the student's.
    pub spelling: String,
}

impl FolderOwner {
    /// The student as the path spells them, before the roster resolves any alias.
    pub fn as_spelt(&self) -> Entrant {
        Entrant::student(&self.group, &self.spelling)
    }
}

/// One student's work on one task, whichever of their folders it is in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StudentTask {
    /// The task's name.
    pub task: String,
    /// The student, as the roster knows them.
    pub student: Entrant,
}
