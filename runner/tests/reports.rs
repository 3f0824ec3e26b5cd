//! Scores and tables, from ledgers that the tests write.

use std::sync::LazyLock;

use runner::report::exporter::RenderStandings;
use runner::report::exporters;
use serde_json::{Value, json};

use crate::support::{Course, Json, Text, Transcript};

/// A record as the first format stored it. Every later runner must read this.
const RECORD: &str = include_str!("fixtures/record-format-1.jsonl");

/// The hash of the spec of `scale`. A record with another would be out of date.
static SPEC_HASH: LazyLock<Value> = LazyLock::new(|| {
    let course = Course::new();
    course.write("kernels/scale/ref/empty", "");
    course.succeeds("grade");
    let record = course.read("results/ledger/scale/kernels/ref.jsonl");
    record.parse::<Value>().unwrap()["spec_hash"].take()
});

/// One line of a ledger.
struct Attempt {
    /// When it arrived.
    minute: usize,
    /// The time of each round, in ascending order. An attempt with none failed.
    rounds: Vec<f64>,
    /// Whose source this is a copy of, if it is not the entrant's own.
    copy_of: Option<&'static str>,
}

fn passed(minute: usize, rounds: &[f64]) -> Attempt {
    Attempt {
        minute,
        rounds: rounds.to_vec(),
        copy_of: None,
    }
}

fn failed(minute: usize) -> Attempt {
    passed(minute, &[])
}

/// Writes the ledger of `entrant`, which is `kernels/NAME` or `students/GROUP/NAME`.
fn record(course: &Course, entrant: &str, attempts: &[Attempt]) {
    let mut lines = String::new();
    for Attempt {
        minute,
        rounds,
        copy_of,
    } in attempts
    {
        let median = rounds.get(rounds.len() / 2);
        let verdict = if median.is_some() {
            "passed"
        } else {
            "test-failed"
        };
        let author = copy_of.unwrap_or(entrant);

        let mut record: Value = RECORD.parse().unwrap();
        record["arrival"]["seen"] = json!(format!("2026-01-05T10:{minute:02}:00Z"));
        record["verdict"] = json!(verdict);
        record["seconds"] = json!(median);
        record["samples"] = rounds.iter().map(|seconds| json!([seconds])).collect();
        record["source_hash"] = json!(format!("{author} {minute}"));
        record["spec_hash"] = SPEC_HASH.clone();
        lines += &format!("{record}\n");
    }
    course.write(format!("results/ledger/scale/{entrant}.jsonl"), lines);
}

#[test]
fn format_1_opens_whole_however_it_was_saved() {
    let course = Course::new();
    let from_windows = format!("\u{feff}\r\n{}\r\n\r\n", RECORD.trim());
    for saved in [RECORD, &from_windows] {
        course.write(
            "results/ledger/scale/students/default/example_naive.jsonl",
            saved,
        );
        let board = &course.json("report")["tasks"][0];
        assert_eq!(board["rows"][0]["seconds"], 0.123_456_789_012_345);
        assert_eq!(board["hardware"]["processor"], "Example CPU");
    }
}

/// A course whose ledger has two groups, and students who passed, failed or did both.
fn two_groups() -> Course {
    let course = Course::new();
    let add = |entrant, attempts: &[Attempt]| record(&course, entrant, attempts);
    add("kernels/ref", &[passed(0, &[2.0])]);
    add("kernels/fast", &[passed(0, &[0.000_012_34])]);
    add(
        "students/one/example_slower",
        &[passed(1, &[0.1]), passed(9, &[0.9])],
    );
    add("students/one/example_late", &[failed(0), passed(5, &[0.5])]);
    add(
        "students/one/example_lapsed",
        &[passed(2, &[0.2]), failed(3)],
    );
    add("students/two/example_wrong", &[failed(0)]);
    course
}

#[test]
fn the_markdown_has_a_table_for_each_task_and_each_group() {
    let markdown = two_groups().succeeds("report --format markdown").out;
    assert_eq!(markdown, include_str!("fixtures/tables.md"));
}

