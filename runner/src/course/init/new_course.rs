//! Plans the specs, the README and the `course.toml` for a folder that is no course yet.
//!
//! The folder may be empty, or it may be the repository of a course that is under way. Its settings
//! then follow the work and the published results that it has.

use std::path::Path;
use std::{fs, io};

use super::existing_work::{ExistingWork, is_folder_of};
use super::options::InitOptions;
use super::plan::InitPlan;
use super::scoring_scheme::ScoringScheme;
use super::specs::plan_spec;
use crate::build::TextFile;
use crate::course::definition::Course;
use crate::course::published;
use crate::course::settings::{DEFAULT_SPECS, DEFAULT_SUBMISSIONS, SETTINGS_FILE};
use crate::document::Document;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

/// The name of a course's front page.
pub const README: &str = "README.md";

const SETTINGS_TEMPLATE: &str = include_str!("../../../glue/course.toml.in");
const README_TEMPLATE: &str = include_str!("../../../glue/course.md.in");
const INSTALLING_TEMPLATE: &str = include_str!("../../../glue/installing.md.in");

/// What was found in the folder.
struct NewCourse {
    /// The name of the folder, which becomes the course's title.
    title: String,
    has_readme: bool,
    /// The headings of the README's results tables.
    table_titles: Vec<String>,
    work: ExistingWork,
    /// Whether `specs/` has a spec that is not a built-in one.
    has_own_specs: bool,
    /// The tasks that the folder has work or results for. If there are none, and the user has asked
    /// for none, these are all the tasks.
    tasks: Vec<Task>,
    /// Whether any task is in use, or was asked for.
    are_tasks_chosen: bool,
    scoring: ScoringScheme,
    /// Whether the course has no GPU.
    is_emulated: bool,
}

/// The front page of a course with this `title`, which tells students how to start. They can
/// install the runner by giving pip the `requirement`, if one is known.
pub fn readme_text(title: &str, scoring: ScoringScheme, requirement: Option<&str>) -> String {
    let installing = match requirement {
        Some(requirement) => INSTALLING_TEMPLATE.replace("@REQUIREMENT@", requirement),
        None => String::new(),
    };
    README_TEMPLATE
        .replace("@INSTALLING@", &installing)
        .replace("@SCORING@", scoring.readme_paragraph())
        .replace("@TITLE@", title)
}

/// Plans a course in the folder of `built_in`, which is a course with the built-in tasks.
pub fn plan_new_course(
    built_in: &Course,
    wanted: &[Task],
    options: &InitOptions,
) -> Result<InitPlan> {
    let course = NewCourse::survey(built_in, wanted, options)?;
    let mut plan = InitPlan {
        has_tables: course.has_tables(),
        is_emulated: course.is_emulated,
        ..InitPlan::default()
    };

    for task in course.specs_to_copy(wanted) {
        let specs = Path::new(DEFAULT_SPECS);
        let task_folders = &course.work.task_folders;
        plan_spec(&mut plan, specs, task, task_folders, course.scoring);
    }
    if !course.has_readme {
        let requirements = options.requirements();
        let requirement = requirements.first().map(String::as_str);
        let text = readme_text(&course.title, course.scoring, requirement);
        plan.files.push(TextFile::new(README, text));
    }
    let settings = course.settings_text(wanted);
    plan.files.push(TextFile::new(SETTINGS_FILE, settings));
    Ok(plan)
}

impl NewCourse {
    fn survey(built_in: &Course, wanted: &[Task], options: &InitOptions) -> Result<Self> {
        let root = &built_in.root;
        let readme = read_readme(root)?;
        let table_titles = match &readme {
            Some(page) => published::result_titles(page),
            None => Vec::new(),
        };

        let built_in_tasks = built_in.tasks()?;
        // With settings, even empty ones, a course finds the specs in `specs/`.
        let empty_settings = Document::new(SETTINGS_FILE, "");
        let own_tasks = Course::load(root, root, Some(empty_settings))?.tasks()?;
        let is_built_in = |own: &Task| built_in_tasks.iter().any(|task| task.hash == own.hash);
        let has_own_specs = !own_tasks.iter().all(is_built_in);
        let scoring = options.scoring.unwrap_or(ScoringScheme::of(&own_tasks));
        let mut tasks = if has_own_specs {
            own_tasks
        } else {
            built_in_tasks
        };

        let mut work = ExistingWork::find(root, &tasks)?;
        for title in &table_titles {
            // A heading that is just a task's name says nothing of its folder.
            if tasks.iter().all(|task| task.name != *title) {
                work.task_folders.entry(title.clone()).or_default();
            }
        }

        let is_in_use = |task: &Task| {
            let mut names = work.task_folders.keys().chain(&table_titles);
            names.any(|name| is_folder_of(task, name))
        };
        let are_tasks_chosen = !wanted.is_empty() || tasks.iter().any(is_in_use);
        if are_tasks_chosen {
            tasks.retain(is_in_use);
        }

        Ok(Self {
            title: folders::name_of(&root.canonicalize().or_cannot_read(root)?),
            has_readme: readme.is_some(),
            table_titles,
            work,
            has_own_specs,
            tasks,
            are_tasks_chosen,
            scoring,
            is_emulated: options.is_emulated,
        })
    }

    fn has_tables(&self) -> bool {
        !self.table_titles.is_empty()
    }

    /// The built-in tasks whose specs the course gets. The `wanted` ones come last.
    fn specs_to_copy<'t>(&'t self, wanted: &'t [Task]) -> Vec<&'t Task> {
        let mut tasks = Vec::new();
        if !self.has_own_specs {
            let is_wanted = |task: &Task| wanted.iter().any(|other| other.name == task.name);
            tasks.extend(self.tasks.iter().filter(|task| !is_wanted(task)));
        }
        tasks.extend(wanted);
        tasks
    }

    fn settings_text(&self, wanted: &[Task]) -> String {
        let example_task = match self.tasks.first().or(wanted.first()) {
            Some(task) => &task.name,
            None => "task",
        };
        // A course that is under way keeps the rules that its students know.
        let is_under_way = !self.work.groups.is_empty() || self.has_tables();
        let ties = if is_under_way { "strict" } else { "shared" };
        let hazards = if is_under_way { "warn" } else { "fail" };

        SETTINGS_TEMPLATE
            .replace("@TASK@", example_task)
            .replace("@TIES@", ties)
            .replace("@HAZARDS@", hazards)
            .replace("@SCORING@", self.scoring.settings_comment())
            .replace("@SETTINGS@", &self.found_settings().to_string())
    }

    /// The keys of `course.toml` that follow from what is in the folder.
    fn found_settings(&self) -> toml::Table {
        let mut settings = toml::Table::new();
        settings.insert("title".into(), self.title.as_str().into());
        if self.is_emulated {
            settings.insert("device".into(), "emulator".into());
        }
        if self.work.submissions != DEFAULT_SUBMISSIONS {
            settings.insert("submissions".into(), self.work.submissions.as_str().into());
        }
        if !self.work.groups.is_empty() {
            settings.insert("groups".into(), self.work.groups.clone().into());
        }
        if !self.are_tasks_chosen && !self.has_own_specs {
            settings.insert("scored".into(), "started".into());
        }
        // A README of the instructor's own gets no tables, unless it has some already.
        if self.has_tables() || !self.has_readme {
            settings.insert("readme".into(), README.into());
        }
        settings
    }
}

fn read_readme(root: &Path) -> Result<Option<String>> {
    let path = root.join(README);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.or_cannot_read(&path)?,
    };
    let (page, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(Some(page.into_owned()))
}
