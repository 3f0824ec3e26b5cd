//! The computer that the runner is on: its folders, locks, processes and capacity.

pub mod bandwidth;
pub mod capacity;
pub mod cgroup;
pub mod folders;
pub mod lock;
pub mod process;
mod scratch;
pub mod slurm;
pub mod spawn;
pub mod usage;
