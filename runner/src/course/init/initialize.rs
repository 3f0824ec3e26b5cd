//! Decides which files a folder needs to be a course, and writes those that it lacks.

use std::path::Path;

use super::existing_work::count_students_by_task_folder;
use super::new_course::plan_new_course;
use super::plan::InitPlan;
use super::specs::plan_spec;
use crate::build::TextFile;
use crate::course::definition::Course;
use crate::course::disk;
use crate::course::scaffold::{self, ScaffoldedFile};
use crate::course::settings::SETTINGS_FILE;
use crate::error::Result;
use crate::spec::Task;

const PULL_REQUEST_WORKFLOW: &str = include_str!("../../../../.github/workflows/pull-requests.yml");
const GRADE_WORKFLOW: &str = include_str!("../../../../.github/workflows/grade.yml");
/// The setting by which this repository's own workflows install the runner.
const OWN_INSTALL_SETTING: &str = "INSTALL: --path .";

/// What `init` did to a folder.
pub struct Initialized {
    /// Every file that the course needs, whether it was written now or was there.
    pub files: Vec<ScaffoldedFile>,
    /// Whether the README has results tables, which should be imported.
    pub has_tables: bool,
    /// Sentences on what the instructor should look at.
    pub warnings: Vec<String>,
}

/// Writes the files that a course in `root` lacks. `install_source` is what the workflows pass to
/// `cargo install`, and `wanted` names the built-in tasks whose specs are to be added.
pub fn initialize(root: &Path, install_source: &str, wanted: &[String]) -> Result<Initialized> {
    let built_in = Course::load(root, root, None)?;
    let mut wanted_tasks = Vec::new();
    for name in wanted {
        wanted_tasks.push(built_in.task(name)?);
    }

    let plan = if disk::exists(&root.join(SETTINGS_FILE)) {
        plan_additions(&Course::open(Some(root))?, &wanted_tasks)?
    } else {
        plan_new_course(&built_in, &wanted_tasks)?
    };

    // The settings come last, so that an `init` that was stopped is finished by the next.
    let mut files = scaffold::write_missing(root, &workflows(install_source))?;
    let specs = root.join(&plan.specs);
    files.extend(scaffold::write_staff_files(&specs, &plan.staff_files)?);
    files.extend(scaffold::write_missing(root, &plan.files)?);
    Ok(Initialized {
        files,
        has_tables: plan.has_tables,
        warnings: plan.warnings,
    })
}

fn workflows(install_source: &str) -> Vec<TextFile> {
    // A JSON string is a YAML string too.
    let setting = format!("INSTALL: {}", serde_json::json!(install_source));
    let workflow = |name: &str, template: &str| {
        let text = template.replace(OWN_INSTALL_SETTING, &setting);
        TextFile::new(format!(".github/workflows/{name}"), text)
    };
    vec![
        workflow("pull-requests.yml", PULL_REQUEST_WORKFLOW),
        workflow("grade.yml", GRADE_WORKFLOW),
    ]
}

/// Plans the specs of the `wanted` tasks for a course that exists.
fn plan_additions(course: &Course, wanted: &[Task]) -> Result<InitPlan> {
    let mut plan = InitPlan::default();
    // A course with no specs of its own has all the built-in ones already.
    if let Some(specs) = &course.specs {
        let task_folders =
            count_students_by_task_folder(&course.submissions_folder(), &course.groups()?)?;
        for task in wanted {
            plan_spec(&mut plan, specs, task, &task_folders);
        }
    }
    // The file exists, so this only lists it as kept.
    plan.files.push(TextFile::new(SETTINGS_FILE, ""));
    Ok(plan)
}
