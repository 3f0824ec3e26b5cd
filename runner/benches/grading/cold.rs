//! Compares a first `grade` of the whole course with the time inside its submissions.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use runner::machine::capacity;
use runner::timing::CALLS_IN_A_ROUND;
use serde_json::Value;

use crate::class::{Class, Run, TASKS};

const BETWEEN_MEMORY_READINGS: Duration = Duration::from_millis(20);
const GIB: f64 = (1 << 30) as f64;

/// A grading, and the most that the whole machine's available memory fell during it.
struct MeteredRun {
    run: Run,
    peak_bytes: u64,
}

/// One row of the table: the sums over some submissions.
struct Totals {
    submissions: usize,
    passed: usize,
    /// The seconds of all timed calls.
    calls: f64,
    /// The seconds of all warm-ups.
    warm_ups: f64,
}

pub fn run(class: &Class) {
    let MeteredRun { run, peak_bytes } = grade_and_meter(class);

    println!(
        "{:18}{:>12}{:>8}{:>14}{:>10}",
        "", "submissions", "passed", "timed calls", "warm-ups"
    );
    for task in TASKS {
        let of_task = run.results.iter().filter(|result| result["task"] == task);
        Totals::of(of_task.collect()).print(task);
    }
    let all = Totals::of(run.results.iter().collect());
    all.print("all");

    let seconds = run.seconds;
    println!(
        "grade took {seconds:.1} s, {:.2} times as long as the calls, and {:.2} GiB",
        seconds / (all.calls + all.warm_ups),
        peak_bytes as f64 / GIB
    );
    // One call of each round is its warm-up.
    let without_slow_warm_ups = all.calls * CALLS_IN_A_ROUND as f64 / (CALLS_IN_A_ROUND - 1) as f64;
    println!(
        "with each warm-up counted as a timed call, {:.2} times",
        seconds / without_slow_warm_ups
    );
}

fn grade_and_meter(class: &Class) -> MeteredRun {
    let available = || capacity::available_memory().expect("Linux says what is available");
    let before = available();

    // The meter runs until the sender is dropped.
    let (grading, has_ended) = mpsc::channel::<()>();
    let meter = thread::spawn(move || {
        let mut least = before;
        while has_ended.recv_timeout(BETWEEN_MEMORY_READINGS) == Err(RecvTimeoutError::Timeout) {
            least = least.min(available());
        }
        least
    });

    let mut arguments = vec!["grade", "--rounds", "1"];
    arguments.extend(TASKS);
    let run = class.run(&arguments);
    drop(grading);

    let least = meter.join().expect("the meter does not panic");
    MeteredRun {
        run,
        peak_bytes: before - least,
    }
}

impl Totals {
    fn of(results: Vec<&Value>) -> Self {
        let total = |field: &str| results.iter().map(|result| sum(&result[field])).sum();
        let passed = results
            .iter()
            .filter(|result| result["verdict"] == "passed");
        Self {
            submissions: results.len(),
            passed: passed.count(),
            calls: total("samples"),
            warm_ups: total("warm_ups"),
        }
    }

    fn print(&self, name: &str) {
        let Self {
            submissions,
            passed,
            calls,
            warm_ups,
        } = self;
        println!("{name:18}{submissions:>12}{passed:>8}{calls:>12.1} s{warm_ups:>8.1} s");
    }
}

/// The sum of all numbers in nested arrays. Anything else counts as 0.
fn sum(seconds: &Value) -> f64 {
    match seconds {
        Value::Array(items) => items.iter().map(sum).sum(),
        other => other.as_f64().unwrap_or(0.0),
    }
}
