//! Makes a reduction a step of its own when it is a matrix product or a scan, or when it would
//! otherwise be computed more than once.

use std::collections::BTreeSet;

use super::element_count;
use super::functions::{Binary, Reduction, Unary};
use super::node::{Access, IndexId, Linear, Node, Reduce};
use super::plan::{Plan, Step};
use super::product::Product;
use crate::array::ElementType;
use crate::document::Span;

/// A step that only saves time is not worth an array larger than this.
const MAX_SCRATCH_ELEMENTS: usize = 1 << 28;
/// Thinner products are faster as plain sums.
const MIN_PRODUCT_SIDE: usize = 4;

/// The loops around a part of an expression.
#[derive(Clone)]
pub(super) struct Loops {
    indices: BTreeSet<IndexId>,
    /// The part is computed for every value of every one of them.
    certain: bool,
}

impl Plan {
    /// The size of a scratch array over `indices`, if one can be made.
    fn scratch_size(&self, indices: &[IndexId]) -> Option<usize> {
        element_count(&self.shape(indices)?).filter(|&count| count <= MAX_SCRATCH_ELEMENTS)
    }

    pub(super) fn loops(&self, indices: &[IndexId]) -> Loops {
        let certain = indices
            .iter()
            .all(|&index| self.extent(index).is_some_and(|extent| extent > 0));
        Loops {
            indices: indices.iter().copied().collect(),
            certain,
        }
    }

    pub(super) fn extract_steps(&mut self, node: Node, loops: &Loops) -> Node {
        let mut extract = |node| self.extract_steps(node, loops);
        match node {
            Node::Constant(_) | Node::Integer(_) | Node::Index(_) | Node::Load(..) => node,
            Node::Gather(access, subscripts) => {
                Node::Gather(access, subscripts.into_iter().map(extract).collect())
            }
            Node::Unary(op, operand) => Node::Unary(op, Box::new(extract(*operand))),
            Node::Binary(op, operands) => Node::Binary(op, Box::new(operands.map(extract))),
            Node::Choice(parts) => {
                let ([condition, branches @ ..], guarded) = (
                    *parts,
                    Loops {
                        certain: false,
                        ..loops.clone()
                    },
                );
                let condition = extract(condition);
                let [then, otherwise] = branches.map(|branch| self.extract_steps(branch, &guarded));
                Node::Choice(Box::new([condition, then, otherwise]))
            }
            Node::Reduce(ref reduce) => {
                if let Some(scan) = self.extract_scan(reduce, loops) {
                    return scan;
                }
                if self.can_be_a_step(&node, loops) {
                    if let Some(product) = self.extract_product(reduce, loops) {
                        return product;
                    }
                    let free = Vec::from_iter(node.free_indices());
                    if free.len() < loops.indices.len() && self.scratch_size(&free).is_some() {
                        let span = reduce.span.clone();
                        let array = self.define("", reduce.op.element(), free.clone(), node);
                        return self.load(array, &free, span);
                    }
                }
                let mut inner = self.loops(&[reduce.index]);
                inner.indices.extend(&loops.indices);
                inner.certain &= loops.certain;
                let body = self.extract_steps(reduce.body.clone(), &inner);
                Node::Reduce(Box::new(Reduce {
                    body,
                    ..(**reduce).clone()
                }))
            }
        }
    }

    /// A step computes every element, even those that a conditional guards against.
    fn can_be_a_step(&self, node: &Node, loops: &Loops) -> bool {
        !node.recurs() && (loops.certain || self.never_fails(node))
    }

    fn never_fails(&self, node: &Node) -> bool {
        let fits = |linear: &Linear, extent: usize| {
            let extreme = |highest: bool| {
                linear.at(|index| match &self.ranges[index] {
                    Some(range) if (linear.factor(index) > 0) == highest => range.end - 1,
                    _ => self.first_value(index),
                })
            };
            linear
                .factors
                .keys()
                .all(|&index| self.ranges[index].is_some())
                && extreme(false) >= 0
                && extreme(true) < extent as i64
        };
        match node {
            Node::Gather(..) => false,
            Node::Unary(Unary::ToInteger, operand) => matches!(**operand, Node::Index(_)),
            Node::Load(access, subscripts) => subscripts
                .iter()
                .zip(&self.array(access.array).shape)
                .all(|(linear, &extent)| fits(linear, extent)),
            _ => node
                .children()
                .into_iter()
                .all(|child| self.never_fails(child)),
        }
    }

