//! How submissions share the machine: side by side for their cases, and in turns for their rounds.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::support::{Course, SCALE, column, found, passed, scale_cpp, scale_cu};

/// Its interval is wide, however steady the machine is.
const UNSTEADY: &str = "if (n == 100000 && calls == 3) usleep(40000);";

fn rounds(course: &Course, options: &[&str]) -> Vec<usize> {
    let graded = course.json(&[&["grade"], options].concat());
    graded["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["samples"].as_array().unwrap().len())
        .collect()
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
    assert_eq!(
        rounds(&course, &["--again", "a", "--rounds", "3"]),
        [2, 3, 4, 2, 2]
    );
    assert_eq!(
        rounds(&course, &["--again", "a"]),
        [2, 4, 4, 2, 2],
        "a recorded time is a neighbour too"
    );
    course.write("course.toml", "max_rounds = 2");
    course.run(&["grade"]).refused("below `rounds`, which is 3");
}

#[test]
fn one_that_breaks_a_rule_is_nobodys_neighbour() {
    let course = Course::new();
    course.write("course.toml", "rounds = 2\nmax_rounds = 4");
    course.write(
        "specs/scale.toml",
        format!("{SCALE}[rules]\nrequire = ['openmp']"),
    );
    course.submit(
        "a",
        &format!(
            "\n#pragma omp parallel\n{{ omp_get_thread_num(); asm volatile(\"\"); }}\n{UNSTEADY}"
        ),
    );
    course.submit("b", UNSTEADY);
    assert_eq!(rounds(&course, &[]), [2, 0]);
}

#[test]
fn an_emulated_neighbour_leaves_no_worker_behind() {
    let course = Course::new();
    let entry = "[[entry]]\nfile = 'scale.cu'\nsignature = 'std::vector<float> Scale(const std::vector<float>& x)'\n";
    course.write("specs/scale.toml", format!("{SCALE}{entry}"));
    course.submit("a", "");
    course.write("student-submissions/default/scale/b/scale.cu", scale_cu(""));
    course.submit("c", "");
    let results = course.json(&["grade", "--device", "emulator"])["results"].take();
    assert_eq!(column(&results, "verdict"), "passed passed passed");
}

#[test]
fn rounds_are_taken_in_turns_and_outlast_a_kill() {
    let course = Course::new();
    ["a", "b", "c"]
        .into_iter()
        .for_each(|student| course.submit(student, ""));
    let mut grade = course.runner(&["grade", "--rounds", "9999"]);
    let mut child = grade
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let journal = course.root.join("results/.work/scale.journal");
    let read = || {
        let text = fs::read_to_string(&journal).unwrap_or_default();
        Vec::from_iter(
            text.lines()
                .flat_map(str::parse::<Value>)
                .filter(|line| line["calls"].is_array()),
        )
    };
    while read().len() < 12 {
        assert!(child.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let kept = read();
    for pass in kept.chunks_exact(3) {
        assert!(
            [(0, 1), (0, 2), (1, 2)]
                .iter()
                .all(|&(one, other)| pass[one]["subject"] != pass[other]["subject"])
        );
    }

    // The kill may have come within a character.
    fs::write(
        &journal,
        [
            fs::read(&journal).unwrap(),
            b"\n{\"subject\":[\"\xd0".to_vec(),
        ]
        .concat(),
    )
    .unwrap();
    course.submit("b", "// edited");
    course.submit("A_newcomer", "");
    let results = course.json(&["grade", "--rounds", "5"])["results"].take();
    let was_kept = |name: &str| {
        let result = results
            .as_array()
            .unwrap()
            .iter()
            .find(|result| result["student"] == name)
            .unwrap();
        (0..4).all(|round| {
            kept.iter()
                .any(|line| line["calls"][0] == result["warm_ups"][round])
        })
    };
    assert_eq!(["a", "b", "c"].map(was_kept), [true, false, true]);
    assert_eq!(
        [course.board("rounds"), course.board("rank")],
        ["5 5 5 5", "4 1 1 1"]
    );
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
    assert_eq!(
        column(&results, "verdict"),
        "passed run-failed passed test-failed passed"
    );
    assert_eq!(course.board("rounds"), "2 null 2 null 2");
}

#[test]
fn a_case_that_fails_only_in_company_warns_and_a_round_gets_no_second_chance() {
    for (size, verdict) in [(10, "passed"), (100_000, "run-failed")] {
        let course = Course::new();
        // Only the first call to look finds the pipe's one byte.
        let pipe = course.outside("pipe");
        assert!(
            Command::new("mkfifo")
                .arg(&pipe)
                .status()
                .unwrap()
                .success()
        );
        let mut writer = fs::File::options()
            .read(true)
            .write(true)
            .open(&pipe)
            .unwrap();
        writer.write_all(b"x").unwrap();
        course.write(
            "course.toml",
            format!("rounds = 1\nsandbox.read = [{pipe:?}]"),
        );
        course.submit(
            "a",
            &format!("char byte; if (n == {size} && read(open({pipe:?}, O_NONBLOCK), &byte, 1) == 1) abort();"),
        );
        course.submit("b", "");
        found(
            &course.json(&["grade"])["results"][0],
            verdict,
            "crash",
            "SIGABRT",
        );
    }
}

#[test]
fn a_warm_up_whose_inputs_are_too_large_to_keep_is_judged_like_any_call() {
    let course = Course::new();
    let spec = SCALE
        .replace("y = { shape = [\"n\"] }", "y = { shape = [1] }")
        .replace("100000", "'2^27 + 5'");
    course.write(
        "specs/scale.toml",
        spec.replace("2 * x[i]", "x[n - 1]")
            .replace("n = 0", "n = 1"),
    );
    for (student, change) in [
        ("a", ""),
        ("b", "const_cast<float&>(x[x.size() - 2]) = 0"),
        ("c", "last += 1"),
    ] {
        let source = format!(
            "#include <vector>\nstd::vector<float> Scale(const std::vector<float>& x) {{ static int calls; \
             float last = x.back(); if (x.size() > 1000 && !calls++) {{ {change}; }} return {{last}}; }}"
        );
        course.write(
            format!("student-submissions/default/scale/{student}/scale.cpp"),
            source,
        );
    }
    let results = course.json(&["grade", "--rounds", "1"])["results"].take();
    passed(&results[0]);
    found(&results[1], "test-failed", "input-modified", "x[134217731]");
    assert_eq!(results[2]["verdict"], "test-failed", "{results:#}");
}

#[test]
fn each_of_several_like_tasks_is_judged_by_its_own_spec() {
    let course = Course::new();
    let tripled = SCALE.replace("2 * x", "3 * x");
    let specs = [
        ("a", SCALE),
        ("b", SCALE),
        ("c", &tripled),
        ("d", &tripled.replace("1e-3", "2.5")),
    ];
    for (task, spec) in specs {
        course.write(format!("specs/{task}.toml"), spec);
        course.write(
            format!("student-submissions/default/{task}/doubles/scale.cpp"),
            scale_cpp(""),
        );
    }
    let results = course.json(&["grade", "--rounds", "1", "a", "b", "c", "d"])["results"].take();
    assert_eq!(
        column(&results, "verdict"),
        "passed passed test-failed passed"
    );
}
