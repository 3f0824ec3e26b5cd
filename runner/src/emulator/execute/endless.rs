//! Finds kernels that can never end, in a whole program, which has no budget to end them.
//!
//! The emulator is deterministic. So threads that come back to a state which they had before, with
//! memory as it was, go round for ever. That is looked for in one turn of a warp, in the rounds of a
//! block's warps, and in the rounds of a grid's blocks, and only while no memory changes.

use std::hash::{Hash, Hasher};

use super::cycles::CycleDetector;
use super::executor::WarpExecutor;
use super::launch::AcceptedLaunch;
use super::scheduler::ResidentBlock;
use super::warp::{GroupState, Warp};
use crate::emulator::device::EmulatedDevice;
use crate::emulator::lanes::{LaneMask, first_lane};
use crate::outcome::faults::emulator::{EmulatorFault, Feature};

/// All that decides what a warp does next, but for memory.
impl Hash for Warp<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        for group in &self.groups {
            (group.pc, group.lanes, group.depth()).hash(hasher);
        }
        // A warp that has polled once more is nearer to letting other blocks run.
        self.polls.hash(hasher);
        self.registers.hash_values(hasher);
    }
}

impl Hash for ResidentBlock<'_> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.state.number, &self.warps).hash(hasher);
    }
}

impl<'a> ResidentBlock<'a> {
    /// Fails if its warps have come back to a state that they had after an earlier round.
    pub fn check_for_endless_rounds(
        &mut self,
        cycles: &mut CycleDetector,
        device: &mut EmulatedDevice,
        launch: &AcceptedLaunch<'a>,
    ) {
        if device.is_stalled() && cycles.repeats((device.changes, &*self)) {
            self.fail_endless(device, launch);
        }
    }

    /// Fails because this block can never end. A thread that polls is named, if there is one.
    pub fn fail_endless(&mut self, device: &mut EmulatedDevice, launch: &AcceptedLaunch<'a>) {
        let polling = self.find_group(GroupState::Yielded);
        let Some(stuck) = polling.or(self.groups().next()) else {
            return;
        };
        let group = stuck.group.clone();
        let warp = stuck.warp.number;
        let mut executor =
            WarpExecutor::new(device, launch, &mut self.state, &mut self.warps[warp]);
        executor.site = launch.program.code[group.pc].site;
        executor.fail_endless(group.lanes, group.state == GroupState::Yielded);
    }
}

impl WarpExecutor<'_, '_> {
    /// Fails if the `lanes` that now run have come back to where they were earlier in this turn.
    pub fn check_for_endless_turn(&mut self, lanes: LaneMask) {
        let state = (self.device.changes, self.pc, lanes, &*self.warp);
        if self.cycles.repeats(state) {
            self.fail_endless(lanes, false);
        }
    }

    /// On a GPU a flag could still be set by the host, or by work that the host queues later.
    fn fail_endless(&self, lanes: LaneMask, is_polling: bool) -> ! {
        self.blame_control_taint(first_lane(lanes));
        if is_polling && self.polls_host_memory() {
            self.fail(EmulatorFault::Unsupported(Feature::WaitingForHost));
        }
        if is_polling && self.device.streams.has_had_several() {
            self.fail(EmulatorFault::Unsupported(Feature::WaitingForOtherStream));
        }
        let thread = self.first_thread(lanes);
        self.fail(EmulatorFault::EndlessLoop { thread })
    }
}
