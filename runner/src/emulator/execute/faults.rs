//! Gathers the evidence when a thread does something wrong, and reports it.

use super::executor::{WarpExecutor, accessible_bytes};
use super::taint::Taint;
use super::warp::{GroupState, LaneGroup};
use crate::emulator::lanes::{LaneMask, first_lane};
use crate::emulator::memory::{AccessExtent, StrayAddress, windows};
use crate::emulator::notice::{LocatedFault, Notice};
use crate::emulator::races::{AccessKind, Race, Viewpoint};
use crate::emulator::reporter::Topic;
use crate::emulator::sites::SiteId;
use crate::lines::Place;
use crate::outcome::faults::emulator::{
    Accessor, DataRace, EmulatorFault, KernelThread, RaceScope, SyncPoint, UninitialisedUse,
    WaitingThread,
};

impl WarpExecutor<'_, '_> {
    /// The line of the instruction that now runs.
    pub fn place(&self) -> Option<Place> {
        self.launch.place_of(&self.device.sites[self.site])
    }

    /// How a fault names the thread in `lane`.
    pub fn thread(&self, lane: usize) -> KernelThread {
        KernelThread {
            kernel: self.launch.name.to_owned(),
            id: self
                .launch
                .thread_id(self.block.number, self.warp.thread(lane)),
        }
    }

    /// How a fault names the first thread of `lanes`.
    pub fn first_thread(&self, lanes: LaneMask) -> KernelThread {
        self.thread(first_lane(lanes))
    }

    /// Ends the process for a fault at the instruction that now runs.
    #[cold]
    pub fn fail(&self, fault: EmulatorFault) -> ! {
        self.device.reporter.fail(fault, self.place())
    }

    fn warn(&self, fault: EmulatorFault) {
        let notice = Notice::Warning(self.located(fault));
        self.device.reporter.send(notice);
    }

    fn located(&self, fault: EmulatorFault) -> LocatedFault {
        let place = self.place();
        LocatedFault { fault, place }
    }

    fn is_own(&self, site: SiteId) -> bool {
        self.device.sites[site].is_own
    }

