//! Work counts from when it reached the course's branch, however git brought it there.

use super::setup::{add_back_dated_topic, graded_ranks, repository};
use crate::support::{RIGHT, SCALE_FOLDER, WRONG};

#[test]
fn no_date_that_a_student_sets_counts() {
    for merge in [
        "pull --ff-only . topic",
        "merge --no-ff --no-edit topic",
        "merge --no-ff -m 'Take it in' topic",
        "merge --ff-only topic",
        "pull --no-rebase --no-ff --no-edit . topic",
    ] {
        let course = repository();
        add_back_dated_topic(&course, "a");
        course.git_on(12, merge);
        assert_eq!(graded_ranks(&course), "null", "{merge}");
        assert_eq!(course.board("late"), "true", "{merge}");

        // Another clone lacks the reflog, and has the timeline.
        course.commit_on(13);
        assert_eq!(graded_ranks(&course.cloned()), "null", "{merge}");
    }
}

#[test]
fn a_pull_keeps_the_times_in_every_clone() {
    for pull in [
        "pull --no-rebase --no-edit",
        "merge --no-edit origin/main",
        "merge -m 'Catch up' origin/main",
    ] {
        let course = repository();
        let instructors = course.cloned();
        instructors.write("notes.txt", "");
        instructors.commit_on(2);
        course.hand_in("b", RIGHT, 3);
        course.hand_in("a", RIGHT, 4);

        instructors.git("fetch");
        instructors.git_on(12, pull);
        assert_eq!(graded_ranks(&instructors.cloned()), "2 1", "{pull}");
        assert_eq!(graded_ranks(&instructors), "2 1", "{pull}");
    }
}

#[test]
fn a_merge_that_could_be_a_pull_or_a_hand_in_stops_the_grading_until_the_course_says_which() {
    for subject in [
        "Merge branch 'main' of example.org:staff/former",
        "Catch up",
    ] {
        let course = repository();
        add_back_dated_topic(&course, "a");
        course.commit_on(3);
        course.git_on(12, &format!("merge --no-ff -m \"{subject}\" topic"));
        let key = format!("merges.{}", &course.git("rev-parse HEAD")[..12]);

        let clone = course.cloned();
        clone.run("grade").refused(&key);
        clone.assert_absent("results/ledger");
        let settings = course.read("course.toml");
        for (kind, rank) in [("pull", "1"), ("hand-in", "null")] {
            clone.write("course.toml", format!("{settings}{key} = '{kind}'"));
            assert_eq!(graded_ranks(&clone), rank);
        }

        // The clone that merged has its reflog, and passes on what it knows with the timeline.
        assert_eq!(graded_ranks(&course), "null");
        course.commit_on(13);
        assert_eq!(graded_ranks(&course.cloned()), "null");
    }
}

#[test]
fn a_merge_of_unknown_kind_stops_nothing_if_no_mark_depends_on_it() {
    let course = repository();
    add_back_dated_topic(&course, "a");
    course.commit_on(3);
    course.git_on(5, "merge --no-ff -m 'Catch up' topic");
    assert_eq!(graded_ranks(&course.cloned()), "1");
}

#[test]
fn a_merge_within_a_students_branch_raises_no_question() {
    let course = repository();
    add_back_dated_topic(&course, "a");
    course.git("switch --create fork");
    let subject = "Merge branch 'main' of example.org:a/course";
    course.git_on(12, &format!("merge --no-ff -m \"{subject}\" topic"));
    course.git("switch main");
    course.git_on(13, "merge --no-ff --no-edit fork");

    let clone = course.cloned();
    assert_eq!(graded_ranks(&clone), "null");
    assert_eq!(clone.board("late"), "true");
}

#[test]
fn a_pass_in_the_middle_of_a_branch_earns_nothing_however_it_is_taken_in() {
    for merge in [
        "merge --no-ff --no-edit topic",
        "merge --ff-only topic",
        "cherry-pick main..topic",
    ] {
        let course = repository();
        course.git("switch --create topic");
        for change in [RIGHT, WRONG] {
            course.submit("a", change);
            course.git("add .");
            course.git_on(2, "commit --author='a <a@example.com>' -m 'A change'");
        }
        course.git("switch main");
        course.git_on(4, merge);
        course.hand_in("b", RIGHT, 5);

        assert_eq!(graded_ranks(&course), "null 1", "{merge}");
        course.commit_on(6);
        assert_eq!(graded_ranks(&course.cloned()), "null 1", "{merge}");
    }
}

#[test]
fn work_keeps_its_time_when_the_instructor_rebases_or_amends_its_commit() {
    for rewrite in ["pull --rebase", "commit --amend -m 'Take it in'"] {
        let course = repository();
        let instructors = course.cloned();
        instructors.git("switch --create topic");
        instructors.hand_in("a", WRONG, 2);
        instructors.hand_in("a", RIGHT, 2);
        instructors.git("switch main");
        instructors.git_on(4, "merge --no-ff --no-edit topic");
        course.hand_in("b", RIGHT, 3);
        course.hand_in("c", RIGHT, 5);

        instructors.git_on(12, rewrite);
        instructors.git_on(13, "pull --no-rebase --no-edit");
        assert_eq!(graded_ranks(&instructors), "2 1 3", "{rewrite}");
        assert_eq!(instructors.board("verdict"), "passed passed passed");
        instructors.commit_on(14);
        assert_eq!(graded_ranks(&instructors.cloned()), "2 1 3", "{rewrite}");
    }
}

#[test]
fn a_rebase_onto_a_students_branch_takes_it_in_then() {
    for rebase in ["rebase topic", "pull --rebase . topic"] {
        let course = repository();
        add_back_dated_topic(&course, "a");
        course.hand_in("b", RIGHT, 5);
        course.git_on(12, rebase);
        assert_eq!(graded_ranks(&course), "null 1", "{rebase}");
        assert_eq!(course.board("late"), "true false", "{rebase}");
    }
}

#[test]
fn a_rebase_that_flattens_a_late_merge_does_not_bring_back_the_students_dates() {
    let course = repository().cloned();
    add_back_dated_topic(&course, "a");
    course.git_on(12, "merge --no-ff --no-edit topic");
    course.git_on(13, "rebase origin/main");
    assert_eq!(course.git("rev-parse main"), course.git("rev-parse topic"));

    assert_eq!(graded_ranks(&course), "null");
    assert_eq!(course.board("late"), "true");
}

#[test]
fn a_fast_forward_to_a_topic_that_had_caught_up_keeps_the_others_times() {
    let course = repository();
    add_back_dated_topic(&course, "a");
    course.hand_in("b", RIGHT, 5);
    course.git("switch topic");
    course.git_on(12, "merge --no-edit main");
    course.git("switch main");
    course.git_on(12, "merge --ff-only topic");
    assert_eq!(graded_ranks(&course.cloned()), "null 1");
}

#[test]
fn a_note_in_a_stale_copy_of_a_folder_undoes_no_work() {
    let course = repository();
    course.hand_in("a", WRONG, 2);
    let instructors = course.cloned();
    course.hand_in("a", RIGHT, 3);
    instructors.write(format!("{SCALE_FOLDER}/a/feedback.md"), "");
    instructors.commit_on(4);

    instructors.git_on(12, "pull --no-rebase --no-edit");
    assert_eq!(graded_ranks(&instructors), "1");
    assert_eq!(instructors.board("verdict"), "passed");
}
