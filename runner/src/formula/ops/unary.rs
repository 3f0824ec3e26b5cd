//! Operations with one operand.

use super::exponential::{exp, tanh};
use super::operands::map_in_place;
use crate::array::{ElementType, Number, integer_lane, lane_integer};

/// An operation on one lane. It takes and gives a floating-point value unless it says otherwise.
#[derive(Clone, Copy, Debug)]
pub enum UnaryOp {
    Negate,
    Abs,
    Square,
    Cube,
    Sqrt,
    Exp,
    Tanh,
    /// Gives -1, 0 or 1.
    Sign,
    /// Rounds with this function, so the result is a whole number.
    Round(fn(f64) -> f64),
    /// Calls this function for each lane. It is too rare in references to be worth vectorising.
    Library(fn(f64) -> f64),
    /// Converts a floating-point value to an integer, cutting it towards zero.
    ToInteger,
    /// Converts an integer, read as `i64` or `u64`, to the nearest floating-point value.
    ToFloat(ElementType),
    /// Wraps an integer or rounds a floating-point value, as storing it in this type would.
    Store(ElementType),
    /// Gives the magnitude of an integer, and wraps.
    IntegerAbs,
    /// Counts the set bits of an integer, and gives a floating-point value.
    Popcount,
}

impl UnaryOp {
    /// Replaces each lane by its result.
    pub fn apply(self, lanes: &mut [f64]) {
        match self {
            Self::Negate => map_in_place!(lanes, |x| -x),
            Self::Abs => map_in_place!(lanes, |x| x.abs()),
            Self::Square => map_in_place!(lanes, |x| x * x),
            Self::Cube => map_in_place!(lanes, |x| x * x * x),
            Self::Sqrt => map_in_place!(lanes, |x| x.sqrt()),
            Self::Exp => exp(lanes),
            Self::Tanh => tanh(lanes),
            Self::Sign => map_in_place!(lanes, |x| if x == 0.0 { 0.0 } else { x.signum() }),
            Self::Round(function) | Self::Library(function) => {
                map_in_place!(lanes, |x| function(x))
            }
            Self::ToInteger => map_in_place!(lanes, |x| ElementType::I64.lane(Number::Float(x))),
            Self::ToFloat(ElementType::U64) => map_in_place!(lanes, |x| x.to_bits() as f64),
            Self::ToFloat(_) => map_in_place!(lanes, |x| lane_integer(x) as f64),
            Self::Store(element) => map_in_place!(lanes, |x| element.stored(x)),
            Self::IntegerAbs => {
                map_in_place!(lanes, |x| integer_lane(lane_integer(x).wrapping_abs()))
            }
            Self::Popcount => map_in_place!(lanes, |x| x.to_bits().count_ones().into()),
        }
    }

    /// The result for one lane.
    pub fn of(self, lane: f64) -> f64 {
        let mut lanes = [lane];
        self.apply(&mut lanes);
        lanes[0]
    }

    /// Whether the resulting lanes hold the bits of integers.
    pub fn gives_integers(self) -> bool {
        match self {
            Self::ToInteger | Self::IntegerAbs => true,
            Self::Store(element) => element.is_integer(),
            _ => false,
        }
    }
}
