//! One block: its memory, its warps and its barriers.

use std::rc::Rc;

use super::Launch;
use super::calls::{CALL_STACK_BYTES, Frame};
use super::registers::{Registers, Taint};
use super::turn::Turn;
use crate::emulator::WARP;
use crate::emulator::device::Device;
use crate::emulator::memory::bytes::Bytes;
use crate::emulator::memory::races::Stamp;
use crate::emulator::memory::region::{NEVER_WRITTEN, Name, Region};
use crate::emulator::memory::windows;
use crate::emulator::program::specials::{OF_A_THREAD, SPECIALS};
use crate::emulator::program::{Barrier, Operation, Vote};

const BARRIERS: usize = 16;

pub struct Block {
    pub number: u64,
    /// The dynamic memory, and then each variable.
    pub shared: Vec<Region>,
    /// Each thread's stack in turn.
    pub local: Region,
    pub stack_bytes: usize,
    pub parameters: Region,
    pub started: Stamp,
    pub barrier: Stamp,
    pub acquired: Stamp,
    /// At each barrier, the threads that came and went on without waiting.
    pub arrived: [u64; BARRIERS],
}

pub struct Warp<'a> {
    pub number: usize,
    pub registers: Registers<'a>,
    pub groups: Vec<Group>,
    /// The lanes that exist, and those that have not exited.
    pub present: u32,
    pub alive: u32,
    pub met: Stamp,
    /// Looks at memory that another thread may change, since it last rested.
    pub polls: u32,
}

/// Threads of one warp that are at the same instruction of the same call.
#[derive(Clone)]
pub struct Group {
    pub lanes: u32,
    pub at: usize,
    /// `None` in the kernel itself.
    pub frame: Option<Rc<Frame>>,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// It seems to spin, so others go first.
    Resting,
    AtExchange,
    AtBarrier(usize),
}

/// Room for a block, which serves one after another.
pub struct Resident<'a> {
    block: Block,
    warps: Vec<Warp<'a>>,
}

pub fn barrier_number(value: u64) -> usize {
    value as usize % BARRIERS
}

impl<'a> Resident<'a> {
    pub fn new(launch: &Launch<'a>) -> Self {
        let (program, threads) = (
            launch.program,
            launch.block.iter().product::<u64>() as usize,
        );
        let dynamic = (
            program
                .dynamic_shared_names
                .first()
                .cloned()
                .unwrap_or_default(),
            launch.shared_bytes as usize,
        );
        let shared = [&dynamic]
            .into_iter()
            .chain(&program.shared)
            .enumerate()
            .map(|(at, (name, bytes))| {
                let name = match at {
                    0 => format!(
                        "`{name}`, the {bytes} bytes of shared memory that the launch asked for"
                    ),
                    _ => format!("`{name}` in shared memory"),
                };
                Region::uninitialised(
                    windows::SHARED + windows::shared_address(at),
                    *bytes,
                    Name::Given(name),
                )
            });
        let frames: usize = program
            .routines
            .iter()
            .map(|routine| {
                routine
                    .frame_bytes
                    .next_multiple_of(windows::FRAME_ALIGNMENT)
            })
            .sum();
        let stack_bytes = frames
            + if program.routines.len() > 1 {
                CALL_STACK_BYTES
            } else {
                0
            };
        let local = Region::uninitialised(
            windows::LOCAL,
            threads * stack_bytes,
            Name::Given("its local variables".into()),
        );
        let mut values = Bytes::zeroed(launch.parameters.len());
        values.copy_from_slice(&launch.parameters);
        let parameters = Region::initialised(
            windows::PARAMETERS,
            values,
            Name::Given("its parameters".into()),
        );
        let block = Block {
            number: 0,
            shared: shared.collect(),
            local: Region {
                shadow: None,
                ..local
            },
            stack_bytes,
            parameters: Region {
                shadow: None,
                ..parameters
            },
            started: 0,
            barrier: 0,
            acquired: 0,
            arrived: [0; BARRIERS],
        };
        let warp = |number: usize| {
            let (mut registers, first) = (Registers::new(program), number * WARP);
            for (slot, (_, value)) in SPECIALS[..OF_A_THREAD]
                .iter()
                .enumerate()
                .filter(|(slot, _)| program.is_read[*slot])
            {
                registers.set(
                    slot,
                    u32::MAX,
                    &std::array::from_fn(|lane| value(launch, (first + lane) as u64)),
                    Taint::default(),
                );
            }
            let present = u32::MAX >> (first + WARP).saturating_sub(threads);
            Warp {
                number,
                registers,
                groups: Vec::new(),
                present,
                alive: 0,
                met: 0,
                polls: 0,
            }
        };
        Self {
            block,
            warps: (0..threads.div_ceil(WARP)).map(warp).collect(),
        }
    }

    pub fn start(&mut self, number: u64, launch: &Launch, now: Stamp) {
        let (block, program, kernel) =
            (&mut self.block, launch.program, &launch.program.routines[0]);
        (block.number, block.started, block.barrier, block.acquired) = (number, now, now, 0);
        block.arrived.fill(0);
        block
            .shared
            .iter_mut()
            .for_each(|region| region.mark(0, region.data.len(), NEVER_WRITTEN));
        for stack in (0..block.local.data.len()).step_by(block.stack_bytes.max(1)) {
            block.local.mark(stack, kernel.frame_bytes, NEVER_WRITTEN);
        }
        for warp in &mut self.warps {
            warp.registers.unset_all();
            warp.registers.fill(kernel.registers.start, u32::MAX, 0);
            for slot in (OF_A_THREAD..SPECIALS.len()).filter(|&slot| program.is_read[slot]) {
                warp.registers
                    .fill(slot, u32::MAX, SPECIALS[slot].1(launch, number));
            }
            (warp.alive, warp.polls) = (warp.present, 0);
            warp.groups.push(Group {
                lanes: warp.present,
                at: kernel.start,
                frame: None,
                state: State::Ready,
            });
        }
    }

