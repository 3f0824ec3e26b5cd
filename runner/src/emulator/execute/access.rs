//! A warp's loads, stores and atomics, with every check.

use super::block::Block;
use super::registers::Taint;
use super::turn::Turn;
use crate::emulator::memory::origins::{Origin, OriginId, Source};
use crate::emulator::memory::races::{Actor, Distance, Event, Release, Stamp, Touch};
use crate::emulator::memory::region::{INITIALISED, NEVER_WRITTEN, Region};
use crate::emulator::memory::streams::Side;
use crate::emulator::memory::{Memory, windows};
use crate::emulator::program::{Address, Atomic, Slot};
use crate::emulator::ptx::Type;
use crate::emulator::{MARKER, Row, WARP, lanes, mask_of};
use crate::outcome::MemorySpace;

pub struct Race {
    pub distance: Distance,
    /// It leaves the value as it was.
    pub changes_nothing: bool,
    pub earlier: Stamp,
    pub lane: usize,
}

impl Race {
    pub fn is_error(&self) -> bool {
        self.distance > Distance::Lanes && !self.changes_nothing
    }
}

/// The region that `address` is in, or for the block's own memory the one that it strayed from.
#[inline(always)]
pub fn region_at<'r>(
    memory: &'r mut Memory,
    block: &'r mut Block,
    address: u64,
) -> Option<&'r mut Region> {
    match windows::containing(address) {
        windows::SHARED => block.shared.get_mut(windows::shared_variable(address)),
        windows::LOCAL => Some(&mut block.local),
        windows::PARAMETERS => Some(&mut block.parameters),
        _ => memory
            .containing(address)
            .map(|allocation| &mut allocation.region),
    }
}

/// Calls `$method::<BYTES>` for an element's size, so that each copy is one instruction.
macro_rules! sized {
    ($element:expr, $self:ident.$method:ident($($argument:expr),*)) => {
        match $element.bytes() {
            1 => $self.$method::<1>($($argument),*),
            2 => $self.$method::<2>($($argument),*),
            4 => $self.$method::<4>($($argument),*),
            _ => $self.$method::<8>($($argument),*),
        }
    };
}

impl Turn<'_, '_> {
    /// Generic addresses, for an access of `bytes` that must be aligned to as many.
    #[inline(always)]
    pub fn addresses(&mut self, at: &Address, bytes: usize, active: u32) -> Row {
        let taint = self.warp.registers.taint(at.base).within(active);
        if taint.lanes != 0 {
            self.uses(taint, "uses an address that");
        }
        let mut addresses = *self.warp.registers.row(at.base);
        for address in &mut addresses {
            *address = (address.wrapping_add(at.offset) & at.mask).wrapping_add(at.window);
        }
        let misaligned = mask_of(&addresses, |address| address & (bytes as u64 - 1) != 0) & active;
        if misaligned != 0 {
            self.misaligned(
                at.touch,
                bytes,
                addresses[misaligned.trailing_zeros() as usize],
                misaligned,
            );
        }
        addresses
    }

    #[inline(always)]
    pub fn load_registers(&mut self, at: &Address, to: &[Slot], active: u32) {
        let mut addresses = self.request(at, to.len(), active);
        for &to in to {
            let (values, taint) = self.load(at.element, at.touch, &addresses, active);
            self.warp.registers.set(to, active, &values, taint);
            addresses
                .iter_mut()
                .for_each(|address| *address = address.wrapping_add(at.element.bytes() as u64));
        }
        if !at.touch.is_plain() {
            (self.block.acquired, self.warp.polls) =
                (self.device.history.now(), self.warp.polls + 1);
        }
    }

    #[inline(always)]
    pub fn store_registers(&mut self, at: &Address, from: &[Slot], active: u32) {
        let mut addresses = self.request(at, from.len(), active);
        if at.touch == Touch::AtomicWrite
            || (at.touch == Touch::VolatileWrite && at.window != windows::SHARED)
        {
            self.device
                .history
                .release(self.block.number as u32, Release::Signal);
        }
        for &from in from {
            let (values, taint) = (
                *self.warp.registers.row(from),
                self.warp.registers.taint(from),
            );
            self.store(at.element, at.touch, &addresses, active, &values, taint);
            addresses
                .iter_mut()
                .for_each(|address| *address = address.wrapping_add(at.element.bytes() as u64));
        }
    }

