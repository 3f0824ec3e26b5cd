//! The steps of a plan, and its tables of arrays and indices.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::linear::{IndexId, LinearForm};
use super::node::{ArrayAccess, ArrayId, Node};
use crate::array::ElementType;
use crate::document::Span;
use crate::formula::ops::{ReduceOp, SortMethod, SortOp};
use crate::formula::shape::DeclaredArray;

/// A formula that has been checked at the sizes of one case, and is ready to be evaluated.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The inputs, and then the result of each step.
    arrays: Vec<DeclaredArray>,
    steps: Vec<PlanStep>,
    /// The part of the formula that each array with no name of its own serves.
    temporaries: BTreeMap<ArrayId, Span>,
    /// The results of the steps that may fail. See [`ElementRule::speculative`].
    speculative: BTreeSet<ArrayId>,
    indices: Vec<IndexValues>,
}

/// What is known of the values that an index takes.
#[derive(Clone, Debug)]
pub enum IndexValues {
    Fixed(Range<i64>),
    /// Its range moves with other indices, within this one.
    Moving(Range<i64>),
    Unknown,
}

/// What an array is for, if the formula gives it no name.
pub struct Temporary {
    /// What a message calls it.
    description: &'static str,
    span: Span,
}

impl Temporary {
    pub fn new(description: &'static str, span: &Span) -> Self {
        Self {
            description,
            span: span.clone(),
        }
    }
}

/// One of the arrays that evaluation holds in memory.
pub struct PlannedArray<'p> {
    /// The `name` of a temporary is a description, such as "the sorted values".
    pub declared: &'p DeclaredArray,
    /// The part of the formula that needs it, if it is a temporary.
    pub temporary_for: Option<&'p Span>,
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
    Sort(SortStep),
    Scatter(ScatterStep),
    Matmul(MatmulStep),
}

/// Gives each element of an array: `array[indices] = value`.
#[derive(Clone, Debug)]
pub struct ElementRule {
    /// One index for each axis, which runs over its [`Plan::hull`].
    pub indices: Vec<IndexId>,
    pub value: Node,
    /// A quicker rule for the same elements. It reads the speculative steps that stand directly
    /// before this rule's, and is of no use if one of them has failed.
    pub speculative: Option<Box<Self>>,
}

/// Sorts each row of the array `source`.
#[derive(Clone, Debug)]
pub struct SortStep {
    pub source: ArrayId,
    pub op: SortOp,
    pub row_len: usize,
    pub method: SortMethod,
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

/// A batch of matrix multiplications, each of `m` by `k` times `k` by `n`. All the matrices are
/// row-major, and all hold `f64` or all `i64`.
#[derive(Clone, Debug)]
pub struct MatmulStep {
    pub left: ArrayId,
    pub right: ArrayId,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    /// Whether an operand has zeros in place of terms that the formula leaves out.
    pub is_masked: bool,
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

    /// The arrays that [`Plan::bytes`] counts, the largest first.
    pub fn arrays_by_size(&self) -> Vec<PlannedArray<'_>> {
        let mut arrays = Vec::new();
        for (id, declared) in self.arrays.iter().enumerate() {
            arrays.push(PlannedArray {
                declared,
                temporary_for: self.temporaries.get(&id),
            });
        }
        arrays.sort_by_key(|array| Reverse(array.declared.bytes()));
        arrays
    }

    /// A plan with no steps yet, whose first arrays are `inputs`.
    pub(in crate::formula) fn new(inputs: &[DeclaredArray]) -> Self {
        Self {
            arrays: inputs.to_vec(),
            steps: Vec::new(),
            temporaries: BTreeMap::new(),
            speculative: BTreeSet::new(),
            indices: Vec::new(),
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

    /// Adds a step as it is, whose result the formula gives no name.
    pub(super) fn add_temporary(
        &mut self,
        temporary: Temporary,
        element: ElementType,
        shape: Vec<usize>,
        step: PlanStep,
    ) -> ArrayId {
        let result = DeclaredArray {
            name: temporary.description.into(),
            element,
            shape,
        };
        let id = self.add_step(result, step);
        self.temporaries.insert(id, temporary.span);
        id
    }

    /// The number of inputs and steps, which is also the id of the next step's result.
    pub(super) fn array_count(&self) -> usize {
        self.arrays.len()
    }

    pub(super) fn mark_speculative(&mut self, results: Range<ArrayId>) {
        self.speculative.extend(results);
    }

    /// Leaves each rule as it would be if its speculative steps had failed.
    #[cfg(test)]
    pub(in crate::formula) fn forget_speculative_rules(&mut self) {
        for step in &mut self.steps {
            if let PlanStep::Fill(rule) | PlanStep::Scan { terms: rule, .. } = step {
                rule.speculative = None;
            }
        }
    }

    /// Whether evaluation can do without this result of a step.
    pub(in crate::formula) fn is_speculative(&self, result: ArrayId) -> bool {
        self.speculative.contains(&result)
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
    pub(super) fn add_index_with(&mut self, values: IndexValues) -> IndexId {
        self.indices.push(values);
        self.indices.len() - 1
    }

    pub(in crate::formula) fn index_count(&self) -> usize {
        self.indices.len()
    }

    /// The range of `index`, if it is fixed.
    pub(super) fn range(&self, index: IndexId) -> Option<Range<i64>> {
        match &self.indices[index] {
            IndexValues::Fixed(range) => Some(range.clone()),
            IndexValues::Moving(_) | IndexValues::Unknown => None,
        }
    }

    /// Whether each of `indices` has a fixed range.
    pub(in crate::formula) fn are_fixed(&self, indices: impl IntoIterator<Item = IndexId>) -> bool {
        let mut indices = indices.into_iter();
        indices.all(|index| self.range(index).is_some())
    }

    /// A range that holds every value of `index`, if one is known. An array over the index has an
    /// element for each value in it.
    pub(super) fn hull(&self, index: IndexId) -> Option<Range<i64>> {
        match &self.indices[index] {
            IndexValues::Fixed(range) | IndexValues::Moving(range) => Some(range.clone()),
            IndexValues::Unknown => None,
        }
    }

    /// The start of the hull of `index`, or 0 if it has none.
    pub(in crate::formula) fn first_value(&self, index: IndexId) -> i64 {
        self.hull(index).map_or(0, |hull| hull.start)
    }

    /// How many values `index` takes, if its range is fixed.
    pub(in crate::formula) fn extent(&self, index: IndexId) -> Option<usize> {
        self.range(index).map(length)
    }

    /// The shape of an array over `indices`, if each has a hull.
    pub(in crate::formula) fn shape(&self, indices: &[IndexId]) -> Option<Vec<usize>> {
        let hulls = indices.iter().map(|&index| self.hull(index));
        hulls.map(|hull| hull.map(length)).collect()
    }
}

fn length(range: Range<i64>) -> usize {
    (range.end - range.start) as usize
}
