//! A warp's loads and stores, each checked for its alignment, its bounds and races.

use super::executor::{WarpExecutor, accessible_bytes};
use super::taint::Taint;
use crate::card::WARP_SIZE;
use crate::emulator::lanes::{LaneMask, LaneValues, first_lane, has_lane, lanes, lanes_where};
use crate::emulator::memory::{
    INITIALISED, NEVER_WRITTEN, OriginId, OriginKey, Region, StoredValue, UninitialisedRead,
    marker_byte, windows,
};
use crate::emulator::program::{AddressOperand, RegisterId};
use crate::emulator::ptx::PtxType;
use crate::emulator::races::{AccessEvent, AccessKind, CurrentAccess, RaceDetector, ReleaseScope};
use crate::emulator::traffic::TrafficKey;
use crate::outcome::MemorySpace;
use crate::outcome::faults::emulator::{Accessor, UninitialisedUse};

/// What a warp has loaded.
pub struct LoadedValues {
    pub values: LaneValues,
    pub taint: Taint,
}

/// One access by some lanes of a warp.
#[derive(Clone, Copy)]
pub struct WarpAccess<'v> {
    pub kind: AccessKind,
    /// Each lane's generic address.
    pub addresses: &'v LaneValues,
    pub active: LaneMask,
}

impl<'v> WarpAccess<'v> {
    /// The access that an instruction with this operand makes.
    #[inline(always)]
    pub fn of(operand: &AddressOperand, addresses: &'v LaneValues, active: LaneMask) -> Self {
        Self {
            kind: operand.kind,
            addresses,
            active,
        }
    }
}

/// What one lane's access did to memory, which decides how grave a race on it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LaneEffect {
    /// It stored the value that was already there.
    RedundantStore,
    Other,
}

impl WarpExecutor<'_, '_> {
    /// Runs a load instruction.
    #[inline(always)]
    pub fn load_registers(
        &mut self,
        operand: &AddressOperand,
        destinations: &[RegisterId],
        active: LaneMask,
    ) {
        let mut addresses = self.begin_request(operand, destinations.len(), active);
        for &destination in destinations {
            let loaded = self.load(operand.element, WarpAccess::of(operand, &addresses, active));
            self.warp
                .registers
                .set(destination, active, &loaded.values, loaded.taint);
            advance(&mut addresses, operand.element.bytes() as u64);
        }
        if !operand.kind.is_plain() {
            self.block.last_acquire = self.device.history.now();
            self.count_poll(WarpAccess::of(operand, &addresses, active));
        }
    }

    /// Notes a read of memory that another thread may change, for which the warp may be waiting.
    pub fn count_poll(&mut self, access: WarpAccess) {
        self.warp.polls += 1;
        self.block.may_await_other_block |= lanes(access.active)
            .any(|lane| windows::containing(access.addresses[lane]) == windows::GLOBAL);
    }

    /// Runs a store instruction.
    #[inline(always)]
    pub fn store_registers(
        &mut self,
        operand: &AddressOperand,
        sources: &[RegisterId],
        active: LaneMask,
    ) {
        let mut addresses = self.begin_request(operand, sources.len(), active);
        let may_be_signal = operand.kind == AccessKind::AtomicWrite
            || (operand.kind == AccessKind::VolatileWrite && operand.window != windows::SHARED);
        if may_be_signal {
            let history = &mut self.device.history;
            history.release(self.block.number, ReleaseScope::Reads);
        }
        for &source in sources {
            let values = *self.warp.registers.values(source);
            let taint = self.warp.registers.taint(source);
            let access = WarpAccess::of(operand, &addresses, active);
            self.store(operand.element, access, &values, taint);
            advance(&mut addresses, operand.element.bytes() as u64);
        }
    }

    /// Each lane's generic address. It must be initialised, and a multiple of `alignment`.
    #[inline(always)]
    pub fn addresses(
        &mut self,
        operand: &AddressOperand,
        alignment: usize,
        active: LaneMask,
    ) -> LaneValues {
        let taint = self.warp.registers.taint(operand.base).within(active);
        if !taint.is_clean() {
            self.fail_uninitialised(taint, UninitialisedUse::Address);
        }
        let mut addresses = *self.warp.registers.values(operand.base);
        for address in &mut addresses {
            let in_space = address.wrapping_add(operand.offset) & operand.mask;
            *address = in_space.wrapping_add(operand.window);
        }
        let low_bits = alignment as u64 - 1;
        let misaligned = lanes_where(&addresses, |address| address & low_bits != 0) & active;
        if misaligned != 0 {
            let lane = first_lane(misaligned);
            self.fail_misaligned(operand.kind, alignment, addresses[lane], lane);
        }
        addresses
    }

