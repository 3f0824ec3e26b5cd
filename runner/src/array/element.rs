//! The types of element, and their values in lanes.
//!
//! A lane is an `f64`. It holds a real as itself, and an integer as the bits of an `i64` or `u64`,
//! so that one evaluator moves both and no integer is rounded.

use std::fmt;
use std::ops::RangeInclusive;

use half::{bf16, f16};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ElementType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    Bf16,
    #[default]
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Number {
    Real(f64),
    Whole(i128),
}

impl Number {
    /// The nearest floating-point value.
    pub fn to_f64(self) -> f64 {
        self.real()
    }

    /// The value as an integer, if it has no fraction.
    pub fn to_integer(self) -> Option<i128> {
        self.whole()
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Real(value) => value,
            Self::Whole(value) => value as f64,
        }
    }

    pub fn whole(self) -> Option<i128> {
        match self {
            Self::Real(value) => {
                (value.fract() == 0.0 && value.abs() < 1e38).then_some(value as i128)
            }
            Self::Whole(value) => Some(value),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Real(value) => value.fmt(f),
            Self::Whole(value) => value.fmt(f),
        }
    }
}

#[inline(always)]
pub fn integer_lane(value: i64) -> f64 {
    f64::from_bits(value as u64)
}

#[inline(always)]
pub fn lane_integer(lane: f64) -> i64 {
    lane.to_bits() as i64
}

/// One expression for integers, one for 16-bit reals and one for the rest, with `$stored` as the Rust type.
macro_rules! by_type {
    (@each $element:expr, $stored:ident, $([$($variant:ident $type:ty),*] $body:expr),*) => {
        match $element {
            $($(ElementType::$variant => {
                type $stored = $type;
                $body
            })*)*
        }
    };
    ($element:expr, $stored:ident, $integer:expr, $narrow:expr, $real:expr) => {
        by_type!(@each $element, $stored,
            [I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64] $integer,
            [F16 f16, Bf16 bf16] $narrow,
            [F32 f32, F64 f64] $real)
    };
}

#[inline(always)]
fn convert<A: Copy, B>(from: &[A], to: &mut [B], each: impl Fn(A) -> B) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = each(from);
    }
}

/// Rounds to odd, so that rounding again to 16 bits gives what one rounding would.
fn narrowed(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value || value.is_nan() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > value.abs())) | 1)
}

impl ElementType {
    pub const ALL: [Self; 12] = {
        use ElementType::*;
        [I8, U8, I16, U16, I32, U32, I64, U64, F16, Bf16, F32, F64]
    };

