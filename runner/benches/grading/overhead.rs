//! The runner's time beside that of the submissions and of the compiler.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use runner::machine::capacity;
use runner::timing::{CALLS_IN_A_ROUND, Summary};
use serde_json::Value;

use crate::class::{Class, TASKS, timed, write};

/// Of each task.
const EDITED_STUDENTS: usize = 3;

/// Also returns the most that the whole machine's available memory fell meanwhile.
fn watching_memory<T>(work: impl FnOnce() -> T) -> (T, u64) {
    let available = || capacity::available_memory().expect("Linux tells it");
    let (before, (working, ended)) = (available(), mpsc::channel::<()>());
    let watcher = thread::spawn(move || {
        let tick = || {
            ended.recv_timeout(Duration::from_millis(20)) == Err(mpsc::RecvTimeoutError::Timeout)
        };
        std::iter::from_fn(|| tick().then(available))
            .min()
            .unwrap_or(before)
    });
    let done = work();
    drop(working);
    (
        done,
        before.saturating_sub(watcher.join().expect("it does not panic")),
    )
}

fn sum(seconds: &Value) -> f64 {
    seconds.as_array().map_or_else(
        || seconds.as_f64().unwrap_or(0.0),
        |all| all.iter().map(sum).sum(),
    )
}

pub fn cold(class: &Class) {
    let ((seconds, results), memory) =
        watching_memory(|| class.run(&[&["grade", "--rounds", "1"][..], &TASKS].concat()));
    let line = |name: &str, results: Vec<&Value>| {
        let [calls, warm_ups] = ["samples", "warm_ups"]
            .map(|field| results.iter().map(|it| sum(&it[field])).sum::<f64>());
        let passed = results
            .iter()
            .filter(|it| it["verdict"] == "passed")
            .count();
        println!(
            "{name:18}{:>12}{passed:>8}{calls:>12.1} s{warm_ups:>8.1} s",
            results.len()
        );
        (calls, warm_ups)
    };
    println!(
        "{:18}{:>12}{:>8}{:>14}{:>10}",
        "", "submissions", "passed", "timed calls", "warm-ups"
    );
    for task in TASKS {
        line(
            task,
            results.iter().filter(|it| it["task"] == task).collect(),
        );
    }
    let (calls, warm_ups) = line("all", results.iter().collect());
    println!(
        "grade took {seconds:.1} s, {:.2} times as long as the calls, and {:.2} GiB",
        seconds / (calls + warm_ups),
        memory as f64 / f64::from(1 << 30)
    );
    let calls_alike = calls * CALLS_IN_A_ROUND as f64 / (CALLS_IN_A_ROUND - 1) as f64;
    println!(
        "with each warm-up counted as a timed call, {:.2} times",
        seconds / calls_alike
    );
}

fn append_comment(source: &Path) {
    let comment = format!("\n// {}\n", jiff::Timestamp::now());
    write(
        source,
        [
            fs::read(source).expect("the source is read"),
            comment.into_bytes(),
        ]
        .concat(),
    );
}

/// To a library, with the runner's flags.
fn compile(class: &Class, source: &Path) -> Option<f64> {
    let (program, flags) = match source.extension()?.to_str()? {
        "cu" => (
            class.toolkit.nvcc.as_path(),
            ["-arch=native", "-Xcompiler=-fopenmp", "-Xcompiler=-fPIC"],
        ),
        _ => (Path::new("g++"), ["-march=native", "-fopenmp", "-fPIC"]),
    };
    let mut compiler = Command::new(program);
    compiler
        .args(["-std=c++17", "-O3", "-shared"])
        .args(flags)
        .arg(source)
        .arg("-L")
        .arg(&class.toolkit.libraries);
    let (seconds, output) = timed(compiler.arg("-o").arg(class.root.join("plain.so")));
    output.status.success().then_some(seconds)
}

pub fn edit(class: &Class) {
    println!(
        "{:18}{:>10}{:>18}{:>18}{:>18}",
        "median (worst)", "compiler", "check --quick", "check", "grade"
    );
    for task in TASKS {
        let sources = class.sources(task);
        let measure = |source: &Path| {
            let after_edit = |arguments: &[&str]| {
                append_comment(source);
                class.run(arguments).0
            };
            let (compiling, path) = (compile(class, source)?, source.to_str()?);
            let [quick, whole] = [
                &["check", task, path, "--quick"][..],
                &["check", task, path],
            ]
            .map(after_edit);
            Some([
                compiling,
                quick - compiling,
                whole - compiling,
                after_edit(&["grade", task, "--rounds", "1"]),
            ])
        };
        // Only the changed one is to be graded.
        class.run(&["grade", task, "--rounds", "1"]);
        let spread = sources
            .iter()
            .step_by(sources.len().div_ceil(EDITED_STUDENTS));
        let measured = Vec::from_iter(spread.filter_map(|source| measure(source)));
        let [compiler, quick, whole, grade] = [0, 1, 2, 3].map(|column| {
            let seconds = Vec::from_iter(measured.iter().map(|each| each[column]));
            (
                Summary::of(&seconds).expect("one of them builds").median,
                seconds.into_iter().fold(f64::MIN, f64::max),
            )
        });
        let [quick, whole] =
            [quick, whole].map(|(median, worst)| format!("{median:+.2} s ({worst:+.2})"));
        println!(
            "{task:18}{:>8.2} s{quick:>18}{whole:>18}{:>18}",
            compiler.0,
            format!("{:.1} s ({:.1})", grade.0, grade.1)
        );
    }
}
