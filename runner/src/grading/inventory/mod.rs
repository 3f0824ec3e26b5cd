//! Takes stock of what has been handed in for a task, on disk, in git and through `collect`, and
//! brings the task's timeline up to date with it.

mod collected;
mod edits;
mod headers;
mod moves;
mod snapshots;
mod stock;
mod timeline_update;
mod uploads;

pub use snapshots::Snapshots;
pub use stock::Inventory;
pub use timeline_update::TimelineUpdate;
