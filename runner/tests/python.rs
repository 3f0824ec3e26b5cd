//! Python on NumPy arrays, with the mock driver.

use std::env;
use std::process::Command;

use serde_json::Value;

use crate::support::{
    Course, EMULATED, Json, Run, SPLIT, SPLIT_CU, SPLIT_PY, Text, Transcript, numpy,
    saved_on_windows, utf16,
};

/// The line of [`SPLIT_PY`] that [`with_statement`] replaces.
const LINE_OF_STATEMENT: usize = 7;

/// The right answer, with `statement` before its return.
fn with_statement(statement: &str) -> String {
    SPLIT_PY.edited("pass", statement)
}

/// The right answer, after `lines` that run when it is imported.
fn starting_with(lines: &str) -> String {
    format!("{lines}\n{SPLIT_PY}")
}

/// The command that checks `source`. Python also finds the packages in `site`, beside the course.
fn checker(course: &Course, source: impl AsRef<[u8]>) -> Command {
    let packages = env::join_paths([numpy(), &course.outside("site")]).unwrap();
    let mut checker = course.python_checker(source);
    checker.env("PYTHONPATH", packages);
    checker
}

/// The outcome of one case. Each further case that fails would start Python again.
#[track_caller]
fn check(course: &Course, source: impl AsRef<[u8]>) -> Value {
    checker(course, source).args(["--case", "n=10"]).outcome()
}

#[test]
fn python_is_judged_as_cpp_is() {
    let course = Course::with_spec(SPLIT);
    let chatty = saved_on_windows(&with_statement(r"print('\n' * 9999)"));
    checker(&course, chatty).outcome().assert_passed();

    let mut transcript = Transcript::default();
    let mut check =
        |statement| transcript.outcome(statement, check(&course, with_statement(statement)));
    check("x[:1] = 0")
        .assert_found("test-failed", "input-modified")
        .saying("x[0]");
    for (statement, words) in [
        ("result = result[0][1:], result[1]", "`y` has 9 elements"),
        ("result = None", "returned None"),
        ("result = result[0], 'a'", "should hold float32"),
    ] {
        check(statement)
            .assert_found("test-failed", "wrong-length")
            .saying(words);
    }
    check("result = solve.__dict__.setdefault(n, result)")
        .assert_found("test-failed", "stale-output")
        .saying("call 2");
    check("bytearray(1 << 50)")
        .assert_found("run-failed", "memory-limit")
        .saying("MemoryError");
    check("raise SystemExit(0)")
        .assert_found("run-failed", "exit")
        .saying("status 0");
    check("import ctypes; ctypes.string_at(0)")
        .assert_crashed()
        .in_file("solution.py")
        .at_line(LINE_OF_STATEMENT);
    transcript.assert_matches("python");
}

#[test]
fn only_a_first_call_gets_time_to_compile() {
    let course = Course::with_spec(&format!("{SPLIT}[limits]\nseconds = 0.3"));
    let check_sleeping_in = |timed_call: u32| {
        let source = with_statement(&format!(
            "import time; solve.calls = getattr(solve, 'calls', 0) + (n == 5000); \
             time.sleep(0.5 * (n == 5000 and solve.calls == {timed_call}))"
        ));
        checker(&course, source).outcome()
    };
    check_sleeping_in(1).assert_passed();
    check_sleeping_in(2)
        .assert_found("too-slow", "timeout")
        .saying("0.3 s");

    course.set_spec(&format!(
        "{SPLIT}[limits]\nseconds = 0.3\ncompile_seconds = 1"
    ));
    // The first case would also get the ten seconds that a GPU's first use may take.
    checker(&course, with_statement("while n > 10: pass"))
        .outcome()
        .assert_found("too-slow", "timeout")
        .saying("still running after 1.3 s");
}

#[test]
fn an_exception_shows_its_traceback_and_the_students_line() {
    let course = Course::with_spec(SPLIT);
    course.write("work/tools/__init__.py", "");
    let helper = "import numpy\n\ndef bend(x):\n    return numpy.reshape(x, 99)\n";
    course.write("work/tools/shapes.py", helper);
    let source = with_statement("shapes.bend(x)") + "from tools import (\n    shapes,\n)";

    let outcome = check(&course, source);
    let finding = outcome
        .assert_crashed()
        .saying("raised ValueError: cannot reshape")
        .in_file("tools/shapes.py")
        .at_line(4);
    let traceback = "Traceback (most recent call last):\n  File \"solution.py\", line 7";
    finding["log"].text().assert_starts_with(traceback);
}

