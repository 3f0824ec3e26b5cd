//! A small task with a right solution in each language. If one fails, the machine is at fault.

use super::interface::Toolchain;
use crate::build::sources::Sources;
use crate::document::Document;
use crate::error::Result;
use crate::spec::Task;

const SPEC: &str = include_str!("../../../glue/trial/trial.toml");

/// The trial task, which has an entry for every toolchain.
pub fn trial_task() -> Result<Task> {
    Task::load("trial", Document::new("trial.toml", SPEC))
}

/// The solution of `toolchain` to `task`, which must come from [`trial_task`].
pub fn trial_sources<'t>(task: &'t Task, toolchain: &dyn Toolchain) -> Sources<'t> {
    let solution = toolchain.trial_solution();
    let entry = task
        .entries
        .iter()
        .find(|entry| entry.file == solution.name)
        .expect("the trial task has an entry for every toolchain");
    Sources::of_text(entry, solution.text)
}
