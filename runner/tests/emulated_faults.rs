//! What the emulator finds in fixtures/faults.cu, and where.

use serde_json::Value;

use crate::support::{Course, SCALE, column, found, passed, run, scale_cu};

const FAULTS: &str = include_str!("fixtures/faults.cu");

fn line_of(words: &str) -> usize {
    FAULTS
        .lines()
        .position(|line| line.contains(words))
        .unwrap_or_else(|| panic!("no `{words}`"))
        + 1
}

fn check_sizes(small: impl ToString, large: usize) -> Value {
    let (course, spec) = (
        Course::new(),
        SCALE
            .replace("scale.cpp", "scale.cu")
            .replace("n = 0", "n = 1"),
    );
    course.write("course.toml", "emulator.steps = 2_000_000");
    course.write(
        "specs/scale.toml",
        spec.replace("[10, 1000]", &small.to_string())
            .replace("100000", &large.to_string()),
    );
    run(course
        .checker("scale.cu", FAULTS)
        .args(["--device", "emulator"]))
    .result()
}

fn check(name: &str) -> Value {
    check_sizes(line_of(&format!("WHEN({name})")), 1000)
}

/// Each fault has its name, words from the line that is to blame (or none, for its own), and words from the finding.
#[track_caller]
fn each_is(verdict: &str, kind: &str, faults: &[(&str, &str, &str)]) {
    for &(name, line, words) in faults {
        let (result, own) = (check(name), format!("WHEN({name})"));
        let finding = found(&result, verdict, kind, words);
        assert_eq!(
            finding["line"],
            line_of(if line.is_empty() { &own } else { line }),
            "{name}: {finding:#}"
        );
    }
}

#[test]
fn a_stray_access_names_its_line_its_thread_and_its_allocation() {
    let spare = format!(
        "the memory from cudaMalloc at scale.cu:{}",
        line_of("cudaMalloc(&spare")
    );
    each_is(
        "run-failed",
        "out-of-bounds",
        &[
            (
                "overrun",
                "// strays",
                &format!("`reads` reads past the end of {spare}"),
            ),
            ("overrun", "// strays", "thread 6 of block 1"),
            (
                "underrun",
                "// strays",
                &format!("before the start of {spare}"),
            ),
            (
                "far_overrun",
                "// strays",
                "it has 1024, and this is element 1073741824",
            ),
            ("null", "// strays", "null pointer"),
            ("host_pointer", "// strays", "the host's memory"),
            (
                "freed",
                "// strays",
                &format!(
                    "{spare}, which was freed at scale.cu:{}",
                    line_of("WHEN(freed)")
                ),
            ),
            (
                "misaligned",
                "void reads_four",
                "byte 4, and must start at a multiple of 16",
            ),
            ("local_overrun", "// local", "its local variables"),
            (
                "shared_overrun",
                "// rotated",
                "past the end of `tile` in shared memory",
            ),
            (
                "dynamic_overrun",
                "// dynamic store",
                "the 64 bytes of shared memory that the launch asked for",
            ),
            (
                "dead_handle",
                "",
                "cublasSetStream uses a handle that was destroyed",
            ),
            ("long_copy", "", "cudaMemcpy reads past the end"),
            (
                "long_product",
                "",
                &format!("cublasSgemm reads past the end of {spare}"),
            ),
        ],
    );
    each_is(
        "run-failed",
        "host-dereference",
        &[
            ("host_read", "", "host code reads"),
            ("host_free", "", "release it with cudaFree"),
            ("host_write", "", &format!("host code writes {spare}")),
        ],
    );
}

#[test]
fn an_uninitialised_value_is_an_error_only_once_it_matters() {
    each_is(
        "run-failed",
        "uninitialised",
        &[
            (
                "garbage_in_result",
                "// garbage",
                "by thread 0 of block 0 of `adds`",
            ),
            ("garbage_decides", "// decides", "takes a branch"),
            ("garbage_address", "void gathers", "uses an address"),
            (
                "garbage_shared",
                "// rotated",
                "byte 128 of `tile` in shared memory",
            ),
            ("garbage_lane", "__shfl_down_sync", "lane 16"),
            ("never_written", "y.size() * sizeof", "that nothing wrote"),
        ],
    );
    passed(&check("garbage_unused"));
}

#[test]
fn a_race_names_both_lines_although_the_numbers_are_right() {
    let at = |words| format!("at scale.cu:{}", line_of(words));
    each_is(
        "run-failed",
        "race",
        &[
            (
                "warps_race",
                "// fills",
                &format!("thread 0 of block 0 reads it {}", at("// rotated")),
            ),
            ("volatile_race", "// fills volatile", "two warps"),
            ("blocks_race", "// sums", "two blocks of `sums`"),
            (
                "streams_race",
                "",
                &format!("the launch of `twice` {}", at("twice<<<(n")),
            ),
            ("early_read", "", "while cudaMemcpyAsync"),
            ("early_managed_read", "", "while the launch of `flags`"),
            (
                "two_barriers",
                "// first arm",
                &format!("waits {} instead", at("// second arm")),
            ),
            ("half_a_shuffle", "// half a warp", "part of a warp"),
        ],
    );
    each_is(
        "passed",
        "race",
        &[
            ("lanes_race", "// rotated", "__syncwarp"),
            ("same_value", "void flags", "left the value as it was"),
            (
                "early_exit",
                "// after leaving",
                "thread 40 of block 0 has already exited",
            ),
        ],
    );
    passed(&check("warps_wait"));
    passed(&check("lanes_wait"));
    assert_eq!(
        check("warps_race")["findings"],
        check("warps_race")["findings"]
    );
}

