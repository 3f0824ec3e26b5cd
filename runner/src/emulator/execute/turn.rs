//! A warp's turn: it runs until each of its threads has exited or must wait.

use std::cmp::Reverse;
use std::rc::Rc;

use super::Launch;
use super::block::{Block, Group, State, Warp, barrier_number};
use super::registers::Taint;
use crate::array::vectorised;
use crate::emulator::device::Device;
use crate::emulator::program::{Instruction, Operation, Slot};
use crate::emulator::sites::SiteId;
use crate::emulator::{WARP, findings, lanes, mask_of};
use crate::outcome::{Finding, Kind};

const POLLS_BEFORE_A_REST: u32 = 32;
/// Roughly what one warp's dependent instructions take.
const CYCLES_IN_A_STEP: u64 = 16;

pub struct Turn<'t, 'a> {
    pub device: &'t mut Device,
    pub launch: &'t Launch<'a>,
    pub block: &'t mut Block,
    pub warp: &'t mut Warp<'a>,
    /// Of the instruction that now runs.
    pub site: SiteId,
    /// Where the running function's frame ends.
    pub stack_top: usize,
}

impl<'t, 'a> Turn<'t, 'a> {
    pub fn new(
        device: &'t mut Device,
        launch: &'t Launch<'a>,
        block: &'t mut Block,
        warp: &'t mut Warp<'a>,
    ) -> Self {
        Self {
            device,
            launch,
            block,
            warp,
            site: SiteId::default(),
            stack_top: 0,
        }
    }

    pub fn run(mut self) {
        self.warp
            .groups
            .iter_mut()
            .filter(|group| group.state == State::Resting)
            .for_each(|group| group.state = State::Ready);
        vectorised(
            #[inline(always)]
            || {
                while let Some((group, limit)) = self.next_group() {
                    self.run_group(group, limit);
                    if self
                        .warp
                        .groups
                        .iter()
                        .any(|group| group.state == State::AtExchange)
                    {
                        self.settle_exchanges();
                    }
                }
            },
        );
    }

    /// The ready threads that are furthest behind, and the rank at which they catch up with others.
    fn next_group(&mut self) -> Option<(Group, u32)> {
        let (groups, code) = (&mut self.warp.groups, &self.launch.program.code);
        let order = |group: &Group| {
            let depth = group.frame.as_ref().map_or(0, |frame| frame.depth);
            (group.state == State::Ready).then_some((Reverse(depth), code[group.at].rank))
        };
        let ((depth, _), first) = groups
            .iter()
            .enumerate()
            .filter_map(|(at, group)| Some((order(group)?, at)))
            .min()?;
        let mut chosen = groups.swap_remove(first);
        let place = |group: &Group| (group.state, group.at, group.frame.as_ref().map(Rc::as_ptr));
        let here = place(&chosen);
        groups
            .extract_if(.., |other| place(other) == here)
            .for_each(|other| chosen.lanes |= other.lanes);
        let next = groups
            .iter()
            .filter_map(order)
            .min()
            .filter(|next| next.0 == depth);
        Some((chosen, next.map_or(u32::MAX, |next| next.1)))
    }

