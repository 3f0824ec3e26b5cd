//! References that are programs.

use super::setup::{REFERENCE, REPEATS, SUBMISSION, check_at, course, with_reference};
use crate::support::{Json, Run, Text, Transcript, line_of, numpy, saved_on_windows};

const RUST: &str = "fn reference(values: &[i32], count: &mut i32) -> Vec<i32>";

#[test]
fn an_answer_of_varying_length_in_any_order_is_judged() {
    let course = course();
    check_at(&course, REPEATS, 100).outcome().assert_passed();

    let mut transcript = Transcript::default();
    for (n, mistake, kind) in [
        (201, "each place is one too far", "wrong-values"),
        (202, "the count is one short", "wrong-values"),
        (203, "no place is stored", "unwritten"),
    ] {
        let outcome = transcript.outcome(mistake, check_at(&course, REPEATS, n).outcome());
        outcome.assert_found("test-failed", kind);
    }
    transcript.add("show", &course.succeeds("show task").out);
    transcript.assert_matches("staff_reference");
}

#[test]
fn each_fault_of_a_reference_is_the_specs() {
    let course = course();
    let spec = REPEATS.edited("[[cases]]", "seconds = 3\n[[cases]]");
    let mut transcript = Transcript::default();
    for (n, words) in [
        (101, "crashes with a bad memory access"),
        (102, "takes over 3 s"),
        (103, "never writes `count`"),
        (104, "never writes `places["),
        (105, "answers differently twice"),
        (106, "ends its process"),
        (107, "no file"),
        (108, "the length of `places` is 109"),
        // This one is too slow to be repeated, until a submission would fail by it.
        (109, "answers differently twice"),
    ] {
        let reason = transcript.refusal(words, check_at(&course, &spec, n).run());
        reason.assert_has(words).assert_has("specs/task.toml:");
    }
    transcript.assert_matches("staff_reference_faults");
}

#[test]
fn a_reference_that_does_not_build_stops_grade_with_nothing_recorded() {
    let course = course();
    course.set_spec(REPEATS);
    course.write(
        "specs/task/reference.cpp",
        REFERENCE.edited("*count = 0;", "*cuont = 0;"),
    );
    course.write(
        "student-submissions/default/task/example_naive/repeats.cpp",
        SUBMISSION,
    );

    let line = line_of(REFERENCE, "*count = 0;");
    let printed = course
        .run("grade")
        .refused("`task/reference.cpp` does not build");
    printed
        .err
        .assert_has(&format!(
            "specs/task.toml:{}",
            line_of(REPEATS, "reference.cpp")
        ))
        .assert_has(&format!("task/reference.cpp:{line}"));
    course.assert_absent("results/ledger/task/students/default/example_naive.jsonl");
}

#[test]
fn a_failing_submission_is_not_recorded_before_the_specs_fault_shows() {
    let course = course();
    let folder = "student-submissions/default/task";
    course.write(format!("{folder}/example_broken/repeats.cpp"), "no C++");
    course.set_spec(&REPEATS.edited(
        "int* count, int* places",
        "int* count, int* places, int* values",
    ));
    course.run("grade").refused("does not build");

    // This reference crashes only at the benchmark size.
    course.set_spec(&REPEATS.edited("n = 1000", "n = 101"));
    course.write(format!("{folder}/example_naive/repeats.cpp"), SUBMISSION);
    course.run("grade").refused("the reference crashes");
    course.assert_absent("results/ledger/task/students");
}

#[test]
fn an_edit_to_a_header_of_the_reference_regrades_and_its_line_endings_do_not() {
    let course = course();
    course.set_spec(REPEATS);
    course.write(
        "student-submissions/default/task/example_naive/repeats.cpp",
        SUBMISSION,
    );
    assert_eq!(course.grade().column("verdict"), "passed");

    course.write("specs/task/reference.cpp", saved_on_windows(REFERENCE));
    course.write("specs/task/notes.txt", "stray");
    assert_eq!(course.grade().column("fresh"), "false");

    let header = course.read("specs/task/compare.h");
    course.write("specs/task/compare.h", header.edited("==", "<"));
    assert_eq!(course.grade().column("verdict"), "test-failed");
}

#[test]
fn a_reference_may_lie_beside_a_main_and_use_cudas_types() {
    let course = course();
    let main = "#include <cuda_runtime.h>
        int students_code(uchar4 pixel);
        int main() { cudaDeviceSynchronize(); return students_code(make_uchar4(1, 2, 3, 4)); }";
    course.write("specs/task/reference.cpp", format!("{REFERENCE}{main}"));
    check_at(&course, REPEATS, 100).outcome().assert_passed();
}

#[test]
fn a_reference_may_be_static_and_return_a_status() {
    let course = course();
    let signature = "static int with_status(const int* values, int* count, int* places, int n)";
    let body = "{ reference(values, count, places, n); return 0; }";
    course.write(
        "specs/task/reference.cpp",
        format!("{REFERENCE}{signature} {body}"),
    );
    let spec = with_reference("reference.cpp", signature);
    check_at(&course, &spec, 100).outcome().assert_passed();
}

