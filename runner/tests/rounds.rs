//! How submissions share the machine: side by side for their cases, and in turns for their rounds.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::process::Command;

use serde_json::Value;

use crate::support::{
    Course, Json, Killed, RIGHT, Run, SCALE, SCALE_FOLDER, SYSTEM_CALLS, TUNED, Text, Variants,
    scale_cpp, scale_cu, scale_for_both,
};

/// A change that makes a source's interval wide, however steady the machine is.
const UNSTEADY: &str = "if (n == 100000 && calls == 3) usleep(20000);";

/// Grades with these options, and returns how many rounds each result has.
#[track_caller]
fn rounds_after(course: &Course, options: &str) -> Vec<usize> {
    let results = course.grade_with(options);
    let count_rounds = |result: &Value| result["samples"].items().len();
    results.items().iter().map(count_rounds).collect()
}

#[test]
fn only_those_too_close_to_a_neighbour_get_more_rounds() {
    let course = Course::new();
    course.write("course.toml", "rounds = 2\nmax_rounds = 4");
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(UNSTEADY));
    course.submit("a", UNSTEADY);
    course.submit("b", UNSTEADY);
    course.submit("c", "if (n == 100000 && calls > 1) usleep(200000);");
    course.submit_in("evening", "d", UNSTEADY);

    assert_eq!(rounds_after(&course, ""), [2, 4, 4, 2, 2]);
    assert_eq!(
        rounds_after(&course, "--again a --rounds 3"),
        [2, 3, 4, 2, 2]
    );
    // A recorded time is a neighbour too.
    assert_eq!(rounds_after(&course, "--again a"), [2, 4, 4, 2, 2]);

    course.write("course.toml", "max_rounds = 2");
    course.run("grade").refused("below `rounds`, which is 3");
}

#[test]
fn one_that_breaks_a_rule_is_nobodys_neighbour() {
    const PARALLEL: &str = "\n#pragma omp parallel\n{ asm volatile(\"\"); }\n";
    let course = Course::new();
    course.write("course.toml", "rounds = 2\nmax_rounds = 4");
    course.set_spec(&format!("{SCALE}[rules]\nrequire = ['openmp']"));
    course.submit("a", &format!("{PARALLEL}{UNSTEADY}"));
    course.submit("b", UNSTEADY);
    assert_eq!(rounds_after(&course, ""), [2, 0]);
}

#[test]
fn an_emulated_neighbour_leaves_no_worker_behind() {
    let course = Course::new();
    course.set_spec(&scale_for_both());
    course.submit_right(&["a", "c"]);
    course.write(format!("{SCALE_FOLDER}/b/scale.cu"), scale_cu(RIGHT));
    let results = course.grade_with("--device emulator");
    assert_eq!(results.column("verdict"), "passed passed passed");
}

const JOURNAL: &str = "results/.work/scale.journal";

/// The rounds in the journal, in the order in which they were run.
fn journalled_rounds(course: &Course) -> Vec<Value> {
    if !course.path(JOURNAL).exists() {
        return Vec::new();
    }
    let journal = course.read(JOURNAL);
    // The last line may not be whole yet.
    let lines = journal.lines().flat_map(str::parse::<Value>);
    lines.filter(|line| line["calls"].is_array()).collect()
}

#[test]
fn rounds_are_taken_in_turns_and_outlast_a_kill() {
    let course = Course::new();
    course.submit_right(&["a", "b", "c"]);
    let mut grade = course.runner("grade --rounds 9999").start();
    grade.wait_until(|| journalled_rounds(&course).len() >= 12);
    assert_eq!(grade.kill(), Killed::WhileRunning);

    let journalled = journalled_rounds(&course);
    for turn in journalled.chunks_exact(3) {
        let subjects: BTreeSet<_> = turn
            .iter()
            .map(|round| round["subject"].to_string())
            .collect();
        assert_eq!(subjects.len(), 3);
    }

    // The kill may have come within a character.
    let mut journal = fs::read(course.path(JOURNAL)).unwrap();
    journal.extend(b"\n{\"subject\":[\"\xd0");
    course.write(JOURNAL, journal);
    course.submit("b", TUNED);
    course.submit("A_newcomer", RIGHT);
    let results = course.grade_with("--rounds 5");

    // A round is known by the time of its warm-up.
    let keeps_four_rounds = |student: &str| {
        let warm_ups = results.item_with("student", student)["warm_ups"].items();
        let is_journalled =
            |time: &Value| journalled.iter().any(|round| round["calls"][0] == *time);
        warm_ups[..4].iter().all(is_journalled)
    };
    assert_eq!(["a", "b", "c"].map(keeps_four_rounds), [true, false, true]);
    assert_eq!(course.board("rounds"), "5 5 5 5");
    assert_eq!(course.board("rank"), "4 1 1 1");
    course.assert_absent(JOURNAL);
}

