//! `runner new`: writes a task's starter files into a student's folder.

use std::path::PathBuf;

use serde::Serialize;

use super::global::GlobalOptions;
use super::output::{CommandOutput, warn};
use super::scaffold::{self, FileJson};
use super::{learner, new_task};
use crate::build::toolchain::suits_triton;
use crate::course::{Course, Identity, Placement, starter};
use crate::document::suggest;
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::report::escape;
use crate::spec::{EntryPoint, Form, Language, Task, is_plain_name};

#[derive(clap::Args)]
pub struct Arguments {
    /// A name from `runner list` [default: the first that you have not passed]
    task: Option<String>,
    /// Start a task of your own instead: its spec, and a solution that passes `lint`
    #[arg(long, value_name = "NAME", conflicts_with_all = ["task", "student", "group", "entry", "triton"])]
    spec: Option<String>,
    /// Your folder's name, the same for every task; remembered for this course, and not needed
    /// outside one
    #[arg(long, value_name = "NAME")]
    student: Option<String>,
    /// Your group, if the course has several
    #[arg(long, value_name = "NAME")]
    group: Option<String>,
    /// Which of the task's files to start, if it accepts several [default: the first]
    #[arg(long, value_name = "FILE")]
    entry: Option<String>,
    /// Start from a kernel in Triton, where the task takes PyTorch's tensors
    #[arg(long, conflicts_with = "entry")]
    triton: bool,
}

#[derive(Serialize)]
struct NewDocument<'a> {
    task: &'a str,
    student: Option<&'a str>,
    group: Option<&'a str>,
    folder: String,
    files: Vec<FileJson>,
}

/// Starts a submission, or with `--spec` a task.
pub fn run(
    course: &Course,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    if let Some(name) = &arguments.spec {
        return new_task::run(course, name, global);
    }
    let task = match &arguments.task {
        Some(name) => course.task(name)?,
        None => next_task(course)?,
    };
    start_submission(course, &task, arguments, global)
}

fn next_task(course: &Course) -> Result<Task> {
    let tasks = course.lessons().sound;
    let learner = learner::with_graded_passes(course, &tasks);
    match learner.next_of(&tasks) {
        Some(next) => course.task(&next.name),
        None => Err(Error::caller(
            "no task is left to pass",
            "name one to start it again",
        )),
    }
}

/// Writes the starter files that the student's folder lacks, and remembers who and where they are.
fn start_submission(
    course: &Course,
    task: &Task,
    arguments: &Arguments,
    global: &GlobalOptions,
) -> Result<CommandOutput> {
    let (folder, identity) = place(course, task, arguments)?;
    let entry = choose_entry(task, arguments)?;
    let mut files = if arguments.triton {
        starter::write_triton(&folder, task, entry)?
    } else {
        starter::write(&folder, task, entry)?
    };
    let source = folders::shown(&files[0].path);
    if entry.language == Language::Cuda {
        match starter::write_for_editor(&folder) {
            Ok(written) => files.extend(written),
            Err(error) => warn(&format!("your editor may not find CUDA's headers: {error}")),
        }
    }
    let mut earlier = task.entries.iter().take_while(|it| it.file != entry.file);
    if let Some(other) = earlier.find(|it| folder.join(&it.file).exists()) {
        warn(&format!(
            "`check` takes {} as long as that is there too, so move it away",
            other.file
        ));
    } else if arguments.triton && !files[0].is_new {
        warn(&format!(
            "{source} is there already; move it away to get the starter in Triton"
        ));
    }
    if let Some(identity) = &identity {
        identity.remember(course)?;
    }
    let mut learner = learner::recall(course);
    learner.current = Some(task.name.clone());
    learner::remember(course, &learner);

    let mut text = scaffold::to_text(&files);
    let other_starters = other_starters(task);
    if arguments.entry.is_none() && !arguments.triton && !other_starters.is_empty() {
        text += &escape::terminal_line(&format!("Other starters: {}", other_starters.join(", ")));
    }
    let check_command = global.check_command(&[&task.name]);
    text += &escape::terminal_line(&format!(
        "Write your solution in {source}, then run: {check_command}"
    ));
    let document = NewDocument {
        task: &task.name,
        student: identity.as_ref().map(|it| it.student.as_str()),
        group: identity.as_ref().map(|it| it.group.as_str()),
        folder: folders::shown(&folder),
        files: scaffold::to_json(&files),
    };
    CommandOutput::new(text, &document)
}

/// The folder for the submission, and whose it is. Someone who learns alone needs no name.
fn place(
    course: &Course,
    task: &Task,
    arguments: &Arguments,
) -> Result<(PathBuf, Option<Identity>)> {
    let mut group = arguments.group.clone();
    let student = if let Some(student) = &arguments.student {
        student.clone()
    } else if let Some(remembered) = Identity::recall(course) {
        group.get_or_insert(remembered.group);
        remembered.student
    } else if !course.exists && group.is_none() {
        return Ok((course.lone_folder(task), None));
    } else {
        return Err(Error::caller(
            "the runner does not know who you are yet",
            "add --student NAME; only a course needs it, so to learn alone use a folder outside one",
        ));
    };
    require_folder_name(&student)?;
    if let Some(group) = &group {
        require_folder_name(group)?;
    }
    let Placement { folder, group } = course.place_submission(task, &student, group.as_deref())?;
    Ok((folder, Some(Identity { student, group })))
}

/// The options that start `task` in another way than the default.
fn other_starters(task: &Task) -> Vec<String> {
    let mut options = Vec::new();
    for entry in &task.entries[1..] {
        let library = if entry.form == Form::Tensors {
            " (PyTorch)"
        } else {
            ""
        };
        options.push(format!("--entry {}{library}", entry.file));
    }
    if task.entries.iter().any(suits_triton) {
        options.push("--triton".into());
    }
    options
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

fn choose_entry<'t>(task: &'t Task, arguments: &Arguments) -> Result<&'t EntryPoint> {
    if arguments.triton {
        return task
            .entries
            .iter()
            .find(|it| suits_triton(it))
            .ok_or_else(|| {
                Error::caller(
                    format!("`{}` has no starter in Triton", task.name),
                    "leave out `--triton`; `runner show` lists the files that the task accepts",
                )
            });
    }
    let Some(file) = arguments.entry.as_deref() else {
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
