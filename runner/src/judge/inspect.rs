//! Judges one finished call, and says what was wrong with it.

use std::io;

use super::compare::{Tally, Wrong, compare};
use super::data::CallData;
use crate::array::coordinates;
use crate::formula::Declared;
use crate::outcome::{Finding, Kind};
use crate::spec::{Argument, Case, Entry};
use crate::worker::Called;

pub fn inspect(called: &Called, entry: &Entry, case: &Case, data: &CallData) -> Option<Finding> {
    let finding = find_fault(called, entry, case, data).unwrap_or_else(|error| {
        let message = format!("the memory of the result or of an input cannot be read after the call: {error}");
        Some(
            Finding::new(Kind::Crash, message)
                .help("look for a write past the end of an array, or memory freed too early"),
        )
    })?;
    Some(match &called.returned.unchecked_error {
        Some(error) => finding
            .note(format!("CUDA reported an error that the code never read: {error}"))
            .help("check what each CUDA call returns, and call cudaGetLastError after each launch: a refused launch is silent"),
        None => finding,
    })
}

fn find_fault(called: &Called, entry: &Entry, case: &Case, data: &CallData) -> io::Result<Option<Finding>> {
    for (argument, &address) in entry.arguments.iter().zip(called.addresses) {
        let &Argument::Input(number) = argument else { continue };
        let (declared, given) = (&case.inputs[number].array, data.inputs[number].bytes());
        let changes = called.memory.scan(address, given.len(), |offset, now| {
            let before = &given[offset..offset + now.len()];
            (now != before).then(|| offset + now.iter().zip(before).take_while(|(now, before)| now == before).count())
        })?;
        if let Some(byte) = changes.into_iter().flatten().next() {
            let message = format!(
                "the call changed its input, first at {}",
                element_name(declared, byte / declared.element.size())
            );
            return Ok(Some(
                Finding::new(Kind::InputModified, message).help("work on a copy: the caller still needs its input"),
            ));
        }
    }

    let (declared, expected, returned) = (&case.outputs[0].array, &data.outputs[0], called.returned);
    if returned.count != declared.count() {
        let message = format!("the result has {} elements, and should have {}", returned.count, declared.count());
        let help = if returned.count == 0 {
            "give the vector its size; `reserve` does not"
        } else {
            "size the result from this call's arguments"
        };
        return Ok(Some(Finding::new(Kind::WrongLength, message).help(help)));
    }
    let size = declared.element.size();
    let tallies = called
        .memory
        .scan(returned.address, declared.count() * size, |offset, bytes| compare(expected, offset / size, bytes))?;
    Ok(tallies.into_iter().flatten().reduce(Tally::followed_by).map(|tally| wrong_values(&tally, case, data)))
}

fn element_name(array: &Declared, index: usize) -> String {
    match coordinates(index, &array.shape).as_slice() {
        [] => array.name.clone(),
        at => format!("{}{at:?}", array.name),
    }
}

fn by_how_much(wrong: &Wrong) -> String {
    let [error, excess, limit] = [wrong.error(), wrong.excess(), wrong.limit].map(roughly);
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

fn wrong_values(tally: &Tally, case: &Case, data: &CallData) -> Finding {
    let (output, first) = (&case.outputs[0].array, &tally.first);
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
    if first.error().is_finite() {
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
    if tally.worst.index != first.index && tally.worst.error().is_finite() {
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
