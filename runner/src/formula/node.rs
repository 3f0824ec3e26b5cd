//! An expression with its names resolved and its sizes filled in.

use std::collections::{BTreeMap, BTreeSet};

use super::functions::{Binary, Reduction, Unary};
use super::integers::Exact;
use crate::document::Span;

pub type ArrayId = usize;
pub type IndexId = usize;

/// The array that is being defined, as a recurrence reads it.
pub const OWN: ArrayId = ArrayId::MAX;

#[derive(Clone, Debug)]
pub enum Node {
    Constant(f64),
    /// A constant lane that holds an integer.
    Integer(f64),
    Index(IndexId),
    /// An element whose subscripts are linear in the indices, so a run of them has one stride.
    Load(Access, Vec<Linear>),
    /// An element with any other subscripts.
    Gather(Access, Vec<Node>),
    Unary(Unary, Box<Node>),
    Binary(Binary, Box<[Node; 2]>),
    /// A condition, the value where it holds, and the value elsewhere.
    Choice(Box<[Node; 3]>),
    Reduce(Box<Reduce>),
}

#[derive(Clone, Debug)]
pub struct Access {
    pub array: ArrayId,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Reduce {
    pub op: Reduction,
    pub index: IndexId,
    pub range: [Node; 2],
    pub body: Node,
    pub span: Span,
}

/// `offset + sum of factor * index`
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear {
    pub offset: i64,
    pub factors: BTreeMap<IndexId, i64>,
}

/// The value as an integer, if it is one that f64 holds exactly.
pub fn integer(value: f64) -> Option<i64> {
    (value.abs() <= (1u64 << 53) as f64 && value as i64 as f64 == value).then_some(value as i64)
}

impl Linear {
    pub fn shifted(index: IndexId, offset: i64) -> Self {
        Self {
            offset,
            factors: [(index, 1)].into(),
        }
    }