    /// What `start` marks as never written.
    pub fn bytes(&self, launch: &Launch) -> u64 {
        let locals = launch.program.routines[0].frame_bytes * self.warps.len() * WARP;
        locals as u64 + launch.program.static_shared_bytes + launch.shared_bytes
    }

    /// Whether it came to its end. If not, it spins.
    pub fn run(&mut self, device: &mut Device, launch: &Launch<'a>) -> bool {
        loop {
            self.warps
                .iter_mut()
                .for_each(|warp| Turn::new(device, launch, &mut self.block, warp).run());
            let released = (0..BARRIERS).any(|number| self.release(number, device, launch));
            let Some((warp, first)) = self.groups().next() else {
                return true;
            };
            if self
                .groups()
                .any(|(_, group)| group.state == State::Resting)
            {
                return false;
            }
            if !released {
                let at_exchange = self
                    .groups()
                    .find(|(_, group)| group.state == State::AtExchange);
                let (warp, group) = at_exchange.unwrap_or((warp, first));
                self.report_absence(warp, group.clone(), device, launch);
            }
        }
    }

    fn groups(&self) -> impl Iterator<Item = (usize, &Group)> {
        self.warps
            .iter()
            .flat_map(|warp| warp.groups.iter().map(|group| (warp.number, group)))
    }

    /// Threads wait for others that are elsewhere.
    fn report_absence(
        &mut self,
        warp: usize,
        waiting: Group,
        device: &mut Device,
        launch: &Launch<'a>,
    ) -> ! {
        let could_be_awaited = |other: usize| other == warp || waiting.state != State::AtExchange;
        let absent = self
            .groups()
            .find(|&(other, group)| group.at != waiting.at && could_be_awaited(other));
        let absent = absent.map(|(other, group)| (other, group.clone()));
        Turn::new(device, launch, &mut self.block, &mut self.warps[warp])
            .never_joined(&waiting, absent)
    }

    /// Lets the threads at a barrier go on, if all that it waits for have come.
    fn release(&mut self, number: usize, device: &mut Device, launch: &Launch<'a>) -> bool {
        let waits = |group: &Group| group.state == State::AtBarrier(number);
        let barrier_of = |group: &Group| match &launch.program.code[group.at].operation {
            Operation::Barrier(barrier) => Some::<&Barrier>(barrier),
            _ => None,
        };
        let Some((warp, first)) = self.groups().find(|(_, group)| waits(group)) else {
            return false;
        };
        let (first, Some(barrier)) = (first.clone(), barrier_of(first)) else {
            return false;
        };
        let whole_warps = self
            .warps
            .iter()
            .filter(|warp| warp.alive != 0 && warp.groups.iter().all(waits))
            .count();
        let wanted = barrier.threads.map(|slot| {
            self.warps[warp].registers.row(slot)[first.lanes.trailing_zeros() as usize]
        });
        let are_enough = wanted.is_some_and(|wanted| {
            (whole_warps * WARP) as u64 + self.block.arrived[number] >= wanted & 0xffff
        });
        if !are_enough && !self.groups().all(|(_, group)| waits(group)) {
            return false;
        }
        if wanted.is_none() && barrier.aligned {
            if self.groups().any(|(_, group)| group.at != first.at) {
                self.report_absence(warp, first, device, launch);
            }
            let exited = self.warps.iter().find(|warp| warp.alive != warp.present);
            if let Some(thread) = exited.map(|warp| {
                warp.number * WARP + (warp.present ^ warp.alive).trailing_zeros() as usize
            }) {
                Turn::new(device, launch, &mut self.block, &mut self.warps[warp])
                    .left_before(&first, thread);
            }
        }
        let (mut ayes, mut voters, mut taint) = (0, 0, Taint::default());
        for (warp, group) in self
            .groups()
            .filter(|(_, group)| barrier.vote.is_some() && waits(group))
        {
            if let Some((_, _, predicate)) = barrier_of(group).and_then(|barrier| barrier.vote) {
                ayes += (self.warps[warp].registers.truth(predicate) & group.lanes).count_ones();
                voters += group.lanes.count_ones();
                taint = taint.or(self.warps[warp]
                    .registers
                    .taint(predicate)
                    .spread(group.lanes, u32::MAX));
            }
        }
        for Warp {
            groups, registers, ..
        } in &mut self.warps
        {
            for group in groups.iter_mut().filter(|group| waits(group)) {
                if let Some((vote, to, _)) = barrier_of(group).and_then(|barrier| barrier.vote) {
                    let result = match vote {
                        Vote::All => (ayes == voters).into(),
                        Vote::Any => (ayes > 0).into(),
                        _ => ayes.into(),
                    };
                    registers.set(to, group.lanes, &[result; WARP], taint);
                }
                (group.at, group.state) = (group.at + 1, State::Ready);
            }
        }
        (self.block.barrier, self.block.arrived[number]) = (device.history.now(), 0);
        true
    }
}
