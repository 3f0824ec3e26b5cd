//! The grammar's tables: infix operators with their precedence, and the names of reductions.

use crate::formula::ops::{BinaryOp, ReduceOp, SortDirection, SortOp, SortOutput};

/// How tightly an operator binds, from the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Conditional,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Unary,
    Power,
}

impl Precedence {
    /// The precedence at which an expression may hold any operator.
    pub const LOOSEST: Self = Self::Conditional;

    /// The loosest operator that may stand in the right operand of one with this precedence.
    pub fn of_right_operand(self) -> Self {
        match self {
            Self::Or => Self::And,
            Self::And => Self::Comparison,
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            Self::Product => Self::Unary,
            // These group from the right: `2^3^2` is `2^(3^2)`.
            Self::Conditional | Self::Unary | Self::Power => self,
        }
    }
}

/// An operator that follows its first operand.
#[derive(Clone, Copy)]
pub enum Infix {
    Conditional,
    Or,
    And,
    Binary(BinaryOp, Precedence),
}

impl Infix {
    /// The operator that is written as `symbol`, if there is one.
    pub fn of(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "?" => Self::Conditional,
            "||" => Self::Or,
            "&&" => Self::And,
            "==" => Self::Binary(BinaryOp::Equal, Precedence::Comparison),
            "!=" => Self::Binary(BinaryOp::NotEqual, Precedence::Comparison),
            "<" => Self::Binary(BinaryOp::Less, Precedence::Comparison),
            "<=" => Self::Binary(BinaryOp::LessOrEqual, Precedence::Comparison),
            ">" => Self::Binary(BinaryOp::Greater, Precedence::Comparison),
            ">=" => Self::Binary(BinaryOp::GreaterOrEqual, Precedence::Comparison),
            "+" => Self::Binary(BinaryOp::Add, Precedence::Sum),
            "-" => Self::Binary(BinaryOp::Subtract, Precedence::Sum),
            "*" => Self::Binary(BinaryOp::Multiply, Precedence::Product),
            "/" => Self::Binary(BinaryOp::Divide, Precedence::Product),
            "//" => Self::Binary(BinaryOp::FloorDivide, Precedence::Product),
            "%" => Self::Binary(BinaryOp::Modulo, Precedence::Product),
            "^" => Self::Binary(BinaryOp::Power, Precedence::Power),
            _ => return None,
        })
    }

    pub fn precedence(self) -> Precedence {
        match self {
            Self::Conditional => Precedence::Conditional,
            Self::Or => Precedence::Or,
            Self::And => Precedence::And,
            Self::Binary(_, precedence) => precedence,
        }
    }
}

/// What is written as `name[indices](term)`.
#[derive(Clone, Copy)]
pub enum Reducer {
    Reduce(ReduceOp),
    Mean,
    ArgExtreme(ReduceOp),
    Sort(SortOp),
}

/// Every reduction by its name, in the order in which messages list them.
pub const REDUCERS: [(&str, Reducer); 11] = {
    use SortDirection::{Ascending, Descending};
    use SortOutput::{Positions, Values};

    const fn sort(direction: SortDirection, output: SortOutput) -> Reducer {
        Reducer::Sort(SortOp { direction, output })
    }
    [
        ("sum", Reducer::Reduce(ReduceOp::Sum)),
        ("prod", Reducer::Reduce(ReduceOp::Product)),
        ("max", Reducer::Reduce(ReduceOp::Max)),
        ("min", Reducer::Reduce(ReduceOp::Min)),
        ("mean", Reducer::Mean),
        ("argmax", Reducer::ArgExtreme(ReduceOp::Max)),
        ("argmin", Reducer::ArgExtreme(ReduceOp::Min)),
        ("sort", sort(Ascending, Values)),
        ("topk", sort(Descending, Values)),
        ("argsort", sort(Ascending, Positions)),
        ("argtopk", sort(Descending, Positions)),
    ]
};
