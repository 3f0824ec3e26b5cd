//! The log of accesses, and the happens-before relation between the threads of one launch.

use std::collections::HashMap;
use std::ops::Range;

use super::access_kind::{AccessKind, VolatilePolicy};
use crate::card::WARP_SIZE;
use crate::emulator::sites::SiteId;
use crate::outcome::faults::emulator::RaceScope;

/// When one thread made an access: its event's number times 32, plus its lane. 0 means never.
pub type Timestamp = u32;

/// Each event has a timestamp for each lane.
const TIMESTAMPS_PER_EVENT: Timestamp = WARP_SIZE as Timestamp;
/// A block has at most 1024 threads.
const MAX_WARPS_PER_BLOCK: u32 = 32;

/// One access by the lanes of one warp, or by a call of the runtime.
#[derive(Clone, Copy)]
pub struct AccessEvent {
    /// The numbers of the block and of the warp in it, packed to keep the log small.
    warp_in_grid: u32,
    pub site: SiteId,
    pub kind: AccessKind,
}

impl AccessEvent {
    /// An access by warp number `warp` of block number `block`.
    #[inline(always)]
    pub fn by_warp(block: u64, warp: usize, site: SiteId, kind: AccessKind) -> Self {
        Self {
            warp_in_grid: (block * u64::from(MAX_WARPS_PER_BLOCK) + warp as u64) as u32,
            site,
            kind,
        }
    }

    /// An access by a copy, a fill or a call of cuBLAS.
    pub fn by_call(kind: AccessKind) -> Self {
        Self::by_warp(0, 0, SiteId::default(), kind)
    }

    /// The number of the block that made the access.
    #[inline(always)]
    pub fn block(self) -> u32 {
        self.warp_in_grid / MAX_WARPS_PER_BLOCK
    }

    /// The number within its block of the thread that has `timestamp` in this event.
    pub fn thread(self, timestamp: Timestamp) -> usize {
        let warp = (self.warp_in_grid % MAX_WARPS_PER_BLOCK) as usize;
        warp * WARP_SIZE + lane_of(timestamp)
    }
}

#[inline(always)]
fn lane_of(timestamp: Timestamp) -> usize {
    (timestamp % TIMESTAMPS_PER_EVENT) as usize
}

/// The access that is being made, and what is known to happen before it.
pub struct CurrentAccess {
    pub event: AccessEvent,
    /// The timestamp of its lane 0.
    pub timestamp: Timestamp,
    /// The happens-before frontier: every older access is ordered before this one.
    pub frontier: Timestamp,
    /// The time from the block's start to its last barrier.
    pub before_barrier: Range<Timestamp>,
    /// When the warp's lanes last waited for each other.
    pub last_warp_sync: Timestamp,
    /// When the block last learnt something from an atomic or a volatile read.
    pub last_acquire: Timestamp,
    /// Volatile accesses by different warps may be signals, and so are no race.
    pub trusts_volatile: bool,
}

/// Which of a block's earlier accesses it publishes, and to whom. Each does all that the one
/// before it does.
#[derive(Clone, Copy)]
pub enum ReleaseScope {
    /// An atomic store, or a volatile one to global memory, comes after the block's earlier reads.
    /// CUB relies on this to compact in place.
    Reads,
    /// `__threadfence_block()` publishes all accesses to the block.
    Block,
    /// `__threadfence()` publishes all accesses to the device.
    Device,
}

/// When a block last released in each [`ReleaseScope`].
type ReleaseTimes = [Timestamp; 3];

/// The log of all accesses since the device was last idle.
pub struct AccessHistory {
    events: Vec<AccessEvent>,
    /// The timestamp of the first of `events`.
    oldest: Timestamp,
    /// When the launch or copy that now runs began.
    work_started: Timestamp,
    /// The releases of the current launch, by block.
    releases: HashMap<u32, ReleaseTimes>,
}

impl Default for AccessHistory {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            oldest: TIMESTAMPS_PER_EVENT,
            work_started: TIMESTAMPS_PER_EVENT,
            releases: HashMap::new(),
        }
    }
}

impl AccessHistory {
    /// The timestamp that the next event gets.
    #[inline(always)]
    pub fn now(&self) -> Timestamp {
        self.oldest + self.events.len() as Timestamp * TIMESTAMPS_PER_EVENT
    }

    /// When the launch or copy that now runs began.
    #[inline(always)]
    pub fn work_started(&self) -> Timestamp {
        self.work_started
    }

    /// Adds an event, whose timestamp is what [`Self::now`] was.
    #[inline]
    pub fn record(&mut self, event: AccessEvent) {
        self.events.push(event);
    }

    /// The event that a timestamp belongs to. It must not have been forgotten.
    #[inline(always)]
    pub fn event(&self, timestamp: Timestamp) -> AccessEvent {
        self.events[((timestamp - self.oldest) / TIMESTAMPS_PER_EVENT) as usize]
    }

    /// Whether the log still holds the event of this timestamp.
    pub fn remembers(&self, timestamp: Timestamp) -> bool {
        timestamp >= self.oldest
    }

    /// Notes the start of a launch or a copy, and returns its timestamp.
    pub fn start_work(&mut self) -> Timestamp {
        self.work_started = self.now();
        // An event of its own keeps two pieces of work from starting at the same timestamp.
        self.record(AccessEvent::by_call(AccessKind::Read));
        self.releases.clear();
        self.work_started
    }

    /// Empties the log, for when all that has happened comes before all that will.
    pub fn forget(&mut self) {
        self.oldest = self.now();
        self.events.clear();
    }

    /// Notes that block number `block` publishes its accesses so far.
    pub fn release(&mut self, block: u64, scope: ReleaseScope) {
        let now = self.now();
        let times = self.releases.entry(block as u32).or_default();
        times[..=scope as usize].fill(now);
    }

    /// How far apart the threads are, if an `earlier` access of the same launch races with this
    /// lane's current one.
    #[inline(always)]
    pub fn race_in_launch(
        &self,
        earlier: Timestamp,
        current: &CurrentAccess,
        lane: usize,
    ) -> Option<RaceScope> {
        let other = self.event(earlier);
        let in_one_block = other.block() == current.event.block();
        let in_one_warp = other.warp_in_grid == current.event.warp_in_grid;

        if in_one_warp && (lane_of(earlier) == lane || earlier < current.last_warp_sync) {
            return None;
        }
        if in_one_block && earlier < current.before_barrier.end {
            return None;
        }
        let volatile = if current.trusts_volatile && !in_one_warp {
            VolatilePolicy::Signal
        } else {
            VolatilePolicy::Race
        };
        if !other.kind.conflicts_with(current.event.kind, volatile) {
            return None;
        }
        // Any release on one side and any acquire on the other will do.
        if earlier < current.last_acquire && self.is_released(earlier, current) {
            return None;
        }

        Some(if in_one_warp {
            RaceScope::Lanes
        } else if in_one_block {
            RaceScope::Warps
        } else {
            RaceScope::Blocks
        })
    }

    /// Whether an `earlier` access has been published to the block of the current one.
    #[inline]
    fn is_released(&self, earlier: Timestamp, current: &CurrentAccess) -> bool {
        let other = self.event(earlier);
        if other.kind.is_atomic() {
            return true;
        }
        let needed = if other.kind == AccessKind::Read {
            ReleaseScope::Reads
        } else if other.block() == current.event.block() {
            ReleaseScope::Block
        } else {
            ReleaseScope::Device
        };
        let times = self.releases.get(&other.block());
        times.is_some_and(|times| earlier < times[needed as usize])
    }
}
