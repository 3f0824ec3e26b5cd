//! Every built-in task is sound, and has the built-in kernels that solve it.

use std::fs;
use std::path::Path;
use std::process::Command;

use toml::{Table, toml};

use crate::support::{
    Course, Json, RIGHT, Run, SCALE, Text, built_in_specs, in_package, scale_cpp,
};

/// Gives the benchmark the largest sizes of the first case, since the real ones take gigabytes.
pub fn shrink_benchmark(spec: &mut Table) {
    let mut sizes = spec["cases"][0]["sizes"].as_table().unwrap().clone();
    for (_, size) in sizes.iter_mut() {
        if let Some(list) = size.as_array() {
            *size = list.last().unwrap().clone();
        }
    }
    spec["bench"]["sizes"] = sizes.into();
}

/// Whether `lint` can run this CUDA source of `kernels/` on the emulator.
fn is_emulated(source: &Path) -> bool {
    let needs_another_library = source.ends_with("cudastf/solution.cu");
    let is_run_from_python = source.ends_with("layernorm.cu");
    let is_included_by_another = source.ends_with("block_gemm_cuda/fast/tiled_product.cu");
    !(needs_another_library || is_run_from_python || is_included_by_another)
}

#[test]
fn every_cuda_kernel_passes_emulated_and_no_starter_or_shortcut_does() {
    let course = Course::none();
    // This brings the programs and the data that the specs name.
    course.succeeds("init");
    course.configure("kernels = 'cuda'");
    // Python's packages are a large install, so `emulated_python` lints what needs them.
    let kernels = course.path("cuda");
    let mut copy = Command::new("cp");
    copy.arg("-a")
        .arg(in_package("kernels"))
        .arg(&kernels)
        .succeeds();
    for source in glob::glob(&format!("{}/*/*/*.py", kernels.display())).unwrap() {
        course.remove(source.unwrap().parent().unwrap());
    }
    for (name, text) in built_in_specs() {
        let mut spec: Table = text.parse().unwrap();
        let entries = spec["entry"].as_array_mut().unwrap();
        entries.retain(|entry| !entry["file"].as_str().unwrap().ends_with(".py"));
        if entries.is_empty() {
            course.remove(format!("specs/{name}"));
            continue;
        }
        shrink_benchmark(&mut spec);
        if name == "matrix_multiplication.toml" {
            // An empty matrix is a whole number of tiles too.
            let empty = toml! { sizes = { M = [0, 128], N = [0, 16], K = [0, 128] } };
            spec["cases"].as_array_mut().unwrap().push(empty.into());
        }
        course.write(format!("specs/{name}"), spec.to_string());
    }

    let linted = course.json("lint --device emulator");
    let mut emulated = 0;
    for task in linted["tasks"].items() {
        println!("{task:#}");
        let proofs = &task["proofs"];
        proofs
            .column("standing")
            .assert_lacks("error")
            .assert_ends_with("ok");
        for proof in proofs.items() {
            assert_ne!(proof["outcome"]["findings"][0]["kind"], "machine");
            if proof["standing"] == "ok" && proof["message"].text().contains("(emulated") {
                emulated += 1;
            }
        }
    }

    let pattern = in_package("kernels/*/*/*.cu");
    let sources = glob::glob(pattern.to_str().unwrap())
        .unwrap()
        .map(Result::unwrap);
    assert_eq!(
        emulated,
        sources.filter(|source| is_emulated(source)).count()
    );
}

#[test]
#[ignore = "needs a GPU, CuPy, PyTorch and Triton"]
fn every_spec_is_sound_on_a_gpu() {
    let tasks = &Course::none().json("lint --device gpu")["tasks"];
    assert!(!tasks.column("standing").contains("warning"), "{tasks:#}");
}

/// The instructor's implementations of `gelu_omp`, as the refusal of an unknown one lists them.
#[track_caller]
fn implementations(course: &Course) -> String {
    let call = "bench gelu_omp --axis implementation=? --format json";
    let refusal = course.run(call).exited(2).json();
    let help = refusal["error"]["help"].text();
    help.edited("choose from ", "").replace(['`', ','], "")
}

#[test]
fn own_kernels_replace_only_the_built_in_ones_of_their_name() {
    let course = Course::new();
    course.succeeds("init --task gelu_omp");
    course.write("kernels/scale/ref/scale.cpp", scale_cpp(RIGHT));
    assert_eq!(implementations(&course), "fast ref");

    course.write("kernels/gelu_omp/fast/gelu_omp.cpp", "not C++");
    course.write("kernels/gelu_omp/ours/gelu_omp.cpp", "");
    assert_eq!(implementations(&course), "fast ours ref");
    course
        .outcome("check gelu_omp --student FAST --quick")
        .assert_compile_error();
    course
        .outcome("check gelu_omp --student REF --quick")
        .assert_passed();
}

#[test]
fn a_copied_task_has_its_programs_and_its_data() {
    let course = Course::new();
    course.succeeds("init --task image_blur --task breadth_first_search");
    for file in [
        "specs/image_blur/lighthouse.png",
        "specs/breadth_first_search/graph.cpp",
    ] {
        let copy = fs::read(course.path(file)).unwrap();
        assert_eq!(copy, fs::read(in_package(file)).unwrap(), "{file}");
    }
    let tasks = &course.json("list")["tasks"];
    assert_eq!(
        tasks.column("task"),
        "image_blur breadth_first_search scale"
    );
}

#[test]
fn a_task_has_only_the_built_in_kernels_that_solve_it() {
    let course = Course::new();
    course.write("specs/reduction.toml", SCALE);
    course.write(
        "student-submissions/default/reduction/a/scale.cpp",
        scale_cpp(RIGHT),
    );
    assert_eq!(course.grade_with("reduction").column("student"), "a");

    course.succeeds("init --task gelu_omp");
    course.write("kernels/gelu_omp/ours/gelu_omp.cpp", "");
    let spec = course.read("specs/gelu_omp.toml");
    let after_edit = |old: &str, new: &str| {
        course.write("specs/gelu_omp.toml", spec.edited(old, new));
        implementations(&course)
    };
    assert_eq!(after_edit("3e-4", "1e-3"), "fast ours ref");
    assert_eq!(
        after_edit("= 0.5 * input[i]", "=  0.5*input[i]"),
        "fast ours ref"
    );
    assert_eq!(after_edit("= 0.5 * input[i]", "= 0.25 * input[i]"), "ours");
    assert_eq!(after_edit("GeluOMP(", "Gelu("), "ours");
    assert_eq!(after_edit("gelu_omp.cpp", "gelu.cpp"), "ours");
}
