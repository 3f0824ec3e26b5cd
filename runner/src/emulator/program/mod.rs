//! A kernel and the functions that it calls, decoded once into operations on numbered registers.

mod accesses;
mod collective;
mod decode;
mod link;
mod order;
pub mod specials;

use std::ops::Range;

pub use link::link;

use super::Row;
use super::arithmetic::{Apply, Flow};
use super::memory::races::{Release, Touch};
use super::ptx::Type;
use super::sites::SiteId;

/// A register, or from `FIRST_CONSTANT` on a literal.
pub type Slot = usize;
pub const FIRST_CONSTANT: Slot = 1 << 30;
pub const ZERO: Slot = FIRST_CONSTANT;

#[derive(Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    /// The kernel comes first.
    pub routines: Vec<Routine>,
    pub constants: Vec<Row>,
    /// For each register, whether any instruction reads it.
    pub is_read: Vec<bool>,
    /// The name and the bytes of each `__shared__` variable.
    pub shared: Vec<(String, usize)>,
    pub static_shared_bytes: u64,
    /// Of the `extern __shared__` arrays.
    pub dynamic_shared_names: Vec<String>,
    /// Some branch depends on a volatile load, as in waiting for a flag.
    pub heeds_signals: bool,
}

#[derive(Default)]
pub struct Routine {
    /// What a pointer to it holds.
    pub address: u64,
    pub start: usize,
    /// The first holds the address of its frame.
    pub registers: Range<Slot>,
    pub frame_bytes: usize,
    /// In its frame; a kernel's are in the launch's parameters.
    pub parameters: Vec<Range<usize>>,
    pub result: Range<usize>,
}

pub struct Instruction {
    pub operation: Operation,
    /// A predicate, and the value at which a thread takes part.
    pub guard: Option<(Slot, bool)>,
    pub site: SiteId,
    /// Of a warp's threads, those at the lowest rank run first.
    pub rank: u32,
}

pub enum Operation {
    Compute {
        to: Slot,
        from: [Slot; 4],
        flow: Flow,
        apply: Apply,
    },
    Load {
        at: Address,
        to: Vec<Slot>,
    },
    Store {
        at: Address,
        from: Vec<Slot>,
    },
    Atomic(Atomic),
    Fence(Release),
    Branch(usize),
    Switch {
        index: Slot,
        targets: Vec<usize>,
    },
    Call(Call),
    Return,
    Exit,
    Barrier(Barrier),
    Exchange(Exchange),
    Matrix(Box<Matrix>),
    ActiveLanes(Slot),
    Clock(Slot),
    Sleep,
    Trap,
    /// What the emulator lacks, in words.
    Lacking(String),
}

/// The generic address is `window + ((base + offset) & mask)`.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Slot,
    pub offset: u64,
    pub mask: u64,
    pub window: u64,
    pub element: Type,
    pub touch: Touch,
    pub is_constant: bool,
}

/// Takes the old value, and then an atomic's operands.
pub type Update = Box<dyn Fn([u64; 3]) -> u64 + Send + Sync>;

pub struct Atomic {
    pub at: Address,
    pub to: Slot,
    pub from: [Slot; 2],
    pub update: Update,
    /// The new value owes nothing to the old.
    pub replaces: bool,
}

pub struct Call {
    pub callee: Callee,
    /// In the caller's frame.
    pub arguments: Vec<Range<usize>>,
    pub result: Range<usize>,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Routine(usize),
    Pointer(Slot),
    Printf,
    FailedAssertion,
    Malloc,
    Free,
}

pub struct Barrier {
    pub number: Slot,
    /// All of the block's, if this is `None`.
    pub threads: Option<Slot>,
    pub waits: bool,
    /// Every thread must come to this very instruction.
    pub aligned: bool,
    /// The vote, its result and its predicate.
    pub vote: Option<(Vote, Slot, Slot)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Ballot,
    Count,
}

/// An instruction at which the named lanes of a warp meet.
pub struct Exchange {
    pub purpose: Purpose,
    pub members: Slot,
    pub from: [Slot; 3],
    /// A value, and a predicate.
    pub to: [Slot; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Meet,
    Shuffle(Shuffle),
    Vote(Vote),
    MatchAny(Type),
    MatchAll(Type),
    Reduce(Reduction, Type),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// `wmma`.
pub enum Matrix {
    Move {
        fragment: Fragment,
        at: Address,
        stride: Slot,
        by_rows: bool,
    },
    /// D = A B + C, in that order.
    MultiplyAdd([Fragment; 4]),
}

pub struct Fragment {
    pub role: Role,
    pub element: Type,
    pub registers: Vec<Slot>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Left,
    Right,
    Accumulator,
}

impl Reduction {
    pub fn named(name: &str) -> Option<Self> {
        let all = [
            Self::Add,
            Self::Min,
            Self::Max,
            Self::And,
            Self::Or,
            Self::Xor,
        ];
        Some(
            all[["add", "min", "max", "and", "or", "xor"]
                .iter()
                .position(|&known| known == name)?],
        )
    }

    pub fn apply(self, of: Type, a: u64, b: u64) -> u64 {
        match self {
            Self::Add => a.wrapping_add(b),
            Self::Min => of.whole(a).min(of.whole(b)) as u64,
            Self::Max => of.whole(a).max(of.whole(b)) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
        }
    }
}
