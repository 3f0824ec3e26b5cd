//! `grade`, and what it keeps in the ledger.

use crate::support::{
    Course, Json, RIGHT, Run, SCALE, SCALE_FOLDER, TUNED, Text, UNCOMPILABLE, WRONG, scale_cpp,
};

/// The file in which the attempts of the student `b` are recorded.
const RECORDS_OF_B: &str = "results/ledger/scale/students/default/b.jsonl";

#[test]
fn each_failure_is_one_submissions_own() {
    let course = Course::new();
    course.set_spec(&format!("{SCALE}[limits]\nseconds = 0.5"));
    course.submit("a", "abort();");
    course.submit("b", "exit(0);");
    course.submit("c", "for (;;) pause();");
    course.write(format!("{SCALE_FOLDER}/d/scale.cpp"), UNCOMPILABLE);
    course.submit("e", WRONG);
    course.submit("f", RIGHT);
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    course.write(format!("{SCALE_FOLDER}/include/shared.h"), "");
    course.write(format!("{SCALE_FOLDER}/stray.cpp"), "");

    course.succeeds("grade");
    assert_eq!(course.board("student"), "REF a b c d e f");
    assert_eq!(
        course.board("verdict"),
        "passed run-failed run-failed too-slow build-failed test-failed passed"
    );
    let tables = course.succeeds("report --format markdown").out;
    course.read("results/README.md").assert_starts_with(&tables);
}

#[test]
fn only_what_changed_is_graded_again() {
    let course = Course::new();
    course.submit("a", RIGHT);
    course.submit("b", WRONG);
    let first = course.grade();
    let first_records = course.read(RECORDS_OF_B);

    // A stray file and a new title change no result, so no compiler is needed.
    course.write(format!("{SCALE_FOLDER}/a/log.txt"), "stray");
    course.set_spec(&SCALE.edited("Scale a", "Double a"));
    let second = &course.runner("grade").env("PATH", "/nowhere").json()["results"];
    assert_eq!(second.column("fresh"), "false false");
    assert_eq!(second[0]["seconds"], first[0]["seconds"]);

    course.submit("b", RIGHT);
    assert_eq!(course.grade().column("fresh"), "false true");
    let records = course.read(RECORDS_OF_B);
    records.assert_starts_with(&first_records);
    assert_eq!(records.lines().count(), 2);

    assert_eq!(course.grade_with("--again a").column("fresh"), "true false");
    course
        .run("grade --again c")
        .refused("`c` has no submission");

    course.set_spec(&SCALE.edited("1e-3", "1e-4"));
    let report = course.succeeds("report --format markdown");
    report.err.assert_has("not final: 2 out of date");
    report.out.assert_has("Out of date");
    assert_eq!(course.grade().column("fresh"), "true true");
    assert_eq!(course.board("rank"), "1 2");
}

#[test]
fn rank_is_the_order_of_first_passing_and_outlasts_a_failure() {
    let course = Course::new();
    course.submit("a", WRONG);
    course.submit("b", RIGHT);
    course.succeeds("grade");
    course.submit("a", RIGHT);
    course.submit("b", WRONG);
    course.succeeds("grade");

    assert_eq!(course.board("rank"), "2 1");
    assert_eq!(course.board("position"), "1 null");
    assert_eq!(
        course.gradebook(),
        "group,student,passed,score,scale\n\
         default,a,1,63,63\n\
         default,b,1,32,32\n"
    );
}

#[test]
fn those_first_seen_together_rank_by_their_commits() {
    let course = Course::new();
    course.git("init");
    // An author can set a commit's date, so it does not decide.
    course.hand_in("c", RIGHT, 2);
    course.hand_in("b", RIGHT, 1);
    course.submit("a", RIGHT);

    course.succeeds("grade");
    assert_eq!(course.board("rank"), "3 2 1");
    let commit = course.git("rev-parse HEAD");
    course.read(RECORDS_OF_B).assert_has(commit.trim());
}

#[test]
fn a_machines_fault_keeps_the_students_place_and_takes_nothing_away() {
    let course = Course::new();
    let grade_without_compiler = || course.runner("grade").env("PATH", "/nowhere").run();
    course.submit("b", RIGHT);
    grade_without_compiler().exited(3);
    grade_without_compiler().exited(3);
    assert_eq!(course.read(RECORDS_OF_B).lines().count(), 1);

    course.submit("a", RIGHT);
    course.succeeds("grade");
    assert_eq!(course.board("rank"), "2 1");

    course.submit("b", TUNED);
    grade_without_compiler().exited(3);
    assert_eq!(course.board("verdict"), "passed passed");
    assert_eq!(course.board("pending"), "false true");
}

#[test]
fn other_hardware_is_provisional_until_retimed() {
    let course = Course::new();
    course.configure("threads = 1");
    course.submit("b", RIGHT);
    course.succeeds("grade");
    let tables = course.read("results/README.md");

    course.configure("threads = 2");
    course.submit("a", RIGHT);
    assert_eq!(course.grade().column("provisional"), "true true");
    assert_eq!(course.read("results/README.md"), tables);

    let retimed = course.grade_with("--retime");
    assert_eq!(retimed.column("provisional"), "false false");
    assert_eq!(course.board("rank"), "2 1");
    assert_eq!(course.json("report")["tasks"][0]["hardware"]["threads"], 2);
}

#[test]
fn groups_may_stand_at_the_top_and_count_apart() {
    let course = Course::new();
    course.configure("submissions = '.'");
    course.write("morning/scale/example_naive/scale.cpp", scale_cpp(RIGHT));
    course.write("evening/scale/example_naive/scale.cpp", scale_cpp(RIGHT));

    assert_eq!(course.grade().column("group"), "evening morning");
    assert_eq!(course.board("score"), "64.0 64.0");
    course
        .run("check scale --student example_naive")
        .refused("--group");
}

#[test]
fn a_damaged_or_newer_ledger_is_refused_untouched() {
    let course = Course::new();
    course.submit("b", RIGHT);
    for (records, words) in [
        ("\n{\"format\":1,\"arr", "damaged at"),
        ("\n{\"format\":2}", "newer runner"),
    ] {
        course.write(RECORDS_OF_B, records);
        course
            .run("grade")
            .refused(words)
            .err
            .assert_has("b.jsonl:2");
        assert_eq!(course.read(RECORDS_OF_B), records);
    }
}

#[test]
fn a_readme_that_someone_else_wrote_is_kept() {
    let course = Course::new();
    course.configure("results = '.'");
    course.write("README.md", "# Our course");
    course
        .run("grade")
        .refused("which the runner did not write");
    assert_eq!(course.read("README.md"), "# Our course");
}

#[test]
fn a_misspelt_folder_is_pointed_out() {
    let course = Course::new();
    course.submit("a", RIGHT);
    let warnings_with = |settings: &str| {
        course.configure(settings);
        course.succeeds("grade").err
    };
    warnings_with("submissions = 'hand-ins'").assert_has("hand-ins, which does not exist");
    warnings_with("groups = ['Default']").assert_has("Default, which does not exist");
}
