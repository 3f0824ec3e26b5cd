//! PTX as text: a small grammar of opcodes and operands, which gives no instruction a meaning.

mod lex;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use parse::parse;

#[derive(Debug, Default)]
pub struct Module<'a> {
    pub variables: Vec<Variable<'a>>,
    /// Only those with a body.
    pub functions: Vec<Function<'a>>,
    pub files: HashMap<u32, &'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Register,
    Global,
    Constant,
    Shared,
    Local,
    Parameter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bits,
    Unsigned,
    Signed,
    Float,
    BrainFloat,
    TensorFloat,
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    /// Of one value.
    pub bits: u32,
    /// Two values in one register, as in `f16x2`.
    pub paired: bool,
}

#[derive(Debug)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub space: Space,
    pub element: Type,
    /// 0 for an array whose size the launch gives.
    pub bytes: usize,
    pub alignment: usize,
    pub managed: bool,
    /// `%r<4>` declares `%r0` to `%r3`.
    pub numbered: bool,
    pub initial: Vec<Operand<'a>>,
}

#[derive(Debug, Default)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// From `__launch_bounds__`.
    pub max_threads: Option<u64>,
    pub body: Vec<Statement<'a>>,
}

/// A file's number, a line and a column.
pub type Position = [u32; 3];

#[derive(Debug)]
pub enum Statement<'a> {
    Open,
    Close,
    Declare(Variable<'a>),
    Label(&'a str),
    /// The labels of a jump table, which the label before it names.
    Targets(Vec<Operand<'a>>),
    Location {
        at: Position,
        inlined_at: Option<Position>,
    },
    Instruction {
        guard: Option<Operand<'a>>,
        opcode: &'a str,
        operands: Vec<Operand<'a>>,
    },
    /// Its first word.
    Unreadable(&'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    /// A name, plus an offset.
    Name(&'a str, i64),
    Not(&'a str),
    Integer(u64),
    Single(u32),
    Double(u64),
    /// A name or a number in square brackets.
    Address(Box<Self>),
    /// In braces or parentheses, or joined by `|`.
    List(Vec<Self>),
}

impl Space {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Register,
            "global" => Self::Global,
            "const" => Self::Constant,
            "shared" | "shared::cta" => Self::Shared,
            "local" => Self::Local,
            "param" | "param::entry" | "param::func" => Self::Parameter,
            _ => return None,
        })
    }
}

impl Type {
    pub const PREDICATE: Self = Self::new(Class::Predicate, 1);
    pub const U32: Self = Self::new(Class::Unsigned, 32);
    pub const U64: Self = Self::new(Class::Unsigned, 64);
    pub const F32: Self = Self::new(Class::Float, 32);
    pub const F64: Self = Self::new(Class::Float, 64);

    pub const fn new(class: Class, bits: u32) -> Self {
        Self {
            class,
            bits,
            paired: false,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        let (single, paired) = name
            .strip_suffix("x2")
            .map_or((name, false), |single| (single, true));
        let (letters, digits) = single.split_at(
            single
                .find(|c: char| c.is_ascii_digit())
                .unwrap_or(single.len()),
        );
        let (class, bits) = match (letters, digits.parse().unwrap_or(0)) {
            ("b", bits @ (8 | 16 | 32 | 64)) => (Class::Bits, bits),
            ("u", bits @ (8 | 16 | 32 | 64)) => (Class::Unsigned, bits),
            ("s", bits @ (8 | 16 | 32 | 64)) => (Class::Signed, bits),
            ("f", bits @ (16 | 32 | 64)) => (Class::Float, bits),
            ("bf", 16) => (Class::BrainFloat, 16),
            ("tf", 32) => (Class::TensorFloat, 32),
            ("pred", 0) => (Class::Predicate, 1),
            _ => return None,
        };
        Some(Self {
            class,
            bits,
            paired,
        })
        .filter(|found| !paired || (found.is_real() && bits == 16))
    }

    pub fn is_real(self) -> bool {
        matches!(
            self.class,
            Class::Float | Class::BrainFloat | Class::TensorFloat
        )
    }

    pub fn bytes(self) -> usize {
        (self.bits.div_ceil(8) as usize) << u8::from(self.paired)
    }

    /// Of one value's bits.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// The 64-bit value of a register's low bits. Its other bits mean nothing.
    #[inline(always)]
    pub fn extend(self, bits: u64) -> u64 {
        let sign = u64::from(self.class == Class::Signed) << (self.bits - 1);
        ((bits & self.mask()) ^ sign).wrapping_sub(sign)
    }

    pub fn whole(self, bits: u64) -> i128 {
        let extended = self.extend(bits);
        if self.class == Class::Signed {
            (extended as i64).into()
        } else {
            extended.into()
        }
    }

    /// The nearest value that this integer type holds.
    pub fn saturate(self, value: i128) -> u64 {
        let lowest = if self.class == Class::Signed {
            -1 << (self.bits - 1)
        } else {
            0
        };
        value.clamp(lowest, lowest + i128::from(self.mask())) as u64
    }
}

impl Operand<'_> {
    /// A list's, or else itself.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            std::slice::from_ref(self)
        }
    }

    /// A literal's bits, as an instruction or a variable of type `wanted` reads them.
    pub fn literal(&self, wanted: Type) -> Option<u64> {
        Some(match (self, wanted) {
            (&Self::Single(bits), Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            (&Self::Double(bits), Type::F32) => (f64::from_bits(bits) as f32).to_bits().into(),
            (&Self::Integer(bits), Type::PREDICATE) => (bits != 0).into(),
            (&Self::Single(bits), _) => bits.into(),
            (&Self::Double(bits) | &Self::Integer(bits), _) => bits,
            _ => return None,
        })
    }
}
