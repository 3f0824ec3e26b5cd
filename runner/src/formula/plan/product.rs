//! Recognises a matrix multiplication in a sum of products.
//!
//! The factors may come in any order. A condition on the term, or a range such as `0..i + 1`, is a
//! *guard*, which becomes zeros in one of the two matrices.

use std::collections::BTreeSet;

use super::interval::Interval;
use super::linear::IndexId;
use super::node::{Node, ReduceNode};
use super::patterns::{MatmulShape, scratch_size};
use super::steps::Plan;
use crate::array::ElementType;
use crate::formula::ops::{BinaryOp, IntegerOp, ReduceOp, Signedness, UnaryOp};

/// Every way of sharing the guards and factors out between two matrices is tried, so there must be
/// few of them.
const MAX_GUARDS: usize = 4;
const MAX_FACTORS: usize = 6;

/// Sums that lie directly inside each other, as in `sum[k, l](term)`, with their term taken apart.
pub struct SumOfProducts {
    /// A sum of floating-point values, or of integers.
    pub op: ReduceOp,
    summed: Vec<IndexId>,
    /// The term is 0 unless it passes all of these, which are tested in order.
    guards: Vec<Guard>,
    factors: Vec<Factor>,
}

/// A sum of products as a matrix multiplication.
pub struct MatmulPattern {
    pub shape: MatmulShape,
    /// An element of the left matrices.
    pub left: Node,
    /// An element of the right matrices.
    pub right: Node,
    /// Whether either has zeros in place of terms that a guard leaves out.
    pub is_masked: bool,
}

struct Guard {
    condition: Node,
    /// Whether the term counts where the condition holds, or where it does not.
    passes_if: bool,
}

struct Factor {
    node: Node,
    is_divisor: bool,
}

impl SumOfProducts {
    /// Takes `reduce` apart, if it is a sum.
    pub fn find(plan: &Plan, mut reduce: &ReduceNode) -> Option<Self> {
        let is_sum = match reduce.op {
            ReduceOp::Integer { op, .. } => op == IntegerOp::Add,
            op => op == ReduceOp::Sum,
        };
        if !is_sum {
            return None;
        }

        let mut sum = Self {
            op: reduce.op,
            summed: Vec::new(),
            guards: Vec::new(),
            factors: Vec::new(),
        };
        loop {
            sum.add_index(reduce);
            match &reduce.term {
                Node::Reduce(inner) if inner.op == sum.op => reduce = inner,
                _ => break,
            }
        }
        let product = sum.add_conditions(&reduce.term);
        sum.add_factors(plan, product);
        (sum.guards.len() <= MAX_GUARDS).then_some(sum)
    }

    /// Whether the sum leaves out some terms, which a matrix multiplication would compute.
    pub fn is_guarded(&self) -> bool {
        !self.guards.is_empty()
    }

    /// The matrix multiplication with the smallest operands that gives the sum, once
    /// [`SumOfProducts::finish`] has been applied to its elements.
    pub fn as_matmul(&self, plan: &Plan) -> Option<MatmulPattern> {
        let factors: Vec<&Factor> = self.factors.iter().filter(|f| self.is_inner(f)).collect();
        let mut parts: Vec<&Node> = factors.iter().map(|factor| &factor.node).collect();
        parts.extend(self.masks().map(|guard| &guard.condition));
        let indices: Vec<_> = parts.iter().map(|part| self.outer_indices(part)).collect();

        // Each bit of a choice says whether one of the parts goes to the right.
        let candidates = (0..1usize << parts.len()).filter_map(|choice| {
            let mut sides = [Side::default(), Side::default()];
            for (part, indices) in indices.iter().enumerate() {
                let side = &mut sides[choice >> part & 1];
                side.indices.extend(indices);
                side.factors.extend(factors.get(part));
            }
            let [left, right] = sides;
            if !left.has_multiplier() || !right.has_multiplier() {
                return None;
            }
            let shape = MatmulShape::find(plan, &left.indices, &right.indices, &self.summed)?;
            let size =
                scratch_size(plan, &shape.left_axes)? + scratch_size(plan, &shape.right_axes)?;
            Some((size, shape, left, right))
        });
        let (_, shape, left, right) = candidates.min_by_key(|(size, ..)| *size)?;

        Some(MatmulPattern {
            shape,
            left: self.operand(&left),
            right: self.operand(&right),
            is_masked: self.masks().next().is_some(),
        })
    }

    /// Applies to `total` the factors and the guards that are the same for all of its terms.
    pub fn finish(&self, mut total: Node) -> Node {
        for factor in self.factors.iter().filter(|factor| !self.is_inner(factor)) {
            total = self.apply(total, factor);
        }
        for guard in self.guards.iter().rev() {
            if !self.varies(&guard.condition) {
                total = self.guarded(total, guard);
            }
        }
        total
    }
}

/// Taking a sum apart.
impl SumOfProducts {
    /// Each end of the index's range that moves is a guard.
    fn add_index(&mut self, reduce: &ReduceNode) {
        self.summed.push(reduce.index);
        let ends = [
            (BinaryOp::GreaterOrEqual, &reduce.range.start),
            (BinaryOp::Less, &reduce.range.end),
        ];
        for (comparison, end) in ends {
            if !matches!(end, Node::Float(_)) {
                self.guards.push(Guard {
                    condition: Node::binary(comparison, Node::Index(reduce.index), end.clone()),
                    passes_if: true,
                });
            }
        }
    }

