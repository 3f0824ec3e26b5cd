//! Runs a task's generator, reference and checker, in the sandbox.
//!
//! A *host* is a process that has loaded one program. It forks for each call, so no call can leave
//! anything for the next, and a call costs a millisecond and not a new sandbox.

mod failure;
mod host;
pub(super) mod protocol;
mod runner;

pub use protocol::PROGRAM_HOST_COMMAND;
pub use runner::HostPool;
