//! `runner show`: prints a task's handout.

use super::output::CommandOutput;
use crate::course::Course;
use crate::error::Result;
use crate::report::handout;
use crate::report::json::TaskDetailsJson;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list`
    task: String,
}

/// Describes the task that `arguments` name.
pub fn run(course: &Course, arguments: &Arguments) -> Result<CommandOutput> {
    let task = course.task(&arguments.task)?;
    let call_limit = course.limits(&task).call().as_secs_f64();
    let scoring = course.scoring(&task);
    CommandOutput::new(
        handout::render(&task, &scoring, call_limit),
        &TaskDetailsJson::new(&task, &scoring, call_limit),
    )
}
