//! Adapters and provided modules in Python, with the mock driver.

use std::process::Command;

use serde_json::Value;

use super::setup::{course_with, spec};
use crate::support::{Course, Json, Run, Text};

const KEYS: &str = "adapter = 'task/adapter.py'
    provided = ['task/utils.py']
    starter = 'task/start.py'";

const ADAPTER: &str = "from solution import custom_kernel

def run(x, y):
    custom_kernel((x, y))
";

const UTILS: &str = "FACTOR = 2

def require(condition):
    assert condition
";

const SOLUTION: &str = "import utils

def custom_kernel(data):
    x, y = data
    utils.require(True)
    y[:] = utils.FACTOR * x
";

fn course_with_files(adapter: &str, utils: &str) -> Course {
    let staff_files = [
        ("adapter.py", adapter),
        ("utils.py", utils),
        ("start.py", "import utils"),
    ];
    course_with(&spec("solution.py", "def run(x, y)", KEYS), &staff_files)
}

fn checker(course: &Course, source: &str) -> Command {
    let mut checker = course.python_checker(source);
    checker.args(["--case", "n=10"]);
    checker
}

#[track_caller]
fn check(course: &Course, source: &str) -> Value {
    checker(course, source).outcome()
}

#[test]
fn an_adapter_imports_the_students_module_and_that_the_staffs() {
    let course = course_with_files(ADAPTER, UTILS);
    course.write("work/utils.py", "FACTOR = 3");
    course.write("work/utils/__init__.py", "FACTOR = 4");
    check(&course, SOLUTION).assert_passed();
    check(&course, &SOLUTION.edited("True", "False"))
        .assert_crashed()
        .in_file("solution.py")
        .at_line(5);
    check(&course, &format!("{SOLUTION}1 / 0"))
        .assert_crashed()
        .at_line(7);
}

#[test]
fn what_the_adapter_needs_and_the_student_lacks_is_named() {
    let through_module = ADAPTER
        .edited(
            "from solution import custom_kernel",
            "import solution as theirs",
        )
        .edited("custom_kernel", "theirs.custom_kernel");
    for adapter in [ADAPTER, &through_module] {
        let course = course_with_files(adapter, UTILS);
        check(&course, &SOLUTION.edited("custom_kernel", "custom_kernal"))
            .assert_found("build-failed", "missing-entry")
            .saying("rename `custom_kernal` to `custom_kernel`");
        check(&course, &SOLUTION.edited("(data)", "(x, y)"))
            .assert_found("build-failed", "missing-entry")
            .saying("def custom_kernel(x, y)");
    }
}

#[test]
fn a_fault_of_the_staffs_python_is_the_specs() {
    for (adapter, utils, words) in [
        (
            ADAPTER.edited("):", ")"),
            UTILS,
            "`task/adapter.py` is not valid Python",
        ),
        (
            ADAPTER.edited("run(x, y)", "run(x)"),
            UTILS,
            "does not define the signature",
        ),
        (
            format!("import nmupy\n{ADAPTER}"),
            UTILS,
            "No module named 'nmupy'",
        ),
        (
            ADAPTER.into(),
            "FACTOR = TWO",
            "`task/utils.py` cannot be imported: NameError",
        ),
    ] {
        checker(&course_with_files(&adapter, utils), SOLUTION)
            .run()
            .refused(words);
    }
}
