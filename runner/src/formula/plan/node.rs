//! An expression with its names resolved, its sizes filled in and its conversions made explicit.

use std::collections::BTreeSet;
use std::ops::Range;

use super::linear::{IndexId, LinearForm};
use crate::document::Span;
use crate::formula::ops::{BinaryOp, IntegerOp, ReduceOp, UnaryOp, exact_integer};

/// Stands for one array of a plan. The inputs come first, and then the result of each step.
pub type ArrayId = usize;

/// Stands for the array that is being defined, where a recurrence reads its earlier elements.
pub const OWN_ARRAY: ArrayId = ArrayId::MAX;

/// An expression that gives one lane for each combination of the values of its indices.
#[derive(Clone, Debug)]
pub enum Node {
    /// A floating-point constant.
    Float(f64),
    /// An integer constant, as the lane that holds its bits.
    Integer(f64),
    /// The value of an index, as a floating-point lane.
    Index(IndexId),
    /// An element whose subscripts are linear in the indices, so a run of them has one stride.
    Load {
        access: ArrayAccess,
        subscripts: Vec<LinearForm>,
    },
    /// An element with any other subscripts.
    Gather {
        access: ArrayAccess,
        subscripts: Vec<Node>,
    },
    Unary {
        op: UnaryOp,
        operand: Box<Node>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Node>,
        right: Box<Node>,
    },
    /// `then` where the condition is not 0, and `otherwise` elsewhere. An error in the branch that
    /// is not taken does not count, so a condition can guard a subscript.
    Conditional {
        condition: Box<Node>,
        then: Box<Node>,
        otherwise: Box<Node>,
    },
    Reduce(Box<ReduceNode>),
}

/// The array that an element is read from, and where the formula reads it.
#[derive(Clone, Debug)]
pub struct ArrayAccess {
    pub array: ArrayId,
    pub span: Span,
}

/// The values of an index: `start..end`, which may depend on outer indices and on data.
#[derive(Clone, Debug)]
pub struct IndexRange {
    pub start: Node,
    pub end: Node,
}

/// A reduction over one index. One over several is a nest of these.
#[derive(Clone, Debug)]
pub struct ReduceNode {
    pub op: ReduceOp,
    pub index: IndexId,
    pub range: IndexRange,
    pub term: Node,
    pub span: Span,
}

impl IndexRange {
    /// The range `0..extent`.
    pub fn up_to(extent: usize) -> Self {
        Self {
            start: Node::Float(0.0),
            end: Node::Float(extent as f64),
        }
    }

    /// The range as integers, if both ends are constant and whole. An empty one ends at its start.
    pub fn as_fixed(&self) -> Option<Range<i64>> {
        let (Node::Float(start), Node::Float(end)) = (&self.start, &self.end) else {
            return None;
        };
        let start = exact_integer(*start)?;
        let end = exact_integer(*end)?;
        Some(start..end.max(start))
    }

    /// The end of the range, if it is fixed, starts at 0 and does not run backwards.
    pub fn as_extent(&self) -> Option<usize> {
        let (Node::Float(0.0), Node::Float(end)) = (&self.start, &self.end) else {
            return None;
        };
        usize::try_from(exact_integer(*end)?).ok()
    }

    /// Whether either end changes with `index`.
    pub fn depends_on(&self, index: IndexId) -> bool {
        self.start.depends_on(index) || self.end.depends_on(index)
    }
}

/// Constructors. They fold constants, which is also how sizes are computed.
impl Node {
    /// An element of an array: a load if every subscript is linear, and otherwise a gather.
    pub fn element(access: ArrayAccess, subscripts: Vec<Self>) -> Self {
        match subscripts.iter().map(Self::as_linear).collect() {
            Some(subscripts) => Self::Load { access, subscripts },
            None => Self::Gather { access, subscripts },
        }
    }

