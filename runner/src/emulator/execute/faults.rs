//! Gathers the evidence when a thread does something wrong, and reports it.

use super::executor::WarpExecutor;
use super::warp::{GroupState, LaneGroup};
use crate::emulator::lanes::{LaneMask, first_lane};
use crate::emulator::notice::{LocatedFault, Notice};
use crate::emulator::reporter::Topic;
use crate::emulator::sites::SiteId;
use crate::lines::Place;
use crate::outcome::faults::emulator::{
    EmulatorFault, Feature, KernelThread, SyncPoint, WaitingThread,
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
        // The warp may be where it would never have come with the real values.
        if self.control_taint().is_unknown() {
            self.abandon_blocks();
        }
        self.device.reporter.fail(fault, self.place())
    }

    /// Tells of a mistake at the instruction that now runs, which fails nothing.
    pub fn warn(&self, fault: EmulatorFault) {
        let notice = Notice::Warning(self.located(fault));
        self.device.reporter.send(notice);
    }

    /// The fault at the instruction that now runs.
    pub fn located(&self, fault: EmulatorFault) -> LocatedFault {
        let place = self.place();
        LocatedFault { fault, place }
    }

    /// Whether the instructions of a site are the submission's own, and no library's.
    pub fn is_own(&self, site: SiteId) -> bool {
        self.device.sites[site].is_own
    }

    /// Fails because these lanes jump or call through an address that is no code.
    #[cold]
    pub fn fail_bad_jump(&self, lanes: LaneMask) -> ! {
        self.blame_control_taint(first_lane(lanes));
        let thread = self.first_thread(lanes);
        self.fail(EmulatorFault::BadJump { thread })
    }

    /// The fault of a group of this warp that waits for threads which are somewhere else.
    pub fn divergence(
        &mut self,
        waiting: &LaneGroup,
        elsewhere: Option<WaitingThread>,
    ) -> EmulatorFault {
        self.site = self.launch.program.code[waiting.pc].site;
        EmulatorFault::DivergentSync {
            thread: self.first_thread(waiting.lanes),
            point: match waiting.state {
                GroupState::AtCollective => SyncPoint::WarpSync,
                _ => SyncPoint::Barrier,
            },
            elsewhere,
        }
    }

    /// Tells that the block has come to several barriers. A GPU only counts the warps that arrive,
    /// so this does no harm unless the threads of one warp have parted.
    pub fn report_separate_barriers(
        &mut self,
        waiting: &LaneGroup,
        elsewhere: Option<WaitingThread>,
        has_split_warp: bool,
    ) {
        let fault = self.divergence(waiting, elsewhere);
        let kernel = self.launch.name;
        if has_split_warp {
            self.device.reporter.hazard(fault, self.place());
        } else if self
            .device
            .reporter
            .is_new(Topic::BarriersInBranches { kernel })
        {
            self.warn(fault);
        }
    }

    /// Fails because a group spins for ever, while only `resident` of the `blocks` can start.
    pub fn fail_deadlock(&mut self, spinning: &LaneGroup, blocks: u64, resident: u64) -> ! {
        self.site = self.launch.program.code[spinning.pc].site;
        self.fail(EmulatorFault::Deadlock {
            thread: self.first_thread(spinning.lanes),
            blocks,
            resident,
        })
    }

    /// Warns that the thread in `lane` shuffles from the lane `absent`, which takes no part.
    #[cold]
    pub fn warn_absent_lane(&mut self, lane: usize, absent: usize) {
        if self.device.reporter.is_new(Topic::AbsentLane(self.site))
            && self.device.sites[self.site].place.is_some()
        {
            let thread = self.thread(lane);
            self.warn(EmulatorFault::ShuffleFromAbsentLane { thread, absent });
        }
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
        let has_steps_left = self.device.has_steps_left();
        if self.device.steps > self.device.last_step_of_launch {
            self.abandon_blocks();
        }
        if self.device.is_history_full() {
            self.needs_care = true;
        }
        if self.device.is_stalled() {
            self.check_for_endless_turn(lanes);
        }
        if has_steps_left {
            return;
        }
        // A block that took over half of the budget by itself seems endless.
        let steps = self.device.steps - self.device.last_progress;
        if 2 * steps <= self.device.settings.card.steps {
            self.device.give_up(None);
        }
        self.blame_control_taint(first_lane(lanes));
        if self.polls_host_memory() {
            self.fail(EmulatorFault::Unsupported(Feature::WaitingForHost));
        }
        let thread = self.first_thread(lanes);
        let fault = self.located(EmulatorFault::EndlessBlock { thread, steps });
        self.device.give_up(Some(fault))
    }

    /// Whether the kernel may be waiting for a flag of the host's, which cannot set it meanwhile.
    pub fn polls_host_memory(&self) -> bool {
        /// A loop that polls makes far fewer accesses in one turn than this many timestamps hold.
        const RECENT: u32 = 1 << 16;
        let history = &self.device.history;
        let recently = history.now().saturating_sub(RECENT);
        let since = recently.max(history.work_started());
        let mut regions = self.device.memory.regions();
        self.launch.program.may_signal_host
            && regions.any(|region| region.is_on_host() && region.latest_access() >= since)
    }
}
