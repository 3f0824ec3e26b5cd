//! Child processes that cannot signal the runner's group, flood its memory or outlive it.
//!
//! [`run`] takes a tool to its end. A [`ProcessGroup`] is for a child that the runner talks to.

mod forwarding;
mod group;
mod job;
mod output;
mod own_binary;
mod to_completion;

pub use forwarding::SignalForwarding;
pub use group::ProcessGroup;
pub use job::{Job, JobLimits};
pub use output::NewOutput;
pub use own_binary::{find_libraries_in, own_command};
pub use to_completion::{FinishedProcess, run};
