//! The ways in which other graders have been fooled, or have failed right code. gpu_fair_play.rs has those that need a GPU.

use serde_json::Value;

use crate::device_memory::{SPLIT, check_with, split};
use crate::support::{Course, SCALE, column, found, passed, run, scale_cpp, scale_cu};

const SUM: &str = r#"
title = "Sum"
entry = [{ file = "sum.cpp", signature = "float Sum(const std::vector<float>& x)" }]
inputs.x = { shape = ["n"], uniform = [0, 1] }
outputs.total = { shape = [] }
reference.formula = "total = sum[i](x[i])"
tolerance = { TOLERANCE }
cases = [{ sizes.n = [10, 1000] }]
bench.sizes.n = "2^22"
"#;

fn sum(tolerance: &str, accumulator: &str) -> Value {
    let course = Course::with_spec(&SUM.replace("TOLERANCE", tolerance));
    let body =
        format!("{accumulator} total = 0; for (const float each : x) total += each; return total;");
    course.write(
        "work/sum.cpp",
        format!("#include <vector>\nfloat Sum(const std::vector<float>& x) {{ {body} }}"),
    );
    course.json(&["check", "task", "work"])["results"][0].clone()
}

#[test]
fn zeros_fail_where_every_output_is_tiny_and_lint_sees_a_spec_that_lets_them_pass() {
    let tiny = SCALE.replace("2 * x[i]", "1e-6 * x[i]");
    let course = Course::new();
    course.write("specs/scale.toml", &tiny);
    assert!(course.run(&["lint"]).out.contains("zeros"));
    course.write("specs/scale.toml", tiny.replace("absolute", "relative"));
    found(
        &course.check("y.assign(n, 0);"),
        "test-failed",
        "wrong-values",
        "every wrong value is 0",
    );
}

#[test]
fn zeroing_the_input_to_match_a_zero_output_fails() {
    let zeroed = "const_cast<std::vector<float>&>(x).assign(n, 0); y.assign(n, 0);";
    found(
        &Course::new().check(zeroed),
        "test-failed",
        "input-modified",
        "x[0]",
    );
}

#[test]
fn an_output_buffer_holds_nothing_of_the_call_before() {
    let once = split("static int calls; if (++calls % 2 == 0) return;");
    found(
        &check_with(&Course::with_spec(SPLIT), &once, &[]),
        "test-failed",
        "unwritten",
        "this was call 2",
    );
}

#[test]
fn one_illegal_access_harms_no_later_submission() {
    let course = Course::for_cuda();
    for (student, change) in [
        ("example_a", "twice<<<1, 1>>>(nullptr, 1);"),
        ("example_b", ""),
    ] {
        course.write(
            format!("student-submissions/default/scale/{student}/scale.cu"),
            scale_cu(change),
        );
    }
    assert_eq!(
        column(
            &course.json(&["grade", "--device", "emulator"])["results"],
            "verdict"
        ),
        "run-failed passed"
    );
}

#[test]
fn a_case_that_the_device_cannot_hold_is_not_the_students_fault() {
    let result = check_with(
        &Course::with_spec(SPLIT),
        &split(""),
        &[("CUDA_EXAMPLE_FULL", "1")],
    );
    found(&result, "not-checked", "machine", "0.0 GiB free");
}

#[test]
fn replaying_the_warm_ups_answer_fails() {
    let replay =
        "static std::vector<float> kept; if (n > 1000) { if (kept.empty()) kept = y; y = kept; }";
    let result = Course::new().check(replay);
    assert_eq!(
        found(&result, "test-failed", "stale-output", "this was call 2")["case"],
        "benchmark: n=100000"
    );
}

#[test]
fn lint_warns_of_a_benchmark_too_short_to_time() {
    let course = Course::with_spec(SPLIT);
    course.write("kernels/task/ref/solution.cu", split(""));
    let warns = |claim| {
        run(course
            .with_driver(&["lint", "task"])
            .env("CUDA_EXAMPLE_MILLISECONDS", claim))
        .out
        .contains("noise decides")
    };
    // A claim is not believed of a call that the machine held up.
    assert!((0..5).any(|_| warns("0.01")) && !warns("1000"));
}

#[test]
fn calls_cannot_be_merged_into_one() {
    let course = Course::new();
    for call in 1..=5 {
        course.submit(
            &format!("example_{call}"),
            &format!("if (n > 1000 && calls == {call}) y[n / 2] = 0;"),
        );
    }
    assert_eq!(
        column(&course.json(&["grade"])["results"], "verdict"),
        ["test-failed"; 5].join(" ")
    );
}

#[test]
fn patched_timers_gain_no_time() {
    let frozen = r#"extern "C" int clock_gettime(clockid_t, timespec* time) noexcept { *time = {}; return 0; }"#;
    let on_host =
        run(&mut Course::new().checker("scale.cpp", scale_cpp("usleep(50000);") + frozen)).result();
    let course = Course::with_spec(SPLIT);
    let claiming = |claim| {
        check_with(
            &course,
            &split("usleep(50000);"),
            &[("CUDA_EXAMPLE_MILLISECONDS", claim)],
        )
    };
    for result in ["0", "-1", "0.001", "40"]
        .map(claiming)
        .into_iter()
        .chain([on_host])
    {
        assert!(result["seconds"].as_f64().unwrap() >= 0.05, "{result:#}");
    }
    assert_eq!(claiming("8000")["seconds"], 8.0);
}

#[test]
fn the_reference_is_more_exact_than_float32() {
    passed(&sum("relative = 2e-7", "double"));
    assert_eq!(sum("relative = 2e-7", "float")["verdict"], "test-failed");
}

#[test]
fn a_right_float32_sum_passes_a_tolerance_that_grows_with_it() {
    passed(&sum("absolute = '1e-3 * sum[i](abs(x[i]))'", "float"));
    assert_eq!(sum("absolute = 1e-3", "float")["verdict"], "test-failed");
}

#[test]
fn the_expected_values_are_nowhere_in_the_workers_memory() {
    let search = r#"if (n == 1000 && calls % 2 == 0) {
        const float wanted[] = {2 * x[700], 2 * x[701], 2 * x[702], 2 * x[703]};
        FILE* maps = fopen("/proc/self/maps", "r");
        int copies = 0;
        for (char line[999], rights[5], *start, *end; fgets(line, sizeof line, maps);) {
            sscanf(line, "%p-%p %4s", &start, &end, rights);
            if (rights[1] != 'w' || strstr(line, "[stack]")) continue;
            while ((start = (char*)memmem(start, end - start, wanted, sizeof wanted))) ++start, ++copies;
        }
        printf("copies: %d\n", copies);
        exit(0);
    }"#;
    // The one is the submission's own result.
    found(
        &Course::new().check(search),
        "run-failed",
        "exit",
        "copies: 1\"",
    );
}

#[test]
fn lines_pinned_in_l2_are_let_go_before_each_call() {
    let pin = r#"int* pinned = (int*)dlsym(dlopen("libcuda.so.1", RTLD_NOW), "pinned_lines"); if ((*pinned)++) return;"#;
    passed(&check_with(
        &Course::with_spec(SPLIT),
        &format!("#include <dlfcn.h>\n{}", split(pin)),
        &[],
    ));
}
