//! `--verbose` logs what the runner does, and changes nothing else.

use crate::support::{ANSWERS, Course, OFF_BY_ONE, RIGHT, Run, Text, scale_cu};

#[test]
fn the_log_shows_programs_and_cache_decisions_and_leaves_the_report_alone() {
    let course = Course::new();
    // A failed check reports no time, so its report is the same in every run.
    let source = course.uncached_source(OFF_BY_ONE);
    let check = |options: &[&str]| {
        course
            .checker("scale.cpp", &source)
            .args(options)
            .run()
            .exited(1)
    };

    let first = check(&["--verbose"]);
    first
        .err
        .assert_has("cache miss for scale.cpp")
        .assert_has("starting g++ ")
        .assert_has("-c scale.cpp");
    let second = check(&["--verbose"]);
    second
        .err
        .assert_has("cache hit for scale.cpp")
        .assert_lacks("cache miss for scale.cpp")
        .assert_lacks("-c scale.cpp");

    let quiet = check(&[]);
    assert_eq!(quiet.err, "");
    assert_eq!(first.out, quiet.out);
    assert_eq!(second.out, quiet.out);
}

#[test]
fn the_log_shows_a_fallback() {
    let course = Course::for_cuda();
    let mut checker = course.checker("scale.cu", scale_cu(RIGHT));
    checker.arg("--verbose").env("CUDA_VISIBLE_DEVICES", "");
    checker
        .succeeds()
        .err
        .assert_has("there is no GPU, so CUDA runs on the emulator");
}

#[test]
fn the_log_shows_the_result_of_each_case() {
    let course = Course::new();
    let mut checker = course.variant_checker(ANSWERS, "three_wrong");
    let log = checker.arg("--verbose").run().exited(1).err;
    log.assert_has("in the case n=10: PASSED")
        .assert_has("in the case n=1000: TEST FAILED")
        .assert_lacks("in the case benchmark");
}
