//! Decides which files a folder needs to be a course, and writes those that it lacks.

use std::fs;
use std::path::Path;

use super::existing_work::count_students_by_task_folder;
use super::install_source::{InstallSource, WHEEL_FOLDER};
use super::new_course::plan_new_course;
use super::options::InitOptions;
use super::plan::InitPlan;
use super::scoring_scheme::ScoringScheme;
use super::specs::plan_spec;
use super::workflows::workflows;
use crate::build::TextFile;
use crate::course::definition::Course;
use crate::course::disk;
use crate::course::scaffold::{self, ScaffoldedFile};
use crate::course::settings::SETTINGS_FILE;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::Task;

/// What `init` did to a folder.
pub struct Initialized {
    /// Every file that the course needs, whether it was written now or was there.
    pub files: Vec<ScaffoldedFile>,
    /// Whether the README has results tables, which should be imported.
    pub has_tables: bool,
    /// Sentences on what the instructor should look at.
    pub warnings: Vec<String>,
}

/// Writes the files that a course in `root` lacks.
pub fn initialize(root: &Path, options: &InitOptions) -> Result<Initialized> {
    let built_in = Course::load(root, root, None)?;
    let mut wanted_tasks = Vec::new();
    for name in options.tasks {
        wanted_tasks.push(built_in.task(name)?);
    }

    let plan = if disk::exists(&root.join(SETTINGS_FILE)) {
        plan_additions(&Course::open(Some(root))?, &wanted_tasks, options)?
    } else {
        plan_new_course(&built_in, &wanted_tasks, options)?
    };

    // The settings come last, so that an `init` that was stopped is finished by the next.
    let mut files = write_workflows(root, options, plan.is_emulated)?;
    let specs = root.join(&plan.specs);
    files.extend(scaffold::write_staff_files(&specs, &plan.staff_files)?);
    files.extend(scaffold::write_missing(root, &plan.files)?);
    Ok(Initialized {
        files,
        has_tables: plan.has_tables,
        warnings: plan.warnings,
    })
}

/// Writes the workflows that the course lacks, and any wheel that they install.
fn write_workflows(
    root: &Path,
    options: &InitOptions,
    is_emulated: bool,
) -> Result<Vec<ScaffoldedFile>> {
    let workflows = workflows(&options.requirements(), is_emulated);
    let is_missing = |workflow: &TextFile| !disk::exists(&root.join(&workflow.name));

    let mut files = Vec::new();
    if let Some(InstallSource::WheelFile(wheel)) = options.install_source
        && workflows.iter().any(is_missing)
    {
        let bytes = fs::read(wheel).or_cannot_read(wheel)?;
        let path = root.join(WHEEL_FOLDER).join(folders::name_of(wheel));
        let is_new = folders::create_new(&path, &bytes)?;
        files.push(ScaffoldedFile { path, is_new });
    }
    files.extend(scaffold::write_missing(root, &workflows)?);
    Ok(files)
}

/// Plans the specs of the `wanted` tasks for a course that exists.
fn plan_additions(course: &Course, wanted: &[Task], options: &InitOptions) -> Result<InitPlan> {
    let mut plan = InitPlan {
        is_emulated: course.is_emulated(),
        ..InitPlan::default()
    };
    if options.is_emulated && !course.is_emulated() {
        plan.warnings.push(format!(
            "{SETTINGS_FILE} is kept: put `device = \"emulator\"` at its top, delete \
             .github/workflows/grade.yml, and run `runner init` again"
        ));
    }
    let scoring = match options.scoring {
        Some(scoring) => scoring,
        None => ScoringScheme::of(&course.task_list().sound),
    };
    // A course with no specs of its own has all the built-in ones already.
    if let Some(specs) = &course.specs {
        let task_folders =
            count_students_by_task_folder(&course.submissions_folder(), &course.groups()?)?;
        for task in wanted {
            plan_spec(&mut plan, specs, task, &task_folders, scoring);
        }
    }
    // The file exists, so this only lists it as kept.
    plan.files.push(TextFile::new(SETTINGS_FILE, ""));
    Ok(plan)
}
