//! `exp` and `tanh` without branches or calls, so that a loop over them vectorises.
//!
//! Both use the usual range reduction: with k the integer nearest to x / ln 2, and r = x - k ln 2,
//! e^x = 2^k e^r. Since |r| is at most ln 2 / 2, a short Taylor series gives e^r - 1 to the last
//! bit or so, and 2^k is made by writing k into a number's exponent.
//!
//! The parameter `FMA` says whether the processor fuses a multiplication with an addition. That
//! halves the work, and is far too slow to imitate where it does not.

use std::f64::consts::LOG2_E;

use crate::array::{has_fma, vectorised};

/// This many values take each step together, so that the processor never waits for one long chain
/// of steps.
const GROUP: usize = 32;

const FRACTION_BITS: u32 = 52;
const EXPONENT_BIAS: u64 = 1023;

/// Adding this to a number leaves its nearest integer, plus two exponent biases, in the low bits of
/// the sum.
const ROUNDER: f64 = ((3u64 << (FRACTION_BITS - 1)) + 2 * EXPONENT_BIAS) as f64;

/// The leading bits of ln 2, which are few enough for their product with k to be exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
/// The rest of ln 2.
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// The highest power of r in the Taylor series.
const DEGREE: usize = 13;

/// The coefficients of the Taylor series: 1 / n! at index n.
const INVERSE_FACTORIALS: [f64; DEGREE + 1] = {
    let mut coefficients = [1.0; DEGREE + 1];
    let mut factorial = 1.0;
    let mut n = 1;
    while n <= DEGREE {
        factorial *= n as f64;
        coefficients[n] = 1.0 / factorial;
        n += 1;
    }
    coefficients
};

/// Below this, e^x rounds to 0.
const EXP_UNDERFLOW: f64 = -750.0;
/// Above this, e^x rounds to infinity.
const EXP_OVERFLOW: f64 = 710.0;
/// Above this, tanh x rounds to 1.
const TANH_SATURATION: f64 = 20.0;

/// Applies `$function` to each group of the slice `$values`, and pads the last.
///
/// This is a macro, since a function that is handed to another is not always inlined, and then
/// loses the vector instructions.
macro_rules! by_groups {
    ($values:ident, $function:expr) => {
        vectorised(
            #[inline(always)]
            || {
                let (groups, rest) = $values.as_chunks_mut();
                for group in groups {
                    $function(group);
                }
                if !rest.is_empty() {
                    let mut padded = [0.0; GROUP];
                    padded[..rest.len()].copy_from_slice(rest);
                    $function(&mut padded);
                    rest.copy_from_slice(&padded[..rest.len()]);
                }
            },
        )
    };
}

/// Replaces each value x by e^x.
pub fn exp(values: &mut [f64]) {
    if has_fma() {
        by_groups!(values, exp_of_group::<true>)
    } else {
        by_groups!(values, exp_of_group::<false>)
    }
}

/// Replaces each value by its hyperbolic tangent.
pub fn tanh(values: &mut [f64]) {
    if has_fma() {
        by_groups!(values, tanh_of_group::<true>)
    } else {
        by_groups!(values, tanh_of_group::<false>)
    }
}

#[inline(always)]
fn exp_of_group<const FMA: bool>(x: &mut [f64; GROUP]) {
    for x in &mut *x {
        *x = x.clamp(EXP_UNDERFLOW, EXP_OVERFLOW);
    }
    let reduced = ReducedExp::of::<FMA>(x);
    for (i, x) in x.iter_mut().enumerate() {
        let [first, second] = power_of_two_in_halves(reduced.biased_k[i]);
        *x = mul_add::<FMA>(first, reduced.exp_r_minus_one[i], first) * second;
    }
}

