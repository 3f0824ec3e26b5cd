//! Adds the steps that define an array, and takes the costly parts out of its expression.
//!
//! A reduction becomes a step of its own when it is a scan or a matrix multiplication, or when it
//! would otherwise be computed more than once. The expression then loads that step's result.

use std::collections::BTreeSet;

use super::bounds::never_fails;
use super::linear::IndexId;
use super::node::{ArrayAccess, ArrayId, IndexRange, Node, ReduceNode};
use super::patterns::{MatmulPattern, NestedSums, ScanPattern, scratch_size};
use super::steps::{ElementRule, MatmulStep, Plan, PlanStep};
use crate::array::ElementType;
use crate::document::Span;
use crate::formula::ops::{BinaryOp, SortOp, SortOutput};
use crate::formula::shape::element_count;

/// The name of an array that no message can mention.
const UNNAMED: &str = "";

/// The loops around a part of an expression.
#[derive(Clone)]
struct EnclosingLoops {
    indices: BTreeSet<IndexId>,
    /// Whether the part is computed for every value of every one of the indices.
    is_always_reached: bool,
}

impl EnclosingLoops {
    fn over(plan: &Plan, indices: &[IndexId]) -> Self {
        let none = Self {
            indices: BTreeSet::new(),
            is_always_reached: true,
        };
        indices
            .iter()
            .fold(none, |loops, &index| loops.and_loop(plan, index))
    }

    /// The loops around a part that lies inside one more loop, over `index`.
    fn and_loop(mut self, plan: &Plan, index: IndexId) -> Self {
        self.indices.insert(index);
        self.is_always_reached &= plan.extent(index).is_some_and(|extent| extent > 0);
        self
    }

    /// The loops around a branch of a conditional.
    fn and_condition(mut self) -> Self {
        self.is_always_reached = false;
        self
    }
}

/// Adding steps.
impl Plan {
    /// Adds the steps that compute `name[indices] = value`. Every index must have a fixed range.
    pub(in crate::formula) fn define(
        &mut self,
        name: &str,
        element: ElementType,
        indices: &[IndexId],
        value: Node,
    ) -> ArrayId {
        let rule = self.element_rule(indices, value);
        let result = self.array_over(name, element, indices);
        self.add_step(result, PlanStep::Fill(rule))
    }

    /// Does what [`Plan::define`] does, for an array that the formula gives no name.
    pub(in crate::formula) fn define_unnamed(
        &mut self,
        element: ElementType,
        indices: &[IndexId],
        value: Node,
    ) -> ArrayId {
        self.define(UNNAMED, element, indices, value)
    }

    /// Adds the steps that sort `value` along the last of `indices`, which all have fixed ranges.
    pub(in crate::formula) fn add_sort(
        &mut self,
        op: SortOp,
        element: ElementType,
        indices: &[IndexId],
        value: Node,
    ) -> ArrayId {
        let source = self.define_unnamed(element, indices, value);
        let result_element = match op.output {
            SortOutput::Values => element,
            SortOutput::Positions => ElementType::F64,
        };
        let result = self.array_over("the sorted values", result_element, indices);
        self.add_step(result, PlanStep::Sort { source, op })
    }

    fn element_rule(&mut self, indices: &[IndexId], mut value: Node) -> ElementRule {
        let loops = EnclosingLoops::over(self, indices);
        self.extract_steps(&mut value, &loops);
        ElementRule {
            indices: indices.to_vec(),
            value,
        }
    }
}

/// Extracting steps. Each `extract_` function that returns a node gives what stands in place of the
/// reduction, or `None` if it does not apply.
impl Plan {
    fn extract_steps(&mut self, node: &mut Node, loops: &EnclosingLoops) {
        if let Some(replacement) = self.extract_reduction(node, loops) {
            *node = replacement;
            return;
        }
        match node {
            Node::Float(_) | Node::Integer(_) | Node::Index(_) | Node::Load { .. } => {}
            Node::Gather { subscripts, .. } => {
                for subscript in subscripts {
                    self.extract_steps(subscript, loops);
                }
            }
            Node::Unary { operand, .. } => self.extract_steps(operand, loops),
            Node::Binary { left, right, .. } => {
                self.extract_steps(left, loops);
                self.extract_steps(right, loops);
            }
            Node::Conditional {
                condition,
                then,
                otherwise,
            } => {
                let guarded = loops.clone().and_condition();
                self.extract_steps(condition, loops);
                self.extract_steps(then, &guarded);
                self.extract_steps(otherwise, &guarded);
            }
            Node::Reduce(reduce) => {
                let inner = loops.clone().and_loop(self, reduce.index);
                self.extract_steps(&mut reduce.term, &inner);
            }
        }
    }

