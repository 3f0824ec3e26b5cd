//! `runner similar`: finds near-identical submissions.

use super::output::CommandOutput;
use super::tasks;
use crate::course::Course;
use crate::error::Result;
use crate::report::json::SimilaritiesJson;
use crate::report::similar;
use crate::similarity;

#[derive(clap::Args)]
pub struct Arguments {
    /// Names from `runner list` [default: every task]
    #[arg(value_name = "TASK")]
    tasks: Vec<String>,
    /// How much of the shorter submission must be in the other
    #[arg(long, value_name = "PERCENT", default_value_t = 70)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=100))]
    threshold: u8,
    /// How many pairs to show
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
}

/// Lists the pairs of students whose submissions are most alike, with the evidence.
pub fn run(course: &Course, arguments: &Arguments) -> Result<CommandOutput> {
    course.require_existing()?;
    let tasks = tasks::chosen(course, &arguments.tasks)?;
    let threshold = f32::from(arguments.threshold) / 100.0;
    let similarities = similarity::find(course, &tasks, threshold, arguments.top)?;
    CommandOutput::new(
        similar::render(&similarities),
        &SimilaritiesJson::from(&similarities),
    )
}
