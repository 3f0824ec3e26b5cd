//! Puts a call's arrays where the worker will find them, and brings them back.
//!
//! An array on the host lives in the worker, which says where. An array on the device lives in the
//! arena: the runner writes it into the staging copy, and gives the worker only its pointer.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::Range;
use std::time::Duration;

use super::arena::{self, GUARD_BYTES, WorkerArena};
use super::call::{Call, Content, Slot};
use super::config::Code;
use super::connection::Connection;
use super::failure::{self, WorkerResult};
use super::late_spots::{self, LateSpot};
use super::memory::WorkerMemory;
use super::protocol::{ArrayLocation, CallParameter, Reply, Request};
use super::spot_check;
use crate::gpu::handover::HandoverReport;
use crate::outcome::faults::process::{Interference, ProcessFault};

/// A submission may hold so many copies of a call's arrays beyond its limit on memory.
const COPIES_OF_ARRAYS: u64 = 4;

/// Moves arrays to and from one worker. It borrows the parts of the worker that it needs.
pub struct ArrayMover<'a> {
    pub worker: &'a mut Connection,
    pub arena: Option<&'a mut WorkerArena>,
    pub code: &'a Code,
    /// The worker's limit for a call, which also bounds the time that it may take to stop.
    pub call_limit: Duration,
}

/// A call whose arguments are in place.
pub struct PlacedCall {
    /// Where the runner can read each slot's array.
    pub arrays: Vec<ArrayLocation>,
    /// The parts of the arena that the call uses.
    pub spans: Vec<Range<usize>>,
}

/// Where a call's arrays lie in the arena, if there is one.
struct ArenaLayout {
    /// Each slot's parameter, with its offset.
    parameters: Vec<CallParameter>,
    /// The size of all arrays with their guard zones.
    used_bytes: usize,
}

/// The parts of the device's memory that a call uses.
struct DeviceSpans {
    /// The parts of the staging copy to upload and download.
    spans: Vec<Range<usize>>,
    /// The device address of each array that has an allocation of its own, by its offset.
    separate_addresses: HashMap<usize, u64>,
}

impl ArenaLayout {
    fn of(call: &Call) -> Self {
        let mut parameters = Vec::new();
        let mut used_bytes = 0;
        for slot in &call.slots {
            parameters.push(CallParameter {
                offset: used_bytes + GUARD_BYTES,
                ..slot.parameter.clone()
            });
            if !slot.parameter.by_value {
                used_bytes += arena::room_for(slot.parameter.bytes());
            }
        }
        Self {
            parameters,
            used_bytes,
        }
    }
}

