//! The quick way for the commonest accesses: plain ones, of sound values, that race with nothing.
//!
//! The lanes are checked together, by the lowest and the highest of their addresses. If anything is
//! in doubt, `access` makes the access lane by lane instead, and finds what is wrong.

use std::ops::Range;

use super::executor::WarpExecutor;
use super::journal::{JournalEntry, LoadedPlaces};
use super::pattern::LanePattern;
use super::registers::Scratch;
use super::taint::Taint;
use super::warp::Warp;
use crate::card::WARP_SIZE;
use crate::emulator::lanes::{LaneMask, LaneValues, lanes};
use crate::emulator::memory::{INITIALISED, Region, windows};
use crate::emulator::program::{AddressOperand, RegisterId};
use crate::emulator::races::{AccessEvent, PlainAccess, ShadowMemory, Timestamp};
use crate::emulator::settings::Withheld;

/// The generic address of the lowest byte that an access with this pattern touches, if each lane's
/// address is a multiple of `bytes`.
#[inline(always)]
fn lowest_address(operand: &AddressOperand, pattern: &LanePattern, bytes: usize) -> Option<u64> {
    let in_space = pattern.lowest.wrapping_add(operand.offset) & operand.mask;
    let lowest = in_space.wrapping_add(operand.window);
    let is_aligned = (lowest | u64::from(pattern.distance_bits)) & (bytes as u64 - 1) == 0;
    is_aligned.then_some(lowest)
}

/// The offsets from the first byte that any lane accesses to the last, if `region` has them all and
/// they are the same for every thread.
#[inline(always)]
fn hull_in(
    region: &Region,
    lowest: u64,
    pattern: &LanePattern,
    bytes: usize,
) -> Option<Range<usize>> {
    let start = lowest.checked_sub(region.start)? as usize;
    let end = start + pattern.spread as usize + bytes;
    (end <= region.data.len() && region.start != windows::LOCAL).then_some(start..end)
}

/// Whether the `bytes` that each lane accesses are initialised.
#[inline(always)]
fn are_initialised(
    region: &Region,
    hull: &Range<usize>,
    pattern: &LanePattern,
    bytes: usize,
) -> bool {
    // The padding of a tile lies between the lanes, and is never written.
    region.is_plainly_initialised(hull.clone())
        || (region.states.as_ref())
            .is_some_and(|states| states.are_initialised_at(hull, &pattern.distances, bytes))
}

/// The hull of `load` in `region`, if its bytes are initialised and nothing writes near them.
#[inline(always)]
fn sound_hull(
    region: &Region,
    lowest: u64,
    pattern: &LanePattern,
    load: &PlainAccess,
) -> Option<Range<usize>> {
    let hull = hull_in(region, lowest, pattern, load.bytes)?;
    let is_quiet = |shadow: &ShadowMemory| shadow.is_quiet(&hull, load.frontier);
    let is_sound = are_initialised(region, &hull, pattern, load.bytes)
        && region.shadow.as_ref().is_none_or(is_quiet);
    is_sound.then_some(hull)
}

/// The entry in its block's journal for an access by `warp`.
#[inline(always)]
fn entry(
    last_barrier: Timestamp,
    warp: &Warp,
    pc: usize,
    active: LaneMask,
    load: Option<LoadedPlaces>,
) -> JournalEntry {
    JournalEntry {
        warp: warp.number,
        pc,
        active,
        last_barrier,
        last_sync: warp.last_sync,
        load,
    }
}

