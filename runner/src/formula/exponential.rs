//! `exp` and `tanh` without branches or calls, so that a loop over them vectorises.
//!
//! `FMA` says whether the processor fuses a multiplication with an addition. That halves the work,
//! and is far too slow to imitate where it does not.

use std::f64::consts::LOG2_E;

use crate::array::{has_fma, vectorised};

/// Values take each step together, so that the processor never waits for one long chain of steps.
const GROUP: usize = 32;

/// Adding this leaves a number's nearest integer, plus two exponent biases, in the low bits of the sum.
const ROUNDER: f64 = ((3u64 << 51) + 2 * 1023) as f64;

/// A macro, since a function handed to another is not always inlined, and then loses the vector instructions.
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

pub fn exp(values: &mut [f64]) {
    if has_fma() {
        by_groups!(values, exp_of_group::<true>)
    } else {
        by_groups!(values, exp_of_group::<false>)
    }
}

pub fn tanh(values: &mut [f64]) {
    if has_fma() {
        by_groups!(values, tanh_of_group::<true>)
    } else {
        by_groups!(values, tanh_of_group::<false>)
    }
}

#[inline(always)]
fn mul_add<const FMA: bool>(a: f64, b: f64, c: f64) -> f64 {
    if FMA { a.mul_add(b, c) } else { a * b + c }
}

/// `(powers, q)` such that e^x = s t (1 + q), where `halves(powers)` gives s and t, and |q| is below one half.
#[inline(always)]
fn split<const FMA: bool>(x: &[f64; GROUP]) -> ([u64; GROUP], [f64; GROUP]) {
    // ln 2 in two parts; the first is short enough for its product with k to be exact.
    const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
    const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut terms, mut factorial, mut n) = ([1.0; 14], 1.0, 1);
        while n < terms.len() {
            factorial *= n as f64;
            terms[n] = 1.0 / factorial;
            n += 1;
        }
        terms
    };
    let (mut powers, mut r, mut q) = ([0; GROUP], [0.0; GROUP], [INVERSE_FACTORIALS[13]; GROUP]);
    for i in 0..GROUP {
        let rounded = mul_add::<FMA>(x[i], LOG2_E, ROUNDER);
        let k = rounded - ROUNDER;
        powers[i] = rounded.to_bits();
        r[i] = mul_add::<FMA>(k, -LN_2_LOW, mul_add::<FMA>(k, -LN_2_HIGH, x[i]));
    }
    for &coefficient in INVERSE_FACTORIALS[..13].iter().skip(1).rev() {
        for i in 0..GROUP {
            q[i] = mul_add::<FMA>(q[i], r[i], coefficient);
        }
    }
    for i in 0..GROUP {
        q[i] *= r[i];
    }
    (powers, q)
}

/// A power of two comes in halves, since it may itself be out of range when the result is not.
#[inline(always)]
fn halves(power: u64) -> (f64, f64) {
    (
        f64::from_bits(power >> 1 << 52),
        f64::from_bits((power - (power >> 1)) << 52),
    )
}

#[inline(always)]
fn exp_of_group<const FMA: bool>(x: &mut [f64; GROUP]) {
    for x in &mut *x {
        *x = x.clamp(-750.0, 710.0);
    }
    let (powers, q) = split::<FMA>(x);
    for i in 0..GROUP {
        let (s, t) = halves(powers[i]);
        x[i] = mul_add::<FMA>(s, q[i], s) * t;
    }
}

#[inline(always)]
fn tanh_of_group<const FMA: bool>(x: &mut [f64; GROUP]) {
    let mut doubled = *x;
    for x in &mut doubled {
        *x = (2.0 * x.abs()).clamp(0.0, 40.0);
    }
    let (powers, q) = split::<FMA>(&doubled);
    for i in 0..GROUP {
        let (s, t) = halves(powers[i]);
        let exp_minus_one = mul_add::<FMA>(s * t, q[i], s * t - 1.0);
        x[i] = (exp_minus_one / (exp_minus_one + 2.0)).copysign(x[i]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_agree_with_the_c_library_over_their_whole_range() {
        let edges = [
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
        let sweep = (-80_000..80_000)
            .flat_map(|step| [f64::from(step) * 0.00937, f64::from(step) * 1.3e-5]);
        let arguments: Vec<_> = sweep.chain(edges).collect();
        let agrees = |ours: fn(&mut [f64]), exact: fn(f64) -> f64| {
            let mut values = arguments.clone();
            ours(&mut values);
            for (&x, got) in arguments.iter().zip(values) {
                let units_apart = got.to_bits().abs_diff(exact(x).to_bits());
                assert!(
                    units_apart <= 4 || (got.is_nan() && x.is_nan()),
                    "{x} gives {got}, not {}",
                    exact(x)
                );
            }
        };
        agrees(exp, f64::exp);
        agrees(tanh, f64::tanh);
        agrees(|values| by_groups!(values, exp_of_group::<false>), f64::exp);
        agrees(
            |values| by_groups!(values, tanh_of_group::<false>),
            f64::tanh,
        );
    }
}
