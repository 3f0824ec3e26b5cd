//! Splits statements into steps that each fill one array. A reduction becomes a step of its own
//! when it is a matrix product or a scan, or when it would otherwise be computed more than once.

use std::collections::BTreeSet;
use std::ops::Range;

use super::check::Declared;
use super::element_count;
use super::fill::Fill;
use super::functions::{Binary, Reduction};
use super::node::{Access, ArrayId, IndexId, Linear, Node, OWN, Reduce, integer};
use super::product::Product;
use super::rows::{self, Scatter};
use super::syntax::Order;
use crate::array::{Array, Element};
use crate::document::{Mistake, Span};

/// A step that only saves time is not worth an array larger than this.
const MAX_SCRATCH_ELEMENTS: usize = 1 << 28;
/// Thinner products are faster as plain sums.
const MIN_PRODUCT_SIDE: usize = 4;

#[derive(Clone, Debug)]
enum Step {
    Fill {
        indices: Vec<IndexId>,
        value: Node,
    },
    /// Fills, and then reduces along the last index.
    Scan {
        indices: Vec<IndexId>,
        value: Node,
        op: Reduction,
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
    arrays: Vec<Declared>,
    steps: Vec<Step>,
    /// `None` for an index whose range depends on another index.
    ranges: Vec<Option<Range<i64>>>,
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
        std::mem::replace(&mut self.arrays[id - self.first], Array::zeroed(Element::F64, 0))
    }
}

impl Plan {
    pub fn evaluate(&self, inputs: &[Array]) -> Result<Computed, Mistake> {
        let (mut computed, mut with_nan) = (Vec::new(), BTreeSet::new());
        for (step, declared) in self.steps.iter().zip(&self.arrays[inputs.len()..]) {
            let arrays: Vec<_> = inputs.iter().chain(&computed).collect();
            let mut result = Array::zeroed(declared.element, declared.count());
            let row = declared.shape.last().copied().unwrap_or(1);
            let fill = |indices, value| Fill { plan: self, arrays: &arrays, indices, value };
            match step {
                Step::Fill { indices, value } if value.recurs() => {
                    fill(indices, value).in_order(&declared.name, &mut result)?;
                }
                Step::Fill { indices, value } => {
                    if fill(indices, value).each_element(&mut result)? {
                        with_nan.insert(arrays.len());
                    }
                }
                Step::Scan { indices, value, op } => {
                    fill(indices, value).each_element(&mut result)?;
                    rows::scan(*op, row, &mut result);
                }
                Step::Sort { source, order } => rows::sort(*order, row, arrays[*source], &mut result),
                Step::Scatter(scatter) => scatter.add(&arrays, declared, &mut result)?,
                Step::Product(product) => product.multiply(&arrays, &mut result),
            }
            computed.push(result);
        }
        Ok(Computed { first: inputs.len(), arrays: computed, with_nan })
    }

    /// The memory that evaluation needs, inputs included.
    pub fn bytes(&self) -> u64 {
        self.arrays.iter().map(Declared::bytes).sum()
    }

    pub fn array(&self, id: ArrayId) -> &Declared {
        &self.arrays[id]
    }

