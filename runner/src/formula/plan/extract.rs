//! Adds the steps that define an array, and takes the costly parts out of its expression.
//!
//! A reduction becomes a step of its own when it is a scan or a matrix multiplication, or when it
//! would otherwise be computed more than once. The expression then loads that step's result.
//!
//! A step computes every element, even those that a condition or a range such as `0..i + 1` leaves
//! out, and their subscripts may be out of bounds. So there are two passes. The first takes out
//! what cannot fail where the formula would not. The second *speculates* on the rest: its steps are
//! tried if they promise to save time, and if one fails, the first pass's expression is used.

use std::collections::BTreeSet;

use super::bounds::{never_fails, surely_fails};
use super::cost::rule_nanoseconds;
use super::interval::Interval;
use super::linear::IndexId;
use super::node::{ArrayAccess, ArrayId, IndexRange, Node, ReduceNode};
use super::patterns::{ScanPattern, scratch_size};
use super::product::{MatmulPattern, SumOfProducts};
use super::steps::{ElementRule, MatmulStep, Plan, PlanStep, Temporary};
use crate::array::ElementType;
use crate::document::Span;
use crate::formula::ops::{BinaryOp, MAX_EXACT_INTEGER, UnaryOp};
use crate::formula::shape::element_count;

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
        let rule = Extractor::cautious(self).element_rule(indices, value);
        let result = self.array_over(name, element, indices);
        self.add_step(result, PlanStep::Fill(rule))
    }

    /// Does what [`Plan::define`] does, for an array that the formula gives no name.
    pub(in crate::formula) fn define_temporary(
        &mut self,
        temporary: Temporary,
        element: ElementType,
        indices: &[IndexId],
        value: Node,
    ) -> ArrayId {
        Extractor::cautious(self).define(temporary, element, indices, value)
    }
}

/// One pass over an expression.
struct Extractor<'p> {
    plan: &'p mut Plan,
    is_speculating: bool,
}

impl<'p> Extractor<'p> {
    fn cautious(plan: &'p mut Plan) -> Self {
        Self {
            plan,
            is_speculating: false,
        }
    }

    fn define(
        &mut self,
        temporary: Temporary,
        element: ElementType,
        indices: &[IndexId],
        value: Node,
    ) -> ArrayId {
        let step = PlanStep::Fill(self.element_rule(indices, value));
        let shape = self.plan.shape(indices).unwrap_or_default();
        self.plan.add_temporary(temporary, element, shape, step)
    }

    /// Adds the steps that the rule needs. The rule's own step must be the next.
    fn element_rule(&mut self, indices: &[IndexId], mut value: Node) -> ElementRule {
        let loops = EnclosingLoops::over(self.plan, indices);
        self.extract_steps(&mut value, &loops);
        let mut rule = ElementRule {
            indices: indices.to_vec(),
            value,
            speculative: None,
        };
        if !self.is_speculating && rule.value.has_reduction() {
            rule.speculative = self.speculate(&rule).map(Box::new);
        }
        rule
    }

    /// Adds speculative steps for `rule` if they promise to save time, and returns the rule that
    /// uses them.
    fn speculate(&mut self, rule: &ElementRule) -> Option<ElementRule> {
        let mut trial = self.plan.clone();
        let mut extractor = Extractor {
            plan: &mut trial,
            is_speculating: true,
        };
        let speculative = extractor.element_rule(&rule.indices, rule.value.clone());

        let added = self.plan.array_count()..trial.array_count();
        if added.is_empty() {
            return None;
        }
        let nanoseconds = trial.nanoseconds(added.clone()) + rule_nanoseconds(&trial, &speculative);
        if nanoseconds >= rule_nanoseconds(self.plan, rule) {
            return None;
        }
        trial.mark_speculative(added);
        *self.plan = trial;
        Some(speculative)
    }
}

