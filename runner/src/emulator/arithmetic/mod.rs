//! What each computing instruction does to one thread's bits.

mod bits;
mod compare;
mod convert;
mod integer;
mod real;
pub mod rounding;

use super::ptx::Type;
use super::{Row, WARP, lanes};
use crate::array::vectorised;

/// Fills at least the given lanes of a row from four others.
pub type Apply = Box<dyn Fn([&Row; 4], u32, &mut Row) + Send + Sync>;

/// When a result counts as uninitialised.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Any,
    /// Packing puts padding beside real values, and a register is not followed bit by bit.
    All,
    /// One operand and not the other, since CUB takes an item out of a sum again by subtracting it.
    Difference,
    /// The third operand, or the one that it chooses.
    Chosen,
    /// Any, unless an initialised operand has this value and so decides the result.
    Unless(bool),
}

pub struct Computation {
    /// Of each operand, which decides how a literal is read.
    pub operands: Vec<Type>,
    pub apply: Apply,
    /// The second destination of `setp`, or the carry.
    pub second: Option<Apply>,
    pub carries: Carries,
    pub flow: Flow,
}

#[derive(Clone, Copy, Default)]
pub struct Carries {
    /// The carry is the last operand.
    pub reads: bool,
    pub writes: bool,
}

impl Computation {
    fn new(operands: &[Type], apply: Apply) -> Self {
        Self {
            operands: operands.to_vec(),
            apply,
            second: None,
            carries: Carries::default(),
            flow: Flow::Any,
        }
    }

    fn flowing(self, flow: Flow) -> Self {
        Self { flow, ..self }
    }
}

/// The words of an opcode after its first. Each must be taken, since ignoring one changes numbers.
pub struct Modifiers<'a>(Vec<&'a str>);

impl<'a> Modifiers<'a> {
    pub fn split(opcode: &'a str) -> (&'a str, Self) {
        let mut words = opcode.split('.');
        (words.next().unwrap_or_default(), Self(words.collect()))
    }

    /// Takes the first word that `read` knows.
    pub fn take<T>(&mut self, read: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let (at, found) = self
            .0
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((at, read(word)?)))?;
        self.0.remove(at);
        Some(found)
    }

    pub fn one_of(&mut self, words: &[&str]) -> Option<&'a str> {
        self.take(|word| words.contains(&word).then_some(word))
    }

    pub fn has(&mut self, word: &str) -> bool {
        self.one_of(&[word]).is_some()
    }

    pub fn next_type(&mut self) -> Option<Type> {
        self.take(Type::named)
    }

    pub fn all_taken(&self) -> bool {
        self.0.is_empty()
    }
}

/// For work so cheap that vector instructions do all 32 lanes sooner than a loop finds the active ones.
pub fn all_lanes(lane: impl Fn(u64, u64, u64) -> u64 + Copy + Send + Sync + 'static) -> Apply {
    Box::new(move |[a, b, c, _], _, result| {
        vectorised(
            #[inline(always)]
            || {
                let (lane, mut row) = (lane, [0; WARP]);
                for at in 0..WARP {
                    row[at] = lane(a[at], b[at], c[at]);
                }
                *result = row;
            },
        );
    })
}

pub fn each_lane(lane: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Apply {
    Box::new(move |[a, b, c, d], active, result| {
        for at in lanes(active) {
            result[at] = lane([a[at], b[at], c[at], d[at]]);
        }
    })
}

/// `None` for an instruction that is not known here.
pub fn computation(
    name: &str,
    modifiers: &mut Modifiers,
    operand_count: usize,
) -> Option<Computation> {
    let of = modifiers.next_type()?;
    match name {
        "mov" => Some(Computation::new(&[of], all_lanes(|a, _, _| a))),
        "cvt" => convert::conversion(of, modifiers),
        "setp" | "set" | "selp" | "slct" | "testp" => compare::comparison(name, of, modifiers),
        _ if of.is_real() => real::arithmetic(name, of, modifiers, operand_count),
        _ => bits::logic(name, of, modifiers).or_else(|| integer::arithmetic(name, of, modifiers)),
    }
}
