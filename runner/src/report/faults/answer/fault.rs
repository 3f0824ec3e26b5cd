//! Puts the words for a wrong answer together: its cause first, and then the evidence.

use super::numbers::{element_name, exactly, roughly};
use super::{causes, judged, location, symptom};
use crate::answer::diagnosis::{Diagnosis, InputClue, ValueRange};
use crate::answer::{AnswerFault, LaunchSize, LengthHint, WrongLength, WrongOutput};
use crate::report::faults::words::Words;

/// The words for a wrong answer.
pub fn words(fault: &AnswerFault) -> Words {
    match fault {
        AnswerFault::WrongLength(length) => wrong_length(length),
        AnswerFault::WrongOutput(output) => wrong_output(output),
        AnswerFault::WrongMembers(members) => judged::wrong_members(members),
        AnswerFault::ImpossibleLength(length) => judged::impossible_length(length),
        AnswerFault::NotANumber { first } => judged::not_a_number(first),
        AnswerFault::Rejected { complaint } => judged::rejected(complaint),
    }
}

/// The words for an output that holds wrong values.
pub fn wrong_output(output: &WrongOutput) -> Words {
    let mut words = symptom::words(output);
    if let Some(bound) = output.bound {
        words = judged::with_bound(words, &output.name, bound);
    }
    if let Some(LaunchSize { blocks, threads }) = output.launch {
        words = words.note(format!(
            "the launch was <<<{blocks}, {threads}>>>; threads in all: {}",
            blocks.saturating_mul(threads)
        ));
    }
    if let Some(diagnosis) = &output.diagnosis {
        words = with_diagnosis(words, &output.name, diagnosis);
    }
    with_map(words, output)
}

/// The same words with the map of a wrong output and its legend, if it has a map.
pub fn with_map(mut words: Words, output: &WrongOutput) -> Words {
    let Some(diagnosis) = &output.diagnosis else {
        return words;
    };
    let Some(map) = &diagnosis.map else {
        return words;
    };
    words.map = location::picture(map);
    words.note(location::legend(&output.name, diagnosis.state, map))
}

fn wrong_length(length: &WrongLength) -> Words {
    let subject = if length.is_only_output {
        "the result".to_owned()
    } else {
        format!("`{}`", length.name)
    };
    let message = format!(
        "{subject} has {} elements, and should have {}",
        length.got, length.want
    );
    Words::new(message).help(match length.hint() {
        LengthHint::Empty => "give the result its size; a vector's `reserve` does not",
        LengthHint::SizeInBytes => "that is its size in bytes: a vector's size counts elements",
        LengthHint::None => "size the result from this call's arguments",
    })
}

/// A cause takes the place of the symptom, which becomes the first note.
fn with_diagnosis(symptom: Words, name: &str, diagnosis: &Diagnosis) -> Words {
    let mut words = match &diagnosis.cause {
        Some(cause) => {
            let mut words = causes::words(name, cause).note(symptom.message);
            words.notes.extend(symptom.notes);
            words
        }
        None => symptom,
    };
    if let Some(cause) = &diagnosis.doubtful_cause {
        let guess = causes::words(name, cause).message;
        words = words.note(format!("perhaps by chance, with so few values: {guess}"));
    }
    if let Some(place) = &diagnosis.location {
        words = words.note(location::words(name, diagnosis.state, place).message);
    }
    if let Some(clue) = &diagnosis.input_clue {
        words = words.note(input_clue(clue));
    }
    words
}

fn input_clue(clue: &InputClue) -> String {
    match clue {
        InputClue::Row {
            element,
            got,
            input,
            row,
        } => format!(
            "{} is {got}, and that row of `{input}` holds values {}",
            element_name(element),
            range(row)
        ),
        InputClue::Range {
            is_about_not_finite,
            input,
            suspect,
            whole,
        } => {
            let subject = if *is_about_not_finite {
                "NaN and infinities"
            } else {
                "wrong values"
            };
            format!(
                "{subject} come only where `{input}` is {}; it runs {}",
                range(suspect),
                range(whole)
            )
        }
        InputClue::Source {
            element,
            got,
            source,
        } => format!(
            "{} is {got}, from {} = {}",
            element_name(element),
            element_name(&source.name),
            exactly(source)
        ),
    }
}

