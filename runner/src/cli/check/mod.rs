//! `runner check`: the `command` finds the submission, and `local` checks it on this machine, for
//! its user or for a student who has sent it.

pub mod command;
pub mod local;
