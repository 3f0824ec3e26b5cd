//! Each platform's download, and what a second one does.

use super::setup::{
    DEADLINE, LATE_SHARE, Zip, course, files_under, handed_in, right, scores, spec, wrong,
};
use crate::support::{Json, SCALE_FOLDER, Text};

#[test]
fn canvas_s_word_decides_who_is_late_however_the_work_is_committed() {
    let course = course(DEADLINE);
    let collect = Zip::on(20)
        .file("exampleamy_101_9001_scale-1.cpp", right())
        .file("examplebob_LATE_102_9002_scale.cpp", right())
        .save(&course, "canvas.zip");
    let printed = course.succeeds(&collect).out;
    printed.assert_has("Collected `scale` from Canvas: 2 students, 2 new; 1 late.");
    printed.assert_has("exampleamy: `scale-1.cpp` is taken as `scale.cpp`");

    course.grade();
    assert_eq!(scores(&course), "exampleamy=5 examplebob=0");
    course.commit_on(25);
    assert_eq!(course.grade().column("fresh"), "false false");
    assert_eq!(course.board("late"), "false true");
    let history = course.succeeds("history exampleamy").out;
    history.assert_has("by 2020-01-10 23:59 UTC");
}

#[test]
fn collecting_again_changes_nothing() {
    let course = course(DEADLINE);
    let download = |day| Zip::on(day).file("exampleamy_101_9001_scale.cpp", right());
    let collect = download(20).save(&course, "first.zip");
    course.succeeds(&collect);
    course.grade();
    let before = files_under(&course.root);

    for collect in [collect, download(21).save(&course, "second.zip")] {
        let students = &course.json(&collect)["tasks"][0]["students"];
        assert_eq!(students.column("change"), "unchanged");
        assert!(files_under(&course.root) == before);
    }
}

#[test]
fn every_download_is_an_attempt_in_any_order_and_in_any_clone() {
    for (order, change) in [([0, 1], "resubmitted"), ([1, 0], "earlier")] {
        let course = course("");
        course.write(".gitignore", "*.zip\n");
        let older = Zip::on(3).file("exampleamy_101_9001_scale.cpp", right());
        let newer = Zip::on(5).file("exampleamy_101_9005_scale-1.cpp", wrong());
        let lines = [older.save(&course, "a.zip"), newer.save(&course, "b.zip")];
        course.succeeds(&lines[order[0]]);
        let second = course.json(&lines[order[1]]);
        assert_eq!(second["tasks"][0]["students"].column("change"), change);
        let folder = format!("{SCALE_FOLDER}/exampleamy");
        assert_eq!(course.read(format!("{folder}/scale.cpp")), wrong());
        course.commit_on(20);

        let clone = course.cloned();
        clone.grade();
        assert_eq!(scores(&clone), "exampleamy=0");
        clone.add_settings("scoring.counts = 'best'");
        clone.grade();
        assert_eq!(scores(&clone), "exampleamy=5");
    }
}

#[test]
fn a_resubmission_makes_the_score_not_final_at_once() {
    let course = course("");
    let older = Zip::on(3).file("exampleamy_101_9001_scale.cpp", wrong());
    course.succeeds(&older.save(&course, "a.zip"));
    course.grade();
    assert_eq!(course.board("pending"), "false");

    let newer = Zip::on(5).file("exampleamy_101_9005_scale.cpp", right());
    course.succeeds(&newer.save(&course, "b.zip"));
    assert_eq!(course.board("pending"), "true");
}

#[test]
fn a_commit_into_the_folder_arrives_when_it_is_made_and_is_never_lost() {
    let course = course(DEADLINE);
    let older = Zip::on(3).file("exampleamy_101_9001_scale.cpp", wrong());
    let collect = older.save(&course, "a.zip");
    course.succeeds(&collect);
    course.commit_on(4);
    course.hand_in("exampleamy", "", 15);
    course.grade();
    assert_eq!(scores(&course), "exampleamy=0");

    let source = format!("{SCALE_FOLDER}/exampleamy/scale.cpp");
    course.write(&source, "// The instructor's own edit.");
    course.succeeds(&collect);
    course.read(&source).assert_has("own edit");

    let newer = Zip::on(20).file("exampleamy_101_9005_scale.cpp", right());
    let printed = course.succeeds(&newer.save(&course, "b.zip"));
    printed.err.assert_has("held files that were not collected");
    let kept = files_under(&course.path("results/.work/scale.replaced"));
    assert_eq!(
        kept.into_values().next().unwrap(),
        b"// The instructor's own edit."
    );
    course.grade();
    assert_eq!(scores(&course), "exampleamy=5");
}

#[test]
fn line_ends_that_git_converts_make_no_late_version() {
    let course = course(&format!("{DEADLINE}\nscoring.late = '0.5'"));
    course.write(".gitattributes", "* text=auto\n");
    let source = right().replace('\n', "\r\n");
    let zip = Zip::on(20).file("exampleamy_101_9001_scale.cpp", source);
    course.succeeds(&zip.save(&course, "a.zip"));
    course.commit_on(21);

    let clone = course.cloned();
    clone.grade();
    assert_eq!(scores(&clone), "exampleamy=5");
    let history = clone.json("history exampleamy");
    assert_eq!(
        history["history"][0]["attempts"].items().len(),
        1,
        "{history:#}"
    );
}

#[test]
fn an_upload_follows_its_folder_to_another_group() {
    let course = course(DEADLINE);
    let zip = Zip::on(20).file("exampleamy_101_9001_scale.cpp", right());
    let collect = zip.save(&course, "a.zip");
    course.succeeds(&collect);
    course.commit_on(21);
    course.grade();

    course.rename("student-submissions/default", "student-submissions/evening");
    course.commit_on(22);
    course.grade();
    course.succeeds(&collect).out.assert_has("1 unchanged");
    assert_eq!(course.board("group"), "evening");
    assert_eq!(scores(&course), "exampleamy=5");
}

