//! Tasks to answer wrongly, and the words for such answers as text for a snapshot.

use super::fault::words;
use crate::answer::AnswerFault;
use crate::answer::testing::{Exercise, SCALE, wrapped};

/// The side of the matrices in [`matrix_multiplication`].
pub const N: usize = 40;

const MATRIX_MULTIPLICATION: &str = r#"
    title = "Matrix multiplication"
    inputs.a = { shape = ["n", "n"], uniform = [-1, 1] }
    inputs.b = { shape = ["n", "n"], uniform = [-1, 1] }
    outputs.c = { shape = ["n", "n"] }
    reference.formula = "c[i, j] = sum[k](a[i, k] * b[k, j])"
    tolerance.absolute = 2e-5
    cases = [{ sizes.n = [2, 40] }]
    bench.sizes.n = 40

    [[entry]]
    file = "f.cpp"
    signature = "std::vector<float> F(const std::vector<float>& a, const std::vector<float>& b)"
"#;

const SOFTMAX: &str = r#"
    title = "Softmax"
    entry = [{ file = "f.cpp", signature = "std::vector<float> F(const std::vector<float>& a)" }]
    inputs.a = { shape = ["rows", "cols"], uniform = [100, 104] }
    outputs.c = { shape = ["rows", "cols"] }
    reference.formula = "c[r, k] = exp(a[r, k]) / sum[k](exp(a[r, k]))"
    tolerance.relative = 1e-4
    cases = [{ sizes = { rows = 8, cols = [32, 128] } }]
    bench.sizes = { rows = 8, cols = 32 }
"#;

const INTEGERS: &str = r#"
    title = "Small integers"
    inputs.a = { shape = SHAPE, type = "i32", integers = [1, 999] }
    inputs.b = { shape = SHAPE, type = "i32", integers = [1000, 1999] }
    outputs.c = { shape = SHAPE, type = "i32" }
    reference.formula = "FORMULA"
    cases = [{ sizes.n = [2, 40] }]
    bench.sizes.n = 40

    [[entry]]
    file = "f.cpp"
    signature = "std::vector<int> F(const std::vector<int>& a, const std::vector<int>& b)"
"#;

/// The second call of `y = 2 x`, for `n` of 10 or 1000. `x` runs from 1 to 2.
pub fn scale(n: usize) -> Exercise {
    Exercise::second_call(SCALE, &format!("n={n}"))
}

/// The second call of `c = a b`, for square matrices with a side of 2 or [`N`].
pub fn matrix_multiplication(n: usize) -> Exercise {
    Exercise::second_call(MATRIX_MULTIPLICATION, &format!("n={n}"))
}

/// A softmax `c` of each of the 8 rows of `a`, which have 32 or 128 columns.
pub fn softmax(columns: usize) -> Exercise {
    Exercise::first_call(SOFTMAX, &format!("rows=8 cols={columns}"))
}

/// `formula` on integers `a`, `b` and `c` of this shape, for `n` of 2 or 40.
pub fn integers(shape: &str, formula: &str, n: usize) -> Exercise {
    let spec = INTEGERS.replace("SHAPE", shape).replace("FORMULA", formula);
    Exercise::first_call(&spec, &format!("n={n}"))
}

/// The matrix with a side of `n` whose element `[i, j]` is `element(i, j)`.
pub fn square(n: usize, element: impl Fn(usize, usize) -> f64) -> Vec<f64> {
    (0..n * n).map(|at| element(at / n, at % n)).collect()
}

/// The right answer, with each element replaced by what `change` makes of its index and its value.
pub fn changed(exercise: &Exercise, change: impl Fn(usize, f64) -> f64) -> Vec<f64> {
    let right = exercise.right_answer().into_iter().enumerate();
    right.map(|(at, value)| change(at, value)).collect()
}

/// The kind, the message and the help for `answer`.
pub fn diagnosis(exercise: &Exercise, answer: &[f64]) -> String {
    let fault = exercise.check(answer).expect("the answer must be wrong");
    let words = words(&fault);
    let help = words.help.expect("every wrong answer has a help");
    let kind = fault.kind();
    wrapped(&format!("{kind:?}: {}\nhelp: {help}", words.message))
}

/// The kind and all the words of a fault.
pub fn in_full(fault: Option<AnswerFault>) -> String {
    let fault = fault.expect("the answer must be wrong");
    let words = words(&fault);
    let mut lines = vec![format!("{:?}: {}", fault.kind(), words.message)];
    lines.extend(words.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(words.map);
    lines.extend(words.help.map(|help| format!("help: {help}")));
    wrapped(&lines.join("\n"))
}