    /// The addresses of a vector of `count` elements, each of which costs a step.
    #[inline(always)]
    fn begin_request(
        &mut self,
        operand: &AddressOperand,
        count: usize,
        active: LaneMask,
    ) -> LaneValues {
        let bytes = count * operand.element.bytes();
        let addresses = self.addresses(operand, bytes, active);
        self.device.steps += count.saturating_sub(1) as u64;
        if self.device.settings.explains && !operand.is_constant {
            self.count_traffic(WarpAccess::of(operand, &addresses, active), bytes);
        }
        addresses
    }

    #[inline(always)]
    fn count_traffic(&mut self, access: WarpAccess, bytes: usize) {
        let spaces = [
            (windows::GLOBAL, MemorySpace::Global),
            (windows::SHARED, MemorySpace::Shared),
        ];
        for (window, space) in spaces {
            let is_inside = |address| windows::containing(address) == window;
            let inside = lanes_where(access.addresses, is_inside) & access.active;
            if inside != 0 {
                let key = TrafficKey {
                    site: self.site,
                    space,
                    is_store: access.kind.is_store(),
                };
                let traffic = &mut self.device.traffic;
                traffic.count(key, access.addresses, inside, bytes as u64);
            }
        }
    }

    /// Loads one element in each active lane, and widens it as its type says.
    #[inline(always)]
    pub fn load(&mut self, element: PtxType, access: WarpAccess) -> LoadedValues {
        // With the size as a constant, each lane's copy is one instruction.
        let mut loaded = match element.bytes() {
            1 => self.load_bytes::<1>(access),
            2 => self.load_bytes::<2>(access),
            4 => self.load_bytes::<4>(access),
            _ => self.load_bytes::<8>(access),
        };
        let whole_element = element.with_bits(8 * element.bytes() as u32);
        for value in &mut loaded.values {
            *value = whole_element.extend(*value);
        }
        loaded
    }

    /// Loads `BYTES` in each active lane.
    #[inline(always)]
    pub fn load_bytes<const BYTES: usize>(&mut self, access: WarpAccess) -> LoadedValues {
        let mut values = [0; WARP_SIZE];
        let mut taint = Taint::default();
        self.for_each_lane::<BYTES>(
            access,
            #[inline(always)]
            |region, offset, lane| {
                let stored = region.read(offset, BYTES);
                values[lane] = stored.bits;
                if stored.state != INITIALISED {
                    taint = taint.or(Taint::of_lane(lane, stored.state));
                }
                LaneEffect::Other
            },
        );
        if !taint.is_clean() && taint.origin == NEVER_WRITTEN {
            let lane = first_lane(taint.lanes);
            taint.origin = self.origin_of_unwritten(access.addresses[lane], lane);
        }
        LoadedValues { values, taint }
    }

    /// Stores one element in each active lane.
    #[inline(always)]
    pub fn store(
        &mut self,
        element: PtxType,
        access: WarpAccess,
        values: &LaneValues,
        taint: Taint,
    ) {
        match element.bytes() {
            1 => self.store_bytes::<1>(access, values, taint),
            2 => self.store_bytes::<2>(access, values, taint),
            4 => self.store_bytes::<4>(access, values, taint),
            _ => self.store_bytes::<8>(access, values, taint),
        }
    }

    #[inline(always)]
    fn store_bytes<const BYTES: usize>(
        &mut self,
        access: WarpAccess,
        values: &LaneValues,
        taint: Taint,
    ) {
        let mut has_reached_host = false;
        self.for_each_lane::<BYTES>(
            access,
            #[inline(always)]
            |region, offset, lane| {
                let mut new = StoredValue {
                    bits: values[lane] & (u64::MAX >> (64 - 8 * BYTES)),
                    state: taint.byte_state(lane),
                };
                // Memory that the host can read directly keeps no states, so it gets the marker.
                if new.state != INITIALISED && region.states.is_none() {
                    has_reached_host = true;
                    new.bits = u64::from_le_bytes(std::array::from_fn(|i| marker_byte(offset + i)));
                }
                let old = region.read(offset, BYTES);
                region.write(offset, BYTES, new);
                if old == new {
                    LaneEffect::RedundantStore
                } else {
                    LaneEffect::Other
                }
            },
        );
        if has_reached_host {
            self.device.report_uninitialised_result(taint.origin);
        }
    }