    #[cfg(test)]
    pub(super) fn products(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step, Step::Product(_))).count()
    }

    pub(super) fn new(inputs: &[Declared]) -> Self {
        Self { arrays: inputs.to_vec(), steps: Vec::new(), ranges: Vec::new() }
    }

    pub(super) fn new_index(&mut self, range: &[Node; 2]) -> IndexId {
        self.ranges.push(match range {
            [Node::Constant(start), Node::Constant(end)] => {
                integer(*start).zip(integer(*end)).map(|(start, end)| start..end.max(start))
            }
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
        self.ranges[index].as_ref().map(|range| (range.end - range.start) as usize)
    }

    /// `None` unless every range is fixed.
    pub(super) fn shape(&self, indices: &[IndexId]) -> Option<Vec<usize>> {
        indices.iter().map(|&index| self.extent(index)).collect()
    }

    /// Every one of `indices` must have a fixed range.
    pub(super) fn define(&mut self, name: &str, element: Element, indices: Vec<IndexId>, value: Node) -> ArrayId {
        let value = self.extract_steps(value, &indices.iter().copied().collect());
        self.push(name, element, &indices.clone(), Step::Fill { indices, value })
    }

    /// Sorts `value` along the last of `indices`, which all have fixed ranges.
    pub(super) fn sort(&mut self, element: Element, indices: Vec<IndexId>, value: Node, order: Order) -> ArrayId {
        let source = self.define("", element, indices.clone(), value);
        let sorted = if order.positions { Element::F64 } else { element };
        self.push("the sorted values", sorted, &indices, Step::Sort { source, order })
    }

    /// The result has the name, type and shape of `scatter.base`.
    pub(super) fn scatter(&mut self, scatter: Scatter) -> ArrayId {
        self.arrays.push(self.arrays[scatter.base].clone());
        self.steps.push(Step::Scatter(scatter));
        self.arrays.len() - 1
    }

    fn push(&mut self, name: &str, element: Element, indices: &[IndexId], step: Step) -> ArrayId {
        let shape = self.shape(indices).unwrap_or_default();
        self.arrays.push(Declared { name: name.into(), element, shape });
        self.steps.push(step);
        self.arrays.len() - 1
    }

    /// The size of a scratch array over `indices`, if one can be made.
    fn scratch_size(&self, indices: &[IndexId]) -> Option<usize> {
        element_count(&self.shape(indices)?).filter(|&count| count <= MAX_SCRATCH_ELEMENTS)
    }

    pub(super) fn load(&self, array: ArrayId, indices: &[IndexId], span: Span) -> Node {
        let subscripts = indices.iter().map(|&index| Linear::shifted(index, -self.first_value(index)));
        Node::Load(Access { array, span }, subscripts.collect())
    }

    /// `looping` holds the indices whose loops enclose `node`.
    fn extract_steps(&mut self, node: Node, looping: &BTreeSet<IndexId>) -> Node {
        let mut extract = |node| self.extract_steps(node, looping);
        match node {
            Node::Constant(_) | Node::Integer(_) | Node::Index(_) | Node::Load(..) => node,
            Node::Gather(access, subscripts) => Node::Gather(access, subscripts.into_iter().map(extract).collect()),
            Node::Unary(op, operand) => Node::Unary(op, Box::new(extract(*operand))),
            Node::Binary(op, operands) => Node::Binary(op, Box::new(operands.map(extract))),
            Node::Choice(parts) => Node::Choice(Box::new(parts.map(extract))),
            Node::Reduce(ref reduce) => {
                if let Some(scan) = self.extract_scan(reduce) {
                    return scan;
                }
                // A step computes every element, even those that a conditional guards against.
                if self.always_in_bounds(&node) {
                    if let Some(product) = self.extract_product(reduce, looping) {
                        return product;
                    }
                    let free = Vec::from_iter(node.free_indices());
                    if free.len() < looping.len() && self.scratch_size(&free).is_some() {
                        let span = reduce.span.clone();
                        let array = self.define("", reduce.op.element(), free.clone(), node);
                        return self.load(array, &free, span);
                    }
                }
                let inner = looping.iter().copied().chain([reduce.index]).collect();
                let body = self.extract_steps(reduce.body.clone(), &inner);
                Node::Reduce(Box::new(Reduce { body, ..(**reduce).clone() }))
            }
        }
    }

    fn always_in_bounds(&self, node: &Node) -> bool {
        let fits = |linear: &Linear, extent: usize| {
            let extreme = |highest: bool| {
                linear.at(|index| match &self.ranges[index] {
                    Some(range) if (linear.factor(index) > 0) == highest => range.end - 1,
                    _ => self.first_value(index),
                })
            };
            linear.factors.keys().all(|&index| self.ranges[index].is_some())
                && extreme(false) >= 0
                && extreme(true) < extent as i64
        };
        match node {
            Node::Gather(..) | Node::Load(Access { array: OWN, .. }, _) => false,
            Node::Load(access, subscripts) => {
                subscripts.iter().zip(&self.arrays[access.array].shape).all(|(linear, &extent)| fits(linear, extent))
            }
            _ => node.children().into_iter().all(|child| self.always_in_bounds(child)),
        }
    }

    /// Recognises a reduction from a fixed start up to `i + c`, whose terms do not depend on `i`.
    fn extract_scan(&mut self, reduce: &Reduce) -> Option<Node> {
        let (start, end) = (Linear::of(&reduce.range[0])?, Linear::of(&reduce.range[1])?);
        let [(&outer, &1)] = Vec::from_iter(&end.factors)[..] else { return None };
        let outer_range = self.ranges[outer].clone().filter(|range| !range.is_empty())?;
        let last_end = (outer_range.end - 1).checked_add(end.offset)?;
        let mut indices = Vec::from_iter(reduce.body.free_indices());
        if !start.factors.is_empty() || indices.contains(&outer) || last_end <= start.offset {
            return None;
        }
        let along = self.new_index(&[start.offset, last_end].map(|end| Node::Constant(end as f64)));
        let value = reduce.body.substituted(reduce.index, along);
        indices.retain(|&index| index != reduce.index);
        let mut subscripts: Vec<_> = indices.iter().map(|&at| Linear::shifted(at, -self.first_value(at))).collect();
        indices.push(along);
        element_count(&self.shape(&indices)?).filter(|_| self.always_in_bounds(&value))?;
        let value = self.extract_steps(value, &indices.iter().copied().collect());
        let array = self.push("", reduce.op.element(), &indices.clone(), Step::Scan { indices, value, op: reduce.op });
        subscripts.push(Linear::shifted(outer, end.offset - 1 - start.offset));
        let some_terms = Node::binary(Binary::Less, reduce.range[0].clone(), reduce.range[1].clone());
        let scanned = Node::Load(Access { array, span: reduce.span.clone() }, subscripts);
        let identity = if reduce.op.element().is_integer() { Node::Integer } else { Node::Constant };
        Some(Node::choice(some_terms, scanned, identity(reduce.op.identity())))
    }

    /// Recognises sums of `left * right`, where each side has indices that the other lacks.
    fn extract_product(&mut self, reduce: &Reduce, looping: &BTreeSet<IndexId>) -> Option<Node> {
        let (mut summed, mut innermost) = (vec![reduce.index], reduce);
        while let (Reduction::Sum, Node::Reduce(inner)) = (innermost.op, &innermost.body) {
            summed.push(inner.index);
            innermost = inner;
        }
        (innermost.op == Reduction::Sum).then(|| self.product_of(&innermost.body, &summed, looping, &reduce.span))?
    }

    fn product_of(
        &mut self,
        term: &Node,
        summed: &[IndexId],
        looping: &BTreeSet<IndexId>,
        span: &Span,
    ) -> Option<Node> {
        let Node::Binary(op @ (Binary::Multiply | Binary::Divide), sides) = term else { return None };
        let [left, right] = &**sides;
        if !summed.iter().any(|&index| right.depends_on(index)) {
            let product = self.product_of(left, summed, looping, span)?;
            return Some(Node::binary(*op, product, self.extract_steps(right.clone(), looping)));
        }
        let [of_left, of_right] = [left, right].map(|side| &side.free_indices() - &summed.iter().copied().collect());
        let batch = Vec::from_iter(&of_left & &of_right);
        let (rows, columns) = (Vec::from_iter(&of_left - &of_right), Vec::from_iter(&of_right - &of_left));
        let layouts = [
            [&batch[..], &rows, summed].concat(),
            [&batch[..], summed, &columns].concat(),
            [&batch[..], &rows, &columns].concat(),
        ];
        let [m, n, k] = [self.scratch_size(&rows)?, self.scratch_size(&columns)?, self.scratch_size(summed)?];
        if *op == Binary::Divide
            || m.min(n).min(k) < MIN_PRODUCT_SIDE
            || layouts.iter().any(|layout| self.scratch_size(layout).is_none())
        {
            return None;
        }
        let [left_layout, right_layout, layout] = layouts;
        let left = self.define("", Element::F64, left_layout, left.clone());
        let right = self.define("", Element::F64, right_layout, right.clone());
        let array = self.push("", Element::F64, &layout, Step::Product(Product { left, right, m, n, k }));
        Some(self.load(array, &layout, span.clone()))
    }
}
