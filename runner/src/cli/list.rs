//! `runner list`: lists the course's tasks.

use serde::Serialize;

use super::learner;
use super::output::CommandOutput;
use crate::course::Course;
use crate::error::Result;
use crate::report::json::TaskJson;
use crate::report::{escape, tables};

#[derive(Serialize)]
struct ListDocument<'a> {
    title: Option<&'a str>,
    tasks: Vec<ListedTask<'a>>,
    /// The first task that the user has not passed.
    next: Option<&'a str>,
}

#[derive(Serialize)]
struct ListedTask<'a> {
    #[serde(flatten)]
    task: TaskJson<'a>,
    passed: bool,
}

/// Lists every task under the course's title, and then the error of each spec that is broken.
pub fn run(course: &Course) -> Result<CommandOutput> {
    let tasks = course.lessons();
    let learner = learner::with_graded_passes(course, &tasks.sound);
    let mut text = String::new();
    if let Some(title) = course.title() {
        text += &escape::terminal_line(title);
    }
    text += &tables::tasks(&tasks.sound, &learner);
    text += &escape::terminal_line(&learner::next_step(&learner, &tasks.sound));

    let listed = tasks.sound.iter().map(|task| ListedTask {
        task: TaskJson::from(task),
        passed: learner.passed.contains(&task.name),
    });
    let document = ListDocument {
        title: course.title(),
        tasks: listed.collect(),
        next: learner.next_of(&tasks.sound).map(|task| task.name.as_str()),
    };
    CommandOutput::new(text, &document)?.with_broken(&tasks.broken)
}
