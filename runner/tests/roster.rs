//! Spellings, withdrawals, deadlines, overrides and histories.

use crate::support::{Course, Json, RIGHT, SCALE_FOLDER, Text, Transcript, UNCOMPILABLE, WRONG};

const DEADLINE_ON_THE_5TH: &str = "deadlines.scale = 2020-01-05T00:00:00Z";

/// The settings for an override of `student`'s result in `scale`, with these further keys.
fn override_of(student: &str, keys: &str) -> String {
    format!("[[overrides]]\ntask = 'scale'\nstudent = '{student}'\n{keys}\n")
}

#[test]
fn two_spellings_are_pointed_out_and_an_alias_joins_them() {
    let course = Course::new();
    course.submit("example_naive", RIGHT);
    course.succeeds("grade");
    course.submit("other", RIGHT);
    course.submit("naive_example", WRONG);
    course.write(format!("{SCALE_FOLDER}/scale.cpp"), "");
    let warnings = course.succeeds("grade").err;
    warnings
        .assert_has("`example_naive` and `naive_example` may be one student")
        .assert_has("default/scale/scale.cpp is in no student's folder");

    course.configure("roster.example_naive.aliases = ['naive_example']");
    course.remove(format!("{SCALE_FOLDER}/example_naive"));
    course.succeeds("grade").err.assert_lacks("may be one");
    assert_eq!(course.board("rank"), "1 2");
    assert_eq!(course.board("verdict"), "test-failed passed");
    let attempts = &course.json("history naive_example")["history"][0]["attempts"];
    assert_eq!(attempts.column("verdict"), "passed test-failed");
    let students = &course.json("roster")["students"];
    assert_eq!(students.column("student"), "example_naive other");
}

#[test]
fn a_student_who_withdraws_leaves_the_tables_and_hands_on_no_rank() {
    let course = Course::new();
    course.git("init");
    course.hand_in("a", RIGHT, 1);
    course.hand_in("b", RIGHT, 1);
    course.configure("roster.a.withdrawn = true");

    assert_eq!(course.grade().column("student"), "b");
    assert_eq!(course.board("rank"), "2");
    assert_eq!(course.board("position"), "1");
    course.run("history a").refused("withdrawn");
}

#[test]
fn what_was_merged_by_the_deadline_counts_however_late_it_is_graded() {
    let course = Course::new();
    course.configure("deadlines.scale = 2020-01-05T00:00:00+01:00");
    course.git("init");
    course.hand_in("a", RIGHT, 2);
    course.submit("a", WRONG);
    course.hand_in("b", RIGHT, 8);

    course.succeeds("grade");
    assert_eq!(course.board("verdict"), "passed passed");
    assert_eq!(course.board("score"), "64.0 0.0");
    course.read("results/README.md").assert_has("|b|LATE|-|");
    assert_eq!(course.grade().column("fresh"), "false false");

    let extension = "deadline = 2020-01-09T00:00:00Z\nreason = 'Extension'";
    course.add_settings(&override_of("b", extension));
    assert_eq!(course.board("rank"), "1 2");
}

#[test]
fn an_override_is_published_and_its_reason_is_not() {
    let course = Course::new();
    course.submit_right(&["a", "b", "c"]);
    course.succeeds("grade");
    course.add_settings(&override_of(
        "a",
        "verdict = 'rule-broken'\nreason = 'Copied'",
    ));
    course.add_settings(&override_of("b", "score = 12.5\nreason = 'Agreed'"));
    course.succeeds("grade");

    course.board("score").assert_starts_with("0.0 12.5 ");
    assert_eq!(course.board("rank"), "null 1 1");
    course
        .read("results/README.md")
        .assert_has("verdict RULE BROKEN*");
    for format in ["text", "markdown", "json", "csv"] {
        let report = course.succeeds(&format!("report --format {format}"));
        report.out.assert_lacks("Copied");
    }

    let history_of_a = &course.json("history a")["history"][0];
    assert_eq!(history_of_a["override"]["reason"], "Copied");
    let history_of_b = course.succeeds("history b").out;
    history_of_b.assert_has("Override: score 12.5 (Agreed)");
}

#[test]
fn a_faulty_override_deadline_or_roster_is_refused() {
    let course = Course::new();
    let mut transcript = Transcript::default();
    let mut refusal_of = |settings: &str| {
        course.configure(settings);
        transcript.refusal(settings, course.run("report"))
    };
    refusal_of(&override_of("a", "score = 1")).assert_has("`reason` is missing");
    refusal_of(&override_of("a", "reason = 'None'")).assert_has("changes nothing");
    refusal_of(&override_of("a", "verdict = 'passed'\nreason = 'Why'"))
        .assert_has("needs a `score`");
    refusal_of("deadlines.scale = 2020-01-05").assert_has("with a time and an offset");
    refusal_of("roster.a.aliases = ['x']\nroster.b.aliases = ['x']")
        .assert_has("in the roster twice");
    refusal_of("roster.li = [{ group = 'default' }, {}]").assert_has("in the roster twice");
    transcript.assert_matches("faulty_rosters");
}

