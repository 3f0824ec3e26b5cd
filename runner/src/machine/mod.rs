//! The computer that the runner is on: its folders, locks, processes and capacity.
//!
//! Every program that the runner starts goes through [`spawn`], which logs it. One that must be
//! stopped, limited or timed out runs as a [`process::ProcessGroup`].

pub mod bandwidth;
pub mod cache_folder;
pub mod capacity;
pub mod cgroup;
pub mod folders;
pub mod lock;
pub mod process;
mod scratch;
pub mod slurm;
pub mod spawn;
pub mod usage;
pub mod users;
