//! The command line: a file for each command, and the only code that prints.
//!
//! `app` parses the arguments and calls the command's `run`, which returns a `CommandOutput`.

mod app;
mod bench;
mod cache;
mod caller;
mod check;
mod collect;
mod completions;
mod contenders;
mod course_tables;
mod doctor;
mod feedback;
mod format;
mod global;
mod grade;
mod gradebook;
mod gradescope;
mod handout;
mod history;
mod import;
mod init;
mod learner;
mod lint;
mod list;
mod locate;
mod log;
mod new;
mod new_task;
mod output;
mod output_folder;
mod pr;
mod progress;
mod remote;
mod report;
mod roster;
mod run;
mod scaffold;
mod schema;
mod server;
mod show;
mod similar;
mod tasks;
mod unfinished;
mod watch;

pub use app::main;
