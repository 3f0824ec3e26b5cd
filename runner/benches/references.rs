//! Times references against NumPy in 64 bits, in turn: those of some built-in tasks at their
//! benchmark sizes, and formulas that have fast paths of their own.
//! It needs a `python3` with NumPy.

mod support;

use std::process::Command;
use std::time::Instant;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use runner::answer::{Assurance, InputMaker, NoPrograms, expected_outputs};
use runner::array::{Array, ElementType};
use runner::course::Course;
use runner::formula::{DeclaredArray, Planner, Sizes, parse_formula};
use support::{TimedRun, median};

const NUMPY_SCRIPT: &str = include_str!("numpy_references.py");
const TURNS: usize = 5;

const PRODUCT: &str = "c[i, j] = sum[k](a[i, k] * b[k, j])";
const TOP_100: &str = "y[i in 0..100] = topk[j](x[j])[i]";
const GROUPED_CAUSAL_ATTENTION: &str = "
    s[h, i, j] = j <= i ? sum[e](q[i, h, e] * k[j, h // 4, e]) / 8 : -inf
    w[h, i, j] = exp(s[h, i, j] - max[l](s[h, i, l]))
    y[i, h, e] = sum[j](w[h, i, j] * v[j, h // 4, e]) / sum[j](w[h, i, j])";

fn main() {
    let course = Course::open(None).expect("the course opens");
    println!(
        "{:18}{:>10}{:>10}{:>8}",
        "median of 5", "runner", "NumPy", "ratio"
    );
    compare(&course, "gelu_omp", "gelu");
    compare(&course, "softmax_cuda", "softmax");
    compare(&course, "naive_gemm_cuda", "gemm");

    for element in [ElementType::I8, ElementType::I32] {
        let inputs = ["a", "b"].map(|name| declare(name, element, &[1024, 1024]));
        let label = format!("{} product", element.name());
        compare_formula(&label, PRODUCT, &inputs, "integer_gemm");
    }
    let inputs = [("q", 8), ("k", 2), ("v", 2)]
        .map(|(name, heads)| declare(name, ElementType::F32, &[1024, heads, 64]));
    compare_formula(
        "causal attention",
        GROUPED_CAUSAL_ATTENTION,
        &inputs,
        "attention",
    );
    let inputs = [declare("x", ElementType::F32, &[50_000_000])];
    compare_formula("top 100", TOP_100, &inputs, "top_100");
}

fn declare(name: &str, element: ElementType, shape: &[usize]) -> DeclaredArray {
    DeclaredArray {
        name: name.into(),
        element,
        shape: shape.into(),
    }
}

/// An array of random values: any of an integer type, and otherwise from 0 to 1.
fn draw(declared: &DeclaredArray, random: &mut ChaCha8Rng) -> Array {
    let element = declared.element;
    let mut array = Array::zeroed(element, declared.count());
    if element.is_integer() {
        random.fill_bytes(array.bytes_mut());
        return array;
    }
    for bytes in array.bytes_mut().chunks_mut(element.size()) {
        let fraction = f64::from(random.next_u32()) / 2f64.powi(32);
        element.encode(&[fraction], bytes);
    }
    array
}

/// Prints the row of a formula that belongs to no task.
fn compare_formula(label: &str, text: &str, declared: &[DeclaredArray], numpy_function: &str) {
    let sizes = Sizes::new();
    let formula = parse_formula(text, &|span| span).expect("the formula parses");
    let mut planner = Planner::new(&sizes, declared, &[]);
    planner.add_formula(&formula).expect("the formula is sound");
    let plan = planner.finish();

    let mut random = ChaCha8Rng::seed_from_u64(1);
    let inputs: Vec<Array> = declared.iter().map(|it| draw(it, &mut random)).collect();
    let evaluate = || plan.evaluate(&inputs).expect("the formula evaluates");
    print_row(label, evaluate, numpy_function, &declared[0].shape);
}

/// Prints the row of `task`, whose counterpart in the script is `numpy_function`.
fn compare(course: &Course, task: &str, numpy_function: &str) {
    let case = course.task(task).expect("the task loads").bench;
    let maker = InputMaker {
        case: &case,
        seed: 1,
        call: 0,
        programs: &NoPrograms,
    };
    let inputs = maker
        .arrays(Assurance::Basic)
        .expect("the inputs are drawn");
    let evaluate = || {
        expected_outputs(&case, &inputs, &NoPrograms, Assurance::Basic)
            .expect("the formula evaluates")
    };
    print_row(task, evaluate, numpy_function, &case.inputs[0].array.shape);
}

/// Times `evaluate`, and the script's `numpy_function` for a first input of this shape.
fn print_row<T>(label: &str, evaluate: impl Fn() -> T, numpy_function: &str, shape: &[usize]) {
    let time_reference = || {
        let start = Instant::now();
        // The result is freed off the clock.
        let _expected = evaluate();
        start.elapsed().as_secs_f64()
    };

    let mut runner_seconds = Vec::new();
    let mut numpy_seconds = Vec::new();
    for _ in 0..TURNS {
        // Each side is timed on its second call in a row.
        time_reference();
        runner_seconds.push(time_reference());
        numpy_seconds.push(time_numpy(numpy_function, shape));
    }

    let ours = median(runner_seconds);
    let numpy = median(numpy_seconds);
    println!("{label:18}{ours:>8.3} s{numpy:>8.3} s{:>8.2}", ours / numpy);
}

/// The seconds that the script reports for `function`, for a first input of this shape.
fn time_numpy(function: &str, shape: &[usize]) -> f64 {
    let mut python = Command::new("python3");
    python.args(["-c", NUMPY_SCRIPT, function]);
    python.args(shape.iter().map(usize::to_string));
    let printed = TimedRun::of_successful(&mut python).json();
    printed.as_f64().expect("the script prints seconds")
}
