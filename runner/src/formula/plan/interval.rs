//! Bounds on the values of an integer expression, which hold whatever the inputs are.

use std::ops::Range;

use super::linear::IndexId;
use super::node::{IndexRange, Node, OWN_ARRAY};
use super::steps::{IndexValues, Plan};
use crate::array::{ElementType, lane_integer};
use crate::formula::ops::{BinaryOp, IntegerOp, MAX_EXACT_INTEGER, UnaryOp, exact_integer};

/// The integers from `least` to `greatest`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub least: i64,
    pub greatest: i64,
}

impl Plan {
    /// Adds an index, with bounds on its values if its range moves.
    pub(in crate::formula) fn add_index(&mut self, range: &IndexRange) -> IndexId {
        let values = if let Some(fixed) = range.as_fixed() {
            IndexValues::Fixed(fixed)
        } else if let Some(start) = Interval::of(self, &range.start)
            && let Some(end) = Interval::of(self, &range.end)
        {
            IndexValues::Moving(start.least..end.greatest.max(start.least))
        } else {
            IndexValues::Unknown
        };
        self.add_index_with(values)
    }
}

impl Interval {
    /// Bounds on `node`, if its values are surely whole and nothing in it rounds or overflows.
    /// Integer lanes are read as `i64`.
    pub fn of(plan: &Plan, node: &Node) -> Option<Self> {
        match node {
            Node::Float(value) => exact_integer(*value).map(Self::point),
            Node::Integer(lane) => Some(Self::point(lane_integer(*lane))),
            Node::Index(index) => Self::of_range(plan.hull(*index)?),
            Node::Load { access, .. } | Node::Gather { access, .. } => match access.array {
                OWN_ARRAY => None,
                array => Self::of_type(plan.array(array).element),
            },
            Node::Unary { op, operand } => Self::of_unary(*op, Self::of(plan, operand)),
            Node::Binary { op, .. } if op.is_comparison() => Self::spanning([0, 1]),
            Node::Binary { op, left, right } => {
                Self::of_binary(*op, Self::of(plan, left)?, Self::of(plan, right)?)
            }
            Node::Conditional {
                then, otherwise, ..
            } => Some(Self::of(plan, then)?.union(Self::of(plan, otherwise)?)),
            Node::Reduce(_) => None,
        }
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> u64 {
        self.least.unsigned_abs().max(self.greatest.unsigned_abs())
    }

    /// Whether the type `element` holds every value exactly.
    pub fn fits_in(self, element: ElementType) -> bool {
        let held = element.integer_range();
        held.contains(&self.least.into()) && held.contains(&self.greatest.into())
    }

    fn point(value: i64) -> Self {
        Self {
            least: value,
            greatest: value,
        }
    }

    /// The narrowest interval that holds `values`, if `i64` holds them all.
    fn spanning<const N: usize>(values: [i128; N]) -> Option<Self> {
        Some(Self {
            least: values.into_iter().min()?.try_into().ok()?,
            greatest: values.into_iter().max()?.try_into().ok()?,
        })
    }

    fn union(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            greatest: self.greatest.max(other.greatest),
        }
    }

    fn of_range(range: Range<i64>) -> Option<Self> {
        if range.is_empty() {
            return None;
        }
        Some(Self {
            least: range.start,
            greatest: range.end - 1,
        })
    }

    fn of_type(element: ElementType) -> Option<Self> {
        if !element.is_integer() {
            return None;
        }
        let (least, greatest) = element.integer_range().into_inner();
        Self::spanning([least, greatest])
    }

    fn of_unary(op: UnaryOp, operand: Option<Self>) -> Option<Self> {
        match op {
            UnaryOp::ToInteger => operand,
            UnaryOp::Store(element) if operand.is_some_and(|bounds| bounds.fits_in(element)) => {
                operand
            }
            UnaryOp::Store(element) => Self::of_type(element),
            _ => None,
        }
    }

    fn of_binary(op: BinaryOp, left: Self, right: Self) -> Option<Self> {
        use IntegerOp::{Add, FloorDivide, Max, Min, Modulo, Multiply, Subtract};

        // The other operations on integer lanes depend on how the operands' bits are read.
        if let BinaryOp::Integer { op, .. } = op {
            return match op {
                Add | Subtract | Multiply => Self::at_corners(op, left, right),
                _ => None,
            };
        }
        let result = match op.on_integers()? {
            op @ (Add | Subtract | Multiply | Min | Max) => Self::at_corners(op, left, right)?,
            FloorDivide if right.least > 0 => Self::at_corners(FloorDivide, left, right)?,
            Modulo if right.least > 0 => Self::of_range(0..right.greatest)?,
            _ => return None,
        };
        (result.magnitude() <= MAX_EXACT_INTEGER).then_some(result)
    }

    /// Bounds on an operation whose extremes lie at the ends of its operands.
    fn at_corners(op: IntegerOp, left: Self, right: Self) -> Option<Self> {
        let at = |a: i64, b: i64| op.checked(a.into(), b.into());
        Self::spanning([
            at(left.least, right.least)?,
            at(left.least, right.greatest)?,
            at(left.greatest, right.least)?,
            at(left.greatest, right.greatest)?,
        ])
    }
}