    /// For `count` elements side by side, each of which is a step.
    #[inline(always)]
    fn request(&mut self, at: &Address, count: usize, active: u32) -> Row {
        let bytes = count * at.element.bytes();
        let addresses = self.addresses(at, bytes, active);
        self.device.steps += count.saturating_sub(1) as u64;
        if self.device.settings.explains && !at.is_constant {
            for (window, space) in [
                (0, MemorySpace::Global),
                (windows::SHARED, MemorySpace::Shared),
            ] {
                let here =
                    mask_of(&addresses, |address| windows::containing(address) == window) & active;
                if here != 0 {
                    self.device.traffic.count(
                        (self.site, space, at.touch.only_writes()),
                        &addresses,
                        here,
                        bytes as u64,
                    );
                }
            }
        }
        addresses
    }

    #[inline(always)]
    pub fn load(
        &mut self,
        element: Type,
        touch: Touch,
        addresses: &Row,
        active: u32,
    ) -> (Row, Taint) {
        let (mut values, taint) = sized!(element, self.load_sized(touch, addresses, active));
        values.iter_mut().for_each(|value| {
            *value = Type {
                bits: 8 * element.bytes() as u32,
                ..element
            }
            .extend(*value)
        });
        (values, taint)
    }

    #[inline(always)]
    fn load_sized<const BYTES: usize>(
        &mut self,
        touch: Touch,
        addresses: &Row,
        active: u32,
    ) -> (Row, Taint) {
        let (mut values, mut taint) = ([0; WARP], Taint::default());
        self.visit::<BYTES>(
            touch,
            addresses,
            active,
            #[inline(always)]
            |region, offset, lane| {
                let state;
                (values[lane], state) = region.read(offset, BYTES);
                if state != INITIALISED {
                    taint = taint.or(Taint {
                        lanes: 1 << lane,
                        origin: state,
                    });
                }
                false
            },
        );
        if taint.lanes != 0 && taint.origin == NEVER_WRITTEN {
            taint.origin = self.origin(addresses, taint.lanes);
        }
        (values, taint)
    }

    #[inline(always)]
    pub fn store(
        &mut self,
        element: Type,
        touch: Touch,
        addresses: &Row,
        active: u32,
        values: &Row,
        taint: Taint,
    ) {
        sized!(
            element,
            self.store_sized(touch, addresses, active, values, taint)
        );
    }

    #[inline(always)]
    fn store_sized<const BYTES: usize>(
        &mut self,
        touch: Touch,
        addresses: &Row,
        active: u32,
        values: &Row,
        taint: Taint,
    ) {
        let mut escaped = false;
        self.visit::<BYTES>(
            touch,
            addresses,
            active,
            #[inline(always)]
            |region, offset, lane| {
                let (state, mut value) = (
                    taint.state(lane),
                    values[lane] & (u64::MAX >> (64 - 8 * BYTES)),
                );
                if state != INITIALISED && region.states.is_none() {
                    (escaped, value) = (
                        true,
                        u64::from_le_bytes(std::array::from_fn(|at| MARKER[(offset + at) % 2])),
                    );
                }
                let before = region.read(offset, BYTES);
                region.write(offset, BYTES, value, state);
                before == (value, state)
            },
        );
        if escaped {
            self.device.escaped(taint.origin);
        }
    }

    pub fn atomic(&mut self, atomic: &Atomic, active: u32) {
        sized!(atomic.at.element, self.atomic_sized(atomic, active));
    }

    fn atomic_sized<const BYTES: usize>(&mut self, atomic: &Atomic, active: u32) {
        let &Atomic {
            ref at,
            to,
            from,
            ref update,
            replaces,
        } = atomic;
        let addresses = self.addresses(at, BYTES, active);
        let [first, second] = from.map(|slot| *self.warp.registers.row(slot));
        let given = self
            .warp
            .registers
            .taint(from[0])
            .or(self.warp.registers.taint(from[1]));
        // Read first, so that a value which was never written has an origin to keep.
        let found = self.load_sized::<BYTES>(at.touch, &addresses, active).1;
        let mut kept = if replaces { given } else { found.or(given) };
        let (mut olds, mut changed) = ([0; WARP], false);
        self.device.steps += 1;
        self.visit::<BYTES>(at.touch, &addresses, active, |region, offset, lane| {
            let state;
            (olds[lane], state) = region.read(offset, BYTES);
            // An earlier lane may just have added an uninitialised value.
            if state != INITIALISED && !replaces {
                kept = kept.or(Taint {
                    lanes: 1 << lane,
                    origin: state,
                });
            }
            region.write(
                offset,
                BYTES,
                update([olds[lane], first[lane], second[lane]]),
                kept.state(lane),
            );
            changed |= region.read(offset, BYTES).0 != olds[lane];
            false
        });
        self.warp.registers.set(to, active, &olds, found);
        if self.launch.program.is_read[to] {
            (self.block.acquired, self.warp.polls) = (
                self.device.history.now(),
                self.warp.polls + u32::from(!changed),
            );
        }
    }

