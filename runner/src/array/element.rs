//! The twelve element types, and conversions between their bytes, lanes and numbers.

use std::ops::RangeInclusive;

use half::{bf16, f16};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::number::{Number, integer_lane, lane_integer};

/// Floating-point values below this magnitude fit in an `i64`.
const I64_LIMIT: f64 = 9e18;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "element")]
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

/// Evaluates one of three expressions, with `$stored` as the Rust type that stores `$element`:
/// one for the integers, one for the 16-bit floating-point types, and one for `f32` and `f64`.
macro_rules! with_stored_type {
    (
        $element:expr, $stored:ident,
        integer => $integer:expr,
        half => $half:expr,
        float => $float:expr $(,)?
    ) => {
        with_stored_type!(@arms $element, $stored,
            [I8 i8, U8 u8, I16 i16, U16 u16, I32 i32, U32 u32, I64 i64, U64 u64] $integer,
            [F16 f16, Bf16 bf16] $half,
            [F32 f32, F64 f64] $float)
    };
    (@arms $element:expr, $stored:ident, $([$($variant:ident $type:ty),*] $body:expr),*) => {
        match $element {
            $($(ElementType::$variant => {
                type $stored = $type;
                $body
            })*)*
        }
    };
}

/// Names and properties.
impl ElementType {
    /// Every element type, in the order in which messages list them.
    pub const ALL: [Self; 12] = [
        Self::I8,
        Self::U8,
        Self::I16,
        Self::U16,
        Self::I32,
        Self::U32,
        Self::I64,
        Self::U64,
        Self::F16,
        Self::Bf16,
        Self::F32,
        Self::F64,
    ];

    /// The type's name in a spec, such as `f32`.
    pub fn name(self) -> &'static str {
        match self {
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::U64 => "u64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// The type that a spec calls `name`, if there is one.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|element| element.name() == name)
    }

    /// The type's spellings in C++, with the usual one first.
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

    /// The type's usual spelling in C++.
    pub fn c_name(self) -> &'static str {
        self.c_names()[0]
    }

    /// The size of one element in bytes.
    #[inline(always)]
    pub fn size(self) -> usize {
        with_stored_type!(self, Stored,
            integer => size_of::<Stored>(),
            half => size_of::<Stored>(),
            float => size_of::<Stored>(),
        )
    }

    /// The number of bits after the binary point of a floating-point type. An integer has none.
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
        let with_mantissa = |digits: u32| -(1 << digits)..=1 << digits;
        with_stored_type!(self, Stored,
            integer => Stored::MIN.into()..=Stored::MAX.into(),
            half => with_mantissa(Stored::MANTISSA_DIGITS),
            float => with_mantissa(Stored::MANTISSA_DIGITS),
        )
    }

    /// Whether this type can store `number`: an integer type exactly, and a floating-point type
    /// without overflow.
    pub fn holds(self, number: Number) -> bool {
        if !self.is_integer() {
            return self.stored(number.to_f64()).is_finite();
        }
        number
            .to_integer()
            .is_some_and(|integer| self.integer_range().contains(&integer))
    }
}

/// Conversions between bytes, lanes and numbers.
impl ElementType {
    /// Fills `lanes` from the start of `bytes`, which must be aligned for this type.
    #[inline(always)]
    #[allow(clippy::unnecessary_cast)]
    pub fn decode(self, bytes: &[u8], lanes: &mut [f64]) {
        use bytemuck::cast_slice;

        let bytes = &bytes[..lanes.len() * self.size()];
        with_stored_type!(self, Stored,
            integer => convert(cast_slice(bytes), lanes, |x: Stored| integer_lane(x as i64)),
            half => convert(cast_slice(bytes), lanes, Stored::to_f64),
            float => convert(cast_slice(bytes), lanes, |x: Stored| x as f64),
        )
    }

    /// Stores `lanes` at the start of `bytes`, which must be aligned for this type. Integers wrap,
    /// and floating-point values round to the nearest.
    #[inline(always)]
    #[allow(clippy::unnecessary_cast)]
    pub fn encode(self, lanes: &[f64], bytes: &mut [u8]) {
        use bytemuck::cast_slice_mut;

        let bytes = &mut bytes[..lanes.len() * self.size()];
        with_stored_type!(self, Stored,
            integer => convert(lanes, cast_slice_mut(bytes), |x| lane_integer(x) as Stored),
            half => convert(lanes, cast_slice_mut(bytes), |x| Stored::from_f32(round_to_odd(x))),
            float => convert(lanes, cast_slice_mut(bytes), |x| x as Stored),
        )
    }

