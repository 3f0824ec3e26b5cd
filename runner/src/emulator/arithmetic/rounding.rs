//! Reals of 32 bits or fewer, computed in f64 and rounded once.

use half::f16;

use super::Modifiers;
use crate::emulator::ptx::{Class, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "rn" => Self::Nearest,
            "rna" => Self::NearestAway,
            "rz" => Self::Zero,
            "rm" => Self::Down,
            "rp" => Self::Up,
            _ => return None,
        })
    }

    pub fn to_whole(self, value: f64) -> f64 {
        match self {
            Self::Nearest => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// `nearest` is the f64 nearest to a result that is `residual` above it.
    pub fn correct(self, nearest: f64, residual: f64) -> f64 {
        match self {
            Self::Zero if nearest > 0.0 => Self::Down.correct(nearest, residual),
            Self::Zero | Self::Up if residual > 0.0 => nearest.next_up(),
            Self::Down if residual < 0.0 => nearest.next_down(),
            _ => nearest,
        }
    }
}

/// Of the two f64 around an inexact result, the odd one. Rounding that again is as good as rounding once.
#[inline(always)]
pub fn to_odd(nearest: f64, residual: f64) -> f64 {
    let bits = nearest.to_bits();
    let is_inexact = residual.abs() > 0.0;
    let overshot = is_inexact & ((residual < 0.0) != (nearest < 0.0));
    f64::from_bits(bits.wrapping_sub(overshot.into()) | u64::from(is_inexact))
}

/// Rounded to odd.
#[inline(always)]
pub fn sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    // Rounding down makes an exact zero negative.
    let nearest = if rounding == Rounding::Down {
        -(-a - b)
    } else {
        a + b
    };
    let part_of_b = nearest - a;
    to_odd(nearest, (a - (nearest - part_of_b)) + (b - part_of_b))
}

/// How an instruction reads and writes values of one real type.
#[derive(Clone, Copy)]
pub struct Format {
    pub of: Type,
    pub rounding: Rounding,
    /// Subnormal values become zeros.
    pub flushes: bool,
    pub clamp: Clamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clamp {
    None,
    /// From 0 to 1, and NaN becomes 0.
    Unit,
    NotNegative,
}

impl Format {
    pub const fn plain(of: Type) -> Self {
        Self {
            of,
            rounding: Rounding::Nearest,
            flushes: false,
            clamp: Clamp::None,
        }
    }

    pub fn take(of: Type, modifiers: &mut Modifiers) -> Self {
        let clamp = match modifiers.one_of(&["sat", "relu"]) {
            Some("sat") => Clamp::Unit,
            Some(_) => Clamp::NotNegative,
            None => Clamp::None,
        };
        let rounding = modifiers.take(Rounding::named).unwrap_or(Rounding::Nearest);
        Self {
            of,
            rounding,
            flushes: modifiers.has("ftz"),
            clamp,
        }
    }

    /// The bits of the exponent and of the fraction.
    #[inline(always)]
    fn fields(self) -> (u32, u32) {
        match (self.of.class, self.of.bits) {
            (Class::BrainFloat, _) => (8, 7),
            (Class::TensorFloat, _) => (8, 10),
            (_, 16) => (5, 10),
            (_, 32) => (8, 23),
            _ => (11, 52),
        }
    }

    /// Of the least normal value.
    #[inline(always)]
    pub fn least_exponent(self) -> i32 {
        2 - (1 << (self.fields().0 - 1))
    }

    #[inline(always)]
    fn flush(self, bits: u64) -> u64 {
        let (sign, exponent_bits) = (1 << (self.of.bits - 1), self.fields().0);
        let is_subnormal = bits & (sign - 1) < sign >> exponent_bits;
        if self.flushes & is_subnormal {
            bits & sign
        } else {
            bits
        }
    }

    #[inline(always)]
    pub fn read(self, bits: u64) -> f64 {
        let bits = self.flush(bits);
        match (self.of.class, self.of.bits) {
            (Class::BrainFloat, _) => f32::from_bits((bits as u32) << 16).into(),
            (Class::TensorFloat, _) => f32::from_bits(bits as u32 >> 13 << 13).into(),
            (_, 16) => f16::from_bits(bits as u16).to_f64_const(),
            (_, 32) => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// `value` is exact, or rounded to odd.
    #[inline(always)]
    pub fn write(self, value: f64) -> u64 {
        let value = match self.clamp {
            Clamp::Unit if value > 0.0 => value.min(1.0),
            Clamp::Unit => 0.0,
            Clamp::NotNegative if value <= 0.0 => 0.0,
            _ => value,
        };
        if self.of.bits == 64 {
            return self.flush(value.to_bits());
        }
        // A result is flushed if it is subnormal at full precision, as twice its value shows.
        let is_flushed =
            self.flushes && self.narrow(2.0 * value) & self.of.mask() >> 1 < 2 << self.fields().1;
        self.narrow(if is_flushed {
            0f64.copysign(value)
        } else {
            value
        })
    }

    #[inline(always)]
    fn narrow(self, value: f64) -> u64 {
        let ((exponent_bits, fraction_bits), magnitude) = (self.fields(), value.abs().to_bits());
        let (is_negative, infinity) = (
            value.is_sign_negative(),
            ((1 << exponent_bits) - 1) << fraction_bits,
        );
        let above_least = (magnitude >> 52) as i64 - 1023 - i64::from(self.least_exponent());
        let significand = magnitude & ((1 << 52) - 1) | u64::from(magnitude >> 52 != 0) << 52;
        let dropped = (52 - i64::from(fraction_bits) - above_least.min(0)).min(63);
        let half = 1u64 << (dropped - 1);
        let push = match (self.rounding, is_negative) {
            (Rounding::Nearest, _) => half - 1 + (significand >> dropped & 1),
            (Rounding::NearestAway, _) => half,
            (Rounding::Down, true) | (Rounding::Up, false) => 2 * half - 1,
            _ => 0,
        };
        let rounded =
            ((above_least.max(0) as u64) << fraction_bits) + ((significand + push) >> dropped);
        let greatest = infinity - u64::from(push == 0 && value.is_finite());
        let sign = 1 << (exponent_bits + fraction_bits);
        // Every NaN that the GPU computes in these types has the same bits.
        let bits = if value.is_nan() {
            sign - 1
        } else {
            rounded.min(greatest) | if is_negative { sign } else { 0 }
        };
        bits << (self.of.bits - 1 - exponent_bits - fraction_bits)
    }
}
