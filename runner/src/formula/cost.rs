//! Estimates a plan's running time from its sizes alone, to within a few times.
//!
//! Ranges and conditions can depend on the indices, so the cost of an element is the mean over a sample of them.
//! The sample and the rates are fixed, which makes the estimate the same on every machine.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::check::DeclaredArray;
use super::functions::{Binary, Unary};
use super::node::{IndexId, Node};
use super::plan::{Plan, Step};

const SAMPLES: usize = 256;

// Nanoseconds on one core of a server, for one value.
const VECTOR_OPERATION: f64 = 0.25;
const VECTOR_EXPONENTIAL: f64 = 1.5;
const SCALAR_OPERATION: f64 = 2.0;
const LIBRARY_CALL: f64 = 12.0;
const MULTIPLY_ADD_IN_GEMM: f64 = 0.04;

pub fn seconds(plan: &Plan, step: &Step, result: &DeclaredArray) -> f64 {
    let elements = result.count() as f64;
    let nanoseconds = match step {
        Step::Fill { indices, value } => elements * Sampler::new(plan).mean_cost(indices, value),
        Step::Scan { indices, value, .. } => {
            elements * (Sampler::new(plan).mean_cost(indices, value) + SCALAR_OPERATION)
        }
        Step::Sort { .. } => {
            let row = result.shape.last().map_or(1.0, |&row| row.max(1) as f64);
            elements * row.log2() * SCALAR_OPERATION
        }
        Step::Scatter(scatter) => plan.array(scatter.terms).count() as f64 * SCALAR_OPERATION,
        Step::Product(product) => elements * product.k as f64 * MULTIPLY_ADD_IN_GEMM,
    };
    nanoseconds * 1e-9
}

struct Sampler<'a> {
    plan: &'a Plan,
    /// The value of each index in the present sample.
    at: Vec<f64>,
    random: ChaCha8Rng,
}

impl<'a> Sampler<'a> {
    fn new(plan: &'a Plan) -> Self {
        Self {
            plan,
            at: vec![0.0; plan.index_count()],
            random: ChaCha8Rng::seed_from_u64(0),
        }
    }

    fn mean_cost(&mut self, indices: &[IndexId], value: &Node) -> f64 {
        let mut total = 0.0;
        for _ in 0..SAMPLES {
            for &index in indices {
                let extent = self.plan.extent(index).unwrap_or(1);
                self.draw(index, self.plan.first_value(index) as f64, extent as f64);
            }
            total += self.cost(value);
        }
        total / SAMPLES as f64
    }

    fn draw(&mut self, index: IndexId, start: f64, extent: f64) {
        let fraction = f64::from(self.random.next_u32()) / 2f64.powi(32);
        self.at[index] = start + (fraction * extent).floor();
    }

    /// In nanoseconds, at the present sample.
    fn cost(&mut self, node: &Node) -> f64 {
        let own = match node {
            Node::Constant(_) | Node::Integer(_) => 0.0,
            Node::Reduce(reduce) => {
                // A range that depends on the data counts as one term, so that no guess gets a spec refused.
                let (start, terms) =
                    match (self.value(&reduce.range[0]), self.value(&reduce.range[1])) {
                        (Some(start), Some(end)) if (end - start).is_finite() => {
                            (start, (end - start).max(0.0))
                        }
                        _ => (0.0, 1.0),
                    };
                self.draw(reduce.index, start, terms);
                return terms * (self.cost(&reduce.body) + VECTOR_OPERATION);
            }
            Node::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                let branch = match self.value(condition) {
                    Some(0.0) => self.cost(otherwise),
                    Some(_) => self.cost(then),
                    None => (self.cost(then) + self.cost(otherwise)) / 2.0,
                };
                return self.cost(condition) + branch;
            }
            Node::Unary(Unary::Other(_), _) => LIBRARY_CALL,
            Node::Binary(
                Binary::Power
                | Binary::Atan2
                | Binary::Hypot
                | Binary::Modulo
                | Binary::FloorDivide,
                _,
            ) => LIBRARY_CALL,
            Node::Unary(Unary::Exp | Unary::Tanh, _) => VECTOR_EXPONENTIAL,
            Node::Gather(..) => SCALAR_OPERATION,
            Node::Index(_) | Node::Load(..) | Node::Unary(..) | Node::Binary(..) => {
                VECTOR_OPERATION
            }
        };
        own + node
            .children()
            .into_iter()
            .map(|child| self.cost(child))
            .sum::<f64>()
    }

    /// `None` if it depends on more than the indices.
    fn value(&self, node: &Node) -> Option<f64> {
        match node {
            Node::Constant(value) | Node::Integer(value) => Some(*value),
            Node::Index(index) => Some(self.at[*index]),
            Node::Unary(op, operand) => Some(op.of(self.value(operand)?)),
            Node::Binary(op, operands) => {
                Some(op.of(self.value(&operands[0])?, self.value(&operands[1])?))
            }
            Node::Choice(parts) => self.value(if self.value(&parts[0])? == 0.0 {
                &parts[2]
            } else {
                &parts[1]
            }),
            Node::Load(..) | Node::Gather(..) | Node::Reduce(_) => None,
        }
    }
}
