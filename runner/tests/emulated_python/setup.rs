//! What the tests of Python on the emulator share.

use std::process::Command;

use serde_json::Value;

use crate::support::{Course, EMULATED, Run, SCALE, Text, line_of};

/// A line with this comment is the one that a finding should name.
const MARK: &str = "here";

/// The task of doubling a vector, with this signature in Python and these `rules`.
fn scale_in_python(signature: &str, rules: &str) -> Course {
    let spec = SCALE.edited("scale.cpp", "scale.py").edited(
        "std::vector<float> Scale(const std::vector<float>& x)",
        signature,
    );
    Course::with_spec(&format!("{spec}\n[rules]\n{rules}"))
}

/// That task on NumPy's arrays.
pub fn with_arrays(rules: &str) -> Course {
    scale_in_python("def scale(x)", rules)
}

/// That task on PyTorch's tensors.
pub fn with_tensors(rules: &str) -> Course {
    scale_in_python("def scale(x: torch.Tensor, y: torch.Tensor, n: int)", rules)
}

/// The command that checks `source` on the emulator.
pub fn checker(course: &Course, source: &str) -> Command {
    let mut checker = course.checker("scale.py", source);
    checker.args(EMULATED);
    checker
}

/// The outcome of `source` at one size, which takes one start of Python.
#[track_caller]
pub fn check_once(course: &Course, source: &str) -> Value {
    checker(course, source).args(["--case", "n=1000"]).outcome()
}

/// The line of `source` that a finding should name.
pub fn marked_line(source: &str) -> usize {
    line_of(source, MARK)
}
