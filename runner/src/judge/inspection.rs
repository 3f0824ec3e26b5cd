//! Looks at the arrays of a call that has returned: its guard zones, its inputs and its outputs.

use std::io;

use super::arguments::{SlotArrays, input_bytes};
use super::known_part::{KnownPart, KnownValues};
use crate::answer::diagnosis::ElementName;
use crate::answer::{
    self, AnswerFault, CheckError, Fillers, Prefix, Problem, ReturnedArray, ReturnedOutput,
    SmallCase,
};
use crate::emulator::{UNINITIALISED_MARKER, UnknownMarker};
use crate::error::Result;
use crate::formula::DeclaredArray;
use crate::outcome::Finding;
use crate::outcome::faults::Fault;
use crate::outcome::faults::judge::JudgeFault;
use crate::spec::EntryPoint;
use crate::worker::arena::GUARD_BYTES;
use crate::worker::{ArrayLocation, Call, Content, FinishedCall, Slot, WorkerMemory};

/// Fewer known values of an output may be only its edges, which no kernel has computed.
const LEAST_COMPARED_FOR_PROOF: u64 = 32;

/// A call that has returned, whose worker is stopped.
pub(super) struct CallInspection<'a> {
    pub entry: &'a EntryPoint,
    pub problem: Problem<'a>,
    pub call: &'a Call<'a>,
    pub finished: &'a FinishedCall,
    /// What stands for the bytes that were not computed, if the call was an emulated sample.
    pub unknown_marker: Option<UnknownMarker>,
}

/// One slot of the call, and where it lies in the worker.
struct PlacedSlot<'a> {
    slot: &'a Slot<'a>,
    arrays: SlotArrays,
    location: ArrayLocation,
}

