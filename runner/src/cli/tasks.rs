//! The tasks that a command's `TASK` arguments choose.

use crate::course::Course;
use crate::error::Result;
use crate::grading::Context;
use crate::spec::Task;

/// The tasks of these `names` in the course's order, or all the scored ones if there are no names.
pub fn chosen(course: &Course, names: &[String]) -> Result<Vec<Task>> {
    if names.is_empty() {
        return course.scored_tasks();
    }
    let mut wanted = Vec::new();
    for name in names {
        wanted.push(course.task(name)?.name);
    }
    let mut tasks = course.tasks()?;
    tasks.retain(|task| wanted.contains(&task.name));
    Ok(tasks)
}

/// Each of `tasks`, with the sizes and launches that it has on the device in use.
pub fn fit_all(context: &Context, tasks: Vec<Task>) -> Result<Vec<Task>> {
    tasks.into_iter().map(|task| context.fit(task)).collect()
}
