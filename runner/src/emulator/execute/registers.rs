//! A warp's registers, and which of their values are uninitialised.

use crate::emulator::arithmetic::Flow;
use crate::emulator::memory::origins::{OriginId, UNSET_VARIABLE};
use crate::emulator::memory::region::INITIALISED;
use crate::emulator::program::specials::SPECIALS;
use crate::emulator::program::{FIRST_CONSTANT, Program, Slot};
use crate::emulator::{Row, WARP, mask_of};

/// The lanes whose value is uninitialised, and where one of those came from.
#[derive(Clone, Copy, Default)]
pub struct Taint {
    pub lanes: u32,
    pub origin: OriginId,
}

impl Taint {
    #[inline(always)]
    pub fn within(self, lanes: u32) -> Self {
        Self {
            lanes: self.lanes & lanes,
            ..self
        }
    }

    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        Self {
            lanes: self.lanes | other.lanes,
            origin: if self.lanes != 0 {
                self.origin
            } else {
                other.origin
            },
        }
    }

    /// If any of `from` is tainted, all of `to` are.
    pub fn spread(self, from: u32, to: u32) -> Self {
        Self {
            lanes: if self.lanes & from == 0 { 0 } else { to },
            ..self
        }
    }

    /// Of the bytes that this lane stores.
    #[inline(always)]
    pub fn state(self, lane: usize) -> u8 {
        if self.lanes >> lane & 1 == 0 {
            INITIALISED
        } else {
            self.origin
        }
    }
}

/// On a cache line's boundary, which vector instructions are much faster with.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned(Row);

pub struct Registers<'a> {
    rows: Vec<Aligned>,
    taints: Vec<Taint>,
    constants: &'a [Row],
}

impl<'a> Registers<'a> {
    pub fn new(program: &'a Program) -> Self {
        let count = program.is_read.len();
        Self {
            rows: vec![Aligned([0; WARP]); count],
            taints: vec![Taint::default(); count],
            constants: &program.constants,
        }
    }

    pub fn unset_all(&mut self) {
        self.taints[SPECIALS.len()..].fill(Taint {
            lanes: u32::MAX,
            origin: UNSET_VARIABLE,
        });
    }

    #[inline(always)]
    pub fn row(&self, slot: Slot) -> &Row {
        self.rows
            .get(slot)
            .map_or_else(|| &self.constants[slot - FIRST_CONSTANT], |row| &row.0)
    }

    #[inline(always)]
    pub fn taint(&self, slot: Slot) -> Taint {
        self.taints.get(slot).copied().unwrap_or_default()
    }

    /// The lanes in which a predicate holds.
    #[inline(always)]
    pub fn truth(&self, slot: Slot) -> u32 {
        mask_of(self.row(slot), |value| value & 1 == 1)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, active: u32, values: &Row, taint: Taint) {
        let row = &mut self.rows[slot].0;
        if active == u32::MAX {
            *row = *values;
        } else {
            for lane in 0..WARP {
                row[lane] = if active >> lane & 1 == 1 {
                    values[lane]
                } else {
                    row[lane]
                };
            }
        }
        self.taints[slot] = taint.within(active).or(self.taints[slot].within(!active));
    }

    pub fn fill(&mut self, slot: Slot, active: u32, value: u64) {
        self.set(slot, active, &[value; WARP], Taint::default());
    }

    /// Of what is computed from `from`.
    #[inline(always)]
    pub fn flow(&self, flow: Flow, from: [Slot; 4], active: u32) -> Taint {
        let [a, b, c] = [
            self.taint(from[0]),
            self.taint(from[1]),
            self.taint(from[2]),
        ];
        let any = a
            .within(active)
            .or(b.within(active))
            .or(c.within(active))
            .or(self.taint(from[3]).within(active));
        if any.lanes == 0 {
            return any;
        }
        match flow {
            Flow::Any => any,
            Flow::All => {
                let registers = from.into_iter().filter(|&slot| slot < FIRST_CONSTANT);
                registers.fold(any, |all, slot| all.within(self.taint(slot).lanes))
            }
            Flow::Difference => any.within(a.lanes ^ b.lanes),
            Flow::Chosen => c
                .or(a.within(self.truth(from[2])))
                .or(b.within(!self.truth(from[2]))),
            Flow::Unless(value) => {
                let decides = |slot| {
                    !self.taint(slot).lanes
                        & if value {
                            self.truth(slot)
                        } else {
                            !self.truth(slot)
                        }
                };
                any.within(!(decides(from[0]) | decides(from[1])))
            }
        }
    }
}
