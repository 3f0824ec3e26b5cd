//! Operations with two operands.

use super::integer::{IntegerOp, Signedness};
use super::operands::{BinaryOperands, map_in_place};
use crate::array::{has_fma, vectorised};

/// An operation on two lanes. All but [`BinaryOp::Integer`] take and give floating-point values,
/// and a comparison gives 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Divides and rounds down.
    FloorDivide,
    /// What [`BinaryOp::FloorDivide`] leaves, which has the divisor's sign.
    Modulo,
    Power,
    Min,
    Max,
    Atan2,
    Hypot,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// An operation on integers, with how each operand's bits are read.
    Integer {
        op: IntegerOp,
        left: Signedness,
        right: Signedness,
    },
}

impl BinaryOp {
    /// Overwrites the mutable operand with the results.
    pub fn apply(self, operands: BinaryOperands) {
        match self {
            Self::Add => operands.combine(|a, b| a + b),
            Self::Subtract => operands.combine(|a, b| a - b),
            Self::Multiply => operands.combine(|a, b| a * b),
            Self::Divide => divide(operands),
            Self::FloorDivide => operands.combine(|a, b| ((a - modulo(a, b)) / b).round()),
            Self::Modulo => operands.combine(modulo),
            Self::Power => operands.combine(f64::powf),
            Self::Min => operands.combine(min),
            Self::Max => operands.combine(max),
            Self::Atan2 => operands.combine(f64::atan2),
            Self::Hypot => operands.combine(f64::hypot),
            Self::Equal => operands.combine(|a, b| (a == b).into()),
            Self::NotEqual => operands.combine(|a, b| (a != b).into()),
            Self::Less => operands.combine(|a, b| (a < b).into()),
            Self::LessOrEqual => operands.combine(|a, b| (a <= b).into()),
            Self::Greater => operands.combine(|a, b| (a > b).into()),
            Self::GreaterOrEqual => operands.combine(|a, b| (a >= b).into()),
            Self::Integer { op, left, right } => op.apply(left, right, operands),
        }
    }

    /// The result for one pair of lanes.
    pub fn of(self, left: f64, right: f64) -> f64 {
        let mut lanes = [left];
        self.apply(BinaryOperands::SliceAndScalar(&mut lanes, right));
        lanes[0]
    }

    /// Whether this is one of `==`, `!=`, `<`, `<=`, `>` and `>=`.
    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Self::Equal
                | Self::NotEqual
                | Self::Less
                | Self::LessOrEqual
                | Self::Greater
                | Self::GreaterOrEqual
        )
    }

    /// The same operation on integers, if they have it.
    pub fn on_integers(self) -> Option<IntegerOp> {
        match self {
            Self::Add => Some(IntegerOp::Add),
            Self::Subtract => Some(IntegerOp::Subtract),
            Self::Multiply => Some(IntegerOp::Multiply),
            Self::FloorDivide => Some(IntegerOp::FloorDivide),
            Self::Modulo => Some(IntegerOp::Modulo),
            Self::Power => Some(IntegerOp::Power),
            Self::Min => Some(IntegerOp::Min),
            Self::Max => Some(IntegerOp::Max),
            _ => None,
        }
    }
}

/// Divides. Many values over one divisor, as in a softmax, are multiplied by its reciprocal, and
/// then corrected by the exact remainder. That gives the very quotient that `/` would, in a quarter
/// of the time.
fn divide(operands: BinaryOperands) {
    match operands {
        BinaryOperands::SliceAndScalar(lanes, divisor)
            if has_fma() && are_moderate(&[divisor]) && are_moderate(lanes) =>
        {
            let reciprocal = divisor.recip();
            map_in_place!(lanes, |x| {
                let estimate = x * reciprocal;
                let remainder = estimate.mul_add(-divisor, x);
                remainder.mul_add(reciprocal, estimate)
            });
        }
        _ => operands.combine(|a, b| a / b),
    }
}

/// Whether every product and quotient of two such values is far from overflow and underflow.
fn are_moderate(values: &[f64]) -> bool {
    const SMALLEST: f64 = 1e-100;
    const LARGEST: f64 = 1e100;

    vectorised(
        #[inline(always)]
        || {
            // An early return would keep the loop from being vectorised.
            let mut all = true;
            for value in values {
                all &= (value.abs() > SMALLEST) & (value.abs() < LARGEST);
            }
            all
        },
    )
}

/// The exact remainder that has the divisor's sign.
fn modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) {
        remainder + b
    } else {
        remainder
    }
}

/// Unlike `f64::max`, this keeps a NaN, so that a faulty reference shows.
#[inline(always)]
fn max(a: f64, b: f64) -> f64 {
    if (a > b) | a.is_nan() { a } else { b }
}

/// Unlike `f64::min`, this keeps a NaN, so that a faulty reference shows.
#[inline(always)]
fn min(a: f64, b: f64) -> f64 {
    if (a < b) | a.is_nan() { a } else { b }
}
