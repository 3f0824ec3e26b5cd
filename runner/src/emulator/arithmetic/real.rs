//! Arithmetic on reals. An approximate instruction is rounded correctly here, which is within its stated error.

use rustc_apfloat::ieee::Double;
use rustc_apfloat::{Float, Round};

use super::rounding::{Clamp, Format, Rounding, sum};
use super::{Apply, Computation, Modifiers, all_lanes, each_lane};
use crate::emulator::ptx::Type;

/// Exact or rounded to odd, where the operands have 32 bits or fewer.
type Operation = fn([f64; 3], Rounding) -> f64;

pub fn arithmetic(
    name: &str,
    of: Type,
    modifiers: &mut Modifiers,
    operand_count: usize,
) -> Option<Computation> {
    let format = Format::take(of, modifiers);
    let is_approximate = modifiers.has("approx");
    let (count, operation): (usize, Operation) = match name {
        "add" => (2, |[a, b, _], rounding| sum(a, b, rounding)),
        "sub" => (2, |[a, b, _], rounding| sum(a, -b, rounding)),
        "mul" => (2, |[a, b, _], _| a * b),
        "fma" | "mad" => (3, |[a, b, c], rounding| sum(a * b, c, rounding)),
        // It multiplies by a reciprocal, which is flushed to zero beyond this.
        "div" if is_approximate => (2, |[a, b, _], _| {
            a / if b.abs() > 2f64.powi(126) {
                b * f64::INFINITY
            } else {
                b
            }
        }),
        "div" => {
            modifiers.has("full");
            (2, |[a, b, _], _| a / b)
        }
        "min" | "max" if modifiers.has("NaN") => (
            2,
            if name == "min" {
                least::<true>
            } else {
                greatest::<true>
            },
        ),
        "min" | "max" => (
            2,
            if name == "min" {
                least::<false>
            } else {
                greatest::<false>
            },
        ),
        "abs" => (1, |[a, ..], _| a.abs()),
        "neg" => (1, |[a, ..], _| -a),
        "rcp" => (1, |[a, ..], _| 1.0 / a),
        "sqrt" => (1, |[a, ..], _| a.sqrt()),
        "rsqrt" => (1, |[a, ..], _| 1.0 / a.sqrt()),
        "ex2" => (1, |[a, ..], _| libm::exp2(a)),
        "lg2" => (1, |[a, ..], _| libm::log2(a)),
        "sin" => (1, |[a, ..], _| libm::sin(a)),
        "cos" => (1, |[a, ..], _| libm::cos(a)),
        "tanh" => (1, |[a, ..], _| libm::tanh(a)),
        "copysign" => {
            let sign = 1 << (of.bits - 1);
            return Some(Computation::new(
                &[of; 2],
                all_lanes(move |a, b, _| a & sign | b & !sign),
            ));
        }
        _ => return None,
    };
    let general = || {
        each_half(of, move |[a, b, c]| {
            format.write(operation(
                [format.read(a), format.read(b), format.read(c)],
                format.rounding,
            ))
        })
    };
    let apply = match of {
        // These look at the upper word alone, and leave the lower one zero.
        Type::F64 if is_approximate && format.flushes => each_lane(move |[a, ..]| {
            format.write(operation([format.read(a >> 32 << 32); 3], format.rounding)) >> 32 << 32
        }),
        Type::F64 => double(name, format.rounding).unwrap_or_else(general),
        Type::F32 if format.clamp == Clamp::None && !format.flushes && !is_approximate => {
            single(name, format.rounding).unwrap_or_else(general)
        }
        _ => general(),
    };
    (count == operand_count).then(|| Computation::new(&vec![of; count], apply))
}

/// For a type whose register may hold two values.
pub fn each_half(of: Type, lane: impl Fn([u64; 3]) -> u64 + Send + Sync + 'static) -> Apply {
    each_lane(move |[a, b, c, _]| {
        let low = lane([a, b, c]);
        if of.paired {
            low & 0xffff | lane([a >> 16, b >> 16, c >> 16]) << 16
        } else {
            low
        }
    })
}

