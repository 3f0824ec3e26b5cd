//! Keeps track of how far the user has got, which no command may fail for.

use super::output::warn;
use crate::course::{Course, Entrant, Identity, Learner};
use crate::error::Result;
use crate::ledger::Standings;
use crate::spec::Task;

/// What is remembered of the user in `course`. If that cannot be read, they start afresh.
pub fn recall(course: &Course) -> Learner {
    Learner::recall(course).unwrap_or_else(|error| {
        tracing::debug!("no progress is remembered: {error}");
        Learner::default()
    })
}

/// Remembers `learner`, or warns that it cannot.
pub fn remember(course: &Course, learner: &Learner) {
    if let Err(error) = learner.remember(course) {
        warn(&format!("your progress is not remembered: {error}"));
    }
}

/// The same as [`recall`], with those of `tasks` that the course's results show them to have passed.
pub fn with_graded_passes(course: &Course, tasks: &[Task]) -> Learner {
    let mut learner = recall(course);
    match graded_passes(course, tasks) {
        Ok(passed) => learner.passed.extend(passed),
        Err(error) => warn(&format!("your graded passes are not shown: {error}")),
    }
    learner
}

fn graded_passes(course: &Course, tasks: &[Task]) -> Result<Vec<String>> {
    let Some(identity) = Identity::recall(course) else {
        return Ok(Vec::new());
    };
    let student = course
        .roster
        .known_as(Entrant::student(identity.group, identity.student));
    let mut passed = Vec::new();
    for board in Standings::read(course, tasks)?.boards {
        if board
            .rows
            .iter()
            .any(|row| row.entrant == student && row.passed)
        {
            passed.push(board.task.name.clone());
        }
    }
    Ok(passed)
}

/// The line that says what to do after the tasks that `learner` has passed.
pub fn next_step(learner: &Learner, tasks: &[Task]) -> String {
    let passed = tasks.iter().filter(|it| learner.passed.contains(&it.name));
    let score = format!("{} of {} passed", passed.count(), tasks.len());
    match learner.next_of(tasks) {
        Some(Task { name, .. }) => format!("{score}; next: runner new {name}"),
        None => score,
    }
}
