//! Publishing without the names, or without the marks.

use super::setup::{WRITE_DISGUISED_SITE, WRITE_SITE, all_text, graded, imported};
use crate::support::{Json, Run, Text};

#[test]
fn pseudonyms_leave_no_name_behind_and_stay_the_same() {
    let course = imported();
    course.succeeds(WRITE_SITE);
    all_text(&course, "site").assert_has("<title>example_lapsed");

    let roster = course.json("roster --pseudonyms");
    let pseudonym = roster["students"][0]["pseudonym"].text();
    course.succeeds(WRITE_DISGUISED_SITE);
    all_text(&course, "site")
        .assert_lacks("example_")
        .assert_has(pseudonym);
    for format in ["text", "markdown", "csv", "json"] {
        let report = course.succeeds(&format!("report --pseudonyms --format {format}"));
        report.out.assert_lacks("example_").assert_has(pseudonym);
    }

    let mut with_another_key = course.runner("report --pseudonyms");
    with_another_key.env("RUNNER_PSEUDONYM_KEY", "another");
    let report = with_another_key.succeeds();
    report.out.assert_has("student-").assert_lacks(pseudonym);
}

#[test]
fn a_course_can_publish_its_leaderboards_with_no_marks_or_failures() {
    let course = graded();
    let settings = course.read("course.toml");
    course.succeeds(WRITE_SITE);
    all_text(&course, "site").assert_has("example_wrong");

    let publish = "publish = 'leaderboards'\nreadme = 'README.md'";
    course.write("course.toml", format!("{publish}\n{settings}"));
    course.grade();
    course.succeeds(WRITE_SITE);
    course.assert_absent("site/students");
    course.remove("site/style.css");
    course.remove("site/tables.js");
    for published in [
        all_text(&course, "site"),
        course.read("README.md"),
        course.read("results/README.md"),
        course.succeeds("report --format markdown").out,
        course.succeeds("report --publish leaderboards").out,
    ] {
        published.assert_has("example_naive");
        for private in [
            "example_wrong",
            "example_absent",
            "FAILED",
            "Score",
            "verride",
            // With no space, this could be the end of a coordinate in the chart.
            " 80%",
        ] {
            published.assert_lacks(private);
        }
    }

    let json = course.json("report --publish leaderboards");
    assert_eq!(json["students"].items().len(), 0);
    assert_eq!(json["tasks"][0]["rows"].column("score"), "null null");

    // What is for the instructor still has everything.
    course.gradebook().assert_has("example_wrong");
    course.succeeds("report").out.assert_has("example_wrong");
    course.succeeds("report --format site --publish marks --output ../staff");
    all_text(&course, "../staff").assert_has("example_wrong");
    course
        .run("report --format csv --publish leaderboards")
        .refused("always has the marks");
}
