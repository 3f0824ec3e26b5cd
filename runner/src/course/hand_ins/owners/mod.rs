//! Whose folder each commit changed, in terms of today's tasks, groups and names.
//!
//! Git records no moves, and over a term students change groups, and folders and groups are
//! renamed. Only today's layout is known, so the branch is walked from its tip back to its start.
//! Each commit that deletes one folder and adds another may show a move, and what it shows then
//! holds for all commits before it.

mod changes;
mod layout;
mod moves;
mod owner;
mod renames;
#[cfg(test)]
mod tests;
mod tracker;
mod transfers;

pub use changes::{FolderChange, trace_changes};
pub use layout::FolderLayout;
pub use moves::Moves;
pub use owner::{FolderOwner, StudentTask};
pub use tracker::{NewWork, OwnerTracker, UnprovenMove};
pub use transfers::{MOVE_WITHIN, join_transfers};
