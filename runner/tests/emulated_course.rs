//! Grading, explaining and setting up with the emulator.

use std::process::Command;

use crate::support::{Course, SCALE, column, found, passed, run, scale_cu};

#[test]
fn the_sample_cuda_gets_the_verdicts_that_its_comments_promise_and_none_is_recorded() {
    let course = Course::none();
    course.write("course.toml", "");
    let samples = concat!(env!("CARGO_MANIFEST_DIR"), "/student-submissions");
    assert!(
        Command::new("cp")
            .args(["-r", samples])
            .arg(&course.root)
            .status()
            .unwrap()
            .success()
    );
    let grade = [
        "grade",
        "gelu_cuda",
        "softmax_cuda",
        "vector_add",
        "--device",
        "emulator",
    ];
    let graded = course.json(&grade);
    let results = graded["results"].as_array().unwrap();
    assert_eq!(
        results
            .iter()
            .filter(|result| result["device"] == "emulator")
            .count(),
        11,
        "{graded:#}"
    );
    for result in results {
        match (
            result["student"].as_str().unwrap(),
            result["task"].as_str().unwrap(),
        ) {
            ("example_careless", "gelu_cuda") => {
                found(result, "build-failed", "missing-entry", "GeluCuda");
            }
            ("example_careless", "vector_add") => {
                found(result, "run-failed", "out-of-bounds", "past the end");
            }
            ("example_careless", _) => {
                found(result, "test-failed", "not-finite", "large logits");
            }
            _ if result["device"] == "emulator" => passed(result),
            _ => drop(found(
                result,
                "not-checked",
                "unsupported",
                "Python needs a real GPU",
            )),
        }
        assert!(result["seconds"].is_null());
    }
    assert!(
        course
            .run(&grade)
            .out
            .contains("gelu_cuda, emulated: provisional")
    );
    let python = course.run(&["grade", "layernorm_pycuda", "--device", "emulator"]);
    assert!(
        python
            .out
            .contains("layernorm_pycuda, not run: provisional"),
        "{}",
        python.out
    );
    assert!(!course.root.join("results/ledger").exists());
}

#[test]
fn a_case_that_is_too_large_is_listed_and_a_pass_needs_one_that_ran() {
    let course = Course::for_cuda();
    course.write("course.toml", "emulator.steps = 10_000");
    let check = |sizes| {
        course.write(
            "specs/scale.toml",
            SCALE
                .replace("scale.cpp", "scale.cu")
                .replace("[10, 1000]", sizes),
        );
        run(course
            .checker("scale.cu", scale_cu(""))
            .args(["--device", "emulator"]))
        .result()
    };
    let result = check("[10, 50000]");
    passed(&result);
    assert_eq!(column(&result["emulation"]["skipped"], "case"), "n=50000");
    let printed = course
        .run(&["check", "scale", "work", "--device", "emulator"])
        .out;
    assert!(
        printed.contains("PASSED  (emulated)") && printed.contains("skipped n=50000"),
        "{printed}"
    );
    found(
        &check("50000"),
        "not-checked",
        "unsupported",
        "too much work for the emulator",
    );
}

#[test]
fn the_course_sets_the_limits_of_the_card() {
    let course = Course::for_cuda();
    course.write("course.toml", "emulator.max_threads_per_block = 128");
    let result = run(course
        .checker("scale.cu", scale_cu(""))
        .args(["--device", "emulator"]))
    .result();
    found(
        &result,
        "test-failed",
        "launch-refused",
        "256 threads in a block, and the limit is 128",
    );
    for (setting, words) in [
        ("sm_count = 0", "`sm_count` is a number from 1"),
        ("step = 1", "did you mean `steps`?"),
    ] {
        course.write("course.toml", format!("[emulator]\n{setting}"));
        course.run(&["check", "scale", "work"]).refused(words);
    }
}

#[test]
fn separate_compilation_is_not_checked() {
    let course = Course::for_cuda();
    course.write("course.toml", "flags.cuda = ['-rdc=true']");
    let result = run(course
        .checker("scale.cu", scale_cu(""))
        .args(["--device", "emulator"]))
    .result();
    found(&result, "not-checked", "unsupported", "`-rdc`");
}

#[test]
fn each_mention_of_a_file_uses_its_own_name() {
    let course = Course::for_cuda();
    course.write("mine.cu", scale_cu("twice<<<1, 1>>>(values + 100000, 1);"));
    let result = course
        .run(&[
            "check", "scale", "mine.cu", "--device", "emulator", "--format", "json",
        ])
        .result();
    assert_eq!(
        found(
            &result,
            "run-failed",
            "out-of-bounds",
            "cudaMalloc at mine.cu:"
        )["file"],
        "mine.cu"
    );
}

const TRANSPOSE: &str = r#"__global__ void flip(const float* in, float* out, int rows, int cols) {
    __shared__ float tile[32][32 + PADDING];
    const int row = blockIdx.y * 32 + threadIdx.y, col = blockIdx.x * 32 + threadIdx.x;
    tile[threadIdx.x][threadIdx.y] = in[row * cols + col];
    __syncthreads();
    out[col * rows + row] = tile[threadIdx.x][threadIdx.y];
}
extern "C" void solve(const float* in, float* out, int rows, int cols) {
    flip<<<dim3(cols / 32, rows / 32), dim3(32, 32)>>>(in, out, rows, cols);
}"#;

#[test]
fn explain_counts_sectors_and_bank_conflicts_by_line() {
    let mut spec: toml::Table = include_str!("../../specs/transpose.toml").parse().unwrap();
    spec.extend(toml::toml! { cases = [{ sizes = { rows = 64, cols = 96 } }] });
    let course = Course::with_spec(&spec.to_string());
    let explain = ["check", "task", "work", "--explain"];
    // Each of 192 warps makes each access once.
    for (padding, passes) in [("0", 32), ("1", 1)] {
        course.write("work/solution.cu", TRANSPOSE.replace("PADDING", padding));
        let accesses = &course.json(&explain)["results"][0]["emulation"]["explanation"]["accesses"];
        assert_eq!(column(accesses, "line"), "4 4 6 6");
        assert_eq!(column(accesses, "space"), "global shared global shared");
        assert_eq!(
            column(accesses, "transactions"),
            format!("768 {0} 6144 {0}", 192 * passes)
        );
        assert_eq!(column(accesses, "fewest"), "768 192 768 192");
        let printed = course.run(&explain).out;
        assert_eq!(printed.matches("uncoalesced").count(), 1, "{printed}");
        assert_eq!(printed.contains("bank conflict"), passes > 1, "{printed}");
    }
    run(course.runner(&explain).args(["--device", "gpu"])).refused("only the emulator");
}
