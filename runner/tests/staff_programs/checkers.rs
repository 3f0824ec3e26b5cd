//! Checkers, which judge an answer where several are right.

use super::setup::{REPEATS, SUBMISSION, check_at, course};
use crate::support::{Json, Run, Text, Transcript, numpy};

const CPP: &str = r#"
[checker]
file = "task/checker.cpp"
signature = "std::string check(const int* values, int count, const int* places, int want_count, int n)"
"#;

fn without_reference(checker: &str) -> String {
    let start = REPEATS.find("[reference]").unwrap();
    let end = REPEATS.find("[[cases]]").unwrap();
    REPEATS.edited(&REPEATS[start..end], &format!("[checker]\n{checker}\n"))
}

#[test]
fn a_checker_judges_and_the_runner_finds_what_no_answer_may_hold() {
    let course = course();
    let spec = format!("{REPEATS}{CPP}");
    check_at(&course, &spec, 100).outcome().assert_passed();

    let mut transcript = Transcript::default();
    for (n, mistake, kind) in [
        (201, "each place is one too far", "wrong-values"),
        (202, "the count is one short", "wrong-values"),
        // The checker crashes on this poison.
        (203, "no place is stored", "unwritten"),
        (205, "the count is too large", "wrong-length"),
    ] {
        let outcome = transcript.outcome(mistake, check_at(&course, &spec, n).outcome());
        outcome.assert_found("test-failed", kind);
    }
    transcript.assert_matches("staff_checker");

    let printed = check_at(&course, &spec, 206).run().exited(1);
    printed.out.assert_has("red").assert_lacks("\x1b");
}

#[test]
fn a_checker_that_crashes_is_the_specs_fault_and_lint_finds_it_first() {
    let course = course();
    let spec = format!("{REPEATS}{CPP}");
    let printed = check_at(&course, &spec, 204)
        .run()
        .refused("the checker crashes");
    printed.err.assert_has("it ended at task/checker.cpp:9");

    course.set_spec(&spec);
    course.write("kernels/task/ref/repeats.cpp", SUBMISSION);
    course
        .run("lint")
        .refused("a checker must survive any answer");
}

#[test]
fn grade_names_the_submission_on_whose_answer_a_checker_crashes() {
    let course = course();
    course.set_spec(&format!("{REPEATS}{CPP}").edited("{ n = 100 }", "{ n = 204 }"));
    let folder = "student-submissions/default/task";
    course.write(format!("{folder}/example_broken/repeats.cpp"), "no C++");
    course.write(format!("{folder}/example_naive/repeats.cpp"), SUBMISSION);
    course.run("grade").refused("example_naive` is judged");
}

#[test]
fn a_checker_in_cpp_may_return_an_optional_text() {
    let course = course();
    let signature = "std::optional<std::string> check(int count, const int* places)";
    let body = r#"{ if (count < 0) return std::nullopt; return "never right"; }"#;
    course.write(
        "specs/task/optional.cpp",
        format!("#include <optional>\n#include <string>\n{signature} {body}"),
    );
    let spec = without_reference(&format!(
        "file = 'task/optional.cpp'\nsignature = {signature:?}"
    ));
    let outcome = check_at(&course, &spec, 100).outcome();
    outcome
        .assert_found("test-failed", "wrong-values")
        .saying("never right");
}

#[test]
fn a_checker_in_rust_needs_no_reference() {
    let course = course();
    let signature =
        "fn check(values: &[i32], count: i32, places: &[i32]) -> Result<(), &'static str>";
    let body = r#"{
        let mut places = places[..count as usize].to_vec();
        places.sort();
        let right = (1..values.len()).filter(|&i| values[i - 1] == values[i]);
        if right.map(|i| i as i32 - 1).eq(places) { Ok(()) } else { Err("these are not they") }
    }"#;
    course.write("specs/task/checker.rs", format!("{signature} {body}"));
    let spec = without_reference(&format!(
        "file = 'task/checker.rs'\nsignature = {signature:?}"
    ));

    let outcome = check_at(&course, &spec, 204).outcome();
    outcome
        .assert_found("test-failed", "wrong-values")
        .saying("these are not they");
    check_at(&course, &spec, 100).outcome().assert_passed();
    course.write("kernels/task/ref/repeats.cpp", SUBMISSION);
    course.succeeds("lint");
}

#[test]
fn lint_finds_a_checker_that_accepts_too_much_and_one_must_keep_its_verdict() {
    let course = course();
    let spec = without_reference("file = 'task/lax.py'\nsignature = 'def check(count, places)'");
    course.write("kernels/task/ref/repeats.cpp", SUBMISSION);
    let checker = |body: &str| {
        course.write(
            "specs/task/lax.py",
            format!("def check(count, places):\n    {body}\n"),
        );
        check_at(&course, &spec, 100)
    };

    checker("return None").outcome().assert_passed();
    let mut lint = course.runner("lint");
    let printed = lint.env("PYTHONPATH", numpy()).run().exited(1);
    printed.out.assert_has("zeros pass as `places`");

    checker("return False")
        .run()
        .refused("must return None or what is wrong");
    let only_once = "import os; return None if os.path.exists(os.environ['HOME'] + '/x') \
                     else open(os.environ['HOME'] + '/x', 'w').name";
    checker(only_once)
        .run()
        .refused("the checker answers differently twice");
}
