//! Calls between device functions, and to those that the driver supplies.

use std::ops::Range;
use std::rc::Rc;

use super::block::{Group, State};
use super::registers::Taint;
use super::turn::Turn;
use crate::emulator::memory::region::{INITIALISED, NEVER_WRITTEN, Name};
use crate::emulator::memory::{Home, windows};
use crate::emulator::program::{Call, Callee};
use crate::emulator::{Row, WARP, lanes};
use crate::outcome::{Finding, Kind};

/// For recursion, beyond one frame of each function. PTX's frames are larger than a GPU's, which get 1 KiB.
pub const CALL_STACK_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 1024;

pub struct Frame {
    caller: Option<Rc<Frame>>,
    pub depth: usize,
    routine: usize,
    return_to: usize,
    /// In the thread's stack.
    base: usize,
    pub top: usize,
    result: Range<usize>,
    /// The function's registers, if it was already running.
    saved: Vec<(Row, Taint)>,
}

impl Turn<'_, '_> {
    pub fn call(&mut self, group: &Group, call: &Call) {
        match call.callee {
            Callee::Routine(routine) => self.enter(group, group.lanes, routine, call),
            Callee::Pointer(pointer) => {
                for (address, lanes) in self.cases(pointer, u64::MAX, group.lanes) {
                    let routine = self
                        .launch
                        .program
                        .routines
                        .iter()
                        .rposition(|routine| routine.address == address);
                    self.enter(
                        group,
                        lanes,
                        routine
                            .filter(|&routine| routine > 0)
                            .unwrap_or_else(|| self.jumps_astray(lanes)),
                        call,
                    );
                }
            }
            _ => {
                lanes(group.lanes).for_each(|lane| self.call_driver(group, lane, call));
                self.queue(group, group.lanes, group.at + 1, State::Ready);
            }
        }
    }

    fn stack(&self, lane: usize) -> usize {
        (self.warp.number * WARP + lane) * self.block.stack_bytes
    }

    fn copy_on_stack(
        &mut self,
        active: u32,
        (from_base, from): (usize, &Range<usize>),
        (to_base, to): (usize, &Range<usize>),
    ) {
        for lane in lanes(active) {
            let (stack, local) = (self.stack(lane), &mut self.block.local);
            let start = stack + from_base + from.start;
            for bytes in [&mut local.data].into_iter().chain(&mut local.states) {
                bytes.copy_within(
                    start..start + from.len().min(to.len()),
                    stack + to_base + to.start,
                );
            }
        }
    }

    fn enter(&mut self, group: &Group, active: u32, number: usize, call: &Call) {
        let (routine, caller) = (&self.launch.program.routines[number], group.frame.clone());
        let (caller_base, depth) = caller
            .as_ref()
            .map_or((0, 1), |caller| (caller.base, caller.depth + 1));
        let base = self.stack_top.next_multiple_of(windows::FRAME_ALIGNMENT);
        let top = base + routine.frame_bytes;
        if top > self.block.stack_bytes || depth > MAX_DEPTH {
            let finding = Finding::new(
                Kind::Crash,
                format!(
                    "`{}` overflows its stack, {depth} calls deep",
                    self.launch.name
                ),
            );
            self.fail(
                active,
                finding.help("see that the recursion ends, or turn it into a loop: a thread's stack is small"),
            );
        }
        for lane in lanes(active) {
            self.block
                .local
                .mark(self.stack(lane) + base, routine.frame_bytes, NEVER_WRITTEN);
        }
        for (argument, parameter) in call.arguments.iter().zip(&routine.parameters) {
            self.copy_on_stack(active, (caller_base, argument), (base, parameter));
        }
        let mut callers = std::iter::successors(caller.as_deref(), |frame| frame.caller.as_deref());
        let (registers, recurs) = (
            &mut self.warp.registers,
            callers.any(|frame| frame.routine == number),
        );
        let saved = routine
            .registers
            .clone()
            .filter(|_| recurs)
            .map(|slot| (*registers.row(slot), registers.taint(slot)))
            .collect();
        registers.fill(routine.registers.start, active, base as u64);
        let frame = Frame {
            caller,
            depth,
            routine: number,
            return_to: group.at + 1,
            base,
            top,
            result: call.result.clone(),
            saved,
        };
        self.warp.groups.push(Group {
            lanes: active,
            at: routine.start,
            frame: Some(frame.into()),
            state: State::Ready,
        });
    }

    pub fn leave(&mut self, group: &Group) {
        let Some(frame) = &group.frame else { return };
        let (routine, caller_base) = (
            &self.launch.program.routines[frame.routine],
            frame.caller.as_ref().map_or(0, |caller| caller.base),
        );
        self.copy_on_stack(
            group.lanes,
            (frame.base, &routine.result),
            (caller_base, &frame.result),
        );
        for (slot, (values, taint)) in routine.registers.clone().zip(&frame.saved) {
            self.warp.registers.set(slot, group.lanes, values, *taint);
        }
        self.warp.groups.push(Group {
            lanes: group.lanes,
            at: frame.return_to,
            frame: frame.caller.clone(),
            state: State::Ready,
        });
    }

    fn call_driver(&mut self, group: &Group, lane: usize, call: &Call) {
        let frame = self.stack(lane) + group.frame.as_ref().map_or(0, |frame| frame.base);
        let [first, second] = [0, 1].map(|at| {
            call.arguments.get(at).map_or(0, |argument| {
                self.block
                    .local
                    .read(frame + argument.start, argument.len().min(8))
                    .0
            })
        });
        self.device.steps += 100;
        let result = match call.callee {
            Callee::Printf => self.printf(lane, first, second),
            Callee::Malloc => {
                let name = Name::Given(format!("the memory from malloc in `{}`", self.launch.name));
                self.device
                    .memory
                    .allocate(Home::Device, first, name)
                    .map_or(0, |region| region.start)
            }
            Callee::Free => {
                self.device.memory.release(first, self.launch.trace);
                0
            }
            _ => {
                let condition = self.string(lane, first);
                let message = format!(
                    "an assertion in `{}` failed: {}",
                    self.launch.name,
                    condition.to_string_lossy()
                );
                self.fail(
                    1 << lane,
                    Finding::new(Kind::Crash, message)
                        .help("find why it does not hold at these sizes"),
                )
            }
        };
        self.block.local.write(
            frame + call.result.start,
            call.result.len().min(8),
            result,
            INITIALISED,
        );
    }
}