    /// Fails because a lane accesses `bytes` at an address that it may not use.
    #[cold]
    pub fn fail_stray(&mut self, kind: AccessKind, bytes: usize, address: u64, lane: usize) -> ! {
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
        self.fail(EmulatorFault::BadAccess {
            accessor: Accessor::Thread(self.thread(lane)),
            operation: kind.operation(),
            address: stray.resolve(extent),
        })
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
            thread: self.thread(lane),
            operation: kind.operation(),
        };
        self.fail(fault)
    }

    /// Fails because the tainted lanes use their value in a way that matters.
    #[cold]
    pub fn fail_uninitialised(&self, taint: Taint, usage: UninitialisedUse) -> ! {
        self.fail(EmulatorFault::UsesUninitialised {
            thread: self.first_thread(taint.lanes),
            usage,
            origin: Box::new(self.device.origins.describe(taint.origin)),
        })
    }

    /// Fails because the tainted lanes branch on their value, unless that is a library's business.
    #[cold]
    pub fn check_uninitialised_branch(&self, taint: Taint) {
        // A library may work on the spare items of its own tiles.
        if self.is_own(self.site) || self.device.origins.is_global(taint.origin) {
            self.fail_uninitialised(taint, UninitialisedUse::Branch);
        }
    }

    /// Fails because these lanes jump or call through an address that is no code.
    #[cold]
    pub fn fail_bad_jump(&self, lanes: LaneMask) -> ! {
        let thread = self.first_thread(lanes);
        self.fail(EmulatorFault::BadJump { thread })
    }

    /// Fails or warns, as the race deserves. Its lane made an access of `bytes` at `address`.
    #[cold]
    pub fn report_race(&mut self, race: &Race, kind: AccessKind, bytes: usize, address: u64) {
        if !race.is_error() && !self.deserves_warning(race) {
            return;
        }
        let Some(fault) = self.race_fault(race, kind, bytes, address) else {
            return;
        };
        if race.is_error() {
            self.fail(fault);
        }
        self.warn(fault);
    }

    /// A harmless race is told once for each kernel, and only if no library has a part in it.
    fn deserves_warning(&mut self, race: &Race) -> bool {
        let earlier = self.device.history.event(race.earlier);
        let topic = Topic::HarmlessRace {
            kernel: self.launch.name,
            is_in_warp: race.scope == Some(RaceScope::Lanes),
        };
        self.is_own(self.site) && self.is_own(earlier.site) && self.device.reporter.is_new(topic)
    }

    fn race_fault(
        &mut self,
        race: &Race,
        kind: AccessKind,
        bytes: usize,
        address: u64,
    ) -> Option<EmulatorFault> {
        let region = self.region_at(address)?;
        let memory = region.name.resolve();
        let element = (region.offset_of(address) / bytes) as u64;
        let thread = self.thread(race.lane);
        let Some(scope) = race.scope else {
            let streams = &self.device.streams;
            let work = streams.pending_work_at(race.earlier, Viewpoint::CurrentWork)?;
            return Some(work.race_fault(Accessor::Thread(thread), kind.operation(), memory));
        };

        let earlier = self.device.history.event(race.earlier);
        let earlier_thread = earlier.thread(race.earlier);
        let earlier_place = self.launch.place_of(&self.device.sites[earlier.site]);
        Some(EmulatorFault::DataRace(Box::new(DataRace {
            thread,
            operation: kind.operation(),
            earlier_thread: self
                .launch
                .thread_id(earlier.block().into(), earlier_thread),
            earlier_operation: earlier.kind.operation(),
            is_on_one_line: earlier_place == self.place(),
            earlier_place,
            memory,
            element,
            scope,
            are_plain_stores: kind == AccessKind::Write && earlier.kind == AccessKind::Write,
            changes_nothing: race.changes_nothing,
        })))
    }

    /// Fails because a group of this warp waits for threads that will never come.
    pub fn fail_divergent(&mut self, waiting: &LaneGroup, elsewhere: Option<WaitingThread>) -> ! {
        self.site = self.launch.program.code[waiting.pc].site;
        self.fail(EmulatorFault::DivergentSync {
            thread: self.first_thread(waiting.lanes),
            point: match waiting.state {
                GroupState::AtCollective => SyncPoint::WarpSync,
                _ => SyncPoint::Barrier,
            },
            elsewhere,
        })
    }

    /// Warns that thread number `exited` never came to the barrier that a group waits at. A GPU
    /// does not wait for a thread that has exited, so this is no error by itself.
    pub fn warn_exit_before_barrier(&mut self, waiting: &LaneGroup, exited: usize) {
        self.site = self.launch.program.code[waiting.pc].site;
        let kernel = self.launch.name;
        let topic = Topic::ExitBeforeBarrier { kernel };
        if self.is_own(self.site) && self.device.reporter.is_new(topic) {
            self.warn(EmulatorFault::ExitBeforeBarrier {
                thread: self.first_thread(waiting.lanes),
                exited: self.launch.thread_id(self.block.number, exited),
            });
        }
    }

    /// Tells that a shuffle reaches further than a warp is wide.
    #[cold]
    pub fn suspect_long_shuffle(&mut self, distance: u32) {
        if self.device.reporter.is_new(Topic::ShuffleTooFar(self.site)) {
            let kernel = self.launch.name.to_owned();
            let fault = self.located(EmulatorFault::ShuffleTooFar { kernel, distance });
            self.device.reporter.send(Notice::Suspect(fault));
        }
    }

    /// Gives up if the call has used up its steps. `lanes` are those that now run.
    #[cold]
    pub fn check_budget(&mut self, lanes: LaneMask) {
        if self.device.has_steps_left() {
            return;
        }
        // A block that took over half of the budget by itself seems endless.
        let steps = self.device.steps - self.device.last_progress;
        if 2 * steps <= self.device.settings.card.steps {
            self.device.give_up(None);
        }
        let thread = self.first_thread(lanes);
        let fault = self.located(EmulatorFault::EndlessBlock { thread, steps });
        self.device.give_up(Some(fault))
    }
}
