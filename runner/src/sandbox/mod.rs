//! Runs a compiler or a submission where it can harm nothing and learn nothing.
//! `docs/instructors/sandbox.md` says what is promised.
//!
//! In the runner, a [`Sandbox`] wraps a command in the hidden command of [`confine`], with the
//! rules as its arguments. That child gives up its own rights, and then becomes the program.

// These run in the runner.
mod config;
mod environment;
mod probe;
mod readable;
mod support;

// These run in both.
mod late_filter;
mod separate_users;

// These run in the child, which has no log.
pub mod confine;
mod devices;
mod file_access;
mod namespaces;
mod seccomp;
mod syscalls;

pub use config::{DENIED_FILE_HELP, Sandbox};
pub use environment::{listed_in, without_relative_folders};
pub use late_filter::LateFilter;
pub use readable::{installation, installations_of};
pub use support::SandboxSupport;
