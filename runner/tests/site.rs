//! The web site, and pseudonyms.

use std::process::Command;

use crate::support::{Course, run};

fn published() -> Course {
    let course = Course::new();
    course.write("old.md", include_str!("fixtures/site.md"));
    course.write("course.toml", "title = 'A <i>course</i> @body@'\n[[overrides]]\ntask = 'scale'\nstudent = 'example_lapsed'\nscore = 5\nreason = 'Agreed with example_lapsed'");
    course.write("student-submissions/one/scale/example_lapsed/scale.cpp", "");
    assert_eq!(course.run(&["import", "old.md"]).status, 0);
    course
}

fn everything_in(course: &Course, folder: &str) -> String {
    let files = glob::glob(&format!("{}/{folder}/**/*.*", course.root.display())).unwrap().flatten();
    files.map(|file| format!("{}\n{}", file.display(), course.read(&file))).collect()
}

#[test]
fn pseudonyms_leave_no_name_behind_and_stay_the_same() {
    let course = published();
    course.run(&["report", "--format", "site"]);
    assert!(everything_in(&course, "site").contains("<h1>example_lapsed"));
    course.run(&["report", "--format", "site", "--pseudonyms"]);
    let pseudonym = course.json(&["roster", "--pseudonyms"])["students"][0]["pseudonym"].take();
    let printed =
        ["text", "markdown", "csv", "json"].map(|it| course.run(&["report", "--pseudonyms", "--format", it]).out);
    for text in printed.into_iter().chain([everything_in(&course, "site")]) {
        assert!(!text.contains("example_") && text.contains(pseudonym.as_str().unwrap()), "{text}");
    }
    let keyed = run(course.runner(&["report", "--pseudonyms"]).env("RUNNER_PSEUDONYM_KEY", "another"));
    assert!(keyed.out.contains("student-") && !keyed.out.contains(pseudonym.as_str().unwrap()));
}

#[test]
fn a_report_goes_where_it_is_sent_but_a_site_replaces_only_its_own() {
    let course = published();
    course.run(&["report", "--format", "site", "--output", "specs"]).refused("something other than a site");
    course.run(&["report", "--format", "csv", "--output", "marks.csv"]);
    assert_eq!(course.read("marks.csv"), course.run(&["report", "--format", "csv"]).out);
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn with_tools_the_site_works_in_a_browser() {
    let course = published();
    course.run(&["report", "--format", "site"]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/runner/tests/browse.py");
    let ran = run(Command::new("python3").arg(script).arg(course.root.join("site")));
    assert_eq!(ran.status, 0, "{}", ran.err);
}
