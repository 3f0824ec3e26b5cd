//! `runner grade`: examines what has changed in a task, and records it in the ledger.
//!
//! [`Grader`] takes these steps for each task:
//!
//! 1. `destination` chooses the ledger, and `locked_ledger` opens it.
//! 2. `ambiguities` stops at what git leaves open, and the inventory updates the timeline.
//! 3. `due` says which versions need examining, and `task_grading` sends them down the pipeline.
//! 4. `recorder` stores each round and each outcome as it comes.
//! 5. `results` gathers what is to be shown.

mod ambiguities;
mod destination;
mod due;
mod grader;
mod locked_ledger;
mod recorder;
mod redaction;
mod results;
mod task_grading;
mod task_view;

pub use destination::Provisional;
pub use grader::{GradeOptions, Grader};
pub use results::{GradedSubmission, TaskResults};
