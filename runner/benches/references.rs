//! Times the references against NumPy in float64, turn about, at the benchmark sizes.
//! Needs a `python3` with NumPy.

use std::process::Command;
use std::time::Instant;

use runner::course::Course;
use runner::judge::data::reference;
use runner::judge::inputs::generate_inputs;

const NUMPY: &str = include_str!("numpy_references.py");
const TURNS: usize = 5;

fn numpy_seconds(function: &str, shape: &[usize]) -> f64 {
    let output = Command::new("python3")
        .args(["-c", NUMPY, function])
        .args(shape.iter().map(usize::to_string))
        .output()
        .expect("python3 runs");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout)
        .trim()
        .parse()
        .expect("the script prints seconds")
}

fn median(mut seconds: Vec<f64>) -> f64 {
    seconds.sort_by(f64::total_cmp);
    seconds[seconds.len() / 2]
}

fn main() {
    let course = Course::open(None).expect("the course opens");
    println!(
        "{:18}{:>10}{:>10}{:>8}",
        "median of 5", "runner", "NumPy", "ratio"
    );
    for (name, function) in [
        ("gelu_omp", "gelu"),
        ("softmax_cuda", "softmax"),
        ("naive_gemm_cuda", "gemm"),
    ] {
        let case = course.task(name).expect("the task loads").bench;
        let inputs = generate_inputs(&case, 1, 0);
        let ours = || {
            let start = Instant::now();
            let _expected = reference(&case, &inputs).expect("the formula evaluates");
            start.elapsed().as_secs_f64()
        };
        // Each side is timed on its second call in a row.
        let turn = |_| {
            (
                (ours(), ours()).1,
                numpy_seconds(function, &case.inputs[0].array.shape),
            )
        };
        let (ours, numpy): (Vec<_>, Vec<_>) = (0..TURNS).map(turn).unzip();
        let (ours, numpy) = (median(ours), median(numpy));
        println!("{name:18}{ours:>8.3} s{numpy:>8.3} s{:>8.2}", ours / numpy);
    }
}
