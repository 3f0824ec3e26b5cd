//! The interpreter's main loop, which runs a warp until its threads have exited or must wait.
//!
//! Threads that are at the same instruction form a group and run together. A branch splits a group.
//! The group that is furthest behind runs next, until it catches up with another, and they merge.

use std::cmp::Reverse;

use super::block::barrier_number;
use super::executor::WarpExecutor;
use super::registers::Scratch;
use super::warp::{GroupState, LaneGroup};
use crate::array::vectorised;
use crate::emulator::lanes::{ALL_LANES, LaneMask, first_lane, lanes_where};
use crate::emulator::memory::windows;
use crate::emulator::program::{CollectiveKind, Instruction, Operation, RegisterId};
use crate::emulator::settings::Leniency;
use crate::outcome::faults::emulator::EmulatorFault;

/// A warp that has polled memory more often than this yields at the end of its loop.
const POLLS_BEFORE_YIELDING: u32 = 32;
/// The clock counts this for each step, which is roughly what dependent instructions take.
const CYCLES_PER_STEP: u64 = 16;

/// How far a group has come. The least runs first: that in the deepest call, at the lowest rank.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct GroupPosition {
    depth: Reverse<usize>,
    rank: u32,
}

/// Threads that have the same value in a register.
pub struct LanesWithValue {
    pub value: u64,
    pub lanes: LaneMask,
}

