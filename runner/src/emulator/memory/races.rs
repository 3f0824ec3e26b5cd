//! Finds two accesses to one place that nothing puts in order.
//!
//! Each access by a warp is an event with a rising number. Each word remembers its last store, and
//! its first and last read or atomic since then. Most are older than the last barrier or launch,
//! which one comparison shows.

use std::collections::HashMap;
use std::ops::Range;

use super::bytes::Bytes;
use super::streams::{Side, Streams, Work};
use crate::emulator::sites::SiteId;
use crate::emulator::{Row, WARP, lanes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Touch {
    Read,
    Write,
    VolatileRead,
    VolatileWrite,
    AtomicRead,
    AtomicWrite,
    /// An atomic such as an add.
    Accumulate,
    /// An atomic that it is usual to precede with a plain read: compare-and-swap, exchange, minimum or maximum.
    Swap,
}

impl Touch {
    pub fn only_reads(self) -> bool {
        matches!(self, Self::Read | Self::VolatileRead | Self::AtomicRead)
    }

    pub fn only_writes(self) -> bool {
        matches!(self, Self::Write | Self::VolatileWrite | Self::AtomicWrite)
    }

    pub fn is_plain(self) -> bool {
        matches!(self, Self::Read | Self::Write)
    }

    fn is_volatile(self) -> bool {
        matches!(self, Self::VolatileRead | Self::VolatileWrite)
    }

    pub fn verb(self) -> &'static str {
        match self {
            _ if self.only_reads() => "reads",
            _ if self.only_writes() => "writes",
            _ => "atomically updates",
        }
    }

    /// Volatile is how flags were written before atomics, but it makes no two stores safe.
    fn clashes_with(self, other: Self, minds_volatile: bool) -> bool {
        match (self, other) {
            _ if self.only_reads() && other.only_reads() => false,
            (Self::Read, Self::Swap) | (Self::Swap, Self::Read) => false,
            (Self::VolatileWrite, Self::VolatileWrite) => true,
            _ => {
                self.is_plain()
                    || other.is_plain()
                    || (minds_volatile && self.is_volatile() && other.is_volatile())
            }
        }
    }
}

/// An event's number, times 32, plus a lane. 0 is none.
pub type Stamp = u32;

#[derive(Clone, Copy)]
pub struct Event {
    /// The block's number, times 32, plus the warp's.
    pub warp: u32,
    pub site: SiteId,
    pub touch: Touch,
}

/// An access that is being made, and what is known to come before it.
pub struct Actor {
    pub event: Event,
    pub stamp: Stamp,
    /// All that is older comes before.
    pub horizon: Stamp,
    /// From the block's start to its last barrier.
    pub before_barrier: Range<Stamp>,
    /// When the warp's lanes last met.
    pub met: Stamp,
    /// When the block last learnt something from an atomic or a volatile read.
    pub acquired: Stamp,
    /// Volatile accesses of different warps may be signals, and so are no race.
    pub trusts_volatile: bool,
}

/// How far apart the two sides of a race are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Distance {
    Lanes,
    Warps,
    Blocks,
    Streams,
}

pub struct History {
    /// Since the device was last idle.
    events: Vec<Event>,
    first: Stamp,
    /// When the launch or copy that now runs began.
    pub started: Stamp,
    /// By block, when it last released its accesses in each way.
    releases: HashMap<u32, [Stamp; 3]>,
}

/// Each does all that the one before it does.
#[derive(Clone, Copy)]
pub enum Release {
    /// An atomic store or a volatile one to global memory, which the block's earlier reads come before. CUB compacts in place on this.
    Signal,
    FenceInBlock,
    Fence,
}

const LANES: Stamp = WARP as Stamp;

impl Default for History {
    fn default() -> Self {
        Self {
            events: Vec::new(),
            first: LANES,
            started: LANES,
            releases: HashMap::new(),
        }
    }
}

impl History {
    /// The stamp that the next event gets.
    pub fn now(&self) -> Stamp {
        self.first + self.events.len() as Stamp * LANES
    }

    pub fn record(&mut self, event: Event) -> Stamp {
        self.events.push(event);
        self.now() - LANES
    }

    pub fn event(&self, stamp: Stamp) -> Event {
        self.events[((stamp - self.first) / LANES) as usize]
    }

    /// Each has an event of its own, so that no two start at the same stamp.
    pub fn start_work(&mut self) {
        self.started = self.record(Event {
            warp: 0,
            site: SiteId::default(),
            touch: Touch::Read,
        });
        self.releases.clear();
    }

    /// For when all that has happened comes before all that will.
    pub fn forget(&mut self) {
        self.first = self.now();
        self.events.clear();
    }

    pub fn release(&mut self, block: u32, release: Release) {
        let now = self.now();
        self.releases.entry(block).or_default()[..=release as usize].fill(now);
    }

