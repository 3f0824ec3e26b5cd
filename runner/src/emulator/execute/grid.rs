//! Runs the blocks of a launch.

use std::iter::once;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::cycles::CycleDetector;
use super::executor::{Abandoned, WarpExecutor};
use super::journal::Journal;
use super::launch::AcceptedLaunch;
use super::scheduler::{BlockProgress, ResidentBlock};
use super::speculation;
use super::warp::GroupState;
use crate::emulator::device::{BYTES_PER_STEP, EmulatedDevice};
use crate::emulator::settings::Leniency;

/// A launch's cost is foreseen once it has taken one part in this many of the call's budget.
const FORESIGHT_DIVISOR: u64 = 32;
/// Where blocks may wait for earlier ones, only runs of so many are turned round. A GPU starts
/// blocks in order, and libraries rely on that.
const MOST_REVERSED_BLOCKS: u64 = 64;
/// So many blocks take turns in a run in lockstep.
const BLOCKS_IN_LOCKSTEP: u64 = 4;
/// A launch with less than this left to do does not pay for starting threads.
const LEAST_STEPS_FOR_ALL_CORES: u64 = 100_000;
/// The blocks that run ahead together take about this many steps.
const STEPS_IN_A_BATCH: u64 = 1_000_000;
const LEAST_BLOCKS_IN_A_BATCH: u64 = 4;

/// In a whole program, the journals of longer blocks could together take many gigabytes.
const MOST_STEPS_IN_A_JOURNAL: u64 = 2_000_000;
/// A block that takes this many times what the others took may be waiting for one of them.
pub const PATIENCE: u64 = 4;

/// Runs blocks of one launch.
///
/// They run one after another, each to its end. If one spins, it may be waiting for another. So the
/// number of running blocks then doubles, up to what the card holds.
pub struct GridRun<'r, 'a> {
    pub device: &'r mut EmulatedDevice,
    pub launch: &'r AcceptedLaunch<'a>,
    running: Vec<ResidentBlock<'a>>,
    /// A block that has ended leaves its memory for the next.
    spare: Vec<ResidentBlock<'a>>,
    first_step: u64,
    started: u64,
    /// The numbers of the blocks that have ended. They are kept only in a sample.
    pub ended: Vec<u64>,
    /// What the blocks were doing after the last round in which nothing changed.
    idle_state: Option<(u64, u64)>,
    /// No block can wait for another, so they start in batches.
    is_batched: bool,
    /// The blocks of a batch run ahead on all cores, which has not proved to be in vain.
    runs_ahead: bool,
    /// The history was emptied after the batch had run ahead, so nothing shows whether a journal
    /// still holds.
    has_forgotten_stores: bool,
}

impl<'r, 'a> GridRun<'r, 'a> {
    /// A run in which no block has started.
    pub fn new(device: &'r mut EmulatedDevice, launch: &'r AcceptedLaunch<'a>) -> Self {
        device.last_progress = device.steps;
        let settings = device.settings;
        let is_batched =
            settings.leniency != Leniency::Lockstep && speculation::can_run_ahead(launch.program);
        Self {
            is_batched,
            runs_ahead: settings.cores() > 1 && !settings.explains,
            first_step: device.steps,
            device,
            launch,
            running: Vec::new(),
            spare: Vec::new(),
            started: 0,
            ended: Vec::new(),
            idle_state: None,
            has_forgotten_stores: false,
        }
    }

    /// The steps that the launch has taken.
    pub fn spent(&self) -> u64 {
        self.device.steps - self.first_step
    }

    /// The numbers of all blocks, in the order in which this call starts them.
    pub fn block_order(&self) -> impl Iterator<Item = u64> + use<> {
        let blocks = self.launch.constants.shape.blocks();
        let reversed = if !self.device.is_contrary {
            1
        } else if self.launch.program.can_watch_other_blocks() {
            self.launch.resident_blocks.clamp(1, MOST_REVERSED_BLOCKS)
        } else {
            blocks
        };
        (0..blocks).map(move |position| {
            let first = position - position % reversed;
            let last = blocks.min(first + reversed) - 1;
            last - (position - first)
        })
    }

