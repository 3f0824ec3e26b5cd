//! A course's tasks, where some may have a spec that is at fault.

use crate::error::{Error, Result};
use crate::spec::Task;

/// Tasks that can be worked on, and those that cannot. Whatever adds up the marks of several tasks
/// must not go on without the second kind.
#[derive(Default)]
pub struct TaskList {
    pub sound: Vec<Task>,
    pub broken: Vec<BrokenTask>,
}

/// A task whose spec does not load, or fails once its reference or its code runs.
#[derive(Clone)]
pub struct BrokenTask {
    pub name: String,
    /// Its folder among the submissions, as far as the spec can be read.
    pub folder: String,
    pub error: Error,
}

/// A task's name and its folder among the submissions, which even a broken task has.
pub(super) struct TaskFolder {
    pub name: String,
    pub folder: String,
}

impl TaskList {
    /// Every task, unless one is broken.
    pub fn into_all(self) -> Result<Vec<Task>> {
        match self.broken.into_iter().next() {
            Some(broken) => Err(broken.error),
            None => Ok(self.sound),
        }
    }

    /// The folder of each task. A broken task's is a guess, which yields to a sound task's.
    pub(super) fn folders(&self) -> Vec<TaskFolder> {
        let mut folders = Vec::new();
        let sound = self.sound.iter().map(|task| (&task.name, &task.folder));
        let broken = self.broken.iter().map(|task| (&task.name, &task.folder));
        for (name, folder) in sound.chain(broken) {
            if folders
                .iter()
                .all(|known: &TaskFolder| known.folder != *folder)
            {
                folders.push(TaskFolder {
                    name: name.clone(),
                    folder: folder.clone(),
                });
            }
        }
        folders
    }
}

impl BrokenTask {
    /// What `work` on `task` gives, or `None` if its error lies in the task's spec. The task is
    /// then added to `broken`. Any other error would stop the other tasks too, and is passed on.
    pub fn catch<T>(
        task: &Task,
        broken: &mut Vec<Self>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<Option<T>> {
        match work() {
            Ok(done) => Ok(Some(done)),
            Err(error) if error.lies_in(&task.document.path) => {
                broken.push(Self::of(task, error));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The `task` that has loaded, and has turned out to have this `error`.
    pub fn of(task: &Task, error: Error) -> Self {
        Self {
            name: task.name.clone(),
            folder: task.folder.clone(),
            error,
        }
    }
}