    /// The launch or copy that made an `earlier` access, if that races with `touch` from this side.
    #[inline(never)]
    pub fn race_with_other_work<'s>(
        &self,
        earlier: Stamp,
        touch: Touch,
        streams: &'s Streams,
        side: Side,
    ) -> Option<&'s Work> {
        let clashes = earlier >= self.first && self.event(earlier).touch.clashes_with(touch, false);
        if clashes {
            streams.unfinished(earlier, side)
        } else {
            None
        }
    }

    /// For an `earlier` access of the same launch.
    #[inline(always)]
    pub fn race(&self, earlier: Stamp, actor: &Actor, lane: usize) -> Option<Distance> {
        let (other, own) = (self.event(earlier), actor.event);
        let (in_one_block, in_one_warp) = (
            other.warp / LANES == own.warp / LANES,
            other.warp == own.warp,
        );
        if (in_one_warp && (earlier % LANES == lane as Stamp || earlier < actor.met))
            || (in_one_block && earlier < actor.before_barrier.end)
            || !other
                .touch
                .clashes_with(own.touch, in_one_warp || !actor.trusts_volatile)
        {
            return None;
        }
        // Which atomic answered which is not followed: any fence on one side and any look on the other will do.
        let needed = match other.touch {
            Touch::Read => Release::Signal,
            _ if in_one_block => Release::FenceInBlock,
            _ => Release::Fence,
        };
        let fenced = || {
            self.releases
                .get(&(other.warp / LANES))
                .is_some_and(|at| earlier < at[needed as usize])
        };
        let is_atomic = !other.touch.is_plain() && !other.touch.is_volatile();
        if earlier < actor.acquired && (is_atomic || fenced()) {
            return None;
        }
        Some(
            [Distance::Blocks, Distance::Warps, Distance::Lanes]
                [usize::from(in_one_block) + usize::from(in_one_warp)],
        )
    }
}

/// The last store, the first other access since then, and the last.
type Cell = [Stamp; 3];

pub struct Shadow {
    /// Made at the first access.
    cells: Option<Bytes>,
    bytes: usize,
    /// A cell stands for 4 bytes, until something touches fewer.
    shift: u32,
    has_atomics: bool,
    pub latest: Stamp,
}

/// A region's cells, made ready for one access.
pub struct Cells<'a> {
    cells: &'a mut [Cell],
    shift: u32,
    /// Otherwise the access is a read, which only a store can race with.
    minds_readers: bool,
}

impl Shadow {
    pub fn new(bytes: usize) -> Self {
        Self {
            cells: None,
            bytes,
            shift: 2,
            has_atomics: false,
            latest: 0,
        }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.bytes);
    }

    /// Each offset and length of the access is a multiple of `grain`.
    #[inline(always)]
    pub fn cells(&mut self, grain: usize, actor: &Actor) -> Cells<'_> {
        let (touch, shift) = (actor.event.touch, self.shift.min(grain.trailing_zeros()));
        let cells = match self.cells.take() {
            Some(cells) if shift == self.shift => cells,
            coarser => self.refined(coarser, shift),
        };
        (self.shift, self.latest) = (shift, actor.stamp);
        self.has_atomics |= !touch.only_reads() && !touch.only_writes();
        let cells = bytemuck::cast_slice_mut(&mut self.cells.insert(cells)[..]);
        Cells {
            cells,
            shift,
            minds_readers: self.has_atomics || !touch.only_reads(),
        }
    }

    #[cold]
    fn refined(&self, coarser: Option<Bytes>, shift: u32) -> Bytes {
        let mut cells = Bytes::zeroed(self.bytes.div_ceil(1 << shift) * size_of::<Cell>());
        let parts =
            bytemuck::cast_slice_mut::<_, Cell>(&mut cells).chunks_mut(1 << (self.shift - shift));
        for (parts, whole) in parts.zip(
            coarser
                .iter()
                .flat_map(|coarser| bytemuck::cast_slice::<_, Cell>(coarser)),
        ) {
            if *whole != [0; 3] {
                parts.fill(*whole);
            }
        }
        cells
    }

    pub fn remembered(&self, offset: usize) -> Cell {
        self.cells.as_ref().map_or([0; 3], |cells| {
            bytemuck::cast_slice(cells)[offset >> self.shift]
        })
    }
}

impl Cells<'_> {
    /// Notes the commonest access at once: reads of one cell each, long after its last store. Returns the lanes that remain.
    #[inline(always)]
    pub fn touch_quietly(
        &mut self,
        offsets: &Row,
        bytes: usize,
        actor: &Actor,
        active: u32,
    ) -> u32 {
        if self.minds_readers || bytes != 1 << self.shift {
            return active;
        }
        let (horizon, before_barrier, mut left) = (actor.horizon, actor.before_barrier.clone(), 0);
        for lane in lanes(active) {
            let ([store, first, last], stamp) = (
                &mut self.cells[offsets[lane] as usize / bytes],
                actor.stamp + lane as Stamp,
            );
            if *store >= horizon {
                left |= 1 << lane;
                continue;
            }
            if *first < horizon || before_barrier.contains(first) {
                *first = stamp;
            }
            *last = stamp;
        }
        left
    }

    /// Notes one lane's access, and hands `suspect` each earlier one that may race with it.
    #[inline(always)]
    pub fn touch(
        &mut self,
        offset: usize,
        bytes: usize,
        actor: &Actor,
        lane: usize,
        mut suspect: impl FnMut(Stamp),
    ) {
        let stamp = actor.stamp + lane as Stamp;
        for cell in &mut self.cells[offset >> self.shift..(offset + bytes) >> self.shift] {
            let [store, first, last] = *cell;
            if store >= actor.horizon {
                suspect(store);
            }
            if self.minds_readers && last >= actor.horizon {
                [first, last]
                    .into_iter()
                    .filter(|&earlier| earlier >= actor.horizon)
                    .for_each(&mut suspect);
            }
            let first_is_settled = first < actor.horizon || actor.before_barrier.contains(&first);
            *cell = match actor.event.touch.only_writes() {
                true => [stamp, 0, 0],
                false => [store, if first_is_settled { stamp } else { first }, stamp],
            };
        }
    }
}
