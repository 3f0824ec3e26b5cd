//! Each student's private page, and Moodle's zip of them.

use std::fs::File;
use std::io::{self, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::setup::{SECRETS, WRITE_FEEDBACK, all_text, graded, imported, shown};
use crate::support::{Course, RIGHT, Text, WRONG, scale_cpp};

const WRITE_ZIP: &str = "report --format moodle-feedback --output ../feedback.zip";

#[test]
fn a_page_has_all_that_check_says_and_nothing_of_anybody_else() {
    let course = graded();
    course.succeeds(WRITE_FEEDBACK).out.assert_has("5 pages");

    let page = shown(&course, "../feedback/evening.example_wrong.html");
    let check = course.outcome("check scale --student example_wrong --group evening");
    let log = check["findings"][0]["log"].as_str().unwrap();
    page.assert_has("Log|")
        .assert_has(log.lines().last().unwrap());

    let source = course.read("../feedback/default.example_naive.html");
    source
        .assert_has("<style>")
        .assert_has("this attempt counts");
    for outside in ["example_wrong", "example_late", "<script", ".css", ".html"] {
        source.assert_lacks(outside);
    }
    let all = all_text(&course, "../feedback");
    for private in SECRETS
        .into_iter()
        .chain(["A private matter", "index.html"])
    {
        all.assert_lacks(private);
    }
    course
        .read("../feedback/.runner-feedback")
        .assert_lacks("example_");
}

#[test]
fn feedback_goes_only_where_it_is_sent_and_a_withdrawn_students_page_is_removed() {
    let course = imported();
    course
        .run("report --format feedback")
        .refused("add `--output");
    course
        .run(&format!("{WRITE_FEEDBACK} --pseudonyms"))
        .refused("leave out");
    course.succeeds("report --format site");
    course
        .run("report --format feedback --output site")
        .refused("something other than");
    let inside = course.succeeds("report --format feedback --output private");
    inside.err.assert_has("private is inside the course");

    assert_eq!(course.succeeds(WRITE_FEEDBACK).err, "");
    all_text(&course, "../feedback").assert_has("one.example_tied.html");
    course.add_settings("[roster]\nexample_tied = { withdrawn = true }");
    course.succeeds(WRITE_FEEDBACK);
    course.assert_absent("../feedback/one.example_tied.html");
}

#[test]
fn moodles_zip_has_a_page_for_each_participant_and_names_the_others() {
    let course = Course::new();
    course.submit("example_by_mail", RIGHT);
    course.run(WRITE_ZIP).refused("runner collect scale");

    let mut download = ZipWriter::new(File::create(course.outside("all.zip")).unwrap());
    for (participant, change) in [("Пример Иван_31", RIGHT), ("Example Careless_32", WRONG)]
    {
        let file = format!("{participant}_assignsubmission_file/scale.cpp");
        download
            .start_file(file, SimpleFileOptions::default())
            .unwrap();
        download.write_all(scale_cpp(change).as_bytes()).unwrap();
    }
    download.finish().unwrap();
    course.succeeds("collect scale ../all.zip");
    course.grade();
    course
        .succeeds(WRITE_ZIP)
        .err
        .assert_has("nothing for `default/example_by_mail`");

    let mut zip = ZipArchive::new(File::open(course.outside("feedback.zip")).unwrap()).unwrap();
    assert_eq!(zip.len(), 2);
    for (participant, verdict) in [
        ("Пример Иван_31", "PASSED"),
        ("Example Careless_32", "TEST FAILED"),
    ] {
        let name = format!("{participant}_assignsubmission_file_feedback.html");
        let page = io::read_to_string(zip.by_name(&name).unwrap()).unwrap();
        page.assert_has(&format!("<strong>{verdict}</strong>"));
    }
}