    pub fn unary(op: UnaryOp, operand: Self) -> Self {
        match operand {
            Self::Float(lane) | Self::Integer(lane) if op.gives_integers() => {
                Self::Integer(op.of(lane))
            }
            Self::Float(lane) | Self::Integer(lane) => Self::Float(op.of(lane)),
            // This keeps `sum[k](abs(a[i, k] * b[k, j]))`, a common tolerance, a matrix
            // multiplication.
            Self::Binary {
                op: BinaryOp::Multiply,
                left,
                right,
            } if matches!(op, UnaryOp::Abs) => Self::Binary {
                op: BinaryOp::Multiply,
                left: Box::new(Self::unary(op, *left)),
                right: Box::new(Self::unary(op, *right)),
            },
            _ => Self::Unary {
                op,
                operand: Box::new(operand),
            },
        }
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        match (&left, &right) {
            (&Self::Float(a), &Self::Float(b)) => Self::Float(op.of(a, b)),
            (&Self::Integer(a), &Self::Integer(b)) => match op {
                BinaryOp::Integer {
                    op: IntegerOp::Compare,
                    ..
                } => Self::Float(op.of(a, b)),
                _ => Self::Integer(op.of(a, b)),
            },
            (_, Self::Float(2.0)) if op == BinaryOp::Power => Self::unary(UnaryOp::Square, left),
            (_, Self::Float(3.0)) if op == BinaryOp::Power => Self::unary(UnaryOp::Cube, left),
            _ => Self::Binary {
                op,
                left: Box::new(left),
                right: Box::new(right),
            },
        }
    }

    pub fn conditional(condition: Self, then: Self, otherwise: Self) -> Self {
        match condition {
            Self::Float(0.0) => otherwise,
            Self::Float(_) => then,
            _ => Self::Conditional {
                condition: Box::new(condition),
                then: Box::new(then),
                otherwise: Box::new(otherwise),
            },
        }
    }

    /// What a reduction of no terms gives.
    pub fn identity(op: ReduceOp) -> Self {
        if op.element().is_integer() {
            Self::Integer(op.identity())
        } else {
            Self::Float(op.identity())
        }
    }

    pub fn reduce(reduce: ReduceNode) -> Self {
        // A sum of a constant, such as the count of a mean's terms, is one multiplication.
        if reduce.op == ReduceOp::Sum
            && let Self::Float(term) = reduce.term
            && let Self::Float(start) = reduce.range.start
            && let Self::Float(end) = reduce.range.end
            && reduce.range.as_fixed().is_some()
            && term.is_finite()
        {
            return Self::Float(term * (end - start).max(0.0));
        }
        Self::Reduce(Box::new(reduce))
    }
}

/// Questions about a node and all that is below it.
impl Node {
    /// The nodes directly below this one.
    pub fn children(&self) -> Vec<&Self> {
        match self {
            Self::Float(_) | Self::Integer(_) | Self::Index(_) | Self::Load { .. } => Vec::new(),
            Self::Gather { subscripts, .. } => subscripts.iter().collect(),
            Self::Unary { operand, .. } => vec![operand],
            Self::Binary { left, right, .. } => vec![left, right],
            Self::Conditional {
                condition,
                then,
                otherwise,
            } => vec![condition, then, otherwise],
            Self::Reduce(reduce) => vec![&reduce.range.start, &reduce.range.end, &reduce.term],
        }
    }

