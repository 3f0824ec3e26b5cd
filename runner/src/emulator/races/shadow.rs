//! Shadow memory: the timestamps of the accesses that each word of a region remembers.

use bytemuck::{Pod, Zeroable};

use super::history::{CurrentAccess, Timestamp};
use crate::emulator::lanes::{LaneMask, LaneValues, lanes};
use crate::emulator::pages::MappedBytes;

/// At first a cell stands for a word of 4 bytes, which is 2 to this power.
const WORD_SHIFT: u32 = 2;

/// What one word, or one smaller unit, remembers.
#[repr(C)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct ShadowCell {
    last_store: Timestamp,
    /// The oldest read or atomic update since that store which may still race with something.
    first_reader: Timestamp,
    /// The newest read or atomic update since that store.
    last_reader: Timestamp,
}

// SAFETY: it is three integers, for which zero is a value.
unsafe impl Zeroable for ShadowCell {}
// SAFETY: it is three integers of one size in C's layout, so it has no padding.
unsafe impl Pod for ShadowCell {}

/// The shadow memory of one region.
pub struct ShadowMemory {
    /// The cells, which are made at the first access.
    cells: Option<MappedBytes>,
    region_bytes: usize,
    /// Each cell stands for 2 to this power of bytes. It shrinks when something accesses fewer.
    shift: u32,
    has_atomic_updates: bool,
    latest_access: Timestamp,
}

impl ShadowMemory {
    /// The shadow of a region of this size that nothing has accessed.
    pub fn new(region_bytes: usize) -> Self {
        Self {
            cells: None,
            region_bytes,
            shift: WORD_SHIFT,
            has_atomic_updates: false,
            latest_access: 0,
        }
    }

    /// Forgets all accesses.
    pub fn clear(&mut self) {
        *self = Self::new(self.region_bytes);
    }

    /// When any part of the region was last accessed.
    pub fn latest_access(&self) -> Timestamp {
        self.latest_access
    }

    /// The accesses that the byte at `offset` remembers. A 0 stands for none.
    pub fn accesses_at(&self, offset: usize) -> [Timestamp; 3] {
        let Some(cells) = &self.cells else {
            return [0; 3];
        };
        let cell: ShadowCell = bytemuck::cast_slice(cells)[offset >> self.shift];
        [cell.last_store, cell.first_reader, cell.last_reader]
    }

    /// Makes the cells ready for an access. `alignment` has no more trailing zeros than any of the
    /// offsets and lengths that it will note.
    #[inline(always)]
    pub(super) fn prepare(&mut self, alignment: usize, access: &CurrentAccess) -> ShadowView<'_> {
        let shift = self.shift.min(alignment.trailing_zeros());
        let cells = match self.cells.take() {
            Some(cells) if shift == self.shift => cells,
            coarser => self.split_cells(coarser, shift),
        };
        self.shift = shift;
        self.latest_access = access.timestamp;

        let kind = access.event.kind;
        self.has_atomic_updates |= !kind.is_load() && !kind.is_store();
        ShadowView {
            cells: bytemuck::cast_slice_mut(&mut self.cells.insert(cells)[..]),
            shift,
            checks_readers: self.has_atomic_updates || !kind.is_load(),
        }
    }

    /// Makes cells of 2 to the power `shift` bytes. Each inherits from the coarser one around it.
    #[cold]
    fn split_cells(&self, coarser: Option<MappedBytes>, shift: u32) -> MappedBytes {
        let count = self.region_bytes.div_ceil(1 << shift);
        let mut bytes = MappedBytes::zeroed(count * size_of::<ShadowCell>());
        let Some(coarser) = coarser else {
            return bytes;
        };
        let old_cells: &[ShadowCell] = bytemuck::cast_slice(&coarser);
        let new_cells: &mut [ShadowCell] = bytemuck::cast_slice_mut(&mut bytes);
        let parts_per_cell = 1 << (self.shift - shift);
        for (parts, old) in new_cells.chunks_mut(parts_per_cell).zip(old_cells) {
            // Pages that are never written take no memory.
            if *old != ShadowCell::default() {
                parts.fill(*old);
            }
        }
        bytes
    }
}

/// A region's cells, made ready for one access.
pub(super) struct ShadowView<'a> {
    cells: &'a mut [ShadowCell],
    shift: u32,
    /// If this is false, the access is a load that only a store can race with.
    checks_readers: bool,
}

impl ShadowView<'_> {
    /// The fast path for the commonest access: loads of one cell each, whose last store is behind
    /// the frontier. It notes those, and returns the lanes that still need [`Self::note`].
    #[inline(always)]
    pub fn note_ordered_loads(
        &mut self,
        offsets: &LaneValues,
        bytes: usize,
        access: &CurrentAccess,
        active: LaneMask,
    ) -> LaneMask {
        if self.checks_readers || bytes != 1 << self.shift {
            return active;
        }
        // Copies stay in registers while the loop stores to the cells.
        let frontier = access.frontier;
        let before_barrier = access.before_barrier.clone();
        let mut remaining = 0;
        for lane in lanes(active) {
            let cell = &mut self.cells[offsets[lane] as usize / bytes];
            let timestamp = access.timestamp + lane as Timestamp;
            if cell.last_store >= frontier {
                remaining |= 1 << lane;
                continue;
            }
            if cell.first_reader < frontier || before_barrier.contains(&cell.first_reader) {
                cell.first_reader = timestamp;
            }
            cell.last_reader = timestamp;
        }
        remaining
    }

    /// Notes one lane's access, and hands `check` each earlier one that may race with it.
    #[inline(always)]
    pub fn note(
        &mut self,
        offset: usize,
        bytes: usize,
        access: &CurrentAccess,
        lane: usize,
        mut check: impl FnMut(Timestamp),
    ) {
        let timestamp = access.timestamp + lane as Timestamp;
        for cell in &mut self.cells[offset >> self.shift..(offset + bytes) >> self.shift] {
            let old = *cell;
            if old.last_store >= access.frontier {
                check(old.last_store);
            }
            if self.checks_readers && old.last_reader >= access.frontier {
                for reader in [old.first_reader, old.last_reader] {
                    if reader >= access.frontier {
                        check(reader);
                    }
                }
            }

            if access.event.kind.is_store() {
                *cell = ShadowCell {
                    last_store: timestamp,
                    ..ShadowCell::default()
                };
                continue;
            }
            // A reader that is ordered before this access makes room for it.
            let first = old.first_reader;
            if first < access.frontier || access.before_barrier.contains(&first) {
                cell.first_reader = timestamp;
            }
            cell.last_reader = timestamp;
        }
    }
}
