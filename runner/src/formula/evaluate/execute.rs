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
use crate::formula::ops::{BinaryOperands, ReduceOp};
use crate::formula::plan::{ArrayId, ElementRule, Plan, PlanStep, ScanDirection, SortStep};
use crate::formula::shape::DeclaredArray;

/// The results of all the steps of a plan.
pub struct ComputedArrays {
    /// The id of the first result, which follows those of the inputs.
    first_id: ArrayId,
    results: Vec<Array>,
    with_nan: BTreeSet<ArrayId>,
    /// Whether one of the speculative steps since the last other step has failed.
    has_speculation_failed: bool,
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
            has_speculation_failed: false,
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
        let id = self.first_id + self.results.len();
        let mut result = Array::zeroed(declared.element, declared.count());
        if !plan.is_speculative(id) {
            self.compute(plan, inputs, step, declared, &mut result)?;
            self.has_speculation_failed = false;
        } else if !self.has_speculation_failed
            && let Err(error) = self.compute(plan, inputs, step, declared, &mut result)
        {
            log_fallback(&error);
            self.has_speculation_failed = true;
        }
        self.results.push(result);
        Ok(())
    }

    fn compute(
        &mut self,
        plan: &Plan,
        inputs: &[&Array],
        step: &PlanStep,
        declared: &DeclaredArray,
        result: &mut Array,
    ) -> Result<(), SpannedError> {
        let arrays: Vec<&Array> = inputs.iter().copied().chain(&self.results).collect();
        let sources = ReadableArrays {
            plan,
            arrays: &arrays,
            own: OwnElements::default(),
        };
        let id = arrays.len();

        match step {
            PlanStep::Fill(rule) if rule.value.reads_own_array() => {
                let name = &declared.name;
                self.follow(rule, |rule| fill_recurrence(sources, rule, name, result))?;
            }
            PlanStep::Fill(rule) => {
                let summary = self.follow(rule, |rule| fill(sources, rule, result))?;
                if summary.has_nan {
                    self.with_nan.insert(id);
                }
            }
            PlanStep::Scan {
                terms,
                op,
                direction,
            } => {
                self.follow(terms, |rule| fill(sources, rule, result))?;
                let row_len = declared.shape.last().map_or(1, |&extent| extent.max(1));
                scan_rows(*op, *direction, row_len, result);
            }
            PlanStep::Sort(sort) => {
                if self.has_nan(sort.source) {
                    return Err(invalid_value("the formula sorts NaN"));
                }
                sort_rows(sort, arrays[sort.source], result);
            }
            PlanStep::Scatter(step) => scatter(step, &arrays, declared, result)?,
            PlanStep::Matmul(step) => matmul(step, &arrays, result)?,
        }
        Ok(())
    }

    /// Does `work` by the speculative form of `rule` if that succeeds, and otherwise by the rule
    /// itself. So an error is always one that the formula has as it is written.
    fn follow<T>(
        &self,
        rule: &ElementRule,
        mut work: impl FnMut(&ElementRule) -> Result<T, SpannedError>,
    ) -> Result<T, SpannedError> {
        if let Some(speculative) = &rule.speculative
            && !self.has_speculation_failed
        {
            match work(speculative) {
                Ok(done) => return Ok(done),
                Err(error) => log_fallback(&error),
            }
        }
        work(rule)
    }
}

fn log_fallback(error: &SpannedError) {
    let reason = &error.message;
    tracing::debug!(
        "a guarded reduction is computed term by term, since without its guard {reason}"
    );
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
fn sort_rows(sort: &SortStep, source: &Array, result: &mut Array) {
    let stored_len = sort.method.stored_ranks(sort.row_len).len();
    let rows = source.lanes().par_chunks(sort.row_len.max(1));
    let sorted_rows = result.lanes_mut().par_chunks_mut(stored_len.max(1));
    rows.zip(sorted_rows)
        .for_each(|(row, sorted)| sort.op.apply(&sort.method, source.element(), row, sorted));
}
