//! Functions on device memory, with host loops for kernels and a driver to match.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Course, found, passed, run};

pub const SPLIT: &str = include_str!("fixtures/split.toml");

pub fn check_with(course: &Course, source: &str, variables: &[(&str, &str)]) -> Value {
    course.write("work/solution.cu", source);
    run(course
        .with_driver(&["check", "task", "work", "--format", "json"])
        .envs(variables.iter().copied()))
    .result()
}

pub fn split(change: &str) -> String {
    include_str!("fixtures/split.cu").replace("// CHANGE", change)
}

#[test]
fn each_fault_on_device_memory_is_named_whoever_holds_it() {
    let course = Course::with_spec(SPLIT);
    for variables in [&[][..], &[("CUDA_EXAMPLE_NO_SHARING", "1")]] {
        let check = |source: &str| check_with(&course, source, variables);
        passed(&check(&split("")));
        for (change, verdict, kind, words) in [
            (
                "return;",
                "test-failed",
                "unwritten",
                "`sum` was never written",
            ),
            (
                "tally[n] = 0;",
                "run-failed",
                "out-of-bounds",
                "past the end of `tally`: to element 10, and it has 10",
            ),
            (
                "const_cast<int*>(x)[-3] = 0;",
                "run-failed",
                "out-of-bounds",
                "before the start of `x`: to element -3",
            ),
            (
                "if (n) const_cast<int*>(x)[2] = 0;",
                "test-failed",
                "input-modified",
                "first at x[2]",
            ),
            (
                "if (n) ++tally[4];",
                "test-failed",
                "wrong-values",
                "the first, tally[4]",
            ),
            ("if (n) y[1] = y[n];", "test-failed", "unwritten", "y[1]"),
        ] {
            found(&check(&split(change)), verdict, kind, words);
        }
    }
}

#[test]
fn a_size_follows_the_device_and_its_label_does_not() {
    // The stand-in has 6 multiprocessors of 6 threads.
    let result = check_with(
        &Course::with_spec(SPLIT),
        &split("if (n == 37) ++total;"),
        &[],
    );
    assert_eq!(
        found(&result, "test-failed", "wrong-values", "sum")["case"],
        "n=resident_threads+1"
    );
}

#[test]
fn a_wrong_value_that_nothing_explains_points_to_the_sanitizer() {
    let result = check_with(&Course::with_spec(SPLIT), &split("if (n) ++tally[4];"), &[]);
    assert!(
        found(&result, "test-failed", "wrong-values", "tally[4]")["help"]
            .to_string()
            .contains("--sanitize")
    );
}

#[test]
fn without_a_watcher_the_first_case_names_an_unread_error_too() {
    // Neither CUPTI nor the real runtime starts on the stand-in.
    let result = check_with(
        &Course::with_spec(SPLIT),
        &split("cudaFree(0); if (n) ++tally[4];"),
        &[],
    );
    assert_eq!(
        found(
            &result,
            "test-failed",
            "wrong-values",
            "an error that the code never read"
        )["case"],
        "n=10"
    );
    assert!(result["findings"][1].is_null(), "{result:#}");
}

const SCAN: &str = "
template <typename Integer>
void scan(const Integer* in, Integer* inclusive, Integer* exclusive, size_t N) {
    unsigned long long sums[2] = {};
    for (size_t i = 0; i < 2 * N; ++i) {
        exclusive[i] = sums[i % 2] + (i % 2 ? 17 : 13);
        inclusive[i] = sums[i % 2] += in[i];
    }
}";

#[test]
fn one_template_is_checked_in_every_type_to_the_last_bit() {
    let course =
        Course::with_spec(&include_str!("../../specs/tuple_scan.toml").replace("2^26", "2^12"));
    passed(&check_with(&course, SCAN, &[]));
    let habits = format!(
        "#define N 1024\n{}\n#define T int",
        SCAN.replace('N', "n")
            .replace("Integer>", "Integer, int = 0>")
    );
    passed(&check_with(&course, &habits, &[]));
    let rounded = check_with(
        &course,
        &SCAN.replace("in[i];", "Integer(double(in[i] / 2)) * 2 + in[i] % 2;"),
        &[],
    );
    let finding = found(&rounded, "test-failed", "wrong-values", "must be exact");
    let cases = finding["also"]
        .as_array()
        .unwrap()
        .iter()
        .chain([&finding["case"]]);
    let types =
        BTreeSet::from_iter(cases.map(|case| case.as_str().unwrap().split(' ').next().unwrap()));
    assert_eq!(types, BTreeSet::from(["T=i64", "T=u64"]));
    found(
        &check_with(&course, &SCAN.replace("size_t N", "int N"), &[]),
        "build-failed",
        "missing-entry",
        "template",
    );
    let broken = check_with(&course, &SCAN.replace("in[i];", "in[i].x;"), &[]);
    assert_eq!(
        found(&broken, "build-failed", "compile-error", "solution.cu")["line"],
        7
    );
}

#[test]
fn an_unranked_task_is_scored_by_rank_alone() {
    let course = Course::with_spec(&format!("ranked = false\n{SPLIT}"));
    course.write("course.toml", "tasks = ['task']");
    course.write(
        "student-submissions/default/task/example_naive/solution.cu",
        split(""),
    );
    course.write(
        "student-submissions/default/task/example_careless/solution.cu",
        split("if (n == 5000) return;"),
    );
    assert_eq!(run(&mut course.with_driver(&["grade"])).status, 0);
    let tables = course.read("results/README.md");
    for part in [
        "|example_naive|PASSED|1|",
        "|example_careless|TEST FAILED|-|",
        "Maximum Score: 32",
    ] {
        assert!(tables.contains(part), "{part} in {tables}");
    }

    course.write("course.toml", "threads = 999");
    let is_provisional = |words: &[&str]| {
        run(&mut course.with_driver(words))
            .out
            .contains("Provisional")
    };
    assert_eq!(
        [&["grade"][..], &["grade", "--retime"], &["grade"]].map(is_provisional),
        [true, false, false]
    );
}
