//! `runner show`: prints a task's handout, or its next hint.

use serde::Serialize;

use super::global::GlobalOptions;
use super::output::{CommandOutput, warn};
use super::progress::Progress;
use super::{learner, locate};
use crate::course::Course;
use crate::error::Result;
use crate::events::Event;
use crate::grading;
use crate::report::handout;
use crate::report::json::{SmallCaseJson, TaskDetailsJson};
use crate::spec::Task;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list` [default: this folder's task]
    task: Option<String>,
    /// Give one more hint each time, after those that you have read
    #[arg(long)]
    hint: bool,
}

#[derive(Serialize)]
struct ShowDocument<'a> {
    #[serde(flatten)]
    details: TaskDetailsJson<'a>,
    example: Option<SmallCaseJson<'a>>,
}

#[derive(Serialize)]
struct HintsDocument<'a> {
    task: &'a str,
    hints: &'a [String],
    remaining: usize,
}

/// Describes the task that `arguments` name.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let task = locate::task(course, arguments.task.as_deref(), None)?;
    if arguments.hint {
        return next_hint(course, &task);
    }
    let progress = Progress::new();
    let observer = |event: Event| progress.observe(event);
    let context = global.context(course, None, &observer)?;
    // The rest is of use on a machine that cannot run the reference.
    let example = grading::example(&context, &task).unwrap_or_else(|error| {
        warn(&format!("there is no example: {error}"));
        None
    });

    let call_limit = course.limits(&task).call().as_secs_f64();
    let scoring = course.scoring(&task);
    let document = ShowDocument {
        details: TaskDetailsJson::new(&task, &scoring, call_limit),
        example: example.as_ref().map(SmallCaseJson::from),
    };
    let folder = if course.exists {
        format!("{}/<you>", task.folder)
    } else {
        task.name.clone()
    };
    let text = handout::render(&task, &scoring, call_limit, &folder, example.as_ref());
    CommandOutput::new(text, &document)
}

fn next_hint(course: &Course, task: &Task) -> Result<CommandOutput> {
    let mut learner = learner::recall(course);
    let read = learner.hints_read.entry(task.name.clone()).or_default();
    let count = read.saturating_add(1).min(task.hints.len());
    *read = count;
    learner::remember(course, &learner);

    let document = HintsDocument {
        task: &task.name,
        hints: &task.hints[..count],
        remaining: task.hints.len() - count,
    };
    CommandOutput::new(handout::hints(task, count), &document)
}
