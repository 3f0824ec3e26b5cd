use super::Printed;
use crate::course::Course;
use crate::error::Result;
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list`
    task: String,
}

pub fn run(course: &Course, arguments: &Arguments) -> Result<Printed> {
    let task = course.task(&arguments.task)?;
    let limit = course.limits(&task).call().as_secs_f64();
    Ok(Printed::new(
        report::task::handout(&task, limit),
        report::json::task_in_full(&task, limit),
    ))
}