    /// Takes the conditionals that have a branch of 0 off `term`, and returns what is left.
    fn add_conditions<'n>(&mut self, mut term: &'n Node) -> &'n Node {
        while let Node::Conditional {
            condition,
            then,
            otherwise,
        } = term
            && (then.is_zero() || otherwise.is_zero())
        {
            let passes_if = otherwise.is_zero();
            self.guards.push(Guard {
                condition: Node::clone(condition),
                passes_if,
            });
            term = if passes_if { then } else { otherwise };
        }
        term
    }

    fn add_factors(&mut self, plan: &Plan, product: &Node) {
        self.factors.push(Factor::multiplier(product.clone()));
        let mut next = 0;
        while next < self.factors.len() && self.factors.len() < MAX_FACTORS {
            match self.factors[next].split(plan) {
                Some(halves) => {
                    self.factors.splice(next..=next, halves);
                }
                None => next += 1,
            }
        }
    }
}

/// Putting the matrices together.
impl SumOfProducts {
    /// Whether `node` differs from term to term.
    fn varies(&self, node: &Node) -> bool {
        self.summed.iter().any(|&index| node.depends_on(index))
    }

    /// The guards that become zeros in the matrices.
    fn masks(&self) -> impl Iterator<Item = &Guard> {
        let guards = self.guards.iter();
        guards.filter(|guard| self.varies(&guard.condition))
    }

    /// Whether `factor` belongs in one of the matrices. Masks may leave a sum with no terms, and
    /// its 0 must then meet no factor, which could be infinite there.
    fn is_inner(&self, factor: &Factor) -> bool {
        self.varies(&factor.node) || self.masks().next().is_some()
    }

    fn outer_indices(&self, node: &Node) -> BTreeSet<IndexId> {
        let mut indices = node.free_indices();
        indices.retain(|index| !self.summed.contains(index));
        indices
    }

    /// An element of one of the matrices. It has every mask that its indices allow, since a mask
    /// may be what keeps its subscripts in bounds.
    fn operand(&self, side: &Side) -> Node {
        let mut factors = side.factors.clone();
        factors.sort_by_key(|factor| factor.is_divisor);
        let mut element = factors[0].node.clone();
        for factor in &factors[1..] {
            element = self.apply(element, factor);
        }

        let masks: Vec<&Guard> = self.masks().collect();
        for mask in masks.into_iter().rev() {
            if self.outer_indices(&mask.condition).is_subset(&side.indices) {
                element = self.guarded(element, mask);
            }
        }
        element
    }

    fn apply(&self, value: Node, factor: &Factor) -> Node {
        let op = match self.op {
            // The bits of a product do not depend on the signedness.
            ReduceOp::Integer { .. } => BinaryOp::Integer {
                op: IntegerOp::Multiply,
                left: Signedness::Signed,
                right: Signedness::Signed,
            },
            _ if factor.is_divisor => BinaryOp::Divide,
            _ => BinaryOp::Multiply,
        };
        Node::binary(op, value, factor.node.clone())
    }

    fn guarded(&self, value: Node, guard: &Guard) -> Node {
        let condition = guard.condition.clone();
        let zero = Node::identity(self.op);
        if guard.passes_if {
            Node::conditional(condition, value, zero)
        } else {
            Node::conditional(condition, zero, value)
        }
    }
}

/// What goes into one of the two matrices.
#[derive(Default)]
struct Side<'f> {
    factors: Vec<&'f Factor>,
    /// The indices of its factors and masks, but for the summed ones.
    indices: BTreeSet<IndexId>,
}

impl Side<'_> {
    /// A matrix of reciprocals would make quotients inexact that are exact as written.
    fn has_multiplier(&self) -> bool {
        self.factors.iter().any(|factor| !factor.is_divisor)
    }
}

impl Factor {
    fn multiplier(node: Node) -> Self {
        Self {
            node,
            is_divisor: false,
        }
    }

    /// The two factors that this one is made of, if it is a product or a quotient.
    fn split(&self, plan: &Plan) -> Option<[Self; 2]> {
        if self.is_divisor {
            return None;
        }
        match &self.node {
            Node::Binary {
                op: op @ (BinaryOp::Multiply | BinaryOp::Divide),
                left,
                right,
            } => {
                let right = Self {
                    node: Node::clone(right),
                    is_divisor: *op == BinaryOp::Divide,
                };
                Some([Self::multiplier(Node::clone(left)), right])
            }
            // An integer product that cannot wrap is also the product of its converted factors.
            Node::Unary {
                op: UnaryOp::ToFloat(element),
                operand,
            } if Interval::of(plan, operand)?.fits_in(*element) => {
                let to_float = |node| Node::unary(UnaryOp::ToFloat(ElementType::I64), node);
                let halves = integer_factors(plan, operand)?;
                Some(halves.map(to_float).map(Self::multiplier))
            }
            node => Some(integer_factors(plan, node)?.map(Self::multiplier)),
        }
    }
}

/// The operands of `node`, if it multiplies integers. A cast that changes no value is seen through.
fn integer_factors(plan: &Plan, node: &Node) -> Option<[Node; 2]> {
    match node {
        Node::Binary {
            op:
                BinaryOp::Integer {
                    op: IntegerOp::Multiply,
                    ..
                },
            left,
            right,
        } => Some([Node::clone(left), Node::clone(right)]),
        Node::Unary {
            op: UnaryOp::Store(element),
            operand,
        } if element.is_integer() && Interval::of(plan, operand)?.fits_in(*element) => {
            integer_factors(plan, operand)
        }
        _ => None,
    }
}
