//! The steps that the tests of builds share.

use std::process::Command;

use serde_json::Value;

use crate::support::{Course, Run, scale_cpp};

/// An answer that multiplies by `FACTOR`, and so is right only if `lines` make that 1.
pub fn with_factor(lines: &str) -> String {
    format!("{lines}\n{}", scale_cpp("if (n) y[0] *= FACTOR;"))
}

/// The command that checks `source` as `scale.cpp`, without the benchmark.
pub fn quick_checker(course: &Course, source: impl AsRef<[u8]>) -> Command {
    let mut checker = course.checker("scale.cpp", source);
    checker.arg("--quick");
    checker
}

/// The outcome of `source` as `scale.cpp`, without the benchmark.
#[track_caller]
pub fn quick_check(course: &Course, source: impl AsRef<[u8]>) -> Value {
    quick_checker(course, source).outcome()
}
