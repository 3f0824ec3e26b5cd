//! A student's first files, and the memory of who they are.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Course;
use crate::build::glue;
use crate::error::{IoContext, Result};
use crate::machine::folders;
use crate::spec::{Entry, Form, Language, Task};

const CPP: &str = include_str!("../../glue/starter.cpp");
const PYTHON: &str = include_str!("../../glue/starter.py.in");

#[derive(Deserialize, Serialize)]
pub struct Identity {
    pub student: String,
    pub group: String,
}

impl Identity {
    pub fn recall(course: &Course) -> Option<Self> {
        serde_json::from_slice(&fs::read(course.state_file("students").ok()?).ok()?).ok()
    }

    pub fn remember(&self, course: &Course) -> Result<()> {
        folders::write_atomically(
            &course.state_file("students")?,
            &serde_json::to_vec(self).or_cannot("remember the student")?,
        )
    }
}

pub fn source(task: &Task, entry: &Entry) -> String {
    (if entry.language == Language::Python {
        PYTHON
    } else {
        CPP
    })
    .replace("RUNNER_HEADER", &entry.header())
    .replace(
        "RUNNER_PACKAGE",
        if entry.form == Form::Tensors {
            "torch"
        } else {
            "numpy as np"
        },
    )
    .replace("RUNNER_DECLARATION", &entry.signature.declaration)
    .replace(
        "RUNNER_RETURN",
        if entry.form == Form::Vectors {
            "return {}"
        } else {
            "return"
        },
    )
    .replace("RUNNER_TASK", &task.name)
}

/// Each file's name and text.
pub fn files(task: &Task, entry: &Entry) -> impl Iterator<Item = (String, String)> + use<> {
    let header =
        (entry.language != Language::Python).then(|| (entry.header(), glue::header(entry)));
    [(entry.file.clone(), source(task, entry))]
        .into_iter()
        .chain(header)
}

/// Returns each file, and whether it was made. One that exists is left as it is.
pub fn create(
    folder: &Path,
    files: impl Iterator<Item = (String, String)>,
) -> Result<Vec<(PathBuf, bool)>> {
    files
        .map(|(name, text)| {
            Ok((
                folder.join(&name),
                folders::create_new(&folder.join(name), text.as_bytes())?,
            ))
        })
        .collect()
}

/// A file that `new` or `init` provides.
pub struct ScaffoldedFile {
    pub path: PathBuf,
    /// False if the file was there already, and was left as it is.
    pub is_new: bool,
}

/// Writes the starter's files into a student's folder.
pub fn write(folder: &Path, task: &Task, entry: &Entry) -> Result<Vec<ScaffoldedFile>> {
    let created = create(folder, files(task, entry))?;
    Ok(created
        .into_iter()
        .map(|(path, is_new)| ScaffoldedFile { path, is_new })
        .collect())
}
