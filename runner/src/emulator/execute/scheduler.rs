//! Runs the warps of one block in turn.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::block::{BARRIER_COUNT, BlockState};
use super::cycles::CycleDetector;
use super::executor::WarpExecutor;
use super::launch::AcceptedLaunch;
use super::taint::Taint;
use super::warp::{GroupState, LaneGroup, Warp};
use crate::card::WARP_SIZE;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::lanes::ALL_LANES;
use crate::emulator::memory::UNSET_VARIABLE;
use crate::emulator::races::{Timestamp, WarpOrder};
use crate::outcome::faults::emulator::WaitingThread;

/// Room for one block of a launch. It serves one block after another.
pub struct ResidentBlock<'a> {
    pub state: BlockState,
    pub warps: Vec<Warp<'a>>,
}

/// Why a block stopped running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockProgress {
    /// All its threads have exited.
    Ended,
    /// Some of its threads poll memory, perhaps for something that another block will do.
    Spinning,
    /// Its warps have had their turn in lockstep, or the history is full.
    Paused,
}

/// A group of threads, and the warp that it belongs to.
#[derive(Clone, Copy)]
pub struct GroupInWarp<'b, 'a> {
    pub warp: &'b Warp<'a>,
    pub group: &'b LaneGroup,
}

impl<'a> ResidentBlock<'a> {
    /// Makes room for any block of a launch.
    pub fn new(launch: &AcceptedLaunch<'a>) -> Self {
        let numbers = 0..launch.warps_per_block();
        Self {
            state: BlockState::new(launch),
            warps: numbers.map(|number| Warp::new(launch, number)).collect(),
        }
    }

    /// Makes this block number `number`, with all its threads at the start of the kernel.
    pub fn start(&mut self, number: u64, launch: &AcceptedLaunch, device: &EmulatedDevice) {
        let now = device.history.now();
        self.state.start(number, launch.program, now);
        let block_registers = launch.block_registers(number);
        let mut unset = Taint::default();
        if device.settings.is_strict() {
            unset = Taint::of_lanes(ALL_LANES, UNSET_VARIABLE);
        }
        for warp in &mut self.warps {
            warp.start(launch, &block_registers, unset);
        }
    }

    /// A hash of where its threads are, and of the registers of those that spin.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for GroupInWarp { warp, group } in self.groups() {
            (warp.number, group.pc, group.lanes).hash(&mut hasher);
            if group.state == GroupState::Yielded {
                warp.registers.hash_values(&mut hasher);
            }
        }
        hasher.finish()
    }

    /// Forgets its accesses and its fences, as if it had started at the time `now`.
    pub fn forget_accesses(&mut self, now: Timestamp) {
        self.state.forget_accesses(now);
        for warp in &mut self.warps {
            warp.last_sync = now;
            warp.order = WarpOrder::default();
        }
    }

    /// How many bytes [`Self::start`] marks as unwritten.
    pub fn bytes_to_reset(&self, launch: &AcceptedLaunch) -> u64 {
        let local = launch.program.kernel().frame_bytes * self.warps.len() * WARP_SIZE;
        let shared = launch.program.static_shared_bytes + launch.constants.shape.shared_bytes;
        local as u64 + shared
    }

    /// Runs the block until it ends or spins. Threads that wait for each other in vain are a fault.
    pub fn run(
        &mut self,
        device: &mut EmulatedDevice,
        launch: &AcceptedLaunch<'a>,
    ) -> BlockProgress {
        let mut cycles = CycleDetector::default();

        loop {
            let count = self.warps.len();
            for turn in 0..count {
                if device.is_history_full() {
                    break;
                }
                let number = if device.is_contrary {
                    count - 1 - turn
                } else {
                    turn
                };
                WarpExecutor::new(device, launch, &mut self.state, &mut self.warps[number]).run();
            }
            if device.is_history_full() {
                return BlockProgress::Paused;
            }

            let is_any_paused = self.find_group(GroupState::Ready).is_some();
            let is_any_released =
                (0..BARRIER_COUNT).any(|number| self.release_barrier(number, device, launch));

            let Some(first) = self.groups().next() else {
                return BlockProgress::Ended;
            };
            if self.find_group(GroupState::Yielded).is_some() {
                if self.state.may_await_other_block {
                    self.state.may_await_other_block = false;
                    return BlockProgress::Spinning;
                }
                // Only its own threads can answer a poll of shared memory.
                self.check_for_endless_rounds(&mut cycles, device, launch);
                continue;
            }
            if is_any_paused {
                return BlockProgress::Paused;
            }
            if !is_any_released {
                let stuck = self.find_group(GroupState::AtCollective).unwrap_or(first);
                self.fail_divergent(stuck.warp.number, &stuck.group.clone(), device, launch);
            }
            self.check_for_endless_rounds(&mut cycles, device, launch);
        }
    }

    /// All threads that have not exited.
    pub fn groups(&self) -> impl Iterator<Item = GroupInWarp<'_, 'a>> {
        let warps = self.warps.iter();
        warps.flat_map(|warp| {
            warp.groups
                .iter()
                .map(move |group| GroupInWarp { warp, group })
        })
    }

    /// The first group that is in `state`.
    pub fn find_group(&self, state: GroupState) -> Option<GroupInWarp<'_, 'a>> {
        self.groups().find(|found| found.group.state == state)
    }

    /// Fails because a group of warp number `warp` waits for threads that are somewhere else.
    fn fail_divergent(
        &mut self,
        warp: usize,
        waiting: &LaneGroup,
        device: &mut EmulatedDevice,
        launch: &AcceptedLaunch<'a>,
    ) -> ! {
        let elsewhere = self.thread_elsewhere(warp, waiting, device, launch);
        let mut executor =
            WarpExecutor::new(device, launch, &mut self.state, &mut self.warps[warp]);
        let fault = executor.divergence(waiting, elsewhere);
        executor.fail(fault)
    }

    /// A thread that a group of warp number `warp` waits for, and that waits somewhere else.
    pub fn thread_elsewhere(
        &self,
        warp: usize,
        waiting: &LaneGroup,
        device: &EmulatedDevice,
        launch: &AcceptedLaunch<'a>,
    ) -> Option<WaitingThread> {
        let waits_for_block = waiting.state != GroupState::AtCollective;
        let elsewhere = self.groups().find(|other| {
            other.group.pc != waiting.pc && (waits_for_block || other.warp.number == warp)
        });
        elsewhere.map(|other| {
            let thread = other.warp.first_thread(other.group.lanes);
            let site = launch.program.code[other.group.pc].site;
            WaitingThread {
                id: launch.thread_id(self.state.number, thread),
                place: launch.place_of(&device.sites[site]),
            }
        })
    }
}
