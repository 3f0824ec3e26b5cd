//! Arrays whose elements are taken in another order, and whether a wrong output is such an array.

use rayon::prelude::*;

use super::chance::chance_of;
use super::evidence::{ENOUGH_TO_FIT, Evidence};
use crate::answer::compare::accepts;
use crate::answer::expected::Expected;
use crate::array::Array;

/// An answer matches another if its squared distance from it is less than this share of its
/// squared distance from the right one.
const FAR_NEARER: f64 = 1e-4;

/// Matrices that are stored column by column, one after another.
#[derive(Clone, Copy)]
pub(super) struct ColumnMajor {
    rows: usize,
    columns: usize,
}

impl ColumnMajor {
    /// The layout of the last two dimensions of `shape`, if it differs from the row-major one.
    pub fn of(shape: &[usize]) -> Option<Self> {
        match *shape {
            [.., rows, columns] if rows > 1 && columns > 1 => Some(Self { rows, columns }),
            _ => None,
        }
    }

    /// Where this layout keeps the element whose row-major index is `at`.
    pub fn index(self, at: usize) -> usize {
        let in_matrix = at % (self.rows * self.columns);
        let row = in_matrix / self.columns;
        let column = in_matrix % self.columns;
        at - in_matrix + column * self.rows + row
    }
}

/// An array of `count` elements, in which the element `at` is the element `from(at)` of `array`.
pub(super) fn gathered(array: &Array, count: usize, from: impl Fn(usize) -> usize) -> Array {
    let size = array.element().size();
    let mut result = Array::zeroed(array.element(), count);
    for (at, bytes) in result.bytes_mut().chunks_mut(size).enumerate() {
        bytes.copy_from_slice(&array.bytes()[from(at) * size..][..size]);
    }
    result
}

/// If the wrong output starts with the values of `other`, the chance that it does so by luck.
pub(super) fn matches(evidence: &Evidence, other: &Expected) -> Option<f64> {
    matches_in_order(evidence, other, |at| at)
}

/// If the wrong output is `other` transposed, the chance that it is so by luck.
pub(super) fn matches_transposed(evidence: &Evidence, other: &Expected) -> Option<f64> {
    let &[.., rows, columns] = &evidence.array.shape[..] else {
        return None;
    };
    let layout = ColumnMajor::of(&[columns, rows])?;
    matches_in_order(evidence, other, |at| layout.index(at))
}

/// Holds the element `at` of the wrong output against the element `from(at)` of `other`.
fn matches_in_order(
    evidence: &Evidence,
    other: &Expected,
    from: impl Fn(usize) -> usize + Sync,
) -> Option<f64> {
    let count = other.values.len();
    let guess = |at: usize| other.values.number(from(at)).to_f64();
    let is_within_tolerance = (0..count)
        .into_par_iter()
        .all(|at| accepts(other, from(at), evidence.answer.get(at)));
    if is_within_tolerance || is_far_nearer(evidence, count, guess) {
        Some(chance_of(evidence, count, guess))
    } else {
        None
    }
}

/// Whether the first `count` values are far nearer to `guess` than to the right ones. A second
/// mistake may have cost some precision.
fn is_far_nearer(evidence: &Evidence, count: usize, guess: impl Fn(usize) -> f64 + Sync) -> bool {
    if evidence.array.element.is_integer()
        || count < ENOUGH_TO_FIT
        || !evidence.can_repeat_reference()
    {
        return false;
    }
    let indices = || (0..count).into_par_iter();
    let from_guess: f64 = indices()
        .map(|at| (evidence.got(at) - guess(at)).powi(2))
        .sum();
    let from_right: f64 = indices().map(|at| evidence.error(at).powi(2)).sum();
    from_guess < FAR_NEARER * from_right
}
