//! Single numbers, and how a lane holds an integer.

use std::fmt;

use serde::Serialize;

/// Floating-point values below this magnitude fit in an `i128`.
const I128_LIMIT: f64 = 1e38;

/// The exact value of one element of any type, or of a number that a spec wrote.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Number {
    Float(f64),
    /// An integer, in a type that is wide enough for every `i64` and every `u64`.
    Integer(i128),
}

impl Number {
    /// The nearest floating-point value.
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Float(value) => value,
            Self::Integer(value) => value as f64,
        }
    }

    /// The value as an integer, if it has no fraction.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Self::Integer(value) => Some(value),
            Self::Float(value) if value.fract() == 0.0 && value.abs() < I128_LIMIT => {
                Some(value as i128)
            }
            Self::Float(_) => None,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Float(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
        }
    }
}

/// The lane that holds the bits of `value`.
#[inline(always)]
pub fn integer_lane(value: i64) -> f64 {
    f64::from_bits(value as u64)
}

/// The integer whose bits `lane` holds. This is the inverse of [`integer_lane`].
#[inline(always)]
pub fn lane_integer(lane: f64) -> i64 {
    lane.to_bits() as i64
}