    /// What `lane` becomes when it is stored in this type and read back.
    #[inline(always)]
    pub fn stored(self, lane: f64) -> f64 {
        let mut word = [0u64];
        let mut lanes = [lane];
        self.encode(&lanes, bytemuck::cast_slice_mut(&mut word));
        self.decode(bytemuck::cast_slice(&word), &mut lanes);
        lanes[0]
    }

    /// The value of a lane that holds an element of this type.
    pub fn number(self, lane: f64) -> Number {
        match self {
            Self::U64 => Number::Integer(lane.to_bits().into()),
            _ if self.is_integer() => Number::Integer(lane_integer(lane).into()),
            _ => Number::Float(lane),
        }
    }

    /// The lane that holds `number` for this type. For an integer type, a fraction is cut towards
    /// zero and the result wraps at 64 bits.
    pub fn lane(self, number: Number) -> f64 {
        if !self.is_integer() {
            return number.to_f64();
        }
        match number {
            // This conversion is one instruction, but it would saturate where the next one wraps.
            Number::Float(value) if value.abs() < I64_LIMIT => integer_lane(value as i64),
            Number::Float(value) => integer_lane(value as i128 as i64),
            Number::Integer(value) => integer_lane(value as i64),
        }
    }

    /// The bytes of one element of this type whose value is `number`.
    pub fn bytes(self, number: Number) -> Vec<u8> {
        let mut word = [0u64];
        self.encode(&[self.lane(number)], bytemuck::cast_slice_mut(&mut word));
        word[0].to_ne_bytes()[..self.size()].to_vec()
    }

    /// A short text for `lane`, which reads back as the same value of this type.
    pub fn show(self, lane: f64) -> String {
        match self {
            Self::F16 | Self::Bf16 | Self::F32 => format!("{:?}", lane as f32),
            Self::F64 => format!("{lane:?}"),
            _ => self.number(lane).to_string(),
        }
    }
}

#[inline(always)]
fn convert<A: Copy, B>(from: &[A], to: &mut [B], conversion: impl Fn(A) -> B) {
    for (to, &from) in to.iter_mut().zip(from) {
        *to = conversion(from);
    }
}

/// Narrows `value` by cutting towards zero, and sets the last bit if anything was lost.
///
/// Rounding that result to 16 bits gives what one rounding of `value` would. Rounding to the
/// nearest twice would not, since the first rounding can make a tie.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || value.is_nan() {
        return nearest;
    }
    let went_away_from_zero = f64::from(nearest).abs() > value.abs();
    let truncated = nearest.to_bits() - u32::from(went_away_from_zero);
    f32::from_bits(truncated | 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sixteen_bit_floats_are_rounded_once() {
        let nudge = 2f64.powi(-40);
        for (element, step) in [
            (ElementType::F16, 2f64.powi(-10)),
            (ElementType::Bf16, 2f64.powi(-7)),
        ] {
            let tie = 1.0 + step / 2.0;
            assert_eq!(element.stored(tie - nudge), 1.0);
            assert_eq!(element.stored(tie), 1.0);
            assert_eq!(element.stored(tie + nudge), 1.0 + step);
            assert_eq!(element.stored(-tie - step + nudge), -1.0 - step);
            assert_eq!(element.stored(1e300), f64::INFINITY);
            assert_eq!(element.stored(1e-300), 0.0);
        }
    }

    #[test]
    fn every_integer_type_keeps_its_ends_and_wraps_past_them() {
        for element in ElementType::ALL {
            if !element.is_integer() {
                continue;
            }
            let stored = |value| {
                let lane = element.stored(element.lane(Number::Integer(value)));
                element.number(lane).to_integer().unwrap()
            };
            let (low, high) = element.integer_range().into_inner();

            assert_eq!(stored(low), low, "{element:?}");
            assert_eq!(stored(high), high, "{element:?}");
            assert_eq!(stored(high + 1), low, "{element:?}");
            assert_eq!(stored(low - 1), high, "{element:?}");
        }
    }

    #[test]
    fn a_type_has_one_name_in_messages_and_in_files() {
        for element in ElementType::ALL {
            assert_eq!(serde_json::to_value(element).unwrap(), element.name());
            assert_eq!(ElementType::named(element.name()), Some(element));
        }
    }
}