    /// Runs all blocks. A fault, or the end of the budget, ends the process instead.
    pub fn run_all(&mut self) {
        let mut waiting = self.block_order().peekable();
        while waiting.peek().is_some() {
            self.run_next(&mut waiting);
            if self.will_not_fit() {
                self.device.give_up(None);
            }
        }
    }

    /// Does what [`Self::run_next`] does, in a sample. It returns `false` if the blocks were
    /// abandoned, since they took over `steps` or could not go on without an unknown value.
    pub fn try_to_run(&mut self, waiting: &mut impl Iterator<Item = u64>, steps: u64) -> bool {
        self.device.limit_launch(steps);
        let ran = catch_unwind(AssertUnwindSafe(|| self.run_next(waiting)));
        self.device.limit_launch(u64::MAX);
        match ran {
            Ok(()) => true,
            Err(payload) if payload.is::<Abandoned>() => {
                self.running.clear();
                false
            }
            Err(payload) => resume_unwind(payload),
        }
    }

    /// Runs some of the `waiting` blocks: a batch for all cores if that pays, or else the next.
    fn run_next(&mut self, waiting: &mut impl Iterator<Item = u64>) {
        // One block shows what the others will take.
        if !self.is_batched
            || self.started == 0
            || self.foreseen_steps() < LEAST_STEPS_FOR_ALL_CORES
        {
            return self.run_until_idle(waiting);
        }
        let usual_steps = (self.spent() / self.started).max(1);
        let mut count = (STEPS_IN_A_BATCH / usual_steps).max(LEAST_BLOCKS_IN_A_BATCH);
        // With a budget, the size of a batch must not depend on the machine.
        if self.device.settings.is_whole_program {
            count = count.next_multiple_of(self.device.settings.cores() as u64);
            self.runs_ahead &= usual_steps <= MOST_STEPS_IN_A_JOURNAL;
        }
        let blocks = Vec::from_iter(waiting.take(count as usize));
        if !self.runs_ahead || blocks.len() == 1 {
            for number in blocks {
                self.run_until_idle(&mut once(number));
            }
            return;
        }
        let limit = PATIENCE * usual_steps + LEAST_STEPS_FOR_ALL_CORES;
        let journals = speculation::run_ahead(self.device, self.launch, &blocks, limit);

        self.has_forgotten_stores = false;
        let mut replayed = 0;
        for (&number, journal) in blocks.iter().zip(journals) {
            match journal {
                Some(journal) if self.can_replay(&journal) => {
                    self.replay(number, &journal);
                    replayed += 1;
                }
                _ => self.run_until_idle(&mut once(number)),
            }
        }
        self.runs_ahead = 2 * replayed >= blocks.len() || self.has_forgotten_stores;
    }

    /// A block that would use up a budget must do so at its own instruction.
    fn can_replay(&self, journal: &Journal) -> bool {
        let device = &*self.device;
        let last_step = device.last_step.min(device.last_step_of_launch);
        device.steps + journal.steps + journal.registers.len() as u64 <= last_step
            && !self.has_forgotten_stores
            && speculation::still_holds(journal, device, self.launch)
    }

    fn replay(&mut self, number: u64, journal: &Journal) {
        self.make_room_in_history();
        let mut block = self.start(number);
        speculation::replay(journal, &mut block, self.device, self.launch);
        self.device.last_progress = self.device.steps;
        self.retire(block);
    }

    /// Runs the next of the `waiting` blocks, and as many more as it takes until none is running.
    fn run_until_idle(&mut self, waiting: &mut impl Iterator<Item = u64>) {
        let is_lockstep = self.device.settings.leniency == Leniency::Lockstep;
        let mut wanted = if is_lockstep { BLOCKS_IN_LOCKSTEP } else { 1 };
        let mut cycles = CycleDetector::default();
        loop {
            self.make_room_in_history();
            let room = self.launch.resident_blocks.max(1) - self.running.len() as u64;
            let started_before = self.started;
            for number in waiting.by_ref().take(wanted.min(room) as usize) {
                let block = self.start(number);
                self.running.push(block);
            }

            let running_before = self.running.len();
            let is_any_spinning = self.run_round();
            if self.running.is_empty() {
                return;
            }
            if self.running.len() < running_before {
                self.device.last_progress = self.device.steps;
            } else if is_any_spinning && self.started == started_before {
                self.check_for_deadlock();
                self.check_for_endless_rounds(&mut cycles);
            }
            wanted = if is_any_spinning {
                self.running.len() as u64
            } else {
                0
            };
        }
    }

