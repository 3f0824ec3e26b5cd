//! What git leaves open, though marks depend on it.

use std::collections::HashSet;

use jiff::Timestamp;

use crate::course::entrant::Entrant;
use crate::error::Error;

/// How many digits of a commit's hash a message gives.
const SHOWN_HASH_DIGITS: usize = 12;

/// Something in the history that could mean two things. `grade` stops at it, and names the setting
/// that decides it, unless the ledger already has the answer.
pub enum Ambiguity {
    /// Nothing shows whether a merge was a pull or a hand-in.
    Merge {
        /// The hash of the merge commit.
        hash: String,
        /// A student whose mark depends on the answer.
        student: Entrant,
        /// What the merge put into the student's folder.
        tree: String,
    },
    /// In a commit that changed several students' work, a folder was deleted, and one with its name
    /// and other contents was added in another group. It could be a namesake's.
    Move {
        /// The owner of the deleted folder.
        from: Entrant,
        /// The owner of the added folder.
        to: Entrant,
        /// What the added folder holds.
        tree: String,
    },
    /// A class's folders were deleted together, and other students handed in later.
    EarlierClass {
        /// When the folders were deleted.
        ended: Timestamp,
        /// The commits that handed the deleted folders in.
        commits: HashSet<String>,
    },
}

impl Ambiguity {
    /// The error that tells the instructor what to decide about `task`, and how.
    pub fn error(&self, task: &str) -> Error {
        match self {
            Self::Merge { hash, student, .. } => ambiguous_merge(task, hash, student),
            Self::Move { from, to, .. } => ambiguous_move(from, to),
            Self::EarlierClass { ended, .. } => possible_earlier_class(task, *ended),
        }
    }
}

fn ambiguous_merge(task: &str, hash: &str, student: &Entrant) -> Error {
    let hash = &hash[..hash.len().min(SHOWN_HASH_DIGITS)];
    let name = student.name();
    Error::caller(
        format!(
            "git cannot tell when `{name}`'s `{task}` arrived: with the merge {hash}, or before it"
        ),
        format!(
            "in course.toml, set `merges.{hash}` to \"hand-in\" if that merge took the work in, \
             or to \"pull\" if it only joined two copies of the course's branch"
        ),
    )
}

/// The error for two folders that are either one student's, who moved, or two namesakes'.
pub fn ambiguous_move(from: &Entrant, to: &Entrant) -> Error {
    let name = to.name();
    let old = from.group().unwrap_or_default();
    let new = to.group().unwrap_or_default();
    Error::caller(
        format!("nothing shows whether `{name}` moved from `{old}` to `{new}`, or is two students"),
        format!(
            "in course.toml's roster, give `{name}` the group `{new}` and the alias \
             `{old}/{name}`; or list that name twice, once with each group"
        ),
    )
}

fn possible_earlier_class(task: &str, ended: Timestamp) -> Error {
    Error::caller(
        format!(
            "the folders of `{task}` were deleted at {ended}, and new students have handed in since"
        ),
        format!(
            "if the deleted ones were an earlier class's, set `begins = {ended}` in course.toml; \
             if they are to keep their Ranks, set `begins` to the course's first day"
        ),
    )
}
