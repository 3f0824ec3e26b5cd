//! Shuffles, votes and the like, at which the lanes that a mask names wait for each other.

use super::block::State;
use super::registers::Taint;
use super::turn::Turn;
use crate::emulator::memory::origins::Source;
use crate::emulator::program::{Exchange, Operation, Purpose, Shuffle, Vote};
use crate::emulator::{Row, WARP, lanes, mask_of};

/// What the lanes that wait for one purpose have brought, though from different instructions.
#[derive(Default)]
struct Meeting {
    arrived: u32,
    members: [u32; WARP],
    operands: [Row; 3],
    /// Of the value, and of the operands that choose a lane.
    value_taint: Taint,
    choice_taint: Taint,
}

impl<'a> Turn<'_, 'a> {
    fn exchange_of(&self, group: usize) -> Option<&'a Exchange> {
        let group = self
            .warp
            .groups
            .get(group)
            .filter(|group| group.state == State::AtExchange)?;
        if let Operation::Exchange(exchange) = &self.launch.program.code[group.at].operation {
            Some(exchange)
        } else {
            None
        }
    }

    pub fn settle_exchanges(&mut self) {
        for group in 0..self.warp.groups.len() {
            if let Some(exchange) = self.exchange_of(group) {
                self.site = self.launch.program.code[self.warp.groups[group].at].site;
                self.settle(exchange.purpose);
            }
        }
        self.warp.groups.retain(|group| group.lanes != 0);
    }

    fn settle(&mut self, purpose: Purpose) {
        let waiting = |turn: &Self, group| {
            turn.exchange_of(group)
                .filter(|exchange| exchange.purpose == purpose)
        };
        let mut meeting = Meeting::default();
        for (group, exchange) in
            (0..self.warp.groups.len()).filter_map(|group| Some((group, waiting(self, group)?)))
        {
            let (registers, here) = (&self.warp.registers, self.warp.groups[group].lanes);
            let (members, operands) = (
                registers.row(exchange.members),
                exchange.from.map(|slot| registers.row(slot)),
            );
            for lane in lanes(here) {
                meeting.members[lane] = members[lane] as u32 & self.warp.alive | 1 << lane;
                (0..3).for_each(|at| meeting.operands[at][lane] = operands[at][lane]);
            }
            meeting.arrived |= here;
            meeting.value_taint = meeting
                .value_taint
                .or(registers.taint(exchange.from[0]).within(here));
            meeting.choice_taint = meeting
                .choice_taint
                .or(registers.taint(exchange.from[1]).within(here));
        }
        let is_complete = |&lane: &usize| meeting.members[lane] & !meeting.arrived == 0;
        let ready = lanes(meeting.arrived)
            .filter(is_complete)
            .fold(0u32, |ready, lane| ready | 1 << lane);
        if ready == 0 {
            return;
        }
        let distance = meeting.operands[1][ready.trailing_zeros() as usize] as u32;
        if distance >= WARP as u32
            && matches!(purpose, Purpose::Shuffle(mode) if mode != Shuffle::Index)
        {
            self.shuffled_too_far(distance);
        }
        let ([mut values, mut predicates], mut taint) = ([[0; WARP]; 2], meeting.choice_taint);
        for lane in lanes(ready) {
            let from;
            (values[lane], predicates[lane], from) = meeting.answer(purpose, lane);
            taint = taint.or(meeting.value_taint.spread(from, 1 << lane));
            if from & !meeting.arrived != 0 {
                let origin = self.new_origin(
                    0,
                    1 << lane,
                    Source::AbsentLane(from.trailing_zeros() as usize),
                );
                taint = taint.or(Taint {
                    lanes: 1 << lane,
                    origin,
                });
            }
        }
        for at in 0..self.warp.groups.len() {
            let Some(exchange) = waiting(self, at) else {
                continue;
            };
            let group = self.warp.groups[at].clone();
            self.warp
                .registers
                .set(exchange.to[0], group.lanes & ready, &values, taint);
            self.warp.registers.set(
                exchange.to[1],
                group.lanes & ready,
                &predicates,
                meeting.choice_taint,
            );
            self.warp.groups[at].lanes &= !ready;
            self.queue(&group, group.lanes & ready, group.at + 1, State::Ready);
        }
        self.warp.met = self.device.history.now();
    }
}

impl Meeting {
    /// A lane's value and predicate, and the lanes that the value comes from.
    #[inline(always)]
    fn answer(&self, purpose: Purpose, lane: usize) -> (u64, u64, u32) {
        let (members, [values, choices, limits]) = (self.members[lane], &self.operands);
        let same =
            |mask: u64| mask_of(values, |other| (other ^ values[lane]) & mask == 0) & members;
        match purpose {
            Purpose::Meet => (0, 0, 0),
            Purpose::Shuffle(mode) => {
                let source = shuffled(
                    mode,
                    lane as i32,
                    choices[lane] as i32 & 31,
                    limits[lane] as i32,
                );
                let from = source.unwrap_or(lane);
                (values[from], source.is_some().into(), 1 << from)
            }
            Purpose::Vote(vote) => {
                let ayes = mask_of(values, |value| value & 1 == 1) & members;
                let result = match vote {
                    Vote::All => (ayes == members).into(),
                    Vote::Any => (ayes != 0).into(),
                    Vote::Uniform => (ayes == 0 || ayes == members).into(),
                    Vote::Ballot | Vote::Count => ayes.into(),
                };
                (result, 0, members)
            }
            Purpose::MatchAny(of) => (same(of.mask()).into(), 0, members),
            Purpose::MatchAll(of) if same(of.mask()) == members => (members.into(), 1, members),
            Purpose::MatchAll(_) => (0, 0, members),
            Purpose::Reduce(reduction, of) => (
                lanes(members)
                    .map(|lane| values[lane])
                    .reduce(|a, b| reduction.apply(of, a, b))
                    .unwrap_or(0),
                0,
                members,
            ),
        }
    }
}

/// The lane to read, unless it lies outside this one's segment. `limits` packs a clamp and a segment mask.
fn shuffled(mode: Shuffle, lane: i32, choice: i32, limits: i32) -> Option<usize> {
    let segment = limits >> 8 & 31;
    let bound = lane & segment | limits & 31 & !segment;
    let source = match mode {
        Shuffle::Up => lane - choice,
        Shuffle::Down => lane + choice,
        Shuffle::Butterfly => lane ^ choice,
        Shuffle::Index => lane & segment | choice & !segment,
    };
    (if mode == Shuffle::Up {
        source >= bound
    } else {
        source <= bound
    })
    .then_some(source as usize)
}
