//! `runner handout`: writes the course as students may have it, or an autograder for Gradescope.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::output::{CommandOutput, warn};
use super::output_folder::{self, kind::FolderKind};
use crate::course::Course;
use crate::course::handout::{Autograder, HandedOutTask};
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::report::exporter::OutputFile;
use crate::report::numbers::{self, counted};
use crate::report::{escape, gradescope};

const HANDOUT: FolderKind = FolderKind {
    manifest: ".runner-handout",
    noun: "handout",
    argument: "`handout`",
    recognise: None,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to keep current. With --gradescope, the zip to write or a folder for it
    #[arg(value_name = "DIR", required_unless_present = "gradescope")]
    path: Option<PathBuf>,
    /// Write this task's autograder instead, which holds its hidden cases [default zip:
    /// TASK-autograder.zip]
    #[arg(long, value_name = "TASK")]
    gradescope: Option<String>,
}

#[derive(Serialize)]
struct HandoutDocument<'a> {
    folder: String,
    files: Vec<&'a str>,
    tasks: Vec<TaskJson<'a>>,
}

#[derive(Serialize)]
struct TaskJson<'a> {
    task: &'a str,
    hidden_cases: usize,
    withheld_points: f64,
    programs: &'a [String],
}

#[derive(Serialize)]
struct AutograderDocument<'a> {
    task: &'a str,
    file: String,
    max_points: f64,
}

/// Writes the handout, or with `--gradescope` the autograder.
pub fn run(course: &Course, arguments: &Arguments) -> Result<CommandOutput> {
    match (&arguments.gradescope, &arguments.path) {
        (Some(task), path) => write_autograder(course, task, path.as_deref()),
        (None, Some(folder)) => write_handout(course, folder),
        (None, None) => unreachable!("clap requires one of the two"),
    }
}

fn write_handout(course: &Course, folder: &Path) -> Result<CommandOutput> {
    let handout = course.handout(folder)?;
    let mut files = Vec::new();
    for (path, content) in &handout.copy.files {
        files.push(OutputFile::new(path, content.as_slice()));
    }
    if handout.shares_folder {
        output_folder::write_beside_others(&handout.folder, &HANDOUT, &files)?;
    } else {
        output_folder::write(&handout.folder, &HANDOUT, &files)?;
    }
    handout.finish()?;
    for warning in &handout.copy.warnings {
        warn(warning);
    }

    let folder = folders::shown(&handout.folder);
    let mut text = escape::terminal_line(&format!(
        "The handout in {folder} is current, with {} in {}.",
        counted(handout.tasks.len(), "task"),
        counted(files.len(), "file")
    ));
    for task in &handout.tasks {
        text.extend(remarks(task).iter().map(|line| escape::terminal_line(line)));
    }
    let document = HandoutDocument {
        folder,
        files: files.iter().map(|file| file.path.as_str()).collect(),
        tasks: handout.tasks.iter().map(TaskJson::from).collect(),
    };
    CommandOutput::new(text, &document)
}

/// A line on what was left out of `task`, and one on the staff's code that was not.
fn remarks(task: &HandedOutTask) -> Vec<String> {
    let name = &task.name;
    let mut lines = Vec::new();
    if task.hidden_tables > 0 {
        let cases = counted(task.hidden_tables, "hidden case");
        let mut line = format!("  {name}: left out {cases}");
        if task.withheld_points > 0.0 {
            line += &format!(
                "; points withheld: {}",
                numbers::score(task.withheld_points)
            );
        }
        lines.push(line);
    }
    if !task.programs.is_empty() {
        let programs = task.programs.join(", ");
        lines.push(format!("  {name}: students can read {programs}"));
    }
    lines
}

impl<'a> From<&'a HandedOutTask> for TaskJson<'a> {
    fn from(task: &'a HandedOutTask) -> Self {
        Self {
            task: &task.name,
            hidden_cases: task.hidden_tables,
            withheld_points: task.withheld_points,
            programs: &task.programs,
        }
    }
}

fn write_autograder(course: &Course, task: &str, path: Option<&Path>) -> Result<CommandOutput> {
    let task = course.task(task)?;
    let default_name = format!("{}-autograder.zip", task.name);
    let file = match path {
        Some(path) if path.extension().is_some_and(|it| it == "zip") => path.to_owned(),
        Some(folder) => folder.join(default_name),
        None => default_name.into(),
    };
    require_private_place(&file)?;

    let autograder = course.autograder(&task)?;
    folders::write_privately(&file, &autograder.zip)?;
    for warning in &autograder.warnings {
        warn(warning);
    }

    let file = folders::shown(&file);
    let max_points = gradescope::points_without_speed(&autograder.rubric);
    let mut lines = vec![
        format!("Wrote {file}. It holds any hidden cases and your solution, so keep it private."),
        format!(
            "In Gradescope, set Autograder Points to {}, and upload it under Configure Autograder.",
            numbers::score(max_points)
        ),
    ];
    if task.rubric.formulas().next().is_some() {
        lines.push("The autograder times nothing, so it gives no points for speed.".into());
    }
    let document = AutograderDocument {
        task: &task.name,
        file,
        max_points,
    };
    let text = lines.iter().map(|line| escape::terminal_line(line));
    CommandOutput::new(text.collect(), &document)
}

/// Fails if an autograder at `file` would lie in a handout, or replace something else.
fn require_private_place(file: &Path) -> Result<()> {
    let absolute = std::path::absolute(file).or_cannot_write(file)?;
    let existing_folder = absolute.ancestors().find(|folder| folder.is_dir());
    let folder = existing_folder.unwrap_or(&absolute);
    let folder = folder.canonicalize().or_cannot_read(folder)?;
    let mut above = folder.ancestors();
    if let Some(handout) = above.find(|it| it.join(HANDOUT.manifest).exists()) {
        return Err(Error::caller(
            format!(
                "an autograder is private, and {} is the students' handout",
                folders::shown(handout)
            ),
            "run this in the private course, and name a place outside the handout",
        ));
    }

    if file.exists() && !Autograder::is_one(&fs::read(file).or_cannot_read(file)?) {
        return Err(Error::caller(
            format!(
                "the autograder would replace {}, which the runner did not write",
                folders::shown(file)
            ),
            "move it, or name another zip",
        ));
    }
    Ok(())
}
