//! Answers that are nearly right, and whether a shorter floating-point format accounts for that.

use std::sync::Arc;

use rayon::prelude::*;

use super::evidence::Evidence;
use crate::array::{Array, ElementType};

/// An error above this share of the right values comes from a wrong formula, not a rough one.
const NEAR: f64 = 0.05;
/// Fewer values than this could look rounded by chance.
const ENOUGH_VALUES: usize = 16;
/// The number of bits after an `f64`'s binary point.
const F64_FRACTION_BITS: u32 = 52;

/// A loss of precision that accounts for a wrong output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LostPrecision {
    /// The format whose precision the output has.
    pub format: ShortFormat,
    /// What passed through that format.
    pub rounded: Rounded,
    /// The output's own type.
    pub element: ElementType,
}

/// A floating-point format that code may compute in, though the task asks for a longer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShortFormat {
    /// The 16-bit format with the range of a `float`.
    Bfloat16,
    /// Half precision or TF32, which have fractions of the same length.
    HalfOrTf32,
    /// Single precision.
    Float32,
}

/// Which values were rounded to a shorter format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounded {
    /// The output's own values.
    Output,
    /// The inputs, before anything was computed from them.
    Inputs,
}

/// How a value loses its last bits.
#[derive(Clone, Copy)]
enum RoundingRule {
    /// As a conversion does it.
    ToNearestEven,
    /// As tensor cores do it.
    TowardZero,
}

impl ShortFormat {
    const COARSEST_FIRST: [Self; 3] = [Self::Bfloat16, Self::HalfOrTf32, Self::Float32];

    fn fraction_bits(self) -> u32 {
        match self {
            Self::Bfloat16 => 7,
            Self::HalfOrTf32 => 10,
            Self::Float32 => 23,
        }
    }

    fn is_coarser_than(self, element: ElementType) -> bool {
        element
            .fraction_bits()
            .is_some_and(|bits| bits > self.fraction_bits())
    }

    /// `value` with no more fraction bits than this format has. Its exponent is left alone.
    fn shorten(self, value: f64, rounding: RoundingRule) -> f64 {
        let bits = value.to_bits();
        let last_kept_bit = 1u64 << (F64_FRACTION_BITS - self.fraction_bits());
        let nudge = match rounding {
            RoundingRule::ToNearestEven => last_kept_bit / 2 - 1 + bits / last_kept_bit % 2,
            RoundingRule::TowardZero => 0,
        };
        f64::from_bits(bits.wrapping_add(nudge) & !(last_kept_bit - 1))
    }

    fn holds(self, value: f64) -> bool {
        self.shorten(value, RoundingRule::TowardZero) == value
    }
}

impl LostPrecision {
    /// Tries each format that is shorter than the output's own, coarsest first.
    pub(super) fn find(evidence: &Evidence) -> Option<Self> {
        if evidence.count() < ENOUGH_VALUES || !is_near(evidence) {
            return None;
        }
        let element = evidence.array.element;
        for format in ShortFormat::COARSEST_FIRST {
            if !format.is_coarser_than(element) {
                continue;
            }
            let rounded = if was_output_rounded(evidence, format) {
                Rounded::Output
            } else if were_inputs_rounded(evidence, format) {
                Rounded::Inputs
            } else {
                continue;
            };
            return Some(Self {
                format,
                rounded,
                element,
            });
        }
        None
    }
}

/// If many values are a little off and none is far off, the largest error as a share of the
/// largest right value.
pub(super) fn small_error(evidence: &Evidence) -> Option<f64> {
    if evidence.wrong_count < ENOUGH_VALUES / 4 || !is_near(evidence) {
        return None;
    }
    let share =
        largest(evidence, |at| evidence.error(at)) / largest(evidence, |at| evidence.want(at));
    if share <= NEAR { Some(share) } else { None }
}

/// The Euclidean norm of an array that is as long as the output.
fn norm(evidence: &Evidence, values: impl Fn(usize) -> f64 + Sync) -> f64 {
    let squares = evidence.indices().map(|at| values(at).powi(2));
    squares.sum::<f64>().sqrt()
}

/// The largest magnitude in an array that is as long as the output.
fn largest(evidence: &Evidence, values: impl Fn(usize) -> f64 + Sync) -> f64 {
    let magnitudes = evidence.indices().map(|at| values(at).abs());
    magnitudes.reduce(|| 0.0, f64::max)
}

fn error_norm(evidence: &Evidence) -> f64 {
    norm(evidence, |at| evidence.error(at))
}

fn is_near(evidence: &Evidence) -> bool {
    !evidence.array.element.is_integer()
        && error_norm(evidence) <= NEAR * norm(evidence, |at| evidence.want(at))
}

/// Whether `format` holds every returned value, though it does not hold the right ones.
fn was_output_rounded(evidence: &Evidence, format: ShortFormat) -> bool {
    if !evidence.indices().all(|at| format.holds(evidence.got(at))) {
        return false;
    }
    let too_fine = evidence
        .indices()
        .filter(|&at| !format.holds(evidence.want(at)));
    too_fine.count() >= ENOUGH_VALUES / 2
}

/// Whether shortening the inputs to `format`, in either way, accounts for most of the error.
fn were_inputs_rounded(evidence: &Evidence, format: ShortFormat) -> bool {
    if !evidence.can_repeat_reference() {
        return false;
    }
    let accounts_for_error = |rounding| {
        let given = evidence.problem.data.inputs().iter();
        let inputs: Vec<Arc<Array>> = given
            .map(|input| Arc::new(shortened(input, format, rounding)))
            .collect();
        let Some(rough) = evidence.expected_for(evidence.problem.case, &inputs) else {
            return false;
        };
        let remaining = norm(evidence, |at| evidence.got(at) - rough.values.get(at));
        remaining < error_norm(evidence) / 2.0
    };
    accounts_for_error(RoundingRule::ToNearestEven) || accounts_for_error(RoundingRule::TowardZero)
}

/// A copy of `input` with at most the precision of `format`.
fn shortened(input: &Array, format: ShortFormat, rounding: RoundingRule) -> Array {
    let element = input.element();
    let mut lanes = vec![0.0; input.len()];
    input.read(0, &mut lanes);
    if format.is_coarser_than(element) {
        for lane in &mut lanes {
            *lane = format.shorten(*lane, rounding);
        }
    }
    Array::from_values(element, &lanes)
}
