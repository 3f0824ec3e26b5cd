//! The log of accesses, and the happens-before relation between the threads of one launch.

use std::ops::Range;

use super::access_kind::{AccessKind, VolatilePolicy};
use super::releases::{Knowledge, Party, Releases, Scope, WarpOrder};
use crate::card::WARP_SIZE;
use crate::emulator::lanes::LaneMask;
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
    /// The threads among which the access is atomic, if it is.
    pub scope: Scope,
}

impl AccessEvent {
    /// An access by warp number `warp` of block number `block`.
    #[inline(always)]
    pub fn by_warp(block: u64, warp: usize, site: SiteId, kind: AccessKind) -> Self {
        Self {
            warp_in_grid: (block * u64::from(MAX_WARPS_PER_BLOCK) + warp as u64) as u32,
            site,
            kind,
            scope: Scope::Device,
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

    /// Those whose fences can cover this access.
    fn parties(self) -> [Party; 2] {
        let block = self.block();
        let warp = self.warp_in_grid % MAX_WARPS_PER_BLOCK;
        [Party::Warp { block, warp }, Party::Block(block)]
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
    pub active: LaneMask,
    /// The lanes that stored the value which was already there.
    pub unchanged: LaneMask,
    /// The happens-before frontier: every older access is ordered before this one.
    pub frontier: Timestamp,
    /// Every older access to this memory is ordered before all later ones too.
    pub horizon: Timestamp,
    /// The time from the block's start to its last barrier.
    pub before_barrier: Range<Timestamp>,
    /// When the warp's lanes last waited for each other.
    pub last_warp_sync: Timestamp,
    /// The fences that the warp has learnt of through flags.
    pub acquired: Knowledge,
    /// The access reads a flag or a counter, and the thread looks at the value.
    pub observes: bool,
}

/// The log of all accesses since the device was last idle.
pub struct AccessHistory {
    events: Vec<AccessEvent>,
    /// The timestamp of the first of `events`.
    oldest: Timestamp,
    /// When the launch or copy that now runs began.
    work_started: Timestamp,
    /// The fences and flags of the current launch.
    pub releases: Releases,
}

impl Default for AccessHistory {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            oldest: TIMESTAMPS_PER_EVENT,
            work_started: TIMESTAMPS_PER_EVENT,
            releases: Releases::default(),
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

    /// A number that the timestamps of one event have in common.
    pub fn event_number(timestamp: Timestamp) -> u32 {
        timestamp / TIMESTAMPS_PER_EVENT
    }

    /// The oldest timestamp whose event the log still holds. Older accesses race with nothing.
    #[inline(always)]
    pub fn horizon(&self) -> Timestamp {
        self.oldest
    }

    /// Notes the start of a launch or a copy, and returns its timestamp.
    pub fn start_work(&mut self) -> Timestamp {
        self.work_started = self.now();
        // An event of its own keeps two pieces of work from starting at the same timestamp.
        self.record(AccessEvent::by_call(AccessKind::Read));
        self.releases = Releases::default();
        self.work_started
    }

    /// Empties the log, for when all that has happened comes before all that will.
    pub fn forget(&mut self) {
        self.oldest = self.now();
        self.events.clear();
    }

    /// Drops the events of the work that now runs, whose timestamps are then used again. Nothing
    /// may still remember one of them.
    pub fn rewind_work(&mut self) {
        let earlier_events = (self.work_started - self.oldest) / TIMESTAMPS_PER_EVENT;
        self.events.truncate(earlier_events as usize);
        self.start_work();
    }

    /// Notes a fence by warp number `warp` of block number `block`.
    pub fn fence(
        &mut self,
        order: &mut WarpOrder,
        scope: Scope,
        block: u64,
        warp: usize,
        last_barrier: Timestamp,
    ) {
        let event = AccessEvent::by_warp(block, warp, SiteId::default(), AccessKind::Read);
        let [warp, block] = event.parties();
        let covers = [(warp, self.now()), (block, last_barrier)];
        self.releases.fence(order, scope, covers);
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
        let volatile = if current.observes && !in_one_warp {
            VolatilePolicy::Signal
        } else {
            VolatilePolicy::Race
        };
        let kind = current.event.kind;
        // An atomic of one block is as a plain access to the others.
        let is_out_of_scope = !in_one_block
            && [other.scope, current.event.scope].contains(&Scope::Block)
            && !(other.kind.is_load() && kind.is_load());
        if !is_out_of_scope && !other.kind.conflicts_with(kind, volatile) {
            return None;
        }
        if self
            .releases
            .covers(current.acquired, other.parties(), earlier)
        {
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
}
