//! `runner list`: lists the course's tasks.

use serde::Serialize;

use super::output::CommandOutput;
use crate::course::Course;
use crate::error::Result;
use crate::report::json::TaskJson;
use crate::report::{escape, tables};

#[derive(Serialize)]
struct ListDocument<'a> {
    title: Option<&'a str>,
    tasks: Vec<TaskJson<'a>>,
}

/// Lists every task under the course's title.
pub fn run(course: &Course) -> Result<CommandOutput> {
    let tasks = course.tasks()?;
    let mut text = String::new();
    if let Some(title) = course.title() {
        text += &escape::terminal_line(title);
    }
    text += &tables::tasks(&tasks);

    let document = ListDocument {
        title: course.title(),
        tasks: tasks.iter().map(TaskJson::from).collect(),
    };
    CommandOutput::new(text, &document)
}
