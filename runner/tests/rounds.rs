//! How submissions share the machine: side by side for their cases, and in turns for their rounds.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::support::{Course, column};

/// Its interval is wide, however steady the machine is.
const UNSTEADY: &str = "if (n == 100000 && calls == 3) usleep(40000);";

fn rounds(course: &Course, options: &[&str]) -> Vec<usize> {
    let graded = course.json(&[&["grade"], options].concat());
    graded["results"].as_array().unwrap().iter().map(|it| it["samples"].as_array().unwrap().len()).collect()
}

#[test]
fn only_those_too_close_to_a_neighbour_get_more_rounds() {
    let course = Course::new();
    course.write("course.toml", "rounds = 2\nmax_rounds = 4");
    course.submit("a", UNSTEADY);
    course.submit("b", UNSTEADY);
    course.submit("c", "if (n == 100000 && calls > 1) usleep(400000);");
    let source = course.read("student-submissions/default/scale/a/scale.cpp");
    course.write("kernels/scale/ref/scale.cpp", &source);
    course.write("student-submissions/evening/scale/d/scale.cpp", &source);
    assert_eq!(rounds(&course, &[]), [2, 4, 4, 2, 2]);
    assert_eq!(rounds(&course, &["--again", "a", "--rounds", "3"]), [2, 3, 4, 2, 2]);
    assert_eq!(rounds(&course, &["--again", "a"]), [2, 4, 4, 2, 2], "a recorded time is a neighbour too");
}

#[test]
fn rounds_are_taken_in_turns_and_outlast_a_kill() {
    let course = Course::new();
    ["a", "b", "c"].into_iter().for_each(|student| course.submit(student, ""));
    let mut grade = course.runner(&["grade", "--rounds", "9999"]);
    let mut child = grade.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let journal = course.root.join("results/.work/scale.rounds");
    let read =
        || Vec::<Value>::from_iter(fs::read_to_string(&journal).unwrap_or_default().lines().flat_map(str::parse));
    while read().len() < 6 {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let kept = read();
    for pass in kept.chunks_exact(3) {
        assert!([(0, 1), (0, 2), (1, 2)].iter().all(|&(one, other)| pass[one]["subject"] != pass[other]["subject"]));
    }

    course.submit("b", "// edited");
    let results = course.json(&["grade", "--rounds", "3"])["results"].take();
    let was_kept = |at: usize| results[at]["warm_ups"][0] == kept[at]["calls"][0];
    assert_eq!([0, 1, 2].map(was_kept), [true, false, true]);
    assert_eq!(course.board("rounds"), "3 3 3");
    assert!(!journal.exists());
}

#[test]
fn a_failure_in_a_round_is_nobody_elses() {
    let course = Course::new();
    for (student, change) in [
        ("a", ""),
        ("b", "if (n == 100000 && calls == 1) abort();"),
        ("c", ""),
        ("d", "if (n == 100000 && calls == 4) y[7] = 0;"),
        ("e", ""),
    ] {
        course.submit(student, change);
    }
    let results = course.json(&["grade", "--rounds", "2"])["results"].take();
    assert_eq!(column(&results, "verdict"), "passed run-failed passed test-failed passed");
    assert_eq!(course.board("rounds"), "2 null 2 null 2");
}
