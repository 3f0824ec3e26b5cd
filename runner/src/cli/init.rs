//! `runner init`: makes a course, or adopts an existing repository as one.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::global::GlobalOptions;
use super::output::{CommandOutput, warn};
use super::roster;
use super::scaffold::{self, FileJson};
use crate::backend::DeviceChoice;
use crate::course::git::Git;
use crate::course::init::{self, InitOptions, Initialized, InstallSource, README, ScoringScheme};
use crate::course::{ClassList, Course};
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::report::escape;
use crate::report::numbers::counted;
use crate::spec::Task;

#[derive(clap::Args)]
pub struct Arguments {
    /// Made if it does not exist [default: here]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Add this built-in task's spec, to a course that exists too [default: those in use, or else
    /// all]
    #[arg(long = "task", value_name = "TASK")]
    tasks: Vec<String>,
    /// Score the specs that are written by order of arrival and of speed, or by points for cases
    /// and speed [default: as the course's other tasks, or else `race`]
    #[arg(long, value_enum)]
    scoring: Option<ScoringScheme>,
    /// Where the workflows get the runner: the URL or the file of its wheel, or the URL of its git
    /// repository [default: where this one came from]
    #[arg(long, value_name = "URL", value_parser = parse_source)]
    install_from: Option<InstallSource>,
}

fn parse_source(text: &str) -> Result<InstallSource, &'static str> {
    match InstallSource::parse(text)? {
        InstallSource::WheelFile(path) if !path.is_file() => Err("there is no such file"),
        source => Ok(source),
    }
}

#[derive(Serialize)]
struct InitDocument<'a> {
    files: Vec<FileJson>,
    tasks: Vec<&'a str>,
    students: usize,
    scoring: ScoringScheme,
    next: Vec<String>,
}

/// Writes the files that the course lacks, and says what to do next.
pub fn run(arguments: &Arguments, global: &GlobalOptions) -> Result<CommandOutput> {
    let folder = arguments.folder.as_deref().or(global.course.as_deref());
    let root = create_folder(folder.unwrap_or(Path::new(".")))?;
    let install_source = arguments.install_from.clone().or_else(init::own_source);
    let options = InitOptions {
        install_source: install_source.as_ref(),
        tasks: &arguments.tasks,
        scoring: arguments.scoring,
        is_emulated: global.device == DeviceChoice::Emulator,
    };
    let initialized = init::initialize(&root, &options)?;

    warn_if_below_repository_top(&root);
    if has_new_workflows(&initialized, &root) {
        warn_of_source(install_source.as_ref());
    }
    for warning in &initialized.warnings {
        warn(warning);
    }

    let course = Course::open(Some(&root))?;
    let tasks = course.scored_tasks()?;
    let class = course.class_list(&tasks)?;
    roster::warn_briefly(&roster::class_warnings(&course, &tasks, &class)?);
    if arguments.scoring == Some(ScoringScheme::Points) {
        warn_of_races(&tasks);
    }

    let scoring = ScoringScheme::of(&tasks);
    let next = next_commands(&root, &initialized, &class);
    let mut text = scaffold::to_text(&initialized.files);
    text += &format!(
        "\nThe course has {} and {}; `runner init --task NAME` adds a built-in task.\n",
        counted(tasks.len(), "task"),
        counted(class.len(), "student"),
    );
    text += explanation(scoring);
    if course.is_emulated() {
        text += "It needs no GPU: kernels are graded on the emulator, which does not time them.\n";
    }
    text += "Put your login in `maintainers` in course.toml. Then:\n";
    for command in &next {
        text += &format!("  {}\n", escape::terminal(command));
    }

    let document = InitDocument {
        files: scaffold::to_json(&initialized.files),
        tasks: tasks.iter().map(|task| task.name.as_str()).collect(),
        students: class.len(),
        scoring,
        next,
    };
    CommandOutput::new(text, &document)
}

fn explanation(scoring: ScoringScheme) -> &'static str {
    match scoring {
        ScoringScheme::Race => {
            "It is scored as a race, by order of arrival and by speed. To start with points \
             instead, give `init` `--scoring points`.\n"
        }
        ScoringScheme::Points => {
            "It is scored by the `points` in each spec, for cases and, where a task is timed, for \
             speed.\n`runner show TASK` lists them, and editing them regrades nobody.\n"
        }
    }
}

/// `init` changes no spec that exists, so some tasks may have been left without points.
fn warn_of_races(tasks: &[Task]) {
    let races = tasks.iter().filter(|task| !task.rubric.gives_points());
    let names: Vec<&str> = races.map(|task| task.name.as_str()).collect();
    if !names.is_empty() {
        warn(&format!(
            "these tasks stay races until you put `points` in their specs: {}",
            names.join(", ")
        ));
    }
}

/// Makes `folder` unless it exists, and returns its real path.
fn create_folder(folder: &Path) -> Result<PathBuf> {
    let created = fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    created.map_err(|error| {
        Error::caller(
            format!("cannot make the folder {}: {error}", folder.display()),
            "name a folder that you can write in",
        )
    })
}

fn warn_if_below_repository_top(root: &Path) {
    match Git(root).top() {
        Ok(top) if top != root => warn(
            "GitHub reads workflows only at a repository's top: move .github there, and give \
             their commands --course",
        ),
        Ok(_) => {}
        Err(error) => tracing::debug!("the course is taken to be in no repository yet: {error}"),
    }
}

fn warn_of_source(source: Option<&InstallSource>) {
    let Some(source) = source else {
        warn(
            "the workflows do not know where to get the runner: in both, set INSTALL to the URL of \
             its wheel",
        );
        return;
    };
    if let Some(warning) = source.warning() {
        warn(&warning);
    }
}

fn has_new_workflows(initialized: &Initialized, root: &Path) -> bool {
    let workflows = root.join(".github");
    initialized
        .files
        .iter()
        .any(|file| file.is_new && file.path.starts_with(&workflows))
}

fn next_commands(root: &Path, initialized: &Initialized, class: &ClassList) -> Vec<String> {
    let mut commands = Vec::new();
    let folder = folders::shown(root);
    if folder != "." {
        commands.push(escape::command_line("cd", [folder]));
    }
    if initialized.has_tables {
        commands.push(format!("runner import {README}"));
        commands.push("runner grade --retime".into());
    } else if class.is_empty() {
        commands.push("runner list".into());
        commands.push("runner new TASK --student NAME".into());
    } else {
        commands.push("runner grade".into());
    }
    commands
}
