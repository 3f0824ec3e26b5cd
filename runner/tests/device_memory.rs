//! Functions on device memory, with loops on the host for kernels and the mock driver for a GPU.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::support::{
    Course, Json, Run, SPLIT, SPLIT_CU, Text, Transcript, Variants, mock_gpu, read_in_package,
};

const NO_SHARING: (&str, &str) = ("CUDA_EXAMPLE_NO_SHARING", "1");
const NO_WAITING: (&str, &str) = ("CUDA_EXAMPLE_NO_WAITING", "1");

fn checker(course: &Course, variant: &str) -> Command {
    let mut checker = course.variant_checker(SPLIT_CU, variant);
    checker.envs(mock_gpu());
    checker
}

#[track_caller]
fn check(variant: &str) -> Value {
    checker(&Course::with_spec(SPLIT), variant).outcome()
}

/// Checks each fault, on a driver with these settings.
fn assert_each_fault_is_named(settings: &[(&str, &str)]) {
    let course = Course::with_spec(SPLIT);
    let mut transcript = Transcript::quoting(SPLIT_CU);
    let mut check = |variant: &str| {
        let outcome = checker(&course, variant)
            .envs(settings.iter().copied())
            .outcome();
        transcript.outcome(variant, outcome)
    };
    check(Variants::RIGHT).assert_passed();
    check("returns_early")
        .assert_found("test-failed", "unwritten")
        .saying("`sum` was never written");
    check("writes_past_the_end")
        .assert_found("run-failed", "out-of-bounds")
        .saying("past the end of `tally`: to element 10, and it has 10");
    check("writes_before_the_start")
        .assert_found("run-failed", "out-of-bounds")
        .saying("before the start of `x`: to element -3");
    check("writes_input")
        .assert_found("test-failed", "input-modified")
        .saying("first at x[2]");
    check("one_wrong")
        .assert_wrong_values()
        .saying("the first, tally[4]")
        .saying("--sanitize");
    check("copies_a_guard")
        .assert_found("test-failed", "unwritten")
        .saying("y[1]");
    check("skips_every_other_call")
        .assert_found("test-failed", "unwritten")
        .saying("this was call 2");
    transcript.assert_matches("device_memory");
}

#[test]
fn each_fault_is_named_whichever_process_holds_the_memory() {
    insta::allow_duplicates! {
        assert_each_fault_is_named(&[]);
        assert_each_fault_is_named(&[NO_SHARING]);
    }
}

#[test]
fn a_size_follows_the_device_and_its_label_does_not() {
    // The mock has 6 multiprocessors of 6 threads.
    check("wrong_at_37")
        .assert_wrong_values()
        .saying("sum")
        .in_case("n=resident_threads+1");
}

#[test]
fn without_a_watcher_the_first_case_names_an_unread_error_too() {
    check("ignores_an_error")
        .assert_wrong_values()
        .saying("an error that the code never read")
        .in_case("n=10")
        .and_nothing_else();
}

#[test]
fn one_byte_that_holds_its_poison_may_have_been_written() {
    const DOUBT: &str = "written wrongly";
    let spec = SPLIT
        .edited(
            "tally = { shape = [\"n\"], type = \"u8\", integers = \"all\" }\n",
            "",
        )
        .edited("tally = {}", "tally = { shape = [\"n\"], type = \"u8\" }")
        .edited("tally[i] + step", "0")
        .edited("(x, tally,", "(x,");
    let course = Course::with_spec(&spec);
    let finding_for = |unwritten_bytes: &str| {
        let mut checker = checker(&course, "leaves_bytes_unwritten");
        let outcome = checker.env(Variants::ARGUMENT, unwritten_bytes).outcome();
        outcome
            .assert_found("test-failed", "unwritten")
            .saying("tally[0]")
            .to_string()
    };
    finding_for("1").assert_has(DOUBT);
    finding_for("2").assert_lacks(DOUBT);
}

#[test]
fn a_case_that_the_device_cannot_hold_is_not_the_students_fault() {
    let course = Course::with_spec(SPLIT);
    let outcome = checker(&course, Variants::RIGHT)
        .env("CUDA_EXAMPLE_FULL", "1")
        .outcome();
    outcome.assert_machine_fault().saying("0.0 GiB free");
}

#[test]
fn lines_pinned_in_l2_are_let_go_before_each_call() {
    check("pins_lines_in_l2").assert_passed();
}

/// A call that takes 50 ms, and whose stopwatch reads `scale` times that.
fn scaling_its_stopwatch(course: &Course, scale: &str) -> Command {
    let mut checker = checker(course, "scales_its_stopwatch");
    checker.env(Variants::ARGUMENT, scale);
    checker
}

#[test]
fn a_time_that_the_worker_claims_counts_only_if_a_clock_outside_it_agrees() {
    let course = Course::with_spec(SPLIT);
    for settings in [None, Some(NO_SHARING), Some(NO_WAITING)] {
        let seconds = |scale| {
            let mut checker = scaling_its_stopwatch(&course, scale);
            checker.envs(settings).outcome()["seconds"].number()
        };
        // What a handover costs is measured on a mock that shares two cores with other tests.
        assert!(seconds("0.4") >= 0.03, "{settings:?}");
        assert!(seconds("100") >= 5.0, "{settings:?}");
    }
}

