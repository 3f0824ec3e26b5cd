//! The web site, and pseudonyms.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Course, Json, Run, Text, in_package};

const WRITE_SITE: &str = "report --format site";
const WRITE_DISGUISED_SITE: &str = "report --format site --pseudonyms";

/// A course with imported results, in which names and the title hold markup.
fn published() -> Course {
    let course = Course::new();
    course.configure(
        "title = 'A <i>course</i> @body@'
        [[overrides]]
        task = 'scale'
        student = 'example_lapsed'
        score = 5
        reason = 'Agreed with example_lapsed'",
    );
    course.write("student-submissions/one/scale/example_lapsed/scale.cpp", "");
    course.write("old.md", include_str!("fixtures/site.md"));
    course.succeeds("import old.md");
    course
}

fn files_of_site(course: &Course) -> Vec<PathBuf> {
    let pattern = format!("{}/site/**/*.*", course.root.display());
    glob::glob(&pattern).unwrap().map(Result::unwrap).collect()
}

/// The name and the text of each file of the site.
fn whole_site(course: &Course) -> String {
    let mut text = String::new();
    for file in files_of_site(course) {
        text += &format!("{}\n{}", file.display(), course.read(&file));
    }
    text
}

#[test]
fn pseudonyms_leave_no_name_behind_and_stay_the_same() {
    let course = published();
    course.succeeds(WRITE_SITE);
    whole_site(&course).assert_has("<h1>example_lapsed");

    let roster = course.json("roster --pseudonyms");
    let pseudonym = roster["students"][0]["pseudonym"].text();
    course.succeeds(WRITE_DISGUISED_SITE);
    whole_site(&course)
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
fn a_report_goes_where_it_is_sent_but_a_site_replaces_only_its_own() {
    let course = published();
    course
        .run("report --format site --output specs")
        .refused("something other than a site");
    course.succeeds("report --format csv --output marks.csv");
    assert_eq!(course.read("marks.csv"), course.gradebook());
}

#[test]
fn a_site_keeps_every_file_that_it_did_not_write() {
    let course = published();
    course.succeeds(WRITE_SITE);
    let page = course.read("site/tasks/scale.html");
    let own_files = [
        ("site/tasks/handout.pdf", "ours"),
        ("site/tasks/slides/one.html", "ours"),
        ("site/students/seating.html", "ours"),
        ("site/tasks/last-year.html", &page),
    ];
    for (file, text) in own_files {
        course.write(file, text);
    }

    let warnings = course.succeeds(WRITE_DISGUISED_SITE).err;
    warnings.assert_has("last-year.html is from an earlier site");
    for (file, text) in own_files {
        assert_eq!(course.read(file), text);
    }
    course.assert_absent("site/students/one.example_lapsed.html");

    let refuses_to_replace = |file: &str, text: &str, words: &str| {
        course.write(file, text);
        course.run(WRITE_SITE).refused(words);
        assert_eq!(course.read(file), text);
        course.remove(file);
    };
    let restyled = course.read("site/style.css") + "h1 { color: red }";
    refuses_to_replace("site/style.css", &restyled, "style.css, which was edited");
    refuses_to_replace(
        "site/index.html",
        "ours",
        "index.html, which the runner did not write",
    );
}

#[test]
fn a_site_whose_files_end_with_their_checksums_is_still_the_runners() {
    let course = published();
    course.write("site/.runner-site", "Each file ends with its checksum.\n");
    for (file, comment) in [
        ("style.css", "/* LABEL */\n"),
        ("students/one.example_gone.html", "<!-- LABEL -->\n"),
    ] {
        let checksum = runner::hash::of(&[file.as_bytes(), b"example_gone\n"]);
        let last_line =
            comment.replace("LABEL", &format!("written by runner, checksum {checksum}"));
        course.write(format!("site/{file}"), format!("example_gone\n{last_line}"));
    }
    course.succeeds(WRITE_SITE);
    whole_site(&course).assert_lacks("example_gone");
}

#[test]
fn a_site_with_no_checksums_is_still_the_runners() {
    let course = published();
    course.succeeds(WRITE_SITE);
    course.write("site/.runner-site", "");
    course.write("site/tasks/handout.html", "ours");
    course.write("site/tasks/copy.html", course.read("site/tasks/scale.html"));

    course.succeeds(WRITE_DISGUISED_SITE);
    assert_eq!(course.read("site/tasks/handout.html"), "ours");
    course.remove("site/tasks/copy.html");
    whole_site(&course).assert_lacks("example_");
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn with_tools_the_site_works_in_a_browser() {
    let course = published();
    course.succeeds(WRITE_SITE);
    Command::new("python3")
        .arg(in_package("runner/tests/browse.py"))
        .arg(course.path("site"))
        .succeeds();
}
