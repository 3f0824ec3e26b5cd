//! The course's side of `--remote`. The line that `authorize` wrote has `sshd` start `serve`, which
//! reads the `request`, and has a `job` do the work.

pub mod authorize;
pub mod job;
mod request;
pub mod serve;
