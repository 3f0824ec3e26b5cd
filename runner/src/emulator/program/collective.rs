//! Decodes the instructions at which threads work together.

use super::link::Linker;
use super::{
    Barrier, Exchange, Fragment, Matrix, Operation, Purpose, Reduction, Role, Shuffle, Slot, Vote,
    ZERO,
};
use crate::emulator::arithmetic::Modifiers;
use crate::emulator::memory::races::Touch;
use crate::emulator::ptx::{Class, Operand, Space, Type};

const HALF: Type = Type::new(Class::Float, 16);

fn vote(name: &str) -> Option<Vote> {
    Some(match name {
        "all" | "and" => Vote::All,
        "any" | "or" => Vote::Any,
        "uni" => Vote::Uniform,
        "ballot" => Vote::Ballot,
        "popc" => Vote::Count,
        _ => return None,
    })
}

fn shuffle(name: &str) -> Option<Shuffle> {
    Some(match name {
        "up" => Shuffle::Up,
        "down" => Shuffle::Down,
        "bfly" => Shuffle::Butterfly,
        "idx" => Shuffle::Index,
        _ => return None,
    })
}

impl<'a> Linker<'a> {
    pub fn barrier(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers,
        operands: &[Operand<'a>],
    ) -> Option<Operation> {
        let action = modifiers.one_of(&["sync", "arrive", "red"])?;
        if modifiers.has("warp") {
            let members = self.source(operands.first()?, Type::U32)?;
            return Some(self.meeting(members));
        }
        modifiers.has("cta");
        let (vote, operands) = match (action, operands) {
            ("red", [to, rest @ .., predicate]) => {
                let predicate = modifiers
                    .next_type()
                    .and(self.source(predicate, Type::PREDICATE))?;
                (
                    Some((modifiers.take(vote)?, self.destination(to)?, predicate)),
                    rest,
                )
            }
            _ => (None, operands),
        };
        Some(Operation::Barrier(Barrier {
            number: self.source(operands.first()?, Type::U32)?,
            threads: operands.get(1).map_or(Some(None), |threads| {
                self.source(threads, Type::U32).map(Some)
            })?,
            waits: action != "arrive",
            aligned: modifiers.has("aligned") || name == "bar",
            vote,
        }))
    }

    fn meeting(&mut self, members: Slot) -> Operation {
        Operation::Exchange(Exchange {
            purpose: Purpose::Meet,
            members,
            from: [ZERO; 3],
            to: [self.register(); 2],
        })
    }

    pub fn exchange(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers,
        operands: &[Operand<'a>],
    ) -> Option<Operation> {
        let (of, [results, values @ .., members]) = (modifiers.next_type()?, operands) else {
            return None;
        };
        let purpose = match name {
            _ if !modifiers.has("sync") => return None,
            "shfl" => Purpose::Shuffle(modifiers.take(shuffle)?),
            "vote" => Purpose::Vote(modifiers.take(vote)?),
            "match" if modifiers.one_of(&["any", "all"])? == "any" => Purpose::MatchAny(of),
            "match" => Purpose::MatchAll(of),
            _ if of.is_real() => return None,
            _ => Purpose::Reduce(modifiers.take(Reduction::named)?, of),
        };
        let mut from = [ZERO; 3];
        for (slot, value) in from.iter_mut().zip(values) {
            *slot = self.source(value, of)?;
        }
        let to = self.destinations(results)?;
        let to = [
            *to.first()?,
            to.get(1).copied().unwrap_or_else(|| self.register()),
        ];
        Some(Operation::Exchange(Exchange {
            purpose,
            members: self.source(members, Type::U32)?,
            from,
            to,
        }))
    }

    pub fn matrix(
        &mut self,
        modifiers: &mut Modifiers,
        operands: &[Operand<'a>],
    ) -> Option<Operation> {
        let shape = modifiers.one_of(&["m16n16k16", "m16n16k8"]);
        let by_rows = modifiers.one_of(&["row", "col"])? == "row";
        (shape.is_some() && modifiers.has("sync") && modifiers.has("aligned")).then_some(())?;
        let matrix = match (modifiers.one_of(&["load", "store", "mma"])?, operands) {
            ("mma", [d, a, b, c]) => {
                modifiers.one_of(&["row", "col"]);
                let (result, factors, addend) =
                    match Vec::from_iter(std::iter::from_fn(|| modifiers.next_type()))[..] {
                        [result, addend] => (result, HALF, addend),
                        [result, left, right, addend] if left == right => (result, left, addend),
                        _ => return None,
                    };
                Matrix::MultiplyAdd([
                    self.fragment(d, Role::Accumulator, result, true)?,
                    self.fragment(a, Role::Left, factors, false)?,
                    self.fragment(b, Role::Right, factors, false)?,
                    self.fragment(c, Role::Accumulator, addend, false)?,
                ])
            }
            (action @ "load", [values, at, stride]) | (action @ "store", [at, values, stride]) => {
                let role = match modifiers.one_of(&["a", "b", "c", "d"])? {
                    "a" => Role::Left,
                    "b" => Role::Right,
                    _ => Role::Accumulator,
                };
                let (element, touch) = (
                    modifiers.next_type()?,
                    if action == "load" {
                        Touch::Read
                    } else {
                        Touch::Write
                    },
                );
                Matrix::Move {
                    fragment: self.fragment(values, role, element, action == "load")?,
                    at: self.address(at, modifiers.take(Space::named), element, touch)?,
                    stride: self.source(stride, Type::U32)?,
                    by_rows,
                }
            }
            _ => return None,
        };
        let everyone = self.constant(u32::MAX.into());
        let meeting = self.meeting(everyone);
        self.emit(meeting);
        Some(Operation::Matrix(matrix.into()))
    }

    fn fragment(
        &mut self,
        list: &Operand<'a>,
        role: Role,
        element: Type,
        is_written: bool,
    ) -> Option<Fragment> {
        let registers = if is_written {
            self.destinations(list)?
        } else {
            self.sources(list, element)?
        };
        let count = match (role == Role::Accumulator, element.is_real(), element.bits) {
            (false, false, 8) => 2,
            (true, _, 32) => 8,
            // A factor in f16 holds each of its values twice.
            (false, ..) if element == HALF => 8,
            (_, true, 16 | 32) => 4,
            _ => return None,
        };
        let is_known = !element.paired && registers.len() == count;
        is_known.then_some(Fragment {
            role,
            element,
            registers,
        })
    }
}
