//! The words for each mistake that can be recognised in a wrong output.

use super::location;
use super::numbers::roughly;
use crate::answer::diagnosis::{
    Cause, LostPrecision, OperandMistake, Orientation, Rounded, ShortFormat, SizeMistake,
};
use crate::report::faults::words::Words;

const ROW_MAJOR: &str = "arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is \
                         column-major, so it gives A B when handed B, A, with no transposes";

/// A factor that is nearer to 1 than this is shown as a percentage.
const SLIGHT: f64 = 0.1;

/// The message and the help for the cause of a wrong output called `name`.
pub fn words(name: &str, cause: &Cause) -> Words {
    match cause {
        Cause::AllZeros => {
            let message = format!("`{name}` is all zeros: no computed value reached it");
            Words::new(message).help(
                "see that the computed value is what is stored, that it passes through no integer \
                 type, and that it is copied back",
            )
        }
        Cause::EarlierAnswer => {
            let message = format!("`{name}` holds an earlier call's answer");
            Words::new(message).help(
                "every call has new values: copy the inputs and compute again each time, and wait \
                 for the result",
            )
        }
        Cause::AddedToEarlierAnswer => {
            let message = format!("`{name}` holds this call's answer added to the previous call's");
            Words::new(message).help(
                "a buffer keeps its contents between calls: store with `=`, or clear it before \
                 adding to it",
            )
        }
        Cause::UnchangedInput { input } => {
            let message = format!("the wrong values of `{name}` are those of `{input}`, unchanged");
            Words::new(message).help(
                "see that the loop or the grid reaches every element, and that the result is what \
                 is copied back",
            )
        }
        Cause::Transposed => {
            let message = format!("`{name}` is the right answer, transposed");
            Words::new(message).help(ROW_MAJOR)
        }
        Cause::Operands(mistake) => mixed_operands(name, mistake),
        Cause::Sizes(mistake) => mixed_sizes(name, mistake),
        Cause::OffByOne { is_late } => {
            let neighbour = if *is_late { "before" } else { "after" };
            let message =
                format!("each element of `{name}` holds the right value of the one {neighbour} it");
            Words::new(message).help(
                "an index is off by one; in a scan, see whether an element's own term belongs to \
                 its sum",
            )
        }
        Cause::Scaled { factor } => {
            let message = format!("each wrong value of `{name}` is {}", as_multiple(*factor));
            Words::new(message).help(
                "look for a constant that is missing or wrong, or for work that is done twice",
            )
        }
        Cause::Shifted { offset } => {
            let offset = roughly(*offset);
            let message = format!("each wrong value of `{name}` is off by the same {offset}");
            Words::new(message)
                .help("look at the value that a sum starts from, and for a term that is missing")
        }
        Cause::RowsScaled { factor } => {
            let message = format!(
                "each wrong row of `{name}` is off by a factor of its own: one is {}",
                as_multiple(*factor)
            );
            Words::new(message).help(
                "the value that a whole row is scaled by is wrong: see that its sum takes in \
                 every element once, and is finished before it is used",
            )
        }
        Cause::LowPrecision(loss) => low_precision(name, loss),
        Cause::Location { state, location } => location::words(name, *state, location),
        Cause::NearlyRight { share } => {
            let message = format!(
                "`{name}` is near the right answer, but not near enough: it is off by up to {}% \
                 of its largest value",
                roughly(100.0 * share)
            );
            Words::new(message).help(
                "look for an approximation that is too coarse, a constant that is slightly off, \
                 or a small term left out",
            )
        }
        Cause::Misplaced => {
            let message = format!("`{name}` holds the right values, in the wrong places");
            Words::new(message).help(
                "the arithmetic is right: compare the index that is written with the ones that \
                 are read",
            )
        }
        Cause::WrongFormula => {
            let message = format!(
                "the values of `{name}` rise and fall as the right ones do, so the indices are \
                 right and the formula is not"
            );
            Words::new(message).help(
                "compare each step with the formula in `runner show`: look for one that is left \
                 out, or done twice",
            )
        }
    }
}