#[test]
fn one_ledger_in_each_format() {
    let course = two_groups();
    let mut transcript = Transcript::default();
    for call in [
        "report",
        "report --format csv",
        "report --format json",
        "history example_lapsed",
    ] {
        transcript.add(call, &course.succeeds(call).out);
    }
    transcript.assert_matches("reports");
}

#[test]
fn neither_half_of_a_score_falls_below_one_and_the_course_can_change_both() {
    let course = Course::new();
    for place in 1..=35 {
        let entrant = format!("students/all/example_{place:02}");
        record(&course, &entrant, &[passed(place, &[place as f64])]);
    }
    let scores = || course.json("report")["students"].column("score");
    scores()
        .assert_starts_with("64.0 62.0 ")
        .assert_ends_with(" 6.0 4.0 2.0 2.0 2.0 2.0");

    course.configure("[scoring]\nrank_points = 0\nposition_points = 3\nweights.scale = 0.5");
    scores().assert_starts_with("1.5 1.0 0.5 0.5 ");
}

#[test]
fn a_shared_position_is_one_plus_those_measurably_faster() {
    let course = Course::new();
    for (entrant, rounds) in [
        ("kernels/fast", [0.1, 0.1, 0.1]),
        ("students/one/a", [1.0, 1.1, 1.2]),
        ("students/one/b", [1.15, 1.3, 1.4]),
        ("students/one/c", [1.35, 1.5, 1.6]),
        ("students/one/e_slow_at_random", [2.0, 2.1, 90.0]),
        ("students/two/f", [5.0, 5.0, 5.0]),
    ] {
        record(&course, entrant, &[passed(0, &rounds)]);
    }
    let copy = Attempt {
        copy_of: Some("students/one/c"),
        ..passed(0, &[1.7, 1.8, 1.9])
    };
    record(&course, "students/one/d_copy_of_c", &[copy]);
    assert_eq!(course.board("position"), "null 1 2 3 4 5 1");

    course.configure("ties = 'shared'");
    assert_eq!(course.board("position"), "null 1 1 2 2 5 1");
    assert_eq!(course.board("score"), "0.0 64.0 64.0 63.0 63.0 60.0 64.0");
    let row_of_b = &course.json("report")["tasks"][0]["rows"][2];
    assert_eq!(row_of_b["interval"], json!({ "low": 1.15, "high": 1.4 }));
    course.succeeds("report").out.assert_has("1.1500 to 1.4000");
    let history = course.succeeds("history b").out;
    history.assert_has("1.3000 s (1.1500 to 1.4000)");

    course.configure("ties = 'share'");
    course.run("report").refused("did you mean `shared`");
}

#[test]
fn a_name_stays_text_in_every_format() {
    let course = Course::new();
    for name in ["=1+1", "<b>|x", "a\u{1b}[31m\n::error::"] {
        record(
            &course,
            &format!("students/@all/{name}"),
            &[passed(1, &[1.0])],
        );
    }
    let report = |format: &str| course.succeeds(&format!("report --format {format}")).out;
    report("csv").assert_has("\n'@all,'=1+1,1,");
    report("markdown").assert_has(r"|\@all|\<b\>\|x|1.0000|");
    report("text").assert_has(r"a\u{1b}[31m\n::error::");

    for exporter in exporters::ALL {
        if matches!(
            exporter.render,
            RenderStandings::Text(_) | RenderStandings::Page(_)
        ) {
            report(exporter.name)
                .assert_lacks("\u{1b}")
                .assert_lacks("\n::error::");
        }
    }
}

#[test]
fn those_whom_the_course_leaves_out_take_no_place() {
    let course = Course::new();
    record(&course, "students/one/example_trial", &[passed(0, &[1.0])]);
    record(&course, "students/one/example_naive", &[passed(1, &[1.0])]);
    record(&course, "students/two/example_other", &[passed(2, &[1.0])]);
    course.configure("groups = ['one']\nignore = ['*_trial']");
    course
        .gradebook()
        .assert_ends_with("scale\none,example_naive,1,64,64\n");
}
