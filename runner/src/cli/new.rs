use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Global, Printed};
use crate::course::Course;
use crate::course::starter::{self, Identity};
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::machine::folders::shown;
use crate::report::escape::terminal as text;
use crate::spec::is_plain_name;

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list`
    task: String,
    /// Your folder's name, the same for every task; remembered for this course
    #[arg(long, value_name = "NAME")]
    student: Option<String>,
    /// Your group, if the course has several
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Which of the task's files to start, if it accepts several [default: the first]
    #[arg(long, value_name = "FILE")]
    entry: Option<String>,
}

pub fn run(course: &Course, arguments: &Arguments, global: &Global) -> Result<Printed> {
    let task = course.task(&arguments.task)?;
    let (student, group) = match (&arguments.student, Identity::recall(course)) {
        (Some(student), _) => (student.clone(), arguments.group.clone()),
        (None, Some(known)) => (known.student, arguments.group.clone().or(Some(known.group))),
        (None, None) => {
            return Err(Error::caller(
                "the runner does not know who you are yet",
                "add --student NAME",
            ));
        }
    };
    if let Some(name) = [&student]
        .into_iter()
        .chain(&group)
        .find(|name| !is_plain_name(name))
    {
        return Err(Error::caller(
            format!("`{name}` cannot be a folder's name"),
            "use letters, digits and `_`",
        ));
    }
    let wanted = arguments.entry.as_ref().unwrap_or(&task.entries[0].file);
    let entry = task
        .entries
        .iter()
        .find(|entry| entry.file == *wanted)
        .ok_or_else(|| {
            Error::caller(
                format!("`{}` accepts no `{wanted}`", task.name),
                suggest(wanted, task.entries.iter().map(|entry| entry.file.as_str())),
            )
        })?;

    let (group, folder) = course.place_for(&task, &student, group.as_deref())?;
    let files = starter::create(&folder, starter::files(&task, entry))?;
    let identity = Identity { student, group };
    identity.remember(course)?;

    let next = format!(
        "Write your solution in {}, then run: {}\n",
        entry.file,
        global.check_command(&[&task.name])
    );
    let (lines, files) = listed(&files);
    let json = json!({ "task": task.name, "student": identity.student, "group": identity.group, "folder": shown(&folder), "files": files });
    Ok(Printed::new(lines + &next, json))
}

/// Each file, and whether it was made, as text and as JSON.
pub fn listed(files: &[(PathBuf, bool)]) -> (String, Vec<Value>) {
    let both = |(path, created): &(PathBuf, bool)| {
        let line = format!(
            "{} {}\n",
            if *created { "created" } else { "kept   " },
            text(&shown(path))
        );
        (line, json!({ "path": shown(path), "created": created }))
    };
    files.iter().map(both).unzip()
}
