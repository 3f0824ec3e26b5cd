//! Whole programs with their own `main`, which an adapter runs.

use super::setup::{CPP_SIGNATURE, check, course_with, spec};
use crate::support::{Course, Json, Variants};

/// Doubles an array on the device, and ends in one of several ways.
pub const PROGRAM: Variants = Variants {
    file: "scale.cu",
    source: include_str!("../fixtures/program.cu"),
};

const HEADER: &str = "int length_of(const char*);\nconst float* input();\nfloat* output();";

const SUPPORT: &str = "#include <cstdlib>
static const float* given;
static float* answer;
int length_of(const char* text) { return std::atoi(text); }
const float* input() { return given; }
float* output() { return answer; }";

/// A course whose adapter starts with `prelude`, and runs the program in `file` by `call`.
fn course_running(file: &str, prelude: &str, call: &str) -> Course {
    let keys = "adapter = 'task/adapter.cpp'\nprovided = ['task/io.h']\nmemory = 'host'";
    let adapter =
        format!("{prelude}\n{SUPPORT}\n{CPP_SIGNATURE} {{ given = x; answer = y; {call}; }}");
    let staff_files = [("adapter.cpp", adapter.as_str()), ("io.h", HEADER)];
    course_with(&spec(file, CPP_SIGNATURE, keys), &staff_files)
}

/// The course that [`PROGRAM`] is written for.
pub fn course_for_program() -> Course {
    let call = "runner_main({std::to_string(n)})";
    course_running("scale.cu", "#include \"runner_main.h\"", call)
}

#[test]
fn each_run_of_a_program_starts_afresh_and_may_end_in_exit() {
    let course = course_for_program();
    for variant in [Variants::RIGHT, "exits"] {
        course.emulate_variant(PROGRAM, variant).assert_passed();
    }
    course
        .emulate_variant(PROGRAM, "exits_with_error")
        .assert_found("run-failed", "exit")
        .saying("status 3")
        .at_line(PROGRAM.line_of("exits_with_error"));
    course
        .emulate_variant(PROGRAM, "returns_error")
        .assert_found("run-failed", "exit")
        .saying("status 4");
}

#[test]
fn a_program_without_main_is_told_so() {
    let course = course_running("scale.cpp", "#include \"runner_main.h\"", "runner_main()");
    check(&course, &[("scale.cpp", "int start() { return 0; }")])
        .assert_found("build-failed", "missing-entry")
        .saying("does not define `main`");
}

#[test]
fn an_adapter_may_rename_main_itself() {
    let prelude = "#define main program\n#include \"scale.cpp\"\nint length;";
    let course = course_running("scale.cpp", prelude, "length = n; program()");
    let program = "#include <cstdlib>
        #include \"io.h\"
        extern int length;
        int done;
        int main() {
            for (; done < length; ++done) output()[done] = 2 * input()[done];
            std::exit(0);
        }";
    check(&course, &[("scale.cpp", program)]).assert_passed();
}
