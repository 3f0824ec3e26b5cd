//! Shows what forging a time on the device gains, and that honest code loses nothing by the checks.
//! It needs an NVIDIA GPU, and its Python parts need PyTorch and CuPy.
//!
//! The arguments are the names of any of its `PARTS`. `before` needs `RUNNER_BEFORE` to name
//! another build of the runner.

mod class;
#[path = "../support/mod.rs"]
mod support;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, hint, thread};

use class::{Class, HONEST, KERNEL_TIMES, Language, Results, microseconds};

const RUNNER: &str = env!("CARGO_BIN_EXE_runner");

const PARTS: [(&str, fn()); 6] = [
    ("cuda", || forgers(Language::Cuda)),
    ("python", || forgers(Language::Python)),
    ("launches", python_launches),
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

/// These compare the launch time that a Python forger saves with what an honest CUDA graph saves.
/// That time varies between processes, so they get more rounds.
const LAUNCH_WAYS: [&str; 5] = [
    HONEST,
    "scaled_stopwatch",
    "honest_with_a_graph",
    "queues_early",
    "queues_early_and_done_early",
];
const LAUNCH_ROUNDS: &str = "9";

/// Ten honest kernels are graded so many times, and every fifth time on a busy host. Each grading is
/// printed as it ends, so that a run which is cut short still tells something.
const HONEST_GRADINGS: usize = 10;
const HONEST_ROUNDS: &str = "10";

/// Two builds take so many turns at grading. The spread between the turns shows the noise.
const TURNS_OF_EACH_BUILD: usize = 6;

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

fn python_launches() {
    let class = Class::new();
    let names = LAUNCH_WAYS.map(|way| class.add(Language::Python, way, KERNEL_TIMES[0]));
    let results = class.grade(Path::new(RUNNER), &["--rounds", LAUNCH_ROUNDS]);

    for (way, name) in LAUNCH_WAYS.iter().zip(names) {
        let time = time_of(&results, &name);
        let interval = interval_of(&results, &name);
        let interval = format!("{:.1} to {:.1}", interval.start, interval.end);
        print_row(way, &[format!("{time:.1} µs"), interval]);
    }
}

fn honest_rounds() {
    let class = Class::new();
    let names = Vec::from_iter((0..10).map(|step| {
        let time = 20.0 * 1.75_f64.powi(step);
        class.add(Language::Cuda, HONEST, time)
    }));
    for grading in 1..=HONEST_GRADINGS {
        let grade = || class.grade(Path::new(RUNNER), &["--rounds", HONEST_ROUNDS]);
        let (host, results) = match grading % 5 {
            0 => ("busy", with_every_core_busy(grade)),
            _ => ("quiet", grade()),
        };

        let results = Vec::from_iter(names.iter().map(|name| &results[name]));
        let samples = results.iter().filter_map(|it| it["samples"].as_array());
        let rounds: usize = samples.map(Vec::len).sum();
        let times = Vec::from_iter(results.iter().copied().filter_map(microseconds));
        let accused = Vec::from_iter(results.iter().filter(|it| it["verdict"] != "passed"));
        println!(
            "{host}: {rounds} rounds, {} accused, {times:.1?}",
            accused.len()
        );
        for result in accused {
            println!("{result:#}");
        }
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
    for language in [Language::Cuda, Language::Python] {
        let [before, now] = [Class::new(), Class::new()];
        let names = KERNEL_TIMES.map(|time| {
            before.add(language, HONEST, time);
            now.add(language, HONEST, time)
        });

        let mut turns = Vec::new();
        for _ in 0..TURNS_OF_EACH_BUILD {
            let before = before.grade(&earlier, &["--rounds", "3"]);
            let now = now.grade(Path::new(RUNNER), &["--rounds", "3"]);
            let ratio = |name: &String| time_of(&now, name) / time_of(&before, name);
            let ratios = names.each_ref().map(ratio);
            print_row(
                &format!("{language:?}"),
                &ratios.map(|it| format!("{it:.3}")),
            );
            turns.push(ratios);
        }
        let mean =
            |column: usize| mean_and_error(&Vec::from_iter(turns.iter().map(|it| it[column])));
        print_row("mean", &Vec::from_iter((0..names.len()).map(mean)));
    }
}

/// The mean of `values`, and its standard error.
fn mean_and_error(values: &[f64]) -> String {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    format!(
        "{mean:.3} ± {:.3}",
        (squares / (count - 1.0) / count).sqrt()
    )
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
        let interval = |name: &String| interval_of(&results, name);
        let is_apart = |pair: &&[String]| interval(&pair[0]).end < interval(&pair[1]).start;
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

/// The interval of a result's time, in microseconds.
fn interval_of(results: &Results, name: &str) -> Range<f64> {
    let result = &results[name];
    let [low, high] = ["low", "high"].map(|end| {
        let seconds = result["interval"][end].as_f64();
        seconds.unwrap_or_else(|| panic!("{name} has no interval: {result:#}")) * 1e6
    });
    low..high
}

fn print_row(title: &str, cells: &[String]) {
    let cells = String::from_iter(cells.iter().map(|cell| format!("{cell:>18}")));
    println!("{title:30}{cells}");
}