/// -0 is less than +0.
fn least<const NAN_WINS: bool>([a, b, _]: [f64; 3], _: Rounding) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (false, false) => std::cmp::min_by(a, b, f64::total_cmp),
        (a_is_nan, _) if a_is_nan == NAN_WINS => a,
        _ => b,
    }
}

fn greatest<const NAN_WINS: bool>([a, b, c]: [f64; 3], rounding: Rounding) -> f64 {
    -least::<NAN_WINS>([-a, -b, c], rounding)
}

/// The commonest instructions, in the processor's own arithmetic.
fn single(name: &str, rounding: Rounding) -> Option<Apply> {
    fn native(operation: impl Fn(f32, f32, f32) -> f32 + Copy + Send + Sync + 'static) -> Apply {
        all_lanes(move |a, b, c| {
            let result = operation(
                f32::from_bits(a as u32),
                f32::from_bits(b as u32),
                f32::from_bits(c as u32),
            );
            if result.is_nan() {
                0x7fff_ffff
            } else {
                result.to_bits().into()
            }
        })
    }
    const DOWN: Format = Format {
        rounding: Rounding::Down,
        ..Format::plain(Type::F32)
    };
    Some(match (name, rounding) {
        ("add", Rounding::Nearest) => native(|a, b, _| a + b),
        ("sub", Rounding::Nearest) => native(|a, b, _| a - b),
        ("mul", Rounding::Nearest) => native(|a, b, _| a * b),
        ("div", Rounding::Nearest) => native(|a, b, _| a / b),
        ("fma" | "mad", Rounding::Nearest) => native(f32::mul_add),
        ("neg", _) => native(|a, _, _| -a),
        ("abs", _) => native(|a, _, _| a.abs()),
        // Each `expf` has one.
        ("fma", Rounding::Down) => all_lanes(
            #[inline(always)]
            |a, b, c| {
                DOWN.write(sum(
                    DOWN.read(a) * DOWN.read(b),
                    DOWN.read(c),
                    Rounding::Down,
                ))
            },
        ),
        _ => return None,
    })
}

/// Those whose result in f64 depends on the rounding.
fn double(name: &str, rounding: Rounding) -> Option<Apply> {
    fn native(operation: impl Fn(f64, f64, f64) -> f64 + Copy + Send + Sync + 'static) -> Apply {
        all_lanes(move |a, b, c| {
            operation(f64::from_bits(a), f64::from_bits(b), f64::from_bits(c)).to_bits()
        })
    }
    let round = match rounding {
        Rounding::Zero => Round::TowardZero,
        Rounding::Down => Round::TowardNegative,
        Rounding::Up => Round::TowardPositive,
        _ => Round::NearestTiesToEven,
    };
    let directed = |operation: fn([Double; 4], Round) -> Double| {
        each_lane(move |bits| {
            operation(bits.map(|bits| Double::from_bits(bits.into())), round).to_bits() as u64
        })
    };
    Some(match (name, rounding == Rounding::Nearest) {
        ("add", true) => native(|a, b, _| a + b),
        ("sub", true) => native(|a, b, _| a - b),
        ("mul", true) => native(|a, b, _| a * b),
        ("fma" | "mad", true) => native(f64::mul_add),
        ("add", _) => directed(|[a, b, ..], round| a.add_r(b, round).value),
        ("sub", _) => directed(|[a, b, ..], round| a.sub_r(b, round).value),
        ("mul", _) => directed(|[a, b, ..], round| a.mul_r(b, round).value),
        ("fma" | "mad", _) => directed(|[a, b, c, _], round| a.mul_add_r(b, c, round).value),
        ("div", false) => directed(|[a, b, ..], round| a.div_r(b, round).value),
        ("rcp", false) => directed(|[a, ..], round| {
            Double::from_bits(1f64.to_bits().into())
                .div_r(a, round)
                .value
        }),
        ("sqrt", false) => each_lane(move |[a, ..]| {
            // Scaled, so that the residual of a tiny value does not underflow.
            let value = f64::from_bits(a);
            let scale = if value < 1.0 { 2f64.powi(128) } else { 1.0 };
            let (value, root) = (value * scale * scale, value.sqrt() * scale);
            (rounding.correct(root, root.mul_add(-root, value)) / scale).to_bits()
        }),
        _ => return None,
    })
}