#[test]
fn a_reference_may_be_safe_rust() {
    let course = course();
    let spec = with_reference("reference.rs", &format!("{RUST} where i32: Copy"));
    check_at(&course, &spec, 100).outcome().assert_passed();
    let outcome = check_at(&course, &spec, 201).outcome();
    outcome.assert_found("test-failed", "wrong-values");

    let printed = check_at(&course, &spec, 101)
        .run()
        .refused("the reference crashes");
    printed
        .err
        .assert_has("task/reference.rs:6")
        .assert_has("not this size");

    let without_rustc = || {
        let mut check = check_at(&course, &spec, 100);
        check.env("RUSTC", "/absent/rustc").outcome()
    };
    without_rustc().assert_passed();
    let source = course.read("specs/task/reference.rs");
    course.write(
        "specs/task/reference.rs",
        source.edited("    places\n", "    unsafe { places }\n"),
    );
    without_rustc()
        .assert_machine_fault()
        .saying("cannot run rustc");
    check_at(&course, &spec, 100)
        .run()
        .refused("usage of an `unsafe` block");
}

#[test]
fn a_reference_may_be_python() {
    let course = course();
    let spec = with_reference("reference.py", "def reference(values, n)");
    check_at(&course, &spec, 100).outcome().assert_passed();

    for (n, words) in [
        (101, "File \"task/reference.py\", line 10"),
        (102, "must return these, in this order: count, places"),
        (103, "it returned float64 for `places`"),
        (104, "never writes `places["),
    ] {
        check_at(&course, &spec, n)
            .run()
            .refused(words)
            .err
            .assert_lacks("runner_staff");
    }

    course.write(course.outside("site/numpy.py"), "raise ImportError");
    let mut check = check_at(&course, &spec, 100);
    let outcome = check.env("PYTHONPATH", course.outside("site")).outcome();
    outcome.assert_machine_fault().saying("needs NumPy");
}

#[test]
fn what_a_python_reference_returns_by_mistake_fails_no_student() {
    const SPEC: &str = r#"
        title = "Difference"
        entry = [{ file = "f.cpp", signature = "void f(const float* a, const float* b, float* c, int n)" }]
        inputs.a = { shape = ["n"], uniform = [1, 2] }
        inputs.b = { shape = ["n"], uniform = [3, 4] }
        outputs.c = { shape = ["n"], initial = 0 }
        reference = { file = "task/f.py", signature = "def f(PARAMETERS)" }
        tolerance.absolute = 1e-5
        cases = [{ sizes.n = 50 }]
        bench.sizes.n = 60
    "#;
    let right = "void f(const float* a, const float* b, float* c, int n) {
        while (n--) c[n] = a[n] - b[n];
    }";
    let course = course();
    let check = |parameters, reference| {
        course.set_spec(&SPEC.edited("PARAMETERS", parameters));
        course.write("specs/task/f.py", reference);
        let mut checker = course.checker("f.cpp", right);
        checker.env("PYTHONPATH", numpy());
        checker
    };

    let in_another_order = "def f(b, a): return a - b";
    check("a, b", in_another_order).outcome().assert_passed();
    for (parameters, reference, words) in [
        (
            "a, b",
            "def f(a, b): return (a - b)[1:]",
            "never writes `c[49]`",
        ),
        (
            "a, b, c",
            "def f(a, b, c): c[:] = a - b; return 7",
            "returned the number 7",
        ),
        (
            "a, b, c",
            "def f(a, b, c): c[:] = a - b; return a",
            "also returned other values",
        ),
    ] {
        check(parameters, reference).run().refused(words);
    }
}

#[test]
fn a_64_bit_reference_with_a_tolerance_for_each_element_is_diagnosed_as_a_formula_is() {
    let course = course();
    course.set_spec(
        r#"
        title = "Difference"
        inputs.a = { shape = ["n"], uniform = [1, 2] }
        inputs.b = { shape = ["n"], uniform = [3, 4] }
        outputs.c = { shape = ["n"] }
        tolerance.absolute = "1e-6 * (a[i] + abs(c[i]))"
        cases = [{ sizes.n = 50 }]
        bench.sizes.n = 60

        [[entry]]
        file = "f.cpp"
        signature = "void f(const float* a, const float* b, float* c, int n)"

        [reference]
        file = "task/wide.cpp"
        signature = "std::vector<double> wide(const std::vector<double>& a, const float* b)"
        "#,
    );
    course.write(
        "specs/task/wide.cpp",
        "std::vector<double> wide(std::vector<double> a, const float* b) {
            for (double& value : a) value -= *b++;
            return a;
        }",
    );
    let swapped_in_benchmark = "void f(const float* a, const float* b, float* c, int n) {
        for (int i = 0; i < n; ++i) c[i] = n == 50 ? a[i] - b[i] : b[i] - a[i];
    }";
    let outcome = course.checker("f.cpp", swapped_in_benchmark).outcome();
    outcome
        .assert_found("test-failed", "operands-swapped")
        .in_case("benchmark: n=60");
}
