//! `runner collect --repositories`, on repositories that are folders beside the course.

use super::setup::{DEADLINE, course, files_under, handed_in, right, scores, spec, wrong};
use crate::support::{Course, Json, Text};

const COLLECT: &str = "collect --repositories";

/// A student's repository, which the roster of `course` lists under `name`.
fn repository(course: &Course, name: &str) -> Course {
    let repository = Course::none();
    repository.git("init -b work");
    let path = repository.root.display();
    course.add_settings(&format!("roster.{name}.repository = '{path}'"));
    repository
}

fn commit(repository: &Course, path: &str, text: String, day: usize) {
    repository.write(path, text);
    repository.commit_on(day);
}

#[test]
fn what_stood_at_the_deadline_counts_and_an_unreachable_repository_stops_nobody() {
    let course = course(DEADLINE);
    let amy = repository(&course, "amy");
    commit(&amy, "scale.cpp", right(), 5);
    commit(&amy, "scale.cpp", wrong(), 15);
    let bob = repository(&course, "bob");
    commit(&bob, "labs/scale/scale.cpp", right(), 12);
    let _empty = repository(&course, "cat");
    course.add_settings("roster.dan.repository = '../no such folder'");

    let printed = course.run(COLLECT).exited(1);
    printed
        .out
        .assert_has("4 students, 2 new, 1 with nothing handed in, 1 refused; 2 late");
    printed
        .out
        .assert_has("dan: REFUSED, since the repository cannot be read");
    printed
        .err
        .assert_has("in 1 of the repositories, work on `scale` is on time only by");
    assert_eq!(handed_in(&course), ["amy/scale.cpp", "bob/scale.cpp"]);

    let before = files_under(&course.root);
    course.run(COLLECT).exited(1).out.assert_has("2 unchanged");
    assert!(files_under(&course.root) == before);

    course.commit_on(20);
    let clone = course.cloned();
    clone.grade();
    assert_eq!(scores(&clone), "amy=5 bob=0");
}

#[test]
fn no_commit_can_be_dated_back_past_a_collection_that_lacked_it() {
    let course = course(DEADLINE);
    let amy = repository(&course, "amy");
    commit(&amy, "scale.cpp", wrong(), 5);
    let bob = repository(&course, "bob");
    let cat = repository(&course, "cat");
    commit(&cat, "scale.cpp", right(), 5);
    course.succeeds(COLLECT);
    course.commit_on(11);

    commit(&amy, "scale.cpp", right(), 6);
    commit(&bob, "scale.cpp", right(), 6);
    cat.write("scale.cpp", wrong());
    cat.git_on(4, "commit --all --amend -m 'Another history'");
    let clone = course.cloned();
    let students = &clone.json(COLLECT)["tasks"][0]["students"];
    assert_eq!(students.column("late"), "true true true");
    clone.grade();
    assert_eq!(scores(&clone), "amy=0 bob=0 cat=5");
}

#[test]
fn a_source_that_two_tasks_share_must_be_in_its_task_s_folder_or_repository() {
    let course = course("");
    course.write("specs/second.toml", spec());
    let amy = repository(&course, "amy");
    commit(&amy, "second/scale.cpp", right(), 2);
    commit(&amy, "scale.cpp", right(), 3);
    let bob = Course::none();
    bob.git("init");
    commit(&bob, "scale.cpp", right(), 2);
    course.link(course.outside("bob-scale"), &bob.root);
    course.add_settings("roster.bob.repository = '../bob-{task}'");

    let printed = course.succeeds(&format!("{COLLECT} scale")).out;
    printed.assert_has("amy: `scale.cpp` is left out: it must be in a folder named after its task");
    assert_eq!(handed_in(&course), ["bob/scale.cpp"]);
    course.run(&format!("{COLLECT} second")).exited(1);
    course.read("student-submissions/default/second/amy/scale.cpp");
}

#[test]
fn neither_an_address_nor_a_repository_runs_a_command() {
    let course = course("");
    let mark = course.outside("ran");
    let touch = format!("touch {}", mark.display());
    let amy = repository(&course, "amy");
    amy.write(".gitattributes", "* filter=mine\n");
    amy.link("secret.h", course.path("course.toml"));
    commit(&amy, "scale.cpp", right(), 2);
    for key in [
        "uploadpack.packObjectsHook",
        "core.fsmonitor",
        "filter.mine.smudge",
    ] {
        amy.git(&format!("config {key} '{touch}'"));
    }
    course.add_settings(&format!(
        "roster.bob.repository = 'ext::{touch}'\nroster.cat.repository = '--upload-pack={touch}'"
    ));

    let mut collect = course.runner(COLLECT);
    collect.env("GIT_ALLOW_PROTOCOL", "ext:file");
    let printed = crate::support::Run::run(&mut collect).exited(1).out;
    printed.assert_has("1 new, 2 refused");
    printed.assert_has("amy: `secret.h` is left out: it is a link");
    assert_eq!(handed_in(&course), ["amy/scale.cpp"]);
    assert!(!mark.exists());
}

#[test]
fn a_renamed_source_and_a_branch_that_head_does_not_name_are_found() {
    let course = course("");
    let amy = repository(&course, "amy");
    commit(&amy, "scale/mine.cpp", right(), 2);
    let bob = repository(&course, "bob");
    commit(&bob, "scale.cpp", right(), 2);
    bob.git("branch main");
    bob.git("symbolic-ref HEAD refs/heads/master");

    let printed = course.succeeds(COLLECT).out;
    printed.assert_has("amy: `mine.cpp` is taken as `scale.cpp`");
    assert_eq!(handed_in(&course), ["amy/scale.cpp", "bob/scale.cpp"]);
}
