//! The words for an output that is judged as a whole: by a bound, in any order or by a checker.

use super::numbers::roughly;
use crate::answer::diagnosis::ElementName;
use crate::answer::{BrokenBound, ImpossibleLength, WrongMembers};
use crate::array::ElementType;
use crate::report::faults::words::Words;

/// So many elements of a row are shown.
const SHOWN_ELEMENTS: usize = 8;

/// Adds to the words for the wrong elements of `name` which bound they broke.
pub fn with_bound(elements: Words, name: &str, bound: BrokenBound) -> Words {
    match bound {
        BrokenBound::Mismatches { allowed } => elements.note(may_miss(allowed)),
        // Elements that are unwritten or not finite speak for themselves.
        BrokenBound::Norm { share, .. } if !share.is_finite() => elements,
        BrokenBound::Norm { share, limit } => {
            let message = format!(
                "the norm of the error in `{name}` is {} of the right answer's, and the limit is {}",
                roughly(share),
                roughly(limit)
            );
            let spread = format!(
                "with that limit shared evenly among the values, {}",
                elements.message
            );
            let mut words = Words {
                message,
                ..elements
            };
            words.notes.insert(0, spread);
            words
        }
    }
}

pub fn wrong_members(members: &WrongMembers) -> Words {
    let WrongMembers {
        name, count, total, ..
    } = members;
    let rows = if members.missing.len() == 1 {
        "values"
    } else {
        "rows"
    };
    let missing = row(members.element, &members.missing);
    let extra = row(members.element, &members.extra);

    let mut words = Words::new(format!(
        "`{name}` may be in any order, but it lacks {count} of the {total} right {rows}"
    ))
    .note(format!("the least that it lacks is {missing}"));
    words = if members.is_extra_repeated {
        words
            .note(format!("it has {extra} more often than it should"))
            .help("see that each result gets a place of its own, and is stored only once")
    } else {
        words
            .note(format!("the least that it should not have is {extra}"))
            .help("work out why that one is stored, and see whether it is one off a right one")
    };
    if members.allowed > 0 {
        words = words.note(may_miss(members.allowed));
    }
    words
}

pub fn impossible_length(length: &ImpossibleLength) -> Words {
    let ImpossibleLength {
        name,
        array,
        got,
        room,
    } = length;
    let message = format!("`{name}` is {got}, and the length of `{array}` is from 0 to {room}");
    Words::new(message).help("count the results that were stored, starting from 0 in each call")
}

pub fn not_a_number(first: &ElementName) -> Words {
    Words::new(format!("{first} is NaN, which no answer may hold"))
        .help("look for a division by zero, an overflow, or memory that was never written")
}

/// The first line of a checker's complaint is the message, and the others are notes.
pub fn rejected(complaint: &str) -> Words {
    let mut lines = complaint.trim().lines();
    let first = lines.next().unwrap_or_default();
    let mut words = Words::new(format!("the task's checker rejects the answer: {first}"));
    words.notes.extend(lines.map(String::from));
    words.help("read in `runner show` what an answer must be, and try a small case by hand")
}

fn may_miss(allowed: usize) -> String {
    format!("no more than {allowed} may be wrong, and none may be unwritten or NaN")
}

