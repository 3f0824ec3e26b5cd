//! Folders that are moved, renamed, deleted or used again.

use super::setup::{graded_ranks, repository};
use crate::support::{Course, RIGHT, SCALE, SCALE_FOLDER, TUNED, Text, WRONG, scale_cpp};

/// The roster's word that `default/a` and `evening/a` are one student.
const ONE_STUDENT: &str = "roster.a = { group = 'evening', aliases = ['default/a'] }";

/// The roster's word that they are two students with the same name.
const TWO_STUDENTS: &str = "roster.a = [{ group = 'default' }, { group = 'evening' }]";

#[test]
fn only_a_students_own_folder_is_taken_for_theirs() {
    let course = repository();
    course.write("archive/2019/scale/a/scale.cpp", scale_cpp(RIGHT));
    course.write(
        "student-submissions/default/draft/b/scale.cpp",
        scale_cpp(RIGHT),
    );
    course.submit_in("other", "c", TUNED);
    course.commit_on(2);

    course.hand_in("c", RIGHT, 11);
    course.git("rm -r student-submissions/other");
    course.git(&format!("mv archive/2019/scale/a {SCALE_FOLDER}"));
    course.commit_on(12);
    course.git(&format!(
        "mv student-submissions/default/draft/b {SCALE_FOLDER}"
    ));
    course.commit_on(13);

    let warnings = course.succeeds("grade").err;
    warnings.assert_has("has a result but no folder for `c`");
    insta::assert_snapshot!(course.gradebook(), @r"
    group,student,passed,score,scale
    default,a,0,0,0
    default,b,0,0,0
    default,c,0,0,0
    other,c,1,64,64
    ");
}

/// A repository in which `a` and `b` have handed in, in that order.
fn with_a_class() -> Course {
    let course = repository();
    course.hand_in("a", RIGHT, 2);
    course.hand_in("b", RIGHT, 3);
    course
}

/// Deletes every student's folder on `day`. On the next, `c` hands in.
fn clear_folders_on(course: &Course, day: usize) {
    course.git(&format!("rm -r {SCALE_FOLDER}"));
    course.commit_on(day);
    course.hand_in("c", RIGHT, day + 1);
}

#[test]
fn an_earlier_class_in_the_same_repository_takes_no_rank() {
    let course = with_a_class();
    clear_folders_on(&course, 4);
    course.hand_in("a", RIGHT, 6);
    assert_eq!(graded_ranks(&course), "2 1");
    assert_eq!(course.board("student"), "a c");
}

#[test]
fn an_earlier_class_that_has_results_stops_the_grading_until_the_course_says_when_it_begins() {
    let course = with_a_class();
    course.succeeds("grade");
    clear_folders_on(&course, 4);
    course
        .run("grade")
        .refused("`begins = 2020-01-04T12:00:00Z`");

    let settings = course.read("course.toml");
    course.write(
        "course.toml",
        format!("{settings}begins = 2020-01-04T12:00:00Z"),
    );
    assert_eq!(graded_ranks(&course), "1");
    course.write(
        "course.toml",
        format!("{settings}begins = 2020-01-01T00:00:00Z"),
    );
    assert_eq!(graded_ranks(&course), "1 2 3");
}

#[test]
fn folders_that_are_cleared_after_the_deadline_keep_their_ranks() {
    let course = with_a_class();
    clear_folders_on(&course, 11);
    assert_eq!(graded_ranks(&course), "1 2 null");
}

#[test]
fn folders_that_are_cleared_and_put_back_keep_their_ranks() {
    let course = with_a_class();
    clear_folders_on(&course, 4);
    course.git_on(6, "revert --no-edit HEAD~");
    assert_eq!(graded_ranks(&course), "1 2 3");
}

#[test]
fn equal_folders_of_two_students_with_one_name_that_are_cleared_together_raise_no_question() {
    let course = repository();
    course.submit_in("evening", "a", RIGHT);
    course.hand_in("a", RIGHT, 2);
    course.git("rm -r student-submissions");
    course.commit_on(12);
    assert_eq!(graded_ranks(&course), "1 1");
}

fn copy_a_to_the_evening(course: &Course) {
    course.submit_in("evening", "a", RIGHT);
}

fn delete_a(course: &Course) {
    course.git(&format!("rm -r {SCALE_FOLDER}/a"));
}

#[test]
fn a_move_may_take_two_commits_in_either_order() {
    for steps in [
        [copy_a_to_the_evening, delete_a],
        [delete_a, copy_a_to_the_evening],
    ] {
        let course = with_a_class();
        for step in steps {
            step(&course);
            course.commit_on(12);
            course.succeeds("grade");
        }
        assert_eq!(graded_ranks(&course), "1 1");
        assert_eq!(course.board("group"), "evening default");
    }
}

#[test]
fn a_changed_folder_in_another_group_among_others_work_needs_the_rosters_word() {
    for (roster, last_rows) in [
        (ONE_STUDENT, "default,b,1,64,64\nevening,a,1,64,64\n"),
        (TWO_STUDENTS, "evening,a,0,0,0\n"),
    ] {
        let course = repository();
        course.hand_in("a", RIGHT, 2);
        course.hand_in("b", RIGHT, 2);
        delete_a(&course);
        course.submit_in("evening", "a", "// another's");
        course.hand_in("b", TUNED, 12);
        course.run("grade").refused("the alias `default/a`");

        course.add_settings(roster);
        course.succeeds("grade");
        course.gradebook().assert_ends_with(last_rows);
    }
}

#[test]
fn a_move_over_several_days_needs_the_rosters_word() {
    for is_copied_first in [false, true] {
        let course = repository();
        course.hand_in("a", RIGHT, 2);
        if is_copied_first {
            copy_a_to_the_evening(&course);
            course.commit_on(11);
            assert_eq!(graded_ranks(&course), "1 null");
            course.hand_in("a", TUNED, 11);
        }
        delete_a(&course);
        course.commit_on(12);
        copy_a_to_the_evening(&course);
        course.commit_on(13);
        course.run("grade").refused("the alias `default/a`");

        for (answer, ranks, groups) in [
            (ONE_STUDENT, "1", "evening"),
            (TWO_STUDENTS, "1 null", "default evening"),
            ("begins = 2020-01-13T00:00:00Z", "null", "evening"),
            ("ignore = ['default']", "null", "evening"),
        ] {
            let clone = course.cloned();
            clone.add_settings(answer);
            assert_eq!(graded_ranks(&clone), ranks, "{answer}");
            assert_eq!(clone.board("group"), groups, "{answer}");
        }
    }
}

/// Commits, unless the course is not in a repository.
fn commit_if_in_git(course: &Course, day: usize) {
    if course.path(".git").exists() {
        course.commit_on(day);
    }
}

#[test]
fn a_folder_that_follows_a_deleted_one_of_its_name_needs_the_rosters_word_with_git_or_without() {
    let in_git = Course::new();
    in_git.git("init");
    for course in [in_git, Course::new()] {
        course.submit("a", RIGHT);
        commit_if_in_git(&course, 2);
        course.succeeds("grade");

        course.submit_in("evening", "b", RIGHT);
        course.remove(SCALE_FOLDER);
        commit_if_in_git(&course, 3);
        course.succeeds("grade");

        course.submit_in("evening", "a", TUNED);
        commit_if_in_git(&course, 4);
        course.run("grade").refused("the alias `default/a`");

        course.add_settings(ONE_STUDENT);
        assert_eq!(graded_ranks(&course), "1 2");
        assert_eq!(course.board("group"), "evening evening");
    }
}

#[test]
fn a_renamed_group_keeps_its_results_with_git_or_without() {
    for course in [repository(), Course::new()] {
        for (student, day) in [("b", 2), ("a", 3)] {
            course.submit(student, RIGHT);
            commit_if_in_git(&course, day);
            course.succeeds("grade");
        }

        course.rename("student-submissions/default", "student-submissions/morning");
        // The first time, the renaming is not committed yet.
        for _ in 0..2 {
            let printed = course.succeeds("grade");
            printed.out.assert_has("0 graded, 2 unchanged");
            assert_eq!(course.board("rank"), "2 1");
            assert_eq!(course.board("group"), "morning morning");
            commit_if_in_git(&course, 12);
        }
    }
}

#[test]
fn a_deleted_folder_follows_its_student_through_a_renamed_group_and_out_of_it() {
    let course = with_a_class();
    delete_a(&course);
    course.commit_on(4);
    course.git("mv student-submissions/default student-submissions/morning");
    course.commit_on(5);

    course.submit_in("morning", "a", WRONG);
    course.commit_on(6);
    course.git("rm -r student-submissions/morning/scale/a");
    course.submit_in("evening", "a", WRONG);
    course.commit_on(7);

    assert_eq!(graded_ranks(&course), "1 1");
    assert_eq!(course.board("group"), "evening morning");
}

#[test]
fn a_misspelt_name_that_is_put_right_costs_nobody_a_rank() {
    for is_graded_before in [false, true] {
        let course = repository();
        course.hand_in("example_niave", RIGHT, 2);
        course.hand_in("other", RIGHT, 3);
        if is_graded_before {
            course.succeeds("grade");
        }

        course.git(&format!("-C {SCALE_FOLDER} mv example_niave example_naive"));
        course.commit_on(12);
        assert_eq!(graded_ranks(&course), "1 2");
        assert_eq!(course.board("student"), "example_naive other");
    }
}

#[test]
fn a_renamed_spec_is_refused_until_its_ledger_follows() {
    let course = Course::new();
    for student in ["b", "a"] {
        course.submit(student, RIGHT);
        course.succeeds("grade");
    }

    course.remove("specs/scale.toml");
    course.write("specs/double.TOML", format!("folder = 'scale'\n{SCALE}"));
    let help = "move results/ledger/scale to results/ledger/double";
    course.run("grade").refused(help);
    course.run("report").refused(help);

    course.rename("results/ledger/scale", "results/ledger/double");
    assert_eq!(graded_ranks(&course), "2 1");
}

#[test]
fn a_renaming_may_take_several_commits() {
    let course = repository();
    course.hand_in("b", RIGHT, 2);
    course.hand_in("a", RIGHT, 3);

    // First the task's folder.
    course.set_spec(&format!("folder = '1_scale'\n{SCALE}"));
    course.commit_on(12);
    course.git("-C student-submissions/default mv scale 1_scale");
    course.commit_on(13);

    // Then the group.
    for student in ["a", "b"] {
        let file = format!("student-submissions/morning/1_scale/{student}/scale.cpp");
        course.write(file, scale_cpp(RIGHT));
    }
    course.commit_on(14);
    course.git("rm -r student-submissions/default");
    course.commit_on(15);

    assert_eq!(graded_ranks(&course), "2 1");
    assert_eq!(course.board("group"), "morning morning");
}
