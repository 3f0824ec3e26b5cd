//! The instruction `cvt`, which converts between any two types.

use super::computation::{Computation, WarpFunction, all_lanes, each_lane};
use super::modifiers::Modifiers;
use super::rounding::{Clamp, FloatFormat, RoundingMode, TF32_DROPPED_BITS, round_to_odd};
use crate::emulator::ptx::{PtxType, TypeClass};

/// Decodes a conversion to the type `to`.
pub fn decode(to: PtxType, modifiers: &mut Modifiers) -> Option<Computation> {
    let from = modifiers.take_type()?;
    if from.is_packed {
        return None;
    }
    // `.rni` and the like round to an integer.
    let integer_rounding = modifiers.take_with(|word| RoundingMode::named(word.strip_suffix('i')?));
    let stated = FloatFormat::take(to, modifiers);

    // `.ftz` is about the f32 side alone, and does nothing on the way to 16 bits.
    let is_to_half = to.is_float() && to.bits == 16;
    let source = FloatFormat {
        flushes: stated.flushes && from == PtxType::F32 && !is_to_half,
        ..FloatFormat::plain(from)
    };
    let result = FloatFormat {
        flushes: stated.flushes && to == PtxType::F32,
        ..stated
    };

    let function = match (from.is_float(), to.is_float()) {
        (false, false) => integer_to_integer(from, to, result.clamp),
        (false, true) => integer_to_float(from, result),
        (true, false) => float_to_integer(source, to, integer_rounding?),
        (true, true) if to.is_packed => {
            return Some(Computation::binary(from, floats_to_pair(source, result)));
        }
        (true, true) => float_to_float(source, result, integer_rounding),
    };
    Some(Computation::unary(from, function))
}

fn integer_to_integer(from: PtxType, to: PtxType, clamp: Clamp) -> WarpFunction {
    if clamp == Clamp::Saturate {
        each_lane(move |[a, ..]| to.saturate(from.integer(a)))
    } else {
        all_lanes(move |a, _, _| to.extend(from.extend(a)))
    }
}

fn integer_to_float(from: PtxType, result: FloatFormat) -> WarpFunction {
    each_lane(move |[a, ..]| {
        let exact = from.integer(a);
        // Most integers are small, and converting an i128 is slow.
        if let Ok(small) = i32::try_from(exact) {
            return result.write(small.into());
        }
        let nearest = exact as f64;
        let residual = f64::from((exact - nearest as i128) as i32);
        if result.ty.bits == 64 {
            result.write(result.rounding.correct(nearest, residual))
        } else {
            result.write(round_to_odd(nearest, residual))
        }
    })
}

fn float_to_integer(source: FloatFormat, to: PtxType, rounding: RoundingMode) -> WarpFunction {
    // Otherwise NaN becomes 0.
    let nan_sets_top_bit = source.ty.bits == 64 || to.bits == 64;
    each_lane(move |[a, ..]| {
        let value = source.read(a);
        if value.is_nan() && nan_sets_top_bit {
            return to.extend(1 << (to.bits - 1));
        }
        to.saturate(rounding.to_integer(value) as i128)
    })
}

/// Packs two operands into one register, the first in its upper half.
fn floats_to_pair(source: FloatFormat, result: FloatFormat) -> WarpFunction {
    let convert = move |bits| result.write(source.read(bits));
    each_lane(move |[a, b, ..]| (convert(a) << 16) | convert(b))
}

fn float_to_float(
    source: FloatFormat,
    result: FloatFormat,
    integer_rounding: Option<RoundingMode>,
) -> WarpFunction {
    let from = source.ty;
    let to = result.ty;
    // These two work on the bits, so a NaN keeps its payload.
    if from == PtxType::BF16 && to == PtxType::F32 && !result.flushes {
        return all_lanes(|a, _, _| a << 16);
    }
    if to == PtxType::TF32 && result.rounding == RoundingMode::NearestAway {
        return all_lanes(|a, _, _| round_to_tf32(a));
    }

    let keeps_nan =
        from == PtxType::F64 && to.class == TypeClass::Float && result.clamp == Clamp::None;
    each_lane(move |[a, ..]| {
        let value = source.read(a);
        if value.is_nan() && keeps_nan {
            return narrow_nan(value, to);
        }
        match integer_rounding {
            Some(rounding) => result.write(rounding.to_integer(value)),
            None => result.write(value),
        }
    })
}

/// Rounds the bits of an f32 to the nearest TF32, with ties away from zero.
#[inline(always)]
fn round_to_tf32(bits: u64) -> u64 {
    let is_finite = f32::from_bits(bits as u32).is_finite();
    let half = u64::from(is_finite) << (TF32_DROPPED_BITS - 1);
    (bits.wrapping_add(half) >> TF32_DROPPED_BITS) << TF32_DROPPED_BITS
}

/// A NaN that comes from f64 keeps its sign and the top of its payload.
fn narrow_nan(nan: f64, to: PtxType) -> u64 {
    match to.bits {
        16 => half::f16::from_f32(nan as f32).to_bits().into(),
        32 => (nan as f32).to_bits().into(),
        _ => nan.to_bits(),
    }
}
