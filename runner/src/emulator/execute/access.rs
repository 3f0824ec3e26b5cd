//! Makes a warp's access lane by lane, checked for its bounds and for races.

use super::executor::{WarpExecutor, accessible_bytes};
use super::taint::Taint;
use crate::emulator::lanes::{LaneMask, LaneValues, first_lane, has_lane, lanes, lanes_where};
use crate::emulator::memory::{Region, StoredValue, windows};
use crate::emulator::program::AddressOperand;
use crate::emulator::races::{AccessEvent, AccessKind, CurrentAccess, RaceDetector, Scope};
use crate::emulator::settings::Withheld;
use crate::emulator::traffic::TrafficKey;
use crate::outcome::MemorySpace;
use crate::outcome::faults::emulator::UninitialisedUse;

/// What shared memory holds while it is withheld: a huge number of any type, or a NaN.
const WITHHELD_BITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;

/// One access by some lanes of a warp.
#[derive(Clone, Copy)]
pub struct WarpAccess<'v> {
    pub kind: AccessKind,
    pub scope: Scope,
    /// Each lane's generic address.
    pub addresses: &'v LaneValues,
    pub active: LaneMask,
    /// The access reads a flag or a counter, and the thread looks at the value.
    pub observes: bool,
}

impl<'v> WarpAccess<'v> {
    /// The access that an instruction with this operand makes.
    #[inline(always)]
    pub fn of(operand: &AddressOperand, addresses: &'v LaneValues, active: LaneMask) -> Self {
        Self {
            kind: operand.kind,
            scope: operand.scope,
            addresses,
            active,
            observes: false,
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

/// The part of an access that has been made.
struct MadeAccess {
    lanes: LaneMask,
    /// The lanes whose value is left to chance.
    spoiled: Taint,
}

impl WarpExecutor<'_, '_> {
    /// Each lane's generic address. It must not be tainted, and must be a multiple of `alignment`.
    #[inline(always)]
    pub fn addresses(
        &mut self,
        operand: &AddressOperand,
        alignment: usize,
        active: LaneMask,
    ) -> LaneValues {
        let taint = self.warp.registers.taint(operand.base).within(active);
        if !taint.is_clean() {
            self.fail_tainted(taint, UninitialisedUse::Address);
        }
        self.aligned_addresses(operand, alignment, active)
    }

    /// Each lane's generic address, which must be a multiple of `alignment`.
    #[inline(always)]
    pub fn aligned_addresses(
        &mut self,
        operand: &AddressOperand,
        alignment: usize,
        active: LaneMask,
    ) -> LaneValues {
        let addresses = operand.resolve(self.warp.registers.values(operand.base));
        let low_bits = alignment as u64 - 1;
        let misaligned = lanes_where(&addresses, |address| address & low_bits != 0) & active;
        if misaligned != 0 {
            let lane = first_lane(misaligned);
            self.fail_misaligned(operand.kind, alignment, addresses[lane], lane);
        }
        addresses
    }

    /// The taint that a tainted address gives the value that a load or a store moves.
    ///
    /// An index from garbage does no harm in a load that stays in bounds, as one into a table does.
    /// Nor does it in a thread's own memory. A store elsewhere could hit anything, and is an error.
    #[cold]
    pub fn taint_through_address(
        &mut self,
        operand: &AddressOperand,
        bytes: usize,
        taint: Taint,
    ) -> Taint {
        let addresses = operand.resolve(self.warp.registers.values(operand.base));
        let is_choice = self.device.origins.is_choice(taint.origin);
        for lane in lanes(taint.lanes) {
            let address = addresses[lane];
            let is_own = windows::containing(address) == windows::LOCAL;
            let is_harmless = operand.kind.is_load() || is_own || is_choice;
            if taint.is_unknown() || !is_harmless || !self.is_accessible(address, bytes) {
                self.fail_tainted(taint.within(1 << lane), UninitialisedUse::Address);
            }
        }
        let origin = self.origin_of_choice(taint, UninitialisedUse::Address);
        Taint::of_lanes(taint.lanes, origin)
    }

    fn is_accessible(&mut self, address: u64, bytes: usize) -> bool {
        let stack_top = self.stack_top;
        let Some(region) = self.region_at(address) else {
            return false;
        };
        let limit = accessible_bytes(region, stack_top).saturating_sub(bytes - 1);
        address.is_multiple_of(bytes as u64) && address.wrapping_sub(region.start) < limit as u64
    }

    /// Counts the memory transactions of a request for `bytes` in each lane, for `--explain`.
    #[inline(always)]
    pub fn count_traffic(&mut self, operand: &AddressOperand, access: WarpAccess, bytes: usize) {
        if !self.device.settings.explains || operand.is_constant {
            return;
        }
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

    /// Checks an access of `BYTES` for its bounds and for races. `perform` makes it for each active
    /// lane, and is given the region, the offset in it and the lane.
    ///
    /// It returns the lanes whose value is left to chance. If the access writes, their bytes are
    /// tainted too.
    #[inline(always)]
    pub fn for_each_lane<const BYTES: usize>(
        &mut self,
        mut access: WarpAccess,
        mut perform: impl FnMut(&mut Region, usize, usize) -> LaneEffect,
    ) -> Taint {
        let mut spoiled = Taint::default();
        // Nearly always all lanes are in one region, and this runs once.
        while access.active != 0 {
            let made = self.access_one_region::<BYTES>(access, &mut perform);
            access.active &= !made.lanes;
            spoiled = spoiled.or(made.spoiled);
        }
        spoiled
    }

    /// Makes the access of each lane that is in the same region as the first.
    #[inline(always)]
    fn access_one_region<const BYTES: usize>(
        &mut self,
        access: WarpAccess,
        perform: &mut impl FnMut(&mut Region, usize, usize) -> LaneEffect,
    ) -> MadeAccess {
        let leader = first_lane(access.active);
        let address = access.addresses[leader];
        let mut current = self.current_access(access, address);
        let stack_bytes = self.block.stack_bytes;
        let is_withheld = self.device.settings.withholds(Withheld::SharedMemory)
            && windows::containing(address) == windows::SHARED;
        let Some(region) = self.block.region_at(&mut self.device.memory, address) else {
            return self.make_stray_access(access.kind, BYTES, address, leader);
        };

        let mut offsets = *access.addresses;
        advance(&mut offsets, region.start.wrapping_neg());
        let offset_limit = accessible_bytes(region, self.stack_top).saturating_sub(BYTES - 1);
        let inside = lanes_where(&offsets, |offset| offset < offset_limit as u64) & access.active;
        if !has_lane(inside, leader) {
            return self.make_stray_access(access.kind, BYTES, address, leader);
        }

        // The same local address leads each thread into its own stack.
        let is_local = region.start == windows::LOCAL;
        let thread_stride = if is_local { stack_bytes } else { 0 };
        let first_thread = self.warp.thread(0);
        let mut hull = offsets[leader] as usize..offsets[leader] as usize;
        for lane in lanes(inside) {
            let offset = offsets[lane] as usize + (first_thread + lane) * thread_stride;
            if is_withheld {
                region.write(offset, BYTES, StoredValue::initialised(WITHHELD_BITS));
            }
            let effect = perform(region, offset, lane);
            current.unchanged |= u32::from(effect == LaneEffect::RedundantStore) << lane;
            hull = hull.start.min(offset)..hull.end.max(offset + BYTES);
        }

        let mut made = MadeAccess {
            lanes: inside,
            spoiled: Taint::default(),
        };
        let Some(shadow) = &mut region.shadow else {
            return made;
        };
        current.active = inside;
        self.device.history.record(current.event);
        let detector = RaceDetector {
            history: &self.device.history,
            streams: &self.device.streams,
        };
        let races = detector.check_warp(shadow, &current, &offsets, BYTES, &hull);
        if races.gravest.is_some() {
            made.spoiled = self.suffer_races(&races, access, BYTES);
        }
        made
    }

    #[cold]
    fn make_stray_access(
        &mut self,
        kind: AccessKind,
        bytes: usize,
        address: u64,
        lane: usize,
    ) -> MadeAccess {
        MadeAccess {
            lanes: 1 << lane,
            spoiled: self.suffer_stray(kind, bytes, address, lane),
        }
    }

    /// What the race detector needs to know about the next access, which is to `address`.
    #[inline(always)]
    fn current_access(&self, access: WarpAccess, address: u64) -> CurrentAccess {
        let block = &*self.block;
        let history = &self.device.history;
        let mut event =
            AccessEvent::by_warp(block.number, self.warp.number, self.site, access.kind);
        event.scope = access.scope;
        let mut current = CurrentAccess {
            event,
            timestamp: history.now(),
            active: access.active,
            unchanged: 0,
            frontier: self.launch.frontier,
            horizon: history.horizon(),
            before_barrier: block.started..block.last_barrier,
            last_warp_sync: self.warp.last_sync,
            acquired: self.warp.order.acquired,
            observes: access.observes,
        };
        // Only the block itself can reach its shared memory.
        if windows::containing(address) == windows::SHARED {
            current.frontier = block.last_barrier;
            current.horizon = block.last_barrier;
        }
        current
    }
}

/// Adds `bytes` to every lane's address.
#[inline(always)]
pub fn advance(addresses: &mut LaneValues, bytes: u64) {
    for address in addresses {
        *address = address.wrapping_add(bytes);
    }
}
