//! What a site replaces in its folder, and what it leaves.

use super::setup::{WRITE_DISGUISED_SITE, WRITE_SITE, all_text, imported};
use crate::support::Text;

#[test]
fn a_report_goes_where_it_is_sent_but_a_site_replaces_only_its_own() {
    let course = imported();
    course
        .run("report --format site --output specs")
        .refused("something other than a site");
    course.succeeds("report --format csv --output marks.csv");
    assert_eq!(course.read("marks.csv"), course.gradebook());
}

#[test]
fn a_site_keeps_every_file_that_it_did_not_write() {
    let course = imported();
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
        "site/students/one.example_lapsed.html",
        "ours",
        "example_lapsed.html, which the runner did not write",
    );
}

#[test]
fn a_site_whose_files_end_with_their_checksums_is_still_the_runners() {
    let course = imported();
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
    all_text(&course, "site").assert_lacks("example_gone");
}

#[test]
fn a_site_with_no_checksums_is_still_the_runners() {
    let course = imported();
    course.succeeds(WRITE_SITE);
    course.write("site/.runner-site", "");
    course.write("site/tasks/handout.html", "ours");
    course.write("site/tasks/copy.html", course.read("site/tasks/scale.html"));

    course.succeeds(WRITE_DISGUISED_SITE);
    assert_eq!(course.read("site/tasks/handout.html"), "ours");
    course.remove("site/tasks/copy.html");
    all_text(&course, "site").assert_lacks("example_");
}
