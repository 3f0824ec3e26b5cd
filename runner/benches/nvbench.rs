//! Times three kernels with `runner bench` and with NVBench, in turn. Needs an NVIDIA GPU, nvcc, and as its argument
//! a folder with NVBench's `include` and `lib`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

/// A task, the elements of its largest array at the benchmark size, and the call.
const KERNELS: [(&str, u64, &str); 3] = [
    ("reduction", 1 << 26, "solve(a, b, ELEMENTS)"),
    ("vector_add", 1 << 26, "solve(a, b, c, ELEMENTS)"),
    (
        "matrix_multiplication",
        4096 * 4096,
        "solve(a, b, c, 4096, 4096, 4096)",
    ),
];

fn printed(command: &mut Command) -> Vec<u8> {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    output.stdout
}

fn by_runner(task: &str) -> f64 {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_runner"));
    bench.args([
        "bench",
        task,
        "--axis",
        "implementation=fast",
        "--format",
        "json",
    ]);
    let compared: Value = serde_json::from_slice(&printed(&mut bench)).expect("it prints JSON");
    compared["measurements"][0]["median_seconds"]
        .as_f64()
        .expect("it gives a median")
}

fn by_nvbench(nvbench: &Path, (task, elements, call): (&str, u64, &str)) -> f64 {
    let scratch = tempfile::tempdir().expect("a scratch folder is made");
    let [source, program, results] =
        ["main.cu", "main", "results.json"].map(|name| scratch.path().join(name));
    let kernel = format!(
        "{}/kernels/{task}/fast/solution.cu",
        env!("CARGO_MANIFEST_DIR")
    );
    let start =
        format!("#include \"{kernel}\"\n#define ELEMENTS {elements}\n#define CALL {call}\n");
    fs::write(&source, start + include_str!("nvbench.cu")).expect("the file is written");
    let mut nvcc = Command::new("nvcc");
    nvcc.args([
        "-std=c++17",
        "-O3",
        "-arch=native",
        "-lnvbench",
        "-lcuda",
        "-Xlinker=--allow-shlib-undefined",
    ])
    .arg(source);
    printed(
        nvcc.arg("-I")
            .arg(nvbench.join("include"))
            .arg("-L")
            .arg(nvbench.join("lib"))
            .arg("-o")
            .arg(&program),
    );

    let mut timing = Command::new(program);
    runner::machine::process::find_libraries_in(&mut timing, Some(&nvbench.join("lib")));
    printed(timing.arg("--json").arg(&results));
    let results: Value = serde_json::from_slice(&fs::read(results).expect("it writes its results"))
        .expect("they are JSON");
    let mut summaries = results["benchmarks"][0]["states"][0]["summaries"]
        .as_array()
        .into_iter()
        .flatten();
    let median = summaries.find(|summary| summary["tag"] == "nv/cold/time/gpu/median");
    median
        .and_then(|it| it["data"][0]["value"].as_str()?.parse().ok())
        .unwrap_or_else(|| panic!("no median in {results:#}"))
}

fn main() {
    let nvbench = env::args()
        .skip(1)
        .find(|word| !word.starts_with('-'))
        .expect("NVBench's folder is given");
    println!(
        "{:24}{:>14}{:>14}{:>8}",
        "fast", "runner bench", "NVBench", "ratio"
    );
    for kernel @ (task, ..) in KERNELS {
        let (ours, theirs) = (by_runner(task), by_nvbench(Path::new(&nvbench), kernel));
        println!(
            "{task:24}{:>11.2} µs{:>11.2} µs{:>8.4}",
            ours * 1e6,
            theirs * 1e6,
            ours / theirs
        );
    }
}