    /// The same value as a linear form of the indices, if it is one.
    pub fn as_linear(&self) -> Option<LinearForm> {
        match self {
            Self::Float(value) => exact_integer(*value).map(LinearForm::constant),
            Self::Index(index) => Some(LinearForm::shifted(*index, 0)),
            Self::Unary {
                op: UnaryOp::Negate,
                operand,
            } => operand.as_linear()?.times(-1),
            Self::Binary { op, left, right } => {
                let left = left.as_linear()?;
                let right = right.as_linear()?;
                match op {
                    BinaryOp::Add => left.plus_times(right, 1),
                    BinaryOp::Subtract => left.plus_times(right, -1),
                    BinaryOp::Multiply if left.is_constant() => right.times(left.offset),
                    BinaryOp::Multiply if right.is_constant() => left.times(right.offset),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The value at these values of the indices, unless it reads an array or is a reduction.
    pub fn value_at(&self, value_of: &impl Fn(IndexId) -> f64) -> Option<f64> {
        match self {
            Self::Float(lane) | Self::Integer(lane) => Some(*lane),
            Self::Index(index) => Some(value_of(*index)),
            Self::Unary { op, operand } => Some(op.of(operand.value_at(value_of)?)),
            Self::Binary { op, left, right } => {
                Some(op.of(left.value_at(value_of)?, right.value_at(value_of)?))
            }
            Self::Conditional {
                condition,
                then,
                otherwise,
            } => match condition.value_at(value_of)? {
                0.0 => otherwise.value_at(value_of),
                _ => then.value_at(value_of),
            },
            Self::Load { .. } | Self::Gather { .. } | Self::Reduce(_) => None,
        }
    }

    /// Whether it is the constant 0.
    pub fn is_zero(&self) -> bool {
        matches!(self, Self::Float(lane) | Self::Integer(lane) if lane.to_bits() == 0)
    }

    /// Whether it is a reduction, or has one inside.
    pub fn has_reduction(&self) -> bool {
        matches!(self, Self::Reduce(_)) || self.children().into_iter().any(Self::has_reduction)
    }

    /// The indices that it names, but for those of the reductions inside it.
    pub fn free_indices(&self) -> BTreeSet<IndexId> {
        let mut free = BTreeSet::new();
        for child in self.children() {
            free.extend(child.free_indices());
        }
        match self {
            Self::Index(index) => {
                free.insert(*index);
            }
            Self::Load { subscripts, .. } => {
                free.extend(subscripts.iter().flat_map(|linear| linear.factors.keys()));
            }
            Self::Reduce(reduce) => {
                free.remove(&reduce.index);
            }
            _ => {}
        }
        free
    }

    /// Whether the value can change with `index`.
    pub fn depends_on(&self, index: IndexId) -> bool {
        match self {
            Self::Float(_) => false,
            Self::Index(own) => *own == index,
            Self::Load { subscripts, .. } => {
                subscripts.iter().any(|linear| linear.factor(index) != 0)
            }
            _ => self.children().iter().any(|child| child.depends_on(index)),
        }
    }

    /// Whether it reads the array that it defines, which makes it a recurrence.
    pub fn reads_own_array(&self) -> bool {
        match self {
            Self::Load { access, .. } | Self::Gather { access, .. }
                if access.array == OWN_ARRAY =>
            {
                true
            }
            _ => self.children().into_iter().any(Self::reads_own_array),
        }
    }

    /// Whether every element that it reads of its own array has just `index` as its subscript on
    /// `axis`.
    pub fn reads_own_array_only_at(&self, axis: usize, index: IndexId) -> bool {
        match self {
            Self::Load { access, subscripts } if access.array == OWN_ARRAY => {
                subscripts[axis] == LinearForm::shifted(index, 0)
            }
            Self::Gather { access, .. } if access.array == OWN_ARRAY => false,
            _ => {
                let mut children = self.children().into_iter();
                children.all(|child| child.reads_own_array_only_at(axis, index))
            }
        }
    }

    /// How many loads jump through memory as `index` advances.
    pub fn strided_loads(&self, index: IndexId) -> usize {
        let Self::Load { subscripts, .. } = self else {
            let children = self.children().into_iter();
            return children.map(|child| child.strided_loads(index)).sum();
        };
        let mut before_last_axis = subscripts.iter().rev().skip(1);
        usize::from(before_last_axis.any(|linear| linear.factor(index) != 0))
    }

    /// Puts the index `new`, which is not named yet, in place of `old` wherever that is free.
    pub fn replace_index(&mut self, old: IndexId, new: IndexId) {
        match self {
            Self::Index(index) if *index == old => *index = new,
            Self::Float(_) | Self::Integer(_) | Self::Index(_) => {}
            Self::Load { subscripts, .. } => {
                for subscript in subscripts {
                    subscript.replace_index(old, new);
                }
            }
            Self::Gather { subscripts, .. } => {
                for subscript in subscripts {
                    subscript.replace_index(old, new);
                }
            }
            Self::Unary { operand, .. } => operand.replace_index(old, new),
            Self::Binary { left, right, .. } => {
                left.replace_index(old, new);
                right.replace_index(old, new);
            }
            Self::Conditional {
                condition,
                then,
                otherwise,
            } => {
                condition.replace_index(old, new);
                then.replace_index(old, new);
                otherwise.replace_index(old, new);
            }
            Self::Reduce(reduce) if reduce.index == old => {}
            Self::Reduce(reduce) => {
                reduce.range.start.replace_index(old, new);
                reduce.range.end.replace_index(old, new);
                reduce.term.replace_index(old, new);
            }
        }
    }
}
