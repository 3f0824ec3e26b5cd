//! What a pull request changes, and whether its author may change that.

pub use super::pr_change::PullRequest;
pub use super::pr_gate::{ChangedSubmission, Inspection};