impl ArrayMover<'_> {
    /// Leaves the worker stopped, with the call's arguments in place on the host or on the device.
    pub fn place(&mut self, call: &Call) -> WorkerResult<PlacedCall> {
        let layout = ArenaLayout::of(call);
        let allowance = COPIES_OF_ARRAYS * layout.used_bytes as u64;
        self.worker.process.grant_memory(allowance);

        let device = self.device_spans(&layout)?;
        let addresses = self.prepare_arguments(call, &layout)?;
        self.worker.stop(self.call_limit)?;

        let mut arrays = Vec::new();
        let mut late = Vec::new();
        for (index, slot) in call.slots.iter().enumerate() {
            // A returned array is no argument, so the worker has no place for it yet.
            let argument_address = addresses.get(index).copied().unwrap_or(0);
            let offset = layout.parameters[index].offset;
            let written = self.write_slot(slot, argument_address, offset, &device, &mut late);
            arrays.push(written.map_err(unwritable)?);
        }
        for spot in late {
            spot.write(self.worker.process.memory())
                .map_err(unwritable)?;
        }

        let spans = device.spans;
        self.transfer(&Request::Upload {
            spans: spans.clone(),
        })?;
        Ok(PlacedCall { arrays, spans })
    }

    /// Copies these parts of the arena to the staging copy, if the arrays are on the device.
    pub fn download(&mut self, spans: Vec<Range<usize>>) -> WorkerResult<()> {
        self.transfer(&Request::Download { spans })
    }

    /// Chooses the spots of the outputs for the spot check, and makes them readable. There are none
    /// if only the worker could copy them from the device, since it would have to run for that.
    pub fn fetch_spots(
        &mut self,
        call: &Call,
        arrays: &[ArrayLocation],
    ) -> WorkerResult<Vec<Range<usize>>> {
        let mut spots = Vec::new();
        for (slot, array) in call.slots.iter().zip(arrays) {
            if slot.is_output && !self.is_returned_beside_arena(slot) {
                let random = RandomState::new().hash_one(());
                spots.extend(spot_check::choose_spots(bytes_of(slot, array), random));
            }
        }

        let Some(arena) = &self.arena else {
            return Ok(spots);
        };
        if arena.keeper.is_none() {
            return Ok(Vec::new());
        }
        let in_arena = |spot: &Range<usize>| spot.start - arena.staging..spot.end - arena.staging;
        let spans = spots.iter().map(in_arena).collect();
        self.download(spans)?;
        Ok(spots)
    }

    /// Copies the number that a function on device pointers has returned to its place in the
    /// staging copy, where the other outputs are. `results` is where the worker says that it is.
    /// After a `handover`, the number counts that the keeper saw before its clock stopped.
    pub fn fetch_returned_number(
        &self,
        call: &Call,
        arrays: &[ArrayLocation],
        results: &[ArrayLocation],
        handover: Option<HandoverReport>,
    ) -> WorkerResult<()> {
        let returned = call.slots.iter().zip(arrays).skip(call.argument_count());
        for ((slot, array), result) in returned.zip(results) {
            if !self.is_returned_beside_arena(slot) {
                continue;
            }
            let mut number = vec![0; slot.parameter.bytes()];
            if let Some(report) = handover {
                number.copy_from_slice(&report.number[..slot.parameter.bytes()]);
            } else {
                let memory = self.worker.process.memory();
                let read = memory.read(result.address, &mut number);
                read.map_err(|_| ProcessFault::GARBLED)?;
            }
            let written = self.array_memory().write(array.address, &number);
            written.map_err(unwritable)?;
        }
        Ok(())
    }

    /// Compiled code returns a number on the host, even where its arrays are on the device.
    fn is_returned_beside_arena(&self, slot: &Slot) -> bool {
        let is_compiled = self.code.script().is_none();
        is_compiled && self.arena.is_some() && matches!(slot.content, Content::Returned)
    }

    /// The memory in which the runner reads and writes arrays: the keeper's, or else the worker's.
    pub fn array_memory(&self) -> WorkerMemory {
        let keeper = self.arena.as_ref().and_then(|arena| arena.keeper.as_ref());
        keeper.unwrap_or(self.worker).process.memory()
    }

    /// The addresses at which the submission sees a slot's array.
    pub fn addresses_in_worker(&self, slot: &Slot, array: &ArrayLocation) -> Range<u64> {
        let start = match &self.arena {
            Some(arena) => arena.address + (array.address - arena.staging) as u64,
            None => array.address as u64,
        };
        start..start.saturating_add(slot.parameter.bytes() as u64)
    }

    /// Gives each array an allocation of its own, if the arena calls for that.
    fn device_spans(&mut self, layout: &ArenaLayout) -> WorkerResult<DeviceSpans> {
        let separates_arrays = self
            .arena
            .as_ref()
            .is_some_and(|arena| arena.separates_arrays);
        if !separates_arrays {
            let whole = 0..layout.used_bytes;
            return Ok(DeviceSpans {
                spans: vec![whole],
                separate_addresses: HashMap::new(),
            });
        }

        let arrays = layout.parameters.iter().filter(|array| !array.by_value);
        let spans: Vec<_> = arrays
            .map(|array| array.offset..array.offset + array.bytes())
            .collect();
        let request = Request::SeparateArrays {
            spans: spans.clone(),
        };
        let addresses = match self.worker.ask_between_calls(&request)? {
            Reply::ArraysSeparated { addresses } => addresses,
            other => return Err(failure::finding_of_reply(other, self.code)),
        };
        let offsets = spans.iter().map(|span| span.start);
        let separate_addresses = offsets.zip(addresses).collect();
        Ok(DeviceSpans {
            spans,
            separate_addresses,
        })
    }

    /// Has the worker make room for the arguments, and returns where to write each.
    fn prepare_arguments(&mut self, call: &Call, layout: &ArenaLayout) -> WorkerResult<Vec<usize>> {
        let (arguments, returned) = layout.parameters.split_at(call.argument_count());
        let request = Request::Prepare {
            variant: call.variant,
            number: call.number,
            arguments: arguments.to_vec(),
            returned: returned.to_vec(),
            geometry: call.geometry,
        };
        match self.worker.ask_between_calls(&request)? {
            Reply::Prepared { addresses } if addresses.len() == arguments.len() => Ok(addresses),
            other => Err(failure::finding_of_reply(other, self.code)),
        }
    }

    /// Writes a slot's first contents, and returns where they are. `argument_address` is where the
    /// worker wants the argument, or 0 if it wants nothing, and `offset` is its place in the arena.
    /// What is left to write of an input on the host is added to `late`.
    fn write_slot(
        &self,
        slot: &Slot,
        argument_address: usize,
        offset: usize,
        device: &DeviceSpans,
        late: &mut Vec<LateSpot>,
    ) -> io::Result<ArrayLocation> {
        let worker_memory = self.worker.process.memory();
        let address = match &self.arena {
            Some(arena) if !slot.parameter.by_value => {
                if argument_address != 0 {
                    let separate = device.separate_addresses.get(&offset).copied();
                    let pointer = separate.unwrap_or(arena.address + offset as u64);
                    worker_memory.write(argument_address, &pointer.to_ne_bytes())?;
                }
                let address = arena.staging + offset;
                write_guard_zones(self.array_memory(), address, slot)?;
                write_content(self.array_memory(), address, slot)?;
                address
            }
            _ => {
                if slot.is_guarded {
                    write_guard_zones(worker_memory, argument_address, slot)?;
                }
                if let Content::Given(input) = &slot.content {
                    let bytes = slot.parameter.bytes();
                    late.extend(late_spots::write_all_but_spots(
                        worker_memory,
                        argument_address,
                        bytes,
                        input,
                    )?);
                } else {
                    write_content(worker_memory, argument_address, slot)?;
                }
                argument_address
            }
        };
        Ok(ArrayLocation {
            address,
            count: slot.parameter.count(),
        })
    }

    /// Has the process that holds the arena upload or download. The worker is stopped afterwards.
    fn transfer(&mut self, request: &Request) -> WorkerResult<()> {
        let Some(arena) = &mut self.arena else {
            return Ok(());
        };
        if let Some(keeper) = &mut arena.keeper {
            keeper.ask_for_gpu_work(request)?;
            return Ok(());
        }
        match self.worker.ask_between_calls(request)? {
            Reply::Done => {
                self.worker.stop(self.call_limit)?;
                Ok(())
            }
            other => Err(failure::finding_of_reply(other, self.code)),
        }
    }
}

