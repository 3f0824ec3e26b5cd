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

/// Lists every task under the course's title, and then the error of each spec that is broken.
pub fn run(course: &Course) -> Result<CommandOutput> {
    let tasks = course.task_list();
    let mut text = String::new();
    if let Some(title) = course.title() {
        text += &escape::terminal_line(title);
    }
    text += &tables::tasks(&tasks.sound);

    let document = ListDocument {
        title: course.title(),
        tasks: tasks.sound.iter().map(TaskJson::from).collect(),
    };
    CommandOutput::new(text, &document)?.with_broken(&tasks.broken)
}
