//! What lets students check their work on the course's GPU, over OpenSSH.
//!
//! A student's runner uses `ssh`. `authorized_keys` has `sshd` start `runner serve` for each student's key. That takes in the
//! `upload`, waits for `admission`, and starts the `job`, here or through Slurm. It ends the job if
//! the `connection` drops. There is no daemon, so all that jobs share is a few locked files.

pub mod admission;
pub mod authorized_keys;
pub mod connection;
pub mod job;
pub mod ssh;
mod upload;

pub use upload::{Upload, require_inside_upload};
