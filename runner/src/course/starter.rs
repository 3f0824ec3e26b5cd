//! A student's first files, and the memory of who they are.

use std::fs;
use std::io::Write;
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

/// Outside the course, where it cannot end up in a pull request.
fn identity_file(course: &Course) -> Result<PathBuf> {
    Ok(folders::state()?.join("students").join(folders::key(&[course.root.as_os_str().as_encoded_bytes()])))
}

impl Identity {
    pub fn recall(course: &Course) -> Option<Self> {
        serde_json::from_slice(&fs::read(identity_file(course).ok()?).ok()?).ok()
    }

    pub fn remember(&self, course: &Course) -> Result<()> {
        folders::write_atomically(&identity_file(course)?, &serde_json::to_vec(self).or_cannot("remember the student")?)
    }
}

pub fn source(task: &Task, entry: &Entry) -> String {
    (if entry.language == Language::Python { PYTHON } else { CPP })
        .replace("RUNNER_HEADER", &entry.header())
        .replace("RUNNER_PACKAGE", if entry.form == Form::Tensors { "torch" } else { "numpy as np" })
        .replace("RUNNER_DECLARATION", &entry.signature.declaration)
        .replace("RUNNER_RETURN", if entry.form == Form::Vectors { "return {}" } else { "return" })
        .replace("RUNNER_TASK", &task.name)
}

/// Returns each file, and whether it was made. One that exists is left as it is.
pub fn create(folder: &Path, task: &Task, entry: &Entry) -> Result<Vec<(PathBuf, bool)>> {
    let header = (entry.language != Language::Python).then(|| (entry.header(), glue::header(entry)));
    let files = [(entry.file.clone(), source(task, entry))].into_iter().chain(header);
    fs::create_dir_all(folder).or_cannot_write(folder)?;
    let create = |(name, text): (String, String)| {
        let path = folder.join(name);
        match fs::File::create_new(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => Ok((path, false)),
            file => {
                file.and_then(|mut file| file.write_all(text.as_bytes())).or_cannot_write(&path).map(|()| (path, true))
            }
        }
    };
    files.map(create).collect()
}