#[test]
fn a_missing_or_broken_package_is_the_machines_fault_only_if_promised() {
    let course = Course::with_spec(SPLIT);
    let importing = |name: &str| check(&course, starting_with(&format!("import {name}")));
    importing("example_absent")
        .assert_compile_error()
        .saying("no module `example_absent`");

    course.configure("python.packages = ['numpy', 'example_absent', 'example_broken']");
    course.write(
        course.outside("site/example_broken.py"),
        "import numpy\nnumpy.gone",
    );
    importing("example_absent")
        .assert_machine_fault()
        .saying("promises `example_absent`");
    importing("example_broken")
        .assert_machine_fault()
        .saying("no attribute 'gone'");
    importing("numpy.misspelt")
        .assert_crashed()
        .saying("numpy.misspelt");

    let forged = with_statement("raise ModuleNotFoundError('x', name='numpy')");
    check(&course, forged)
        .assert_crashed()
        .saying("ModuleNotFoundError");
}

#[test]
fn a_broken_package_is_found_however_the_import_ends() {
    let course = Course::with_spec(SPLIT);
    course.configure("python.packages = ['numpy', 'example_absent', 'example_crashing']");
    course.write(
        course.outside("site/example_crashing.py"),
        "import os\nos.abort()",
    );
    for lines in [
        "import example_crashing",
        "try: import example_absent\nexcept ImportError: raise RuntimeError('install it')",
        "try: import example_absent\nexcept ImportError: raise SystemExit('install it')",
    ] {
        check(&course, starting_with(lines))
            .assert_machine_fault()
            .saying("promises `example_");
    }

    let leaves_a_thread = "import threading, time\n\
        threading.Thread(target=time.sleep, args=[99]).start()\n\
        raise SystemExit(4)";
    check(&course, starting_with(leaves_a_thread))
        .assert_found("run-failed", "exit")
        .saying("__main__");
}

#[test]
fn the_folders_sources_come_along_however_they_are_reached() {
    const USES_EACH_FILE: &str = "
import os, sys, pathlib, pkg.sub.deep
open(os.path.join('kernels', 'first-pass.cu'))
pathlib.Path(__file__).with_suffix('.ptx').read_text()
pkg.X
sys.path.append('src'); import helper";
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
    check(&course, starting_with(USES_EACH_FILE)).assert_passed();

    course.write("work/src/helper.py", "\nX = = 1");
    check(&course, starting_with(USES_EACH_FILE))
        .assert_compile_error()
        .in_file("src/helper.py")
        .at_line(2);
}

#[test]
fn of_two_solutions_the_one_passed_over_is_named() {
    let course = Course::with_spec(SPLIT);
    course.write_variants("work", SPLIT_CU);
    check(&course, SPLIT_PY)
        .assert_found("passed", "missing-source")
        .saying("to hand in `solution.py`, delete `solution.cu`");
}

#[test]
fn the_course_names_the_interpreter() {
    let course = Course::with_spec(SPLIT);
    course.configure("python.interpreter = '../bin/launcher'");
    check(&course, SPLIT_PY)
        .assert_machine_fault()
        .saying("python.interpreter");
    course.path_with("launcher", "python3 \"$@\"; exit");
    check(&course, SPLIT_PY).assert_passed();
}

#[test]
fn what_does_not_build_is_told_without_a_gpu() {
    let course = Course::with_spec(SPLIT);
    let check_here = |source: &[u8]| {
        course
            .checker("solution.py", source)
            .env("PYTHONPATH", numpy())
            .args(EMULATED)
            .outcome()
    };
    check_here(with_statement("x = = 1").as_bytes())
        .assert_compile_error()
        .saying("syntax")
        .at_line(LINE_OF_STATEMENT);
    check_here(with_statement("\u{a0}pass").as_bytes())
        .assert_compile_error()
        .saying("a no-break space");
    check_here(SPLIT_PY.edited("solve", "Solve").as_bytes())
        .assert_found("build-failed", "missing-entry")
        .saying("rename `Solve`");

    let in_utf16 = utf16(&saved_on_windows(SPLIT_PY), u16::to_le_bytes);
    for source in [SPLIT_PY.as_bytes(), &in_utf16] {
        check_here(source).assert_passed();
    }

    // Parameters are known only once the file is imported.
    check(&course, SPLIT_PY.edited(", n)", ")"))
        .assert_found("build-failed", "missing-entry")
        .saying("other parameters");
}

#[test]
fn python_is_confined() {
    let course = Course::with_spec(SPLIT);
    let private = course.write(course.outside("private.txt"), "");
    for statement in [
        &format!("open({private:?})"),
        "import socket; socket.socket()",
    ] {
        check(&course, with_statement(statement))
            .assert_crashed()
            .saying("PermissionError");
    }
}

#[test]
fn python_keeps_nothing_from_round_to_round() {
    // With the mode `x`, opening a file that an earlier round left is an error.
    const LEAVES_FILES: &str = "if n == 5000:
        import os
        for folder in ('.', os.environ['CUPY_CACHE_DIR']):
            open(f'{folder}/{x.sum()}-{step}', 'x')";
    let course = Course::with_spec(SPLIT);
    let file = "student-submissions/default/task/example_cache/solution.py";
    course.write(file, with_statement(LEAVES_FILES));
    let mut grade = course.runner_with_driver("grade --rounds 2");
    grade.env("PYTHONPATH", numpy()).json()["results"][0].assert_passed();
}
