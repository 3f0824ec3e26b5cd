//! `runner new`: writes a task's starter files into a student's folder.

use serde::Serialize;

use super::global::GlobalOptions;
use super::new_task;
use super::output::CommandOutput;
use super::scaffold::{self, FileJson};
use crate::course::{Course, Identity, starter};
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::spec::{EntryPoint, Task, is_plain_name};

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list`
    #[arg(required_unless_present = "spec")]
    task: Option<String>,
    /// Start a task of your own instead: its spec, and a solution that passes `lint`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["task", "student", "group", "entry"])]
    spec: Option<String>,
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

#[derive(Serialize)]
struct NewDocument<'a> {
    task: &'a str,
    student: &'a str,
    group: &'a str,
    folder: String,
    files: Vec<FileJson>,
}

/// Starts a submission, or with `--spec` a task.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    match (&arguments.spec, &arguments.task) {
        (Some(name), _) => new_task::run(course, name, global),
        (None, Some(task)) => start_submission(course, task, arguments, global),
        (None, None) => unreachable!("clap requires one of the two"),
    }
}

/// Writes the starter files that the student's folder lacks, and remembers who they are.
fn start_submission(
    course: &Course,
    task: &str,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let task = course.task(task)?;
    let mut group = arguments.group.clone();
    let student = if let Some(student) = &arguments.student {
        student.clone()
    } else if let Some(remembered) = Identity::recall(course) {
        group.get_or_insert(remembered.group);
        remembered.student
    } else {
        return Err(Error::caller(
            "the runner does not know who you are yet",
            "add --student NAME",
        ));
    };
    require_folder_name(&student)?;
    if let Some(group) = &group {
        require_folder_name(group)?;
    }
    let entry = choose_entry(&task, arguments.entry.as_deref())?;

    let placement = course.place_submission(&task, &student, group.as_deref())?;
    let files = starter::write(&placement.folder, &task, entry)?;
    let identity = Identity {
        student,
        group: placement.group,
    };
    identity.remember(course)?;

    let mut text = scaffold::to_text(&files);
    let check_command = global.check_command(&[&task.name]);
    text += &format!(
        "Write your solution in {}, then run: {check_command}\n",
        entry.file
    );
    let document = NewDocument {
        task: &task.name,
        student: &identity.student,
        group: &identity.group,
        folder: folders::shown(&placement.folder),
        files: scaffold::to_json(&files),
    };
    CommandOutput::new(text, &document)
}

fn require_folder_name(name: &str) -> Result<()> {
    if is_plain_name(name) {
        return Ok(());
    }
    Err(Error::caller(
        format!("`{name}` cannot be a folder's name"),
        "use letters, digits and `_`",
    ))
}

fn choose_entry<'t>(task: &'t Task, file: Option<&str>) -> Result<&'t EntryPoint> {
    let Some(file) = file else {
        return Ok(&task.entries[0]);
    };
    task.entries
        .iter()
        .find(|entry| entry.file == file)
        .ok_or_else(|| {
            let accepted = task.entries.iter().map(|entry| entry.file.as_str());
            Error::caller(
                format!("`{}` accepts no `{file}`", task.name),
                suggest(file, accepted),
            )
        })
}
