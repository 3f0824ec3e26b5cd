//! `runner report --format gradebook`.

use super::setup::{Zip, course, right, spec, wrong};
use crate::support::{Course, Printed, RIGHT, Text};

const FILL: &str = "report --format gradebook --into ../export.csv";

#[track_caller]
fn fill(course: &Course, export: &str, options: &str) -> Printed {
    course.write("../export.csv", export);
    course.succeeds(&format!("{FILL} {options}"))
}

/// `template` as it is exported, with `{...}` empty, and as it is filled in.
fn before_and_after(template: &str) -> (String, String) {
    let parts: Vec<&str> = template.split(['{', '}']).collect();
    (parts.iter().step_by(2).copied().collect(), parts.concat())
}

#[track_caller]
fn assert_fills(course: &Course, template: &str, options: &str) -> String {
    let (before, after) = before_and_after(template);
    let printed = fill(course, &before, options);
    assert_eq!(printed.out, after);
    printed.err
}

fn canvas_course() -> Course {
    let course = course("");
    let collect = Zip::on(3)
        .file("exampleamy_101_9001_scale.cpp", right())
        .file("examplebob_102_9002_scale.cpp", wrong())
        .save(&course, "a.zip");
    course.succeeds(&collect);
    course.grade();
    course
}

#[test]
fn canvas_s_gradebook_is_filled_in_its_own_style() {
    let course = canvas_course();
    let said = assert_fills(
        &course,
        "Student,ID,SIS Login ID,Section,Essay (900),Scale (901),Final Score\n\
         ,,,,,Manual Posting,\n    Points Possible,,,,10.00,5.00,(read only)\n\
         \"Example, Bob\",102,bob,A,,{0.00},\n\"Example, Amy\",101,amy,A,7.00,{5.00},70.00\n",
        "",
    );
    said.assert_has("`scale`: 2 marks into `Scale (901)` of Canvas's gradebook, out of 5.");
    said.assert_has("Left alone: `Essay (900)`.")
        .assert_lacks("warning");

    let in_spanish = "Estudiante,Identificación,P2 Scale (901),Scale 2 (902)\nAmy,101,{5.00},\n";
    assert_fills(&course, in_spanish, "");

    let in_german = "\u{feff}LastName;FirstName;ID;Section;Lab 1: Scale a vector (901)\r\n\
        \x20   Points Possible;;;;1.000,00\r\nExample;Amy;101;A;{1000,00}\r\n\
        \"\";;102;A;\"{0,00}\"";
    assert_fills(&course, in_german, "").assert_has("scaled from 5 to the 1000 that it allows");
    assert_fills(
        &course,
        &in_german.edited("1000,00", "5,00"),
        "--no-scaling",
    );
}

#[test]
fn what_is_not_final_or_not_matched_is_named_and_left_as_it_was() {
    let course = canvas_course();
    let collect = Zip::on(5)
        .file("exampleamy_101_9005_scale.cpp", wrong())
        .file("examplecat_103_9006_scale.cpp", right())
        .save(&course, "b.zip");
    course.succeeds(&collect);
    let said = assert_fills(
        &course,
        "Student,ID,Section,Scale (901)\nAmy,101,A,3.00\nBob,102,A,EX\n\"Example, Cat\",999,A,\n",
        "",
    );
    for words in [
        "as the score is not final; see `runner grade`: exampleamy",
        "excused from `scale`: Bob (102)",
        "match no student of the course: Example, Cat (999)",
        "`student_id`: default/examplecat",
    ] {
        said.assert_has(words);
    }
}

