//! Device pointers, bare kernels and tensors. These need an NVIDIA GPU, and the last three Python's packages.

use serde_json::Value;

use crate::support::{Course, column, found, passed, run};

fn check(course: &Course, task: &str, file: &str, source: &str) -> Value {
    let path = course.write(format!("work/{file}"), source);
    run(course
        .runner(&["check", task, "--device", "gpu", "--format", "json"])
        .arg(path))
    .result()
}

pub fn vector_add(body: &str) -> String {
    format!(
        r#"__global__ void add(const float* a, const float* b, float* c, int n, long long cycles = 0) {{
            for (const long long start = clock64(); clock64() - start < cycles;) {{}}
            for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) c[i] = a[i] + b[i];
        }}
        extern "C" void solve(const float* A, const float* B, float* C, int N) {{ {body} }}"#
    )
}

#[test]
#[ignore = "needs a GPU"]
fn faults_of_real_kernels_are_named() {
    let course = Course::none();
    let add = |body| check(&course, "vector_add", "solution.cu", &vector_add(body));
    found(
        &add("add<<<64, 256>>>(A, B, C, N + 1);"),
        "run-failed",
        "out-of-bounds",
        "past the end of `C`",
    );
    found(
        &add("add<<<64, 256>>>(A, B, nullptr, N);"),
        "run-failed",
        "out-of-bounds",
        "illegal memory access",
    );
    found(
        &add("add<<<64, 256>>>(A, C, C, N);"),
        "test-failed",
        "not-finite",
        "starts as NaN",
    );
    found(
        &add("add<<<64, 2048>>>(A, B, C, N);"),
        "test-failed",
        "launch-refused",
        "2048 threads",
    );

    let right = include_str!("../../kernels/grid_stride/ref/solution.cu");
    let stride = |from, to| {
        check(
            &course,
            "grid_stride",
            "solution.cu",
            &right.replace(from, to),
        )
    };
    found(
        &stride("void add", "void __launch_bounds__(128) add"),
        "test-failed",
        "launch-refused",
        "never ran",
    );
    let once = stride("i += stride", "i = n");
    assert_eq!(
        found(&once, "test-failed", "unwritten", "1 of the")["case"],
        "n=resident_threads+1"
    );
}

const ROUNDED: &str = r#"
title = "Every type of real"
types = ["f16", "bf16", "f32", "f64"]
inputs.x = { shape = ["rows", 3], type = "T", normal = [0, 1] }
inputs.gain = { type = "T", uniform = [2, 3] }
outputs.y = { shape = ["rows", 3], type = "T" }
reference.formula = "y[r, c] = gain * x[r, c]"
tolerance = { relative = "epsilon(y)", absolute = 1e-7 }
launch = { grid = ["rows", 1], block = [1, 3], shared = 64 }
cases = [{ sizes.rows = [1, 100] }]
bench.sizes.rows = 1000
entry = [
    { file = "solution.cu", signature = "template <class T> __global__ void amplify(const T* x, T gain, T* y)" },
    { file = "solution.py", signature = "def amplify(x: torch.Tensor, gain: float) -> torch.Tensor" },
]
"#;

#[test]
#[ignore = "needs a GPU"]
fn a_kernel_template_is_launched_in_every_type() {
    let source = "#include \"solution.h\"
        template <class T> __global__ void amplify(const T* x, T gain, T* y) {
            y[3 * blockIdx.x + threadIdx.y] = gain * x[3 * blockIdx.x + threadIdx.y];
        }";
    passed(&check(
        &Course::with_spec(ROUNDED),
        "task",
        "solution.cu",
        source,
    ));
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn tensors_have_their_type_and_shape_and_their_guards() {
    let course = Course::with_spec(ROUNDED);
    let amplify = |body| {
        check(
            &course,
            "task",
            "solution.py",
            &format!("def amplify(x, gain):\n    {body}"),
        )
    };
    passed(&amplify(
        "assert x.is_cuda and x.shape[1] == 3; return x * gain",
    ));
    let quick = |body| {
        course.write(
            "work/solution.py",
            format!("def amplify(x, gain):\n    {body}"),
        );
        course
            .run(&[
                "check",
                "task",
                "work",
                "--case",
                "T=bf16 rows=100",
                "--format",
                "json",
            ])
            .result()
    };
    found(
        &quick("return x.mul_(gain)"),
        "test-failed",
        "input-modified",
        "x[0, 0]",
    );
    assert_eq!(
        found(&quick("return x @ x"), "run-failed", "crash", "Traceback")["line"],
        2
    );
}

#[test]
#[ignore = "needs a GPU and PyTorch"]
fn an_inline_extension_may_compile_for_longer_than_a_call_may_take() {
    let source = r##"
from torch.utils.cpp_extension import load_inline

CUDA = """
__global__ void kernel(const float* a, const float* b, float* c, long n) {
    const long i = blockIdx.x * 256l + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
void add(long a, long b, long c, long n) { kernel<<<n / 256 + 1, 256>>>((float*)a, (float*)b, (float*)c, n); }
"""
CPP = "#include <torch/extension.h>\nvoid add(long a, long b, long c, long n);"
module = None

def solve(A, B, C, N):
    global module
    module = module or load_inline("added", CPP, CUDA, functions="add", no_implicit_headers=True)
    module.add(A.data_ptr(), B.data_ptr(), C.data_ptr(), N)
"##;
    let course = Course::none();
    course.write("course.toml", "limits.seconds = 1");
    passed(&check(&course, "vector_add", "solution.py", source));
}

#[test]
#[ignore = "needs a GPU, CuPy, PyTorch and Triton"]
fn every_built_in_spec_is_sound() {
    let ran = Course::none().run(&["lint", "--device", "gpu", "--format", "json"]);
    let tasks = &ran.json()["tasks"];
    assert!(
        ran.status == 0 && !column(tasks, "standing").contains("warning"),
        "{tasks:#}"
    );
}
