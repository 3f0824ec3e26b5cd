//! Traces made-up histories, with no git.

use std::collections::BTreeMap;
use std::path::Path;

use super::changes::walk_back;
use super::*;
use crate::course::hand_ins::course_facts::{CourseFacts, TaskPaths};
use crate::course::hand_ins::diffs::{Diff, FolderDiff};
use crate::course::names::NameFilter;
use crate::course::roster::Roster;
use crate::course::settings::Settings;

/// The folder of the groups. It need not exist.
const SUBMISSIONS: &str = "/no-such-course/student-submissions";

/// A commit that adds each folder written `+path=tree`, and deletes each written `-path=tree`.
fn diff(changes: &str) -> Diff {
    let mut diff = Diff::default();
    for change in changes.split_whitespace() {
        let (path, tree) = change[1..].split_once('=').unwrap();
        let mut folder = FolderDiff {
            path: Path::new(SUBMISSIONS).join(path),
            old_tree: None,
            new_tree: None,
            is_submodule: false,
        };
        if change.starts_with('+') {
            folder.new_tree = Some(tree.into());
        } else {
            folder.old_tree = Some(tree.into());
        }
        diff.folders.push(folder);
    }
    diff
}

/// Today's owners, as in `group/task/name@0` with the index of the first commit that is theirs.
/// A move that nothing proves adds a `?`.
fn trace(settings: &str, oldest_first: &[&str]) -> String {
    let settings: Settings = toml::from_str(settings).unwrap();
    let task = |name: &str| TaskPaths {
        name: name.into(),
        folder: name.into(),
        spec_file: None,
    };
    let course = CourseFacts {
        settings: &settings,
        roster: &Roster::new(&settings).unwrap(),
        names: &NameFilter::new(&settings).unwrap(),
        root: Path::new(SUBMISSIONS).parent().unwrap(),
        submissions_folder: SUBMISSIONS.into(),
        groups: Vec::new(),
        groups_in_use: Vec::new(),
        tasks: vec![task("gelu"), task("gemm")],
    };
    let layout = FolderLayout::of(&course).unwrap();
    let mut owners = OwnerTracker::new(layout, course.names, course.roster);

    let diffs = Vec::from_iter(oldest_first.iter().map(|changes| vec![diff(changes)]));
    owners.note_added_groups(&Vec::from_iter(diffs.iter().flatten()));
    let changes = BTreeMap::from_iter(walk_back(&diffs, &mut owners));

    let mut words = Vec::new();
    for (StudentTask { task, student }, changes) in changes {
        let group = student.group().unwrap();
        let first = changes[0].landing;
        words.push(format!("{group}/{task}/{}@{first}", student.name()));
    }
    words.join(" ") + &"?".repeat(owners.unproven_moves.len())
}

#[test]
fn a_folder_that_moves_to_another_group_keeps_its_arrival() {
    let history = ["+a/gelu/naive=x", "-a/gelu/naive=x +b/gelu/naive=y"];
    assert_eq!(trace("", &history), "b/gelu/naive@0");
}

#[test]
fn listed_namesakes_never_move() {
    let roster = "roster.naive = [{ group = 'a' }, { group = 'b' }]";
    let history = ["+a/gelu/naive=x", "-a/gelu/naive=x +b/gelu/naive=x"];
    assert_eq!(trace(roster, &history), "a/gelu/naive@0 b/gelu/naive@1");
}

#[test]
fn an_edited_move_among_the_work_of_others_is_unproven() {
    let history = [
        "+a/gelu/naive=x",
        "-a/gelu/naive=x +b/gelu/naive=y +b/gelu/tiled=z",
    ];
    assert_eq!(trace("", &history), "b/gelu/naive@0 b/gelu/tiled@1?");
}

#[test]
fn a_renamed_folder_is_the_same_student_only_after_a_typing_error() {
    let corrected = ["+a/gelu/niave=x", "-a/gelu/niave=x +a/gelu/naive=x"];
    assert_eq!(trace("", &corrected), "a/gelu/naive@0");

    let taken_over = ["+a/gelu/tiled=x", "-a/gelu/tiled=x +a/gelu/naive=x"];
    assert_eq!(trace("", &taken_over), "a/gelu/naive@1 a/gelu/tiled@0");
}

#[test]
fn a_folder_from_an_archive_or_another_task_arrives_when_it_is_moved() {
    let from_archive = ["+old/gelu/naive=x", "-old/gelu/naive=x +a/gelu/naive=x"];
    assert_eq!(trace("ignore = ['old']", &from_archive), "a/gelu/naive@1");

    let from_other_task = ["+a/gemm/naive=x", "-a/gemm/naive=x +a/gelu/naive=x"];
    assert_eq!(trace("", &from_other_task), "a/gelu/naive@1");
}

#[test]
fn a_renamed_group_takes_along_those_who_had_no_folder() {
    let history = [
        "+a=g +a/gelu/naive=x +a/gelu/tiled=y",
        "-a/gelu/tiled=y",
        "-a=h -a/gelu/naive=x +b=h +b/gelu/naive=x",
    ];
    assert_eq!(trace("", &history), "b/gelu/naive@0 b/gelu/tiled@0");
}

#[test]
fn a_group_that_was_added_whole_is_followed_to_its_copy() {
    let history = [
        "+a=g +a/gelu/naive=x +a/gelu/tiled=y",
        "+b=g +b/gelu/naive=x +b/gelu/tiled=y",
        "-a=g -a/gelu/naive=x -a/gelu/tiled=y",
    ];
    assert_eq!(trace("", &history), "b/gelu/naive@0 b/gelu/tiled@0");
}