fn range(range: &ValueRange) -> String {
    format!("from {} to {}", roughly(range.low), roughly(range.high))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::answer::testing::Exercise;
    use crate::report::faults::answer::testing::{
        changed, diagnosis, in_full, integers, scale, softmax, square,
    };
    use crate::verdict::Kind;

    /// The right answer, but for the elements where `is_wrong` says so, which come from `other`.
    fn mixed(exercise: &Exercise, other: &[f64], is_wrong: impl Fn(usize) -> bool) -> Vec<f64> {
        changed(
            exercise,
            |at, right| if is_wrong(at) { other[at] } else { right },
        )
    }

    #[test]
    fn a_wrong_length() {
        let exercise = scale(10);
        assert_snapshot!(diagnosis(&exercise, &[]), @r"
        WrongLength: the result has 0 elements, and should have 10
        help: give the result its size; a vector's `reserve` does not
        ");
        assert_snapshot!(diagnosis(&exercise, &[0.0; 40]), @r"
        WrongLength: the result has 40 elements, and should have 10
        help: that is its size in bytes: a vector's size counts elements
        ");
        assert_snapshot!(diagnosis(&exercise, &[0.0; 9]), @r"
        WrongLength: the result has 9 elements, and should have 10
        help: size the result from this call's arguments
        ");
    }

    #[test]
    fn nans_that_come_from_a_range_of_the_input() {
        let exercise = scale(1000);
        let x = exercise.input("x");
        let answer = mixed(&exercise, &[f64::NAN; 1000], |at| x[at] > 1.9);
        assert_snapshot!(in_full(exercise.check(&answer)), @r"
        NotFinite: 112 of 1000 values are wrong; the first, y[18], is NaN and should be
              3.9909499
        note: x[18] is 1.9954749
        note: the last wrong value is y[996]
        note: NaN or infinite: 112 of them
        note: NaN and infinities come only where `x` is from 1.9 to 2; it runs from 1 to 2
        help: look for an overflow in `exp`, a division by zero, or memory that was never
              written
        ");
    }

    #[test]
    fn nans_in_a_matrix_come_with_their_row_of_the_input() {
        assert_snapshot!(in_full(softmax(32).check(&[f64::NAN; 8 * 32])), @r"
        NotFinite: 256 of 256 values are wrong; the first, c[0, 0], is NaN and should be
              0.08391007
        note: a[0, 0] is 103.824326
        note: the last wrong value is c[7, 31]
        note: NaN or infinite: 256 of them
        note: c[0, 0] is NaN, and that row of `a` holds values from 100 to 104
        note: a map of `c`: `#` is wrong and `.` right
        ################################
        ################################
        ################################
        ################################
        ################################
        ################################
        ################################
        ################################
        help: look for an overflow in `exp`, a division by zero, or memory that was never
              written
        ");
    }

    #[test]
    fn an_infinity_after_another_wrong_value_comes_with_its_source() {
        let exercise = scale(10);
        let mut answer = exercise.right_answer();
        answer[2] = 9.0;
        answer[7] = f64::INFINITY;
        assert_snapshot!(in_full(exercise.check(&answer)), @r"
        NotFinite: 2 of 10 values are wrong; the first, y[2], is 9.0 and should be 3.6496215
        note: it is off by 5.35, which is 5350 times the limit of 1e-3
        note: x[2] is 1.8248107
        note: the last wrong value is y[7]
        note: NaN or infinite: 1 of them
        note: y[7] is inf, from x[7] = 1.833446
        help: look for an overflow in `exp`, a division by zero, or memory that was never
              written
        ");
    }

    #[test]
    fn one_small_integer_that_equals_an_input_proves_nothing() {
        let sum = |n| integers(r#"["n"]"#, "c[i] = a[i] + b[i]", n);
        let few = sum(2);
        let answer = mixed(&few, &few.input("a"), |at| at == 0);
        assert_snapshot!(in_full(few.check(&answer)), @r"
        WrongValues: 1 of 2 values is wrong; the first, c[0], is 753 and should be 2692
        note: it is off by 1940, where it must be exact
        note: a[0] is 753
        note: b[0] is 1939
        note: perhaps by chance, with so few values: the wrong values of `c` are those of `a`,
              unchanged
        help: work out this element by hand from the formula in `runner show`, and compare each
              step
        ");

        let many = sum(40);
        let answer = mixed(&many, &many.input("a"), |at| at < 20);
        assert_snapshot!(diagnosis(&many, &answer), @r"
        WrongValues: the wrong values of `c` are those of `a`, unchanged
        help: see that the loop or the grid reaches every element, and that the result is what
              is copied back
        ");
    }

    #[test]
    fn one_float_that_equals_an_input_or_an_old_answer_is_proof() {
        let exercise = scale(10);
        let unchanged = mixed(&exercise, &exercise.input("x"), |at| at == 9);
        assert_snapshot!(diagnosis(&exercise, &unchanged), @r"
        WrongValues: the wrong values of `y` are those of `x`, unchanged
        help: see that the loop or the grid reaches every element, and that the result is what
              is copied back
        ");

        let stale = mixed(&exercise, &exercise.previous_answer(), |at| at == 4);
        assert_snapshot!(diagnosis(&exercise, &stale), @r"
        StaleOutput: `y` holds an earlier call's answer
        help: every call has new values: copy the inputs and compute again each time, and wait
              for the result
        ");
    }

    #[test]
    fn one_float_that_is_only_near_an_old_answer_is_not() {
        let exercise = scale(10);
        let mut answer = exercise.right_answer();
        answer[4] = exercise.previous_answer()[4] + 5e-4;
        assert_snapshot!(in_full(exercise.check(&answer)), @r"
        WrongValues: 1 of 10 values is wrong; the first, y[4], is 3.1531367 and should be
              3.4991217
        note: it is off by 0.346, which is 346 times the limit of 1e-3
        note: x[4] is 1.7495608
        note: perhaps by chance, with so few values: `y` holds an earlier call's answer
        help: work out this element by hand from the formula in `runner show`, and compare each
              step
        ");
    }

    #[test]
    fn a_transpose_needs_more_than_two_small_integers() {
        let check_transposed = |n| {
            let formula = "c[i, j] = a[i, j] % 10 + 10 * i + 20 * j";
            let exercise = integers(r#"["n", "n"]"#, formula, n);
            let c = exercise.right_answer();
            exercise.check(&square(n, |i, j| c[j * n + i]))
        };
        assert_snapshot!(in_full(check_transposed(2)), @r"
        WrongValues: 2 of 4 values are wrong; the first, c[0, 1], is 14 and should be 26
        note: it is off by 12, where it must be exact
        note: the last wrong value is c[1, 0]
        note: perhaps by chance, with so few values: `c` is the right answer, transposed
        note: a map of `c`: `#` is wrong and `.` right
        .#
        #.
        help: work out this element by hand from the formula in `runner show`, and compare each
              step
        ");
        assert_eq!(check_transposed(40).unwrap().kind(), Kind::Transposed);
    }
}
