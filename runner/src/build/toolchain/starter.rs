//! Fills in the templates of the files that `runner new` hands out.

use crate::spec::{EntryPoint, Form, Task};

const CPP_TEMPLATE: &str = include_str!("../../../glue/starter.cpp");
const PYTHON_TEMPLATE: &str = include_str!("../../../glue/starter.py.in");

/// The starter source for C++ and for CUDA.
pub fn cpp_source(task: &Task, entry: &EntryPoint) -> String {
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
