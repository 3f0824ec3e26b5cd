//! Says what is wrong with an output.

use rayon::prelude::*;

use super::Evidence;
use crate::array::coordinates;
use crate::formula::Declared;
use crate::judge::compare::{Tally, Wrong};
use crate::judge::data::CallData;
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
pub fn roughly(value: f64) -> String {
    let rounded = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded == 0.0 || (0.01..1e6).contains(&f64::abs(rounded)) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}

pub fn wrong_output(
    tally: &Tally,
    output: usize,
    poisoned: bool,
    case: &Case,
    data: &CallData,
) -> Finding {
    let output = &case.outputs[output].array;
    // A wrong 8-bit value now and then equals the poison.
    let finding = match tally.unwritten {
        Some(left) if 2 * left.count > tally.count => {
            let (count, total, name) = (left.count, output.count(), &output.name);
            let mut finding = match count {
                _ if count == total => Finding::new(Kind::Unwritten, format!("`{name}` was never written")),
                _ => {
                    let verb = if count == 1 { "was" } else { "were" };
                    Finding::new(Kind::Unwritten, format!("{count} of the {total} values of `{name}` {verb} never written"))
                        .note(format!("the first is {}", element_name(output, left.first)))
                }
            };
            if count * output.element.size() == 1 {
                finding = finding.note("or it was written wrongly, with the value that it started as: a byte has few others");
            }
            finding.help("every element needs a plain store, not a `+=`: check the loop's bounds, the grid's size and each early return")
        }
        _ if poisoned && tally.not_finite > 0 => wrong_values(tally, output, case, data).help(
            "an output starts as NaN, and so does what lies around each array: look for a `+=` on the output, a read out of bounds, or an overflow",
        ),
        _ => wrong_values(tally, output, case, data),
    };
    case.launch.iter().fold(finding, |finding, launch| {
        let Geometry { grid, block, .. } = launch.geometry;
        let [blocks, threads] =
            [grid, block].map(|extents| extents.map(u64::from).iter().product::<u64>());
        finding.note(format!(
            "the launch was <<<{blocks}, {threads}>>>; threads in all: {}",
            blocks.saturating_mul(threads)
        ))
    })
}

fn wrong_values(tally: &Tally, output: &Declared, case: &Case, data: &CallData) -> Finding {
    let first = &tally.first;
    let both_values = |wrong: &Wrong| {
        let (got, want) = (
            output.element.show(wrong.got),
            output.element.show(wrong.want),
        );
        format!(
            "{} is {got} and should be {want}",
            element_name(output, wrong.index)
        )
    };
    let (count, total) = (tally.count, output.count());
    let message = format!(
        "{count} of {total} values {} wrong; the first, {}",
        if count == 1 { "is" } else { "are" },
        both_values(first).replacen(" is ", ", is ", 1)
    );
    let message = if total == 1 {
        both_values(first)
    } else {
        message
    };
    let mut finding = Finding::new(
        if tally.not_finite > 0 {
            Kind::NotFinite
        } else {
            Kind::WrongValues
        },
        message,
    );
    if first.error.is_finite() {
        finding = finding.note(format!("it is {}", by_how_much(first)));
    }
    // An input of the output's shape is most likely its source, unless it is one of several matrices.
    let beside = case
        .inputs
        .iter()
        .zip(data.inputs())
        .filter(|(input, _)| input.array.shape == output.shape);
    let beside = beside
        .clone()
        .filter(|_| output.shape.len() == 1 || beside.clone().count() == 1);
    for (input, values) in beside {
        finding = finding.note(format!(
            "{} is {}",
            element_name(&input.array, first.index),
            values.element().show(values.get(first.index))
        ));
    }
    if tally.worst.index != first.index && tally.worst.error.is_finite() {
        finding = finding.note(format!(
            "the worst: {}, {}",
            both_values(&tally.worst),
            by_how_much(&tally.worst)
        ));
    }
    if count > 1 {
        finding = finding.note(format!(
            "the last wrong value is {}",
            element_name(output, tally.last_index)
        ));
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

/// The values of an input that go with the wrong ones, or with those that are not finite.
pub(super) fn inputs_behind(evidence: &Evidence, only_not_finite: bool) -> Option<String> {
    let (output, mut inputs) = (
        evidence.array,
        evidence
            .asked
            .case
            .inputs
            .iter()
            .zip(evidence.asked.data.inputs()),
    );
    let (input, values) = inputs.find(|(input, _)| input.array.shape == output.shape)?;
    let is_blamed =
        |at: usize| evidence.is_wrong[at] && !(only_not_finite && evidence.got(at).is_finite());
    let (name, value) = (&input.array.name, |at: usize| values.number(at).real());
    let range = |indices: std::ops::Range<usize>, keep: &(dyn Fn(usize) -> bool + Sync)| {
        let each = indices
            .into_par_iter()
            .filter(|&at| keep(at))
            .map(|at| [value(at); 2]);
        each.reduce_with(|[low, high], [lower, higher]| [low.min(lower), high.max(higher)])
    };
    let first = (0..values.len()).find(|&at| is_blamed(at))?;
    if let [.., _, columns] = output.shape[..] {
        let row = first / columns;
        let [low, high] = range(row * columns..(row + 1) * columns, &|_| true)?.map(roughly);
        let (got, place) = (evidence.got(first), element_name(output, first));
        return only_not_finite.then(|| {
            format!("{place} is {got}, and that row of `{name}` holds values from {low} to {high}")
        });
    }
    let ([low, high], [least, most]) = (
        range(0..values.len(), &is_blamed)?,
        range(0..values.len(), &|_| true)?,
    );
    let blamed = (0..values.len())
        .into_par_iter()
        .filter(|&at| is_blamed(at))
        .count();
    let within = (0..values.len())
        .into_par_iter()
        .filter(|&at| (low..=high).contains(&value(at)))
        .count();
    let is_telling = blamed >= 4 && 2 * blamed >= within && high - low < 0.75 * (most - least);
    let subject = if only_not_finite {
        "NaN and infinities come"
    } else {
        "wrong values come"
    };
    let [low, high, least, most] = [low, high, least, most].map(roughly);
    match is_telling {
        true => Some(format!(
            "{subject} only where `{name}` is from {low} to {high}; it runs from {least} to {most}"
        )),
        false if only_not_finite && evidence.is_wrong[..first].contains(&true) => Some(format!(
            "{} is {}, from {} = {}",
            element_name(output, first),
            evidence.got(first),
            element_name(&input.array, first),
            values.element().show(values.get(first))
        )),
        false => None,
    }
}
