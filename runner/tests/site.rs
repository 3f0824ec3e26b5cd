//! The web site, and pseudonyms.

use std::fs;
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
    let files = glob::glob(&format!("{}/{folder}/**/*.*", course.root.display()))
        .unwrap()
        .flatten();
    files
        .map(|file| format!("{}\n{}", file.display(), course.read(&file)))
        .collect()
}

#[test]
fn pseudonyms_leave_no_name_behind_and_stay_the_same() {
    let course = published();
    course.run(&["report", "--format", "site"]);
    assert!(everything_in(&course, "site").contains("<h1>example_lapsed"));
    course.run(&["report", "--format", "site", "--pseudonyms"]);
    let pseudonym = course.json(&["roster", "--pseudonyms"])["students"][0]["pseudonym"].take();
    let printed = ["text", "markdown", "csv", "json"]
        .map(|it| course.run(&["report", "--pseudonyms", "--format", it]).out);
    for text in printed.into_iter().chain([everything_in(&course, "site")]) {
        assert!(
            !text.contains("example_") && text.contains(pseudonym.as_str().unwrap()),
            "{text}"
        );
    }
    let keyed = run(course
        .runner(&["report", "--pseudonyms"])
        .env("RUNNER_PSEUDONYM_KEY", "another"));
    assert!(keyed.out.contains("student-") && !keyed.out.contains(pseudonym.as_str().unwrap()));
}

#[test]
fn a_report_goes_where_it_is_sent_but_a_site_replaces_only_its_own() {
    let course = published();
    course
        .run(&["report", "--format", "site", "--output", "specs"])
        .refused("something other than a site");
    course.run(&["report", "--format", "csv", "--output", "marks.csv"]);
    assert_eq!(
        course.read("marks.csv"),
        course.run(&["report", "--format", "csv"]).out
    );
}

const SITE: [&str; 3] = ["report", "--format", "site"];
const DISGUISED_SITE: [&str; 4] = ["report", "--format", "site", "--pseudonyms"];

#[test]
fn a_site_keeps_every_file_that_it_did_not_write() {
    let course = published();
    course.run(&SITE);
    let own = [
        ("site/tasks/handout.pdf", "ours".into()),
        ("site/tasks/slides/one.html", "ours".into()),
        ("site/students/seating.html", "ours".into()),
        (
            "site/tasks/last-year.html",
            course.read("site/tasks/scale.html"),
        ),
    ];
    for (file, text) in &own {
        course.write(file, text);
    }
    let ran = course.run(&DISGUISED_SITE);
    assert!(
        ran.status == 0 && ran.err.contains("last-year.html is an earlier page"),
        "{ran:?}"
    );
    assert!(own.iter().all(|(file, text)| course.read(file) == *text));
    assert!(
        !course
            .root
            .join("site/students/one.example_lapsed.html")
            .exists()
    );

    for (file, text, words) in [
        (
            "site/style.css",
            course.read("site/style.css") + "h1 { color: red }",
            "style.css, which was edited",
        ),
        (
            "site/index.html",
            "ours".into(),
            "index.html, which the runner did not write",
        ),
    ] {
        let path = course.write(file, &text);
        course.run(&SITE).refused(words);
        assert_eq!(course.read(file), text);
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_site_without_checksums_is_still_the_runners() {
    let course = published();
    course.run(&SITE);
    for file in glob::glob(&format!("{}/site/**/*.*", course.root.display()))
        .unwrap()
        .flatten()
    {
        let text = course.read(&file);
        course.write(
            file,
            String::from_iter(
                text.split_inclusive('\n')
                    .filter(|line| !line.contains("checksum")),
            ),
        );
    }
    assert_eq!(course.read("site/.runner-site"), "");
    course.write("site/tasks/handout.html", "ours");
    let copy = course.write("site/tasks/copy.html", course.read("site/tasks/scale.html"));
    assert_eq!(course.run(&DISGUISED_SITE).status, 0);
    assert_eq!(course.read("site/tasks/handout.html"), "ours");
    fs::remove_file(copy).unwrap();
    assert!(!everything_in(&course, "site").contains("example_"));
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn with_tools_the_site_works_in_a_browser() {
    let course = published();
    course.run(&["report", "--format", "site"]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/runner/tests/browse.py");
    let ran = run(Command::new("python3")
        .arg(script)
        .arg(course.root.join("site")));
    assert_eq!(ran.status, 0, "{}", ran.err);
}
