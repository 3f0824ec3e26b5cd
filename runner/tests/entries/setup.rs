//! A course whose task doubles an array, with an entry that each test writes.

use serde_json::Value;

use crate::support::{Course, EMULATED, Exit, Run, SCALE, Text};

/// A file's path and its text.
pub type File<'a> = (&'a str, &'a str);

pub const CPP_SIGNATURE: &str = "void run(const float* x, float* y, int n)";

/// The spec of `scale`, with an entry for `file` that has `signature` and these further `keys`.
pub fn spec(file: &str, signature: &str, keys: &str) -> String {
    let old_signature = "std::vector<float> Scale(const std::vector<float>& x)\"";
    SCALE
        .edited("scale.cpp", file)
        .edited(old_signature, &format!("{signature}\"\n{keys}"))
}

/// A course with this spec, and with `staff_files` in `specs/task/`.
pub fn course_with(spec: &str, staff_files: &[File]) -> Course {
    let course = Course::with_spec(spec);
    for (path, text) in staff_files {
        course.write(format!("specs/task/{path}"), text);
    }
    course
}

/// Makes `files` all that `folder` holds.
pub fn hand_in(course: &Course, folder: &str, files: &[File]) {
    if course.path(folder).exists() {
        course.remove(folder);
    }
    for (path, text) in files {
        course.write(format!("{folder}/{path}"), text);
    }
}

/// Checks a folder with these `files`. CUDA runs on the emulator.
pub fn run_check(course: &Course, files: &[File]) -> Exit {
    hand_in(course, "work", files);
    course.runner("check task work").args(EMULATED).run()
}

/// The outcome of a folder with these `files`.
#[track_caller]
pub fn check(course: &Course, files: &[File]) -> Value {
    hand_in(course, "work", files);
    course.runner("check task work").args(EMULATED).outcome()
}
