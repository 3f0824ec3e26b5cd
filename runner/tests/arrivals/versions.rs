//! Which versions of a student's work count, when later ones replace them or git has lost them.

use super::setup::{graded_ranks, repository};
use crate::support::{
    Course, Json, OFF_BY_ONE, RIGHT, SCALE, SCALE_FOLDER, TUNED, Text, WRONG, scale_cpp,
};

/// Replaces the whole history by one commit, after the deadline.
fn start_history_anew(course: &Course) {
    course.remove(".git");
    course.git("init -b main");
    course.commit_on(12);
}

/// A spec under which [`OFF_BY_ONE`] passes.
fn lax_spec() -> String {
    SCALE.edited("absolute = 1e-3", "absolute = 1e3")
}

#[test]
fn replaced_versions_are_checked_only_as_far_as_the_first_pass() {
    let course = repository();
    course.hand_in("b", WRONG, 2);
    course.hand_in("b", RIGHT, 4);
    course.hand_in("a", RIGHT, 5);
    course.hand_in("b", "// never needed", 6);
    course.hand_in("b", TUNED, 8);

    assert_eq!(graded_ranks(&course), "2 1");
    let attempts = &course.json("history b")["history"][0]["attempts"];
    assert_eq!(attempts.column("verdict"), "test-failed passed passed");
    assert_eq!(course.board("pending"), "false false");
}

#[test]
fn a_late_change_behind_a_link_or_by_a_deletion_is_late() {
    let course = repository();
    let linked = course.write(format!("{SCALE_FOLDER}/a/v1.cpp"), scale_cpp(WRONG));
    course.link(format!("{SCALE_FOLDER}/a/scale.cpp"), "../a/v1.cpp");
    course.submit("b", "\n#if __has_include(\"off.h\")\ny.clear();\n#endif");
    let switch = course.write(format!("{SCALE_FOLDER}/b/off.h"), "");
    course.commit_on(2);

    course.write(linked, scale_cpp(RIGHT));
    course.remove(switch);
    course.commit_on(12);
    assert_eq!(graded_ranks(&course), "null null");
    assert_eq!(course.board("verdict"), "test-failed test-failed");
}

#[test]
fn what_is_taken_back_by_a_reset_or_a_restore_does_not_count() {
    let course = Course::new();
    course.git("init");
    course.hand_in("a", WRONG, 2);

    course.submit("a", RIGHT);
    assert_eq!(graded_ranks(&course), "1");
    course.git(&format!("restore {SCALE_FOLDER}"));
    assert_eq!(graded_ranks(&course), "null");

    course.submit("a", RIGHT);
    course.git_on(3, &format!("commit -m 'A mistake' {SCALE_FOLDER}"));
    assert_eq!(graded_ranks(&course), "1");
    course.git("reset --hard HEAD~");
    assert_eq!(graded_ranks(&course), "null");
}

#[test]
fn a_rewritten_history_changes_no_mark() {
    let course = repository();
    course.hand_in("b", RIGHT, 2);
    course.hand_in("a", RIGHT, 3);
    course.succeeds("grade");
    start_history_anew(&course);
    assert_eq!(graded_ranks(&course), "2 1");
}

/// Under a lax spec, `a` passes with a wrong answer on the 2nd and a right one on the 4th, and `b`
/// passes on `day_of_b`. Then the spec is fixed, and the history starts anew.
fn with_a_fixed_spec(day_of_b: usize) -> Course {
    let course = repository();
    course.set_spec(&lax_spec());
    let mut hand_ins = [
        (2, "a", OFF_BY_ONE),
        (day_of_b, "b", RIGHT),
        (4, "a", RIGHT),
    ];
    hand_ins.sort();
    for (day, student, change) in hand_ins {
        course.hand_in(student, change, day);
    }
    assert_eq!(graded_ranks(&course), "1 2");

    course.set_spec(SCALE);
    start_history_anew(&course);
    course
}

#[test]
fn a_pass_is_checked_under_a_new_spec_though_its_commit_is_gone() {
    assert_eq!(graded_ranks(&with_a_fixed_spec(3)), "2 1");
}

#[test]
fn a_rank_from_sources_that_are_gone_needs_the_instructors_word_on_their_spec() {
    // A clone lacks the copies of sources that the runner keeps.
    let course = with_a_fixed_spec(3).cloned();
    let reason = "`a`'s Rank in `scale` depends on sources that are gone";
    let question = course.run("grade").refused(reason).err;
    assert_eq!(course.board("pending"), "true false");

    let mut quoted = question.split('`');
    let key = quoted
        .find(|part| part.starts_with("earlier_specs."))
        .unwrap();
    let settings = course.read("course.toml");
    for (answer, ranks) in [("sound", "1 2"), ("faulty", "2 1")] {
        course.write("course.toml", format!("{settings}{key} = '{answer}'"));
        assert_eq!(graded_ranks(&course), ranks);
        assert_eq!(course.board("pending"), "false false");
    }

    course.write("course.toml", settings + "earlier_specs.scale = 'sound'");
    course.run("grade").refused("digits of a hash");
}

#[test]
fn sources_that_are_gone_stop_nothing_if_no_rank_depends_on_them() {
    assert_eq!(graded_ranks(&with_a_fixed_spec(5).cloned()), "1 2");
}

#[test]
fn a_classmates_copy_serves_for_sources_that_are_gone() {
    let course = Course::new();
    for (student, change) in [("a", RIGHT), ("b", RIGHT), ("a", TUNED)] {
        course.submit(student, change);
        course.succeeds("grade");
    }
    course.remove("results/.work");
    course.set_spec(&SCALE.edited("1e-3", "1e-2"));
    assert_eq!(graded_ranks(&course), "1 2");
}

#[test]
fn what_a_spec_wrongly_failed_is_checked_again_though_its_commit_is_gone() {
    let course = repository();
    course.hand_in("a", OFF_BY_ONE, 2);
    course.hand_in("b", RIGHT, 3);
    course.hand_in("a", RIGHT, 4);
    assert_eq!(graded_ranks(&course), "2 1");

    course.set_spec(&lax_spec());
    start_history_anew(&course);
    assert_eq!(graded_ranks(&course), "1 2");
}
