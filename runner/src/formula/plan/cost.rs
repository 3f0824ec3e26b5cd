//! Estimates a plan's running time from its sizes alone, to within a factor of a few.
//!
//! Ranges and conditions can depend on the indices, so the cost of an element is the mean over a
//! random sample of them. The sample and the rates are fixed, which makes the estimate the same on
//! every machine.

use std::ops::Range;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::linear::IndexId;
use super::node::{ArrayId, Node, ReduceNode};
use super::steps::{ElementRule, Plan, PlanStep, SortStep};
use crate::formula::ops::{BinaryOp, SortMethod, SortOutput, UnaryOp};
use crate::formula::shape::DeclaredArray;

const SAMPLES: usize = 256;
const SECONDS_PER_NANOSECOND: f64 = 1e-9;

// These are nanoseconds for one value, on one core of a server.
const VECTOR_OPERATION: f64 = 0.25;
const VECTOR_EXPONENTIAL: f64 = 1.5;
const SCALAR_OPERATION: f64 = 2.0;
const RANDOM_READ: f64 = 10.0;
const LIBRARY_CALL: f64 = 12.0;
const MULTIPLY_ADD_IN_MATMUL: f64 = 0.04;
const MULTIPLY_ADD_IN_INTEGER_MATMUL: f64 = 0.1;

impl Plan {
    /// Roughly how many seconds [`Plan::evaluate`] takes on one core, if no speculative step fails.
    pub fn core_seconds(&self) -> f64 {
        self.nanoseconds(0..self.array_count()) * SECONDS_PER_NANOSECOND
    }

    /// The cost of the steps that fill these `arrays`.
    pub(super) fn nanoseconds(&self, arrays: Range<ArrayId>) -> f64 {
        let input_count = self.array_count() - self.steps().count();
        let mut total = 0.0;
        for ((step, result), id) in self.steps().zip(input_count..) {
            if arrays.contains(&id) {
                total += step_nanoseconds(self, step, result);
            }
        }
        total
    }
}

fn step_nanoseconds(plan: &Plan, step: &PlanStep, result: &DeclaredArray) -> f64 {
    let elements = result.count() as f64;
    match step {
        PlanStep::Fill(rule) => rule_nanoseconds(plan, rule),
        PlanStep::Scan { terms, .. } => rule_nanoseconds(plan, terms) + elements * SCALAR_OPERATION,
        PlanStep::Sort(sort) => {
            let rows = plan.array(sort.source).count() / sort.row_len.max(1);
            rows as f64 * sorted_row_nanoseconds(sort)
        }
        PlanStep::Scatter(scatter) => plan.array(scatter.terms).count() as f64 * SCALAR_OPERATION,
        PlanStep::Matmul(matmul) if result.element.is_integer() => {
            elements * matmul.k as f64 * MULTIPLY_ADD_IN_INTEGER_MATMUL
        }
        PlanStep::Matmul(matmul) => elements * matmul.k as f64 * MULTIPLY_ADD_IN_MATMUL,
    }
}

/// A few passes over the row set the wanted ranks apart, and only those are sorted.
fn sorted_row_nanoseconds(sort: &SortStep) -> f64 {
    let (passes, sorted, comparison) = match (&sort.method, sort.op.output) {
        (SortMethod::First(count) | SortMethod::Last(count), _) => (1.0, *count, SCALAR_OPERATION),
        (SortMethod::Rearrange(ranks), SortOutput::Values) => (3.0, ranks.len(), SCALAR_OPERATION),
        (SortMethod::Rearrange(ranks), SortOutput::Positions) => (3.0, ranks.len(), RANDOM_READ),
    };
    let sorted = sorted as f64;
    (passes * sort.row_len as f64 + sorted * sorted.max(1.0).log2()) * comparison
}

/// The cost of all the elements that `rule` gives, from the mean over a sample of them.
pub fn rule_nanoseconds(plan: &Plan, rule: &ElementRule) -> f64 {
    let rule = rule.speculative.as_deref().unwrap_or(rule);
    let shape = plan.shape(&rule.indices).unwrap_or_default();
    let mut sampler = CostSampler {
        index_values: vec![0.0; plan.index_count()],
        random: ChaCha8Rng::seed_from_u64(0),
    };
    let mut total = 0.0;
    for _ in 0..SAMPLES {
        for (&index, &extent) in rule.indices.iter().zip(&shape) {
            sampler.draw(index, plan.first_value(index) as f64, extent as f64);
        }
        total += sampler.cost(&rule.value);
    }
    let elements: f64 = shape.iter().map(|&extent| extent as f64).product();
    elements * total / SAMPLES as f64
}

struct CostSampler {
    /// The value of each index in the present sample.
    index_values: Vec<f64>,
    random: ChaCha8Rng,
}

impl CostSampler {
    /// Gives `index` a random one of the `extent` values from `start` on.
    fn draw(&mut self, index: IndexId, start: f64, extent: f64) {
        let fraction = f64::from(self.random.next_u32()) / 2f64.powi(32);
        self.index_values[index] = start + (fraction * extent).floor();
    }

    /// The nanoseconds that `node` takes at the present sample.
    fn cost(&mut self, node: &Node) -> f64 {
        match node {
            Node::Reduce(reduce) => self.reduction_cost(reduce),
            Node::Conditional {
                condition,
                then,
                otherwise,
            } => {
                let branch = match self.value(condition) {
                    Some(0.0) => self.cost(otherwise),
                    Some(_) => self.cost(then),
                    None => (self.cost(then) + self.cost(otherwise)) / 2.0,
                };
                self.cost(condition) + branch
            }
            _ => {
                let children: f64 = node.children().iter().map(|child| self.cost(child)).sum();
                own_cost(node) + children
            }
        }
    }

    fn reduction_cost(&mut self, reduce: &ReduceNode) -> f64 {
        // A range that depends on data counts as one term, so that no guess gets a spec refused.
        let mut first = 0.0;
        let mut terms = 1.0;
        if let Some(start) = self.value(&reduce.range.start)
            && let Some(end) = self.value(&reduce.range.end)
            && (end - start).is_finite()
        {
            first = start;
            terms = (end - start).max(0.0);
        }
        self.draw(reduce.index, first, terms);
        terms * (self.cost(&reduce.term) + VECTOR_OPERATION)
    }

    /// The value of `node` at the present sample, unless it depends on more than the indices.
    fn value(&self, node: &Node) -> Option<f64> {
        node.value_at(&|index| self.index_values[index])
    }
}

/// The nanoseconds that `node` takes once its children have been computed.
fn own_cost(node: &Node) -> f64 {
    match node {
        Node::Float(_) | Node::Integer(_) => 0.0,
        Node::Gather { .. } => SCALAR_OPERATION,
        Node::Unary { op, .. } => match op {
            UnaryOp::Library(_) => LIBRARY_CALL,
            UnaryOp::Exp | UnaryOp::Tanh => VECTOR_EXPONENTIAL,
            _ => VECTOR_OPERATION,
        },
        Node::Binary { op, .. } => match op {
            BinaryOp::Power | BinaryOp::Atan2 | BinaryOp::Hypot => LIBRARY_CALL,
            BinaryOp::Modulo | BinaryOp::FloorDivide => LIBRARY_CALL,
            _ => VECTOR_OPERATION,
        },
        _ => VECTOR_OPERATION,
    }
}
