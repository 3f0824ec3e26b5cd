//! Times the references against NumPy in float64, in turn, at the benchmark sizes.
//! It needs a `python3` with NumPy.

mod support;

use std::process::Command;
use std::time::Instant;

use runner::answer::{expected_outputs, generate_inputs};
use runner::course::Course;
use runner::spec::Case;
use support::{TimedRun, median};

const NUMPY_SCRIPT: &str = include_str!("numpy_references.py");
const TURNS: usize = 5;

fn main() {
    let course = Course::open(None).expect("the course opens");
    println!(
        "{:18}{:>10}{:>10}{:>8}",
        "median of 5", "runner", "NumPy", "ratio"
    );
    compare(&course, "gelu_omp", "gelu");
    compare(&course, "softmax_cuda", "softmax");
    compare(&course, "naive_gemm_cuda", "gemm");
}

/// Prints the row of `task`, whose counterpart in the script is `numpy_function`.
fn compare(course: &Course, task: &str, numpy_function: &str) {
    let case = course.task(task).expect("the task loads").bench;
    let inputs = generate_inputs(&case, 1, 0);
    let time_reference = || {
        let start = Instant::now();
        // The result is freed off the clock.
        let _expected = expected_outputs(&case, &inputs).expect("the formula evaluates");
        start.elapsed().as_secs_f64()
    };

    let mut runner_seconds = Vec::new();
    let mut numpy_seconds = Vec::new();
    for _ in 0..TURNS {
        // Each side is timed on its second call in a row.
        time_reference();
        runner_seconds.push(time_reference());
        numpy_seconds.push(time_numpy(numpy_function, &case));
    }

    let ours = median(runner_seconds);
    let numpy = median(numpy_seconds);
    println!("{task:18}{ours:>8.3} s{numpy:>8.3} s{:>8.2}", ours / numpy);
}

/// The seconds that the script reports for `function`, at the shape of the case's first input.
fn time_numpy(function: &str, case: &Case) -> f64 {
    let shape = &case.inputs[0].array.shape;
    let mut python = Command::new("python3");
    python.args(["-c", NUMPY_SCRIPT, function]);
    python.args(shape.iter().map(usize::to_string));
    let printed = TimedRun::of_successful(&mut python).json();
    printed.as_f64().expect("the script prints seconds")
}
