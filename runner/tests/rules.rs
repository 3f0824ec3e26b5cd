//! Rules rest on what code does, never on its words.

use serde_json::Value;

use crate::support::{Course, SCALE, found, passed, run, scale_cpp, scale_cu};

pub fn course_with(rules: &str) -> Course {
    let course = Course::new();
    course.write(
        "specs/scale.toml",
        format!("{}[rules]\n{rules}", SCALE.replace("scale.cpp", "scale.cu")),
    );
    course
}

const STAGED: &str = "__global__ void staged(float* x) { __shared__ float s[2]; s[threadIdx.x] = x[0]; __syncthreads(); x[0] = s[1 - threadIdx.x]; }";
const BLAS: &str = "static cublasHandle_t handle; if (!handle) cublasCreate(&handle);";
const PRODUCT: &str = "float one = 1, zero = 0; static float* spare; if (!spare) cudaMalloc(&spare, 4);
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 1, 1, &one, values, 1, values, 1, &zero, spare, 1);";

pub fn rules_hold_on(device: &str) {
    let check = |rules: &str, before: &str, change: &str| -> Value {
        let source = format!("{before}\n{}", scale_cu(change));
        run(course_with(rules)
            .checker("scale.cu", source)
            .args(["--device", device]))
        .result()
    };
    let on_host = |when: &str| {
        format!("if ({when}) {{ auto y = x; for (auto& each : y) each *= 2; return y; }}")
    };
    let kernel = "require = ['kernel-launch']";
    passed(&check(kernel, "", &on_host("n < 5000")));
    found(
        &check(kernel, "", &on_host("n < 1 << 30")),
        "rule-broken",
        "rule",
        "none was launched",
    );
    let at_size = if device == "gpu" {
        "rule-broken"
    } else {
        "passed"
    };
    found(
        &check(kernel, "", &on_host("n > 5000")),
        at_size,
        "rule",
        "kept at a smaller size",
    );

    let shared = "require = ['shared-memory']";
    let launch = "static float* spare; if (!spare) cudaMalloc(&spare, 4), cudaMemset(spare, 0, 4); staged<<<1, 2>>>(spare);";
    passed(&check(
        shared,
        &STAGED.replace("x[0] = s", "if (threadIdx.x) x[0] = s"),
        launch,
    ));
    found(
        &check(shared, STAGED, ""),
        "rule-broken",
        "rule",
        "no kernel that was launched has any",
    );

    let (header, work) = ("#include <cublas_v2.h>", format!("{BLAS} {PRODUCT}"));
    passed(&check("require = ['cublas']", header, &work));
    let idle = format!("{BLAS} if (x[0] < 0) {{ {PRODUCT} }}");
    found(
        &check("require = ['cublas']", header, &idle),
        "rule-broken",
        "rule",
        "nothing was computed",
    );
    passed(&check(
        "forbid = ['cublas']",
        header,
        "const char* cublasSgemm = \"cublas\"; (void)cublasSgemm;",
    ));
    found(
        &check("forbid = ['cublas']", header, &work),
        "rule-broken",
        "rule",
        "cublasSgemm",
    );
}

#[test]
fn rules_hold_on_the_emulator() {
    rules_hold_on("emulator");
}

#[test]
fn openmp_must_be_entered_not_mentioned() {
    let course = Course::new();
    course.write(
        "specs/scale.toml",
        format!("{SCALE}[rules]\nrequire = ['openmp']"),
    );
    let parallel = |when: &str| {
        format!(
            "if ({when}) {{\n#pragma omp parallel for\nfor (size_t i = 0; i < n; ++i) y[i] = 2 * x[i]; }}"
        )
    };
    passed(&course.check(&parallel("n > 5000")));
    for change in [
        "omp_get_max_threads(); // #pragma omp parallel".into(),
        parallel("n && x[0] < 0"),
    ] {
        let result = course.check(&change);
        found(
            &result,
            "rule-broken",
            "rule",
            "no parallel region was entered",
        );
        assert!(result["seconds"].is_null());
    }
    let quick = run(course
        .checker("scale.cpp", scale_cpp(&parallel("n > 5000")))
        .arg("--quick"))
    .result();
    found(&quick, "passed", "rule", "which was left out");
    let mut one_case = course.checker("scale.cpp", scale_cpp(&parallel("n > 5000")));
    passed(&run(one_case.args(["--case", "n=10"])).result());
    found(
        &course.check("y[0] = 0;"),
        "test-failed",
        "wrong-values",
        "y[0]",
    );
}

#[test]
fn a_rule_that_cannot_be_watched_is_not_held_against_the_student() {
    let spec = format!(
        "{}[rules]\nrequire = ['kernel-launch']",
        crate::device_memory::SPLIT
    );
    let result = crate::device_memory::check_with(
        &Course::with_spec(&spec),
        &crate::device_memory::split(""),
        &[],
    );
    found(
        &result,
        "not-checked",
        "machine",
        "launches cannot be watched",
    );
}
