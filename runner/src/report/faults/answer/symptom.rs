//! The words for what the comparison showed of a wrong output.

use super::numbers::{element_name, exactly, roughly};
use crate::answer::WrongOutput;
use crate::answer::diagnosis::{Symptom, SymptomHint, Unwritten, WrongElement, WrongValues};
use crate::report::faults::words::Words;

/// The words for the symptom of `output`.
pub fn words(output: &WrongOutput) -> Words {
    let words = match &output.symptom {
        Symptom::Unwritten(elements) => unwritten(&output.name, elements),
        Symptom::WrongValues(elements) => wrong_values(elements),
    };
    words.help(help(output.symptom.hint(), output.has_formula))
}

fn help(hint: SymptomHint, has_formula: bool) -> &'static str {
    match hint {
        SymptomHint::MissingStores => {
            "every element needs a plain store, not a `+=`: check the loop's bounds, the grid's \
             size and each early return"
        }
        SymptomHint::PoisonRead => {
            "an output starts as NaN, and so does what lies around each array: look for a `+=` on \
             the output, a read out of bounds, or an overflow"
        }
        SymptomHint::Overflow => {
            "look for an overflow in `exp`, a division by zero, or memory that was never written"
        }
        SymptomHint::LeftAtZero => {
            "see whether anything writes these elements: check the loop's bounds or the grid's size"
        }
        SymptomHint::None if !has_formula => {
            "print the inputs of the smallest case that fails, and work out this element by hand"
        }
        SymptomHint::None => {
            "work out this element by hand from the formula in `runner show`, and compare each step"
        }
    }
}

fn unwritten(name: &str, elements: &Unwritten) -> Words {
    let Unwritten { count, total, .. } = *elements;
    let mut words = if count == total {
        Words::new(format!("`{name}` was never written"))
    } else {
        let verb = if count == 1 { "was" } else { "were" };
        let message = format!("{count} of the {total} values of `{name}` {verb} never written");
        Words::new(message).note(format!("the first is {}", element_name(&elements.first)))
    };
    if elements.is_one_byte {
        words = words.note(
            "or it was written wrongly, with the value that it started as: a byte has few others",
        );
    }
    words
}

fn wrong_values(elements: &WrongValues) -> Words {
    let mut words = Words::new(headline(elements));
    if elements.first.error.is_finite() {
        words = words.note(format!("it is {}", by_how_much(&elements.first)));
    }
    for source in &elements.sources {
        let name = element_name(&source.name);
        words = words.note(format!("{name} is {}", exactly(source)));
    }
    if let Some(worst) = &elements.worst {
        words = words.note(format!(
            "the worst: {} {}, {}",
            element_name(&worst.name),
            got_and_want(worst),
            by_how_much(worst)
        ));
    }
    if elements.count > 1 {
        let last = element_name(&elements.last);
        words = words.note(format!("the last wrong value is {last}"));
    }
    if elements.not_finite > 0 {
        words = words.note(format!("NaN or infinite: {} of them", elements.not_finite));
    } else if elements.zeros == elements.count {
        words = words.note("every wrong value is 0");
    }
    words
}

fn headline(elements: &WrongValues) -> String {
    let WrongValues { count, total, .. } = *elements;
    let first = element_name(&elements.first.name);
    let values = got_and_want(&elements.first);
    if total == 1 {
        return format!("{first} {values}");
    }
    let verb = if count == 1 { "is" } else { "are" };
    format!("{count} of {total} values {verb} wrong; the first, {first}, {values}")
}

fn got_and_want(wrong: &WrongElement) -> String {
    let got = wrong.element.show(wrong.got);
    let want = wrong.element.show(wrong.want);
    format!("is {got} and should be {want}")
}

