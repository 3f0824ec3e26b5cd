//! A formula as steps that each fill one array.

use std::collections::BTreeSet;
use std::ops::Range;

use super::check::DeclaredArray;
use super::cost;
use super::evaluate::without_place;
use super::fill::Fill;
use super::functions::Reduction;
use super::node::{Access, ArrayId, IndexId, Linear, Node, integer};
use super::product::Product;
use super::rows::{self, Scatter};
use super::syntax::Order;
use crate::array::{Array, ElementType};
use crate::document::{Span, SpannedError};

#[derive(Clone, Debug)]
pub(super) enum Step {
    Fill {
        indices: Vec<IndexId>,
        value: Node,
    },
    /// Fills, and then reduces along the last index.
    Scan {
        indices: Vec<IndexId>,
        value: Node,
        op: Reduction,
        backward: bool,
    },
    Sort {
        source: ArrayId,
        order: Order,
    },
    Scatter(Scatter),
    Product(Product),
}

#[derive(Clone, Debug)]
pub struct Plan {
    /// The inputs, then one array for each step.
    arrays: Vec<DeclaredArray>,
    steps: Vec<Step>,
    /// `None` for an index whose range depends on another index.
    pub(super) ranges: Vec<Option<Range<i64>>>,
}

/// The arrays that a plan defined.
pub struct Computed {
    first: ArrayId,
    arrays: Vec<Array>,
    with_nan: BTreeSet<ArrayId>,
}

impl Computed {
    pub fn has_nan(&self, id: ArrayId) -> bool {
        self.with_nan.contains(&id)
    }

    /// Leaves an empty array in its place.
    pub fn take(&mut self, id: ArrayId) -> Array {
        std::mem::replace(
            &mut self.arrays[id - self.first],
            Array::zeroed(ElementType::F64, 0),
        )
    }
}

impl Plan {
    pub fn evaluate(&self, inputs: &[Array]) -> Result<Computed, SpannedError> {
        let (mut computed, mut with_nan) = (Vec::new(), BTreeSet::new());
        for (step, declared) in self.steps.iter().zip(&self.arrays[inputs.len()..]) {
            let arrays: Vec<_> = inputs.iter().chain(&computed).collect();
            let mut result = Array::zeroed(declared.element, declared.count());
            let row = declared.shape.last().copied().unwrap_or(1);
            let fill = |indices, value| Fill {
                plan: self,
                arrays: &arrays,
                indices,
                value,
            };
            match step {
                Step::Fill { indices, value } if value.recurs() => {
                    fill(indices, value).in_order(&declared.name, &mut result)?;
                }
                Step::Fill { indices, value } => {
                    if fill(indices, value).each_element(&mut result)? {
                        with_nan.insert(arrays.len());
                    }
                }
                Step::Scan {
                    indices,
                    value,
                    op,
                    backward,
                } => {
                    fill(indices, value).each_element(&mut result)?;
                    rows::scan(*op, *backward, row, &mut result);
                }
                Step::Sort { source, .. } if with_nan.contains(source) => {
                    return Err(without_place("the formula sorts NaN"));
                }
                Step::Sort { source, order } => {
                    rows::sort(*order, row, arrays[*source], &mut result)
                }
                Step::Scatter(scatter) => scatter.add(&arrays, declared, &mut result)?,
                Step::Product(product) => product.multiply(&arrays, &mut result),
            }
            computed.push(result);
        }
        Ok(Computed {
            first: inputs.len(),
            arrays: computed,
            with_nan,
        })
    }

    /// The memory that evaluation needs, inputs included.
    pub fn bytes(&self) -> u64 {
        self.arrays.iter().map(DeclaredArray::bytes).sum()
    }

    /// Roughly how long `evaluate` takes on one core.
    pub fn core_seconds(&self) -> f64 {
        let results = &self.arrays[self.arrays.len() - self.steps.len()..];
        self.steps
            .iter()
            .zip(results)
            .map(|(step, result)| cost::seconds(self, step, result))
            .sum()
    }

    pub fn array(&self, id: ArrayId) -> &DeclaredArray {
        &self.arrays[id]
    }

    #[cfg(test)]
    pub(super) fn products(&self) -> usize {
        self.steps
            .iter()
            .filter(|step| matches!(step, Step::Product(_)))
            .count()
    }

    pub(super) fn new(inputs: &[DeclaredArray]) -> Self {
        Self {
            arrays: inputs.to_vec(),
            steps: Vec::new(),
            ranges: Vec::new(),
        }
    }

    pub(super) fn new_index(&mut self, range: &[Node; 2]) -> IndexId {
        self.ranges.push(match range {
            [Node::Constant(start), Node::Constant(end)] => integer(*start)
                .zip(integer(*end))
                .map(|(start, end)| start..end.max(start)),
            _ => None,
        });
        self.ranges.len() - 1
    }

    pub(super) fn index_count(&self) -> usize {
        self.ranges.len()
    }

    pub(super) fn first_value(&self, index: IndexId) -> i64 {
        self.ranges[index].as_ref().map_or(0, |range| range.start)
    }

    pub(super) fn extent(&self, index: IndexId) -> Option<usize> {
        self.ranges[index]
            .as_ref()
            .map(|range| (range.end - range.start) as usize)
    }

    /// `None` unless every range is fixed.
    pub(super) fn shape(&self, indices: &[IndexId]) -> Option<Vec<usize>> {
        indices.iter().map(|&index| self.extent(index)).collect()
    }

    /// Every one of `indices` must have a fixed range.
    pub(super) fn define(
        &mut self,
        name: &str,
        element: ElementType,
        indices: Vec<IndexId>,
        value: Node,
    ) -> ArrayId {
        let value = self.extract_steps(value, &self.loops(&indices));
        self.push(
            name,
            element,
            &indices.clone(),
            Step::Fill { indices, value },
        )
    }

    /// Sorts `value` along the last of `indices`, which all have fixed ranges.
    pub(super) fn sort(
        &mut self,
        element: ElementType,
        indices: Vec<IndexId>,
        value: Node,
        order: Order,
    ) -> ArrayId {
        let source = self.define("", element, indices.clone(), value);
        let sorted = if order.positions {
            ElementType::F64
        } else {
            element
        };
        self.push(
            "the sorted values",
            sorted,
            &indices,
            Step::Sort { source, order },
        )
    }

    /// The result has the name, type and shape of `scatter.base`.
    pub(super) fn scatter(&mut self, scatter: Scatter) -> ArrayId {
        self.arrays.push(self.arrays[scatter.base].clone());
        self.steps.push(Step::Scatter(scatter));
        self.arrays.len() - 1
    }

    pub(super) fn push(
        &mut self,
        name: &str,
        element: ElementType,
        indices: &[IndexId],
        step: Step,
    ) -> ArrayId {
        let shape = self.shape(indices).unwrap_or_default();
        self.arrays.push(DeclaredArray {
            name: name.into(),
            element,
            shape,
        });
        self.steps.push(step);
        self.arrays.len() - 1
    }

    pub(super) fn load(&self, array: ArrayId, indices: &[IndexId], span: Span) -> Node {
        let subscripts = indices
            .iter()
            .map(|&index| Linear::shifted(index, -self.first_value(index)));
        Node::Load(Access { array, span }, subscripts.collect())
    }
}