impl WarpExecutor<'_, '_> {
    /// Runs a load instruction if nothing can be wrong with it. It gives `None` if it has not.
    #[inline(always)]
    pub fn load_quickly(
        &mut self,
        operand: &AddressOperand,
        destinations: &[RegisterId],
        active: LaneMask,
        scratch: &mut Scratch,
    ) -> Option<()> {
        if !operand.kind.is_plain() || self.device.settings.explains {
            return None;
        }
        let element_bytes = operand.element.bytes();
        let bytes = destinations.len() * element_bytes;
        let pattern = self.warp.registers.pattern(operand, active)?;
        let lowest = lowest_address(operand, pattern, bytes)?;
        let pattern = self.warp.registers.last_pattern(operand.base);
        let is_global = windows::containing(lowest) == windows::GLOBAL;
        if !is_global && self.device.settings.withholds(Withheld::SharedMemory) {
            return None;
        }
        let block = &mut *self.block;
        let mut load = PlainAccess {
            hull: 0..0,
            distances: &pattern.distances,
            active,
            bytes,
            timestamp: self.device.history.now(),
            frontier: if is_global {
                self.launch.frontier
            } else {
                block.last_barrier
            },
        };
        let is_read_only =
            |region: &Region| is_global && self.launch.reach.read_only.contains(&region.start);

        let region = if is_global && let Some(memory) = self.warp.frozen_memory {
            let region = &memory.find(lowest)?.region;
            load.hull = sound_hull(region, lowest, pattern, &load)?;
            let hull = lowest..lowest + load.hull.len() as u64;
            if !is_read_only(region) {
                if block.journal.written.meet(&hull) {
                    return None;
                }
                block.journal.read.add(region.start, &hull);
                let distances = pattern.distances;
                let places = LoadedPlaces {
                    hull,
                    distances,
                    bytes,
                };
                block.journal.entries.push(entry(
                    block.last_barrier,
                    self.warp,
                    self.pc,
                    active,
                    Some(places),
                ));
            }
            region
        } else {
            let event =
                AccessEvent::by_warp(block.number, self.warp.number, self.site, operand.kind);
            let region = block.region_at(&mut self.device.memory, lowest)?;
            load.hull = sound_hull(region, lowest, pattern, &load)?;
            let outlasts_launch =
                is_global && (region.is_on_host() || !self.launch.reach.runs_alone);
            if !is_read_only(region)
                && let Some(shadow) = &mut region.shadow
            {
                self.device.history.record(event);
                shadow.list_load(&load, outlasts_launch);
            }
            &*region
        };

        let hull = load.hull;
        let registers = &mut self.warp.registers;
        self.device.steps += destinations.len() as u64 - 1;
        let whole_element = operand.element.with_bits(8 * element_bytes as u32);
        for (index, &destination) in destinations.iter().enumerate() {
            // A destination may be the address's own register, whose pattern still holds.
            let pattern = registers.last_pattern(operand.base);
            let data = &region.data[hull.start + index * element_bytes..];
            let values = scratch.values();
            match element_bytes {
                4 => pattern.gather::<4>(data, values),
                8 => pattern.gather::<8>(data, values),
                2 => pattern.gather::<2>(data, values),
                _ => pattern.gather::<1>(data, values),
            }
            if whole_element.is_signed() {
                for value in values {
                    *value = whole_element.extend(*value);
                }
            }
            registers.take(destination, active, scratch, Taint::default());
        }
        Some(())
    }

