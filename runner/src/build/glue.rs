//! The C++ that the runner adds to a submission.

use crate::spec::{Entry, Language};

const VECTORS: &str = include_str!("../../glue/vectors.cpp");
const HEADER: &str = include_str!("../../glue/header.h");

/// The header that a student gets from `new`, or in a build where they have none.
pub fn header(entry: &Entry) -> String {
    HEADER.replace("RUNNER_DECLARATION", &entry.signature.declaration)
}

/// Names and texts; the first is the one to compile.
pub fn files(entry: &Entry) -> [(&'static str, String); 2] {
    let source = if entry.language == Language::Cuda { "runner_glue.cu" } else { "runner_glue.cpp" };
    [
        (source, VECTORS.into()),
        ("entry.h", format!("{}#define RUNNER_ENTRY {}\n", header(entry), entry.signature.function)),
    ]
}
