//! What git says was handed in, and when: each version of each student's folder that has reached
//! the course's branch. `docs/instructors/arrival.md` states the rules for instructors.
//!
//! These rules decide Ranks and deadlines. Their guiding idea is that a student can write any date
//! on their own commits, so work arrives when it reaches the course's branch, at a time that
//! somebody else recorded wherever there is one.
//!
//! `reader` takes each repository through these steps:
//!
//! | Step | Where | What it finds |
//! |---|---|---|
//! | 1 | `course_branch`, `repository`, `reflog` | The course's branch, its commits and reflog |
//! | 2 | `merges` | Which parents of each merge were on the course's branch |
//! | 3 | `landings` | The commits of that branch, each with a time and a place in the order |
//! | 4 | `diffs`, `owners` | Whose folders each commit changed, traced back through moves |
//! | 5 | `versions` | Each student's hand-ins |
//! | 6 | `rewrites`, `submodules` | Their times before a rebase, and whether the sources exist |
//! | 7 | `earlier_classes` | Which hand-ins were an earlier class's |
//!
//! What these steps cannot decide, though a mark depends on it, becomes an [`Ambiguity`].

mod ambiguity;
mod branch_names;
mod collection;
mod course_branch;
mod course_facts;
mod diffs;
mod earlier_classes;
mod graph;
mod hand_in;
mod landings;
mod merge_kind;
mod merges;
mod order;
mod owners;
mod reader;
mod reflog;
mod repository;
mod rewrites;
mod submodules;
#[cfg(test)]
mod testing;
mod versions;

pub use ambiguity::{Ambiguity, ambiguous_move};
pub use collection::HandIns;
pub use course_facts::{CourseFacts, TaskPaths};
pub use hand_in::HandIn;
pub use order::ArrivalOrder;
pub use owners::MOVE_WITHIN;
pub use reader::read;
