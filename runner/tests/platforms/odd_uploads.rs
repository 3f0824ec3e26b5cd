//! Uploads that are nested, broken, oversized or out to write elsewhere.

use super::setup::{Zip, course, files_under, handed_in, right};
use crate::support::{Json, Text};

#[test]
fn a_zip_inside_the_zip_is_opened_and_the_rest_is_listed() {
    let course = course("");
    let upload = Zip::on(1)
        .file("__MACOSX/work/._scale.cpp", "litter")
        .file("work/.DS_Store", "litter")
        .file("work\\src\\scale.cpp", right())
        .file("work\\src\\parts\\mine.h", "");
    let download = Zip::on(3)
        .file("submissions/例明_101_9001_work.zip", upload.bytes())
        .file("submissions/examplebob_102_9002_work.zip", "cut short")
        .file("submissions/examplecat_103_text.html", "")
        .file("submissions/anon_aB3dE_9004_scale.cpp", right())
        .file("notes.txt", "");
    let zipped_again = Zip::on(4).file("submissions.zip", download.bytes());

    let printed = course.succeeds(&zipped_again.save(&course, "a.zip")).out;
    assert_eq!(
        handed_in(&course),
        ["examplebob/work.zip", "例明/parts/mine.h", "例明/scale.cpp"]
    );
    for words in [
        "examplebob: `work.zip` cannot be opened",
        "examplebob: `scale.cpp` is not among the files",
        "examplecat_103_text.html` is left out: it is typed text",
        "turn anonymous grading off",
        "`notes.txt` is left out: its name does not say whose it is",
    ] {
        printed.assert_has(words);
    }
    printed.assert_lacks("MACOSX");
}

#[test]
fn no_entry_is_written_outside_its_student_s_folder() {
    let course = course("");
    let absolute = course.outside("absolute");
    let folder = "Amy_31_assignsubmission_file";
    let upload = Zip::on(1)
        .file("../../up", "escaped")
        .file("..\\..\\windows", "escaped")
        .file(absolute.to_str().unwrap(), "escaped")
        .file(".git/hooks/post-commit", "escaped")
        .file("sub/.GIT/config", "escaped")
        .file(".gitattributes", "escaped")
        .link("out", "../../..")
        .file("scale.cpp", right());
    let collect = Zip::on(3)
        .file(&format!("{folder}/work.zip"), upload.bytes())
        .file(&format!("{folder}/../../../course.toml"), "escaped")
        .link(&format!("{folder}/scale.h"), "/etc/passwd")
        .file(".._32_assignsubmission_file/scale.cpp", right())
        .save(&course, "a.zip");
    // A pull request has put a link where the student's folder belongs.
    course.link(
        "student-submissions/default/scale/amy",
        course.path("specs"),
    );

    let done = course.json(&collect);
    assert_eq!(done["tasks"][0]["students"][0]["remarks"].items().len(), 9);
    assert_eq!(
        handed_in(&course),
        ["amy/scale.cpp", "student_32/scale.cpp"]
    );
    assert_eq!(files_under(&course.path("specs")).len(), 1);
    let everything = files_under(&course.outside(""));
    assert!(everything.values().all(|bytes| bytes != b"escaped"));
}

#[test]
fn an_upload_past_a_limit_is_refused_and_the_others_are_taken() {
    let course = course("");
    let mut deep = Zip::on(1).file("scale.cpp", right()).bytes();
    for _ in 0..3 {
        deep = Zip::on(1).file("inner.zip", deep).bytes();
    }
    let many = (0..5001).fold(Zip::on(1), |zip, number| zip.file(&number.to_string(), ""));
    let mut large = Zip::on(1).file("scale.cpp", "0").bytes();
    // The directory says that the one file unpacks to 2 GiB.
    let header = large
        .windows(4)
        .rposition(|it| it == b"PK\x01\x02")
        .unwrap();
    large[header + 24..header + 28].copy_from_slice(&(1u32 << 31).to_le_bytes());

    let collect = Zip::on(3)
        .file("deep_1_1_work.zip", deep)
        .file("large_2_2_work.zip", large)
        .file("many_3_3_work.zip", many.bytes())
        .file("plain_4_4_scale.cpp", right())
        .save(&course, "a.zip");
    let printed = course.run(&collect).exited(1).out;
    printed.assert_has("deep: REFUSED, since it is over the limit of 3 nested zips");
    printed.assert_has("large: REFUSED, since it is over the limit of 64 MiB");
    printed.assert_has("many: REFUSED, since it is over the limit of 5000 files");
    assert_eq!(handed_in(&course), ["plain/scale.cpp"]);
}

#[test]
fn a_download_past_its_limit_or_of_no_platform_leaves_nothing() {
    let course = course("");
    let names = (0..100).map(|number| format!("student_{number}_1_scale.cpp"));
    let mut large = names
        .fold(Zip::on(3), |zip, name| zip.file(&name, "0"))
        .bytes();
    for at in 0..large.len() - 28 {
        if large[at..].starts_with(b"PK\x01\x02") {
            large[at + 24..at + 28].copy_from_slice(&(60u32 << 20).to_le_bytes());
        }
    }
    let own_zip = Zip::on(3).file("amy/scale.cpp", right()).bytes();
    let no_metadata = Zip::on(3).file("submission_1/scale.cpp", right()).bytes();
    for (bytes, words) in [
        (large, "over the limit of 4 GiB unpacked"),
        (own_zip, "is no download from Canvas, Moodle or Gradescope"),
        (no_metadata, "lacks Gradescope's submission_metadata.yml"),
        (b"<html>".to_vec(), "cannot read ../a.zip as a zip"),
    ] {
        course.write("../a.zip", bytes);
        course.run("collect scale ../a.zip").refused(words);
    }
    course.assert_absent("results");
    course.assert_absent("student-submissions");
}

#[test]
fn a_file_s_name_cannot_make_it_another_student_s() {
    for name in [
        "amy_101_9001_Bob_32_assignsubmission_file_scale.cpp",
        "Amy_101_assignsubmission_file_bob_32_9002_scale.cpp",
        "Amy_101_assignsubmission_file/bob_32_9002_scale.cpp",
    ] {
        let course = course("");
        let collect = Zip::on(3).file(name, right()).save(&course, "a.zip");
        let students = &course.json(&collect)["tasks"][0]["students"];
        assert_eq!(students.column("id"), "101", "{name}");
    }
}