    /// Has `work` make each lane's access, at an offset in its region. It says whether a store changed nothing.
    #[inline(always)]
    fn visit<const BYTES: usize>(
        &mut self,
        touch: Touch,
        addresses: &Row,
        active: u32,
        mut work: impl FnMut(&mut Region, usize, usize) -> bool,
    ) {
        let mut left = active;
        while left != 0 {
            let first = left & left.wrapping_neg();
            let address = addresses[first.trailing_zeros() as usize];
            let (stack_bytes, first_thread) = (self.block.stack_bytes, self.warp.number * WARP);
            let (number, before_barrier, acquired) = (
                self.block.number,
                self.block.started..self.block.barrier,
                self.block.acquired,
            );
            let device = &mut *self.device;
            let Some(region) = region_at(&mut device.memory, self.block, address) else {
                self.strays(touch, BYTES, address, first)
            };
            let (start, is_local) = (region.start, region.start == windows::LOCAL);
            let room = (if is_local {
                self.stack_top
            } else {
                region.data.len()
            })
            .saturating_sub(BYTES - 1) as u64;
            let mut offsets = *addresses;
            offsets
                .iter_mut()
                .for_each(|offset| *offset = offset.wrapping_sub(start));
            let here = mask_of(&offsets, |offset| offset < room) & left;
            if here & first == 0 {
                self.strays(touch, BYTES, address, first);
            }
            left &= !here;
            let (stride, mut unchanged) = (if is_local { stack_bytes } else { 0 }, 0);
            for lane in lanes(here) {
                unchanged |= u32::from(work(
                    region,
                    offsets[lane] as usize + (first_thread + lane) * stride,
                    lane,
                )) << lane;
            }

            let Some(shadow) = &mut region.shadow else {
                continue;
            };
            let event = Event {
                warp: (number as usize * WARP + self.warp.number) as u32,
                site: self.site,
                touch,
            };
            let is_shared = windows::containing(start) == windows::SHARED;
            let horizon = if is_shared {
                before_barrier.end
            } else {
                self.launch.horizon
            };
            let actor = Actor {
                event,
                stamp: device.history.record(event),
                horizon,
                before_barrier,
                met: self.warp.met,
                acquired,
                trusts_volatile: !is_shared || self.launch.program.heeds_signals,
            };
            let (mut cells, mut worst) = (shadow.cells(BYTES, &actor), None::<Race>);
            let (history, streams) = (&device.history, &device.streams);
            for lane in lanes(cells.touch_quietly(&offsets, BYTES, &actor, here)) {
                cells.touch(
                    offsets[lane] as usize,
                    BYTES,
                    &actor,
                    lane,
                    #[inline(always)]
                    |earlier| {
                        let distance = match earlier < history.started {
                            false => history.race(earlier, &actor, lane),
                            true => history
                                .race_with_other_work(earlier, touch, streams, Side::CurrentWork)
                                .and(Some(Distance::Streams)),
                        };
                        if let Some(distance) = distance
                            && !worst.as_ref().is_some_and(Race::is_error)
                        {
                            worst = Some(Race {
                                distance,
                                changes_nothing: unchanged >> lane & 1 == 1,
                                earlier,
                                lane,
                            });
                        }
                    },
                );
            }
            if let Some(race) = worst {
                self.races(&race, touch, BYTES, addresses[race.lane]);
            }
        }
    }

    /// For lanes that read what nothing has written.
    #[cold]
    fn origin(&mut self, addresses: &Row, lanes: u32) -> OriginId {
        let address = addresses[lanes.trailing_zeros() as usize];
        let region = region_at(&mut self.device.memory, self.block, address);
        let Some((start, name)) = region.map(|region| (region.start, region.name.clone())) else {
            return NEVER_WRITTEN;
        };
        self.new_origin(start, lanes, Source::Memory(name, address - start))
    }

    /// One is kept for each instruction and `key`.
    pub fn new_origin(&mut self, key: u64, lanes: u32, source: Source) -> OriginId {
        let (key, is_global) = ((self.site.0, key), windows::ALLOCATIONS.contains(&key));
        self.device.origins.known(key).unwrap_or_else(|| {
            let reader = format!("{} of `{}`", self.thread(lanes), self.launch.name);
            self.device.origins.add(
                key,
                Origin {
                    place: self.place(),
                    reader,
                    source,
                    is_global,
                },
            )
        })
    }
}
