//! Exact arithmetic on lanes that hold 64-bit integers. All of it wraps.

use super::functions::{Binary, Operands};
use crate::array::{integer_lane, lane_integer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exact {
    Add,
    Subtract,
    Multiply,
    FloorDivide,
    Modulo,
    Power,
    Min,
    Max,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    /// Gives a real: -1, 0 or 1.
    Compare,
}

pub const BIT_FUNCTIONS: [(&str, Exact); 5] = [
    ("bit_and", Exact::And),
    ("bit_or", Exact::Or),
    ("bit_xor", Exact::Xor),
    ("shift_left", Exact::ShiftLeft),
    ("shift_right", Exact::ShiftRight),
];

impl Exact {
    /// The counterpart of an operation on reals, if integers have one.
    pub fn like(op: Binary) -> Option<Self> {
        Some(match op {
            Binary::Add => Self::Add,
            Binary::Subtract => Self::Subtract,
            Binary::Multiply => Self::Multiply,
            Binary::FloorDivide => Self::FloorDivide,
            Binary::Modulo => Self::Modulo,
            Binary::Power => Self::Power,
            Binary::Min => Self::Min,
            Binary::Max => Self::Max,
            _ => return None,
        })
    }

    /// The value with no limit of width, where there is one.
    pub fn checked(self, a: i128, b: i128) -> Option<i128> {
        let modulo = || {
            a.checked_rem(b).map(|rest| {
                if rest != 0 && (rest < 0) != (b < 0) {
                    rest + b
                } else {
                    rest
                }
            })
        };
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::FloorDivide => a.checked_sub(modulo()?)?.checked_div(b),
            Self::Modulo => modulo(),
            Self::Power => a.checked_pow(b.try_into().ok()?),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::And => Some(a & b),
            Self::Or => Some(a | b),
            Self::Xor => Some(a ^ b),
            Self::ShiftLeft => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
            Self::ShiftRight => (b >= 0).then(|| a >> b.min(127)),
            Self::Compare => Some(a.cmp(&b) as i128),
        }
    }

    /// What has no value, such as a division by zero, gives 0.
    pub fn apply(self, unsigned: [bool; 2], operands: Operands) {
        #[inline(always)]
        fn lanes(op: impl Fn(i64, i64) -> i64) -> impl Fn(f64, f64) -> f64 {
            move |a, b| integer_lane(op(lane_integer(a), lane_integer(b)))
        }
        let wide = |value: i64, side: usize| {
            if unsigned[side] {
                i128::from(value as u64)
            } else {
                value.into()
            }
        };
        let exact = |a, b| self.checked(wide(a, 0), wide(b, 1)).unwrap_or(0) as i64;
        match self {
            Self::Add => operands.combine(lanes(i64::wrapping_add)),
            Self::Subtract => operands.combine(lanes(i64::wrapping_sub)),
            Self::Multiply => operands.combine(lanes(i64::wrapping_mul)),
            Self::ShiftLeft => operands.combine(lanes(|a, b| {
                u32::try_from(b).map_or(0, |b| a.unbounded_shl(b))
            })),
            Self::Power => operands.combine(lanes(|a, b| {
                u32::try_from(b).map_or(0, |b| a.wrapping_pow(b))
            })),
            Self::Compare => {
                operands.combine(|a, b| exact(lane_integer(a), lane_integer(b)) as f64)
            }
            _ => operands.combine(lanes(exact)),
        }
    }
}
