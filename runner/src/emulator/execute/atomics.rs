//! Atomic read-modify-write operations. The lanes of a warp take effect from the lowest.

use super::access::{LaneEffect, WarpAccess};
use super::executor::WarpExecutor;
use super::taint::Taint;
use crate::card::WARP_SIZE;
use crate::emulator::lanes::LaneMask;
use crate::emulator::memory::{INITIALISED, StoredValue};
use crate::emulator::program::AtomicOperation;

impl WarpExecutor<'_, '_> {
    /// Runs `atom` or `red`.
    pub fn atomic(&mut self, atomic: &AtomicOperation, active: LaneMask) {
        match atomic.address.element.bytes() {
            1 => self.atomic_of_size::<1>(atomic, active),
            2 => self.atomic_of_size::<2>(atomic, active),
            4 => self.atomic_of_size::<4>(atomic, active),
            _ => self.atomic_of_size::<8>(atomic, active),
        }
    }

    fn atomic_of_size<const BYTES: usize>(&mut self, atomic: &AtomicOperation, active: LaneMask) {
        let addresses = self.addresses(&atomic.address, BYTES, active);
        let access = WarpAccess::of(&atomic.address, &addresses, active);
        let registers = &self.warp.registers;
        let [first, second] = atomic.sources.map(|source| *registers.values(source));
        let [first_taint, second_taint] = atomic.sources.map(|source| registers.taint(source));

        // A load comes first, so that a value which was never written has an origin to keep.
        let old_taint = self.load_bytes::<BYTES>(access).taint;
        let mut new_taint = first_taint.or(second_taint);
        if !atomic.ignores_old_value {
            new_taint = old_taint.or(new_taint);
        }

        self.device.steps += 1;
        let mut old_values = [0; WARP_SIZE];
        let mut has_changed_memory = false;
        self.for_each_lane::<BYTES>(access, |region, offset, lane| {
            let old = region.read(offset, BYTES);
            old_values[lane] = old.bits;
            // An earlier lane may just have added an uninitialised value.
            if old.state != INITIALISED && !atomic.ignores_old_value {
                new_taint = new_taint.or(Taint::of_lane(lane, old.state));
            }
            let new = StoredValue {
                bits: (atomic.update)([old.bits, first[lane], second[lane]]),
                state: new_taint.byte_state(lane),
            };
            region.write(offset, BYTES, new);
            has_changed_memory |= region.read(offset, BYTES).bits != old.bits;
            LaneEffect::Other
        });
        self.warp
            .registers
            .set(atomic.destination, active, &old_values, old_taint);

        // A thread learns something only if it looks at the old value.
        if self.launch.program.is_read[atomic.destination] {
            self.block.last_acquire = self.device.history.now();
            if !has_changed_memory {
                self.count_poll(access);
            }
        }
    }
}
