//! Times three kernels with `runner bench` and with NVBench, in turn. It needs an NVIDIA GPU, nvcc,
//! and as its argument a folder with NVBench's `include` and `lib`.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use runner::machine::process::find_libraries_in;
use serde_json::Value;
use support::{KERNELS, TimedRun, runner, scratch_folder, write_file};

/// The `fast` implementation of a built-in task.
struct Subject {
    task: &'static str,
    /// The elements of its largest array at the benchmark size.
    elements: u64,
    /// How `nvbench.cu` calls it.
    call: &'static str,
}

const SUBJECTS: [Subject; 3] = [
    Subject {
        task: "reduction",
        elements: 1 << 26,
        call: "solve(a, b, ELEMENTS)",
    },
    Subject {
        task: "vector_add",
        elements: 1 << 26,
        call: "solve(a, b, c, ELEMENTS)",
    },
    Subject {
        task: "matrix_multiplication",
        elements: 4096 * 4096,
        call: "solve(a, b, c, 4096, 4096, 4096)",
    },
];

fn main() {
    let arguments = support::arguments();
    let nvbench = Path::new(arguments.first().expect("NVBench's folder is given"));

    println!(
        "{:24}{:>14}{:>14}{:>8}",
        "fast", "runner bench", "NVBench", "ratio"
    );
    for subject in SUBJECTS {
        let ours = seconds_by_runner(&subject);
        let theirs = seconds_by_nvbench(&subject, nvbench);
        println!(
            "{:24}{:>11.2} µs{:>11.2} µs{:>8.4}",
            subject.task,
            ours * 1e6,
            theirs * 1e6,
            ours / theirs
        );
    }
}

fn seconds_by_runner(subject: &Subject) -> f64 {
    let mut bench = runner(&["bench", subject.task]);
    bench.args(["--axis", "implementation=fast", "--format", "json"]);
    let printed = TimedRun::of_successful(&mut bench).json();
    let median = printed["measurements"][0]["median_seconds"].as_f64();
    median.expect("`bench` gives a median")
}

fn seconds_by_nvbench(subject: &Subject, nvbench: &Path) -> f64 {
    let scratch = scratch_folder();
    let program = build_for_nvbench(subject, nvbench, scratch.path());

    let results_path = scratch.path().join("results.json");
    let mut command = Command::new(program);
    find_libraries_in(&mut command, [nvbench.join("lib").as_path()]);
    TimedRun::of_successful(command.arg("--json").arg(&results_path));

    let results = fs::read(results_path).expect("NVBench writes its results");
    let results: Value = serde_json::from_slice(&results).expect("the results are JSON");
    let median = cold_median(&results).unwrap_or_else(|| panic!("no median in {results:#}"));
    median.parse().expect("the median is a number")
}

/// Builds the subject into an NVBench program in `folder`, and returns its path.
fn build_for_nvbench(subject: &Subject, nvbench: &Path, folder: &Path) -> PathBuf {
    let Subject {
        task,
        elements,
        call,
    } = subject;
    let prelude = format!(
        "#include \"{KERNELS}/{task}/fast/solution.cu\"\n\
         #define ELEMENTS {elements}\n\
         #define CALL {call}\n"
    );
    let source = folder.join("main.cu");
    write_file(&source, prelude + include_str!("nvbench.cu"));

    let program = folder.join("main");
    let mut nvcc = Command::new("nvcc");
    nvcc.args(["-std=c++17", "-O3", "-arch=native"]);
    nvcc.args(["-lnvbench", "-lcuda", "-Xlinker=--allow-shlib-undefined"]);
    nvcc.arg(source);
    nvcc.arg("-I").arg(nvbench.join("include"));
    nvcc.arg("-L").arg(nvbench.join("lib"));
    nvcc.arg("-o").arg(&program);
    TimedRun::of_successful(&mut nvcc);
    program
}

/// The median seconds with a cold cache, which NVBench writes as text.
fn cold_median(results: &Value) -> Option<&str> {
    let summaries = results["benchmarks"][0]["states"][0]["summaries"].as_array()?;
    let is_median = |summary: &&Value| summary["tag"] == "nv/cold/time/gpu/median";
    summaries.iter().find(is_median)?["data"][0]["value"].as_str()
}
