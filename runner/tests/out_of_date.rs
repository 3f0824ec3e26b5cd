//! What a recorded result depends on, and what puts it out of date.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    Course, Json, OFF_BY_ONE, RIGHT, Run, SCALE, SCALE_FOLDER, TUNED, Text, WRONG, saved_on_windows,
};

const RECORDS_OF_A: &str = "results/ledger/scale/students/default/a.jsonl";
const TIMELINE: &str = "results/ledger/scale/timeline.jsonl";

#[track_caller]
fn assert_up_to_date(course: &Course) {
    assert_eq!(course.board("pending"), "false");
    assert_eq!(course.grade().column("fresh"), "false");
}

#[test]
fn the_hashes_never_change_and_a_ledger_with_no_timeline_is_current() {
    let course = Course::new();
    let source = include_str!("fixtures/pinned-hash.cpp");
    course.write(format!("{SCALE_FOLDER}/a/scale.cpp"), source);
    course.succeeds("grade");
    let mut record: Value = course.read(RECORDS_OF_A).parse().unwrap();
    assert_eq!(record["source_hash"], "8ae351ac92d443b5b4407d26e3eeb760");
    assert_eq!(record["spec_hash"], "1808239f07c91fec87ce6b58111071bc");

    // The first release stored this hash, which depends on the order of the spec's keys.
    record["spec_hash"] = json!("63de02d4a0b902e7696717f25dc67fe8");
    course.write(RECORDS_OF_A, record.to_string());
    course.remove(TIMELINE);
    assert_up_to_date(&course);

    let reordered = SCALE.edited("[tolerance]\nabsolute = 1e-3\n", "").edited(
        r#"shape = ["n"], uniform = [1.0, 2.0]"#,
        r#"uniform = [1.0, 2.0], shape = ["n"]"#,
    );
    course.set_spec(&format!(
        "format = 1\ntolerance.absolute = 0.001\n{reordered}"
    ));
    assert_up_to_date(&course);
}

#[test]
fn a_timeline_in_format_1_opens_whole() {
    let course = Course::new();
    for student in ["example_first", "example_second"] {
        let file = format!("results/ledger/scale/students/default/{student}.jsonl");
        course.write(file, include_str!("fixtures/record-format-1.jsonl"));
    }
    let timeline = include_str!("fixtures/timeline-format-1.jsonl");
    for saved in [timeline.to_owned(), saved_on_windows(timeline)] {
        course.write(TIMELINE, saved);
        assert_eq!(course.board("rank"), "1 2");
        assert_eq!(course.board("pending"), "false false");
    }

    course.write(TIMELINE, timeline.edited("\"format\":1", "\"format\":2"));
    course.run("grade").refused("newer runner");
    course.write(TIMELINE, format!("{timeline}<<<<<<< HEAD\n"));
    course.run("grade").refused("timeline.jsonl:4");
}

#[test]
fn a_finding_of_a_kind_that_a_later_runner_stored_does_not_damage_the_ledger() {
    let course = Course::new();
    course.submit("a", WRONG);
    course.succeeds("grade");
    let mut record: Value = course.read(RECORDS_OF_A).parse().unwrap();
    record["findings"][0]["kind"] = json!("example-new-kind");
    record["findings"][0]["message"] = json!("what a later runner said");
    let records = format!("{record}\n");
    course.write(RECORDS_OF_A, &records);

    assert_eq!(course.board("verdict"), "test-failed");
    let history = course.succeeds("history a --log").out;
    history.assert_has("what a later runner said");
    let results = course.grade();
    assert_eq!(results.column("fresh"), "false");
    results[0]
        .assert_found("test-failed", "example-new-kind")
        .saying("what a later runner said");

    course.submit("a", RIGHT);
    assert_eq!(course.grade().column("verdict"), "passed");
    course.read(RECORDS_OF_A).assert_starts_with(&records);
}

#[test]
fn a_header_from_outside_regrades_those_who_include_it() {
    for flags in ["'-Iinclude'", "'-isystem', 'include'", ""] {
        println!("flags: {flags}");
        let course = Course::new();
        course.configure(&format!("flags.cpp = [{flags}]"));
        course.submit("a", "\n#include <outer.h>");
        course.submit("b", RIGHT);
        let grade = || {
            let mut grade = course.runner("grade");
            if flags.is_empty() {
                grade.env("CPLUS_INCLUDE_PATH", course.path("include"));
            }
            grade.json()["results"].take()
        };

        course.write("include/outer.h", "#include \"detail/inner.h\"\n");
        course.write("include/detail/inner.h", WRONG);
        let first = grade();
        assert_eq!(first.column("fresh"), "true true");
        assert_eq!(first.column("verdict"), "test-failed passed");

        course.write("include/detail/inner.h", RIGHT);
        let after_an_edit = grade();
        assert_eq!(after_an_edit.column("fresh"), "true false");
        assert_eq!(after_an_edit.column("verdict"), "passed passed");

        course.write("include/unused.h", "");
        let after_an_addition = grade();
        assert_eq!(after_an_addition.column("fresh"), "false false");
        assert_eq!(after_an_addition.column("verdict"), "passed passed");
        assert_eq!(course.board("rank"), "1 1");
    }
}

#[test]
fn a_library_that_the_flags_name_regrades_everyone() {
    let course = Course::new();
    let library = course.outside("factor.o");
    course.configure(&format!("flags.cpp = [{library:?}]"));
    course.submit(
        "a",
        "extern float factor; for (float& each : y) each *= factor;",
    );

    for (factor, verdict) in [(3, "test-failed"), (1, "passed")] {
        let source = course.write(
            course.outside("factor.cpp"),
            format!("float factor = {factor};"),
        );
        Command::new("g++")
            .args(["-fPIC", "-c", "-o"])
            .args([&library, &source])
            .succeeds();
        assert_eq!(course.grade().column("fresh"), "true");
        assert_eq!(course.board("verdict"), verdict);
    }
}

#[test]
fn what_only_a_faulty_spec_passed_earns_no_rank() {
    for has_git in [true, false] {
        let course = Course::new();
        course.set_spec(&SCALE.edited("1e-3", "1e3"));
        if has_git {
            course.git("init");
        }
        for (student, change) in [
            ("a", OFF_BY_ONE),
            ("c", OFF_BY_ONE),
            ("b", RIGHT),
            ("a", RIGHT),
            ("b", TUNED),
        ] {
            course.submit(student, change);
            if has_git {
                course.commit_on(1);
            }
            course.succeeds("grade");
        }
        assert_eq!(course.board("rank"), "1 3 2");

        course.set_spec(SCALE);
        course.succeeds("grade");
        assert_eq!(course.board("rank"), "2 1 null");
        assert_eq!(course.board("pending"), "false false false");
    }
}

#[test]
fn the_courses_own_source_stays_out_of_the_results_and_the_log() {
    let course = Course::new();
    course.write("kernels/scale/fast/scale.cpp", "#include <private_trick.h>");
    course.write(
        "kernels/scale/ref/scale.cpp",
        "int value = private_trick();",
    );
    let printed = course.succeeds("grade");
    printed
        .out
        .assert_has("BUILD FAILED")
        .assert_lacks("private_trick");
    printed.err.assert_lacks("private_trick");

    let mut search = Command::new("grep");
    search
        .args(["-rl", "private_trick"])
        .arg(course.path("results"));
    assert_eq!(search.run().exited(1).out, "");
}
