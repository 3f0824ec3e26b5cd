//! `runner grade`: checks and times whatever changed, records it, and rewrites the tables.

mod command;
mod results;
mod slurm;

pub use command::{Arguments, run};
