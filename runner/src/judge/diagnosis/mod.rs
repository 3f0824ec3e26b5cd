//! Says why an output is wrong. All of it follows from the spec, so a new task gets it too.

mod chance;
mod describe;
mod mistakes;
mod pattern;
mod precision;

pub use describe::element_name;
use rayon::prelude::*;

use super::compare::{self, Tally};
use super::data::{CallData, Expected};
use crate::array::Array;
use crate::emulator::MARKER;
use crate::formula::Declared;
use crate::machine::capacity;
use crate::outcome::{Finding, Kind};
use crate::spec::{Case, Task};
use crate::worker::Memory;

/// A guess that needs the reference again is made only for a case that takes at most this much memory.
const CHEAP_REFERENCE_BYTES: u64 = 128 << 20;

/// What a call was given, and should have returned.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub task: &'a Task,
    pub case: &'a Case,
    pub data: &'a CallData,
    /// The calls before it at these sizes, in this process.
    pub earlier: &'a [CallData],
}

/// One wrong output.
struct Evidence<'a> {
    asked: Asked<'a>,
    output: usize,
    array: &'a Declared,
    expected: &'a Expected,
    got: Array,
    is_wrong: Vec<bool>,
}

/// What would explain it.
struct Cause {
    kind: Kind,
    message: String,
    help: String,
    /// That it would fit although the mistake is another.
    chance: f64,
}

impl Cause {
    fn new(kind: Kind, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            help: help.into(),
            chance: 0.0,
        }
    }

    fn by_chance(self, chance: f64) -> Self {
        Self { chance, ..self }
    }
}

impl<'a> Evidence<'a> {
    /// `None` if there is no room for a copy of the output.
    fn gather(asked: Asked<'a>, output: usize, memory: Memory, address: usize) -> Option<Self> {
        let (array, expected) = (
            &asked.case.outputs[output].array,
            &asked.data.outputs[output],
        );
        capacity::require_memory(2 * array.bytes(), "a diagnosis").ok()?;
        let mut got = Array::zeroed(array.element, array.count());
        let chunks = got.bytes_mut().par_chunks_mut(1 << 20).enumerate();
        chunks
            .try_for_each(|(number, chunk)| memory.read(address + (number << 20), chunk))
            .ok()?;
        let each = (0..got.len()).into_par_iter();
        let is_wrong = each
            .map(|at| !compare::accepts(expected, at, got.get(at)))
            .collect();
        Some(Self {
            asked,
            output,
            array,
            expected,
            got,
            is_wrong,
        })
    }

    fn wrong(&self) -> impl ParallelIterator<Item = usize> {
        (0..self.got.len())
            .into_par_iter()
            .filter(|&at| self.is_wrong[at])
    }

    fn got(&self, at: usize) -> f64 {
        self.got.number(at).real()
    }

    fn want(&self, at: usize) -> f64 {
        self.expected.values.number(at).real()
    }

    /// Which values the emulator put in place of bytes that nothing wrote, if any.
    fn marked(&self) -> Option<Vec<bool>> {
        let values = self.got.bytes().par_chunks(self.array.element.size());
        let marked: Vec<_> = values
            .map(|value| value.chunks(MARKER.len()).all(|pair| pair == MARKER))
            .collect();
        marked.contains(&true).then_some(marked)
    }

    /// What the reference of `case` makes of other inputs.
    fn reference(&self, case: &Case, inputs: &[Array]) -> Option<Expected> {
        Some(
            super::data::reference(case, inputs)
                .ok()?
                .swap_remove(self.output),
        )
    }

    fn can_repeat_reference(&self) -> bool {
        self.asked.case.plan.bytes() <= CHEAP_REFERENCE_BYTES
    }

    fn cause(&self, plain: Kind, notes: &mut Vec<String>) -> Option<Cause> {
        match plain {
            Kind::WrongValues => {
                chance::convincing(mistakes::guesses(self), notes).or_else(|| precision::lost(self))
            }
            // Too small a size also leaves the end of the output unwritten.
            _ => chance::convincing(mistakes::other_sizes(self).into_iter(), notes).map(|cause| {
                Cause {
                    kind: plain,
                    ..cause
                }
            }),
        }
    }
}

pub fn wrong_output(
    asked: Asked,
    output: usize,
    tally: &Tally,
    poisoned: bool,
    memory: Memory,
    address: usize,
) -> Finding {
    let mut finding = describe::wrong_output(tally, output, poisoned, asked.case, asked.data);
    let Some(evidence) = Evidence::gather(asked, output, memory, address) else {
        return finding;
    };
    // Where some values are missing, those that were written are often wrong as well, and would hide the pattern.
    let unwritten = (finding.kind == Kind::NotFinite)
        .then(|| evidence.marked())
        .flatten();
    let (is_faulty, state, key) = match &unwritten {
        Some(unwritten) => (unwritten, "unwritten", ["unwritten", "written"]),
        None if tally.zeros == tally.count => (&evidence.is_wrong, "still 0", ["wrong", "right"]),
        None => (&evidence.is_wrong, "wrong only", ["wrong", "right"]),
    };
    let place = || pattern::find(is_faulty, evidence.array, state);
    let inputs = describe::inputs_behind(&evidence, finding.kind == Kind::NotFinite);
    let cause = match evidence.cause(finding.kind, &mut finding.notes) {
        Some(cause) => {
            finding.notes.extend(place().map(|place| place.message));
            Some(cause)
        }
        None if finding.kind == Kind::WrongValues => place()
            .or_else(|| precision::nearly_right(&evidence))
            .or_else(|| mistakes::in_broad_terms(&evidence)),
        None if unwritten.is_some() => place().map(|place| Cause {
            kind: finding.kind,
            ..place
        }),
        None => {
            finding.notes.extend(place().map(|place| place.message));
            None
        }
    };
    finding.notes.extend(inputs);
    finding.is_vague = cause.is_none();
    if let Some(Cause {
        kind,
        message,
        help,
        ..
    }) = cause
    {
        finding
            .notes
            .insert(0, std::mem::replace(&mut finding.message, message));
        finding = Finding { kind, ..finding }.help(help);
    }
    if let Some((legend, rows)) = pattern::map(is_faulty, evidence.array, key) {
        finding = Finding {
            map: rows,
            ..finding
        }
        .note(legend);
    }
    finding
}
