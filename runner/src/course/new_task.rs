//! `runner new --spec`: the first files of a task of the course's own.

use std::path::PathBuf;

use super::definition::Course;
use super::scaffold::{self, ScaffoldedFile};
use super::settings::{DEFAULT_KERNELS, DEFAULT_SPECS, SETTINGS_FILE};
use crate::build::TextFile;
use crate::error::{Error, Result};
use crate::machine::folders::shown;

const SPEC_TEMPLATE: &str = include_str!("../../glue/new_task/spec.toml");
const SOLUTION: &str = include_str!("../../glue/new_task/solution.cu");
const SETTINGS: &str = include_str!("../../glue/new_task/course.toml");

/// What starting a task did to a course.
pub struct StartedTask {
    /// Every file that the task needs, whether it was written now or was there.
    pub files: Vec<ScaffoldedFile>,
    pub spec: PathBuf,
    /// The source of the implementation `ref`.
    pub solution: PathBuf,
    /// If the course had the built-in tasks until now, the names of those that it keeps.
    pub kept_built_in: Option<Vec<String>>,
    /// Whether `tasks` in `course.toml` leaves the new task out.
    pub is_left_out: bool,
}

impl Course {
    /// Writes a spec called `name` and a solution of it, and replaces no file. A folder that is no
    /// course yet becomes one.
    pub fn start_task(&self, name: &str) -> Result<StartedTask> {
        // A course with a folder of specs has no other tasks, so its first spec would drop these.
        let built_in = match self.specs {
            Some(_) => Vec::new(),
            None => self.tasks_in_use()?,
        };
        if built_in.iter().any(|task| task.name == name) {
            return Err(name_is_taken(name, "among the built-in ones that it uses"));
        }
        self.require_free_name(name)?;

        let specs = self.specs.clone().unwrap_or(self.path(DEFAULT_SPECS));
        let kernels = self.kernels.clone().unwrap_or(self.path(DEFAULT_KERNELS));
        let mut files = Vec::new();
        for task in &built_in {
            files.extend(scaffold::write_staff_files(&specs, &task.files)?);
            let copy = TextFile::new(format!("{}.toml", task.name), &task.document.text);
            files.extend(scaffold::write_missing(&specs, &[copy])?);
        }

        let spec = TextFile::new(format!("{name}.toml"), spec_text(name));
        let solution = TextFile::new(format!("{name}/ref/solution.cu"), SOLUTION);
        let spec_path = specs.join(&spec.name);
        let solution_path = kernels.join(&solution.name);
        files.extend(scaffold::write_missing(&specs, &[spec])?);
        files.extend(scaffold::write_missing(&kernels, &[solution])?);
        if !self.exists {
            let settings = TextFile::new(SETTINGS_FILE, SETTINGS);
            files.extend(scaffold::write_missing(&self.root, &[settings])?);
        }

        let had_built_in_tasks = self.exists && self.specs.is_none();
        let kept = built_in.into_iter().map(|task| task.name).collect();
        let listed = self.settings.tasks.as_ref();
        Ok(StartedTask {
            files,
            spec: spec_path,
            solution: solution_path,
            kept_built_in: had_built_in_tasks.then_some(kept),
            is_left_out: listed.is_some(),
        })
    }

    /// Refuses the name of one of the course's own specs, or of a task's folder.
    fn require_free_name(&self, name: &str) -> Result<()> {
        if self.specs.is_none() {
            return Ok(());
        }
        if let Some(file) = self.spec_files.get(name) {
            return Err(name_is_taken(name, &format!("in {}", shown(file))));
        }
        match self.task_folders().iter().find(|task| task.folder == name) {
            Some(other) => Err(Error::caller(
                format!("the task `{}` has the folder `{name}`", other.name),
                "choose another name",
            )),
            None => Ok(()),
        }
    }
}

fn name_is_taken(name: &str, place: &str) -> Error {
    Error::caller(
        format!("the course already has a task `{name}`, {place}"),
        "choose another name",
    )
}

/// The template, with a title that is made of the task's name.
fn spec_text(name: &str) -> String {
    let words = name.replace(['_', '-'], " ");
    let mut letters = words.chars();
    let mut title: String = letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .collect();
    title.extend(letters);
    SPEC_TEMPLATE
        .replace("@TITLE@", &toml::Value::from(title).to_string())
        .replace("@TASK@", name)
}
