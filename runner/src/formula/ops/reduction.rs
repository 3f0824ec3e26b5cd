//! Operations that combine many terms into one value.

use super::binary::BinaryOp;
use super::integer::{IntegerOp, Signedness};
use super::operands::BinaryOperands;
use crate::array::{ElementType, integer_lane};

/// How a reduction combines its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReduceOp {
    Sum,
    Product,
    Max,
    Min,
    /// One of the other four, on integers.
    Integer {
        op: IntegerOp,
        signedness: Signedness,
    },
}

impl ReduceOp {
    /// The lane that a reduction of no terms gives.
    pub fn identity(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Product => 1.0,
            Self::Max => f64::NEG_INFINITY,
            Self::Min => f64::INFINITY,
            Self::Integer { op, signedness } => integer_lane(match (op, signedness) {
                (IntegerOp::Multiply, _) => 1,
                (IntegerOp::Max, Signedness::Signed) => i64::MIN,
                (IntegerOp::Min, Signedness::Signed) => i64::MAX,
                (IntegerOp::Min, Signedness::Unsigned) => u64::MAX as i64,
                _ => 0,
            }),
        }
    }

    /// The element type that stores the results without loss.
    pub fn element(self) -> ElementType {
        match self {
            Self::Integer { .. } => ElementType::I64,
            _ => ElementType::F64,
        }
    }

    /// The operation that combines two terms.
    pub fn combiner(self) -> BinaryOp {
        match self {
            Self::Sum => BinaryOp::Add,
            Self::Product => BinaryOp::Multiply,
            Self::Max => BinaryOp::Max,
            Self::Min => BinaryOp::Min,
            Self::Integer { op, signedness } => BinaryOp::Integer {
                op,
                left: signedness,
                right: signedness,
            },
        }
    }

    /// Reduces `terms`, which it overwrites.
    ///
    /// It folds the second half onto the first until one term is left. That vectorises, and keeps a
    /// sum's rounding error small.
    pub fn fold(self, mut terms: &mut [f64]) -> f64 {
        while terms.len() > 1 {
            let (first, second) = terms.split_at_mut(terms.len().div_ceil(2));
            self.combiner().apply(BinaryOperands::Slices(first, second));
            terms = first;
        }
        terms.first().copied().unwrap_or(self.identity())
    }
}
