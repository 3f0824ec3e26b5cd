//! What `check` says of a program that builds.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{ANSWERS, CRASHES, Course, Json, RIGHT, Run, SCALE, Text, Transcript};

#[test]
fn a_right_answer_passes_and_leaves_the_course_alone() {
    let course = Course::new();
    let outcome = course.check_variant(ANSWERS, "litters");
    outcome.assert_passed();
    assert_eq!(outcome["task"], "scale");
    assert_eq!(outcome["student"], "work");
    assert_eq!(outcome["device"], "cpu");
    assert_eq!(outcome["samples"], json!([[outcome["seconds"].number()]]));

    let mut find = Command::new("sh");
    find.args(["-c", "find . -type f | sort"])
        .current_dir(&course.root);
    assert_eq!(
        find.succeeds().out,
        "./course.toml\n./specs/scale.toml\n./work/forge.h\n./work/scale.cpp\n./work/variant.h\n"
    );
}

/// The number with which a message ends.
fn last_number(message: &Value) -> f32 {
    let (_, last_word) = message.text().rsplit_once(' ').unwrap();
    last_word.parse().unwrap()
}

#[test]
fn a_wrong_answer_says_where_and_its_command_repeats_it() {
    let course = Course::new();
    let outcome = course.check_variant(ANSWERS, "three_wrong");
    let finding = outcome
        .assert_wrong_values()
        .saying("3 of 1000 values are wrong; the first, y[7], is -1.0")
        .in_case("n=1000");
    outcome["seconds"].assert_null();
    let expected = last_number(&finding["message"]);
    let input = last_number(&finding["notes"][1]);
    assert_eq!(expected, 2.0 * input);

    let mut repeat = course.runner(&finding["repeat"].text().edited("runner ", ""));
    let report = repeat
        .envs(ANSWERS.choice("three_wrong"))
        .run()
        .exited(1)
        .out;
    report.assert_has(finding["message"].text());

    let new_seed = || course.unseeded_runner("check scale work").outcome()["seed"].take();
    assert_ne!(new_seed(), new_seed());
}

#[test]
fn each_wrong_answer_has_its_own_finding() {
    let course = Course::new();
    let mut transcript = Transcript::default();
    let mut check = |variant| transcript.outcome(variant, course.check_variant(ANSWERS, variant));
    check("too_short")
        .assert_found("test-failed", "wrong-length")
        .saying("has 9 elements, and should have 10");
    check("one_nan")
        .assert_found("test-failed", "not-finite")
        .saying("y[3], is NaN");
    check("twice_the_limit")
        .assert_wrong_values()
        .saying("2 times the limit");
    check("writes_input")
        .assert_found("test-failed", "input-modified")
        .saying("x[4]");
    check("zeroes_input_and_output")
        .assert_found("test-failed", "input-modified")
        .saying("x[0]");
    check("replays_the_warm_up")
        .assert_found("test-failed", "stale-output")
        .saying("this was call 2")
        .in_case("benchmark: n=100000");
    transcript.assert_matches("wrong_answers");
}

#[test]
fn each_way_to_end_has_its_own_finding() {
    let course = Course::new();
    let check = |variant| course.check_variant(CRASHES, variant);
    check("prints_and_crashes")
        .assert_crashed()
        .saying("last words");
    check("raises_sigfpe").assert_crashed().saying("SIGFPE");
    check("kills_its_group").assert_crashed().saying("SIGKILL");
    check("exits_with_0")
        .assert_found("run-failed", "exit")
        .saying("status 0");
    check("leaves_a_child")
        .assert_found("run-failed", "exit")
        .saying("status 5");
}

#[test]
fn a_hang_ends_the_check_however_much_it_prints() {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}[limits]\nseconds = 0.2"));
    for variant in ["sleeps", "prints_for_ever", "stops_itself"] {
        let outcome = course.check_variant(CRASHES, variant);
        let finding = outcome.assert_found("too-slow", "timeout").saying("0.2 s");
        assert_eq!(finding["also"], json!([]));
        assert!(outcome["findings"].to_string().len() < 64 << 10);
        let printed = outcome["printed"].items().iter();
        assert!(printed.map(|it| it["text"].text().len()).sum::<usize>() <= 4 << 20);
    }
}