impl CallInspection<'_> {
    /// The first thing that is wrong with the call's arrays, if anything is, and how much of them a
    /// sample has computed. An error is that of a checker or a reference program.
    pub fn first_fault(&self) -> Result<(Option<Finding>, Option<KnownValues>)> {
        match self.find_fault() {
            Ok((fault, known)) => Ok((fault.map(Finding::of), known)),
            Err(CheckError::Unreadable(error)) => {
                let reason = error.to_string();
                let finding = Finding::of(JudgeFault::UnreadableMemory { reason });
                Ok((Some(finding), None))
            }
            Err(CheckError::Staff(error)) => Err(error.into_error(&self.problem.task.document)),
        }
    }

    /// Whether any array holds the marker that the emulator puts in place of uninitialised bytes.
    pub fn holds_marker(&self) -> bool {
        self.slots().iter().any(|slot| self.is_marked(slot))
    }

    /// The call's arrays, which must be small. An output that cannot be read has a finding instead.
    pub fn small_case(&self) -> SmallCase {
        let mut small = SmallCase::posed(self.problem);
        for slot in &self.slots() {
            if let Some(output) = self.output_in(slot)
                && let Err(error) = small.add_returned(self.problem, &output)
            {
                tracing::debug!("a returned array is not shown: {error}");
            }
        }
        small
    }

    fn slots(&self) -> Vec<PlacedSlot<'_>> {
        let held = SlotArrays::all_of(self.entry);
        let located = self.call.slots.iter().zip(&self.finished.arrays);
        located
            .zip(held)
            .map(|((slot, &location), arrays)| PlacedSlot {
                slot,
                arrays,
                location,
            })
            .collect()
    }

    /// A stray write or a changed input comes first, since it may be why an output is wrong.
    fn find_fault(&self) -> Result<(Option<Fault>, Option<KnownValues>), CheckError> {
        let slots = self.slots();
        for check in [Self::check_guards, Self::check_input] {
            for slot in &slots {
                if let Some(fault) = check(self, slot)? {
                    return Ok((Some(fault), None));
                }
            }
        }
        let outputs: Vec<_> = slots
            .iter()
            .filter_map(|slot| self.output_in(slot))
            .collect();
        let (fault, known) = match self.unknown_marker {
            Some(marker) => self.check_sample(outputs, marker)?,
            None => (answer::check_answer(self.problem, &outputs)?, None),
        };
        Ok((fault.map(Fault::from), known))
    }

    /// Checks what a sample has computed. A checker, or a comparison in any order, needs it all.
    fn check_sample(
        &self,
        outputs: Vec<ReturnedOutput<ArrayInWorker>>,
        marker: UnknownMarker,
    ) -> Result<(Option<AnswerFault>, Option<KnownValues>), CheckError> {
        let problem = self.problem;
        let mut parts = Vec::new();
        let mut censuses = Vec::new();
        for output in outputs {
            let expected = problem.data.expected(output.number);
            let array = KnownPart {
                whole: output.array,
                element: problem.case.outputs[output.number].array.element,
                marker,
                right: expected.map(|expected| &*expected.values),
            };
            censuses.push(array.census()?);
            parts.push(ReturnedOutput {
                array,
                number: output.number,
                is_return_value: output.is_return_value,
                fillers: output.fillers,
            });
        }

        let is_all_known = censuses.iter().all(|census| census.unknown == 0);
        let mut known = KnownValues::default();
        let mut fault = None;
        for (part, mut census) in parts.iter().zip(censuses) {
            if !is_all_known && !answer::is_compared_by_element(problem, part.number) {
                census.compared = 0;
            } else if !is_all_known && fault.is_none() {
                fault = answer::check_one_output(problem, part)?;
            }
            let is_unproven = census.compared < census.total.min(LEAST_COMPARED_FOR_PROOF);
            census.unproven_outputs = is_unproven.into();
            known = known.and(census);
        }
        if is_all_known {
            fault = answer::check_answer(problem, &parts)?;
        }
        Ok((fault, Some(known)))
    }

    fn check_guards(&self, slot: &PlacedSlot) -> io::Result<Option<Fault>> {
        if !slot.slot.is_guarded {
            return Ok(None);
        }
        let Some(array) = slot.arrays.declared(self.problem.case) else {
            return Ok(None);
        };
        let elements_in_a_zone = (GUARD_BYTES / array.element.size()) as isize;
        let mut written = self.written_in_guard_zone(slot, array, array.count() as isize)?;
        written.extend(self.written_in_guard_zone(slot, array, -elements_in_a_zone)?);

        let Some(nearest) = nearest_to_array(&written, array.count()) else {
            return Ok(None);
        };
        let fault = JudgeFault::GuardZoneWritten {
            array: array.name.clone(),
            length: array.count(),
            nearest,
            count: written.len(),
        };
        Ok(Some(fault.into()))
    }

    /// The index of each element that has lost its poison, in the zone that begins at the index
    /// `start`. Indices count from the array's first element.
    fn written_in_guard_zone(
        &self,
        slot: &PlacedSlot,
        array: &DeclaredArray,
        start: isize,
    ) -> io::Result<Vec<isize>> {
        let size = array.element.size();
        let poison = &slot.slot.poison[..];
        let address = slot.location.address;
        let zone_address = address.wrapping_add_signed(start * size as isize);
        let written_in_chunk = |offset: usize, bytes: &[u8]| {
            let indices = start + (offset / size) as isize..;
            let mut written = Vec::new();
            for (index, element) in indices.zip(bytes.chunks(size)) {
                if element != poison {
                    written.push(index);
                }
            }
            written
        };
        let memory = self.finished.memory;
        let chunks = memory.scan(zone_address, GUARD_BYTES, written_in_chunk)?;
        Ok(chunks.concat())
    }

    fn check_input(&self, slot: &PlacedSlot) -> io::Result<Option<Fault>> {
        let SlotArrays {
            input: Some(input),
            output: None,
        } = slot.arrays
        else {
            return Ok(None);
        };
        let array = &self.problem.case.inputs[input].array;
        let given = input_bytes(self.problem.data, input);
        let memory = self.finished.memory;
        let changed = memory.first_change(slot.location.address, array.bytes() as usize, &given)?;
        let Some(byte) = changed else {
            return Ok(None);
        };
        // Where a sample cannot tell what a kernel writes, all arrays become unknown.
        if let Some(marker) = self.unknown_marker {
            let mut element = vec![0; array.element.size()];
            let start = byte - byte % element.len();
            memory.read(slot.location.address + start, &mut element)?;
            if marker.fills(&element) {
                return Ok(None);
            }
        }
        let first = ElementName::of(array, byte / array.element.size());
        Ok(Some(JudgeFault::InputModified { first }.into()))
    }

    fn output_in<'s>(&self, slot: &PlacedSlot<'s>) -> Option<ReturnedOutput<'s, ArrayInWorker>> {
        let poison = match &slot.slot.content {
            Content::Repeated(first) if *first == slot.slot.poison => Some(&first[..]),
            _ => None,
        };
        let fillers = Fillers {
            poison,
            marker: &UNINITIALISED_MARKER,
        };
        Some(ReturnedOutput {
            number: slot.arrays.output?,
            array: self.array_in(slot),
            is_return_value: matches!(slot.slot.content, Content::Returned),
            fillers,
        })
    }

    /// What lies beyond an output's length is nobody's concern.
    fn is_marked(&self, slot: &PlacedSlot) -> bool {
        let parameter = &slot.slot.parameter;
        let counted = match slot.arrays.output {
            Some(output) => self.problem.counted_elements(output),
            None => parameter.count(),
        };
        if parameter.by_value
            || !(counted..=parameter.count()).contains(&slot.location.count)
            || matches!(slot.slot.content, Content::Absent)
        {
            return false;
        }
        let size = parameter.element.size();
        let array = Prefix {
            whole: &self.array_in(slot),
            element: parameter.element,
            count: counted,
        };
        match array.scan(|_, bytes| bytes.chunks(size).any(is_marker)) {
            Ok(chunks) => chunks.contains(&true),
            Err(error) => {
                let name = &parameter.name;
                tracing::debug!("cannot look for uninitialised values in `{name}`: {error}");
                false
            }
        }
    }

    fn array_in(&self, slot: &PlacedSlot) -> ArrayInWorker {
        ArrayInWorker {
            memory: self.finished.memory,
            location: slot.location,
            element_size: slot.slot.parameter.element.size(),
        }
    }
}

