//! One broken spec stops no other task, and no totals are written without it.

use crate::support::{Course, Json, RIGHT, SCALE, Text, scale_cpp};

/// A course with the sound task `scale`, and a task `other`, in the folder `2_other`, whose spec is
/// that of `scale` with `old` replaced by `new`. The student `a` has solved both.
fn course_with_other(old: &str, new: &str) -> Course {
    let course = Course::new();
    let spec = format!("folder = '2_other'\n{}", SCALE.edited(old, new));
    course.write("specs/other.toml", spec);
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    course.submit_right(&["a"]);
    let solution = "student-submissions/default/2_other/a/scale.cpp";
    course.write(solution, scale_cpp(RIGHT));
    course
}

fn with_a_syntax_error() -> Course {
    course_with_other("[inputs]", "[inputs")
}

#[test]
fn list_shows_the_other_tasks_and_the_error() {
    let course = with_a_syntax_error();
    let printed = course.run("list").refused("specs/other.toml");
    printed.out.assert_has("scale");

    let document = course.run("list --format json").exited(2).json();
    assert_eq!(document["tasks"].column("task"), "scale");
    assert_eq!(document["broken"].column("task"), "other");
    assert_eq!(document["error"]["file"], "specs/other.toml");
}

#[test]
fn commands_that_name_another_task_go_on() {
    let course = with_a_syntax_error();
    course.succeeds("show scale");
    course.succeeds("new scale --student b");
    course.succeeds("lint scale");
    course.outcome("check scale --student a").assert_passed();
    course.run("show 2_other/").refused("specs/other.toml");
}

#[test]
fn grade_records_the_sound_tasks_and_writes_no_totals_until_the_spec_is_fixed() {
    let course = with_a_syntax_error();
    let document = course.run("grade --format json").exited(2).json();
    assert_eq!(document["broken"].column("task"), "other");
    document["results"].column("student").assert_has("a");

    let printed = course.succeeds("grade scale");
    printed.out.assert_has("2 unchanged");
    printed
        .err
        .assert_has("the tables are not rewritten while the spec of `other` is broken");
    course.assert_absent("results/README.md");
    for report in [
        "report",
        "report --format site",
        "report scale --write-tables",
    ] {
        course.run(report).refused("specs/other.toml");
    }

    course.write("specs/other.toml", format!("folder = '2_other'\n{SCALE}"));
    course.succeeds("grade").out.assert_has("2 unchanged");
    course.read("results/README.md").assert_has("other");
}

#[test]
fn a_fault_that_shows_only_when_the_reference_runs_stops_no_other_task() {
    // `other` comes first, by the number of its folder.
    let course = course_with_other("2 * x[i]", "sqrt(-x[i])");

    let linted = course.run("lint").refused("the formula gives NaN");
    linted.out.assert_has("1 sound, 0 faulty");

    let graded = course.run("grade").refused("the formula gives NaN");
    graded.out.assert_has("2 graded");
    course.assert_absent("results/README.md");
}

#[test]
fn two_tasks_in_one_folder_stop_only_each_other() {
    let course = course_with_other("Scale", "Scale");
    course.write("specs/third.toml", course.read("specs/other.toml"));
    let printed = course.run("list").refused("share the folder `2_other`");
    printed.out.assert_has("scale");
    course.run("grade third").refused("share the folder");
}

#[test]
fn a_pull_request_is_stopped_only_by_the_spec_of_a_task_that_it_hands_in() {
    let course = with_a_syntax_error();
    course.git("init --initial-branch=base");
    course.commit_on(1);
    course.git("checkout -b change");

    course.submit_right(&["b"]);
    course.commit_on(2);
    course.succeeds("pr --base base --quick");

    let solution = "student-submissions/default/2_other/b/scale.cpp";
    course.write(solution, scale_cpp(RIGHT));
    course.commit_on(3);
    course
        .run("pr --base base --quick")
        .refused("specs/other.toml");
}