    /// Puts the threads back among the warp's groups, unless they exit.
    #[inline(always)]
    fn run_group(&mut self, mut group: Group, limit: u32) {
        let program = self.launch.program;
        self.stack_top = group
            .frame
            .as_ref()
            .map_or(program.routines[0].frame_bytes, |frame| frame.top);
        let mut result = [0; WARP];
        loop {
            let Instruction {
                operation,
                guard,
                site,
                ..
            } = &program.code[group.at];
            self.site = *site;
            self.device.steps += 1;
            if self.device.steps > self.device.next_look {
                self.mind_the_budget(group.lanes);
            }
            let (mut active, mut guard_taint, mut next) =
                (group.lanes, Taint::default(), group.at + 1);
            if let Some((predicate, wanted)) = *guard {
                let truth = self.warp.registers.truth(predicate);
                guard_taint = self.warp.registers.taint(predicate).within(active);
                active &= if wanted { truth } else { !truth };
                if guard_taint.lanes != 0 && !matches!(operation, Operation::Compute { .. }) {
                    self.branches_on(guard_taint);
                }
            }
            match operation {
                _ if active == 0 => {}
                Operation::Compute {
                    to,
                    from,
                    flow,
                    apply,
                } => {
                    let registers = &mut self.warp.registers;
                    let rows = [
                        registers.row(from[0]),
                        registers.row(from[1]),
                        registers.row(from[2]),
                        registers.row(from[3]),
                    ];
                    apply(rows, active, &mut result);
                    registers.set(
                        *to,
                        active,
                        &result,
                        registers.flow(*flow, *from, active).or(guard_taint),
                    );
                }
                Operation::Load { at, to } => self.load_registers(at, to, active),
                Operation::Store { at, from } => self.store_registers(at, from, active),
                &Operation::Branch(target) => {
                    let is_loop = program.code[target].rank <= program.code[group.at].rank;
                    let rests = is_loop && self.warp.polls > POLLS_BEFORE_A_REST;
                    if rests || active != group.lanes {
                        self.warp.polls = if rests { 0 } else { self.warp.polls };
                        self.queue(
                            &group,
                            active,
                            target,
                            if rests { State::Resting } else { State::Ready },
                        );
                        return self.queue(&group, group.lanes & !active, next, State::Ready);
                    }
                    next = target;
                }
                Operation::Switch { index, targets } => {
                    return self.switch(&group, *index, targets);
                }
                Operation::Call(call) => return self.call(&group, call),
                Operation::Return if group.frame.is_some() => return self.leave(&group),
                Operation::Return | Operation::Exit => return self.warp.alive &= !active,
                Operation::Exchange(_) => {
                    return self.queue(&group, active, group.at, State::AtExchange);
                }
                Operation::Barrier(barrier) => {
                    let number = barrier_number(
                        self.warp.registers.row(barrier.number)[active.trailing_zeros() as usize],
                    );
                    if barrier.waits {
                        return self.queue(&group, active, group.at, State::AtBarrier(number));
                    }
                    self.block.arrived[number] += u64::from(active.count_ones());
                }
                rare => self.run_rare(rare, active),
            }
            group.at = next;
            if program.code[next].rank >= limit {
                return self.warp.groups.push(group);
            }
        }
    }

    #[inline(never)]
    fn run_rare(&mut self, operation: &Operation, active: u32) {
        match operation {
            Operation::Atomic(atomic) => self.atomic(atomic, active),
            &Operation::Fence(release) => self
                .device
                .history
                .release(self.block.number as u32, release),
            Operation::Matrix(matrix) => self.matrix(matrix, active),
            &Operation::ActiveLanes(to) => self.warp.registers.fill(to, active, active.into()),
            &Operation::Clock(to) => {
                self.warp
                    .registers
                    .fill(to, active, self.device.steps * CYCLES_IN_A_STEP)
            }
            Operation::Sleep => self.warp.polls += POLLS_BEFORE_A_REST,
            Operation::Lacking(what) => self.device.fault(findings::lacking(what).at(self.place())),
            _ => {
                let trapped = Finding::new(
                    Kind::Crash,
                    format!("`{}` ran into a trap", self.launch.name),
                );
                self.fail(
                    active,
                    trapped.help("find which check on this line fails; `grid.sync()` needs a cooperative launch"),
                )
            }
        }
    }

    pub fn queue(&mut self, from: &Group, lanes: u32, at: usize, state: State) {
        if lanes != 0 {
            self.warp.groups.push(Group {
                lanes,
                at,
                frame: from.frame.clone(),
                state,
            });
        }
    }

    /// Each value that `slot` has in these lanes, and the lanes that have it.
    pub fn cases(&mut self, slot: Slot, mask: u64, active: u32) -> Vec<(u64, u32)> {
        let taint = self.warp.registers.taint(slot).within(active);
        if taint.lanes != 0 {
            self.branches_on(taint);
        }
        let row = self.warp.registers.row(slot);
        let case = |lane: usize| {
            (
                row[lane] & mask,
                mask_of(row, |other| (other ^ row[lane]) & mask == 0) & active,
            )
        };
        lanes(active)
            .filter_map(|lane| {
                Some(case(lane)).filter(|(_, same)| same.trailing_zeros() == lane as u32)
            })
            .collect()
    }

    fn switch(&mut self, group: &Group, index: Slot, targets: &[usize]) {
        for (index, lanes) in self.cases(index, u32::MAX.into(), group.lanes) {
            let target = targets
                .get(index as usize)
                .unwrap_or_else(|| self.jumps_astray(lanes));
            self.queue(group, lanes, *target, State::Ready);
        }
    }
}
