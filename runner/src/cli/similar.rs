use super::{Printed, report};
use crate::course::Course;
use crate::error::Result;
use crate::report::similar;
use crate::similarity;

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from `runner list` [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// How much of the shorter submission must be in the other
    #[arg(long, value_name = "PERCENT", default_value_t = 70, value_parser = clap::value_parser!(u8).range(1..=100))]
    threshold: u8,
    /// How many pairs to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
}

pub fn run(course: &Course, arguments: &Arguments) -> Result<Printed> {
    course.require_existing()?;
    let tasks = report::chosen_tasks(course, &arguments.tasks)?;
    let found = similarity::find(
        course,
        &tasks,
        f32::from(arguments.threshold) / 100.0,
        arguments.top,
    )?;
    Ok(Printed::new(similar::render(&found), similar::json(&found)))
}