#[test]
fn the_latest_log_can_be_looked_up() {
    let course = Course::new();
    course.write(
        format!("{SCALE_FOLDER}/example_careless/scale.cpp"),
        UNCOMPILABLE,
    );
    course.succeeds("grade");

    let history = course.succeeds("history example_careless scale --log").out;
    history.assert_has("BUILD FAILED");
    let log: String = history
        .lines()
        .filter(|line| line.starts_with("   | "))
        .collect();
    log.assert_has("not_declared");
    course
        .run("history example_carless")
        .refused("did you mean `example_careless`?");
}

#[test]
fn a_move_after_the_deadline_makes_nobody_late() {
    let course = Course::new();
    course.configure(DEADLINE_ON_THE_5TH);
    course.add_settings("roster.b.aliases = ['old_b']\nroster.c.aliases = ['new_c']");
    course.git("init");
    for student in ["c", "old_b", "a"] {
        course.hand_in(student, RIGHT, 2);
    }

    course.submit("new_c", WRONG);
    course.git(&format!("-C {SCALE_FOLDER} mv old_b b"));
    course.git("mv student-submissions/default student-submissions/renamed");
    course.commit_on(8);
    course.git("mv student-submissions/renamed/scale/c c");
    course.commit_on(9);

    course.succeeds("grade");
    assert_eq!(course.board("verdict"), "passed passed passed");
    assert_eq!(course.board("rank"), "3 2 1");
}

#[test]
fn a_later_deadline_gives_ranks_in_the_order_of_the_merges() {
    let course = Course::new();
    course.configure(DEADLINE_ON_THE_5TH);
    course.git("init");
    for (student, change, day) in [("b", WRONG, 2), ("b", RIGHT, 6), ("a", RIGHT, 7)] {
        course.hand_in(student, change, day);
        course.succeeds("grade");
    }
    assert_eq!(course.board("rank"), "null null");

    course.configure("deadlines.scale = 2020-01-09T00:00:00Z");
    assert_eq!(course.grade().column("fresh"), "false false");
    assert_eq!(course.board("rank"), "2 1");
}

#[test]
fn an_imported_pass_can_be_retimed_though_its_history_was_squashed() {
    let course = Course::new();
    course.configure(DEADLINE_ON_THE_5TH);
    course.git("init");
    course.hand_in("a", RIGHT, 8);
    let page = "## scale\n|Group|Name|Result|Rank|\n|-|-|-|-|\n|default|a|0.5|1|";
    course.write("old.md", page);
    course.succeeds("import old.md");

    course.succeeds("grade --retime");
    assert_eq!(course.board("score"), "64.0");
    assert_eq!(course.board("imported"), "false");
}

#[test]
fn a_decision_that_reaches_nobody_is_pointed_out() {
    let course = Course::new();
    course.submit("example_naive", RIGHT);
    course.configure("roster.example_niave.withdrawn = true");
    let in_a_misspelt_group = "group = 'defualt'\nscore = 0\nreason = 'Why'";
    course.add_settings(&override_of("example_naive", in_a_misspelt_group));

    let warnings = course.succeeds("roster").err;
    warnings
        .assert_has("names no student's folder")
        .assert_has("`example_niave` has withdrawn, but");
}

#[test]
fn a_name_in_two_groups_needs_its_group() {
    let course = Course::new();
    course.submit("li", RIGHT);
    course.submit_in("evening", "li", RIGHT);
    let new_score = override_of("li", "score = 5\nreason = 'Why'");
    for settings in [&new_score, "roster.li.withdrawn = true"] {
        course.configure(settings);
        for command in ["grade", "report", "roster"] {
            course
                .run(command)
                .refused("`li` is in the groups `default` and `evening`");
        }
    }

    let gradebook_with = |settings: &str| {
        course.configure(settings);
        course.succeeds("grade");
        course.gradebook()
    };
    gradebook_with(&format!("{new_score}group = 'evening'"))
        .assert_ends_with("scale\ndefault,li,1,64,64\nevening,li,1,5,5\n");
    gradebook_with("roster.li = [{ group = 'default', withdrawn = true }, { group = 'evening' }]")
        .assert_ends_with("scale\nevening,li,1,64,64\n");
}

#[test]
fn everyone_who_is_listed_or_has_a_result_appears_and_an_extension_invents_none() {
    let course = Course::new();
    course.submit_right(&["deleted", "present"]);
    course.succeeds("grade");
    course.remove(format!("{SCALE_FOLDER}/deleted"));
    course.configure("roster = { absent = {}, excused = {} }");
    course.add_settings(&override_of(
        "absent",
        "deadline = 2020-01-09T00:00:00Z\nreason = 'Why'",
    ));
    course.add_settings(&override_of("excused", "score = 40\nreason = 'Why'"));

    assert_eq!(course.board("student"), "deleted excused present");
    course
        .gradebook()
        .assert_has("\ndefault,absent,0,0,0\n")
        .assert_has("\ndefault,excused,0,40,40\n");

    let roster = &course.json("roster --pseudonyms")["students"];
    assert_eq!(roster.column("student"), "absent deleted excused present");
    let pseudonyms = roster.column("pseudonym");
    let mut pseudonyms: Vec<_> = pseudonyms.split(' ').collect();
    pseudonyms.sort();
    let disguised = &course.json("report --pseudonyms")["students"];
    assert_eq!(disguised.column("student"), pseudonyms.join(" "));
}
