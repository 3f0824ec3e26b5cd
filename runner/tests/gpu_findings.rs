//! What the watcher and compute-sanitizer find. These need an NVIDIA GPU and a whole toolkit.

use serde_json::Value;

use crate::gpu_forms::vector_add;
use crate::rules::{course_with, rules_hold_on};
use crate::support::{Course, SCALE, found, passed, run, scale_cu};

fn line_of(source: &str, words: &str) -> usize {
    source
        .lines()
        .position(|line| line.contains(words))
        .unwrap()
        + 1
}

#[test]
#[ignore = "needs a GPU"]
fn rules_hold_on_a_gpu() {
    rules_hold_on("gpu");
    let hidden = format!(
        "#include <dlfcn.h>\n{}",
        scale_cu(
            r#"if (n > 5000) dlopen("libcublas.so.13", RTLD_LAZY) || dlopen("libcublas.so.12", RTLD_LAZY);"#
        )
    );
    found(
        &run(&mut course_with("forbid = ['cublas']").checker("scale.cu", hidden)).result(),
        "rule-broken",
        "rule",
        "forbids cuBLAS",
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_failure_that_nobody_read_is_named_with_its_line() {
    let course = Course::for_cuda();
    let (launch, checked) = (
        "twice<<<(n",
        "if (cudaMemcpy(values, nullptr, 4, cudaMemcpyHostToDevice)) exit(1);",
    );
    let pitched = "cudaMemcpy2D(values, 4, x.data(), 4, 8, 2, cudaMemcpyHostToDevice);";
    for (change, at, verdict, kind, words) in [
        (
            "threads = 2048;",
            launch,
            "test-failed",
            "launch-refused",
            "2048 threads in a block, and the limit is 1024",
        ),
        (
            "if (n > 5000) threads = 2048;",
            launch,
            "test-failed",
            "launch-refused",
            "benchmark",
        ),
        (
            checked,
            checked,
            "test-failed",
            "launch-refused",
            "cudaMemcpy was refused",
        ),
        (
            pitched,
            pitched,
            "passed",
            "launch-refused",
            "invalid pitch argument (error 12)",
        ),
        (
            "spin<<<1, 1, 65536>>>(0);",
            "65536",
            "passed",
            "launch-refused",
            "65536 bytes of shared memory",
        ),
        (
            "threads += *(volatile float*)values;",
            "volatile",
            "run-failed",
            "host-dereference",
            "on the device",
        ),
    ] {
        let source = scale_cu(change);
        let result = run(course
            .checker("scale.cu", &source)
            .args(["--device", "gpu"]))
        .result();
        assert_eq!(
            found(&result, verdict, kind, words)["line"],
            line_of(&source, at),
            "{change}"
        );
    }
}

#[test]
#[ignore = "needs a GPU from before Blackwell, and CUDA 12.8 or later"]
fn flags_that_leave_the_gpu_out_fail_nobody() {
    let course = Course::for_cuda();
    let spec = course
        .read("specs/scale.toml")
        .replace("signature =", "flags = ['-arch', 'sm_120']\nsignature =");
    course.write("specs/scale.toml", spec);
    let result = run(course
        .checker("scale.cu", scale_cu(""))
        .args(["--device", "gpu"]))
    .result();
    found(&result, "not-checked", "machine", "leaves this GPU out");
}

#[test]
#[ignore = "needs a GPU and compute-sanitizer"]
fn the_sanitizer_finds_what_the_numbers_forgive() {
    let course = Course::for_cuda();
    course.write(
        "specs/scale.toml",
        SCALE
            .replace("scale.cpp", "scale.cu")
            .replace("[10, 1000]", "10"),
    );
    let sanitized = |source: &str| {
        run(course
            .checker("scale.cu", source)
            .args(["--sanitize", "--quick"]))
        .result()
    };
    passed(&sanitized(&scale_cu("")));
    for (body, kind, words) in [
        (
            "x[99] = x[100000 + threadIdx.x];",
            "out-of-bounds",
            "memcheck",
        ),
        (
            "__shared__ float s[64]; s[threadIdx.x] = threadIdx.x; x[99 + threadIdx.x] = s[63 - threadIdx.x];",
            "race",
            "racecheck",
        ),
        ("x[99] = x[500];", "uninitialised", "initcheck"),
    ] {
        let source = format!(
            "\n__global__ void extra(float* x) {{ {body} }}\n{}",
            scale_cu("extra<<<1, 64>>>(values);")
        );
        assert_eq!(
            found(&sanitized(&source), "run-failed", kind, words)["line"],
            2,
            "{body}"
        );
    }
    course.write(
        "work/solution.cu",
        vector_add("add<<<64, 256>>>(A, B, C, N);")
            .replace("c[i] = a[i]", "c[i] = (a[i + 1] == 1e30f) + a[i]"),
    );
    let mut runner = Course::none().runner(&[
        "check",
        "vector_add",
        "--case",
        "N=31",
        "--sanitize",
        "--format",
        "json",
    ]);
    let result = run(runner
        .arg(course.root.join("work/solution.cu"))
        .current_dir(course.outside(""))
        .env("RUNNER_LOCKS", course.outside("")))
    .result();
    found(
        &result,
        "run-failed",
        "out-of-bounds",
        "Invalid __global__ read",
    );
}

#[test]
#[ignore = "needs a GPU, CuPy, PyTorch and compute-sanitizer"]
fn python_is_watched_and_sanitized_too() {
    let course = Course::new();
    let signature = "std::vector<float> Scale(const std::vector<float>& x)";
    let spec = SCALE
        .replace("scale.cpp", "scale.py")
        .replace(signature, "def scale(x)")
        .replace("[10, 1000]", "10");
    course.write(
        "specs/scale.toml",
        spec + "[rules]\nrequire = ['kernel-launch']\nforbid = ['cublas']",
    );
    let check = |body: &str, more: &[&str]| -> Value {
        let kernel = r#"extern "C" __global__ void k(float* x) { x[0] = x[1 << 22]; }"#;
        let source = format!(
            "import cupy as cp\nk = cp.RawKernel('{kernel}', 'k')\ndef scale(x):\n    {body}\n    return (2 * cp.asarray(x)).get()"
        );
        run(course.checker("scale.py", source).args(more)).result()
    };
    passed(&check("pass", &["--sanitize"]));
    found(
        &check("return 2 * x", &[]),
        "rule-broken",
        "rule",
        "none was launched",
    );
    found(
        &check("cp.ones((64, 64)) @ cp.ones((64, 64))", &[]),
        "rule-broken",
        "rule",
        "forbids cuBLAS",
    );
    let refused = check("k((1,), (2048,), (cp.ones(1, 'f'),))", &[]);
    assert_eq!(
        found(&refused, "test-failed", "launch-refused", "2048 threads")["line"],
        4
    );
    found(
        &check("k((1,), (1,), (cp.ones(1, 'f'),))", &["--sanitize"]),
        "run-failed",
        "out-of-bounds",
        "memcheck",
    );

    let tensors = Course::none();
    tensors.write(
        "work/solution.py",
        "import torch\ndef solve(A, B, C, N):\n    torch.add(A, B, out=C)",
    );
    passed(
        &tensors.json(&[
            "check",
            "vector_add",
            "work",
            "--case",
            "N=31",
            "--sanitize",
        ])["results"][0],
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_result_left_pinned_and_a_grid_far_too_large_are_named() {
    let course = Course::for_cuda();
    let spec = SCALE
        .replace("scale.cpp", "scale.cu")
        .replace("100000", "\"2^24\"");
    course.write("specs/scale.toml", spec + "[limits]\nseconds = 1");
    let check = |source: String| {
        run(&mut course.checker("scale.cu", source.replace("100000", "(1 << 24)"))).result()
    };
    let pinned = scale_cu("").replace(
        "y(n);",
        "y(n); if (n > 5000) cudaHostRegister(y.data(), 4 * n, 0);",
    );
    found(
        &check(pinned),
        "test-failed",
        "stale-output",
        "still pinned",
    );
    found(
        &check(scale_cu("spin<<<dim3(n, 512), 1024>>>(0);")),
        "too-slow",
        "timeout",
        "the grid looks too large",
    );
}
