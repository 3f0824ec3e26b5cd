//! Scores and tables, from ledgers written here.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Course, column};

/// As the first format stored it. Every later runner must read this.
const RECORD: &str = include_str!("fixtures/record-format-1.jsonl");

/// Attempts are a minute of arrival and a time; one with no time failed.
fn record(course: &Course, entrant: &str, attempts: &[(usize, Option<f64>)]) {
    let attempts = attempts
        .iter()
        .map(|&(minute, seconds)| (minute, Vec::from_iter(seconds)));
    record_rounds(course, entrant, entrant, attempts.collect());
}

/// Each time is a round, and the middle one is the median.
fn record_rounds(course: &Course, entrant: &str, source: &str, attempts: Vec<(usize, Vec<f64>)>) {
    static SPEC_HASH: LazyLock<Value> = LazyLock::new(|| {
        let course = Course::new();
        course.write("kernels/scale/ref/empty", "");
        course.run(&["grade"]);
        serde_json::from_str::<Value>(&course.read("results/ledger/scale/kernels/ref.jsonl"))
            .unwrap()["spec_hash"]
            .take()
    });
    let line = |(minute, rounds): &(usize, Vec<f64>)| {
        let seconds = rounds.get(rounds.len() / 2);
        let mut record: Value = serde_json::from_str(RECORD).unwrap();
        record["arrival"]["seen"] = json!(format!("2026-01-05T10:{minute:02}:00Z"));
        record["verdict"] = json!(if seconds.is_some() {
            "passed"
        } else {
            "test-failed"
        });
        record["seconds"] = json!(seconds);
        record["samples"] = rounds.iter().map(|seconds| json!([seconds])).collect();
        record["source_hash"] = json!(format!("{source} {minute}"));
        record["spec_hash"] = SPEC_HASH.clone();
        format!("{record}\n")
    };
    course.write(
        format!("results/ledger/scale/{entrant}.jsonl"),
        attempts.iter().map(line).collect::<String>(),
    );
}

#[test]
fn format_1_opens_whole_however_it_was_saved() {
    let course = Course::new();
    for text in [
        RECORD.to_owned(),
        format!("\u{feff}\r\n{}\r\n\r\n", RECORD.trim()),
    ] {
        course.write(
            "results/ledger/scale/students/default/example_naive.jsonl",
            text,
        );
        let board = &course.json(&["report"])["tasks"][0];
        assert_eq!(board["rows"][0]["seconds"], 0.123_456_789_012_345);
        assert_eq!(board["hardware"]["processor"], "Example CPU");
    }
}

#[test]
fn the_markdown_has_a_table_for_each_task_and_each_group() {
    let course = Course::new();
    record(&course, "kernels/ref", &[(0, Some(2.0))]);
    record(&course, "kernels/fast", &[(0, Some(0.000_012_34))]);
    record(
        &course,
        "students/one/example_slower",
        &[(1, Some(0.1)), (9, Some(0.9))],
    );
    record(
        &course,
        "students/one/example_late",
        &[(0, None), (5, Some(0.5))],
    );
    record(
        &course,
        "students/one/example_lapsed",
        &[(2, Some(0.2)), (3, None)],
    );
    record(&course, "students/two/example_wrong", &[(0, None)]);
    let expected = include_str!("fixtures/tables.md");
    assert_eq!(
        course.run(&["report", "--format", "markdown"]).out,
        expected
    );
}

#[test]
fn neither_half_falls_below_one_and_the_course_can_change_both() {
    let course = Course::new();
    for place in 1..=35 {
        record(
            &course,
            &format!("students/all/example_{place:02}"),
            &[(place, Some(place as f64))],
        );
    }
    let scores = || column(&course.json(&["report"])["students"], "score");
    assert!(scores().starts_with("64.0 62.0 ") && scores().ends_with(" 6.0 4.0 2.0 2.0 2.0 2.0"));
    course.write(
        "course.toml",
        "[scoring]\nrank_points = 0\nposition_points = 3\nweights.scale = 0.5",
    );
    assert!(scores().starts_with("1.5 1.0 0.5 0.5 "));
}

#[test]
fn a_shared_position_is_one_plus_those_measurably_faster() {
    let course = Course::new();
    for (entrant, source, rounds) in [
        ("kernels/fast", "fast", [0.1, 0.1, 0.1]),
        ("students/one/a", "a", [1.0, 1.1, 1.2]),
        ("students/one/b", "b", [1.15, 1.3, 1.4]),
        ("students/one/c", "c", [1.35, 1.5, 1.6]),
        ("students/one/d_copy_of_c", "c", [1.7, 1.8, 1.9]),
        ("students/one/e_slow_at_random", "e", [2.0, 2.1, 90.0]),
        ("students/two/f", "f", [5.0, 5.0, 5.0]),
    ] {
        record_rounds(&course, entrant, source, vec![(0, rounds.into())]);
    }
    assert_eq!(course.board("position"), "null 1 2 3 4 5 1");
    course.write("course.toml", "ties = 'shared'");
    assert_eq!(course.board("position"), "null 1 1 2 2 5 1");
    assert_eq!(course.board("score"), "0.0 64.0 64.0 63.0 63.0 60.0 64.0");
    assert_eq!(
        course.json(&["report"])["tasks"][0]["rows"][2]["interval"],
        json!({ "low": 1.15, "high": 1.4 })
    );
    assert!(course.run(&["report"]).out.contains("1.1500 to 1.4000"));
    assert!(
        course
            .run(&["history", "b"])
            .out
            .contains("1.3000 s (1.1500 to 1.4000)")
    );
    course.write("course.toml", "ties = 'share'");
    course.run(&["report"]).refused("did you mean `shared`");
}

#[test]
fn a_name_stays_text_in_every_format() {
    let course = Course::new();
    for name in ["=1+1", "<b>|x", "a\u{1b}[31m\n::error::"] {
        record(&course, &format!("students/@all/{name}"), &[(1, Some(1.0))]);
    }
    let report = |format| course.run(&["report", "--format", format]).out;
    assert!(report("csv").contains("\n'@all,'=1+1,1,"));
    assert!(report("markdown").contains("|\\@all|\\<b\\>\\|x|1.0000|"));
    assert!(report("text").contains("a\\u{1b}[31m\\n::error::"));
}

#[test]
fn those_whom_the_course_leaves_out_take_no_place() {
    let course = Course::new();
    for (minute, entrant) in [
        "one/example_trial",
        "one/example_naive",
        "two/example_other",
    ]
    .into_iter()
    .enumerate()
    {
        record(
            &course,
            &format!("students/{entrant}"),
            &[(minute, Some(1.0))],
        );
    }
    course.write("course.toml", "groups = ['one']\nignore = ['*_trial']");
    assert!(
        course
            .run(&["report", "--format", "csv"])
            .out
            .ends_with("scale\none,example_naive,1,64,64\n")
    );
}
