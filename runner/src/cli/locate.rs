//! Finds the task and the submission that a student's command is asked about.

use std::env;
use std::path::{Path, PathBuf};

use super::learner;
use crate::build::Origin;
use crate::course::{Course, Identity, Submission, TaskClue};
use crate::error::{Error, IoContext, Result};
use crate::spec::Task;

/// A submission's files, and whose they are.
#[derive(Clone)]
pub struct LocatedSubmission {
    /// The student's name, or else that of the folder.
    pub name: String,
    /// The student's group, if the submission was found by their name.
    pub group: Option<String>,
    /// Where the sources are.
    pub origin: Origin,
}

/// Whether a command's first argument is a path, and not the task that may stand there.
pub fn is_path(course: &Course, argument: &str) -> bool {
    Path::new(argument).exists() && course.task_called(argument).is_none()
}

/// The task that is `named`, or else that of `path` or of the current folder. Where that folder has
/// no source, it is the task that the user was last at.
pub fn task(course: &Course, named: Option<&str>, path: Option<&Path>) -> Result<Task> {
    if let Some(name) = named {
        return course.task(name);
    }
    let help = "name the task first; `runner list` shows them all";
    match course.task_at(&real_path(path.unwrap_or(Path::new(".")))?) {
        TaskClue::Task(name) => course.task(&name),
        TaskClue::SharedSource(file) => Err(Error::caller(
            format!("several tasks take a `{file}`"),
            help,
        )),
        TaskClue::Nothing => match (learner::recall(course).current, path) {
            (Some(name), None) => course.task(&name),
            (_, Some(path)) => {
                let message = format!("nothing tells which task {} is for", path.display());
                Err(Error::caller(message, help))
            }
            (None, None) => Err(Error::caller("this folder is not a task's", help)),
        },
    }
}

fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| {
        Error::caller(
            format!("cannot open {}: {error}", path.display()),
            "give a submission's folder or its source file",
        )
    })
}

/// The submission of the student of this `name`, or the instructor's implementation of that name.
pub fn by_name(
    course: &Course,
    task: &Task,
    name: &str,
    group: Option<&str>,
) -> Result<LocatedSubmission> {
    let Submission { entrant, origin } = course.submission_of(task, name, group)?;
    Ok(LocatedSubmission {
        name: entrant.name(),
        group: entrant.group().map(String::from),
        origin,
    })
}

/// The submission in the folder or the source file at `path`.
pub fn at_path(path: &Path) -> Result<LocatedSubmission> {
    let real_path = real_path(path)?;
    let origin = if real_path.is_dir() {
        Origin::Folder(real_path)
    } else {
        Origin::File(real_path)
    };
    Ok(LocatedSubmission {
        name: origin.name(),
        group: None,
        origin,
    })
}

/// The submission in the current folder, or else the one that `new` has started.
pub fn users_own(course: &Course, task: &Task) -> Result<LocatedSubmission> {
    let here = env::current_dir().or_cannot("find the current folder")?;
    let mut files = task.entries.iter().map(|entry| &entry.file);
    // Many tasks take a file of the same name, so the one here may be for another.
    let is_for_task = || match course.task_at(&here) {
        TaskClue::Task(name) => name == task.name,
        TaskClue::SharedSource(_) | TaskClue::Nothing => true,
    };
    let has_source = files.any(|file| here.join(file).is_file());
    if has_source && is_for_task() {
        return at_path(&here);
    }
    let started = started(course, task);
    if started.is_err() && has_source {
        return at_path(&here);
    }
    started
}

fn started(course: &Course, task: &Task) -> Result<LocatedSubmission> {
    let mut start = format!("runner new {}", task.name);
    if course.exists {
        start += " --student NAME";
    } else if course.lone_folder(task).is_dir() {
        return at_path(&course.lone_folder(task));
    }
    let Some(identity) = Identity::recall(course) else {
        return Err(Error::caller(
            format!("this folder has no `{}`", task.entries[0].file),
            format!("give a PATH or --student NAME, or start with `{start}`"),
        ));
    };
    by_name(course, task, &identity.student, Some(&identity.group))
}