    pub fn name(self) -> &'static str {
        [
            "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64",
        ][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.name() == name)
    }

    /// The usual spelling comes first.
    pub fn c_names(self) -> &'static [&'static str] {
        match self {
            Self::I8 => &["int8_t", "signed char", "char"],
            Self::U8 => &["uint8_t", "unsigned char"],
            Self::I16 => &["int16_t", "short"],
            Self::U16 => &["uint16_t", "unsigned short"],
            Self::I32 => &["int32_t", "int"],
            Self::U32 => &["uint32_t", "unsigned", "unsigned int"],
            Self::I64 => &[
                "int64_t",
                "long",
                "long int",
                "long long",
                "long long int",
                "ptrdiff_t",
            ],
            Self::U64 => &[
                "uint64_t",
                "size_t",
                "unsigned long",
                "unsigned long long",
                "unsigned long long int",
            ],
            Self::F16 => &["__half", "half"],
            Self::Bf16 => &["__nv_bfloat16", "nv_bfloat16"],
            Self::F32 => &["float"],
            Self::F64 => &["double"],
        }
    }

    pub fn c_name(self) -> &'static str {
        self.c_names()[0]
    }

    #[inline(always)]
    pub fn size(self) -> usize {
        by_type!(
            self,
            Stored,
            size_of::<Stored>(),
            size_of::<Stored>(),
            size_of::<Stored>()
        )
    }

    /// The bits after a real's binary point. An integer has none.
    pub fn fraction_bits(self) -> Option<u32> {
        match self {
            Self::F16 => Some(10),
            Self::Bf16 => Some(7),
            Self::F32 => Some(23),
            Self::F64 => Some(52),
            _ => None,
        }
    }

    pub fn is_integer(self) -> bool {
        self.fraction_bits().is_none()
    }

    /// The integers that this type holds without a gap.
    pub fn integer_range(self) -> RangeInclusive<i128> {
        self.whole_range()
    }

    /// The whole numbers that this type holds without a gap.
    pub fn whole_range(self) -> RangeInclusive<i128> {
        let real = |digits: u32| -(1 << digits)..=1 << digits;
        by_type!(
            self,
            Stored,
            Stored::MIN.into()..=Stored::MAX.into(),
            real(Stored::MANTISSA_DIGITS),
            real(Stored::MANTISSA_DIGITS)
        )
    }

    /// Whether `number` can be stored: exactly in an integer, and without overflow in a real.
    pub fn holds(self, number: Number) -> bool {
        if self.is_integer() {
            number
                .whole()
                .is_some_and(|whole| self.whole_range().contains(&whole))
        } else {
            self.stored(number.real()).is_finite()
        }
    }

    /// Fills `lanes` from the start of `bytes`, which must be aligned for this type.
    #[inline(always)]
    #[allow(clippy::unnecessary_cast)]
    pub fn decode(self, bytes: &[u8], lanes: &mut [f64]) {
        let bytes = &bytes[..lanes.len() * self.size()];
        by_type!(
            self,
            Stored,
            convert(bytemuck::cast_slice(bytes), lanes, |stored: Stored| {
                integer_lane(stored as i64)
            }),
            convert(bytemuck::cast_slice(bytes), lanes, Stored::to_f64),
            convert(bytemuck::cast_slice(bytes), lanes, |stored: Stored| stored
                as f64)
        )
    }

    /// Integers wrap, and reals round to the nearest.
    #[inline(always)]
    #[allow(clippy::unnecessary_cast)]
    pub fn encode(self, lanes: &[f64], bytes: &mut [u8]) {
        let bytes = &mut bytes[..lanes.len() * self.size()];
        by_type!(
            self,
            Stored,
            convert(
                lanes,
                bytemuck::cast_slice_mut(bytes),
                |lane| lane_integer(lane) as Stored
            ),
            convert(lanes, bytemuck::cast_slice_mut(bytes), |lane| {
                Stored::from_f32(narrowed(lane))
            }),
            convert(lanes, bytemuck::cast_slice_mut(bytes), |lane| lane
                as Stored)
        )
    }

    /// The lane as this type keeps it.
    #[inline(always)]
    pub fn stored(self, lane: f64) -> f64 {
        let (mut word, mut lanes) = ([0u64], [lane]);
        self.encode(&lanes, bytemuck::cast_slice_mut(&mut word));
        self.decode(bytemuck::cast_slice(&word), &mut lanes);
        lanes[0]
    }

    pub fn number(self, lane: f64) -> Number {
        match self {
            Self::U64 => Number::Whole(lane.to_bits().into()),
            _ if self.is_integer() => Number::Whole(lane_integer(lane).into()),
            _ => Number::Real(lane),
        }
    }

    pub fn lane(self, number: Number) -> f64 {
        match number {
            _ if !self.is_integer() => number.real(),
            Number::Real(value) if value.abs() < 9e18 => integer_lane(value as i64),
            Number::Real(value) => integer_lane(value as i128 as i64),
            Number::Whole(value) => integer_lane(value as i64),
        }
    }

    pub fn bytes(self, number: Number) -> Vec<u8> {
        let mut word = [0u64];
        self.encode(&[self.lane(number)], bytemuck::cast_slice_mut(&mut word));
        word[0].to_ne_bytes()[..self.size()].to_vec()
    }

    /// Short text that reads back as the same value of this type.
    pub fn show(self, lane: f64) -> String {
        match self {
            Self::F16 | Self::Bf16 | Self::F32 => format!("{:?}", lane as f32),
            Self::F64 => format!("{lane:?}"),
            _ => self.number(lane).to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sixteen_bit_reals_are_rounded_once() {
        for (element, step) in [
            (ElementType::F16, 2f64.powi(-10)),
            (ElementType::Bf16, 2f64.powi(-7)),
        ] {
            let (tie, nudge) = (1.0 + step / 2.0, 2f64.powi(-40));
            assert_eq!(
                [tie - nudge, tie, tie + nudge].map(|value| element.stored(value)),
                [1.0, 1.0, 1.0 + step]
            );
            assert_eq!(element.stored(-tie - step + nudge), -1.0 - step);
            assert_eq!(
                [1e300, 1e-300].map(|value| element.stored(value)),
                [f64::INFINITY, 0.0]
            );
        }
    }

    #[test]
    fn every_integer_type_keeps_its_ends_and_wraps_past_them() {
        for element in ElementType::ALL
            .into_iter()
            .filter(|element| element.is_integer())
        {
            let kept = |value| {
                element
                    .number(element.stored(element.lane(Number::Whole(value))))
                    .whole()
                    .unwrap()
            };
            let (low, high) = element.whole_range().into_inner();
            assert_eq!(
                [low, high, high + 1, low - 1].map(kept),
                [low, high, low, high],
                "{element:?}"
            );
        }
    }
}
