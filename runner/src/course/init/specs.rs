//! Copies a built-in spec into a course, with the folder that the course uses for the task.

use std::path::Path;

use super::existing_work::{StudentsByTaskFolder, is_folder_of};
use super::plan::InitPlan;
use super::points::{tables_that_earn_points, with_points};
use super::scoring_scheme::ScoringScheme;
use crate::build::TextFile;
use crate::course::built_in;
use crate::spec::{ComparedTime, Task};

/// Adds the spec of the built-in `task` and its files to the plan, in the folder `specs`. The spec
/// names the task's folder that most of the course's work is in.
pub fn plan_spec(
    plan: &mut InitPlan,
    specs: &Path,
    task: &Task,
    task_folders: &StudentsByTaskFolder,
    scoring: ScoringScheme,
) {
    let mut candidates: Vec<_> = task_folders.keys().collect();
    candidates.retain(|folder| is_folder_of(task, folder));
    let most_used = candidates
        .iter()
        .copied()
        .max_by_key(|&folder| (task_folders[folder], *folder == task.folder));
    let folder = most_used.unwrap_or(&task.folder);

    for other in candidates {
        if other != folder {
            plan.warnings.push(format!(
                "`{}` goes by both `{folder}` and `{other}`, and only the first is graded; \
                 rename the second",
                task.name
            ));
        }
    }

    let mut text = if *folder == task.folder {
        task.document.text.clone()
    } else {
        with_folder(&task.document.text, folder)
    };
    if scoring == ScoringScheme::Points {
        let earn_points = tables_that_earn_points(task, plan.is_emulated && task.needs_gpu());
        text = with_points(&text, &earn_points, baseline(task, plan.is_emulated));
    }
    let path = specs.join(format!("{}.toml", task.name));
    plan.files.push(TextFile::new(path.to_string_lossy(), text));
    plan.specs = specs.into();
    plan.staff_files.extend(task.files.iter().cloned());
}

/// The built-in implementation that a time is compared with, unless `task` is not timed.
fn baseline(task: &Task, is_emulated: bool) -> Option<&'static str> {
    if !task.ranked || (is_emulated && task.needs_gpu()) {
        return None;
    }
    let kernels = built_in::kernels(&task.name)?;
    let names = [ComparedTime::Fast, ComparedTime::Reference].map(ComparedTime::name);
    let mut names = names.into_iter();
    names.find(|name| kernels.contains(kernels.path().join(name)))
}

/// Sets `folder` in the text of a built-in spec, on the line after its title.
fn with_folder(spec: &str, folder: &str) -> String {
    let mut text = String::new();
    for line in spec.split_inclusive('\n') {
        if line.starts_with("folder = ") {
            continue;
        }
        text += line;
        if line.starts_with("title = ") {
            text += &format!("folder = {}\n", toml::Value::from(folder));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_is_replaced_and_the_comments_stay() {
        let spec = "# GELU\ntitle = \"GELU\"\nranked = true\nfolder = \"1_gelu\"\n";
        assert_eq!(
            with_folder(spec, "07-gelu"),
            "# GELU\ntitle = \"GELU\"\nfolder = \"07-gelu\"\nranked = true\n"
        );
    }
}
