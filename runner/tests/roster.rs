//! Spellings, withdrawals, deadlines, overrides and histories.

use std::fs;

use crate::support::{Course, column, scale_cpp};

fn settings(course: &Course, text: &str) {
    course.write("course.toml", format!("rounds = 1\n{text}"));
}

#[test]
fn two_spellings_are_pointed_out_and_an_alias_joins_them() {
    let course = Course::new();
    course.submit("example_naive", "");
    course.run(&["grade"]);
    course.submit("other", "");
    course.submit("naive_example", "y.clear();");
    course.write("student-submissions/default/scale/scale.cpp", "");
    let warnings = course.run(&["grade"]).err;
    assert!(
        warnings.contains("`example_naive` and `naive_example` may be one student"),
        "{warnings}"
    );
    assert!(
        warnings.contains("default/scale/scale.cpp is in no student's folder"),
        "{warnings}"
    );

    settings(&course, "roster.example_naive.aliases = ['naive_example']");
    fs::remove_dir_all(
        course
            .root
            .join("student-submissions/default/scale/example_naive"),
    )
    .unwrap();
    assert!(!course.run(&["grade"]).err.contains("may be one"));
    assert_eq!(
        [course.board("rank"), course.board("verdict")],
        ["1 2", "test-failed passed"]
    );
    assert_eq!(
        column(
            &course.json(&["history", "naive_example"])["history"][0]["attempts"],
            "verdict"
        ),
        "passed test-failed"
    );
    assert_eq!(
        column(&course.json(&["roster"])["students"], "student"),
        "example_naive other"
    );
}

#[test]
fn a_student_who_withdraws_leaves_the_tables_and_hands_on_no_rank() {
    let course = Course::new();
    course.git(&["init"]);
    for student in ["a", "b"] {
        course.submit(student, "");
        course.commit_on(1);
    }
    settings(&course, "roster.a.withdrawn = true");
    assert_eq!(column(&course.json(&["grade"])["results"], "student"), "b");
    assert_eq!([course.board("rank"), course.board("position")], ["2", "1"]);
    course.run(&["history", "a"]).refused("withdrawn");
}

#[test]
fn what_was_merged_by_the_deadline_counts_however_late_it_is_graded() {
    let course = Course::new();
    let deadline = "deadlines.scale = 2020-01-05T00:00:00+01:00\n";
    settings(&course, deadline);
    course.git(&["init"]);
    course.submit("a", "");
    course.commit_on(2);
    course.submit("a", "y.clear();");
    course.submit("b", "");
    course.commit_on(8);
    course.run(&["grade"]);
    assert_eq!(
        [course.board("verdict"), course.board("score")],
        ["passed passed", "64.0 0.0"]
    );
    assert!(course.read("results/README.md").contains("|b|LATE|-|"));
    assert_eq!(
        column(&course.json(&["grade"])["results"], "fresh"),
        "false false"
    );

    let more_time = "[[overrides]]\ntask = 'scale'\nstudent = 'b'\ndeadline = 2020-01-09T00:00:00Z\nreason = 'Extension'";
    settings(&course, &format!("{deadline}{more_time}"));
    assert_eq!(course.board("rank"), "1 2");
}

#[test]
fn an_override_is_published_and_its_reason_is_not() {
    let course = Course::new();
    ["a", "b", "c"]
        .into_iter()
        .for_each(|student| course.submit(student, ""));
    course.run(&["grade"]);
    let decision = |student: &str, rest: &str| {
        format!("[[overrides]]\ntask = 'scale'\nstudent = '{student}'\n{rest}\n")
    };
    let both = decision("a", "verdict = 'rule-broken'\nreason = 'Copied'")
        + &decision("b", "score = 12.5\nreason = 'Agreed'");
    settings(&course, &both);
    course.run(&["grade"]);
    assert!(course.board("score").starts_with("0.0 12.5 ") && course.board("rank") == "null 1 1");
    assert!(
        course
            .read("results/README.md")
            .contains("verdict RULE BROKEN*")
    );
    for format in ["text", "markdown", "json", "csv"] {
        assert!(
            !course
                .run(&["report", "--format", format])
                .out
                .contains("Copied"),
            "{format}"
        );
    }
    assert_eq!(
        course.json(&["history", "a"])["history"][0]["override"]["reason"],
        "Copied"
    );
    assert!(
        course
            .run(&["history", "b"])
            .out
            .contains("Override: score 12.5 (Agreed)")
    );

    for (text, words) in [
        (decision("a", "score = 1"), "`reason` is missing"),
        (decision("a", "reason = 'None'"), "changes nothing"),
        (
            decision("a", "verdict = 'passed'\nreason = 'Why'"),
            "needs a `score`",
        ),
        (
            "deadlines.scale = 2020-01-05".into(),
            "with a time and an offset",
        ),
        (
            "roster.a.aliases = ['x']\nroster.b.aliases = ['x']".into(),
            "in the roster twice",
        ),
    ] {
        settings(&course, &text);
        course.run(&["report"]).refused(words);
    }
}

#[test]
fn the_latest_log_can_be_looked_up() {
    let course = Course::new();
    course.submit("example_careless", "not_declared();");
    course.run(&["grade"]);
    let shown = course
        .run(&["history", "example_careless", "scale", "--log"])
        .out;
    assert!(
        shown.contains("BUILD FAILED")
            && shown
                .lines()
                .any(|it| it.starts_with("   | ") && it.contains("not_declared"))
    );
    course
        .run(&["history", "example_carless"])
        .refused("did you mean `example_careless`?");
}