    fn start(&mut self, number: u64) -> ResidentBlock<'a> {
        let launch = self.launch;
        let spare = self.spare.pop();
        let mut block = spare.unwrap_or_else(|| ResidentBlock::new(launch));
        block.start(number, launch, self.device);
        let steps = block.bytes_to_reset(launch) / BYTES_PER_STEP;
        self.device.charge(steps);
        self.started += 1;
        block
    }

    fn retire(&mut self, block: ResidentBlock<'a>) {
        self.device.coverage.run += 1;
        if let Some(progress) = &mut self.device.progress {
            progress.ended_blocks += 1;
        }
        if self.device.settings.samples {
            self.ended.push(block.state.number);
        }
        self.spare.push(block);
    }

    /// Forgets the launch's accesses so far, if the history is full. A race between one of them and
    /// a later one is then missed.
    fn make_room_in_history(&mut self) {
        if !self.device.is_history_full() {
            return;
        }
        self.device.memory.forget_accesses();
        self.device.history.rewind_work();
        self.has_forgotten_stores = true;

        let now = self.device.history.now();
        for block in self.running.iter_mut().chain(&mut self.spare) {
            block.forget_accesses(now);
        }
    }

    /// Fails if the running blocks have come back to a state that they had after an earlier round.
    fn check_for_endless_rounds(&mut self, cycles: &mut CycleDetector) {
        let blocks = self.launch.constants.shape.blocks();
        if self.started == blocks
            && self.device.is_stalled()
            && cycles.repeats((self.device.changes, &self.running))
        {
            self.running[0].fail_endless(self.device, self.launch);
        }
    }

    /// Gives each running block a turn, and returns whether any may be waiting for another.
    fn run_round(&mut self) -> bool {
        let mut is_any_spinning = false;
        // The newest is the likeliest to be what the others wait for.
        let is_newest_first = self.device.is_contrary;
        if is_newest_first {
            self.running.reverse();
        }
        let mut index = 0;
        while let Some(block) = self.running.get_mut(index) {
            let progress = block.run(self.device, self.launch);
            is_any_spinning |= progress == BlockProgress::Spinning;
            if progress != BlockProgress::Ended {
                index += 1;
                continue;
            }
            let block = self.running.remove(index);
            self.retire(block);
        }
        if is_newest_first {
            self.running.reverse();
        }
        is_any_spinning
    }

    /// Fails if the card is full of blocks that wait for one which cannot start.
    ///
    /// That is sure once a whole round has changed neither memory nor any waiting thread.
    fn check_for_deadlock(&mut self) {
        let blocks = self.launch.constants.shape.blocks();
        let resident = self.running.len() as u64;
        if self.started == blocks || resident < self.launch.resident_blocks {
            return;
        }
        let fingerprints = self.running.iter().map(ResidentBlock::fingerprint);
        let state = (self.device.changes, fingerprints.fold(0, u64::wrapping_add));
        if self.idle_state.replace(state) != Some(state) {
            return;
        }
        for block in &mut self.running {
            if let Some(found) = block.find_group(GroupState::Yielded) {
                let group = found.group.clone();
                let warp = found.warp.number;
                WarpExecutor::new(
                    self.device,
                    self.launch,
                    &mut block.state,
                    &mut block.warps[warp],
                )
                .fail_deadlock(&group, blocks, resident);
            }
        }
    }

    /// Whether the launch will plainly exceed the budget, by what its blocks have taken so far.
    fn will_not_fit(&self) -> bool {
        let is_fair_sample = self.spent() > self.device.settings.card.steps / FORESIGHT_DIVISOR;
        let left = self.device.last_step.saturating_sub(self.device.steps);
        is_fair_sample && self.foreseen_steps() > left + left / 4
    }

    /// What the blocks that have not started will take, if they are like the others.
    pub fn foreseen_steps(&self) -> u64 {
        let waiting = self.launch.constants.shape.blocks() - self.started;
        (self.spent() / self.started.max(1)).saturating_mul(waiting)
    }
}