#[test]
fn a_column_or_a_number_that_could_be_two_is_named() {
    let course = canvas_course();
    let refused = |export: &str, words| {
        course.write("../export.csv", export);
        course.run(FILL).refused(words);
    };
    let two = "Student,ID,Section,Quiz: Scale (1),Lab: Scale (2)\nAmy,101,A,,{5.00}\n";
    refused(two, "could be `Quiz: Scale (1)` or `Lab: Scale (2)`");
    assert_fills(&course, two, "--column 'scale=Lab: Scale'");

    refused(
        "Student,ID,Section,Essay (1)\nAmy,101,A,\n",
        "it has `Essay (1)`",
    );
    refused(
        "Student;ID;Section;Scale (1)\nPoints Possible;;;1,000\nAmy;101;A;\n",
        "export.csv:2: cannot tell from `1,000` how many points `Scale (1)` allows",
    );
    refused(
        "Identifier,Maximum grade,Grade\nParticipant 1,10.00,\nParticipant 2,n/a,\n",
        "export.csv:3: cannot tell from `n/a` how many points `Grade` allows",
    );
    refused(
        "Name,SID,Email,Max Points\nAmy,1,a@example.org,5\n",
        "Gradescope cannot import",
    );
    refused(
        "group,student\ndefault,amy\n",
        "is no gradebook that the runner knows",
    );
    course
        .run("report --format gradebook")
        .refused("name it with --into");
    course
        .run("report --into ../export.csv")
        .refused("add `--format gradebook`");
}

#[test]
fn moodle_s_worksheet_is_filled_in_any_language_and_finds_its_own_task() {
    let course = course("");
    course.write("specs/second.toml", spec());
    let collect = Zip::on(3)
        .file("Jo Twin_31_assignsubmission_file/scale.cpp", right())
        .file("Jo Twin_32_assignsubmission_file/scale.cpp", wrong())
        .save(&course, "a.zip");
    course.succeeds(&collect);
    course.grade();

    assert_fills(
        &course,
        "Identifier,Full name,Grade\n\
         Participant 32,Jo Twin,{0.00}\nParticipant 31,Jo Twin,{5.00}\n",
        "",
    );
    // Names in an unusual column are not those of teams.
    assert_fills(
        &course,
        "ID;E-Mail;Name;Bewertung\nTeilnehmer/in31;a@example.org;Jo Twin;{5.00}\n\
         Teilnehmer/in32;b@example.org;Jo Twin;{0.00}\n",
        "",
    );
    let in_finnish = "\u{feff}Tunniste,Koko nimi,Tila,Arviointi,Enimmäispisteet,Muutettavissa\r\n\
        Osallistuja31,Jo Twin,Palautettu,\"{100,00}\",\"100,00\",Kyllä\r\n\
        Osallistuja32,Jo Twin,Palautettu,\"{0,00}\",\"100,00\",Kyllä\r\n";
    assert_fills(&course, in_finnish, "").assert_has("into `Arviointi` of Moodle's grading");
    course
        .run(&format!("{FILL} second"))
        .refused("has the participants of `scale`");
}

#[test]
fn each_member_of_a_team_on_moodle_gets_the_team_s_mark() {
    let course = course("");
    let zip = Zip::on(3).file("Team A_31_assignsubmission_file/scale.cpp", right());
    course.succeeds(&zip.save(&course, "a.zip"));
    course.grade();
    assert_fills(
        &course,
        "Identifier,Full name,Group,Grade\nParticipant 31,Amy,Team B,\n\
         Participant 32,Bob,Team A,{5.00}\nParticipant 33,Cat,Team A,{5.00}\n",
        "",
    );
}

#[test]
fn a_course_that_hands_in_by_git_is_matched_by_the_roster_s_ids() {
    let course = course(
        "roster.one = { canvas_id = 101, email = 'Amy@example.org' }
         roster.two.student_id = '007'",
    );
    for student in ["one", "two", "cat_example"] {
        course.submit(student, RIGHT);
    }
    course.grade();

    let said = assert_fills(
        &course,
        "Student,ID,SIS User ID,Section,scale (9)\n\
         Amy,101,,A,{5.00}\nBob,102,007,A,{5.00}\n\"Example, Cat\",103,,A,{5.00}\n",
        "",
    );
    said.assert_has("matched by name alone: Example, Cat (103) as cat_example");
    assert_fills(
        &course,
        "Vorname;Nachname;ID-Nummer;E-Mail-Adresse;Aufgabe: Scale (Punkte);\
         Aufgabe: Scale (Prozentsatz)\n\
         A;B;;amy@example.org;{5.00};-\nC;D;007;d@example.org;{5.00};-\n",
        "",
    );

    course.add_settings("roster.three.canvas_id = '101'");
    course
        .run(FILL)
        .refused("`three` has the same `canvas_id` as `one`");
}
