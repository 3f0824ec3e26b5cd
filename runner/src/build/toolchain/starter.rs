//! The files that `runner new` hands out: the staff's, or else the runner's templates filled in.

use std::path::Path;

use crate::build::sources::includes::candidates;
use crate::build::text_file::TextFile;
use crate::spec::{EntryPoint, Form, StaffFile, Task, place_among_students_files};

const CPP_TEMPLATE: &str = include_str!("../../../glue/starter.cpp");
const PYTHON_TEMPLATE: &str = include_str!("../../../glue/starter.py.in");
const TRITON_TEMPLATE: &str = include_str!("../../../glue/starter_triton.py.in");
/// Only the staff know what their adapter calls, so this has nothing but a comment.
const ADAPTED_TEMPLATE: &str = include_str!("../../../glue/starter_for_adapter.in");

/// All that a student gets for `entry`, the source first. The runner has generated `source` and
/// `headers`, which serve where the staff have nothing in their place.
pub fn with_staff_files(
    entry: &EntryPoint,
    mut source: TextFile,
    headers: Vec<TextFile>,
) -> Vec<TextFile> {
    let text_of = |file: &StaffFile| String::from_utf8_lossy(&file.bytes).into_owned();
    let mut starters = entry.files.starters.iter();
    if let Some(starter) = starters.next() {
        source.text = text_of(starter);
    }
    let included = candidates(Path::new(&source.name), source.text.as_bytes());
    let mut files = vec![source];

    for file in starters.chain(&entry.files.provided) {
        let name = match included.iter().find(|path| path.ends_with(file.name())) {
            Some(path) => path.display().to_string(),
            None => place_among_students_files(file).to_owned(),
        };
        files.push(TextFile::new(name, text_of(file)));
    }
    for header in headers {
        let is_included = included.iter().any(|path| *path == Path::new(&header.name));
        let is_taken = files.iter().any(|file| file.name == header.name);
        if is_included && !is_taken {
            files.push(header);
        }
    }
    files
}

/// The starter source for C++ and for CUDA.
pub fn cpp_source(task: &Task, entry: &EntryPoint) -> String {
    if entry.files.adapter.is_some() {
        return adapted_source(task, "//");
    }
    let return_statement = if entry.signature.returns_value() {
        "return {}"
    } else {
        "return"
    };
    CPP_TEMPLATE
        .replace("RUNNER_HEADER", &entry.header())
        .replace("RUNNER_DECLARATION", &entry.signature.declaration)
        .replace("RUNNER_RETURN", return_statement)
        .replace("RUNNER_TASK", &task.name)
}

/// The starter source for Python.
pub fn python_source(task: &Task, entry: &EntryPoint) -> String {
    if entry.files.adapter.is_some() {
        return adapted_source(task, "#");
    }
    let package = if entry.form == Form::Tensors {
        "torch"
    } else {
        "numpy as np"
    };
    PYTHON_TEMPLATE
        .replace("RUNNER_PACKAGE", package)
        .replace("RUNNER_DECLARATION", &entry.signature.declaration)
        .replace("RUNNER_TASK", &task.name)
}

/// Whether a solution for `entry` can start from [`triton_source`].
pub fn suits_triton(entry: &EntryPoint) -> bool {
    let files = &entry.files;
    entry.form == Form::Tensors && files.adapter.is_none() && files.starters.is_empty()
}

/// The starter source for Triton, whose kernel takes all that the function does.
pub fn triton_source(task: &Task, entry: &EntryPoint) -> TextFile {
    let parameters = entry.signature.parameters.iter();
    let names = Vec::from_iter(parameters.map(|parameter| parameter.name.as_str()));
    let text = TRITON_TEMPLATE
        .replace("RUNNER_ARGUMENTS", &names.join(", "))
        .replace("RUNNER_DECLARATION", &entry.signature.declaration)
        .replace("RUNNER_TASK", &task.name);
    TextFile::new(&entry.file, text)
}

fn adapted_source(task: &Task, comment: &str) -> String {
    ADAPTED_TEMPLATE
        .replace("RUNNER_COMMENT", comment)
        .replace("RUNNER_TASK", &task.name)
}