    fn extract_reduction(&mut self, node: &Node, loops: &EnclosingLoops) -> Option<Node> {
        let Node::Reduce(reduce) = node else {
            return None;
        };
        if let Some(scan) = self.extract_scan(reduce, loops) {
            return Some(scan);
        }
        if !self.can_be_a_step(node, loops) {
            return None;
        }
        if let Some(sums) = NestedSums::find(reduce)
            && let Some(matmul) = self.extract_matmul(sums.term, &sums.indices, loops, &reduce.span)
        {
            return Some(matmul);
        }

        // A reduction that does not use every loop's index is hoisted out of those loops.
        let free: Vec<IndexId> = node.free_indices().into_iter().collect();
        let is_repeated = free.len() < loops.indices.len();
        if !is_repeated || scratch_size(self, &free).is_none() {
            return None;
        }
        let array = self.define_unnamed(reduce.op.element(), &free, node.clone());
        Some(self.load(array, &free, reduce.span.clone()))
    }

    /// A step computes every element, even those that a conditional guards against. It also runs
    /// before the array around it has any element.
    fn can_be_a_step(&self, node: &Node, loops: &EnclosingLoops) -> bool {
        !node.reads_own_array() && (loops.is_always_reached || never_fails(self, node))
    }

    fn extract_scan(&mut self, reduce: &ReduceNode, loops: &EnclosingLoops) -> Option<Node> {
        let pattern = ScanPattern::find(self, reduce)?;

        // The reduction's own index has a range that moves, so a new one runs over all the terms.
        let along = self.add_index(&IndexRange {
            start: Node::Float(pattern.terms.start as f64),
            end: Node::Float(pattern.terms.end as f64),
        });
        let mut term = reduce.term.clone();
        term.replace_index(reduce.index, along);

        let mut rows: Vec<IndexId> = reduce.term.free_indices().into_iter().collect();
        rows.retain(|&index| index != reduce.index);
        let axes = [&rows[..], &[along]].concat();
        let fits_in_an_array = element_count(&self.shape(&axes)?).is_some();
        if !fits_in_an_array || !self.can_be_a_step(&term, loops) {
            return None;
        }

        let step = PlanStep::Scan {
            terms: self.element_rule(&axes, term),
            op: reduce.op,
            direction: pattern.direction,
        };
        let result = self.array_over(UNNAMED, reduce.op.element(), &axes);
        let array = self.add_step(result, step);

        let mut subscripts = self.subscripts(&rows);
        subscripts.push(pattern.subscript());
        let span = reduce.span.clone();
        let scanned = Node::Load {
            access: ArrayAccess { array, span },
            subscripts,
        };
        Some(or_identity_if_empty(scanned, reduce))
    }

    /// Tries the sum of `term` over the indices `summed`.
    fn extract_matmul(
        &mut self,
        term: &Node,
        summed: &[IndexId],
        loops: &EnclosingLoops,
        span: &Span,
    ) -> Option<Node> {
        let Node::Binary { op, left, right } = term else {
            return None;
        };
        if !matches!(op, BinaryOp::Multiply | BinaryOp::Divide) {
            return None;
        }

        // A last factor or divisor that is the same for every term moves out of the sum.
        if !summed.iter().any(|&index| right.depends_on(index)) {
            let matmul = self.extract_matmul(left, summed, loops, span)?;
            let mut scale = Node::clone(right);
            self.extract_steps(&mut scale, loops);
            return Some(Node::binary(*op, matmul, scale));
        }
        if *op == BinaryOp::Divide {
            return None;
        }

        let pattern = MatmulPattern::find(self, left, right, summed)?;
        let step = PlanStep::Matmul(MatmulStep {
            left: self.define_unnamed(ElementType::F64, &pattern.left_axes, Node::clone(left)),
            right: self.define_unnamed(ElementType::F64, &pattern.right_axes, Node::clone(right)),
            m: pattern.m,
            n: pattern.n,
            k: pattern.k,
        });
        let result = self.array_over(UNNAMED, ElementType::F64, &pattern.result_axes);
        let array = self.add_step(result, step);
        Some(self.load(array, &pattern.result_axes, span.clone()))
    }
}

/// `value` where `reduce` has terms, and the result of no terms elsewhere.
fn or_identity_if_empty(value: Node, reduce: &ReduceNode) -> Node {
    let IndexRange { start, end } = reduce.range.clone();
    let has_terms = Node::binary(BinaryOp::Less, start, end);
    let identity = if reduce.op.element().is_integer() {
        Node::Integer(reduce.op.identity())
    } else {
        Node::Float(reduce.op.identity())
    };
    Node::conditional(has_terms, value, identity)
}
