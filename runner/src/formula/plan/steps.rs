//! The steps of a plan, and its tables of arrays and indices.

use std::ops::Range;

use super::linear::{IndexId, LinearForm};
use super::node::{ArrayAccess, ArrayId, IndexRange, Node};
use crate::array::ElementType;
use crate::document::Span;
use crate::formula::ops::{ReduceOp, SortOp};
use crate::formula::shape::DeclaredArray;

/// A formula that has been checked at the sizes of one case, and is ready to be evaluated.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The inputs, and then the result of each step.
    arrays: Vec<DeclaredArray>,
    steps: Vec<PlanStep>,
    /// The range of each index, or `None` if that depends on another index or on data.
    ranges: Vec<Option<Range<i64>>>,
}

/// How one array is computed from those before it.
#[derive(Clone, Debug)]
pub enum PlanStep {
    Fill(ElementRule),
    /// Computes `terms`, and then replaces each by a reduction of its row up to it or from it on.
    Scan {
        terms: ElementRule,
        op: ReduceOp,
        direction: ScanDirection,
    },
    /// Sorts each row of the array `source`.
    Sort {
        source: ArrayId,
        op: SortOp,
    },
    Scatter(ScatterStep),
    Matmul(MatmulStep),
}

/// Gives each element of an array: `array[indices] = value`.
#[derive(Clone, Debug)]
pub struct ElementRule {
    /// One index for each axis. Each has a fixed range.
    pub indices: Vec<IndexId>,
    pub value: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScanDirection {
    /// Each result reduces the terms up to and including its own.
    Forward,
    /// Each result reduces the terms from its own on.
    Backward,
}

/// Copies the array `base`, and adds each term to the element that the subscripts beside it name.
#[derive(Clone, Debug)]
pub struct ScatterStep {
    pub base: ArrayId,
    /// For each axis of `base`, an array with one subscript for each term.
    pub subscripts: Vec<ArrayId>,
    pub terms: ArrayId,
    /// Where to point when a subscript is out of bounds.
    pub span: Span,
}

/// A batch of matrix multiplications in `f64`, each of `m` by `k` times `k` by `n`, all row-major.
#[derive(Clone, Debug)]
pub struct MatmulStep {
    pub left: ArrayId,
    pub right: ArrayId,
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

/// Arrays and steps.
impl Plan {
    /// The name, type and shape of an input, or of the result of a step.
    pub fn array(&self, id: ArrayId) -> &DeclaredArray {
        &self.arrays[id]
    }

    /// The memory that evaluation needs, inputs included.
    pub fn bytes(&self) -> u64 {
        self.arrays.iter().map(DeclaredArray::bytes).sum()
    }

    /// A plan with no steps yet, whose first arrays are `inputs`.
    pub(in crate::formula) fn new(inputs: &[DeclaredArray]) -> Self {
        Self {
            arrays: inputs.to_vec(),
            steps: Vec::new(),
            ranges: Vec::new(),
        }
    }

    /// Each step in order, with the array that it fills.
    pub(in crate::formula) fn steps(&self) -> impl Iterator<Item = (&PlanStep, &DeclaredArray)> {
        let input_count = self.arrays.len() - self.steps.len();
        self.steps.iter().zip(&self.arrays[input_count..])
    }

    /// Adds a scatter, whose result has the name, type and shape of its base.
    pub(in crate::formula) fn add_scatter(&mut self, scatter: ScatterStep) -> ArrayId {
        let result = self.array(scatter.base).clone();
        self.add_step(result, PlanStep::Scatter(scatter))
    }

    /// Adds a step as it is, and returns the array that it fills.
    pub(super) fn add_step(&mut self, result: DeclaredArray, step: PlanStep) -> ArrayId {
        self.arrays.push(result);
        self.steps.push(step);
        self.arrays.len() - 1
    }

    /// Describes an array with one axis for each of `indices`, which all have fixed ranges.
    pub(super) fn array_over(
        &self,
        name: &str,
        element: ElementType,
        indices: &[IndexId],
    ) -> DeclaredArray {
        DeclaredArray {
            name: name.into(),
            element,
            shape: self.shape(indices).unwrap_or_default(),
        }
    }

    /// The node that reads back an array that was defined over `indices`.
    pub(in crate::formula) fn load(&self, array: ArrayId, indices: &[IndexId], span: Span) -> Node {
        Node::Load {
            access: ArrayAccess { array, span },
            subscripts: self.subscripts(indices),
        }
    }

    /// The subscript of each of `indices` in an array over them: its distance from its first value.
    pub(super) fn subscripts(&self, indices: &[IndexId]) -> Vec<LinearForm> {
        let subscript = |&index| LinearForm::shifted(index, -self.first_value(index));
        indices.iter().map(subscript).collect()
    }
}

/// Indices.
impl Plan {
    pub(in crate::formula) fn add_index(&mut self, range: &IndexRange) -> IndexId {
        self.ranges.push(range.as_fixed());
        self.ranges.len() - 1
    }

    pub(in crate::formula) fn index_count(&self) -> usize {
        self.ranges.len()
    }

    /// The range of `index`, if it is fixed.
    pub(super) fn range(&self, index: IndexId) -> Option<Range<i64>> {
        self.ranges[index].clone()
    }

    /// The start of the range of `index`, or 0 if that is not fixed.
    pub(in crate::formula) fn first_value(&self, index: IndexId) -> i64 {
        self.range(index).map_or(0, |range| range.start)
    }

    /// How many values `index` takes, if its range is fixed.
    pub(in crate::formula) fn extent(&self, index: IndexId) -> Option<usize> {
        let range = self.range(index)?;
        Some((range.end - range.start) as usize)
    }

    /// The extents of `indices`, if every range is fixed.
    pub(in crate::formula) fn shape(&self, indices: &[IndexId]) -> Option<Vec<usize>> {
        indices.iter().map(|&index| self.extent(index)).collect()
    }
}