#[test]
fn a_refused_launch_is_found_at_the_benchmark_size_too() {
    each_is(
        "test-failed",
        "launch-refused",
        &[
            (
                "refused",
                "",
                "1025 threads in a block, and the limit is 1024",
            ),
            ("large_locals", "", "1048576 bytes of local variables"),
            (
                "wrong_way",
                "",
                "the destination is on the device, but it is on the host",
            ),
            ("short_column", "", "lda is less than"),
        ],
    );
    each_is(
        "passed",
        "launch-refused",
        &[("refused_in_vain", "", "never ran")],
    );
    let result = check_sizes(10, 100_000);
    let finding = found(
        &result,
        "test-failed",
        "launch-refused",
        "100000 blocks along y",
    );
    assert!(
        finding["line"] == line_of("// only when large")
            && finding["case"] == "benchmark: n=100000",
        "{finding}"
    );
}

#[test]
fn a_dry_run_fails_what_it_is_sure_of_and_says_what_it_is_not() {
    let at_benchmark = |name| check_sizes(10, line_of(&format!("WHEN({name})")));
    found(
        &at_benchmark("out_of_memory"),
        "test-failed",
        "launch-refused",
        "cudaMalloc was refused",
    );
    found(
        &at_benchmark("wrong_way"),
        "test-failed",
        "launch-refused",
        "cudaMemcpy was refused",
    );
    found(
        &at_benchmark("makes_do"),
        "passed",
        "launch-refused",
        "1099511627776 bytes",
    );
    found(
        &at_benchmark("gives_up"),
        "passed",
        "exit",
        "this was a dry run",
    );
    let misled = at_benchmark("needs_results");
    passed(&misled);
    assert!(
        column(&misled["emulation"]["skipped"], "reason").contains("needs results"),
        "{misled:#}"
    );
}

#[test]
fn faults_on_different_lines_are_told_apart() {
    let sizes = ["overrun", "local_overrun"].map(|name| line_of(&format!("WHEN({name})")));
    let lines = column(&check_sizes(format!("{sizes:?}"), 1000)["findings"], "line");
    assert_eq!(
        lines,
        format!("{} {}", line_of("// strays"), line_of("// local"))
    );
}

#[test]
fn a_kernel_that_cannot_end_well_is_stopped() {
    each_is(
        "too-slow",
        "timeout",
        &[
            ("endless", "// for ever", "was still running"),
            ("host_loop", "", "host code was still going"),
        ],
    );
    found(
        &check_sizes("[10, 2000]", 1000),
        "passed",
        "timeout",
        "it may only be slow",
    );
    each_is(
        "run-failed",
        "crash",
        &[
            ("assertion", "void asserts", "n < 0"),
            ("recursion", "int descend", "overflows its stack"),
        ],
    );
}

#[test]
fn what_the_emulator_lacks_is_named_and_not_checked() {
    each_is(
        "not-checked",
        "unsupported",
        &[
            (
                "lacks_instruction",
                "ldmatrix",
                "`ldmatrix.sync.aligned.m8n8.x1.shared.b16`",
            ),
            ("lacks_function", "", "`cudaStreamBeginCapture`"),
            ("lacks_driver", "", "`cuInit`"),
        ],
    );
}

#[test]
fn a_kernel_prints() {
    let result = check("printing").to_string();
    assert!(
        result.contains(r"hello  1.50 0 1099511627776 x%\nhello  1.50 -1 1099511627776 x%"),
        "{result}"
    );
}

#[test]
fn a_shuffle_beyond_the_warp_and_two_dynamic_arrays_explain_a_wrong_answer() {
    let course = Course::for_cuda();
    for (body, words) in [
        (
            "float v = 1; v += __shfl_down_sync(~0u, v, 32); if (threadIdx.x == 0) x[0] *= v;",
            "shuffles by 32 lanes",
        ),
        (
            "extern __shared__ float a[], b[]; if (threadIdx.x) return; a[0] = 1; b[0] = 2; x[0] *= ((volatile float*)a)[0];",
            "`a` and `b` in `extra` are the same memory",
        ),
    ] {
        let source = format!(
            "__global__ void extra(float* x) {{ {body} }}\n{}",
            scale_cu("extra<<<1, 32, 8>>>(values);")
        );
        let result = run(course
            .checker("scale.cu", source)
            .args(["--device", "emulator"]))
        .result();
        assert!(found(&result, "test-failed", "wrong-values", words)["line"].is_u64());
    }
}