#[test]
fn a_paused_runner_does_not_make_a_program_too_slow() {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}[limits]\nseconds = 1"));
    let mut checker = course.variant_checker(CRASHES, "pauses_the_runner");
    checker.arg("--no-sandbox").outcome().assert_passed();
}

#[test]
fn a_crash_outranks_a_wrong_answer() {
    let outcome = Course::new().check_variant(CRASHES, "wrong_then_aborts");
    outcome.assert_crashed().saying("SIGABRT").in_case("n=1000");
    assert_eq!(outcome["findings"][1]["kind"], "wrong-values");
}

#[test]
fn an_advisory_case_only_warns() {
    let outcome = Course::new().check_variant(CRASHES, "aborts_when_empty");
    let finding = outcome.assert_found("passed", "crash").saying("advisory");
    assert_eq!(finding["severity"], "warning");
    assert!(outcome["seconds"].is_f64());
}

#[test]
fn advisory_cases_that_are_wrong_alike_share_a_process() {
    let course = Course::new();
    course.set_spec(&SCALE.edited("n = 0", "n = [1, 2, 3]"));
    let outcome = course.check_variant(ANSWERS, "wrong_when_small");
    let finding = outcome
        .assert_found("passed", "wrong-length")
        .saying("advisory")
        .and_nothing_else();
    assert_eq!(finding["also"], json!(["n=2", "n=3"]));
    assert_eq!(finding["log"], "small");
}

#[test]
fn a_failure_that_a_fresh_process_cures_only_warns() {
    let course = Course::new();
    let mut transcript = Transcript::default();
    let mut check = |variant| transcript.outcome(variant, course.check_variant(ANSWERS, variant));

    let outcome = check("sized_by_first_call");
    let finding = outcome
        .assert_found("passed", "wrong-length")
        .saying("passes in a fresh one");
    assert_eq!(finding["severity"], "warning");
    let repeat = format!("runner check scale work --quick --seed {}", outcome["seed"]);
    assert_eq!(finding["repeat"], repeat);

    // A buffer is not the only cause that the help names.
    let outcome = check("nan_after_first_size");
    let finding = outcome
        .assert_found("passed", "not-finite")
        .saying("passes in a fresh one");
    for cause in ["buffer", "alignment", "never set", "race"] {
        finding["help"].text().assert_has(cause);
    }
    transcript.assert_matches("cured_by_a_fresh_process");
}

#[test]
fn the_benchmark_size_is_checked_unless_quick() {
    let course = Course::new();
    let mut checker = course.variant_checker(ANSWERS, "wrong_when_timed");
    checker
        .outcome()
        .assert_wrong_values()
        .saying("y[99999]")
        .in_case("benchmark: n=100000");
    checker.arg("--quick").outcome().assert_passed();
}

#[test]
fn a_case_too_large_for_the_machine_is_not_the_students_fault() {
    let course = Course::new();
    course.set_spec(&SCALE.edited("100000", "'2^36'"));
    course
        .check(RIGHT)
        .assert_machine_fault()
        .saying("GiB of memory");
}

#[test]
fn an_advisory_case_too_large_for_the_machine_only_warns() {
    let course = Course::new();
    course.set_spec(&SCALE.edited("n = 0", "n = '2^36'"));
    course
        .check(RIGHT)
        .assert_found("passed", "machine")
        .saying("GiB of memory");
}

#[test]
fn what_a_program_prints_stays_text() {
    let course = Course::new();
    let mut checker = course.variant_checker(CRASHES, "prints_commands");
    checker.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1");
    let report = checker.run().exited(1).out;
    report.assert_has("   | \\u{1b}[2J\\r::error::no\n   | ::stop-commands::x ##\\[group]\n");
}