fn row(element: ElementType, lanes: &[f64]) -> String {
    if let [lane] = lanes {
        return element.show(*lane);
    }
    let first = lanes.iter().take(SHOWN_ELEMENTS);
    let mut shown: Vec<String> = first.map(|&lane| element.show(lane)).collect();
    if lanes.len() > SHOWN_ELEMENTS {
        shown.push("...".into());
    }
    format!("[{}]", shown.join(", "))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::answer::testing::{Exercise, SCALE};
    use crate::report::faults::answer::testing::{changed, in_full};

    const KEPT: &str = r#"
        title = "The values above 4, in any order"
        entry = [{ file = "f.cpp", signature = "std::vector<int> F(const std::vector<int>& x)" }]
        inputs.x = { shape = ["n"], type = "i32", values = [7, 1, 9, 5, 2, 7] }
        outputs.kept = { shape = ["n"], type = "i32", length = "count", order = "any" }
        reference.formula = """
            count = sum[i](x[i] > 4)
            kept[i] = topk[j](x[j])[i]
        """
        cases = [{ sizes.n = 6 }]
        bench.sizes.n = 6
    "#;

    fn scale_with(tolerance: &str) -> Exercise {
        Exercise::first_call(&SCALE.replace("absolute = 1e-3", tolerance), "n=1000")
    }

    #[test]
    fn an_answer_in_any_order_has_each_value_as_often_as_the_reference() {
        let exercise = Exercise::first_call(KEPT, "n=6");
        assert_eq!(exercise.check(&[7.0, 9.0, 5.0, 7.0]), None);
        assert_snapshot!(in_full(exercise.check(&[9.0, 9.0, 5.0, 7.0])));
        assert_snapshot!(in_full(exercise.check(&[8.0, 10.0, 6.0, 8.0])));
    }

    #[test]
    fn only_the_start_of_an_output_with_a_length_counts() {
        let exercise = Exercise::first_call(KEPT, "n=6");
        let answer = [7.0, 9.0, 5.0, 7.0, 0.0, 0.0];
        assert_eq!(exercise.check_poisoned(&answer, |at| at < 4), None);
        assert_snapshot!(in_full(exercise.check_poisoned(&answer, |at| at < 3)));
        // A vector that is returned is its own length.
        assert_snapshot!(in_full(exercise.check(&answer)));
    }

    #[test]
    fn rows_in_any_order_stay_whole() {
        let pairs = KEPT
            .replace(
                r#"["n"], type = "i32", length = "count""#,
                r#"[3, 2], type = "i32""#,
            )
            .replace("kept[i] = topk[j](x[j])[i]", "kept[i, j] = x[2 * i + j]");
        let exercise = Exercise::first_call(&pairs, "n=6");
        assert_eq!(exercise.check(&[2.0, 7.0, 7.0, 1.0, 9.0, 5.0]), None);
        assert_snapshot!(in_full(exercise.check(&[2.0, 7.0, 7.0, 5.0, 9.0, 1.0])));
    }

    #[test]
    fn values_in_any_order_keep_their_tolerance_and_their_mismatches() {
        let spec = SCALE
            .replace(
                r#"y = { shape = ["n"]"#,
                r#"y = { order = "any", shape = ["n"]"#,
            )
            .replace(
                "absolute = 1e-3",
                "absolute = '1e-5 * x[i]'
mismatches = 1",
            );
        let exercise = Exercise::first_call(&spec, "n=10");
        let mut answer: Vec<f64> = exercise.input("x").iter().map(|x| 2.000_009 * x).collect();
        answer[3] = 0.0;
        assert_eq!(exercise.check(&answer), None);
        answer[4] *= 1.000_001;
        assert!(exercise.check(&answer).is_some());
    }

    #[test]
    fn values_in_any_order_may_pass_each_other_within_bounds_of_their_own() {
        let spec = SCALE
            .replace("y = { shape", "y = { order = 'any', shape")
            .replace("absolute = 1e-3", "absolute = '1e-5 + 0.1 * (i % 2)'");
        let exercise = Exercise::first_call(&spec, "n=1000");
        let off_by = |error: f64| {
            let inputs = exercise.input("x").into_iter().enumerate();
            Vec::from_iter(inputs.map(|(at, x)| 2.0 * x + error * (at % 2) as f64))
        };
        assert_eq!(exercise.check(&off_by(0.05)), None);
        assert!(exercise.check(&off_by(0.2)).is_some());
    }

    #[test]
    fn so_many_elements_may_miss_and_no_more() {
        let exercise = scale_with(
            "absolute = 1e-3
mismatches = 'n // 500'",
        );
        let with_misses = |count| changed(&exercise, |at, y| if at < count { 9.0 } else { y });
        assert_eq!(exercise.check(&with_misses(2)), None);
        assert_snapshot!(in_full(exercise.check(&with_misses(3))));

        let with_nan = changed(&exercise, |at, y| if at == 0 { f64::NAN } else { y });
        assert!(exercise.check(&with_nan).is_some());
        let unwritten = exercise.check_poisoned(&with_misses(0), |at| at > 0);
        assert_snapshot!(in_full(unwritten));
    }

    #[test]
    fn a_norm_alone_lets_one_element_take_all_of_the_error() {
        let exercise = scale_with("norm = 1e-3");
        let off_by = |error| changed(&exercise, |at, y| if at == 7 { y + error } else { y });
        assert_eq!(exercise.check(&off_by(0.09)), None);
        assert_snapshot!(in_full(exercise.check(&off_by(0.11))));
        assert!(exercise.check(&off_by(f64::NAN)).is_some());
    }

    #[test]
    fn a_norm_beside_bounds_on_elements_asks_for_both() {
        let exercise = scale_with(
            "absolute = 1e-2
norm = 1e-3",
        );
        assert_eq!(exercise.check(&changed(&exercise, |_, y| y + 2e-3)), None);
        assert!(
            exercise
                .check(&changed(&exercise, |_, y| y + 5e-3))
                .is_some()
        );
        let one_off = changed(&exercise, |at, y| if at == 7 { y + 0.02 } else { y });
        assert!(exercise.check(&one_off).is_some());
    }
}
