//! A course whose task has programs of the staff's. Each of them, and the submission, has faults
//! that the size `n` chooses, so one build serves many tests.

use std::process::Command;

use crate::support::{Course, Text, numpy};

pub const REPEATS: &str = include_str!("../fixtures/staff/repeats.toml");
pub const SUBMISSION: &str = include_str!("../fixtures/staff/repeats.cpp");
pub const REFERENCE: &str = include_str!("../fixtures/staff/reference.cpp");

const FILES: [(&str, &str); 8] = [
    ("reference.cpp", REFERENCE),
    (
        "reference.rs",
        include_str!("../fixtures/staff/reference.rs"),
    ),
    (
        "reference.py",
        include_str!("../fixtures/staff/reference.py"),
    ),
    ("checker.cpp", include_str!("../fixtures/staff/checker.cpp")),
    (
        "generator.cpp",
        include_str!("../fixtures/staff/generator.cpp"),
    ),
    (
        "compare.h",
        "bool repeats(const int* x, int i) { return x[i] == x[i + 1]; }\n",
    ),
    (
        "compare.rs",
        "pub fn repeats(x: &[i32], i: usize) -> bool { x[i] == x[i + 1] }\n",
    ),
    ("compare.py", "def repeats(x): return x[:-1] == x[1:]\n"),
];

/// A course with all the programs, and no spec yet.
pub fn course() -> Course {
    let course = Course::with_spec("");
    for (name, text) in FILES {
        course.write(format!("specs/task/{name}"), text);
    }
    course
}

/// Gives the course `spec` with one case of size `n`, and returns the command that checks the
/// submission.
pub fn check_at(course: &Course, spec: &str, n: usize) -> Command {
    course.set_spec(&spec.edited("{ n = 100 }", &format!("{{ n = {n} }}")));
    let mut checker = course.checker("repeats.cpp", SUBMISSION);
    checker.env("PYTHONPATH", numpy());
    checker
}

/// [`REPEATS`] with another reference.
pub fn with_reference(file: &str, signature: &str) -> String {
    let cpp = "void reference(const int* values, int* count, int* places, int n)";
    REPEATS.edited("reference.cpp", file).edited(cpp, signature)
}