fn by_how_much(wrong: &WrongElement) -> String {
    let error = roughly(wrong.error);
    if wrong.limit == 0.0 {
        return format!("off by {error}, where it must be exact");
    }
    let excess = roughly(wrong.error / wrong.limit);
    let limit = roughly(wrong.limit);
    format!("off by {error}, which is {excess} times the limit of {limit}")
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::answer::testing::Exercise;
    use crate::report::faults::answer::testing::{
        N, changed, in_full, matrix_multiplication, scale, square,
    };

    const BYTES: &str = r#"
        title = "Bytes, from a kernel that the runner launches"
        entry = [{ file = "f.cu", signature = "__global__ void f(const int* x, unsigned char* y)" }]
        inputs.x = { shape = ["n"], type = "i32", integers = [1, 9] }
        outputs.y = { shape = ["n"], type = "u8" }
        reference.formula = "y[i] = 0 * x[i]"
        launch = { grid = 2, block = 32 }
        cases = [{ sizes.n = 10 }]
        bench.sizes.n = 10
    "#;

    #[test]
    fn wrong_values_with_no_known_cause() {
        let exercise = matrix_multiplication(N);
        let a = exercise.input("a");
        let b = exercise.input("b");
        let short_sum = |i, j| (0..N - 9).map(|k| a[i * N + k] * b[k * N + j]).sum();
        assert_snapshot!(in_full(exercise.check(&square(N, short_sum))), @r"
        WrongValues: 1600 of 1600 values are wrong; the first, c[0, 0], is -1.0326263 and should
              be 0.34754872
        note: it is off by 1.38, which is 69000 times the limit of 2e-5
        note: the worst: c[6, 16] is 0.04283951 and should be 3.7295492, off by 3.69, which is
              184000 times the limit of 2e-5
        note: the last wrong value is c[39, 39]
        note: a map of `c`, 5 by 2 to a mark: `#` is wrong, `x` partly wrong and `.` right
        ####################
        ####################
        ####################
        ####################
        ####################
        ####################
        ####################
        ####################
        help: work out this element by hand from the formula in `runner show`, and compare each
              step
        ");
    }

    #[test]
    fn one_value_left_at_zero() {
        let exercise = scale(10);
        let answer = changed(&exercise, |at, y| if at == 4 { 0.0 } else { y });
        assert_snapshot!(in_full(exercise.check(&answer)), @r"
        WrongValues: 1 of 10 values is wrong; the first, y[4], is 0.0 and should be 3.4991217
        note: it is off by 3.5, which is 3500 times the limit of 1e-3
        note: x[4] is 1.7495608
        note: every wrong value is 0
        help: see whether anything writes these elements: check the loop's bounds or the grid's
              size
        ");
    }

    #[test]
    fn values_that_were_never_written() {
        let exercise = scale(1000);
        let right = exercise.right_answer();
        assert_snapshot!(in_full(exercise.check_poisoned(&right, |_| false)), @r"
        Unwritten: `y` was never written
        help: every element needs a plain store, not a `+=`: check the loop's bounds, the grid's
              size and each early return
        ");
        assert_snapshot!(in_full(exercise.check_poisoned(&right, |at| at < 992)), @r"
        Unwritten: 8 of the 1000 values of `y` were never written
        note: the first is y[992]
        note: `y` is wrong only in the last 8 of 1000 values
        help: every element needs a plain store, not a `+=`: check the loop's bounds, the grid's
              size and each early return
        ");
    }

    #[test]
    fn a_nan_in_an_output_that_started_as_poison() {
        let exercise = scale(10);
        let answer = changed(&exercise, |at, y| if at == 4 { f64::NAN } else { y });
        assert_snapshot!(in_full(exercise.check_poisoned(&answer, |_| true)), @r"
        NotFinite: 1 of 10 values is wrong; the first, y[4], is NaN and should be 3.4991217
        note: x[4] is 1.7495608
        note: NaN or infinite: 1 of them
        help: an output starts as NaN, and so does what lies around each array: look for a `+=`
              on the output, a read out of bounds, or an overflow
        ");
    }

    #[test]
    fn one_byte_that_holds_its_poison_may_have_been_written() {
        let exercise = Exercise::first_call(BYTES, "n=10");
        let right = exercise.right_answer();
        assert_snapshot!(in_full(exercise.check_poisoned(&right, |at| at >= 1)), @r"
        Unwritten: 1 of the 10 values of `y` was never written
        note: the first is y[0]
        note: or it was written wrongly, with the value that it started as: a byte has few
              others
        note: the launch was <<<2, 32>>>; threads in all: 64
        note: `y` is wrong only in the first of 10 values
        help: every element needs a plain store, not a `+=`: check the loop's bounds, the grid's
              size and each early return
        ");
        assert_snapshot!(in_full(exercise.check_poisoned(&right, |at| at >= 2)), @r"
        Unwritten: 2 of the 10 values of `y` were never written
        note: the first is y[0]
        note: the launch was <<<2, 32>>>; threads in all: 64
        note: `y` is wrong only in the first 2 of 10 values
        help: every element needs a plain store, not a `+=`: check the loop's bounds, the grid's
              size and each early return
        ");
    }
}