/// Extracting steps. Each `extract_` function that returns a node gives what stands in place of the
/// reduction, or `None` if it does not apply.
impl Extractor<'_> {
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
                let inner = loops.clone().and_loop(self.plan, reduce.index);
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
        if let Some(matmul) = self.extract_matmul(reduce, loops) {
            return Some(matmul);
        }

        // A reduction that does not use every loop's index is hoisted out of those loops.
        let free: Vec<IndexId> = node.free_indices().into_iter().collect();
        let is_repeated = free.len() < loops.indices.len();
        if !is_repeated || scratch_size(self.plan, &free).is_none() {
            return None;
        }
        let temporary = Temporary::new("the results of a reduction", &reduce.span);
        let array = self.define(temporary, reduce.op.element(), &free, node.clone());
        Some(self.plan.load(array, &free, reduce.span.clone()))
    }

    fn can_be_a_step(&self, node: &Node, loops: &EnclosingLoops) -> bool {
        // A step runs before the array around it has any element.
        if node.reads_own_array() {
            return false;
        }
        if self.is_speculating {
            return !surely_fails(self.plan, node);
        }
        self.plan.are_fixed(node.free_indices())
            && (loops.is_always_reached || never_fails(self.plan, node))
    }

    fn extract_scan(&mut self, reduce: &ReduceNode, loops: &EnclosingLoops) -> Option<Node> {
        let pattern = ScanPattern::find(self.plan, reduce)?;

        // The reduction's own index has a range that moves, so a new one runs over all the terms.
        let along = self.plan.add_index(&IndexRange {
            start: Node::Float(pattern.terms.start as f64),
            end: Node::Float(pattern.terms.end as f64),
        });
        let mut term = reduce.term.clone();
        term.replace_index(reduce.index, along);

        let mut rows: Vec<IndexId> = reduce.term.free_indices().into_iter().collect();
        rows.retain(|&index| index != reduce.index);
        let axes = [&rows[..], &[along]].concat();
        let shape = self.plan.shape(&axes)?;
        if element_count(&shape).is_none() || !self.can_be_a_step(&term, loops) {
            return None;
        }

        let step = PlanStep::Scan {
            terms: self.element_rule(&axes, term),
            op: reduce.op,
            direction: pattern.direction,
        };
        let temporary = Temporary::new("the results of a scan", &reduce.span);
        let element = reduce.op.element();
        let array = self.plan.add_temporary(temporary, element, shape, step);

        let mut subscripts = self.plan.subscripts(&rows);
        subscripts.push(pattern.subscript());
        let span = reduce.span.clone();
        let scanned = Node::Load {
            access: ArrayAccess { array, span },
            subscripts,
        };
        Some(or_identity_if_empty(scanned, reduce))
    }

    fn extract_matmul(&mut self, reduce: &ReduceNode, loops: &EnclosingLoops) -> Option<Node> {
        let sum = SumOfProducts::find(self.plan, reduce)?;
        if sum.is_guarded() && !self.is_speculating {
            return None;
        }
        let pattern = sum.as_matmul(self.plan)?;
        if self.is_speculating
            && (surely_fails(self.plan, &pattern.left) || surely_fails(self.plan, &pattern.right))
        {
            return None;
        }

        let element = sum.op.element();
        let total = if element.is_integer() && is_exact_in_floating_point(self.plan, &pattern) {
            let to_float = |node| Node::unary(UnaryOp::ToFloat(ElementType::I64), node);
            let converted = MatmulPattern {
                left: to_float(pattern.left),
                right: to_float(pattern.right),
                ..pattern
            };
            let total = self.add_matmul(converted, ElementType::F64, &reduce.span);
            Node::unary(UnaryOp::ToInteger, total)
        } else {
            self.add_matmul(pattern, element, &reduce.span)
        };

        let mut value = sum.finish(total);
        self.extract_steps(&mut value, loops);
        Some(value)
    }

    /// Adds the steps of a matrix multiplication, and returns the load of its result.
    fn add_matmul(&mut self, pattern: MatmulPattern, element: ElementType, span: &Span) -> Node {
        let shape = pattern.shape;
        let operand = || Temporary::new("an operand of a matrix multiplication", span);
        let step = PlanStep::Matmul(MatmulStep {
            left: self.define(operand(), element, &shape.left_axes, pattern.left),
            right: self.define(operand(), element, &shape.right_axes, pattern.right),
            m: shape.m,
            n: shape.n,
            k: shape.k,
            is_masked: pattern.is_masked,
        });
        let result = Temporary::new("the result of a matrix multiplication", span);
        let extents = self.plan.shape(&shape.result_axes).unwrap_or_default();
        let array = self.plan.add_temporary(result, element, extents, step);
        self.plan.load(array, &shape.result_axes, span.clone())
    }
}

/// Whether `f64`, whose matrices are multiplied faster, holds every partial sum of these integers.
fn is_exact_in_floating_point(plan: &Plan, pattern: &MatmulPattern) -> bool {
    let magnitude = |node| Interval::of(plan, node).map_or(u64::MAX, Interval::magnitude);
    let greatest_term = magnitude(&pattern.left).saturating_mul(magnitude(&pattern.right));
    greatest_term.saturating_mul(pattern.shape.k as u64) <= MAX_EXACT_INTEGER
}

/// `value` where `reduce` has terms, and the result of no terms elsewhere.
fn or_identity_if_empty(value: Node, reduce: &ReduceNode) -> Node {
    let IndexRange { start, end } = reduce.range.clone();
    let has_terms = Node::binary(BinaryOp::Less, start, end);
    Node::conditional(has_terms, value, Node::identity(reduce.op))
}
