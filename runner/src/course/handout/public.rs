//! The course as students may have it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::copy::{CourseCopy, in_copy, place_in_copy};
use super::destination;
use super::public_spec::without_hidden_cases;
use crate::build::TextFile;
use crate::course::definition::Course;
use crate::course::init::{self, README};
use crate::course::settings::DEFAULT_SUBMISSIONS;
use crate::course::{disk, scaffold};
use crate::document::Document;
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::spec::{Rubric, ScoredTable, SpecFolder, Task, rounded_points};

/// The one workflow that belongs where students hand in. It has no secrets.
const PULL_REQUEST_WORKFLOW: &str = ".github/workflows/pull-requests.yml";

/// The course as students may have it, for one folder.
pub struct Handout {
    /// The real path of the folder that it is for.
    pub folder: PathBuf,
    /// The files that the runner keeps current there.
    pub copy: CourseCopy,
    /// Its tasks, in the course's order.
    pub tasks: Vec<HandedOutTask>,
    /// Whether the folder is meant to hold more, since it is a clone or has the students' work.
    pub shares_folder: bool,
    /// Where a copy would have the files that only hidden cases use.
    withheld_files: BTreeSet<String>,
    readme: String,
}

/// What a handout leaves out of one task.
pub struct HandedOutTask {
    /// The task's name.
    pub name: String,
    /// How many of its `[[cases]]` tables are hidden.
    pub hidden_tables: usize,
    /// What those earn.
    pub withheld_points: f64,
    /// Its generator, reference and checker, which `check` runs and students therefore get.
    pub programs: Vec<String>,
}

impl Course {
    /// The handout for `folder`. It fails if students would find there what they must not.
    pub fn handout(&self, folder: &Path) -> Result<Handout> {
        self.require_existing()?;
        let folder = std::path::absolute(folder).or_cannot_read(folder)?;
        let folder = disk::real_path(&folder)?;
        destination::require_fit_for_students(self, &folder)?;

        let tasks = self.tasks()?;
        let mut copy = CourseCopy::default();
        let private = self.private_folders()?;
        let mut withheld_files = BTreeSet::new();
        // A course with no specs has the built-in ones, which are in every runner.
        if let Some(specs) = &self.specs {
            for task in &tasks {
                let public = public_task(task, &self.scoring(task).rubric, specs)?;
                require_no_private_file(&public, specs, &private)?;
                copy.add_task(&public)?;
                copy.warnings.extend(mentioned_names(task, &public));
                withheld_files.extend(task.files.iter().filter_map(place_in_copy));
            }
        }
        withheld_files.retain(|place| !copy.files.contains_key(place));
        self.copy_headers(&tasks, &private, &mut copy)?;
        copy.files
            .retain(|place, _| !withheld_files.contains(place));
        let requirement = self.copy_workflow(&mut copy)?;

        let names: Vec<&str> = tasks.iter().map(|task| task.name.as_str()).collect();
        let mut settings = self.settings_for_copy(&names)?;
        let submissions = disk::real_path(&self.submissions_folder())?;
        if let Some(place) = self.place_for_submissions(&submissions, &folder) {
            settings.insert("submissions".into(), place.into());
        }
        copy.add_settings(&settings);
        self.require_same_rubrics(&tasks, &copy)?;

        let mut handed_out = Vec::new();
        for task in &tasks {
            handed_out.push(HandedOutTask::of(task, &self.scoring(task).rubric));
        }
        let title = self.title().map_or(folders::name_of(&folder), String::from);
        Ok(Handout {
            shares_folder: submissions.starts_with(&folder)
                || disk::try_has_entry(&folder.join(".git"))?,
            folder,
            copy,
            tasks: handed_out,
            withheld_files,
            readme: init::readme_text(
                &title,
                init::ScoringScheme::of(&tasks),
                requirement.as_deref(),
            ),
        })
    }

    /// The task with this name, as a handout has it.
    pub fn public_task(&self, name: &str) -> Result<Task> {
        let task = self.task(name)?;
        match &self.specs {
            Some(specs) => public_task(&task, &self.scoring(&task).rubric, specs),
            None => Ok(task),
        }
    }

    /// Checks that `copy` loads, hides nothing, and that its `tasks` are worth what they are here.
    fn require_same_rubrics(&self, tasks: &[Task], copy: &CourseCopy) -> Result<()> {
        let loaded = copy.load_rubrics()?;
        for task in tasks {
            let private = self.scoring(task).rubric;
            let is_faithful = loaded.get(&task.name).is_some_and(|public| {
                hidden_tables(public).count() == 0 && public.maximum() == private.maximum()
            });
            if !is_faithful {
                return Err(Error::caller(
                    format!("the handout's `{}` would not match the course's", task.name),
                    "write each of its cases as a [[cases]] table, and try again",
                ));
            }
        }
        Ok(())
    }

