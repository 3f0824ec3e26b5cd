//! What a result stands on, and what puts it out of date.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Course, SCALE, WRONG, column, run, scale_cpp};

const RECORDS: &str = "results/ledger/scale/students/default/a.jsonl";
const TIMELINE: &str = "results/ledger/scale/timeline.jsonl";

fn fresh(course: &Course) -> String {
    column(&course.json(&["grade"])["results"], "fresh")
}

#[test]
fn the_hashes_never_change_and_a_ledger_with_no_timeline_is_current() {
    let course = Course::new();
    course.submit("a", "");
    course.run(&["grade"]);
    let mut record: Value = serde_json::from_str(&course.read(RECORDS)).unwrap();
    assert_eq!(record["source_hash"], "8ae351ac92d443b5b4407d26e3eeb760");
    assert_eq!(record["spec_hash"], "1808239f07c91fec87ce6b58111071bc");

    // As the first release stored it.
    record["spec_hash"] = json!("63de02d4a0b902e7696717f25dc67fe8");
    course.write(RECORDS, record.to_string());
    fs::remove_file(course.root.join(TIMELINE)).unwrap();
    assert_eq!(
        [course.board("pending"), fresh(&course)],
        ["false", "false"]
    );

    let (tolerance, input) = (
        "[tolerance]\nabsolute = 1e-3\n",
        r#"shape = ["n"], uniform = [1.0, 2.0]"#,
    );
    let reordered = SCALE
        .replace(tolerance, "")
        .replace(input, r#"uniform = [1.0, 2.0], shape = ["n"]"#);
    course.write(
        "specs/scale.toml",
        format!("format = 1\ntolerance.absolute = 0.001\n{reordered}"),
    );
    assert_eq!(
        [course.board("pending"), fresh(&course)],
        ["false", "false"]
    );
}

#[test]
fn a_timeline_in_format_1_opens_whole() {
    let course = Course::new();
    for student in ["example_first", "example_second"] {
        let record = include_str!("fixtures/record-format-1.jsonl");
        course.write(
            format!("results/ledger/scale/students/default/{student}.jsonl"),
            record,
        );
    }
    let timeline = include_str!("fixtures/timeline-format-1.jsonl");
    for text in [
        timeline.to_owned(),
        format!("\u{feff}{}", timeline.replace('\n', "\r\n")),
    ] {
        course.write(TIMELINE, text);
        assert_eq!(
            [course.board("rank"), course.board("pending")],
            ["1 2", "false false"]
        );
    }
    course.write(TIMELINE, timeline.replace("\"format\":1", "\"format\":2"));
    course.run(&["grade"]).refused("newer runner");
    course.write(TIMELINE, format!("{timeline}<<<<<<< HEAD\n"));
    course.run(&["grade"]).refused("timeline.jsonl:4");
}

#[test]
fn a_header_from_outside_regrades_those_who_include_it() {
    for flags in ["['-Iinclude']", "['-isystem', 'include']", "[]"] {
        let course = Course::new();
        course.write("course.toml", format!("rounds = 1\nflags.cpp = {flags}"));
        course.submit("a", "\n#include <outer.h>");
        course.submit("b", "");
        let grade = || {
            let mut grade = course.runner(&["grade", "--format", "json"]);
            if flags == "[]" {
                grade.env("CPLUS_INCLUDE_PATH", course.root.join("include"));
            }
            let results = &run(&mut grade).json()["results"];
            [column(results, "fresh"), column(results, "verdict")]
        };
        course.write("include/outer.h", "#include \"detail/inner.h\"\n");
        course.write("include/detail/inner.h", WRONG);
        assert_eq!(grade(), ["true true", "test-failed passed"], "{flags}");
        course.write("include/detail/inner.h", "");
        assert_eq!(grade(), ["true false", "passed passed"], "{flags}");
        course.write("include/unused.h", "");
        assert_eq!(grade(), ["false false", "passed passed"], "{flags}");
        assert_eq!(course.board("rank"), "1 1");
    }
}

#[test]
fn what_only_a_faulty_spec_passed_earns_no_rank() {
    for has_git in [true, false] {
        let course = Course::new();
        course.write("specs/scale.toml", SCALE.replace("1e-3", "1e3"));
        if has_git {
            course.git(&["init"]);
        }
        for (student, change) in [
            ("a", "if (n) y[0] = 0;"),
            ("c", "if (n) y[0] = 0;"),
            ("b", ""),
            ("a", ""),
            ("b", "// tuned"),
        ] {
            course.submit(student, change);
            if has_git {
                course.commit_on(1);
            }
            course.run(&["grade"]);
        }
        assert_eq!(course.board("rank"), "1 3 2");
        course.write("specs/scale.toml", SCALE);
        course.run(&["grade"]);
        assert_eq!(
            [course.board("rank"), course.board("pending")],
            ["2 1 null", "false false false"]
        );
    }
}

#[test]
fn the_courses_own_source_stays_out_of_the_results_and_the_log() {
    let course = Course::new();
    course.write(
        "kernels/scale/fast/scale.cpp",
        scale_cpp("#include <private_trick.h>"),
    );
    course.write("kernels/scale/ref/scale.cpp", scale_cpp("private_trick();"));
    let ran = course.run(&["grade"]);
    assert!(
        ran.out.contains("BUILD FAILED") && !format!("{ran:?}").contains("private_trick"),
        "{ran:?}"
    );
    let found = run(Command::new("grep")
        .args(["-rl", "private_trick"])
        .arg(course.root.join("results")));
    assert_eq!((found.status, found.out.as_str()), (1, ""));
}

#[test]
fn a_library_that_the_flags_name_regrades_everyone() {
    let course = Course::new();
    let library = course.outside("factor.o");
    course.write(
        "course.toml",
        format!("rounds = 1\nflags.cpp = ['{}']", library.display()),
    );
    course.submit(
        "a",
        "extern float factor; for (float& each : y) each *= factor;",
    );
    for (factor, verdict) in [(3, "test-failed"), (1, "passed")] {
        let source = course.write(
            course.outside("factor.cpp"),
            format!("float factor = {factor};"),
        );
        assert_eq!(
            run(Command::new("g++")
                .args(["-fPIC", "-c", "-o"])
                .args([&library, &source]))
            .status,
            0
        );
        assert_eq!([fresh(&course), course.board("verdict")], ["true", verdict]);
    }
}