fn mixed_operands(name: &str, mistake: &OperandMistake) -> Words {
    let operands = match mistake {
        OperandMistake::Swapped {
            first,
            second,
            answer,
            ..
        } => match answer {
            Orientation::Upright => format!("`{first}` and `{second}` swapped"),
            Orientation::Transposed => {
                format!("`{first}` and `{second}` swapped, and it is transposed")
            }
        },
        OperandMistake::Transposed { input, answer } => match answer {
            Orientation::Upright => format!("`{input}` transposed"),
            Orientation::Transposed => format!("`{input}` transposed, and is itself transposed"),
        },
    };
    let help = if mistake.is_about_layout() {
        ROW_MAJOR
    } else {
        "see which argument is which"
    };
    Words::new(format!("`{name}` is the answer for {operands}")).help(help)
}

fn mixed_sizes(name: &str, mistake: &SizeMistake) -> Words {
    let message = match mistake {
        SizeMistake::Swapped { smaller, larger } => {
            format!("`{name}` is the answer for `{smaller}` and `{larger}` swapped")
        }
        SizeMistake::SmallerForBoth { smaller, larger } => {
            format!("`{name}` starts with the answer for `{smaller}` used in place of `{larger}`")
        }
    };
    Words::new(message).help(
        "see in `runner show` which size each parameter is, and how the others follow from it",
    )
}

fn low_precision(name: &str, loss: &LostPrecision) -> Words {
    let format = match loss.format {
        ShortFormat::Bfloat16 => "bfloat16",
        ShortFormat::HalfOrTf32 => "fp16 or TF32",
        ShortFormat::Float32 => "float32",
    };
    let rounded = match loss.rounded {
        Rounded::Output => "its values",
        Rounded::Inputs => "the inputs",
    };
    let message = format!(
        "`{name}` is right only to the precision of {format}: {rounded} were rounded to it"
    );
    Words::new(message).help(format!(
        "compute in {} throughout: no shorter types, and no tensor cores or TF32 mode",
        loss.element.c_name()
    ))
}

/// Such as "0.5 times the right one", or "2% too large".
fn as_multiple(factor: f64) -> String {
    let excess = factor - 1.0;
    if excess.abs() >= SLIGHT {
        return format!("{} times the right one", roughly(factor));
    }
    let direction = if excess > 0.0 { "large" } else { "small" };
    format!("{}% too {direction}", roughly(100.0 * excess.abs()))
}

