//! Acts on an access at an address that its thread may not use.

use super::executor::{WarpExecutor, accessible_bytes};
use super::taint::Taint;
use crate::emulator::memory::{
    AccessExtent, AllocationKind, OriginKey, StrayAddress, TaintOrigin, windows,
};
use crate::emulator::notice::Notice;
use crate::emulator::races::AccessKind;
use crate::outcome::faults::emulator::{Accessor, EmulatorFault};

impl WarpExecutor<'_, '_> {
    /// Acts on a lane's access of `bytes` at an address that it may not use.
    ///
    /// That fails, but for two kinds of access which are left out: one that a GPU would forgive, in
    /// a lenient run, and a read just beside a shared array, whose value may be thrown away. This
    /// then returns the taint of the zero that a load gets.
    #[cold]
    pub fn suffer_stray(
        &mut self,
        kind: AccessKind,
        bytes: usize,
        address: u64,
        lane: usize,
    ) -> Taint {
        let is_strict = self.device.settings.is_strict();
        let is_global = windows::containing(address) == windows::GLOBAL;
        let neighbour = self.device.memory.kind_just_beside(address);
        match neighbour {
            _ if is_strict && kind.is_load() && self.is_just_beside_shared(address) => {}
            _ if is_strict => self.fail_stray(kind, bytes, address, lane),
            None if is_global => self.fail_stray(kind, bytes, address, lane),
            // On a GPU the task's arrays lie between guard zones, whose poison spoils an answer.
            Some(AllocationKind::Static) if kind.is_load() => {}
            Some(AllocationKind::Static) => self.fail_stray(kind, bytes, address, lane),
            _ => return Taint::default(),
        }

        let key = OriginKey {
            site: self.site,
            region_start: u64::MAX,
        };
        let origin = self.device.origins.find(key).unwrap_or_else(|| {
            let fault = self.stray_fault(kind, bytes, address, lane);
            let fault = self.located(fault);
            self.device.reporter.send(Notice::Suffered(fault.clone()));
            let origin = TaintOrigin::Hazard(fault);
            self.device.origins.add(key, origin)
        });
        Taint::of_lane(lane, origin)
    }

    fn is_just_beside_shared(&mut self, address: u64) -> bool {
        /// A GPU gives a block its shared memory this many bytes at a time.
        const MARGIN: u64 = 128;
        let is_shared = windows::containing(address) == windows::SHARED;
        let region = self
            .region_at(address)
            .filter(|it| is_shared && it.size() > 0);
        region.is_some_and(|it| (it.start - MARGIN..it.end() + MARGIN).contains(&address))
    }

    /// Fails because a lane accesses `bytes` at an address that it may not use.
    #[cold]
    pub fn fail_stray(&mut self, kind: AccessKind, bytes: usize, address: u64, lane: usize) -> ! {
        self.blame_control_taint(lane);
        let fault = self.stray_fault(kind, bytes, address, lane);
        self.fail(fault)
    }

    fn stray_fault(
        &mut self,
        kind: AccessKind,
        bytes: usize,
        address: u64,
        lane: usize,
    ) -> EmulatorFault {
        let is_shared = windows::containing(address) == windows::SHARED;
        let stray = match self.block.region_at(&mut self.device.memory, address) {
            Some(region) => StrayAddress::Outside {
                name: region.name.clone(),
                offset: address.wrapping_sub(region.start) as i64,
                size: accessible_bytes(region, self.stack_top) as u64,
            },
            None if is_shared => StrayAddress::Nowhere,
            None => self.device.memory.explain_stray(address),
        };
        let is_dynamic =
            is_shared && windows::shared_variable(address) == windows::DYNAMIC_SHARED_VARIABLE;
        let extent = if is_dynamic {
            AccessExtent::DynamicSharedElement(bytes as u64)
        } else {
            AccessExtent::Element(bytes as u64)
        };
        EmulatorFault::BadAccess {
            accessor: Accessor::Thread(self.thread(lane)),
            operation: kind.operation(),
            address: stray.resolve(extent),
        }
    }

    /// Fails because a lane's address is no multiple of `alignment`.
    #[cold]
    pub fn fail_misaligned(
        &mut self,
        kind: AccessKind,
        alignment: usize,
        address: u64,
        lane: usize,
    ) -> ! {
        let Some(region) = self.region_at(address) else {
            self.fail_stray(kind, alignment, address, lane);
        };
        let fault = EmulatorFault::Misaligned {
            memory: region.name.resolve(),
            offset: address.wrapping_sub(region.start) as i64,
            alignment: alignment as u64,
            accessor: Accessor::Thread(self.thread(lane)),
            operation: kind.operation(),
        };
        self.fail(fault)
    }
}
