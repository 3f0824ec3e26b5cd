//! `grade`, and what it keeps in the ledger.

use serde_json::{Value, json};

use crate::support::{Course, SCALE, column, run, scale_cpp};

const LEDGER: &str = "results/ledger/scale/students/default";

fn grade(course: &Course) -> Value {
    course.json(&["grade"])["results"].clone()
}

#[test]
fn each_failure_is_one_submissions_own() {
    let course = Course::new();
    course.write("specs/scale.toml", format!("{SCALE}[limits]\nseconds = 2"));
    for (student, change) in [
        ("a", "abort();"),
        ("b", "exit(0);"),
        ("c", "for (;;) pause();"),
        ("d", "?"),
        ("e", "y.clear();"),
        ("f", ""),
    ] {
        course.submit(student, change);
    }
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(""));
    course.write("student-submissions/default/scale/include/shared.h", "");
    course.write("student-submissions/default/scale/stray.cpp", "");
    assert_eq!(course.run(&["grade"]).status, 0);
    assert_eq!(course.board("student"), "REF a b c d e f");
    assert_eq!(
        course.board("verdict"),
        "passed run-failed run-failed too-slow build-failed test-failed passed"
    );
    assert!(
        course
            .read("results/README.md")
            .starts_with(&course.run(&["report", "--format", "markdown"]).out)
    );
}

#[test]
fn only_what_changed_is_graded_again() {
    let course = Course::new();
    course.submit("a", "");
    course.submit("b", "y.clear();");
    let first = grade(&course);
    let history = course.read(format!("{LEDGER}/b.jsonl"));

    course.write("student-submissions/default/scale/a/log.txt", "stray");
    course.write("specs/scale.toml", SCALE.replace("Scale a", "Double a"));
    let second = run(course
        .runner(&["grade", "--format", "json"])
        .env("PATH", "/nowhere"))
    .json()["results"]
        .clone();
    assert_eq!(column(&second, "fresh"), "false false");
    assert_eq!(second[0]["seconds"], first[0]["seconds"]);

    course.submit("b", "");
    assert_eq!(column(&grade(&course), "fresh"), "false true");
    let longer = course.read(format!("{LEDGER}/b.jsonl"));
    assert!(longer.starts_with(&history) && longer.lines().count() == 2);

    assert_eq!(
        column(&course.json(&["grade", "--again", "a"])["results"], "fresh"),
        "true false"
    );
    course
        .run(&["grade", "--again", "c"])
        .refused("`c` has no submission");

    course.write("specs/scale.toml", SCALE.replace("1e-3", "1e-4"));
    let report = course.run(&["report", "--format", "markdown"]);
    assert!(
        report.err.contains("not final: 2 out of date") && report.out.contains("Out of date"),
        "{report:?}"
    );
    assert_eq!(column(&grade(&course), "fresh"), "true true");
    assert_eq!(course.board("rank"), "1 2");
}

#[test]
fn rank_is_the_order_of_first_passing_and_outlasts_a_failure() {
    let course = Course::new();
    course.submit("a", "y.clear();");
    course.submit("b", "");
    grade(&course);
    course.submit("a", "");
    course.submit("b", "y.clear();");
    grade(&course);
    assert_eq!(
        [course.board("rank"), course.board("position")],
        ["2 1", "1 null"]
    );
    let gradebook = course.run(&["report", "--format", "csv"]).out;
    assert_eq!(
        gradebook,
        "group,student,passed,score,scale\ndefault,a,1,63,63\ndefault,b,1,32,32\n"
    );
}

#[test]
fn those_first_seen_together_rank_by_their_commits() {
    let course = Course::new();
    course.git(&["init"]);
    // An author can set a commit's date, so it does not decide.
    for (student, day) in [("c", 2), ("b", 1)] {
        course.submit(student, "");
        course.commit_on(day);
    }
    course.submit("a", "");
    grade(&course);
    assert_eq!(course.board("rank"), "3 2 1");
    assert!(
        course
            .read(format!("{LEDGER}/b.jsonl"))
            .contains(course.git(&["rev-parse", "HEAD"]).trim())
    );
}

#[test]
fn a_machines_fault_keeps_the_students_place_and_takes_nothing_away() {
    let course = Course::new();
    let without_compiler = || run(course.runner(&["grade"]).env("PATH", "/nowhere")).status;
    course.submit("b", "");
    assert_eq!([without_compiler(), without_compiler()], [3, 3]);
    assert_eq!(course.read(format!("{LEDGER}/b.jsonl")).lines().count(), 1);
    course.submit("a", "");
    grade(&course);
    assert_eq!(course.board("rank"), "2 1");

    course.submit("b", "// edited");
    without_compiler();
    assert_eq!(
        [course.board("verdict"), course.board("pending")],
        ["passed passed", "false true"]
    );
}

#[test]
fn other_hardware_is_provisional_until_retimed() {
    let course = Course::new();
    course.write("course.toml", "threads = 1");
    course.submit("b", "");
    grade(&course);
    let tables = course.read("results/README.md");

    course.write("course.toml", "threads = 2");
    course.submit("a", "");
    assert_eq!(column(&grade(&course), "provisional"), "true true");
    assert_eq!(course.read("results/README.md"), tables);

    assert_eq!(
        column(
            &course.json(&["grade", "--retime"])["results"],
            "provisional"
        ),
        "false false"
    );
    assert_eq!(course.board("rank"), "2 1");
    assert_eq!(
        course.json(&["report"])["tasks"][0]["hardware"]["threads"],
        json!(2)
    );
}

#[test]
fn groups_may_stand_at_the_top_and_count_apart() {
    let course = Course::new();
    course.write("course.toml", "submissions = '.'\nrounds = 1");
    for group in ["morning", "evening"] {
        course.write(
            format!("{group}/scale/example_naive/scale.cpp"),
            scale_cpp(""),
        );
    }
    assert_eq!(column(&grade(&course), "group"), "evening morning");
    assert_eq!(course.board("score"), "64.0 64.0");
    course
        .run(&["check", "scale", "--student", "example_naive"])
        .refused("--group");
}

#[test]
fn a_damaged_or_newer_ledger_is_refused_untouched() {
    let course = Course::new();
    course.submit("a", "");
    for (text, words) in [
        ("\n{\"format\":1,\"arr", "damaged at"),
        ("\n{\"format\":2}", "newer runner"),
    ] {
        let file = course.write(format!("{LEDGER}/a.jsonl"), text);
        let ran = course.run(&["grade"]);
        ran.refused(words);
        ran.refused("a.jsonl:2");
        assert_eq!(course.read(file), text);
    }
}

#[test]
fn a_readme_that_someone_else_wrote_is_kept() {
    let course = Course::new();
    course.write("course.toml", "results = '.'");
    course.write("README.md", "# Our course");
    course
        .run(&["grade"])
        .refused("which the runner did not write");
    assert_eq!(course.read("README.md"), "# Our course");
}

#[test]
fn a_misspelt_folder_is_pointed_out() {
    let course = Course::new();
    course.submit("a", "");
    for (settings, folder) in [
        ("submissions = 'hand-ins'", "hand-ins"),
        ("groups = ['Default']", "Default"),
    ] {
        course.write("course.toml", settings);
        assert!(
            course
                .run(&["grade"])
                .err
                .contains(&format!("{folder}, which does not exist"))
        );
    }
}
