//! `cvt`.

use super::rounding::{Clamp, Format, Rounding, to_odd};
use super::{Computation, Modifiers, all_lanes, each_lane};
use crate::emulator::ptx::{Class, Type};

pub fn conversion(to: Type, modifiers: &mut Modifiers) -> Option<Computation> {
    let from = modifiers.next_type().filter(|from| !from.paired)?;
    let whole = modifiers.take(|word| Rounding::named(word.strip_suffix('i')?));
    let stated = Format::take(to, modifiers);
    // `.ftz` is about the f32 side alone, and does nothing on the way to 16 bits.
    let source = Format {
        flushes: stated.flushes && from == Type::F32 && !(to.is_real() && to.bits == 16),
        ..Format::plain(from)
    };
    let result = Format {
        flushes: stated.flushes && to == Type::F32,
        ..stated
    };
    let apply = match (from.is_real(), to.is_real()) {
        (false, false) if result.clamp == Clamp::Unit => {
            each_lane(move |[a, ..]| to.saturate(from.whole(a)))
        }
        (false, false) => all_lanes(move |a, _, _| to.extend(from.extend(a))),
        (false, true) => each_lane(move |[a, ..]| {
            let exact = from.whole(a);
            let (nearest, residual) = match i32::try_from(exact) {
                Ok(small) => (small.into(), 0.0),
                Err(_) => (exact as f64, (exact - exact as f64 as i128) as i32 as f64),
            };
            result.write(if to.bits == 64 {
                result.rounding.correct(nearest, residual)
            } else {
                to_odd(nearest, residual)
            })
        }),
        (true, false) => {
            let whole = whole?;
            each_lane(move |[a, ..]| match source.read(a) {
                nan if nan.is_nan() && (from.bits == 64 || to.bits == 64) => {
                    to.extend(1 << (to.bits - 1))
                }
                value => to.saturate(whole.to_whole(value) as i128),
            })
        }
        (true, true) if to.paired => {
            let half = move |bits| result.write(source.read(bits));
            return Some(Computation::new(
                &[from; 2],
                each_lane(move |[a, b, ..]| half(a) << 16 | half(b)),
            ));
        }
        // These two work on the bits, so a NaN keeps its payload.
        (true, true) if from.class == Class::BrainFloat && to == Type::F32 && !result.flushes => {
            all_lanes(|a, _, _| a << 16)
        }
        (true, true)
            if to.class == Class::TensorFloat && result.rounding == Rounding::NearestAway =>
        {
            all_lanes(|a, _, _| {
                (a + if f32::from_bits(a as u32).is_finite() {
                    1 << 12
                } else {
                    0
                }) >> 13
                    << 13
            })
        }
        (true, true) => each_lane(move |[a, ..]| match source.read(a) {
            // From f64, a NaN keeps its sign and the top of its payload.
            nan if nan.is_nan()
                && (from, to.class, result.clamp) == (Type::F64, Class::Float, Clamp::None) =>
            {
                match to.bits {
                    16 => half::f16::from_f32(nan as f32).to_bits().into(),
                    32 => (nan as f32).to_bits().into(),
                    _ => a,
                }
            }
            value => result.write(whole.map_or(value, |whole| whole.to_whole(value))),
        }),
    };
    Some(Computation::new(&[from], apply))
}