/// Poisons the memory around a slot's array. The worker may have given any address.
fn write_guard_zones(memory: WorkerMemory, address: usize, slot: &Slot) -> io::Result<()> {
    let bytes = slot.parameter.bytes();
    memory.fill(address.wrapping_sub(GUARD_BYTES), GUARD_BYTES, &slot.poison)?;
    memory.fill(address.wrapping_add(bytes), GUARD_BYTES, &slot.poison)?;
    if matches!(slot.content, Content::Returned) {
        // The worker will copy what the function returns to this place.
        memory.fill(address, bytes, &slot.poison)?;
    }
    Ok(())
}

fn write_content(memory: WorkerMemory, address: usize, slot: &Slot) -> io::Result<()> {
    let bytes = slot.parameter.bytes();
    match &slot.content {
        Content::Given(input) => memory.write_input(address, bytes, input),
        Content::Repeated(element) => memory.fill(address, bytes, element),
        Content::Returned | Content::Absent => Ok(()),
    }
}

/// The addresses of an output. The submission may have returned too many elements, or any address.
fn bytes_of(slot: &Slot, array: &ArrayLocation) -> Range<usize> {
    let count = array.count.min(slot.parameter.count());
    let bytes = count * slot.parameter.element.size();
    array.address..array.address.saturating_add(bytes)
}

fn unwritable(error: io::Error) -> ProcessFault {
    let reason = error.to_string();
    ProcessFault::Interfered(Interference::UnwritableInput { reason })
}