    /// The real paths of the solutions' folder and the results'.
    fn private_folders(&self) -> Result<Vec<PathBuf>> {
        let folders = self.kernels.iter().cloned().chain([self.results()]);
        folders.map(|folder| disk::real_path(&folder)).collect()
    }

    /// Adds the workflow, with the wheels that it may install. Returns what it asks pip for.
    fn copy_workflow(&self, copy: &mut CourseCopy) -> Result<Option<String>> {
        let path = self.root.join(PULL_REQUEST_WORKFLOW);
        let workflow = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.or_cannot_read(&path)?,
        };
        let text = String::from_utf8_lossy(&workflow).into_owned();
        copy.files.insert(PULL_REQUEST_WORKFLOW.into(), workflow);

        for wheel in folders::matching(&self.root.join(init::WHEEL_FOLDER), "*.whl") {
            let place = format!("{}/{}", init::WHEEL_FOLDER, folders::name_of(&wheel));
            if text.contains(&place) {
                copy.files
                    .insert(place, fs::read(&wheel).or_cannot_read(&wheel)?);
            }
        }
        Ok(init::first_requirement(&text).map(String::from))
    }

    /// The `submissions` of a handout in `folder`, if that is not the default. The course may read
    /// them from the handout, and otherwise the handout has them where the course does.
    fn place_for_submissions(&self, submissions: &Path, folder: &Path) -> Option<String> {
        let in_handout = submissions.strip_prefix(folder);
        let place = in_handout.or(submissions.strip_prefix(&self.root)).ok()?;
        match &*place.to_string_lossy() {
            DEFAULT_SUBMISSIONS => None,
            "" => Some(".".into()),
            other => Some(other.into()),
        }
    }
}

impl Handout {
    /// Finishes the folder once the copy is in it. The README is written only where there is none,
    /// and is the instructor's from then on.
    pub fn finish(&self) -> Result<()> {
        for place in &self.withheld_files {
            let path = self.folder.join(place);
            if disk::try_exists(&path)? {
                let what = "which only hidden cases use";
                return Err(destination::would_publish(&path, what));
            }
        }
        scaffold::write_missing(&self.folder, &[TextFile::new(README, &self.readme)])?;
        Ok(())
    }
}

impl HandedOutTask {
    fn of(task: &Task, rubric: &Rubric) -> Self {
        let programs = task.bench.programs.iter();
        Self {
            name: task.name.clone(),
            hidden_tables: hidden_tables(rubric).count(),
            withheld_points: withheld_points(rubric),
            programs: programs
                .map(|program| program.source.path.clone())
                .collect(),
        }
    }
}

fn hidden_tables(rubric: &Rubric) -> impl Iterator<Item = &ScoredTable> {
    rubric.tables.iter().filter(|table| table.is_hidden)
}

fn withheld_points(rubric: &Rubric) -> f64 {
    let points: f64 = hidden_tables(rubric).map(|table| table.points).sum();
    rounded_points(rubric.withheld + points)
}

/// `task` with no hidden case. Loading it anew shows which files the rest of the spec needs.
fn public_task(task: &Task, rubric: &Rubric, specs: &Path) -> Result<Task> {
    let withholds_points = rubric.gives_points() && !task.hidden_cases.is_empty();
    let points = withholds_points.then(|| withheld_points(rubric));
    let text = without_hidden_cases(&task.document.text, points).map_err(|error| {
        Error::caller(
            format!("cannot edit {}: {error}", task.document.path),
            "write that part of the spec in a plainer way",
        )
    })?;
    let path = format!("{}, without its hidden cases", task.document.path);
    let document = Document::new(path, &text);
    Task::load_in(&task.name, &document, &SpecFolder::on_disk(specs)).map_err(in_copy)
}

fn require_no_private_file(task: &Task, specs: &Path, private: &[PathBuf]) -> Result<()> {
    for file in &task.files {
        let real = disk::real_path(&specs.join(&file.path))?;
        if let Some(folder) = private.iter().find(|folder| real.starts_with(folder)) {
            let message = format!(
                "students would get `{}`, which lies in {}",
                file.path,
                folders::shown(folder)
            );
            let help = "`runner check` needs this file: if students may read it, move it beside \
                        the spec";
            return Err(task.document.error(file.error(message).help(help)));
        }
    }
    Ok(())
}

/// A warning for each hidden case whose name is left in the `public` spec's statement or comments.
fn mentioned_names(task: &Task, public: &Task) -> Vec<String> {
    let hidden = task.hidden_cases.iter();
    let mut names: BTreeSet<&str> = hidden.filter_map(|case| case.name.as_deref()).collect();
    names.retain(|name| public.document.text.contains(name));
    let warning = |name| {
        let spec = &task.document.path;
        format!("students will read `{name}` in {spec}, and that is a hidden case's name")
    };
    names.into_iter().map(warning).collect()
}
