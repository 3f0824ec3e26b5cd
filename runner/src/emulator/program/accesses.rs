//! Decodes the instructions that touch memory.

use super::link::{Linker, Symbol};
use super::{Address, Atomic, Operation, Reduction, Update, ZERO};
use crate::emulator::arithmetic::rounding::{Format, Rounding, sum};
use crate::emulator::arithmetic::{Flow, Modifiers, all_lanes};
use crate::emulator::memory::races::{Release, Touch};
use crate::emulator::memory::windows;
use crate::emulator::ptx::{Operand, Space, Type};

/// They change no value.
const CACHE_HINTS: [&str; 8] = ["ca", "cs", "lu", "wb", "wt", "nc", "weak", "L2"];

/// What an instruction's `.sem` and `.scope` say.
struct Ordering {
    is_strong: bool,
    releases: bool,
    beyond_block: bool,
}

impl Ordering {
    fn take(modifiers: &mut Modifiers) -> Self {
        let semantics = modifiers.one_of(&["relaxed", "acquire", "release", "acq_rel", "sc"]);
        Self {
            is_strong: semantics.is_some(),
            releases: matches!(semantics, Some("release" | "acq_rel")),
            beyond_block: modifiers.one_of(&["cta", "gpu", "gl", "sys"]) != Some("cta"),
        }
    }
}

