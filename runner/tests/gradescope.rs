//! `check --format gradescope`, and the autograder's zip.

use std::fs::File;
use std::process::Command;

use serde_json::Value;
use zip::ZipArchive;

use crate::support::{Course, Json, RIGHT, Run, SCALE, Text, UNCOMPILABLE, gxx_that, scale_cpp};

const CHECK: &str = "check scale work --format gradescope";
const WRONG_WHEN_LARGE: &str = "if (n > 100) puts(\"<b>\\x1b[2J\"), fflush(stdout), abort();";

/// A course in which `n=10` earns 2 points, and `n=1000` earns 3 with these further `keys`.
fn course_with_points(keys: &str) -> Course {
    let course = Course::new();
    let cases = format!(
        "points = 2\nsizes = {{ n = 10 }}\n[[cases]]\n{keys}\npoints = 3\nsizes = {{ n = 1000 }}"
    );
    course.set_spec(&SCALE.edited("sizes = { n = [10, 1000] }", &cases));
    course
}

#[track_caller]
fn results(course: &Course, source: &str, status: i32) -> Value {
    course.write("work/scale.cpp", source);
    parsed(&course.run(CHECK).exited(status).out)
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn each_case_is_a_test_and_output_stays_text() {
    let course = course_with_points("");
    let results = results(&course, &scale_cpp(WRONG_WHEN_LARGE), 1);
    assert_eq!(results["score"].number(), 2.0);
    let tests = &results["tests"];
    tests.column("name").assert_starts_with("n=10 n=1000");
    tests.column("score").assert_starts_with("2.0 0.0");
    tests.column("max_score").assert_starts_with("2.0 3.0");
    tests.column("status").assert_starts_with("passed failed");
    tests.column("visibility").assert_lacks("after_published");

    assert_eq!(results["output_format"], "text");
    assert_eq!(results["test_output_format"], "text");
    tests[1]["output"]
        .text()
        .assert_has(r"<b>\u{1b}[2J")
        .assert_has("repeat: runner check scale --case 'n=1000' --seed");
}

#[test]
fn what_a_student_sees_is_the_same_whether_a_hidden_case_passes_or_fails() {
    let course = course_with_points("hidden = true\nname = 'secret'");
    let visible = |change, status, score| {
        let results = results(&course, &scale_cpp(change), status);
        assert_eq!(results["score"].number(), score);
        assert_eq!(results["tests"][1]["visibility"], "after_published");
        let whole = results.to_string();
        whole.assert_lacks("secret").assert_lacks("n=1000\"");
        whole.assert_lacks("<b>").assert_lacks("leaderboard");

        let mut tests = results["tests"].items().to_vec();
        tests.retain(|test| test["visibility"] == "visible");
        (results["output"].clone(), tests)
    };
    assert_eq!(visible(RIGHT, 0, 5.0), visible(WRONG_WHEN_LARGE, 1, 2.0));
    course.run(&format!("{CHECK} --hidden")).refused("--hidden");
}

#[test]
fn a_task_with_no_points_gives_one_for_a_pass_and_shows_a_failed_build() {
    let course = Course::new();
    let passed = results(&course, &scale_cpp(RIGHT), 0);
    assert_eq!(passed["score"].number(), 1.0);
    assert_eq!(passed["leaderboard"].column("order"), "asc");
    assert!(passed["leaderboard"][0]["value"].number() > 0.0);

    let failed = results(&course, UNCOMPILABLE, 1);
    assert_eq!(failed["score"].number(), 0.0);
    failed["tests"].column("status").assert_lacks("passed");
    failed["leaderboard"].assert_null();
    failed["output"]
        .text()
        .assert_has("scale.cpp:2")
        .assert_has("'not_declared' was not declared");
}

#[test]
fn a_fault_of_the_machine_or_of_the_spec_gives_no_score() {
    let course = course_with_points("");
    course.write("work/scale.cpp", course.uncached_source(RIGHT));
    let mut check = course.runner(CHECK);
    check.envs(gxx_that("*-shared*", "kill -KILL $$"));
    let of_machine = check.run().exited(3);

    course.set_spec(&SCALE.edited("n = 0", "n = 'secret'"));
    let of_spec = course.run(CHECK).exited(2);
    of_spec.err.assert_has("secret");

    for printed in [of_machine, of_spec] {
        printed.out.assert_lacks("secret");
        let results = parsed(&printed.out);
        results["output"].text().assert_starts_with("NOT GRADED");
        results["score"].assert_null();
        results["tests"].assert_null();
    }
    course
        .run("list --format gradescope")
        .refused("only `check`");
}

#[test]
fn points_that_could_not_be_checked_say_so_and_a_broken_rule_costs_all() {
    let course = course_with_points("hidden = true");
    course.succeeds("handout ../public");
    course.write("work/scale.cpp", scale_cpp(RIGHT));
    let printed = course.succeeds(&format!("{CHECK} --quick --course ../public"));
    let tests = &parsed(&printed.out)["tests"];
    assert_eq!(
        tests.column("name"),
        "n=10 n=0 (advisory) hidden cases (not checked)"
    );
    tests[2]["output"].text().assert_has("nor refuse");

    let spec = course.read("specs/scale.toml");
    course.set_spec(&format!("{spec}\n[rules]\nrequire = ['openmp']"));
    let broken = results(&course, &scale_cpp(RIGHT), 1);
    assert_eq!(broken["score"].number(), 0.0);
    broken["tests"].column("status").assert_lacks("passed");
    broken["output"].text().assert_has("OpenMP");
}

#[test]
fn an_upload_may_be_nested_and_renamed() {
    let course = course_with_points("");
    course.write("work/lab 1/scale (2).cpp", scale_cpp(RIGHT));
    course.write("work/__MACOSX/lab 1/._scale (2).cpp", "");
    let results = parsed(&course.succeeds(CHECK).out);
    assert_eq!(results["score"].number(), 5.0);
    results["output"].text().assert_has("scale (2).cpp");
}

/// Writes the autograder of `scale`, and unpacks it into the folder `source` beside the course.
fn unpack_autograder(course: &Course) -> ZipArchive<File> {
    course.succeeds("handout --gradescope scale");
    let file = File::open(course.path("scale-autograder.zip")).unwrap();
    let mut zip = ZipArchive::new(file).unwrap();
    zip.extract(course.outside("source")).unwrap();
    zip
}

#[test]
fn the_zip_has_both_scripts_and_a_course_with_only_its_task() {
    let course = course_with_points("hidden = true");
    course.add_settings("roster.example_naive.logins = ['naive']");
    course.write("specs/other.toml", SCALE);
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    let mut zip = unpack_autograder(&course);

    let mut names = Vec::new();
    for index in 0..zip.len() {
        let file = zip.by_index(index).unwrap();
        let mode = file.unix_mode().unwrap() & 0o777;
        names.push(format!(
            "{mode:o} {}",
            file.enclosed_name().unwrap().display()
        ));
    }
    insta::assert_snapshot!(names.join("\n"), @r"
    755 run_autograder
    755 runner
    755 setup.sh
    644 course/course.toml
    644 course/kernels/scale/ref/scale.cpp
    644 course/specs/scale.toml
    644 task.sh
    ");
    course
        .read("../source/course/course.toml")
        .assert_lacks("example_naive");

    // This is the check that setup.sh makes, with the variables that it has.
    let script =
        r#". ../task.sh && "$0" check --format gradescope "${options[@]}" "$task" "$trial""#;
    let mut trial = course.unseeded_runner("").under(&["bash", "-c", script]);
    let printed = trial
        .current_dir(course.outside("source/course"))
        .succeeds();
    assert_eq!(parsed(&printed.out)["score"].number(), 5.0);
}

#[test]
fn an_autograder_replaces_only_an_autograder_and_stays_out_of_the_handout() {
    let course = course_with_points("");
    for _ in 0..2 {
        let written = course.json("handout --gradescope scale ../lab.zip");
        assert_eq!(written["max_points"].number(), 5.0);
    }
    course.write("../lab.zip", "ours");
    course
        .run("handout --gradescope scale ../lab.zip")
        .refused("which the runner did not write");

    course.succeeds("handout ../public");
    course
        .run("handout --gradescope scale ../public/zips")
        .refused("the students' handout");
}

#[test]
fn a_python_task_keeps_its_promised_packages_and_loses_the_courses_interpreter() {
    let course = Course::none();
    course.configure("python = { interpreter = '.venv/bin/python', packages = ['pycuda'] }");
    course.succeeds("handout --gradescope layernorm_pycuda ../lab.zip");
    let mut zip = ZipArchive::new(File::open(course.outside("lab.zip")).unwrap()).unwrap();
    zip.extract(course.outside("source")).unwrap();

    course
        .read("../source/course/course.toml")
        .assert_has("pycuda\"]")
        .assert_lacks(".venv");
    course
        .read("../source/task.sh")
        .assert_has("needs_toolkit=(true)")
        .assert_has("python3-pip");
}

#[test]
#[ignore = "needs shellcheck"]
fn with_tools_the_autograders_scripts_pass_shellcheck() {
    let course = Course::new();
    unpack_autograder(&course);
    Command::new("shellcheck")
        .args(["setup.sh", "run_autograder"])
        .current_dir(course.outside("source"))
        .succeeds();
}
