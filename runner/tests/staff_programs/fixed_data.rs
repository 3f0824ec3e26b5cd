//! Inputs from files, which are the same in every call.

use crate::support::{Course, Json, Run, Text};

const REMEMBERS: &str = include_str!("../fixtures/staff/remembers.cpp");
/// How long [`REMEMBERS`] takes on an input that it has not seen.
const SECONDS_OF_WORK: f64 = 0.02;

const SPEC: &str = r#"
title = "Twice a picture"
entry = [{ file = "twice.cpp", signature = "void twice(const unsigned char* x, int* y, int n)" }]
inputs.x = { shape = ["n"], type = "u8", file = "task/picture.pgm" }
outputs.y = { shape = ["n"], type = "i32" }
reference.formula = "y[i] = 2 * x[i]"
cases = [{ sizes.n = 6 }, { sizes.n = 4, inputs.x.integers = "all" }]
bench.sizes.n = 6
"#;

fn course_with(spec: &str) -> Course {
    let course = Course::with_spec(spec);
    course.write("specs/task/picture.pgm", "P2 3 2 255 1 2 3 4 5 6\n");
    course
}

fn submit(course: &Course, source: &str) {
    course.write(
        "student-submissions/default/task/example_cheat/twice.cpp",
        source,
    );
}

#[test]
fn a_remembered_answer_gains_nothing_with_or_without_a_case_to_warm_up_on() {
    let only_the_picture = SPEC.edited(r#", { sizes.n = 4, inputs.x.integers = "all" }"#, "");
    for spec in [SPEC, &only_the_picture] {
        let course = course_with(spec);
        submit(&course, REMEMBERS);
        let result = &course.grade()[0];
        result.assert_passed();

        let calls = result["samples"][0].items();
        assert_eq!(calls.len(), 4);
        assert!(
            calls.iter().all(|call| call.number() >= SECONDS_OF_WORK),
            "{result:#}"
        );
    }
}

#[test]
fn a_script_finds_no_answer_that_it_left_in_its_folder() {
    let spec = SPEC.edited("twice.cpp", "solution.py").edited(
        "void twice(const unsigned char* x, int* y, int n)",
        "def twice(x, y, n)",
    );
    let source = format!(
        "import os, time
def twice(x, y, n):
    if not os.path.exists(x.tobytes().hex()):
        time.sleep({SECONDS_OF_WORK})
        open(x.tobytes().hex(), 'w').close()
    y[:] = 2 * x.astype('int32')
"
    );
    let outcome = course_with(&spec).python_checker(source).outcome();
    outcome.assert_passed();
    assert!(
        outcome["seconds"].number() >= SECONDS_OF_WORK,
        "{outcome:#}"
    );
}

#[test]
fn code_that_keeps_the_size_of_its_first_call_is_timed_with_no_warm_up() {
    let course = course_with(&SPEC.edited("{ sizes.n = 6 }, ", ""));
    let source = "void twice(const unsigned char* x, int* y, int n) {
        static const int first = n;
        for (int i = 0; i < first; ++i) y[i] = 2 * x[i];
    }";
    submit(&course, source);
    course.grade()[0].assert_passed();
}

#[test]
fn another_picture_regrades_and_a_missing_one_is_the_specs_fault() {
    let course = course_with(SPEC);
    submit(&course, REMEMBERS);
    assert_eq!(course.grade().column("fresh"), "true");
    assert_eq!(course.grade().column("fresh"), "false");

    course.write("specs/task/picture.pgm", "P2 3 2 255 1 2 3 4 5 7\n");
    assert_eq!(course.grade().column("fresh"), "true");
    course.remove("specs/task/picture.pgm");
    let printed = course
        .run("grade")
        .refused("there is no file `task/picture.pgm`");
    printed.err.assert_has("specs/task.toml:4");
}

#[test]
fn lint_warns_of_fixed_data_and_heeds_waivers() {
    let course = course_with(SPEC);
    course.write("kernels/task/ref/twice.cpp", REMEMBERS);
    let warning = "the data is fixed";
    course.succeeds("lint").out.assert_has(warning);
    course.set_spec(&format!("{SPEC}lint.allow = ['previous']"));
    course.succeeds("lint").out.assert_lacks(warning);

    let copy = SPEC.edited("2 * x[i]", "x[i]");
    course.write(
        "kernels/task/ref/twice.cpp",
        REMEMBERS.edited("2 * value", "value"),
    );
    course.set_spec(&copy);
    let printed = course.run("lint").exited(1);
    printed
        .out
        .assert_has("the input `x` passes")
        .assert_has(r#"allow = ["input"]"#);
    course.set_spec(&format!("{copy}lint.allow = ['input', 'previous']"));
    course.succeeds("lint").out.assert_has("[lint] allows");
}