    /// Recognises a reduction between a fixed end and `i + c`, whose terms do not depend on `i`.
    fn extract_scan(&mut self, reduce: &Reduce, loops: &Loops) -> Option<Node> {
        let (start, end) = (Linear::of(&reduce.range[0])?, Linear::of(&reduce.range[1])?);
        let [(&outer, &1)] = Vec::from_iter(start.factors.iter().chain(&end.factors))[..] else {
            return None;
        };
        let (backward, outer_range) = (end.factors.is_empty(), self.ranges[outer].clone()?);
        let (first, last) = (
            start.at(|_| outer_range.start),
            end.at(|_| outer_range.end - 1),
        );
        let mut indices = Vec::from_iter(reduce.body.free_indices());
        if outer_range.is_empty() || indices.contains(&outer) || last <= first {
            return None;
        }
        let along = self.new_index(&[first, last].map(|end| Node::Constant(end as f64)));
        let value = reduce.body.substituted(reduce.index, along);
        indices.retain(|&index| index != reduce.index);
        let mut subscripts: Vec<_> = indices
            .iter()
            .map(|&at| Linear::shifted(at, -self.first_value(at)))
            .collect();
        indices.push(along);
        element_count(&self.shape(&indices)?).filter(|_| self.can_be_a_step(&value, loops))?;
        let value = self.extract_steps(value, &self.loops(&indices));
        let step = Step::Scan {
            indices: indices.clone(),
            value,
            op: reduce.op,
            backward,
        };
        let array = self.push("", reduce.op.element(), &indices, step);
        subscripts.push(Linear::shifted(
            outer,
            if backward {
                start.offset
            } else {
                end.offset - 1
            } - first,
        ));
        let some_terms = Node::binary(
            Binary::Less,
            reduce.range[0].clone(),
            reduce.range[1].clone(),
        );
        let scanned = Node::Load(
            Access {
                array,
                span: reduce.span.clone(),
            },
            subscripts,
        );
        let identity = if reduce.op.element().is_integer() {
            Node::Integer
        } else {
            Node::Constant
        };
        Some(Node::choice(
            some_terms,
            scanned,
            identity(reduce.op.identity()),
        ))
    }

    /// Recognises sums of `left * right`, where each side has indices that the other lacks.
    fn extract_product(&mut self, reduce: &Reduce, loops: &Loops) -> Option<Node> {
        let (mut summed, mut innermost) = (vec![reduce.index], reduce);
        while let (Reduction::Sum, Node::Reduce(inner)) = (innermost.op, &innermost.body) {
            summed.push(inner.index);
            innermost = inner;
        }
        (innermost.op == Reduction::Sum)
            .then(|| self.product_of(&innermost.body, &summed, loops, &reduce.span))?
    }

    fn product_of(
        &mut self,
        term: &Node,
        summed: &[IndexId],
        loops: &Loops,
        span: &Span,
    ) -> Option<Node> {
        let Node::Binary(op @ (Binary::Multiply | Binary::Divide), sides) = term else {
            return None;
        };
        let [left, right] = &**sides;
        if !summed.iter().any(|&index| right.depends_on(index)) {
            let product = self.product_of(left, summed, loops, span)?;
            return Some(Node::binary(
                *op,
                product,
                self.extract_steps(right.clone(), loops),
            ));
        }
        let [of_left, of_right] =
            [left, right].map(|side| &side.free_indices() - &summed.iter().copied().collect());
        let batch = Vec::from_iter(&of_left & &of_right);
        let (rows, columns) = (
            Vec::from_iter(&of_left - &of_right),
            Vec::from_iter(&of_right - &of_left),
        );
        let layouts = [
            [&batch[..], &rows, summed].concat(),
            [&batch[..], summed, &columns].concat(),
            [&batch[..], &rows, &columns].concat(),
        ];
        let [m, n, k] = [
            self.scratch_size(&rows)?,
            self.scratch_size(&columns)?,
            self.scratch_size(summed)?,
        ];
        if *op == Binary::Divide
            || m.min(n).min(k) < MIN_PRODUCT_SIDE
            || layouts
                .iter()
                .any(|layout| self.scratch_size(layout).is_none())
        {
            return None;
        }
        let [left_layout, right_layout, layout] = layouts;
        let left = self.define("", ElementType::F64, left_layout, left.clone());
        let right = self.define("", ElementType::F64, right_layout, right.clone());
        let array = self.push(
            "",
            ElementType::F64,
            &layout,
            Step::Product(Product {
                left,
                right,
                m,
                n,
                k,
            }),
        );
        Some(self.load(array, &layout, span.clone()))
    }
}
