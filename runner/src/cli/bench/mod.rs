//! `runner bench`: the `command` finds what to compare, and `local` compares it on this machine, for
//! its user or for a student who has sent it.

pub mod command;
pub mod local;
mod output_file;
