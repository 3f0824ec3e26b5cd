//! Exact arithmetic on lanes that hold 64-bit integers. All of it wraps.

use super::operands::BinaryOperands;
use crate::array::{integer_lane, lane_integer};

/// `f64` holds every integer up to this magnitude.
pub const MAX_EXACT_INTEGER: u64 = 1 << 53;

/// Whether the 64 bits of an integer are read as an `i64` or as a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signedness {
    Signed,
    Unsigned,
}

impl Signedness {
    #[inline(always)]
    fn widen(self, bits: i64) -> i128 {
        match self {
            Self::Signed => bits.into(),
            Self::Unsigned => (bits as u64).into(),
        }
    }
}

/// An operation on two integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntegerOp {
    Add,
    Subtract,
    Multiply,
    /// Divides and rounds down.
    FloorDivide,
    /// What [`IntegerOp::FloorDivide`] leaves, which has the divisor's sign.
    Modulo,
    Power,
    Min,
    Max,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    /// Gives -1, 0 or 1, as a floating-point lane, for less, equal and greater.
    Compare,
}

impl IntegerOp {
    /// The result without wrapping, unless there is none or it overflows 128 bits.
    pub fn checked(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide => a.checked_sub(checked_modulo(a, b)?)?.checked_div(b),
            Self::Modulo => checked_modulo(a, b),
            Self::Power => checked_power(a, b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::And => Some(a & b),
            Self::Or => Some(a | b),
            Self::Xor => Some(a ^ b),
            Self::ShiftLeft => a.checked_mul(checked_power(2, b)?),
            Self::ShiftRight if b < 0 => None,
            Self::ShiftRight => Some(a >> b.min((i128::BITS - 1).into())),
            Self::Compare => Some(a.cmp(&b) as i128),
        }
    }

    /// Overwrites the mutable operand with the results. What has no result, such as a division by
    /// zero, gives 0.
    pub fn apply(self, left: Signedness, right: Signedness, operands: BinaryOperands) {
        let in_128_bits = |a, b| self.checked(left.widen(a), right.widen(b)).unwrap_or(0) as i64;
        match self {
            // These five give the same bits whatever the signedness.
            Self::Add => operands.combine(on_lanes(i64::wrapping_add)),
            Self::Subtract => operands.combine(on_lanes(i64::wrapping_sub)),
            Self::Multiply => operands.combine(on_lanes(i64::wrapping_mul)),
            Self::ShiftLeft => operands.combine(on_lanes(|a, b| {
                u32::try_from(b).map_or(0, |b| a.unbounded_shl(b))
            })),
            Self::Power => operands.combine(on_lanes(|a, b| {
                u32::try_from(b).map_or(0, |b| a.wrapping_pow(b))
            })),
            Self::Compare => {
                operands.combine(|a, b| in_128_bits(lane_integer(a), lane_integer(b)) as f64)
            }
            _ => operands.combine(on_lanes(in_128_bits)),
        }
    }
}

/// The floating-point `value` as an integer, if it is one of at most 2^53 in magnitude.
pub fn exact_integer(value: f64) -> Option<i64> {
    let integer = value as i64;
    if value.abs() <= MAX_EXACT_INTEGER as f64 && integer as f64 == value {
        Some(integer)
    } else {
        None
    }
}

/// Whether the computed `subscript` is one of the integers in `0..extent`.
pub fn is_valid_subscript(subscript: f64, extent: usize) -> bool {
    exact_integer(subscript).is_some_and(|subscript| (0..extent as i64).contains(&subscript))
}

/// Makes an operation on integers into one on the lanes that hold them.
#[inline(always)]
fn on_lanes(op: impl Fn(i64, i64) -> i64) -> impl Fn(f64, f64) -> f64 {
    move |a, b| integer_lane(op(lane_integer(a), lane_integer(b)))
}

fn checked_modulo(a: i128, b: i128) -> Option<i128> {
    let remainder = a.checked_rem(b)?;
    if remainder != 0 && (remainder < 0) != (b < 0) {
        Some(remainder + b)
    } else {
        Some(remainder)
    }
}

fn checked_power(base: i128, exponent: i128) -> Option<i128> {
    base.checked_pow(u32::try_from(exponent).ok()?)
}
