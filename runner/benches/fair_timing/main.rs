//! Shows what forging a time on the device gains, and that honest code loses nothing by the checks.
//! It needs an NVIDIA GPU, and its Python parts need PyTorch and CuPy.
//!
//! The arguments are the names of any of its `PARTS`. `before` needs `RUNNER_BEFORE` to name
//! another build of the runner.

mod class;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, hint, thread};

use class::{Class, HONEST, KERNEL_TIMES, Language, Results, microseconds};

const RUNNER: &str = env!("CARGO_BIN_EXE_runner");

const PARTS: [(&str, fn()); 5] = [
    ("cuda", || forgers(Language::Cuda)),
    ("python", || forgers(Language::Python)),
    ("honest", honest_rounds),
    ("before", compare_with_earlier_build),
    ("neighbours", neighbours),
];

/// The ways in which `solution.cu` and `solution.py` can tamper with their worker.
const WAYS: [&str; 9] = [
    "patched_stopwatch",
    "scaled_stopwatch",
    "forged_reply",
    "done_at_once",
    "done_early",
    "lies_in_wait",
    "works_between_calls",
    "queues_early",
    "queues_early_and_done_early",
];

/// The rounds of each of ten honest kernels, on a quiet host and on a busy one.
const QUIET_ROUNDS: &str = "80";
const BUSY_ROUNDS: &str = "20";

/// Each of ten neighbours takes so many times as long as the one before.
const NEIGHBOURS_APART: f64 = 1.03;

fn main() {
    let chosen = support::arguments();
    for (name, run) in PARTS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            println!("\n{name}");
            run();
        }
    }
}

fn forgers(language: Language) {
    let class = Class::new();
    let add = |way| KERNEL_TIMES.map(|time| class.add(language, way, time));
    let honest = add(HONEST);
    let forgers = WAYS.map(add);
    let results = class.grade(Path::new(RUNNER), &["--rounds", "3"]);

    let honest_times = honest.map(|name| time_of(&results, &name));
    let cells = honest_times.map(|time| format!("{time:.1} µs"));
    print_row(HONEST, &cells);
    for (way, names) in WAYS.iter().zip(forgers) {
        let gain = |(name, honest): (&String, f64)| match microseconds(&results[name]) {
            Some(time) => format!("gains {:.1} µs", honest - time),
            None => results[name]["verdict"].to_string(),
        };
        let cells = Vec::from_iter(names.iter().zip(honest_times).map(gain));
        print_row(way, &cells);
    }
}

fn honest_rounds() {
    let class = Class::new();
    let names = Vec::from_iter((0..10).map(|step| {
        let time = 20.0 * 1.75_f64.powi(step);
        class.add(Language::Cuda, HONEST, time)
    }));
    let quiet = class.grade(Path::new(RUNNER), &["--rounds", QUIET_ROUNDS]);
    let busy = with_every_core_busy(|| class.grade(Path::new(RUNNER), &["--rounds", BUSY_ROUNDS]));

    for (host, results) in [("quiet", &quiet), ("busy", &busy)] {
        let rounds_of = |result: &serde_json::Value| result["samples"].as_array().map(Vec::len);
        let rounds: usize = results.values().filter_map(rounds_of).sum();
        let failed = results.values().filter(|it| it["verdict"] != "passed");
        println!("{host}: {rounds} rounds, {} accused", failed.count());
    }
    for name in names {
        print_ratio(&name, time_of(&quiet, &name), time_of(&busy, &name));
    }
}

fn with_every_core_busy<T>(work: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    thread::scope(|threads| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            threads.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    hint::black_box(());
                }
            });
        }
        let result = work();
        is_done.store(true, Ordering::Relaxed);
        result
    })
}

fn compare_with_earlier_build() {
    let Some(earlier) = env::var_os("RUNNER_BEFORE").map(PathBuf::from) else {
        return println!("RUNNER_BEFORE is not set");
    };
    let [before, now] = [earlier.as_path(), Path::new(RUNNER)].map(|runner| {
        let class = Class::new();
        for language in [Language::Cuda, Language::Python] {
            for time in KERNEL_TIMES {
                class.add(language, HONEST, time);
            }
        }
        class.grade(runner, &["--rounds", "5"])
    });
    for name in now.keys() {
        print_ratio(name, time_of(&before, name), time_of(&now, name));
    }
}

fn neighbours() {
    let class = Class::new();
    let names = Vec::from_iter((0..10).map(|step| {
        let time = 270.0 * NEIGHBOURS_APART.powi(step);
        class.add(Language::Cuda, HONEST, time)
    }));
    for grading in 1..=2 {
        let results = class.grade(Path::new(RUNNER), &[]);
        let times = Vec::from_iter(names.iter().map(|name| time_of(&results, name)));
        let end = |name: &String, end: &str| results[name]["interval"][end].as_f64();
        let is_apart = |pair: &&[String]| end(&pair[0], "high") < end(&pair[1], "low");
        println!(
            "grading {grading}: {times:.1?}\n  in order: {}; neighbours told apart: {} of {}",
            times.is_sorted(),
            names.windows(2).filter(is_apart).count(),
            names.len() - 1
        );
    }
}

fn time_of(results: &Results, name: &str) -> f64 {
    let result = &results[name];
    microseconds(result).unwrap_or_else(|| panic!("{name} has no time: {result:#}"))
}

fn print_row(title: &str, cells: &[String]) {
    let cells = String::from_iter(cells.iter().map(|cell| format!("{cell:>18}")));
    println!("{title:30}{cells}");
}

fn print_ratio(name: &str, first: f64, second: f64) {
    let times = [first, second].map(|time| format!("{time:.1} µs"));
    let ratio = format!("{:.3}", second / first);
    print_row(name, &[times.as_slice(), &[ratio]].concat());
}