impl<'a> WarpExecutor<'_, 'a> {
    /// Runs the warp until each of its threads has exited, must wait, or has yielded.
    pub fn run(mut self) {
        for group in &mut self.warp.groups {
            if group.state == GroupState::Yielded {
                group.state = GroupState::Ready;
            }
        }
        let mut scratch = self.block.scratch.take().unwrap_or_default();
        vectorised(
            #[inline(always)]
            || {
                while let Some(group) = self.take_hindmost_group() {
                    let catch_up_rank = self.catch_up_rank(&group);
                    self.run_group(group, catch_up_rank, &mut scratch);
                    if self.is_turn_over {
                        break;
                    }
                    if self.warp.has_group_in(GroupState::AtCollective) {
                        self.complete_collectives();
                    }
                }
            },
        );
        self.block.scratch = Some(scratch);
    }

    /// The position of the ready group that is furthest behind, and its index.
    #[inline]
    fn hindmost(&self) -> Option<(GroupPosition, usize)> {
        let groups = self.warp.groups.iter().enumerate();
        let ready = groups.filter(|(_, group)| group.state == GroupState::Ready);
        let positions = ready.map(|(index, group)| {
            let depth = Reverse(group.depth());
            let rank = self.launch.program.code[group.pc].rank;
            (GroupPosition { depth, rank }, index)
        });
        positions.min()
    }

    /// Takes the ready threads that are furthest behind out of the warp's groups, as one group.
    fn take_hindmost_group(&mut self) -> Option<LaneGroup> {
        let (_, index) = self.hindmost()?;
        let mut chosen = self.warp.groups.swap_remove(index);
        self.warp.groups.retain(|other| {
            let merges = other.can_merge_with(&chosen);
            if merges {
                chosen.lanes |= other.lanes;
            }
            !merges
        });
        Some(chosen)
    }

    /// The rank at which `group` has caught up with the next ready group, if it ever does.
    fn catch_up_rank(&self, group: &LaneGroup) -> u32 {
        match self.hindmost() {
            Some((next, _)) if next.depth == Reverse(group.depth()) => next.rank,
            _ => u32::MAX,
        }
    }

    /// Runs a group until it splits, must wait, or reaches `catch_up_rank`. Its threads are then
    /// back among the warp's groups, unless they have exited.
    #[inline(always)]
    fn run_group(&mut self, mut group: LaneGroup, catch_up_rank: u32, scratch: &mut Scratch) {
        let program = self.launch.program;
        self.stack_top = match &group.frame {
            Some(frame) => frame.bytes.end,
            None => program.kernel().frame_bytes,
        };
        loop {
            let instruction = &program.code[group.pc];
            self.pc = group.pc;
            self.site = instruction.site;
            if self.needs_care {
                self.take_care(&instruction.operation, group.lanes);
                if self.is_turn_over {
                    return self.warp.groups.push(group);
                }
            }
            self.device.steps += 1;
            if self.device.steps > self.device.next_budget_check {
                self.check_budget(group.lanes);
            }

            let active = self.apply_guard(instruction, group.lanes);
            let mut next_pc = group.pc + 1;
            match &instruction.operation {
                _ if active == 0 => {}
                Operation::Compute(compute) => {
                    self.warp.registers.compute(compute, active, scratch)
                }
                Operation::Load {
                    address,
                    destinations,
                } => {
                    let loaded = self.load_quickly(address, destinations, active, scratch);
                    if loaded.is_none() {
                        self.load_registers(address, destinations, active);
                    }
                }
                Operation::Store { address, sources } => {
                    self.store_registers(address, sources, active);
                }
                &Operation::Branch(target) => {
                    // A loop may close by falling into its head, but it must jump up the text too.
                    let is_loop = program.code[target].rank <= instruction.rank
                        || (target <= group.pc && active == group.lanes);
                    if is_loop && self.warp.polls > POLLS_BEFORE_YIELDING {
                        self.warp.polls = 0;
                        return self.split(&group, active, target, GroupState::Yielded);
                    }
                    if active != group.lanes {
                        return self.split(&group, active, target, GroupState::Ready);
                    }
                    next_pc = target;
                }
                Operation::Switch { index, targets } => {
                    return self.switch(&group, *index, targets);
                }
                Operation::Call(call) => return self.call(&group, call),
                Operation::Return if group.frame.is_some() => return self.return_to_caller(&group),
                Operation::Return | Operation::Exit => {
                    self.warp.alive &= !active;
                    return;
                }
                // A whole warp has nobody to wait for, as is usual before a matrix instruction.
                Operation::Collective(collective)
                    if collective.kind == CollectiveKind::Sync && active == ALL_LANES =>
                {
                    self.warp.last_sync = self.device.history.now();
                }
                Operation::Collective(_) => {
                    let state = GroupState::AtCollective;
                    return self.warp.queue(&group, active, group.pc, state);
                }
                Operation::Barrier(barrier) => {
                    let operand = self.warp.registers.values(barrier.number)[first_lane(active)];
                    let number = barrier_number(operand);
                    if barrier.waits {
                        let state = GroupState::AtBarrier(number);
                        return self.warp.queue(&group, active, group.pc, state);
                    }
                    self.block.arrived[number] += u64::from(active.count_ones());
                }
                rare => self.run_rare_operation(rare, active),
            }

            group.pc = next_pc;
            if program.code[next_pc].rank >= catch_up_rank {
                return self.warp.groups.push(group);
            }
        }
    }

    /// Does what is due before `lanes` run an operation, where the warp needs care.
    #[cold]
    fn take_care(&mut self, operation: &Operation, lanes: LaneMask) {
        self.join_control_taints(lanes);
        if self.device.is_history_full() {
            self.is_turn_over = true;
            return;
        }
        if self.device.settings.leniency != Leniency::Lockstep {
            self.needs_care = !self.warp.control_taints.is_empty();
            return;
        }
        let address = match operation {
            Operation::Load { address, .. } | Operation::Store { address, .. } => address,
            Operation::Atomic(atomic) => &atomic.address,
            _ => return,
        };
        if matches!(address.window, windows::GLOBAL | windows::SHARED) {
            self.is_turn_over = self.has_accessed;
            self.has_accessed = true;
        }
    }

    /// Finds which of a group's `lanes` run an instruction.
    #[inline(always)]
    fn apply_guard(&mut self, instruction: &Instruction, lanes: LaneMask) -> LaneMask {
        let Some(guard) = instruction.guard else {
            return lanes;
        };
        let taint = self.warp.registers.taint(guard.predicate).within(lanes);
        if !taint.is_clean() {
            self.branch_on_taint(taint);
        }
        lanes
            & self
                .warp
                .registers
                .lanes_with(guard.predicate, guard.runs_if)
    }

    /// Runs an operation that is kept out of the main loop, so that the loop stays small.
    #[inline(never)]
    fn run_rare_operation(&mut self, operation: &'a Operation, active: LaneMask) {
        match operation {
            Operation::Atomic(atomic) => self.atomic(atomic, active),
            Operation::AsyncCopy(copy) => self.async_copy(copy, active),
            &Operation::Fence(scope) => self.fence(scope),
            Operation::Matrix(matrix) => self.matrix(matrix, active),
            Operation::Texture(texture) => self.texture(texture, active),
            &Operation::ActiveMask(destination) => {
                self.warp.registers.fill(destination, active, active.into());
            }
            &Operation::Clock(destination) => {
                self.device.changes += 1;
                let cycles = self.device.steps * CYCLES_PER_STEP;
                self.warp.registers.fill(destination, active, cycles);
            }
            Operation::Sleep => self.warp.polls += POLLS_BEFORE_YIELDING,
            Operation::Trap => {
                self.blame_control_taint(first_lane(active));
                let thread = self.first_thread(active);
                self.fail(EmulatorFault::Trap { thread });
            }
            Operation::Unsupported(feature) => {
                self.fail(EmulatorFault::Unsupported((**feature).clone()));
            }
            _ => unreachable!("the main loop runs all other operations"),
        }
    }

    /// Sends the lanes `taken` of a group to `target`, and its others to the next instruction.
    #[inline]
    fn split(&mut self, group: &LaneGroup, taken: LaneMask, target: usize, state: GroupState) {
        let others = group.lanes & !taken;
        self.warp.queue(group, taken, target, state);
        self.warp
            .queue(group, others, group.pc + 1, GroupState::Ready);
    }

    fn switch(&mut self, group: &LaneGroup, index: RegisterId, targets: &[usize]) {
        for LanesWithValue { value, lanes } in self.branch_on(index, u32::MAX.into(), group.lanes) {
            let Some(&target) = targets.get(value as usize) else {
                self.fail_bad_jump(lanes);
            };
            self.warp.queue(group, lanes, target, GroupState::Ready);
        }
    }

    /// Sorts the active lanes by the bits `mask` of a register that decides where they go.
    pub fn branch_on(
        &mut self,
        register: RegisterId,
        mask: u64,
        active: LaneMask,
    ) -> Vec<LanesWithValue> {
        let taint = self.warp.registers.taint(register).within(active);
        if !taint.is_clean() {
            self.branch_on_taint(taint);
        }
        let values = self.warp.registers.values(register);
        let mut sorted = Vec::new();
        let mut remaining = active;
        while remaining != 0 {
            let value = values[first_lane(remaining)] & mask;
            let lanes = lanes_where(values, |other| other & mask == value) & active;
            sorted.push(LanesWithValue { value, lanes });
            remaining &= !lanes;
        }
        sorted
    }
}
