//! The files of a copy of a course, before they are written anywhere.

use std::collections::BTreeMap;
use std::path::{Component, Path};
use std::{env, fs};

use super::settings::public_settings;
use crate::course::definition::Course;
use crate::course::settings::{DEFAULT_SPECS, SETTINGS_FILE};
use crate::document::Document;
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::spec::{Rubric, StaffFile, Task};

const SETTINGS_HEADING: &str =
    "# `runner handout` writes this file. Change the course's own, and run that again.\n";

/// The files of a copy of a course. Its specs are in `specs/`, wherever the course has them.
#[derive(Default)]
pub struct CourseCopy {
    /// Each file's content, by its path in the copy.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Sentences on what the instructor should look at.
    pub warnings: Vec<String>,
}

impl CourseCopy {
    /// Adds the copy's `course.toml`.
    pub(super) fn add_settings(&mut self, settings: &toml::Table) {
        let text = format!("{SETTINGS_HEADING}{settings}");
        self.files.insert(SETTINGS_FILE.into(), text.into());
    }

    /// Adds the spec of `task`, and the files that it names.
    pub(super) fn add_task(&mut self, task: &Task) -> Result<()> {
        let spec = format!("{DEFAULT_SPECS}/{}.toml", task.name);
        self.files.insert(spec, task.document.text.clone().into());
        for file in &task.files {
            let Some(place) = place_in_copy(file) else {
                let message = format!("`{}` would lie outside a copy of the course", file.path);
                let help = format!("move it into the folder `{}` beside the spec", task.name);
                return Err(task.document.error(file.error(message).help(help)));
            };
            self.files.insert(place, file.bytes.to_vec());
        }
        Ok(())
    }

    /// The rubric of each task that the runner finds in these files, once they are on a disk.
    pub(super) fn load_rubrics(&self) -> Result<BTreeMap<String, Rubric>> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        for (name, content) in &self.files {
            let path = scratch.path().join(name);
            let folder = path.parent().unwrap_or(scratch.path());
            fs::create_dir_all(folder).or_cannot_write(&path)?;
            fs::write(&path, content).or_cannot_write(&path)?;
        }

        let course = Course::open(Some(scratch.path())).map_err(in_copy)?;
        let mut rubrics = BTreeMap::new();
        for task in course.tasks().map_err(in_copy)? {
            rubrics.insert(task.name.clone(), course.scoring(&task).rubric);
        }
        Ok(rubrics)
    }
}

impl Course {
    /// The settings for a copy that has only these `tasks`.
    pub(super) fn settings_for_copy(&self, tasks: &[&str]) -> Result<toml::Table> {
        if !self.exists {
            return Ok(toml::Table::new());
        }
        let settings = Document::read(&self.root.join(SETTINGS_FILE))?.parse()?;
        Ok(public_settings(&settings, tasks))
    }
}

/// Says that `error` lies in a copy, and not in the course.
pub(super) fn in_copy(mut error: Error) -> Error {
    error.message = format!("the copy would not load: {}", error.message);
    error
}

/// Where a copy has a spec's `file`, unless the path leads out of the copy.
pub(super) fn place_in_copy(file: &StaffFile) -> Option<String> {
    let mut parts = vec![DEFAULT_SPECS];
    for component in Path::new(&file.path).components() {
        match component {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::ParentDir => {
                parts.pop()?;
            }
            _ => {}
        }
    }
    Some(parts.join("/"))
}
