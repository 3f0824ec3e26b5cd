//! The shapes of the reductions that have a faster algorithm: scans and matrix multiplications.

use std::collections::BTreeSet;
use std::ops::Range;

use super::linear::{IndexId, LinearForm};
use super::node::ReduceNode;
use super::steps::{Plan, ScanDirection};
use crate::formula::shape::element_count;

/// A step that only saves time is not worth an array larger than this.
const MAX_SCRATCH_ELEMENTS: usize = 1 << 28;
/// Thinner matrices are multiplied faster as plain sums.
const MIN_MATRIX_SIDE: usize = 4;

/// The number of elements of an array over `indices`, if it can be made and is small enough for a
/// step that only saves time.
pub fn scratch_size(plan: &Plan, indices: &[IndexId]) -> Option<usize> {
    let count = element_count(&plan.shape(indices)?)?;
    if count > MAX_SCRATCH_ELEMENTS {
        return None;
    }
    Some(count)
}

/// A reduction between a fixed end and `i + c`, whose term does not depend on `i`. One pass over
/// the terms gives its result for every `i`.
pub struct ScanPattern {
    pub direction: ScanDirection,
    /// The values that the reduction's own index takes, for any `i`.
    pub terms: Range<i64>,
    /// The index `i`.
    outer: IndexId,
    /// The constant `c`.
    offset: i64,
}

impl ScanPattern {
    pub fn find(plan: &Plan, reduce: &ReduceNode) -> Option<Self> {
        let start = reduce.range.start.as_linear()?;
        let end = reduce.range.end.as_linear()?;
        let factors: Vec<_> = start.factors.iter().chain(&end.factors).collect();
        let [(&outer, &1)] = factors[..] else {
            return None;
        };

        let outer_range = plan.range(outer)?;
        let least_start = start.evaluate(|_| outer_range.start);
        let greatest_end = end.evaluate(|_| outer_range.end - 1);
        let terms = least_start..greatest_end;
        if outer_range.is_empty() || terms.is_empty() {
            return None;
        }
        if reduce.term.free_indices().contains(&outer) {
            return None;
        }

        let (direction, offset) = if end.is_constant() {
            (ScanDirection::Backward, start.offset)
        } else {
            (ScanDirection::Forward, end.offset)
        };
        Some(Self {
            direction,
            terms,
            outer,
            offset,
        })
    }

    /// Where in a scanned row the result for `i` lies.
    pub fn subscript(&self) -> LinearForm {
        let offset_of_last_term_reduced = match self.direction {
            ScanDirection::Forward => self.offset - 1,
            ScanDirection::Backward => self.offset,
        };
        LinearForm::shifted(self.outer, offset_of_last_term_reduced - self.terms.start)
    }
}

/// The shape of a sum of `left * right` in which each side has indices that the other lacks.
///
/// Those of the left side alone number the rows, those of the right side alone the columns, and
/// those of both the matrices of a batch.
pub struct MatmulShape {
    /// The axes of the left matrices: batch, rows, summed.
    pub left_axes: Vec<IndexId>,
    /// The axes of the right matrices: batch, summed, columns.
    pub right_axes: Vec<IndexId>,
    /// The axes of the result: batch, rows, columns.
    pub result_axes: Vec<IndexId>,
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl MatmulShape {
    /// The shape for two sides that have these indices besides the `summed` ones.
    pub fn find(
        plan: &Plan,
        of_left: &BTreeSet<IndexId>,
        of_right: &BTreeSet<IndexId>,
        summed: &[IndexId],
    ) -> Option<Self> {
        let batch: Vec<_> = of_left.intersection(of_right).copied().collect();
        let rows: Vec<_> = of_left.difference(of_right).copied().collect();
        let columns: Vec<_> = of_right.difference(of_left).copied().collect();
        // The result is read along the innermost index, so that belongs among the columns.
        if rows.last() > columns.last() {
            return None;
        }

        let shape = Self {
            left_axes: [&batch[..], &rows, summed].concat(),
            right_axes: [&batch[..], summed, &columns].concat(),
            result_axes: [&batch[..], &rows, &columns].concat(),
            m: scratch_size(plan, &rows)?,
            n: scratch_size(plan, &columns)?,
            k: scratch_size(plan, summed)?,
        };
        if shape.m.min(shape.n).min(shape.k) < MIN_MATRIX_SIDE {
            return None;
        }
        for axes in [&shape.left_axes, &shape.right_axes, &shape.result_axes] {
            scratch_size(plan, axes)?;
        }
        Some(shape)
    }
}