impl<'a> Linker<'a> {
    pub fn access(
        &mut self,
        name: &str,
        modifiers: &mut Modifiers,
        operands: &[Operand<'a>],
    ) -> Option<()> {
        let is_hint = |word: &str| {
            CACHE_HINTS.contains(&word) || word.starts_with("L1") || word.starts_with("L2::")
        };
        while modifiers.take(|word| is_hint(word).then_some(())).is_some() {}
        let (space, ordering) = (modifiers.take(Space::named), Ordering::take(modifiers));
        if ordering.releases || matches!(name, "membar" | "fence") {
            self.emit(Operation::Fence(if ordering.beyond_block {
                Release::Fence
            } else {
                Release::FenceInBlock
            }));
        }
        match (name, operands) {
            ("membar" | "fence", []) | ("prefetch", [_]) => {}
            ("ld" | "ldu", [values, at]) | ("st", [at, values]) => {
                // Going past L1 is how CUB made a load or a store volatile in early releases of CUDA 12.
                let touches = match modifiers.one_of(&["volatile", "cv", "cg"]) {
                    Some(_) => [Touch::VolatileRead, Touch::VolatileWrite],
                    None if ordering.is_strong => [Touch::AtomicRead, Touch::AtomicWrite],
                    None => [Touch::Read, Touch::Write],
                };
                modifiers.one_of(&["v2", "v4"]);
                let at = self.address(
                    at,
                    space,
                    modifiers.next_type()?,
                    touches[usize::from(name == "st")],
                )?;
                let operation = match name {
                    "st" => Operation::Store {
                        at,
                        from: self.sources(values, at.element)?,
                    },
                    _ => Operation::Load {
                        at,
                        to: self.destinations(values)?,
                    },
                };
                self.emit(operation);
            }
            ("atom", [to, rest @ ..]) => self.atomic(to, rest, space, modifiers)?,
            ("red", _) => self.atomic(&Operand::Name("_", 0), operands, space, modifiers)?,
            ("cp", _) if modifiers.has("async") => self.copy(modifiers, operands)?,
            ("cvta" | "isspacep", [to, from]) => {
                let (space, window) = (space?, windows::of(space));
                let apply = match name {
                    "isspacep" => {
                        all_lanes(move |a, _, _| (windows::containing(a) == window).into())
                    }
                    _ if modifiers.has("to") => all_lanes(move |a, _, _| a.wrapping_sub(window)),
                    _ if space == Space::Shared => {
                        all_lanes(move |a, _, _| window + (a & 0xffff_ffff))
                    }
                    _ => all_lanes(move |a, _, _| a.wrapping_add(window)),
                };
                modifiers.has("u64");
                let (to, from) = (self.destination(to)?, self.source(from, Type::U64)?);
                self.compute(to, &[from], Flow::Any, apply);
            }
            _ => return None,
        }
        Some(())
    }

    pub fn address(
        &mut self,
        operand: &Operand<'a>,
        space: Option<Space>,
        element: Type,
        touch: Touch,
    ) -> Option<Address> {
        let Operand::Address(inside) = operand else {
            return None;
        };
        // A device function's parameters are in its frame.
        let space = if space == Some(Space::Parameter) && self.routine > 0 {
            Some(Space::Local)
        } else {
            space
        };
        let mask = if space == Some(Space::Shared) {
            u32::MAX.into()
        } else {
            u64::MAX
        };
        let at = Address {
            base: ZERO,
            offset: 0,
            mask,
            window: windows::of(space),
            element,
            touch,
            is_constant: space == Some(Space::Constant),
        };
        let &Operand::Name(name, offset) = &**inside else {
            return Some(Address {
                offset: inside.literal(Type::U64)?,
                ..at
            });
        };
        Some(match self.symbol(name)? {
            Symbol::Register(_, register) => {
                let base = self.source(&Operand::Name(name, 0), register)?;
                Address {
                    base,
                    offset: offset as u64,
                    mask: mask & register.mask(),
                    ..at
                }
            }
            Symbol::InFrame(range) => {
                let offset = (range.start as u64).wrapping_add_signed(offset);
                Address {
                    base: self.frame(),
                    offset,
                    window: windows::LOCAL,
                    ..at
                }
            }
            Symbol::Fixed(address) => Address {
                offset: address.wrapping_add_signed(offset),
                ..at
            },
            _ => return None,
        })
    }

    fn atomic(
        &mut self,
        to: &Operand<'a>,
        operands: &[Operand<'a>],
        space: Option<Space>,
        modifiers: &mut Modifiers,
    ) -> Option<()> {
        let (of, [at, values @ ..]) = (modifiers.next_type()?, operands) else {
            return None;
        };
        let name = modifiers.one_of(&[
            "cas", "exch", "inc", "dec", "add", "min", "max", "and", "or", "xor",
        ])?;
        let update: Update = match name {
            "add" if of.is_real() => {
                let flushes =
                    !modifiers.has("noftz") && of == Type::F32 && space != Some(Space::Shared);
                let format = Format {
                    flushes,
                    ..Format::plain(of)
                };
                let add = move |a, b| match (format.read(a), format.read(b)) {
                    (a, b) if of == Type::F64 => (a + b).to_bits(),
                    (a, b) => format.write(sum(a, b, Rounding::Nearest)),
                };
                Box::new(move |[old, b, _]| {
                    if of.paired {
                        add(old, b) | add(old >> 16, b >> 16) << 16
                    } else {
                        add(old, b)
                    }
                })
            }
            _ if of.is_real() => return None,
            "cas" => Box::new(move |[old, b, c]| if old == b & of.mask() { c } else { old }),
            "exch" => Box::new(|[_, b, _]| b),
            "inc" => Box::new(move |[old, b, _]| if old >= b & of.mask() { 0 } else { old + 1 }),
            "dec" => Box::new(move |[old, b, _]| {
                if old == 0 || old > b & of.mask() {
                    b
                } else {
                    old - 1
                }
            }),
            _ => {
                let reduction = Reduction::named(name)?;
                Box::new(move |[old, b, _]| reduction.apply(of, old, b))
            }
        };
        let touch = if matches!(name, "cas" | "exch" | "min" | "max") {
            Touch::Swap
        } else {
            Touch::Accumulate
        };
        let mut from = [ZERO; 2];
        for (slot, value) in from.iter_mut().zip(values) {
            *slot = self.source(value, of)?;
        }
        let (at, to) = (self.address(at, space, of, touch)?, self.destination(to)?);
        self.emit(Operation::Atomic(Atomic {
            at,
            to,
            from,
            update,
            replaces: name == "exch",
        }));
        Some(())
    }

    /// The copy is made at once, so there is never one to wait for.
    fn copy(&mut self, modifiers: &mut Modifiers, operands: &[Operand<'a>]) -> Option<()> {
        if modifiers
            .one_of(&["commit_group", "wait_group", "wait_all"])
            .is_some()
        {
            return Some(());
        }
        let [
            to,
            from,
            size @ Operand::Integer(bytes @ (4 | 8 | 16)),
            filled @ ..,
        ] = operands
        else {
            return None;
        };
        modifiers.has("cg");
        (modifiers.has("global") && filled.iter().all(|filled| filled == size)).then_some(())?;
        let words: Vec<_> = (0..bytes / 4).map(|_| self.register()).collect();
        let at = self.address(from, Some(Space::Global), Type::U32, Touch::Read)?;
        self.emit(Operation::Load {
            at,
            to: words.clone(),
        });
        let at = self.address(to, Some(Space::Shared), Type::U32, Touch::Write)?;
        self.emit(Operation::Store { at, from: words });
        Some(())
    }
}
