//! Says what is wrong with an output.

use super::compare::{Tally, Wrong};
use super::data::CallData;
use crate::array::coordinates;
use crate::formula::Declared;
use crate::outcome::{Finding, Kind};
use crate::spec::{Case, Geometry};

pub fn element_name(array: &Declared, index: usize) -> String {
    match coordinates(index, &array.shape).as_slice() {
        [] => array.name.clone(),
        at => format!("{}{at:?}", array.name),
    }
}

fn by_how_much(wrong: &Wrong) -> String {
    let [error, excess, limit] = [wrong.error, wrong.excess(), wrong.limit].map(roughly);
    if wrong.limit == 0.0 {
        format!("off by {error}, where it must be exact")
    } else {
        format!("off by {error}, which is {excess} times the limit of {limit}")
    }
}

/// Three significant digits.
fn roughly(value: f64) -> String {
    let rounded = format!("{value:.2e}").parse().unwrap_or(value);
    if (0.01..1e6).contains(&rounded) { rounded.to_string() } else { format!("{rounded:e}") }
}

pub fn wrong_output(tally: &Tally, output: usize, poisoned: bool, case: &Case, data: &CallData) -> Finding {
    let output = &case.outputs[output].array;
    // A wrong 8-bit value now and then equals the poison.
    let finding = match tally.unwritten {
        Some(left) if 2 * left.count > tally.count => {
            let (count, total, name) = (left.count, output.count(), &output.name);
            let finding = match count {
                _ if count == total => Finding::new(Kind::Unwritten, format!("`{name}` was never written")),
                _ => {
                    let verb = if count == 1 { "was" } else { "were" };
                    Finding::new(Kind::Unwritten, format!("{count} of the {total} values of `{name}` {verb} never written"))
                        .note(format!("the first is {}", element_name(output, left.first)))
                }
            };
            finding.help("every element needs a plain store, not a `+=`: check the loop's bounds, the grid's size and each early return")
        }
        _ if poisoned && tally.not_finite > 0 => wrong_values(tally, output, case, data).help(
            "an output starts as NaN, and so does what lies around each array: look for a `+=` on the output, a read out of bounds, or an overflow",
        ),
        _ => wrong_values(tally, output, case, data),
    };
    case.launch.iter().fold(finding, |finding, launch| {
        let Geometry { grid, block, .. } = launch.geometry;
        let [blocks, threads] = [grid, block].map(|extents| extents.map(u64::from).iter().product::<u64>());
        finding.note(format!(
            "the launch was <<<{blocks}, {threads}>>>; threads in all: {}",
            blocks.saturating_mul(threads)
        ))
    })
}

fn wrong_values(tally: &Tally, output: &Declared, case: &Case, data: &CallData) -> Finding {
    let first = &tally.first;
    let both_values = |wrong: &Wrong| {
        let (got, want) = (output.element.show(wrong.got), output.element.show(wrong.want));
        format!("{} is {got} and should be {want}", element_name(output, wrong.index))
    };
    let (count, total) = (tally.count, output.count());
    let message = format!(
        "{count} of {total} values {} wrong; the first, {}",
        if count == 1 { "is" } else { "are" },
        both_values(first).replacen(" is ", ", is ", 1)
    );
    let mut finding = Finding::new(if tally.not_finite > 0 { Kind::NotFinite } else { Kind::WrongValues }, message);
    if first.error.is_finite() {
        finding = finding.note(format!("it is {}", by_how_much(first)));
    }
    // With one dimension, an input of the output's shape is most likely its element-wise source.
    let beside = case
        .inputs
        .iter()
        .zip(&data.inputs)
        .filter(|(input, _)| output.shape.len() == 1 && input.array.shape == output.shape);
    for (input, values) in beside {
        finding = finding.note(format!(
            "{} is {}",
            element_name(&input.array, first.index),
            values.element().show(values.get(first.index))
        ));
    }
    if tally.worst.index != first.index && tally.worst.error.is_finite() {
        finding = finding.note(format!("the worst: {}, {}", both_values(&tally.worst), by_how_much(&tally.worst)));
    }
    if count > 1 {
        finding = finding.note(format!("the last wrong value is {}", element_name(output, tally.last_index)));
    }
    if tally.not_finite > 0 {
        finding
            .note(format!("NaN or infinite: {} of them", tally.not_finite))
            .help("look for an overflow in `exp`, a division by zero, or memory that was never written")
    } else if tally.zeros == count {
        finding
            .note("every wrong value is 0")
            .help("see whether anything writes these elements: check the loop's bounds or the grid's size")
    } else {
        finding.help("work out this element by hand from the formula in `runner show`, and compare each step")
    }
}