    pub fn of(node: &Node) -> Option<Self> {
        match node {
            Node::Constant(value) => Some(Self {
                offset: integer(*value)?,
                ..Self::default()
            }),
            Node::Index(index) => Some(Self::shifted(*index, 0)),
            Node::Unary(Unary::Negate, operand) => Self::default().plus(Self::of(operand)?, -1),
            Node::Binary(op, operands) => {
                match (op, Self::of(&operands[0])?, Self::of(&operands[1])?) {
                    (Binary::Add, left, right) => left.plus(right, 1),
                    (Binary::Subtract, left, right) => left.plus(right, -1),
                    (Binary::Multiply, scale, other) | (Binary::Multiply, other, scale)
                        if scale.factors.is_empty() =>
                    {
                        Self::default().plus(other, scale.offset)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn plus(mut self, other: Self, times: i64) -> Option<Self> {
        self.offset = self.offset.checked_add(other.offset.checked_mul(times)?)?;
        for (index, factor) in other.factors {
            let sum = self.factors.entry(index).or_default();
            *sum = sum.checked_add(factor.checked_mul(times)?)?;
        }
        Some(self)
    }

    pub fn factor(&self, index: IndexId) -> i64 {
        self.factors.get(&index).copied().unwrap_or(0)
    }

    /// Saturates, which puts an absurd subscript out of bounds.
    pub fn at(&self, value_of: impl Fn(IndexId) -> i64) -> i64 {
        let terms = self
            .factors
            .iter()
            .map(|(&index, factor)| factor.saturating_mul(value_of(index)));
        terms.fold(self.offset, i64::saturating_add)
    }
}

/// These constructors fold constants, which is also how sizes are computed.
impl Node {
    pub fn element(access: Access, subscripts: Vec<Self>) -> Self {
        match subscripts.iter().map(Linear::of).collect() {
            Some(linear) => Self::Load(access, linear),
            None => Self::Gather(access, subscripts),
        }
    }

    pub fn unary(op: Unary, operand: Self) -> Self {
        match (op, operand) {
            (_, Self::Constant(value) | Self::Integer(value)) if op.gives_integers() => {
                Self::Integer(op.of(value))
            }
            (_, Self::Constant(value) | Self::Integer(value)) => Self::Constant(op.of(value)),
            // Keeps `sum[k](abs(a[i, k] * b[k, j]))`, a common tolerance, a matrix product.
            (Unary::Abs, Self::Binary(Binary::Multiply, factors)) => Self::Binary(
                Binary::Multiply,
                Box::new(factors.map(|factor| Self::unary(op, factor))),
            ),
            (_, operand) => Self::Unary(op, Box::new(operand)),
        }
    }

    pub fn binary(op: Binary, left: Self, right: Self) -> Self {
        match (op, left, right) {
            (_, Self::Constant(left), Self::Constant(right)) => Self::Constant(op.of(left, right)),
            (Binary::Exact(Exact::Compare, _), Self::Integer(a), Self::Integer(b)) => {
                Self::Constant(op.of(a, b))
            }
            (_, Self::Integer(left), Self::Integer(right)) => Self::Integer(op.of(left, right)),
            (Binary::Power, base, Self::Constant(2.0)) => Self::unary(Unary::Square, base),
            (Binary::Power, base, Self::Constant(3.0)) => Self::unary(Unary::Cube, base),
            (_, left, right) => Self::Binary(op, Box::new([left, right])),
        }
    }

    pub fn choice(condition: Self, then: Self, otherwise: Self) -> Self {
        match condition {
            Self::Constant(0.0) => otherwise,
            Self::Constant(_) => then,
            _ => Self::Choice(Box::new([condition, then, otherwise])),
        }
    }

    pub fn reduce(reduce: Reduce) -> Self {
        match reduce {
            Reduce {
                op: Reduction::Sum,
                body: Self::Constant(term),
                range: [Self::Constant(start), Self::Constant(end)],
                ..
            } if integer(start).and(integer(end)).is_some() && term.is_finite() => {
                Self::Constant(term * (end - start).max(0.0))
            }
            _ => Self::Reduce(Box::new(reduce)),
        }
    }
}

impl Node {
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_) | Self::Integer(_) | Self::Index(_) | Self::Load(..) => Vec::new(),
            Self::Gather(_, subscripts) => subscripts.iter().collect(),
            Self::Unary(_, operand) => vec![operand],
            Self::Binary(_, operands) => operands.iter().collect(),
            Self::Choice(parts) => parts.iter().collect(),
            Self::Reduce(reduce) => reduce.range.iter().chain([&reduce.body]).collect(),
        }
    }

    /// The indices that the value depends on, in the order of their introduction.
    pub fn free_indices(&self) -> BTreeSet<IndexId> {
        let mut free: BTreeSet<_> = self
            .children()
            .into_iter()
            .flat_map(Self::free_indices)
            .collect();
        match self {
            Self::Index(index) => free.extend([index]),
            Self::Load(_, subscripts) => {
                free.extend(subscripts.iter().flat_map(|linear| linear.factors.keys()))
            }
            Self::Reduce(reduce) => free.retain(|&index| index != reduce.index),
            _ => {}
        }
        free
    }

    pub fn depends_on(&self, index: IndexId) -> bool {
        match self {
            Self::Constant(_) => false,
            Self::Index(own) => *own == index,
            Self::Load(_, subscripts) => subscripts.iter().any(|linear| linear.factor(index) != 0),
            _ => self
                .children()
                .into_iter()
                .any(|child| child.depends_on(index)),
        }
    }

    pub fn recurs(&self) -> bool {
        matches!(self, Self::Load(access, _) | Self::Gather(access, _) if access.array == OWN)
            || self.children().into_iter().any(Self::recurs)
    }

    /// Whether every element that it reads of its own array has just `index` as its subscript on `axis`.
    pub fn recurs_only_at(&self, axis: usize, index: IndexId) -> bool {
        match self {
            Self::Load(access, subscripts) if access.array == OWN => {
                subscripts[axis] == Linear::shifted(index, 0)
            }
            Self::Gather(access, _) if access.array == OWN => false,
            _ => self
                .children()
                .into_iter()
                .all(|child| child.recurs_only_at(axis, index)),
        }
    }

    /// The same with `new` for the index `old`, wherever that is free.
    pub fn substituted(&self, old: IndexId, new: IndexId) -> Self {
        let each = |node: &Self| node.substituted(old, new);
        match self {
            Self::Index(index) if *index == old => Self::Index(new),
            Self::Constant(_) | Self::Integer(_) | Self::Index(_) => self.clone(),
            Self::Load(access, subscripts) => {
                let mut subscripts = subscripts.clone();
                for linear in &mut subscripts {
                    let factor = linear.factors.remove(&old);
                    linear.factors.extend(factor.map(|factor| (new, factor)));
                }
                Self::Load(access.clone(), subscripts)
            }
            Self::Gather(access, subscripts) => {
                Self::Gather(access.clone(), subscripts.iter().map(each).collect())
            }
            Self::Unary(op, operand) => Self::Unary(*op, Box::new(each(operand))),
            Self::Binary(op, operands) => {
                Self::Binary(*op, Box::new(operands.each_ref().map(each)))
            }
            Self::Choice(parts) => Self::Choice(Box::new(parts.each_ref().map(each))),
            Self::Reduce(reduce) if reduce.index == old => self.clone(),
            Self::Reduce(reduce) => {
                let (range, body) = (reduce.range.each_ref().map(each), each(&reduce.body));
                Self::Reduce(Box::new(Reduce {
                    range,
                    body,
                    span: reduce.span.clone(),
                    ..**reduce
                }))
            }
        }
    }

    /// How many loads jump through memory as `index` advances.
    pub fn strided_loads(&self, index: IndexId) -> usize {
        match self {
            Self::Load(_, subscripts) => subscripts
                .iter()
                .rev()
                .skip(1)
                .any(|linear| linear.factor(index) != 0)
                .into(),
            _ => self
                .children()
                .into_iter()
                .map(|child| child.strided_loads(index))
                .sum(),
        }
    }
}
