//! Finds the submission that `check` or `bench` is asked about.

use std::env;
use std::path::Path;

use crate::build::Origin;
use crate::course::{Course, Identity, Submission};
use crate::error::{Error, IoContext, Result};
use crate::spec::Task;

/// A submission's files, and whose they are.
pub struct LocatedSubmission {
    /// The student's name, or else that of the folder.
    pub name: String,
    /// The student's group, if the submission was found by their name.
    pub group: Option<String>,
    /// Where the sources are.
    pub origin: Origin,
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
    let real_path = path.canonicalize().map_err(|error| {
        Error::caller(
            format!("cannot open {}: {error}", path.display()),
            "give a submission's folder or its source file",
        )
    })?;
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

/// The submission in the current folder, or else that of the student whom `new` remembers.
pub fn users_own(course: &Course, task: &Task) -> Result<LocatedSubmission> {
    let here = env::current_dir().or_cannot("find the current folder")?;
    if task
        .entries
        .iter()
        .any(|entry| here.join(&entry.file).is_file())
    {
        return at_path(&here);
    }
    let Some(identity) = Identity::recall(course) else {
        return Err(Error::caller(
            format!("this folder has no `{}`", task.entries[0].file),
            format!(
                "give a PATH or --student NAME, or start with `runner new {} --student NAME`",
                task.name
            ),
        ));
    };
    by_name(course, task, &identity.student, Some(&identity.group))
}