/// Uses tanh |x| = (e^2|x| - 1) / (e^2|x| + 1), without the cancellation in the numerator.
#[inline(always)]
fn tanh_of_group<const FMA: bool>(x: &mut [f64; GROUP]) {
    let mut doubled = *x;
    for x in &mut doubled {
        *x = (2.0 * x.abs()).clamp(0.0, 2.0 * TANH_SATURATION);
    }
    let reduced = ReducedExp::of::<FMA>(&doubled);
    for (i, x) in x.iter_mut().enumerate() {
        let [first, second] = power_of_two_in_halves(reduced.biased_k[i]);
        let power = first * second;
        let numerator = mul_add::<FMA>(power, reduced.exp_r_minus_one[i], power - 1.0);
        *x = (numerator / (numerator + 2.0)).copysign(*x);
    }
}

/// The two parts of e^x = 2^k e^r, for each x of a group.
struct ReducedExp {
    /// The low bits hold k plus two exponent biases.
    biased_k: [u64; GROUP],
    /// This is below one half in magnitude.
    exp_r_minus_one: [f64; GROUP],
}

impl ReducedExp {
    #[inline(always)]
    fn of<const FMA: bool>(x: &[f64; GROUP]) -> Self {
        let mut biased_k = [0; GROUP];
        let mut r = [0.0; GROUP];
        for i in 0..GROUP {
            let rounded = mul_add::<FMA>(x[i], LOG2_E, ROUNDER);
            let k = rounded - ROUNDER;
            biased_k[i] = rounded.to_bits();
            r[i] = mul_add::<FMA>(k, -LN_2_LOW, mul_add::<FMA>(k, -LN_2_HIGH, x[i]));
        }

        // This is Horner's rule, without the series' constant term.
        let mut series = [INVERSE_FACTORIALS[DEGREE]; GROUP];
        for &coefficient in INVERSE_FACTORIALS[..DEGREE].iter().skip(1).rev() {
            for i in 0..GROUP {
                series[i] = mul_add::<FMA>(series[i], r[i], coefficient);
            }
        }
        for i in 0..GROUP {
            series[i] *= r[i];
        }

        Self {
            biased_k,
            exp_r_minus_one: series,
        }
    }
}

/// Two factors whose product is 2^k, which may itself be out of range when e^x is not.
#[inline(always)]
fn power_of_two_in_halves(biased_k: u64) -> [f64; 2] {
    let first = biased_k >> 1;
    let second = biased_k - first;
    [
        f64::from_bits(first << FRACTION_BITS),
        f64::from_bits(second << FRACTION_BITS),
    ]
}

#[inline(always)]
fn mul_add<const FMA: bool>(a: f64, b: f64, c: f64) -> f64 {
    if FMA { a.mul_add(b, c) } else { a * b + c }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAX_ULPS: u64 = 4;
    const EDGES: [f64; 12] = [
        0.0,
        -0.0,
        1e-300,
        1e-9,
        709.78,
        709.79,
        -745.1,
        -745.2,
        1e300,
        f64::INFINITY,
        f64::NEG_INFINITY,
        f64::NAN,
    ];

    /// Compares over the whole range of `exp`, and more finely from about -1 to 1.
    fn assert_agrees(ours: fn(&mut [f64]), library: fn(f64) -> f64) {
        let mut arguments = EDGES.to_vec();
        for step in -80_000..80_000 {
            arguments.push(f64::from(step) * 0.00937);
            arguments.push(f64::from(step) * 1.3e-5);
        }

        let mut results = arguments.clone();
        ours(&mut results);

        for (x, got) in arguments.into_iter().zip(results) {
            let want = library(x);
            let is_near = got.to_bits().abs_diff(want.to_bits()) <= MAX_ULPS;
            let keeps_nan = x.is_nan() && got.is_nan();
            assert!(is_near || keeps_nan, "{x} gives {got}, not {want}");
        }
    }

    #[test]
    fn exp_agrees_with_the_c_library_with_and_without_fma() {
        assert_agrees(exp, f64::exp);
        assert_agrees(|x| by_groups!(x, exp_of_group::<false>), f64::exp);
    }

    #[test]
    fn tanh_agrees_with_the_c_library_with_and_without_fma() {
        assert_agrees(tanh, f64::tanh);
        assert_agrees(|x| by_groups!(x, tanh_of_group::<false>), f64::tanh);
    }
}
