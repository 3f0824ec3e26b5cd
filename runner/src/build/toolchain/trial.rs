//! A small task with a right solution in each language. If one fails, the machine is at fault.

use super::interface::Toolchain;
use super::opencl::OpenCl;
use crate::build::sources::Sources;
use crate::document::Document;
use crate::error::Result;
use crate::spec::{Language, Task};

const SPEC: &str = include_str!("../../../glue/trial/trial.toml");

/// The trial task, which has an entry for every toolchain.
pub fn trial_task() -> Result<Task> {
    let mut task = Task::load("trial", Document::new("trial.toml", SPEC))?;
    // No spec can have OpenCL beside other languages, since its rule holds for every entry.
    for entry in &mut task.entries {
        if entry.file == OpenCl.trial_solution().name {
            entry.language = Language::OpenCl;
        }
    }
    Ok(task)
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