    /// Runs a store instruction if nothing can be wrong with it. It gives `None` if it has not.
    #[inline(always)]
    pub fn store_quickly(
        &mut self,
        operand: &AddressOperand,
        sources: &[RegisterId],
        active: LaneMask,
    ) -> Option<()> {
        let registers = &mut self.warp.registers;
        let is_tainted = |&source: &RegisterId| registers.taint(source).lanes & active != 0;
        let may_be_flag = active.is_power_of_two() && !self.device.history.releases.is_empty();
        if !operand.kind.is_plain()
            || self.device.settings.explains
            || self.needs_care
            || may_be_flag
            || sources.iter().any(is_tainted)
        {
            return None;
        }
        let element_bytes = operand.element.bytes();
        let bytes = sources.len() * element_bytes;
        registers.pattern(operand, active)?;
        let pattern = registers.last_pattern(operand.base);
        let lowest = lowest_address(operand, pattern, bytes)?;
        if windows::containing(lowest) == windows::GLOBAL && self.warp.frozen_memory.is_some() {
            let hull = lowest..lowest + u64::from(pattern.spread) + bytes as u64;
            return self.put_off_store(operand, sources, active, &hull);
        }
        let history = &mut self.device.history;
        let mut frontier = self.launch.frontier;
        let mut horizon = history.horizon();
        if windows::containing(lowest) == windows::SHARED {
            frontier = self.block.last_barrier;
            horizon = frontier;
        }
        let block = self.block.number;
        let region = self.block.region_at(&mut self.device.memory, lowest)?;
        let hull = hull_in(region, lowest, pattern, bytes)?;
        // Two lanes that store to one place race with each other.
        if !pattern.is_one_to_one(active) {
            return None;
        }

        let store = PlainAccess {
            hull: hull.clone(),
            distances: &pattern.distances,
            active,
            bytes,
            timestamp: history.now(),
            frontier,
        };
        if !region.shadow.as_mut()?.is_untouched(&store) {
            return None;
        }
        let was_initialised = are_initialised(region, &hull, pattern, bytes);
        let mut changed = if was_initialised { 0 } else { active };
        for (index, &source) in sources.iter().enumerate() {
            let data = &mut region.data[hull.start + index * element_bytes..];
            let values = registers.values(source);
            changed |= match element_bytes {
                4 => scatter::<4>(data, pattern, values, active),
                8 => scatter::<8>(data, pattern, values, active),
                2 => scatter::<2>(data, pattern, values, active),
                _ => scatter::<1>(data, pattern, values, active),
            };
        }
        if !was_initialised {
            mark_initialised(region, hull, pattern, active, bytes);
        }

        let warp = self.warp.number;
        history.record(AccessEvent::by_warp(block, warp, self.site, operand.kind));
        region.shadow.as_mut()?.note_store(&store, changed, horizon);
        self.device.steps += sources.len() as u64 - 1;
        self.device.changes += 1;
        Some(())
    }

    /// Writes a store to the addresses `hull` into the journal of a block that runs ahead.
    fn put_off_store(
        &mut self,
        operand: &AddressOperand,
        sources: &[RegisterId],
        active: LaneMask,
        hull: &Range<u64>,
    ) -> Option<()> {
        let region = &self.warp.frozen_memory?.find(hull.start)?.region;
        // Loads from such a region are not in the journal.
        if self.launch.reach.read_only.contains(&region.start) {
            return None;
        }
        let entry = entry(self.block.last_barrier, self.warp, self.pc, active, None);
        let journal = &mut self.block.journal;
        journal.written.add(region.start, hull);
        journal.entries.push(entry);
        for &register in std::iter::once(&operand.base).chain(sources) {
            let values = *self.warp.registers.values(register);
            journal.registers.push((register, values));
        }
        Some(())
    }
}

/// Writes `BYTES` in each active lane, and returns the lanes that changed what was there. `data`
/// starts at the lowest address.
#[inline(always)]
fn scatter<const BYTES: usize>(
    data: &mut [u8],
    pattern: &LanePattern,
    values: &LaneValues,
    active: LaneMask,
) -> LaneMask {
    let mut changed = 0;
    if pattern.is_contiguous(BYTES) {
        let (elements, _) = data.as_chunks_mut::<BYTES>();
        for (lane, (old, value)) in elements[..WARP_SIZE].iter_mut().zip(values).enumerate() {
            let new: [u8; BYTES] = std::array::from_fn(|byte| value.to_le_bytes()[byte]);
            changed |= LaneMask::from(*old != new) << lane;
            *old = new;
        }
        return changed;
    }
    for lane in lanes(active) {
        let new = &values[lane].to_le_bytes()[..BYTES];
        let old = &mut data[pattern.distances[lane] as usize..][..BYTES];
        changed |= LaneMask::from(old != new) << lane;
        old.copy_from_slice(new);
    }
    changed
}

fn mark_initialised(
    region: &mut Region,
    hull: Range<usize>,
    pattern: &LanePattern,
    active: LaneMask,
    bytes: usize,
) {
    if pattern.is_contiguous(bytes) {
        return region.mark(hull.start, hull.len(), INITIALISED);
    }
    for lane in lanes(active) {
        let offset = hull.start + pattern.distances[lane] as usize;
        region.mark(offset, bytes, INITIALISED);
    }
}