/// Each test answers a task as a program with one mistake would.
#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::answer::testing::{Exercise, SCALE};
    use crate::report::faults::answer::testing::{
        N, changed, diagnosis, integers, matrix_multiplication, scale, softmax, square,
    };

    /// The diagnosis of a matrix multiplication in which each term is `term(a, b, [i, j, k])`.
    fn with_term(term: impl Fn(&[f64], &[f64], [usize; 3]) -> f64) -> String {
        let exercise = matrix_multiplication(N);
        let a = exercise.input("a");
        let b = exercise.input("b");
        let c = square(N, |i, j| (0..N).map(|k| term(&a, &b, [i, j, k])).sum());
        diagnosis(&exercise, &c)
    }

    /// The diagnosis of the right answer after `change`, which gets each index and each value.
    fn with_change(exercise: &Exercise, change: impl Fn(usize, f64) -> f64) -> String {
        diagnosis(exercise, &changed(exercise, change))
    }

    /// `value` as a `float` with only so many bits of fraction.
    fn truncated(value: f64, bits: u32) -> f64 {
        f32::from_bits((value as f32).to_bits() & (u32::MAX << (23 - bits))).into()
    }

    /// The softmax of each row of `a`, where a row is taken to have `width` elements.
    fn softmax_of(a: &[f64], width: usize) -> Vec<f64> {
        let mut c = Vec::new();
        for row in a.chunks(width) {
            let total: f64 = row.iter().map(|x| x.exp()).sum();
            c.extend(row.iter().map(|x| x.exp() / total));
        }
        c
    }

    #[test]
    fn all_zeros() {
        assert_snapshot!(with_term(|_, _, _| 0.0), @r"
        WrongValues: `c` is all zeros: no computed value reached it
        help: see that the computed value is what is stored, that it passes through no integer
              type, and that it is copied back
        ");
    }

    #[test]
    fn earlier_answer() {
        let exercise = scale(1000);
        assert_snapshot!(diagnosis(&exercise, &exercise.previous_answer()), @r"
        StaleOutput: `y` holds an earlier call's answer
        help: every call has new values: copy the inputs and compute again each time, and wait
              for the result
        ");
    }

    #[test]
    fn added_to_earlier_answer() {
        let exercise = matrix_multiplication(N);
        let previous = exercise.previous_answer();
        assert_snapshot!(with_change(&exercise, |at, c| c + previous[at]), @r"
        StaleOutput: `c` holds this call's answer added to the previous call's
        help: a buffer keeps its contents between calls: store with `=`, or clear it before
              adding to it
        ");
    }

    #[test]
    fn unchanged_input() {
        let exercise = scale(1000);
        let x = exercise.input("x");
        let one_block = |at, y| if at < 256 { y } else { x[at] };
        assert_snapshot!(with_change(&exercise, one_block), @r"
        WrongValues: the wrong values of `y` are those of `x`, unchanged
        help: see that the loop or the grid reaches every element, and that the result is what
              is copied back
        ");
    }

    #[test]
    fn transposed() {
        assert_snapshot!(with_term(|a, b, [i, j, k]| a[j * N + k] * b[k * N + i]), @r"
        Transposed: `c` is the right answer, transposed
        help: arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is
              column-major, so it gives A B when handed B, A, with no transposes
        ");

        let exercise = softmax(32);
        let c = exercise.right_answer();
        assert_snapshot!(with_change(&exercise, |at, _| c[at % 8 * 32 + at / 8]), @r"
        Transposed: `c` is the right answer, transposed
        help: arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is
              column-major, so it gives A B when handed B, A, with no transposes
        ");
    }

    #[test]
    fn swapped_matrices() {
        assert_snapshot!(with_term(|a, b, [i, j, k]| b[i * N + k] * a[k * N + j]), @r"
        OperandsSwapped: `c` is the answer for `a` and `b` swapped
        help: arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is
              column-major, so it gives A B when handed B, A, with no transposes
        ");
    }

    #[test]
    fn swapped_matrices_with_a_loss_of_precision_too() {
        let told = with_term(|a, b, [i, j, k]| truncated(b[i * N + k], 10) * a[k * N + j]);
        assert_snapshot!(told, @r"
        OperandsSwapped: `c` is the answer for `a` and `b` swapped
        help: arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is
              column-major, so it gives A B when handed B, A, with no transposes
        ");
    }

    #[test]
    fn swapped_matrices_and_a_transposed_answer() {
        assert_snapshot!(with_term(|a, b, [i, j, k]| a[k * N + i] * b[j * N + k]), @r"
        Transposed: `c` is the answer for `a` and `b` swapped, and it is transposed
        help: arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is
              column-major, so it gives A B when handed B, A, with no transposes
        ");
    }

    #[test]
    fn transposed_operand() {
        assert_snapshot!(with_term(|a, b, [i, j, k]| a[i * N + k] * b[j * N + k]), @r"
        Transposed: `c` is the answer for `b` transposed
        help: arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is
              column-major, so it gives A B when handed B, A, with no transposes
        ");
    }

    #[test]
    fn transposed_operand_and_a_transposed_answer() {
        assert_snapshot!(with_term(|a, b, [i, j, k]| a[k * N + j] * b[k * N + i]), @r"
        Transposed: `c` is the answer for `a` transposed, and is itself transposed
        help: arrays are row-major: element [r, c] is at `r * columns + c`. cuBLAS is
              column-major, so it gives A B when handed B, A, with no transposes
        ");
    }

    #[test]
    fn swapped_sizes() {
        let exercise = softmax(32);
        let c = softmax_of(&exercise.input("a"), 8);
        assert_snapshot!(diagnosis(&exercise, &c), @r"
        WrongValues: `c` is the answer for `rows` and `cols` swapped
        help: see in `runner show` which size each parameter is, and how the others follow from
              it
        ");
    }

    #[test]
    fn one_size_for_both() {
        let exercise = softmax(32);
        let mut c = softmax_of(&exercise.input("a")[..8 * 8], 8);
        c.resize(8 * 32, 100.0);
        assert_snapshot!(diagnosis(&exercise, &c), @r"
        WrongValues: `c` starts with the answer for `rows` used in place of `cols`
        help: see in `runner show` which size each parameter is, and how the others follow from
              it
        ");
    }

    #[test]
    fn scaled() {
        assert_snapshot!(with_change(&matrix_multiplication(N), |_, c| 0.5 * c), @r"
        WrongValues: each wrong value of `c` is 0.5 times the right one
        help: look for a constant that is missing or wrong, or for work that is done twice
        ");
        assert_snapshot!(with_change(&scale(1000), |_, y| 1.004 * y), @r"
        WrongValues: each wrong value of `y` is 0.4% too large
        help: look for a constant that is missing or wrong, or for work that is done twice
        ");
    }

    #[test]
    fn shifted() {
        assert_snapshot!(with_change(&matrix_multiplication(N), |_, c| c + 1.0), @r"
        WrongValues: each wrong value of `c` is off by the same 1
        help: look at the value that a sum starts from, and for a term that is missing
        ");
        let exercise = integers(r#"["n"]"#, "c[i] = a[i] + b[i]", 40);
        assert_snapshot!(with_change(&exercise, |_, c| c - 3.0), @r"
        WrongValues: each wrong value of `c` is off by the same -3
        help: look at the value that a sum starts from, and for a term that is missing
        ");
    }

    #[test]
    fn rows_scaled() {
        let by_row = |at: usize, c| c / (2 + at / 32) as f64;
        assert_snapshot!(with_change(&softmax(32), by_row), @r"
        WrongValues: each wrong row of `c` is off by a factor of its own: one is 0.25 times the
              right one
        help: the value that a whole row is scaled by is wrong: see that its sum takes in every
              element once, and is finished before it is used
        ");
    }

    #[test]
    fn rounded_inputs() {
        let told =
            with_term(|a, b, [i, j, k]| truncated(a[i * N + k], 10) * truncated(b[k * N + j], 10));
        assert_snapshot!(told, @r"
        LowPrecision: `c` is right only to the precision of fp16 or TF32: the inputs were
              rounded to it
        help: compute in float throughout: no shorter types, and no tensor cores or TF32 mode
        ");
    }

    #[test]
    fn rounded_output() {
        assert_snapshot!(with_change(&matrix_multiplication(N), |_, c| truncated(c, 7)), @r"
        LowPrecision: `c` is right only to the precision of bfloat16: its values were rounded to
              it
        help: compute in float throughout: no shorter types, and no tensor cores or TF32 mode
        ");
    }

    #[test]
    fn nearly_right() {
        let exercise = scale(1000);
        let x = exercise.input("x");
        assert_snapshot!(with_change(&exercise, |at, y| y + 0.01 * (9.0 * x[at]).sin()), @r"
        WrongValues: `y` is near the right answer, but not near enough: it is off by up to 0.25%
              of its largest value
        help: look for an approximation that is too coarse, a constant that is slightly off, or
              a small term left out
        ");
    }

    #[test]
    fn misplaced() {
        assert_snapshot!(with_term(|a, b, [i, j, k]| a[(i ^ 1) * N + k] * b[k * N + j]), @r"
        WrongValues: `c` holds the right values, in the wrong places
        help: the arithmetic is right: compare the index that is written with the ones that are
              read
        ");
    }

    #[test]
    fn an_exclusive_scan_in_place_of_an_inclusive_one() {
        let spec = SCALE.replace("2 * x[i]", "sum[j in 0..i + 1](x[j])");
        let exercise = Exercise::first_call(&spec, "n=1000");
        let mut y = exercise.right_answer();
        y.rotate_right(1);
        y[0] = 0.0;
        assert_snapshot!(diagnosis(&exercise, &y), @r"
        WrongValues: each element of `y` holds the right value of the one before it
        help: an index is off by one; in a scan, see whether an element's own term belongs to
              its sum
        ");
    }

    #[test]
    fn a_picture_is_told_in_rows_and_columns_of_pixels() {
        let shape = r#"["n", "n", 3]"#;
        let exercise = integers(shape, "c[i, j, k] = a[i, j, k] + b[i, j, k]", 40);
        let at_right_edge = changed(
            &exercise,
            |at, c| if at / 3 % 40 >= 38 { c + at as f64 } else { c },
        );
        assert_snapshot!(diagnosis(&exercise, &at_right_edge), @r"
        WrongValues: `c` is wrong only in the last 2 of 40 columns
        help: see that the loops or the grid reach the end: round up when dividing, and handle
              what is left over
        ");
    }

    #[test]
    fn wrong_formula() {
        let exercise = softmax(32);
        let a = exercise.input("a");
        let exponentials: Vec<f64> = a.iter().map(|x| (x - 104.0).exp()).collect();
        assert_snapshot!(diagnosis(&exercise, &softmax_of(&exponentials, 32)), @r"
        WrongValues: the values of `c` rise and fall as the right ones do, so the indices are
              right and the formula is not
        help: compare each step with the formula in `runner show`: look for one that is left
              out, or done twice
        ");
    }
}