    /// Checks an access of `BYTES` for its bounds and for races. `perform` makes it for each active
    /// lane, and is given the region, the offset in it and the lane.
    #[inline(always)]
    pub fn for_each_lane<const BYTES: usize>(
        &mut self,
        mut access: WarpAccess,
        mut perform: impl FnMut(&mut Region, usize, usize) -> LaneEffect,
    ) {
        // Nearly always all lanes are in one region, and this runs once.
        while access.active != 0 {
            access.active &= !self.access_one_region::<BYTES>(access, &mut perform);
        }
    }

    /// Makes the access of each lane that is in the same region as the first. Returns those lanes.
    #[inline(always)]
    fn access_one_region<const BYTES: usize>(
        &mut self,
        access: WarpAccess,
        perform: &mut impl FnMut(&mut Region, usize, usize) -> LaneEffect,
    ) -> LaneMask {
        let leader = first_lane(access.active);
        let address = access.addresses[leader];
        let current = self.current_access(access.kind, address);
        let stack_bytes = self.block.stack_bytes;
        let Some(region) = self.block.region_at(&mut self.device.memory, address) else {
            self.fail_stray(access.kind, BYTES, address, leader);
        };

        let mut offsets = *access.addresses;
        advance(&mut offsets, region.start.wrapping_neg());
        let offset_limit = accessible_bytes(region, self.stack_top).saturating_sub(BYTES - 1);
        let inside = lanes_where(&offsets, |offset| offset < offset_limit as u64) & access.active;
        if !has_lane(inside, leader) {
            self.fail_stray(access.kind, BYTES, address, leader);
        }

        // The same local address leads each thread into its own stack.
        let is_local = region.start == windows::LOCAL;
        let thread_stride = if is_local { stack_bytes } else { 0 };
        let first_thread = self.warp.thread(0);
        let mut unchanged = 0;
        for lane in lanes(inside) {
            let offset = offsets[lane] as usize + (first_thread + lane) * thread_stride;
            let effect = perform(region, offset, lane);
            unchanged |= u32::from(effect == LaneEffect::RedundantStore) << lane;
        }

        let Some(shadow) = &mut region.shadow else {
            return inside;
        };
        self.device.history.record(current.event);
        let detector = RaceDetector {
            history: &self.device.history,
            streams: &self.device.streams,
        };
        let race = detector.check_warp::<BYTES>(shadow, &current, &offsets, inside, unchanged);
        if let Some(race) = race {
            self.report_race(&race, access.kind, BYTES, access.addresses[race.lane]);
        }
        inside
    }

    /// What the race detector needs to know about the next access, which is to `address`.
    #[inline(always)]
    fn current_access(&self, kind: AccessKind, address: u64) -> CurrentAccess {
        let block = &*self.block;
        let is_shared = windows::containing(address) == windows::SHARED;
        CurrentAccess {
            event: AccessEvent::by_warp(block.number, self.warp.number, self.site, kind),
            timestamp: self.device.history.now(),
            // Only the block itself can reach its shared memory.
            frontier: if is_shared {
                block.last_barrier
            } else {
                self.launch.frontier
            },
            before_barrier: block.started..block.last_barrier,
            last_warp_sync: self.warp.last_sync,
            last_acquire: block.last_acquire,
            trusts_volatile: !is_shared || self.launch.program.branches_on_volatile,
        }
    }

    /// The origin for a value that `lane` has read at `address`, where nothing had written.
    #[cold]
    fn origin_of_unwritten(&mut self, address: u64, lane: usize) -> OriginId {
        let Some(region) = self.block.region_at(&mut self.device.memory, address) else {
            return NEVER_WRITTEN;
        };
        let key = OriginKey {
            site: self.site,
            region_start: region.start,
        };
        if let Some(known) = self.device.origins.find(key) {
            return known;
        }
        let origin = UninitialisedRead::UnwrittenMemory {
            region: region.name.clone(),
            offset: address - region.start,
            is_global: windows::ALLOCATIONS.contains(&region.start),
            reader: Accessor::Thread(self.thread(lane)),
            place: self.place(),
        };
        self.device.origins.add(key, origin)
    }
}

/// Adds `bytes` to every lane's address.
#[inline(always)]
fn advance(addresses: &mut LaneValues, bytes: u64) {
    for address in addresses {
        *address = address.wrapping_add(bytes);
    }
}
