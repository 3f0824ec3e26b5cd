//! Python on NumPy arrays, with a stand-in for the driver.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

use crate::device_memory::SPLIT;
use crate::support::{Course, found, passed, run};

pub const RIGHT: &str = "
import numpy as np

def solve(x, tally, step, n):
    tally += np.uint8(step % 256)
    result = x / 7, x.sum()
    pass
    return result
";

/// A folder that holds NumPy, installed once.
pub fn numpy() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python");
        let present = Command::new("python3")
            .args(["-c", "import numpy"])
            .env("PYTHONPATH", &folder)
            .output()
            .unwrap();
        if !present.status.success() {
            let mut pip = Command::new("python3");
            pip.args([
                "-m",
                "pip",
                "install",
                "--quiet",
                "--upgrade",
                "numpy",
                "--target",
            ])
            .arg(&folder);
            assert!(pip.status().unwrap().success());
        }
        folder
    })
}

fn check(course: &Course, source: impl AsRef<[u8]>) -> Value {
    course.write("work/solution.py", source);
    let path = std::env::join_paths([numpy(), &course.outside("site")]).unwrap();
    run(course
        .with_driver(&["check", "task", "work", "--format", "json"])
        .env("PYTHONPATH", path))
    .result()
}

fn changed(statement: &str) -> String {
    RIGHT.replace("pass", statement)
}

#[test]
fn python_is_judged_as_cpp_is() {
    let course = Course::with_spec(&format!(
        "{SPLIT}[limits]\nseconds = 2\ncompile_seconds = 2"
    ));
    passed(&check(
        &course,
        format!(
            "\u{feff}{}",
            changed("print('\\n' * 9999)").replace('\n', "\r\n")
        ),
    ));
    for (statement, verdict, kind, words) in [
        ("x[:1] = 0", "test-failed", "input-modified", "x[0]"),
        (
            "result = result[0][1:], result[1]",
            "test-failed",
            "wrong-length",
            "`y` has 9 elements",
        ),
        (
            "result = None",
            "test-failed",
            "wrong-length",
            "returned None",
        ),
        (
            "result = result[0], 'a'",
            "test-failed",
            "wrong-length",
            "should hold float32",
        ),
        (
            "result = solve.__dict__.setdefault(n, result)",
            "test-failed",
            "stale-output",
            "call 2",
        ),
        (
            "bytearray(1 << 50)",
            "run-failed",
            "memory-limit",
            "MemoryError",
        ),
        ("raise SystemExit(0)", "run-failed", "exit", "status 0"),
        (
            "import ctypes; ctypes.string_at(0)",
            "run-failed",
            "crash",
            r#""file":"solution.py","line":7"#,
        ),
        ("while True: pass", "too-slow", "timeout", "still running"),
    ] {
        found(&check(&course, changed(statement)), verdict, kind, words);
    }
}

#[test]
fn an_exception_shows_its_traceback_and_the_students_line() {
    let course = Course::with_spec(SPLIT);
    course.write("work/tools/__init__.py", "");
    course.write(
        "work/tools/shapes.py",
        "import numpy\n\ndef bend(x):\n    return numpy.reshape(x, 99)\n",
    );
    let result = check(
        &course,
        changed("shapes.bend(x)") + "from tools import (\n    shapes,\n)",
    );
    let finding = found(
        &result,
        "run-failed",
        "crash",
        "raised ValueError: cannot reshape",
    );
    assert_eq!(
        (&finding["file"], &finding["line"]),
        (&"tools/shapes.py".into(), &4.into())
    );
    let log = finding["log"].as_str().unwrap();
    assert!(
        log.starts_with("Traceback (most recent call last):\n  File \"solution.py\", line 7"),
        "{log}"
    );
}

#[test]
fn a_missing_or_broken_package_is_the_machines_fault_only_if_promised() {
    let course = Course::with_spec(SPLIT);
    let importing = |name: &str| check(&course, format!("import {name}\n{RIGHT}"));
    found(
        &importing("example_absent"),
        "build-failed",
        "compile-error",
        "no module `example_absent`",
    );
    course.write(
        "course.toml",
        "python.packages = ['numpy', 'example_absent', 'example_broken']",
    );
    course.write(
        course.outside("site/example_broken.py"),
        "import numpy\nnumpy.gone",
    );
    found(
        &importing("example_absent"),
        "not-checked",
        "machine",
        "promises `example_absent`",
    );
    found(
        &importing("example_broken"),
        "not-checked",
        "machine",
        "no attribute 'gone'",
    );
    found(
        &importing("numpy.misspelt"),
        "run-failed",
        "crash",
        "numpy.misspelt",
    );
    let forged = changed("raise ModuleNotFoundError('x', name='numpy')");
    found(
        &check(&course, forged),
        "run-failed",
        "crash",
        "ModuleNotFoundError",
    );
}

