//! Where uninitialised values came from.
//!
//! Reading such a value is no error, since libraries such as CUB move them about harmlessly. The
//! value carries its origin through registers and memory, and the origin is blamed once the value
//! decides a branch, is used as an address, or reaches the host.

use std::collections::HashMap;

use super::byte_state::{INITIALISED, OriginId, UNSET_VARIABLE};
use super::region::RegionName;
use crate::emulator::sites::SiteId;
use crate::lines::Place;
use crate::outcome::faults::emulator::{Accessor, KernelThread, ValueOrigin};

const FIRST_ID: OriginId = UNSET_VARIABLE + 1;
const ID_COUNT: usize = (INITIALISED - FIRST_ID) as usize;

/// The read that produced an uninitialised value.
pub enum UninitialisedRead {
    /// A thread or a call read a byte that nothing had written.
    UnwrittenMemory {
        reader: Accessor,
        place: Option<Place>,
        region: RegionName,
        offset: u64,
        /// The byte is in global memory, and not in a block's or a thread's own.
        is_global: bool,
    },
    /// A thread read from a lane that takes no part in a shuffle.
    AbsentLane {
        reader: KernelThread,
        place: Option<Place>,
        lane: usize,
    },
}

/// The reads that share one origin: those of one site from one region.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct OriginKey {
    pub site: SiteId,
    /// The region's address, or 0 for a shuffle.
    pub region_start: u64,
}

/// The origins that uninitialised values refer to.
#[derive(Default)]
pub struct Origins {
    by_id: HashMap<OriginId, UninitialisedRead>,
    ids: HashMap<OriginKey, OriginId>,
    added: usize,
}

impl Origins {
    /// The origin that such a read has had before in this call.
    pub fn find(&self, key: OriginKey) -> Option<OriginId> {
        self.ids.get(&key).copied()
    }

    /// Adds an origin. When the ids run out, the oldest is used again.
    pub fn add(&mut self, key: OriginKey, origin: UninitialisedRead) -> OriginId {
        let id = FIRST_ID + (self.added % ID_COUNT) as OriginId;
        self.added += 1;
        self.ids.retain(|_, known| *known != id);
        self.ids.insert(key, id);
        self.by_id.insert(id, origin);
        id
    }

    /// Gives later reads origins of their own, which name the threads of the new call.
    pub fn forget_readers(&mut self) {
        self.ids.clear();
    }

    /// Whether the value was read from global memory.
    pub fn is_global(&self, id: OriginId) -> bool {
        match self.by_id.get(&id) {
            Some(UninitialisedRead::UnwrittenMemory { is_global, .. }) => *is_global,
            _ => false,
        }
    }

    /// The origin as a fault gives it.
    pub fn describe(&self, id: OriginId) -> ValueOrigin {
        match self.by_id.get(&id) {
            None => ValueOrigin::UnsetVariable,
            Some(UninitialisedRead::UnwrittenMemory {
                reader,
                place,
                region,
                offset,
                ..
            }) => ValueOrigin::UnwrittenMemory {
                reader: reader.clone(),
                place: place.clone(),
                memory: region.resolve(),
                offset: *offset,
            },
            Some(UninitialisedRead::AbsentLane {
                reader,
                place,
                lane,
            }) => ValueOrigin::AbsentLane {
                reader: reader.clone(),
                place: place.clone(),
                lane: *lane,
            },
        }
    }
}