#[test]
fn a_move_after_the_deadline_makes_nobody_late() {
    let course = Course::new();
    settings(
        &course,
        "deadlines.scale = 2020-01-05T00:00:00Z\nroster.b.aliases = ['old_b']\nroster.c.aliases = ['new_c']",
    );
    course.git(&["init"]);
    for student in ["c", "old_b", "a"] {
        course.submit(student, "");
        course.commit_on(2);
    }
    course.submit("new_c", "y.clear();");
    course.git(&[
        "mv",
        "student-submissions/default/scale/old_b",
        "student-submissions/default/scale/b",
    ]);
    course.git(&[
        "mv",
        "student-submissions/default",
        "student-submissions/renamed",
    ]);
    course.commit_on(8);
    course.git(&["mv", "student-submissions/renamed/scale/c", "c"]);
    course.commit_on(9);
    course.run(&["grade"]);
    assert_eq!(
        [course.board("verdict"), course.board("rank")],
        ["passed passed passed", "3 2 1"]
    );
}

#[test]
fn a_later_deadline_gives_ranks_in_the_order_of_the_merges() {
    let course = Course::new();
    settings(&course, "deadlines.scale = 2020-01-05T00:00:00Z");
    course.git(&["init"]);
    for (student, change, day) in [("b", "y.clear();", 2), ("b", "", 6), ("a", "", 7)] {
        course.submit(student, change);
        course.commit_on(day);
        course.run(&["grade"]);
    }
    assert_eq!(course.board("rank"), "null null");
    settings(&course, "deadlines.scale = 2020-01-09T00:00:00Z");
    assert_eq!(
        column(&course.json(&["grade"])["results"], "fresh"),
        "false false"
    );
    assert_eq!(course.board("rank"), "2 1");
}

#[test]
fn an_imported_pass_can_be_retimed_though_its_history_was_squashed() {
    let course = Course::new();
    settings(&course, "deadlines.scale = 2020-01-05T00:00:00Z");
    course.git(&["init"]);
    course.submit("a", "");
    course.commit_on(8);
    course.write(
        "old.md",
        "## scale\n|Group|Name|Result|Rank|\n|-|-|-|-|\n|default|a|0.5|1|",
    );
    course.run(&["import", "old.md"]);
    course.run(&["grade", "--retime"]);
    assert_eq!(
        [course.board("score"), course.board("imported")],
        ["64.0", "false"]
    );
}

#[test]
fn a_decision_that_reaches_nobody_is_pointed_out() {
    let course = Course::new();
    course.submit("example_naive", "");
    let wrong_group = "overrides = [{ task = 'scale', student = 'example_naive', group = 'defualt', score = 0, reason = 'Why' }]";
    settings(
        &course,
        &format!("{wrong_group}\nroster.example_niave.withdrawn = true"),
    );
    let warnings = course.run(&["roster"]).err;
    assert!(
        warnings.contains("names no student's folder")
            && warnings.contains("`example_niave` has withdrawn, but")
    );
}

#[test]
fn a_name_in_two_groups_needs_its_group() {
    let course = Course::new();
    course.submit("li", "");
    course.write(
        "student-submissions/evening/scale/li/scale.cpp",
        scale_cpp(""),
    );
    let decision = "task = 'scale', student = 'li', score = 5, reason = 'Why'";
    for text in [
        format!("overrides = [{{ {decision} }}]"),
        "roster.li.withdrawn = true".into(),
    ] {
        settings(&course, &text);
        for command in ["grade", "report", "roster"] {
            course
                .run(&[command])
                .refused("`li` is in the groups `default` and `evening`");
        }
    }
    let gradebook = |text: &str| {
        settings(&course, text);
        course.run(&["grade"]);
        course.run(&["report", "--format", "csv"]).out
    };
    let decided = gradebook(&format!(
        "overrides = [{{ {decision}, group = 'evening' }}]"
    ));
    assert!(
        decided.ends_with("scale\ndefault,li,1,64,64\nevening,li,1,5,5\n"),
        "{decided}"
    );
    let listed =
        gradebook("roster.li = [{ group = 'default', withdrawn = true }, { group = 'evening' }]");
    assert!(listed.ends_with("scale\nevening,li,1,64,64\n"), "{listed}");
    settings(&course, "roster.li = [{ group = 'default' }, {}]");
    course.run(&["roster"]).refused("in the roster twice");
}

#[test]
fn everyone_who_is_listed_or_has_a_result_appears_and_an_extension_invents_none() {
    let course = Course::new();
    course.submit("deleted", "");
    course.submit("present", "");
    course.run(&["grade"]);
    fs::remove_dir_all(
        course
            .root
            .join("student-submissions/default/scale/deleted"),
    )
    .unwrap();
    let extension =
        "{ task = 'scale', student = 'absent', deadline = 2020-01-09T00:00:00Z, reason = 'Why' }";
    let excuse = "{ task = 'scale', student = 'excused', score = 40, reason = 'Why' }";
    settings(
        &course,
        &format!(
            "overrides = [{extension}, {excuse}]\nroster = {{ absent = {{}}, excused = {{}} }}"
        ),
    );

    assert_eq!(course.board("student"), "deleted excused present");
    let gradebook = course.run(&["report", "--format", "csv"]).out;
    assert!(
        gradebook.contains("\ndefault,absent,0,0,0\n")
            && gradebook.contains("\ndefault,excused,0,40,40\n")
    );
    let roster = course.json(&["roster", "--pseudonyms"])["students"].take();
    assert_eq!(column(&roster, "student"), "absent deleted excused present");
    let disguised = course.json(&["report", "--pseudonyms"])["students"].take();
    let mut pseudonyms = Vec::from_iter(column(&roster, "pseudonym").split(' ').map(String::from));
    pseudonyms.sort();
    assert_eq!(column(&disguised, "student"), pseudonyms.join(" "));
}
