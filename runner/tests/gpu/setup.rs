//! The programs and the steps that the tests on a GPU share.

use serde_json::Value;

use crate::support::{Course, ON_GPU, Run, read_in_package};

/// An answer to `vector_add` whose function has this body. The kernel `add` can first spin.
pub fn vector_add(body: &str) -> String {
    let kernel = "
        __global__ void add(const float* a, const float* b, float* c, int n, long long cycles = 0) {
            for (const long long start = clock64(); clock64() - start < cycles;) {}
            for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) {
                c[i] = a[i] + b[i];
            }
        }";
    let signature = r#"extern "C" void solve(const float* A, const float* B, float* C, int N)"#;
    format!("{kernel}\n{signature} {{ {body} }}")
}

/// A course whose one task is the built-in `name`.
pub fn with_built_in(name: &str) -> Course {
    Course::with_spec(&read_in_package(&format!("specs/{name}.toml")))
}

/// The outcome of `source` on the GPU, as the file `file` of the course's task.
#[track_caller]
pub fn check_on_gpu(course: &Course, file: &str, source: &str) -> Value {
    course.checker(file, source).args(ON_GPU).outcome()
}
