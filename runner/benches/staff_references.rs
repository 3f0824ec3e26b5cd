//! Times a cached `check` of one task with its reference as a formula, in C++ and in Rust, in turn.
//! It needs g++ and rustc.

mod support;

use std::path::Path;

use support::{TimedRun, median, runner, scratch_folder, write_file};

const TURNS: usize = 9;
/// The task has this many cases, beside its benchmark.
const CASES: usize = 12;
const BENCHMARK_SIZES: [&str; 2] = ["2^20", "2^24"];

const SUBMISSION: &str = "void twice(const float* x, float* y, int n) {
    for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
}";
const IN_RUST: &str = "fn twice(x: &[f32], y: &mut [f32]) {
    for (y, x) in y.iter_mut().zip(x) { *y = 2.0 * x; }
}";

/// The name of each task, and the keys of its reference.
const REFERENCES: [(&str, &str); 3] = [
    ("formula", "formula = 'y[i] = 2 * x[i]'"),
    (
        "cpp",
        "file = 'twice.cpp'\nsignature = 'void twice(const float* x, float* y, int n)'",
    ),
    (
        "rust",
        "file = 'twice.rs'\nsignature = 'fn twice(x: &[f32], y: &mut [f32])'",
    ),
];

fn main() {
    let course = scratch_folder();
    let root = course.path();
    write_file(&root.join("course.toml"), "");
    write_file(&root.join("work/twice.cpp"), SUBMISSION);
    write_file(&root.join("specs/twice.cpp"), SUBMISSION);
    write_file(&root.join("specs/twice.rs"), IN_RUST);

    println!("median of {TURNS}, with {CASES} cases; `added` includes the reference's own time");
    println!(
        "{:10}{:10}{:>10}{:>10}",
        "benchmark", "reference", "seconds", "added"
    );
    for size in BENCHMARK_SIZES {
        compare(root, size);
    }
}

fn compare(root: &Path, size: &str) {
    for (task, reference) in REFERENCES {
        write_file(
            &root.join(format!("specs/{task}.toml")),
            spec(reference, size),
        );
        // This fills the cache.
        time_check(root, task);
    }
    let turns: Vec<_> = (0..TURNS)
        .map(|_| REFERENCES.map(|(task, _)| time_check(root, task)))
        .collect();
    for (number, (task, _)) in REFERENCES.iter().enumerate() {
        let seconds = median(turns.iter().map(|turn| turn[number]));
        let added = median(turns.iter().map(|turn| turn[number] - turn[0]));
        println!("{size:10}{task:10}{seconds:>10.3}{added:>10.3}");
    }
}

fn spec(reference: &str, size: &str) -> String {
    let sizes = Vec::from_iter((0..CASES).map(|case| 1 << case));
    format!(
        "title = 'Twice'
        entry = [{{ file = 'twice.cpp', signature = 'void twice(const float* x, float* y, int n)' }}]
        inputs.x = {{ shape = ['n'], uniform = [1, 2] }}
        outputs.y = {{ shape = ['n'] }}
        tolerance = {{}}
        cases = [{{ sizes.n = {sizes:?} }}]
        bench.sizes.n = '{size}'
        [reference]
        {reference}"
    )
}

fn time_check(root: &Path, task: &str) -> f64 {
    let mut check = runner(&["check", task, "work"]);
    TimedRun::of_successful(check.current_dir(root)).seconds
}
