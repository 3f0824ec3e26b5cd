//! Runs, which are the unit of evaluation, and how many of them one thread takes at a time.

use super::buffer::MAX_RUN_LEN;
use crate::formula::plan::{IndexId, Node, Plan};

/// Roughly how many terms one thread computes before it looks for other work.
///
/// This decides where a long sum is cut, and so its rounding. It must not depend on the machine.
const TERMS_PER_JOB: usize = 1 << 18;
const MIN_VALUES_PER_JOB: usize = 16;

/// Consecutive values of one index, from its present value on, while the others stand still.
#[derive(Clone, Copy)]
pub struct IndexRun {
    /// The index that advances. A run of one value needs none.
    pub index: Option<IndexId>,
    pub len: usize,
}

impl IndexRun {
    /// The one value at which all indices stand.
    pub const SINGLE: Self = Self {
        index: None,
        len: 1,
    };

    /// The longest run along `index`, which has this many values left.
    pub fn along(index: IndexId, values_left: usize) -> Self {
        Self {
            index: Some(index),
            len: MAX_RUN_LEN.min(values_left),
        }
    }

    /// The same run, cut short if it is longer than `len`.
    pub fn at_most(self, len: usize) -> Self {
        Self {
            len: self.len.min(len),
            ..self
        }
    }
}

/// The axes of an array that is being filled.
pub struct FilledAxes<'a> {
    plan: &'a Plan,
    indices: &'a [IndexId],
    pub shape: Vec<usize>,
}

impl<'a> FilledAxes<'a> {
    /// The axes of an array over `indices`, which all have hulls.
    pub fn new(plan: &'a Plan, indices: &'a [IndexId]) -> Self {
        Self {
            plan,
            indices,
            shape: plan.shape(indices).unwrap_or_default(),
        }
    }

    /// The last axis, or 0 for an array of one number.
    pub fn last(&self) -> usize {
        self.shape.len().saturating_sub(1)
    }

    /// Sets the indices to the element at the flat `position`, and returns the longest run along
    /// `run_axis` from there.
    pub fn seek(&self, index_values: &mut [i64], mut position: usize, run_axis: usize) -> IndexRun {
        let mut run = IndexRun::SINGLE;
        for (axis, (&index, extent)) in self.indices.iter().zip(&self.shape).enumerate().rev() {
            let coordinate = position % extent;
            position /= extent;
            index_values[index] = self.plan.first_value(index) + coordinate as i64;
            if axis == run_axis {
                run = IndexRun::along(index, extent - coordinate);
            }
        }
        run
    }
}

/// How many values of `node` make one job for a thread.
pub fn values_per_job(plan: &Plan, node: &Node) -> usize {
    (TERMS_PER_JOB / terms_per_value(plan, node)).max(MIN_VALUES_PER_JOB)
}

/// An estimate of how many terms the reductions in `node` take for one value. It is at least 1.
fn terms_per_value(plan: &Plan, node: &Node) -> usize {
    if let Node::Reduce(reduce) = node {
        let extent = plan.extent(reduce.index).unwrap_or(MAX_RUN_LEN).max(1);
        return extent.saturating_mul(terms_per_value(plan, &reduce.term));
    }
    let children = node.children().into_iter();
    let most = children.map(|child| terms_per_value(plan, child)).max();
    most.unwrap_or(1)
}
