//! The tasks that a command's `TASK` arguments choose.

use crate::course::{BrokenTask, Course, TaskList};
use crate::error::Result;
use crate::grading::Context;
use crate::spec::Task;

/// The tasks of these `names` in the course's order, or all the scored ones if there are no names.
pub fn chosen_list(course: &Course, names: &[String]) -> Result<TaskList> {
    if names.is_empty() {
        return course.scored_task_list();
    }
    let mut wanted = Vec::new();
    for name in names {
        wanted.push(course.task_name(name)?);
    }
    let mut list = course.task_list();
    list.sound.retain(|task| wanted.contains(&task.name));
    list.broken.retain(|task| wanted.contains(&task.name));
    Ok(list)
}

/// What [`chosen_list`] gives, unless any of those tasks is broken.
pub fn chosen(course: &Course, names: &[String]) -> Result<Vec<Task>> {
    chosen_list(course, names)?.into_all()
}

/// Gives each task the sizes and launches that it has on the device in use. One that cannot have
/// them, or whose reference would take too long, becomes a broken one.
pub fn fit_all(context: &Context, list: TaskList) -> Result<TaskList> {
    let mut fitted = TaskList {
        sound: Vec::new(),
        broken: list.broken,
    };
    for task in list.sound {
        let name = task.name.clone();
        let folder = task.folder.clone();
        let spec_path = task.document.path.clone();
        match context.fit(task) {
            Ok(task) => fitted.sound.push(task),
            Err(error) if error.lies_in(&spec_path) => fitted.broken.push(BrokenTask {
                name,
                folder,
                error,
            }),
            Err(error) => return Err(error),
        }
    }
    Ok(fitted)
}
