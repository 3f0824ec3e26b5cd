//! From an instruction's text to operations: computing and control flow.

use super::link::{Linker, Symbol};
use super::{Call, Callee, Operation, Slot};
use crate::emulator::arithmetic::{self, Flow, Modifiers, all_lanes, each_lane};
use crate::emulator::ptx::{Operand, Type};

/// These move a whole group of threads, so a guard on one becomes a branch around it.
const UNGUARDED: [&str; 11] = [
    "ret", "exit", "call", "brx", "bar", "barrier", "shfl", "vote", "match", "redux", "wmma",
];
const CLOCKS: [&str; 3] = ["%clock", "%clock64", "%globaltimer"];

impl<'a> Linker<'a> {
    pub fn instruction(
        &mut self,
        guard: Option<&Operand<'a>>,
        opcode: &'a str,
        operands: &[Operand<'a>],
    ) {
        let (start, after) = (self.program.code.len(), self.new_label());
        let (name, mut modifiers) = Modifiers::split(opcode);
        let decoded = guard.map_or(Some(()), |guard| {
            self.set_guard(guard, UNGUARDED.contains(&name).then_some(after))
        });
        let guarded = decoded.map_or(start, |()| self.program.code.len());
        if decoded
            .and_then(|()| self.decode(name, &mut modifiers, operands))
            .is_none()
            || !modifiers.all_taken()
        {
            self.program.code.truncate(guarded);
            let unknown = operands.iter().find_map(|operand| match *operand {
                Operand::Name(name, _) if name != "_" && self.symbol(name).is_none() => {
                    Some(format!(" with `{name}`"))
                }
                _ => None,
            });
            self.emit(Operation::Lacking(format!(
                "the instruction `{opcode}`{}",
                unknown.unwrap_or_default()
            )));
        }
        self.guard = None;
        self.place_label(after);
    }

    fn set_guard(&mut self, guard: &Operand<'a>, skip_to: Option<usize>) -> Option<()> {
        let (&Operand::Name(name, _) | &Operand::Not(name)) = guard else {
            return None;
        };
        let predicate = self.source(&Operand::Name(name, 0), Type::PREDICATE)?;
        self.guard = Some((
            predicate,
            matches!(guard, Operand::Name(..)) != skip_to.is_some(),
        ));
        if let Some(label) = skip_to {
            self.emit(Operation::Branch(label));
            self.guard = None;
        }
        Some(())
    }

    fn decode(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers,
        operands: &[Operand<'a>],
    ) -> Option<()> {
        if matches!(name, "bra" | "brx" | "call" | "ret") {
            modifiers.has("uni");
        }
        let operation = match (name, operands) {
            ("bra", [target]) => Operation::Branch(self.target(target)?),
            ("brx", [index, table]) if modifiers.has("idx") => {
                let Symbol::Labels(targets) = self.named(table)? else {
                    return None;
                };
                Operation::Switch {
                    index: self.source(index, Type::U32)?,
                    targets,
                }
            }
            ("call", _) => self.call(operands)?,
            ("ret", []) => Operation::Return,
            // Each launch is over before the next begins.
            ("griddepcontrol", []) => {
                return modifiers.one_of(&["wait", "launch_dependents"]).map(drop);
            }
            ("exit", []) => Operation::Exit,
            ("trap" | "brkpt", []) => Operation::Trap,
            ("nanosleep", [_]) => modifiers.next_type().and(Some(Operation::Sleep))?,
            ("activemask", [to]) => {
                Operation::ActiveLanes(modifiers.next_type().and(self.destination(to))?)
            }
            ("mov", [to, Operand::Name(clock, 0)]) if CLOCKS.contains(clock) => {
                Operation::Clock(modifiers.next_type().and(self.destination(to))?)
            }
            ("mov", [Operand::List(_), _] | [_, Operand::List(_)]) => {
                return self.repack(&operands[0], &operands[1], modifiers.next_type()?);
            }
            (
                "ld" | "ldu" | "st" | "atom" | "red" | "cp" | "cvta" | "isspacep" | "membar"
                | "fence" | "prefetch",
                _,
            ) => {
                return self.access(name, modifiers, operands);
            }
            ("bar" | "barrier", _) => self.barrier(name, modifiers, operands)?,
            ("shfl" | "vote" | "match" | "redux", _) => self.exchange(name, modifiers, operands)?,
            ("wmma", _) => self.matrix(modifiers, operands)?,
            (_, [to, from @ ..]) => return self.computation(name, modifiers, to, from),
            _ => return None,
        };
        self.emit(operation);
        Some(())
    }

    fn computation(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers,
        to: &Operand<'a>,
        from: &[Operand<'a>],
    ) -> Option<()> {
        let mut computation = arithmetic::computation(name, modifiers, from.len())?;
        if name == "sub" && !self.is_own && !computation.operands[0].is_real() {
            computation.flow = Flow::Difference;
        }
        (computation.operands.len() == from.len()).then_some(())?;
        let typed = from.iter().zip(computation.operands);
        let mut from: Vec<_> = typed
            .map(|(operand, wanted)| self.source(operand, wanted))
            .collect::<Option<_>>()?;
        let mut to = self.destinations(to)?;
        from.extend(computation.carries.reads.then_some(self.carry));
        to.extend(computation.carries.writes.then_some(self.carry));
        match to[..] {
            [only] => self.compute(only, &from, computation.flow, computation.apply),
            // Through a new register, since either destination may also be a source.
            [first, second] => {
                let kept = self.register();
                self.compute(kept, &from, computation.flow, computation.second?);
                self.compute(first, &from, computation.flow, computation.apply);
                self.compute(second, &[kept], Flow::Any, all_lanes(|a, _, _| a));
            }
            _ => return None,
        }
        Some(())
    }

    /// A `mov` between one register and its parts.
    fn repack(&mut self, to: &Operand<'a>, from: &Operand<'a>, whole: Type) -> Option<()> {
        let (to, from): (Vec<Slot>, _) = (self.destinations(to)?, self.sources(from, whole)?);
        let count = Some(to.len() * from.len())
            .filter(|count| [1, 2, 4].contains(count) && whole.bits >= 16)?;
        let part = Type {
            bits: whole.bits / count as u32,
            ..Type::U64
        };
        let shift = move |at: usize| at as u32 * part.bits;
        match (&to[..], &from[..]) {
            (&[packed], _) => {
                let pack = each_lane(move |parts| {
                    (0..count)
                        .map(|at| part.extend(parts[at]) << shift(at))
                        .sum()
                });
                self.compute(packed, &from, Flow::All, pack);
            }
            (_, [_]) => {
                for (at, to) in to.into_iter().enumerate() {
                    self.compute(
                        to,
                        &from,
                        Flow::Any,
                        all_lanes(move |a, _, _| a >> shift(at)),
                    );
                }
            }
            _ => return None,
        }
        Some(())
    }

    fn call(&mut self, operands: &[Operand<'a>]) -> Option<Operation> {
        let (results, rest) = match operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            _ => (&[][..], operands),
        };
        let &Operand::Name(name, 0) = rest.first()? else {
            return None;
        };
        let callee = match (self.routine_named(name), name) {
            (Some(routine), _) => Callee::Routine(routine),
            (_, "vprintf") => Callee::Printf,
            (_, "__assertfail") => Callee::FailedAssertion,
            (_, "malloc") => Callee::Malloc,
            (_, "free") => Callee::Free,
            _ => match self.source(&rest[0], Type::U64) {
                Some(pointer) => {
                    self.add_all_functions();
                    Callee::Pointer(pointer)
                }
                None => return Some(Operation::Lacking(format!("the device function `{name}`"))),
            },
        };
        let mut in_frame = |operand| {
            if let Symbol::InFrame(range) = self.named(operand)? {
                Some(range)
            } else {
                None
            }
        };
        let arguments = if let Some(Operand::List(arguments)) = rest.get(1) {
            &arguments[..]
        } else {
            &[]
        };
        let arguments = arguments.iter().map(&mut in_frame).collect::<Option<_>>()?;
        Some(Operation::Call(Call {
            callee,
            arguments,
            result: results.first().map_or(Some(0..0), in_frame)?,
        }))
    }
}
