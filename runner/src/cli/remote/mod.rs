//! `--remote`: the `client` sends a command through `ssh` with its `view` of the submissions, and
//! gets a `reply`.

pub mod client;
pub mod reply;
pub mod view;
