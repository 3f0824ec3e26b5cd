//! Puts a call's arrays where the worker will find them, and brings them back.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::Range;

use super::arena::{self, Arena, GUARD_BYTES};
use super::link::SETUP_LIMIT;
use super::protocol::{Reply, Request};
use super::{
    ArrayLocation, Call, Content, Parameter, Slot, Worker, WorkerMemory, WorkerResult, ending,
    glimpse,
};
use crate::outcome::Finding;

/// A submission may hold so many copies of a call's arrays beside its limit on memory.
const COPIES_OF_ARRAYS: u64 = 4;

type Spans = Vec<Range<usize>>;

impl Worker {
    /// Chooses where to glimpse the outputs. There is nowhere, if only the worker could copy them.
    pub(super) fn fetch_spots(
        &mut self,
        call: &Call,
        arrays: &[ArrayLocation],
    ) -> WorkerResult<Spans> {
        let outputs = call
            .slots
            .iter()
            .zip(arrays)
            .filter(|(slot, _)| slot.is_output);
        let outputs = outputs.map(|(slot, at)| {
            at.address
                ..at.address.saturating_add(
                    at.count.min(slot.parameter.count()) * slot.parameter.element.size(),
                )
        });
        let spots: Vec<_> = outputs
            .flat_map(|bytes| glimpse::spots(bytes, RandomState::new().hash_one(())))
            .collect();
        match self.arena {
            Some(Arena { keeper: None, .. }) => return Ok(Vec::new()),
            Some(Arena { staging, .. }) => {
                let spans = spots
                    .iter()
                    .map(|spot| spot.start - staging..spot.end - staging)
                    .collect();
                self.transfer(&Request::Download { spans })?;
            }
            None => {}
        }
        Ok(spots)
    }

    /// Leaves the worker stopped, with the arguments in place. Returns where each slot's array
    /// is, and the parts of the device memory to copy.
    pub(super) fn prepare(&mut self, call: &Call) -> WorkerResult<(Vec<ArrayLocation>, Spans)> {
        let (mut arguments, mut used_bytes) = (Vec::new(), 0);
        for Slot { parameter, .. } in &call.slots {
            arguments.push(Parameter {
                offset: used_bytes + GUARD_BYTES,
                ..parameter.clone()
            });
            used_bytes += if parameter.by_value {
                0
            } else {
                arena::room_for(parameter.bytes())
            };
        }
        self.link.grant_memory(COPIES_OF_ARRAYS * used_bytes as u64);
        let offsets: Vec<_> = arguments.iter().map(|parameter| parameter.offset).collect();
        let (spans, apart) = self.spans_of(&arguments, used_bytes)?;
        let passed = call
            .slots
            .iter()
            .filter(|slot| !matches!(slot.content, Content::Returned))
            .count();
        let returned = arguments.split_off(passed);
        let request = Request::Prepare {
            variant: call.variant,
            arguments,
            returned,
            geometry: call.geometry,
        };
        let addresses = match self.link.ask(&request, SETUP_LIMIT, "between calls")? {
            Reply::Prepared { addresses } if addresses.len() == passed => addresses,
            other => return Err(self.failure(other)),
        };
        self.link.stop(self.call_limit)?;
        let places = call
            .slots
            .iter()
            .zip(offsets)
            .zip(addresses.into_iter().chain(std::iter::repeat(0)));
        let arrays = places
            .map(|((slot, offset), address)| self.place(slot, address, offset, apart.get(&offset)));
        let arrays = arrays.collect::<io::Result<_>>();
        let arrays = arrays
            .map_err(|error| ending::interfered(&format!("made its input unwritable: {error}")))?;
        Ok((arrays, spans))
    }

    /// Also returns the device addresses of arrays that are kept apart, by their offsets.
    fn spans_of(
        &mut self,
        parameters: &[Parameter],
        used_bytes: usize,
    ) -> WorkerResult<(Spans, HashMap<usize, u64>)> {
        if !self.keeps_arrays_apart {
            return Ok((
                Vec::from_iter(std::iter::once(0..used_bytes)),
                HashMap::new(),
            ));
        }
        let arrays = parameters.iter().filter(|parameter| !parameter.by_value);
        let spans: Vec<_> = arrays
            .map(|array| array.offset..array.offset + array.bytes())
            .collect();
        match self.link.ask(
            &Request::SetApart {
                spans: spans.clone(),
            },
            SETUP_LIMIT,
            "between calls",
        )? {
            Reply::Apart { addresses } => Ok((
                spans.clone(),
                spans.iter().map(|span| span.start).zip(addresses).collect(),
            )),
            other => Err(self.failure(other)),
        }
    }

    fn place(
        &self,
        slot: &Slot,
        in_worker: usize,
        offset: usize,
        apart: Option<&u64>,
    ) -> io::Result<ArrayLocation> {
        let (mut memory, mut address, bytes) =
            (self.link.memory(), in_worker, slot.parameter.bytes());
        if let Some(arena) = self.arena.as_ref().filter(|_| !slot.parameter.by_value) {
            if in_worker != 0 {
                memory.write(
                    in_worker,
                    &apart
                        .copied()
                        .unwrap_or(arena.address + offset as u64)
                        .to_ne_bytes(),
                )?;
            }
            (memory, address) = (self.array_memory(), arena.staging + offset);
            memory.fill(address - GUARD_BYTES, GUARD_BYTES, &slot.poison)?;
            memory.fill(address + bytes, GUARD_BYTES, &slot.poison)?;
        }
        match &slot.content {
            Content::Given(given) => memory.give(address, bytes, given)?,
            Content::Repeated(element) => memory.fill(address, bytes, element)?,
            Content::Returned if self.arena.is_some() => {
                memory.fill(address, bytes, &slot.poison)?
            }
            Content::Returned | Content::Absent => {}
        }
        Ok(ArrayLocation {
            address,
            count: slot.parameter.count(),
        })
    }

    pub(super) fn array_memory(&self) -> WorkerMemory {
        self.arena
            .as_ref()
            .and_then(|arena| arena.keeper.as_ref())
            .unwrap_or(&self.link)
            .memory()
    }

    /// Has the device memory's holder copy it.
    pub(super) fn transfer(&mut self, request: &Request) -> WorkerResult<()> {
        match &mut self.arena {
            None => Ok(()),
            Some(Arena {
                keeper: Some(keeper),
                ..
            }) => keeper
                .set_up(request)
                .map(drop)
                .map_err(|error| Finding::of_machine(error).into()),
            Some(_) => match self.link.ask(request, SETUP_LIMIT, "between calls")? {
                Reply::Done => self.link.stop(self.call_limit).map(drop),
                other => Err(self.failure(other)),
            },
        }
    }
}
