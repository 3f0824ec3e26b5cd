//! What the FAST solutions need beyond their tasks' own cases, which never make a piece ragged.

use toml::{Table, toml};

use crate::support::{Course, passed, run, scale_cpp, scale_cu};

/// Checks the built-in FAST on these sizes, in place of the task's own.
fn passes(task: &str, device: &str, cases: &[Table]) {
    let text = std::fs::read_to_string(format!("{}/specs/{task}.toml", env!("CARGO_MANIFEST_DIR")))
        .unwrap();
    let mut spec: Table = text.parse().unwrap();
    spec["cases"] = cases.to_vec().into();
    let course = Course::none();
    // More threads than pieces at some sizes, and fewer at others.
    course.write("course.toml", "threads = 3");
    course.write(format!("specs/{task}.toml"), spec.to_string());
    let result = &course.json(&[
        "check",
        task,
        "--student",
        "FAST",
        "--quick",
        "--device",
        device,
    ])["results"][0];
    passed(result);
    assert!(
        result["emulation"]["skipped"]
            .as_array()
            .is_none_or(Vec::is_empty),
        "{result:#}"
    );
}

fn lengths() -> [Table; 1] {
    [toml! { sizes = { n = [0, 1, 2, "2^19 - 1", "2^19", "2^19 + 1", "9 * 2^19 + 1283", 17] } }]
}

#[test]
fn both_compilers_leave_the_pages_of_a_new_result_untouched() {
    let header = include_str!("../../kernels/common/result_pages.h");
    let probe = "const auto zeros = untouched_zeros(1 << 26);
        unsigned char is_resident = 1;
        mincore(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(&zeros[1 << 25]) & -kHugePageBytes), 1, &is_resident);
        if (is_resident & 1 || zeros.back() != 0.0f) abort();";
    for (course, file, source) in [
        (Course::new(), "scale.cpp", scale_cpp(probe)),
        (Course::for_cuda(), "scale.cu", scale_cu(probe)),
    ] {
        passed(
            &run(course
                .checker(file, format!("{header}{source}"))
                .args(["--quick", "--device", "emulator"]))
            .result(),
        );
    }
}

#[test]
fn gelu_on_the_processor_is_right_across_pages_and_far_from_zero() {
    let huge = toml! { sizes = { n = 5000 } inputs.input.uniform = [-1e30, -8.0] };
    let small = toml! { sizes = { n = 5001 } inputs.input.uniform = [-1e-3, 1e-3] };
    passes(
        "gelu_omp",
        "auto",
        &[&lengths()[..], &[huge, small]].concat(),
    );
}

#[test]
fn the_pipelines_have_no_race_or_overrun_where_a_piece_is_ragged() {
    passes(
        "gelu_cuda",
        "emulator",
        &[toml! { sizes = { n = ["2^19 + 1", "3 * 2^19 + 611", 17] } }],
    );
    let rows = [
        toml! { sizes = { rows = 3, cols = [33, "2^18 + 1"] } },
        toml! { sizes = { rows = 2, cols = "2^19 + 1" } },
    ];
    passes("softmax_cuda", "emulator", &rows);
    passes(
        "gemm_cublas",
        "emulator",
        &[toml! { sizes = { n = [0, 3, 777, 130] } }],
    );
    for task in ["naive_gemm_cuda", "block_gemm_cuda"] {
        passes(
            task,
            "emulator",
            &[toml! { sizes = { n = [0, 3, 130, 100] } }],
        );
    }
}

#[test]
#[ignore = "needs a GPU and CuPy"]
fn the_pipelines_are_right_on_a_gpu_at_ragged_sizes() {
    passes("gelu_cuda", "gpu", &lengths());
    for (task, columns) in [("softmax_cuda", "cols"), ("layernorm_pycuda", "row_size")] {
        let sizes = [
            (1, 1),
            (0, 16),
            (9001, 611),
            (70_000, 33),
            (5, (1 << 20) + 1),
            (7, 100),
        ];
        let case = |(rows, size)| {
            format!("sizes = {{ rows = {rows}, {columns} = {size} }}")
                .parse()
                .unwrap()
        };
        passes(task, "gpu", &sizes.map(case));
    }
    for task in ["naive_gemm_cuda", "block_gemm_cuda", "gemm_cublas"] {
        passes(
            task,
            "gpu",
            &[toml! { sizes = { n = [0, 3, 777, 1152, 2047, 2500, 130] } }],
        );
    }
}