#[test]
fn two_accounts_are_two_students_however_alike_their_names() {
    let course = course("");
    let collect = Zip::on(3)
        .file("exampleamy_101_9001_scale.cpp", right())
        .file("exampleamy_102_9002_scale.cpp", right())
        .file("examplejon_103_9003_scale.cpp", right())
        .file("examplejan_104_9004_scale.cpp", right())
        .save(&course, "a.zip");
    course.succeeds(&collect);
    let roster = course.json("roster");
    let names = "exampleamy_101 exampleamy_102 examplejan examplejon";
    assert_eq!(roster["students"].column("student"), names);
    assert_eq!(roster["warnings"].items().len(), 0);
}

#[test]
fn newcomers_need_a_group_only_where_there_are_several() {
    let course = course(
        "groups = ['morning', 'evening']
        roster.example_amy = { group = 'evening', canvas_id = 101 }",
    );
    let collect = Zip::on(3)
        .file("marriedamy_101_9001_scale.cpp", right())
        .file("examplebob_102_9002_scale.cpp", right())
        .save(&course, "a.zip");
    course
        .run(&collect)
        .refused("choose with --group: morning, evening");
    course.assert_absent("student-submissions");

    let done = course.json(&format!("{collect} --group morning"));
    let students = &done["tasks"][0]["students"];
    assert_eq!(students.column("student"), "example_amy examplebob");
    assert_eq!(students.column("group"), "evening morning");
}

#[test]
fn moodle_s_namesakes_stay_apart_and_a_name_joins_the_assignments() {
    let course = course("");
    course.write("specs/second.toml", spec());
    let collect = Zip::on(3)
        .file(
            "Пример Анна_31_assignsubmission_file/scale (2).cpp",
            right(),
        )
        .file("Jo Twin_32_assignsubmission_file_/work/scale.cpp", right())
        .file("Jo Twin_33_assignsubmission_file_scale.cpp", wrong())
        .save(&course, "first.zip");
    course.succeeds(&collect);
    let folders = ["jo_twin_32", "jo_twin_33", "пример_анна"];
    assert_eq!(
        handed_in(&course),
        folders.map(|it| format!("{it}/scale.cpp"))
    );

    Zip::on(9)
        .file("Пример Анна_71_assignsubmission_file/scale.cpp", right())
        .file("Jo Twin_72_assignsubmission_file/scale.cpp", right())
        .save(&course, "second.zip");
    let printed = course.succeeds("collect second ../second.zip --format json");
    let students = &printed.json()["tasks"][0]["students"];
    assert_eq!(students.column("student"), "jo_twin_72 пример_анна");
    printed
        .err
        .assert_has("may be `jo_twin_32` or `jo_twin_33`");
}

#[test]
fn gradescope_gives_each_member_of_a_team_the_work_and_its_time() {
    let course = course(DEADLINE);
    let metadata = "\u{feff}---\r
submission_1:\r
  :submitters:\r
  - {':name': Amy Example, ':sid': '1', ':email': amy@example.org}\r
  - {':name': Bob Example, ':sid': '2', ':email': bob@example.org}\r
  :created_at: 2020-01-10 15:59:00.000000000 -08:00\r
submission_2:\r
  :submitters:\r
  - :name: Cat Example\r
    :email: cat@example.org\r
  :created_at: 2020-01-10 16:01:00.000000000 -08:00\r
";
    let forged = metadata.edited("16:01", "10:01");
    let collect = Zip::on(20)
        .file("export/submission_2/submission_metadata.yml", forged)
        .file("export/submission_2/scale.cpp", right())
        .file("export/submission_1/src/scale.cpp", right())
        .file("export/submission_3/scale.cpp", right())
        .file("export/submission_metadata.yml", metadata)
        .save(&course, "export.zip");
    let done = &course.json(&collect)["tasks"][0];
    assert_eq!(done["students"][1]["time"], "2020-01-10T23:59:00Z");
    assert_eq!(
        done["unplaced"].column("path"),
        "export/submission_3/scale.cpp"
    );
    course.grade();
    assert_eq!(scores(&course), "amy_example=5 bob_example=5 cat_example=0");
}

#[test]
fn an_upload_that_a_student_goes_back_to_is_their_latest() {
    let on_canvas = |day, attachment, source| {
        Zip::on(day).file(&format!("amy_101_{attachment}_scale.cpp"), source)
    };
    let on_gradescope = |day, created, source| {
        let metadata = format!(
            "submission_1:\n  :submitters: [{{':name': Amy}}]\n  \
             :created_at: 2020-01-{created} 12:00:00 Z"
        );
        Zip::on(day)
            .file("submission_1/scale.cpp", source)
            .file("submission_metadata.yml", metadata)
    };
    for downloads in [
        [on_canvas(7, 2, wrong()), on_canvas(8, 1, right())],
        [
            on_gradescope(7, "06", wrong()),
            on_gradescope(8, "05", right()),
        ],
        [
            on_gradescope(13, "12", wrong()),
            on_gradescope(14, "05", right()),
        ],
    ] {
        let course = course(&format!("{DEADLINE}\n{LATE_SHARE}"));
        for download in downloads {
            course.succeeds(&download.save(&course, "a.zip"));
            course.grade();
        }
        assert_eq!(scores(&course), "amy=5");
        let source = course.read(format!("{SCALE_FOLDER}/amy/scale.cpp"));
        assert_eq!(source, right());
    }
}