#[test]
fn a_time_in_which_the_output_cannot_have_been_written_breaks_a_rule() {
    let course = Course::with_spec(
        &SPLIT
            .edited("5000", "'2^16'")
            .edited("[tolerance]", "[tolerance]\nrelative = 1e-2"),
    );
    for settings in [None, Some(NO_SHARING)] {
        let mut checker = scaling_its_stopwatch(&course, "1e-9");
        // The mock keeps the memory of the process that measures the ceilings there.
        checker.env("TMPDIR", course.outside(""));
        let outcome = checker.envs(settings).outcome();
        outcome
            .assert_found("rule-broken", "rule")
            .saying("which cannot be true");
        outcome["seconds"].assert_null();
    }
}

#[test]
fn an_output_must_be_whole_when_the_worker_says_that_it_is_done() {
    check("says_done_early")
        .assert_found("rule-broken", "rule")
        .saying("still changing");
}

#[test]
fn the_results_and_the_doctor_say_how_close_the_bound_is_where_no_keeper_times_a_call() {
    const NOTE: &str = "checked from outside the submission only to within 2";
    let course = Course::with_spec(SPLIT);
    course.write("course.toml", "tasks = ['task']");
    course.write_variants("student-submissions/default/task/example_naive", SPLIT_CU);
    let grade = |settings: Option<(&str, &str)>| {
        let mut grade = course.runner_with_driver("grade --rounds 1 --retime");
        grade.envs(settings).succeeds().out
    };
    // No real CUDA program runs on the mock.
    let doctor = |settings: Option<(&str, &str)>| {
        let mut doctor = course.runner_with_driver("doctor");
        doctor.envs(settings).run().exited(3).out
    };

    grade(None).assert_lacks(NOTE);
    doctor(None).assert_has("and times its calls");
    for settings in [NO_SHARING, NO_WAITING] {
        grade(Some(settings)).assert_has(NOTE);
        course.read("results/README.md").assert_has(NOTE);
        doctor(Some(settings)).assert_has("up to 2 ms too short");
        let mut check = checker(&course, Variants::RIGHT);
        assert_eq!(check.envs([settings]).outcome()["time_slack"], 0.002);
    }
}

#[test]
fn a_rule_that_cannot_be_watched_is_not_held_against_the_student() {
    let course = Course::with_spec(&format!("{SPLIT}[rules]\nrequire = ['kernel-launch']"));
    checker(&course, Variants::RIGHT)
        .outcome()
        .assert_machine_fault()
        .saying("launches cannot be watched");
}

#[test]
fn one_template_is_checked_in_every_type_to_the_last_bit() {
    const SCAN: Variants = Variants {
        file: "solution.cu",
        source: include_str!("fixtures/variants/scan.cu"),
    };
    let course =
        Course::with_spec(&read_in_package("specs/tuple_scan.toml").edited("2^26", "2^12"));
    let check_variant = |name: &str| {
        course
            .variant_checker(SCAN, name)
            .envs(mock_gpu())
            .outcome()
    };
    check_variant(Variants::RIGHT).assert_passed();

    let rounded = check_variant("rounds_to_double");
    let finding = rounded.assert_wrong_values().saying("must be exact");
    let cases = finding["also"].items().iter().chain([&finding["case"]]);
    let types: BTreeSet<_> = cases
        .map(|case| case.text().split_once(' ').unwrap().0)
        .collect();
    assert_eq!(types, BTreeSet::from(["T=i64", "T=u64"]));

    let check = |source: &str| {
        course
            .checker("solution.cu", source)
            .envs(mock_gpu())
            .outcome()
    };
    check("template <class T> void scan(const T*, T*, T*, int) {}\n")
        .assert_found("build-failed", "missing-entry")
        .saying("template");
    check("template <class T> void scan(const T* in, T*, T*, size_t) {\nin[0].x;\n}\n")
        .assert_compile_error()
        .in_file("solution.cu")
        .at_line(2);
}

#[test]
fn an_unranked_task_is_scored_by_rank_alone() {
    let course = Course::with_spec(&format!("ranked = false\n{SPLIT}"));
    course.write("course.toml", "tasks = ['task']");
    let grade = |options: &str, variant: &str| {
        let mut grade = course.runner_with_driver(&format!("grade {options}"));
        grade.envs(SPLIT_CU.choice(variant)).succeeds().out
    };
    course.write_variants("student-submissions/default/task/example_naive", SPLIT_CU);
    grade("", Variants::RIGHT);
    course.write_variants(
        "student-submissions/default/task/example_careless",
        SPLIT_CU,
    );
    grade("--again example_careless", "returns_early_when_timed");
    course
        .read("results/README.md")
        .assert_has("|example_naive|PASSED|1|")
        .assert_has("|example_careless|TEST FAILED|-|")
        .assert_has("Maximum Score: 32");

    course.write("course.toml", "threads = 999");
    grade("", Variants::RIGHT).assert_has("Provisional");
    grade("--retime", Variants::RIGHT).assert_lacks("Provisional");
    grade("", Variants::RIGHT).assert_lacks("Provisional");
}
