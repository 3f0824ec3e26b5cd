//! What git leaves open, though marks depend on it. `grade` stops at such a question, and names the setting that answers it.

use std::collections::HashSet;

use jiff::Timestamp;

use super::layout::Owner;
use crate::course::Entrant;
use crate::error::Error;

pub enum Ambiguity {
    /// Nothing shows whether a merge was a pull or a hand-in. `tree` is what it put into the student's folder.
    Merge {
        hash: String,
        student: Entrant,
        tree: String,
    },
    /// One of many changes in a commit: a folder went, and one with its name and other contents came in another group.
    Move {
        from: Entrant,
        to: Entrant,
        tree: String,
    },
    /// A class's folders were deleted together, and others came later. `commits` handed the deleted ones in.
    EarlierClass {
        ended: Timestamp,
        commits: HashSet<String>,
    },
}

/// A move that nothing proves, as the layout finds it.
#[derive(Clone)]
pub struct UnprovenMove {
    pub from: Owner,
    pub to: Owner,
    pub tree: String,
}

impl Ambiguity {
    pub fn error(&self, task: &str) -> Error {
        match self {
            Self::Merge { hash, student, .. } => {
                let hash = &hash[..hash.len().min(12)];
                Error::caller(
                    format!(
                        "git cannot tell when `{}`'s `{task}` arrived: with the merge {hash}, or before it",
                        student.name()
                    ),
                    format!(
                        "in course.toml, set `merges.{hash}` to \"hand-in\" if that merge took the work in, \
                         or to \"pull\" if it only joined two copies of the course's branch"
                    ),
                )
            }
            Self::Move { from, to, .. } => ambiguous_move(from, to),
            Self::EarlierClass { ended, .. } => Error::caller(
                format!(
                    "the folders of `{task}` were deleted at {ended}, and new students have handed in since"
                ),
                format!(
                    "if the deleted ones were an earlier class's, set `begins = {ended}` in course.toml; \
                     if they are to keep their Ranks, set `begins` to the course's first day"
                ),
            ),
        }
    }
}

pub fn ambiguous_move(from: &Entrant, to: &Entrant) -> Error {
    let name = to.name();
    let old = from.group().unwrap_or_default();
    let new = to.group().unwrap_or_default();
    Error::caller(
        format!("nothing shows whether `{name}` moved from `{old}` to `{new}`, or is two students"),
        format!(
            "in course.toml's roster, give `{name}` the group `{new}` and the alias `{old}/{name}`; \
                         or list that name twice, once with each group"
        ),
    )
}
