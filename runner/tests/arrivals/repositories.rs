//! Repositories that are unusual, incomplete or damaged.

use std::fs::{self, File};
use std::process::Command;

use super::setup::{add_back_dated_topic, graded_ranks, repository};
use crate::support::{Course, RIGHT, Run, SCALE_FOLDER, WRONG, scale_cpp};

#[test]
fn a_submodule_arrives_with_the_commit_that_names_it() {
    const SUBMODULE: &str = "-c protocol.file.allow=always submodule";
    let students = Course::none();
    students.git("init -b main");
    students.write("scale.cpp", scale_cpp(RIGHT));
    students.commit_on(1);

    let course = repository();
    course.hand_in("b", RIGHT, 2);
    let address = students.root.display();
    course.git(&format!("{SUBMODULE} add '{address}' {SCALE_FOLDER}/a"));
    course.commit_on(3);
    course.hand_in("c", RIGHT, 4);

    students.write("scale.cpp", scale_cpp(WRONG));
    students.commit_on(1);
    course.git(&format!("{SUBMODULE} update --remote"));
    course.commit_on(12);

    let clone = course.cloned();
    clone.run("grade").refused("git submodule update --init");
    clone.git(&format!("{SUBMODULE} update --init"));
    clone.git(&format!("-C {SCALE_FOLDER}/a switch --detach HEAD~"));
    clone.run("grade").refused("is not at the commit");
    clone.git(&format!("{SUBMODULE} update"));
    assert_eq!(graded_ranks(&clone), "2 1 3");
    assert_eq!(clone.board("verdict"), "passed passed passed");
}

#[test]
fn a_repository_that_a_student_adds_by_mistake_stops_nobody_elses_grading() {
    let course = repository();
    course.submit("a", RIGHT);
    for command in ["init", "add .", "commit -m 'A change'"] {
        course.git(&format!("-C {SCALE_FOLDER}/a {command}"));
    }
    course.hand_in("b", RIGHT, 2);

    let clone = course.cloned();
    assert_eq!(graded_ranks(&clone), "null 1");
    assert_eq!(clone.board("verdict"), "build-failed passed");
    assert_eq!(clone.board("late"), "false false");
}

#[test]
fn the_submissions_may_move_or_have_a_repository_of_their_own() {
    let course = repository();
    course.hand_in("b", RIGHT, 2);
    course.hand_in("a", RIGHT, 3);

    let staff = Course::new();
    staff.write("course.toml", course.read("course.toml"));
    let submissions = course.path("student-submissions");
    staff.add_settings(&format!("submissions = {submissions:?}"));
    assert_eq!(graded_ranks(&staff), "2 1");

    course.git("mv student-submissions hand-ins");
    course.add_settings("submissions = 'hand-ins'");
    course.commit_on(12);
    assert_eq!(graded_ranks(&course), "2 1");
}

#[test]
fn a_checkout_that_cannot_give_the_order_records_nothing() {
    let course = repository();
    course.hand_in("b", RIGHT, 2);
    add_back_dated_topic(&course, "a");

    let grade_with_path = |path: &str| course.runner("grade").env("PATH", path).run();
    let failing_git = "echo 'fatal: detected dubious ownership' >&2; exit 128";
    grade_with_path(&course.path_with("git", failing_git)).blamed_machine("dubious ownership");
    grade_with_path("/nowhere").blamed_machine("cannot run git");

    let shallow = Course::none();
    let address = course.root.display();
    shallow.git(&format!("clone --depth=1 'file://{address}' ."));
    shallow.run("grade").refused("git fetch --unshallow");
    shallow.assert_absent("results/ledger");

    for switch in ["switch --detach topic", "switch --no-guess topic"] {
        course.git(switch);
        course.run("grade").refused("has not reached `main`");
    }
    course.assert_absent("results/ledger");

    course.add_settings("branch = 'topic'");
    assert_eq!(graded_ranks(&course), "2 1");
}

fn delete_object(course: &Course, name: &str) {
    let id = course.git(&format!("rev-parse {name}"));
    let (folder, file) = id.trim().split_at(2);
    course.remove(format!(".git/objects/{folder}/{file}"));
}

#[test]
fn a_damaged_repository_is_not_taken_for_an_empty_one() {
    let damages: [fn(&Course); 3] = [
        |course| delete_object(course, "HEAD"),
        |course| delete_object(course, &format!("HEAD:{SCALE_FOLDER}")),
        |course| fs::write(course.path(".git/refs/heads/main"), "").unwrap(),
    ];
    for damage in damages {
        let course = repository();
        course.hand_in("a", RIGHT, 2);
        damage(&course);
        course.run("grade").blamed_machine("git failed");
        course.assert_absent("results/ledger");
    }
}

fn add_empty_commits(course: &Course, count: usize) {
    let commit = "commit refs/heads/main\n\
        committer example <example@example.com> 1578139200 +0000\n\
        data 0\n";
    let script = format!(
        "{commit}from refs/heads/main^0\n{}",
        commit.repeat(count - 1)
    );
    let script = course.write(course.outside("commits"), script);
    Command::new("git")
        .args(["fast-import", "--quiet"])
        .current_dir(&course.root)
        .stdin(File::open(script).unwrap())
        .succeeds();
}

#[test]
fn a_long_history_is_kept_in_the_cache_and_read_again_if_that_is_damaged() {
    let course = repository();
    course.hand_in("b", RIGHT, 2);
    course.hand_in("a", RIGHT, 3);
    add_empty_commits(&course, 1001);

    let cache = course.outside("cache");
    for _ in 0..2 {
        course
            .runner("grade")
            .env("RUNNER_CACHE", &cache)
            .succeeds();
        assert_eq!(course.board("rank"), "2 1");

        // If this were believed, the students would change places.
        let mut cached_files = fs::read_dir(cache.join("git-differences")).unwrap();
        let cached = cached_files.next().unwrap().unwrap().path();
        let swapped = course
            .read(&cached)
            .replace("scale/a", "scale/?")
            .replace("scale/b", "scale/a")
            .replace("scale/?", "scale/b");
        course.write(cached, swapped);
        course.remove("results");
    }
}
