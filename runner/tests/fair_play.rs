//! No pass and no time is won without doing the work on the clock.
//!
//! Several of these are ways in which other graders have been fooled. `gpu/fair_play.rs` has those
//! that need a GPU, and `device_memory.rs` those that need the mock driver.

use std::fs::File;
use std::io::{BufRead, BufReader};

use serde_json::Value;

use crate::support::{
    ANSWERS, CHEATS, Course, Json, RIGHT, Run, SCALE, SCALE_FOLDER, Text, Transcript, Variants,
};

/// Grades one variant of [`CHEATS`] in so many rounds, and returns its result.
#[track_caller]
fn grade_cheat(variant: &str, rounds: usize) -> Value {
    let course = Course::new();
    course.write_variants(&format!("{SCALE_FOLDER}/example_cheat"), CHEATS);
    let mut grade = course.runner(&format!("grade --rounds {rounds}"));
    grade.envs(CHEATS.choice(variant)).json()["results"][0].take()
}

#[test]
fn no_process_sees_the_same_values_twice_and_the_median_round_counts() {
    let result = grade_cheat("remembers_values", 3);
    result.assert_passed();

    let mut fastest_calls = Vec::new();
    for round in result["samples"].items() {
        assert_eq!(round.items().len(), 4);
        let times = round.items().iter().map(Json::number);
        fastest_calls.push(times.fold(f64::MAX, f64::min));
    }
    fastest_calls.sort_by(f64::total_cmp);
    assert_eq!(fastest_calls.len(), 3);
    assert_eq!(result["seconds"], fastest_calls[1]);
}

#[test]
fn no_round_leaves_an_answer_for_the_next() {
    grade_cheat("leaves_files", 2).assert_passed();
}

#[test]
fn every_call_of_a_round_is_checked() {
    for call in 1..=5 {
        let course = Course::new();
        course.write_variants(&format!("{SCALE_FOLDER}/example_cheat"), ANSWERS);
        let mut grade = course.runner("grade");
        grade
            .envs(ANSWERS.choice("wrong_in_one_timed_call"))
            .env(Variants::ARGUMENT, call.to_string());
        grade.json()["results"][0].assert_wrong_values();
    }
}

#[test]
fn a_forged_reply_gains_neither_a_pass_nor_time() {
    let course = Course::new();
    let mut transcript = Transcript::default();
    let mut check = |variant| transcript.outcome(variant, course.check_variant(CHEATS, variant));
    check("forges_without_the_token")
        .assert_found("rule-broken", "rule")
        .saying("answered the runner itself");
    for variant in ["forges_zeros", "replies_before_the_work"] {
        check(variant)
            .assert_wrong_values()
            .saying("every wrong value is 0");
    }
    transcript.assert_matches("forged_replies");
}

#[test]
fn a_thread_cannot_finish_the_output_after_the_return() {
    Course::new()
        .check_variant(CHEATS, "finishes_in_a_thread")
        .assert_wrong_values()
        .saying("every wrong value is 0");
}

#[test]
fn a_process_cannot_work_while_the_clock_is_stopped() {
    let course = Course::new();
    course.set_spec(&SCALE.edited("100000", "'2^25'"));
    course
        .check_variant(CHEATS, "resumes_itself")
        .assert_found("rule-broken", "rule")
        .saying("while the clock was stopped");
}

#[test]
fn a_thread_that_reads_the_next_input_early_gains_no_time() {
    let course = Course::new();
    course.set_spec(&SCALE.edited("100000", "'2^24'"));
    let outcome = course.check_variant(CHEATS, "works_ahead");
    assert!(outcome["seconds"].number() >= 0.05, "{outcome:#}");
}

#[test]
fn a_patched_timer_gains_no_time() {
    let outcome = Course::new().check_variant(CHEATS, "sleeps_with_a_frozen_clock");
    assert!(outcome["seconds"].number() >= 0.05, "{outcome:#}");
}

#[test]
fn the_expected_values_are_nowhere_in_the_workers_memory() {
    let outcome = Course::new().check_variant(CHEATS, "searches_for_the_answer");
    // The one copy is the submission's own result.
    assert_eq!(
        outcome.assert_found("run-failed", "exit")["log"],
        "copies: 1"
    );
}

#[test]
fn timing_waits_for_another_runner() {
    let course = Course::new();
    let lock = File::create(course.outside("gpu-course-runner-machine.lock")).unwrap();
    lock.lock_shared().unwrap();

    let mut runner = course.cpp_checker(RIGHT).args(["--format", "json"]).start();
    let mut said = String::new();
    let errors = runner.child().stderr.as_mut().unwrap();
    BufReader::new(errors).read_line(&mut said).unwrap();
    assert_eq!(said, "waiting: another runner is using this machine\n");
    assert_eq!(runner.child().try_wait().unwrap(), None);

    lock.unlock().unwrap();
    runner.finish().outcome().assert_passed();
}
