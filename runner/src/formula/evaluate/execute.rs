//! Carries out the steps of a plan in order, and keeps their results.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use rayon::prelude::*;

use super::errors::invalid_value;
use super::fill::fill;
use super::matmul::matmul;
use super::recurrence::fill_recurrence;
use super::scatter::scatter;
use super::sources::{OwnElements, ReadableArrays};
use crate::array::{Array, ElementType};
use crate::document::SpannedError;
use crate::formula::ops::{BinaryOperands, ReduceOp, SortOp};
use crate::formula::plan::{ArrayId, Plan, PlanStep, ScanDirection};
use crate::formula::shape::DeclaredArray;

/// The results of all the steps of a plan.
pub struct ComputedArrays {
    /// The id of the first result, which follows those of the inputs.
    first_id: ArrayId,
    results: Vec<Array>,
    with_nan: BTreeSet<ArrayId>,
}

impl Plan {
    /// Computes every array of the plan from `inputs`, which are in the order of their declaration.
    ///
    /// An error with an empty span lies in the values, and not at one place in the formula.
    pub fn evaluate(&self, inputs: &[impl Borrow<Array>]) -> Result<ComputedArrays, SpannedError> {
        let inputs: Vec<&Array> = inputs.iter().map(Borrow::borrow).collect();
        let mut computed = ComputedArrays {
            first_id: inputs.len(),
            results: Vec::new(),
            with_nan: BTreeSet::new(),
        };
        for (step, declared) in self.steps() {
            computed.add_result(self, &inputs, step, declared)?;
        }
        Ok(computed)
    }
}

impl ComputedArrays {
    /// Whether any element is NaN in an array that the formula defines.
    pub fn has_nan(&self, id: ArrayId) -> bool {
        self.with_nan.contains(&id)
    }

    /// Takes an array out, and leaves an empty one in its place.
    pub fn take(&mut self, id: ArrayId) -> Array {
        let empty = Array::zeroed(ElementType::F64, 0);
        std::mem::replace(&mut self.results[id - self.first_id], empty)
    }

    /// Carries out the next step, whose result `declared` describes.
    fn add_result(
        &mut self,
        plan: &Plan,
        inputs: &[&Array],
        step: &PlanStep,
        declared: &DeclaredArray,
    ) -> Result<(), SpannedError> {
        let arrays: Vec<&Array> = inputs.iter().copied().chain(&self.results).collect();
        let sources = ReadableArrays {
            plan,
            arrays: &arrays,
            own: OwnElements::default(),
        };
        let id = arrays.len();
        let row_len = declared.shape.last().map_or(1, |&extent| extent.max(1));
        let mut result = Array::zeroed(declared.element, declared.count());

        match step {
            PlanStep::Fill(rule) if rule.value.reads_own_array() => {
                fill_recurrence(sources, rule, &declared.name, &mut result)?;
            }
            PlanStep::Fill(rule) => {
                if fill(sources, rule, &mut result)?.has_nan {
                    self.with_nan.insert(id);
                }
            }
            PlanStep::Scan {
                terms,
                op,
                direction,
            } => {
                fill(sources, terms, &mut result)?;
                scan_rows(*op, *direction, row_len, &mut result);
            }
            PlanStep::Sort { source, op } => {
                if self.has_nan(*source) {
                    return Err(invalid_value("the formula sorts NaN"));
                }
                sort_rows(*op, row_len, arrays[*source], &mut result);
            }
            PlanStep::Scatter(step) => scatter(step, &arrays, declared, &mut result)?,
            PlanStep::Matmul(step) => matmul(step, &arrays, &mut result),
        }
        self.results.push(result);
        Ok(())
    }
}

/// Scans each row of the 64-bit array `terms` in place.
fn scan_rows(op: ReduceOp, direction: ScanDirection, row_len: usize, terms: &mut Array) {
    let scan = |row: &mut [f64]| op.combiner().apply(BinaryOperands::Scan(row));
    let rows = terms.lanes_mut().par_chunks_mut(row_len);
    rows.for_each(|row| match direction {
        ScanDirection::Forward => scan(row),
        ScanDirection::Backward => {
            row.reverse();
            scan(row);
            row.reverse();
        }
    });
}

/// Sorts each row of the 64-bit array `source` into the same row of `result`.
fn sort_rows(op: SortOp, row_len: usize, source: &Array, result: &mut Array) {
    let rows = source.lanes().par_chunks(row_len);
    let sorted_rows = result.lanes_mut().par_chunks_mut(row_len);
    rows.zip(sorted_rows)
        .for_each(|(row, sorted)| op.apply(source.element(), row, sorted));
}