#[test]
fn a_broken_package_is_found_however_the_import_ends() {
    let course = Course::with_spec(SPLIT);
    course.write(
        "course.toml",
        "python.packages = ['numpy', 'example_absent', 'example_crashing']",
    );
    course.write(
        course.outside("site/example_crashing.py"),
        "import os\nos.abort()",
    );
    for start in [
        "import example_crashing",
        "try: import example_absent\nexcept ImportError: raise RuntimeError('install it')",
        "try: import example_absent\nexcept ImportError: raise SystemExit('install it')",
    ] {
        found(
            &check(&course, format!("{start}\n{RIGHT}")),
            "not-checked",
            "machine",
            "promises `example_",
        );
    }
    let lingering = "import threading, time\nthreading.Thread(target=time.sleep, args=[99]).start()\nraise SystemExit(4)";
    found(
        &check(&course, format!("{lingering}\n{RIGHT}")),
        "run-failed",
        "exit",
        "__main__",
    );
}

#[test]
fn the_folders_sources_come_along_however_they_are_reached() {
    let course = Course::with_spec(SPLIT);
    for file in [
        "kernels/first-pass.cu",
        "src/helper.py",
        "pkg/common.py",
        "pkg/__init__.py",
    ] {
        course.write(format!("work/{file}"), "X = 1");
    }
    course.write("work/pkg/sub/deep.py", "from ..common import X");
    course.write("work/solution.ptx", "");
    let start = "import os, sys, pathlib, pkg.sub.deep
open(os.path.join('kernels', 'first-pass.cu')), pathlib.Path(__file__).with_suffix('.ptx').read_text(), pkg.X
sys.path.append('src'); import helper";
    passed(&check(&course, format!("{start}{RIGHT}")));
    course.write("work/src/helper.py", "\nX = = 1");
    let result = check(&course, format!("{start}{RIGHT}"));
    assert_eq!(
        found(&result, "build-failed", "compile-error", "src/helper.py")["line"],
        2
    );
}

#[test]
fn of_two_solutions_the_one_passed_over_is_named() {
    let course = Course::with_spec(SPLIT);
    course.write("work/solution.cu", include_str!("fixtures/split.cu"));
    found(
        &check(&course, RIGHT),
        "passed",
        "missing-source",
        "to hand in `solution.py`, delete `solution.cu`",
    );
}

#[test]
fn the_course_names_the_interpreter() {
    let course = Course::with_spec(SPLIT);
    course.write("course.toml", "python.interpreter = '../bin/launcher'");
    found(
        &check(&course, RIGHT),
        "not-checked",
        "machine",
        "python.interpreter",
    );
    course.path_with("launcher", "python3 \"$@\"; exit");
    passed(&check(&course, RIGHT));
}

#[test]
fn what_does_not_build_is_told_without_a_gpu() {
    let course = Course::with_spec(SPLIT);
    let check_here = |source: &str| {
        course.write("work/solution.py", source);
        course
            .run(&[
                "check", "task", "work", "--device", "emulator", "--format", "json",
            ])
            .result()
    };
    assert_eq!(
        found(
            &check_here(&changed("x = = 1")),
            "build-failed",
            "compile-error",
            "syntax"
        )["line"],
        7
    );
    found(
        &check_here(&RIGHT.replace("solve", "Solve")),
        "build-failed",
        "missing-entry",
        "rename `Solve`",
    );
    found(
        &check_here(RIGHT),
        "not-checked",
        "unsupported",
        "Python needs a real GPU",
    );
    found(
        &check(&course, RIGHT.replace(", n)", ")")),
        "build-failed",
        "missing-entry",
        "other parameters",
    );
}

#[test]
fn only_a_first_call_gets_time_to_compile() {
    let course = Course::with_spec(&format!("{SPLIT}[limits]\nseconds = 0.5"));
    let sleeps_in = |call: u32| {
        let count = "solve.calls = getattr(solve, 'calls', 0) + (n == 5000)";
        changed(&format!(
            "{count}; import time; time.sleep(n == 5000 and solve.calls == {call})"
        ))
    };
    passed(&check(&course, sleeps_in(1)));
    found(
        &check(&course, sleeps_in(2)),
        "too-slow",
        "timeout",
        "0.5 s",
    );
}

#[test]
fn python_is_confined_and_keeps_nothing_from_round_to_round() {
    let course = Course::with_spec(SPLIT);
    let private = course.write(course.outside("private.txt"), "");
    found(
        &check(&course, changed(&format!("open({private:?})"))),
        "run-failed",
        "crash",
        "PermissionError",
    );
    found(
        &check(&course, changed("import socket; socket.socket()")),
        "run-failed",
        "crash",
        "PermissionError",
    );

    let keep = "import os; n == 5000 and [open(f'{folder}/{x.sum()}-{step}', 'x') for folder in ('.', os.environ['CUPY_CACHE_DIR'])]";
    course.write(
        "student-submissions/default/task/example_cache/solution.py",
        changed(keep),
    );
    let mut grade = course.with_driver(&["grade", "--rounds", "2", "--format", "json"]);
    passed(&run(grade.env("PYTHONPATH", numpy())).json()["results"][0]);
}
