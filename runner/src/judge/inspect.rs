//! Judges one finished call: its guard zones, then its inputs, then its outputs.

use std::io;

use super::call::{declared, holdings};
use super::compare::{Tally, compare};
use super::diagnosis::{self, Asked, element_name};
use crate::formula::Declared;
use crate::outcome::{Finding, Kind};
use crate::spec::Entry;
use crate::worker::arena::GUARD_BYTES;
use crate::worker::{Call, Called, Content, Extent, Given, Memory};

type Found = io::Result<Option<Finding>>;

pub fn inspect(call: &Call, called: &Called, entry: &Entry, asked: Asked) -> Option<Finding> {
    let finding = find_fault(call, called, entry, asked).unwrap_or_else(|error| {
        let message = format!(
            "the memory of the result or of an input cannot be read after the call: {error}"
        );
        Some(
            Finding::new(Kind::Crash, message)
                .help("look for a write past the end of an array, or memory freed too early"),
        )
    })?;
    Some(match &called.unchecked_error {
        Some(error) => finding
            .note(format!("CUDA reported an error that the code never read: {error}"))
            .help("check what each CUDA call returns, and call cudaGetLastError after each launch: a refused launch is silent"),
        None => finding,
    })
}

fn find_fault(call: &Call, called: &Called, entry: &Entry, asked: Asked) -> Found {
    let Asked { case, data, .. } = asked;
    let slots = || {
        holdings(entry)
            .zip(&call.slots)
            .zip(&called.arrays)
            .map(|((holding, slot), &at)| (holding, slot, at))
    };
    let memory = called.memory;
    let guards = slots()
        .filter(|_| entry.form.on_device())
        .filter_map(|(holding, slot, at)| {
            Some(check_guards(
                memory,
                at.address,
                declared(case, holding)?,
                &slot.poison,
            ))
        });
    let inputs = slots().filter_map(|(holding, _, at)| match holding {
        (Some(input), None) => Some(check_input(
            memory,
            at.address,
            &case.inputs[input].array,
            &data.given(input),
        )),
        _ => None,
    });
    let outputs = slots().filter_map(|((_, output), slot, at)| {
        let poisoned = matches!(&slot.content, Content::Repeated(first) if *first == slot.poison);
        Some(check_output(
            memory,
            at,
            output?,
            poisoned.then_some(&slot.poison[..]),
            asked,
        ))
    });
    guards
        .chain(inputs)
        .chain(outputs)
        .find_map(Result::transpose)
        .transpose()
}

fn check_guards(memory: Memory, address: usize, array: &Declared, poison: &[u8]) -> Found {
    let (size, count) = (array.element.size(), array.count() as isize);
    let (mut touched, before) = (Vec::new(), -((GUARD_BYTES / size) as isize));
    for first in [count, before] {
        let chunks = memory.scan(
            address.wrapping_add_signed(first * size as isize),
            GUARD_BYTES,
            |offset, bytes| {
                let indexed = bytes.chunks(size).zip(first + (offset / size) as isize..);
                indexed
                    .filter(|(element, _)| *element != poison)
                    .map(|(_, index)| index)
                    .collect::<Vec<_>>()
            },
        )?;
        touched.extend(chunks.concat());
    }
    let nearest = touched
        .iter()
        .min_by_key(|&&index| if index < 0 { -index } else { index - count + 1 });
    Ok(nearest.map(|index| {
        let (name, side) = (&array.name, if *index < 0 { "before the start" } else { "past the end" });
        Finding::new(
            Kind::OutOfBounds,
            format!("the call wrote {side} of `{name}`: to element {index}, and it has {count}"),
        )
        .note(format!("elements written outside it: {}", touched.len()))
        .help(
            "compare each index with the size before writing: a grid usually has more threads than there are elements",
        )
    }))
}

fn check_input(memory: Memory, address: usize, array: &Declared, given: &Given) -> Found {
    Ok(memory
        .first_change(address, array.bytes() as usize, given)?
        .map(|byte| {
            let message = format!(
                "the call changed its input, first at {}",
                element_name(array, byte / array.element.size())
            );
            Finding::new(Kind::InputModified, message)
                .help("work on a copy: the caller still needs its input")
        }))
}

fn check_output(
    memory: Memory,
    at: Extent,
    output: usize,
    poison: Option<&[u8]>,
    asked: Asked,
) -> Found {
    let Asked { case, data, .. } = asked;
    let (array, expected) = (&case.outputs[output].array, &data.outputs[output]);
    if at.count != array.count() {
        let subject = if case.outputs.len() > 1 {
            format!("`{}`", array.name)
        } else {
            "the result".into()
        };
        let message = format!(
            "{subject} has {} elements, and should have {}",
            at.count,
            array.count()
        );
        let help = if at.count == 0 {
            "give the result its size; a vector's `reserve` does not"
        } else if at.count == array.bytes() as usize {
            "that is its size in bytes: a vector's size counts elements"
        } else {
            "size the result from this call's arguments"
        };
        return Ok(Some(Finding::new(Kind::WrongLength, message).help(help)));
    }
    let size = array.element.size();
    let tallies = memory.scan(at.address, at.count * size, |offset, bytes| {
        compare(expected, offset / size, bytes, poison)
    })?;
    let tally = tallies.into_iter().flatten().reduce(Tally::followed_by);
    Ok(tally.map(|tally| {
        diagnosis::wrong_output(asked, output, &tally, poison.is_some(), memory, at.address)
    }))
}