#[test]
fn a_failure_in_a_round_is_nobody_elses() {
    let course = Course::new();
    course.submit_right(&["a", "c", "e"]);
    course.submit("b", "if (n == 100000 && calls == 1) abort();");
    course.submit("d", "if (n == 100000 && calls == 4) y[7] = 0;");
    assert_eq!(
        course.grade_with("--rounds 2").column("verdict"),
        "passed run-failed passed test-failed passed"
    );
    assert_eq!(course.board("rounds"), "2 null 2 null 2");
}

/// Grades a variant that aborts only once, beside a right answer. Returns the variant's result.
#[track_caller]
fn grade_failing_once(variant: &str) -> Value {
    let course = Course::new();
    let pipe = course.outside("pipe");
    Command::new("mkfifo").arg(&pipe).succeeds();
    let mut writer = File::options().read(true).write(true).open(&pipe).unwrap();
    writer.write_all(b"x").unwrap();

    course.configure(&format!("sandbox.read = [{pipe:?}]"));
    course.write_variants(&format!("{SCALE_FOLDER}/a"), SYSTEM_CALLS);
    course.submit("b", RIGHT);
    let mut grade = course.runner("grade");
    grade
        .envs(SYSTEM_CALLS.choice(variant))
        .env(Variants::ARGUMENT, pipe);
    grade.json()["results"][0].take()
}

#[test]
fn a_case_that_fails_only_beside_others_warns() {
    grade_failing_once("aborts_once_in_a_case")
        .assert_found("passed", "crash")
        .saying("SIGABRT");
}

#[test]
fn a_round_gets_no_second_chance() {
    grade_failing_once("aborts_once_in_a_round")
        .assert_crashed()
        .saying("SIGABRT");
}

#[test]
fn a_warm_up_whose_inputs_are_too_large_to_keep_is_judged_like_any_call() {
    const LAST_VALUE: &str = "#include <vector>
        std::vector<float> Scale(const std::vector<float>& x) {
            static int timed_calls = 0;
            float last = x.back();
            if (x.size() > 1000 && ++timed_calls == 1) { IN_WARM_UP; }
            return {last};
        }";
    let spec = SCALE
        .edited(r#"y = { shape = ["n"] }"#, "y = { shape = [1] }")
        .edited("2 * x[i]", "x[n - 1]")
        .edited("n = 0", "n = 1")
        .edited("100000", "'2^27 + 5'");
    let course = Course::new();
    course.set_spec(&spec);
    for (student, statement) in [
        ("a", ""),
        ("b", "const_cast<float&>(x[x.size() - 2]) = 0"),
        ("c", "last += 1"),
    ] {
        let source = LAST_VALUE.edited("IN_WARM_UP", statement);
        course.write(format!("{SCALE_FOLDER}/{student}/scale.cpp"), source);
    }

    let results = course.grade();
    results[0].assert_passed();
    results[1]
        .assert_found("test-failed", "input-modified")
        .saying("x[134217731]");
    results[2].assert_wrong_values();
}

#[test]
fn each_of_several_like_tasks_is_judged_by_its_own_spec() {
    let course = Course::new();
    let tripled = SCALE.edited("2 * x", "3 * x");
    let tripled_and_lax = tripled.edited("1e-3", "2.5");
    for (task, spec) in [
        ("a", SCALE),
        ("b", SCALE),
        ("c", &tripled),
        ("d", &tripled_and_lax),
    ] {
        course.write(format!("specs/{task}.toml"), spec);
        let file = format!("student-submissions/default/{task}/doubles/scale.cpp");
        course.write(file, scale_cpp(RIGHT));
    }
    let results = course.grade_with("a b c d");
    assert_eq!(
        results.column("verdict"),
        "passed passed test-failed passed"
    );
}
