//! What the site's pages say.

use super::setup::{SECRETS, WRITE_SITE, all_text, graded, shown};
use crate::support::{Course, EMULATED, Run, Text, scale_cu};

#[test]
fn a_students_page_says_what_failed_what_counts_and_what_lateness_cost() {
    let course = graded();
    course.succeeds(WRITE_SITE);
    let page_of = |student: &str| shown(&course, &format!("site/students/{student}.html"));

    page_of("default.example_naive")
        .assert_has("Score: 5 of 5 = 5 for the cases|")
        .assert_has("TEST FAILED, 0 of 5 points|")
        .assert_has("Error: ")
        .assert_has("Case|n=10|")
        .assert_has("Help|")
        .assert_has("Run|runner check scale --case 'n=10' --seed ")
        .assert_has("5 of 5 points this attempt counts|")
        .assert_has("hidden case 1|PASSED|3 of 3|")
        .assert_has("Warning, which does not change the verdict: ")
        .assert_lacks("`")
        .assert_lacks("--case 'hidden")
        .assert_lacks("ot final");
    let history = course.succeeds("history example_naive").out;
    history.assert_has("warning: the program was killed");
    page_of("default.example_late")
        .assert_has("Score: 4 of 5 = 5 for the cases × 80% for late work|")
        .assert_has("Deadline: 2020-01-10 00:00 UTC. The attempt that counts came 36 hours late");
    page_of("evening.example_wrong")
        .assert_has("override: score 1.")
        .assert_has("File|scale.cpp:2|")
        .assert_has("Run|runner check scale|")
        .assert_lacks("int value");
    page_of("default.example_absent").assert_has("Deadline: 2020-01-10");

    let site = all_text(&course, "site");
    for private in SECRETS.into_iter().chain(["A private matter"]) {
        site.assert_lacks(private);
    }
}

#[test]
fn an_override_marks_its_row_and_names_the_group_of_a_namesake() {
    let course = graded();
    course.succeeds(WRITE_SITE);
    let footnote = "Override for example_wrong in evening: score 1";
    shown(&course, "site/tasks/scale.html")
        .assert_has("example_wrong override|evening|")
        .assert_has("example_wrong|default|")
        .assert_has(footnote)
        .assert_has("|hidden case 1 (of 3)|")
        .assert_has("|example_naive|default|2|3|");

    let terminal = course.succeeds("report").out;
    terminal.assert_has(footnote);
    let marked: Vec<&str> = terminal
        .lines()
        .filter(|line| line.contains("(override)"))
        .collect();
    assert_eq!(marked.len(), 1, "{terminal}");
    marked[0].assert_has("evening");

    course
        .read("results/README.md")
        .assert_has("|evening|*example_wrong*|")
        .assert_has("|default|example_wrong|");
}

#[test]
fn a_score_that_is_out_of_date_does_not_look_final() {
    let course = graded();
    course.set_spec(&course.read("specs/scale.toml").edited("1e-3", "1e-4"));
    course.succeeds(WRITE_SITE);
    shown(&course, "site/students/default.example_late.html")
        .assert_has("Not final: this result is out of date");
    shown(&course, "site/index.html").assert_has("example_late not final|");
}

#[test]
fn late_work_that_earns_nothing_is_told_the_deadline() {
    let course = graded();
    let settings = course.read("course.toml");
    course.write("course.toml", settings.edited("late = ", "# late = "));
    course.succeeds(WRITE_SITE);
    shown(&course, "site/students/default.example_late.html")
        .assert_has("Deadline: 2020-01-10 00:00 UTC. Everything came after it, and earns nothing.")
        .assert_has("36 hours late, for 0%")
        .assert_lacks("this attempt counts");
}

#[test]
fn an_emulated_result_is_marked_and_says_what_was_run() {
    let course = Course::for_cuda();
    course.configure("device = 'emulator'");
    course.write(
        "student-submissions/default/scale/example_naive/scale.cu",
        scale_cu(""),
    );
    course.runner("grade").args(EMULATED).succeeds();
    course.succeeds(WRITE_SITE);
    shown(&course, "site/tasks/scale.html").assert_has("example_naive emulated|PASSED|");
    shown(&course, "site/students/default.example_naive.html")
        .assert_has("this attempt counts emulated|")
        .assert_has("; not timed; seed ");
}