/// Of `indices`, which all lie outside an array of `length` elements, the one nearest to it.
fn nearest_to_array(indices: &[isize], length: usize) -> Option<isize> {
    let last = length as isize - 1;
    let distance = |&index: &isize| if index < 0 { -index } else { index - last };
    indices.iter().copied().min_by_key(distance)
}

fn is_marker(element: &[u8]) -> bool {
    let marker = UNINITIALISED_MARKER.iter().cycle();
    element.iter().eq(marker.take(element.len()))
}

/// An array in the memory of a stopped worker.
struct ArrayInWorker {
    memory: WorkerMemory,
    location: ArrayLocation,
    element_size: usize,
}

impl ReturnedArray for ArrayInWorker {
    fn count(&self) -> usize {
        self.location.count
    }

    fn scan<T: Send>(&self, inspect: impl Fn(usize, &[u8]) -> T + Sync) -> io::Result<Vec<T>> {
        let bytes = self.location.count * self.element_size;
        self.memory.scan(self.location.address, bytes, inspect)
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
        self.memory.read(self.location.address + offset, bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::nearest_to_array;

    #[test]
    fn the_stray_write_that_is_told_is_the_nearest_on_either_side() {
        for (indices, nearest) in [
            (vec![], None),
            (vec![12, 15, -4], Some(12)),
            (vec![12, -2], Some(-2)),
            (vec![10, -1], Some(10)),
        ] {
            assert_eq!(nearest_to_array(&indices, 10), nearest, "{indices:?}");
        }
    }
}
