//! Where uninitialised values came from. Such a value is an error only once it matters.

use std::collections::HashMap;

use super::region::{INITIALISED, NEVER_WRITTEN, Name};
use crate::lines::Place;

/// Fits in a byte's state.
pub type OriginId = u8;
pub const UNSET_VARIABLE: OriginId = NEVER_WRITTEN + 1;
const FIRST: OriginId = UNSET_VARIABLE + 1;

pub struct Origin {
    pub place: Option<Place>,
    /// The kernel, block and thread; or the library call.
    pub reader: String,
    pub source: Source,
    /// It lay in global memory, not in a block's or a thread's own.
    pub is_global: bool,
}

pub enum Source {
    /// A region, and an offset in it.
    Memory(Name, u64),
    /// A lane that takes no part in a shuffle.
    AbsentLane(usize),
}

#[derive(Default)]
pub struct Origins {
    origins: HashMap<OriginId, Origin>,
    /// By site and region.
    known: HashMap<(u32, u64), OriginId>,
    made: usize,
}

impl Origins {
    pub fn known(&self, key: (u32, u64)) -> Option<OriginId> {
        self.known.get(&key).copied()
    }

    /// When the numbers run out, the oldest is used again.
    pub fn add(&mut self, key: (u32, u64), origin: Origin) -> OriginId {
        let id = FIRST + (self.made % usize::from(INITIALISED - FIRST)) as OriginId;
        self.made += 1;
        self.known.retain(|_, known| *known != id);
        self.known.insert(key, id);
        self.origins.insert(id, origin);
        id
    }

    pub fn is_global(&self, id: OriginId) -> bool {
        self.origins.get(&id).is_some_and(|origin| origin.is_global)
    }

    /// A new call's threads are told afresh.
    pub fn forget_readers(&mut self) {
        self.known.clear();
    }

    /// The line that read it, a sentence about that, and what to do.
    pub fn explain(&self, id: OriginId) -> (Option<Place>, String, &'static str) {
        let Some(Origin {
            place,
            reader,
            source,
            ..
        }) = self.origins.get(&id)
        else {
            return (
                None,
                "it comes from a variable that was never set".into(),
                "give each variable a first value",
            );
        };
        let at = place
            .as_ref()
            .map(|place| format!(" at {place}"))
            .unwrap_or_default();
        let (what, help) = match source {
            Source::Memory(name, offset) => (
                format!("byte {offset} of {name}, which nothing had written"),
                "write it before reading it: neither cudaMalloc nor `__shared__` clears memory",
            ),
            Source::AbsentLane(lane) => (
                format!("lane {lane} in a shuffle that this lane takes no part in"),
                "keep all 32 threads of a warp until the shuffle, and give the spare ones a neutral value",
            ),
        };
        (
            place.clone(),
            format!("it was read{at} by {reader}, from {what}"),
            help,
        )
    }
}
