//! The FAST solutions work on their input in pieces. Their tasks' own cases never leave a piece
//! partly filled, so these tests do.

use toml::{Table, toml};

use crate::support::{Course, EMULATED, Json, Run, read_in_package, scale_cpp, scale_cu};

/// Checks the built-in FAST solution of `task` on these cases, in place of the task's own.
#[track_caller]
fn assert_passes(task: &str, device: &str, cases: &[Table]) {
    let file = format!("specs/{task}.toml");
    let mut spec: Table = read_in_package(&file).parse().unwrap();
    spec["cases"] = cases.to_vec().into();
    let course = Course::none();
    course.write(file, spec.to_string());
    // There are more threads than pieces at some sizes, and fewer at others.
    course.configure("threads = 3");

    let outcome = course.outcome(&format!(
        "check {task} --student FAST --quick --device {device}"
    ));
    outcome.assert_passed();
    outcome["emulation"]["skipped"][0].assert_null();
}

/// Lengths around the size of a piece.
fn lengths() -> Table {
    toml! { sizes.n = [0, 1, 2, "2^19 - 1", "2^19", "2^19 + 1", "9 * 2^19 + 1283", 17] }
}

#[test]
fn both_compilers_leave_the_pages_of_a_new_result_untouched() {
    const PROBE: &str = "
        const auto zeros = untouched_zeros(1 << 26);
        const uintptr_t middle = reinterpret_cast<uintptr_t>(&zeros[1 << 25]);
        unsigned char is_resident = 1;
        mincore(reinterpret_cast<void*>(middle & -kHugePageBytes), 1, &is_resident);
        if (is_resident & 1 || zeros.back() != 0.0f) abort();";
    let header = read_in_package("kernels/common/result_pages.h");
    for (course, file, source) in [
        (Course::new(), "scale.cpp", scale_cpp(PROBE)),
        (Course::for_cuda(), "scale.cu", scale_cu(PROBE)),
    ] {
        let mut checker = course.checker(file, format!("{header}{source}"));
        checker
            .arg("--quick")
            .args(EMULATED)
            .outcome()
            .assert_passed();
    }
}

#[test]
fn gelu_on_the_processor_is_right_across_pages_and_far_from_zero() {
    let huge = toml! { sizes = { n = 5000 } inputs.input.uniform = [-1e30, -8.0] };
    let small = toml! { sizes = { n = 5001 } inputs.input.uniform = [-1e-3, 1e-3] };
    assert_passes("gelu_omp", "auto", &[lengths(), huge, small]);
}

#[test]
fn the_pipelines_have_no_race_or_overrun_where_a_piece_is_partly_filled() {
    let lengths = toml! { sizes.n = ["2^19 + 1", "3 * 2^19 + 611", 17] };
    assert_passes("gelu_cuda", "emulator", &[lengths]);

    let short_rows = toml! { sizes = { rows = 3, cols = [33, "2^18 + 1"] } };
    let long_rows = toml! { sizes = { rows = 2, cols = "2^19 + 1" } };
    assert_passes("softmax_cuda", "emulator", &[short_rows, long_rows]);

    assert_passes(
        "gemm_cublas",
        "emulator",
        &[toml! { sizes.n = [0, 3, 777, 130] }],
    );
    for task in ["naive_gemm_cuda", "block_gemm_cuda"] {
        assert_passes(task, "emulator", &[toml! { sizes.n = [0, 3, 130, 100] }]);
    }
}

#[test]
#[ignore = "needs a GPU and CuPy"]
fn the_pipelines_are_right_on_a_gpu_where_a_piece_is_partly_filled() {
    assert_passes("gelu_cuda", "gpu", &[lengths()]);

    let shapes = [
        (1, 1),
        (0, 16),
        (9001, 611),
        (70_000, 33),
        (5, (1 << 20) + 1),
        (7, 100),
    ];
    for (task, name_of_width) in [("softmax_cuda", "cols"), ("layernorm_pycuda", "row_size")] {
        let cases = shapes.map(|(rows, width)| {
            let case = format!("sizes = {{ rows = {rows}, {name_of_width} = {width} }}");
            case.parse().unwrap()
        });
        assert_passes(task, "gpu", &cases);
    }

    for task in ["naive_gemm_cuda", "block_gemm_cuda", "gemm_cublas"] {
        assert_passes(
            task,
            "gpu",
            &[toml! { sizes.n = [0, 3, 777, 1152, 2047, 2500, 130] }],
        );
    }
}
