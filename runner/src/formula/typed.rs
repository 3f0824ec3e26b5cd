//! Decides which values are integers, and converts where they meet reals.

use super::functions::{Binary, Reduction, Unary};
use super::integers::Exact;
use super::node::Node;
use crate::array::{Element, Number};

/// Where two meet, the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Domain {
    /// Indices, sizes and the like: reals that are known to be whole, and so may join integers.
    Whole,
    Signed,
    Unsigned,
    Real,
}

impl Domain {
    pub fn of(element: Element) -> Self {
        match element {
            Element::U64 => Self::Unsigned,
            _ if element.is_integer() => Self::Signed,
            _ => Self::Real,
        }
    }

    /// The type that loses nothing of a lane.
    pub fn element(self) -> Element {
        match self {
            Self::Signed => Element::I64,
            Self::Unsigned => Element::U64,
            Self::Whole | Self::Real => Element::F64,
        }
    }

    pub fn is_integer(self) -> bool {
        self.element().is_integer()
    }

    pub fn reduction(self, op: Reduction) -> Reduction {
        match Exact::like(op.step()) {
            Some(op) if self.is_integer() => Reduction::Exact(op, self == Self::Unsigned),
            _ => op,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Typed {
    node: Node,
    pub domain: Domain,
    /// A whole constant, which may be too large for f64 to hold exactly.
    exact: Option<i128>,
}

impl Typed {
    pub fn new(node: Node, domain: Domain) -> Self {
        Self { node, domain, exact: None }
    }

    pub fn number(number: Number) -> Self {
        let exact = if let Number::Whole(exact) = number { Some(exact) } else { None };
        Self { node: Node::Constant(number.real()), domain: exact.map_or(Domain::Real, |_| Domain::Whole), exact }
    }

    pub fn as_number(&self) -> Option<Number> {
        match (&self.node, self.exact) {
            (_, Some(exact)) => Some(Number::Whole(exact)),
            (Node::Constant(lane) | Node::Integer(lane), _) => Some(self.domain.element().number(*lane)),
            _ => None,
        }
    }

    /// The lanes of this value in `domain`. A real is cut towards zero.
    pub fn lanes(self, domain: Domain) -> Node {
        match (self.domain.is_integer(), domain.is_integer(), self.exact) {
            (false, true, Some(exact)) => Node::Integer(domain.element().lane(Number::Whole(exact))),
            (false, true, None) => Node::unary(Unary::ToInteger, self.node),
            (true, false, _) => Node::unary(Unary::ToReal(self.domain.element()), self.node),
            _ => self.node,
        }
    }

    pub fn real(self) -> Node {
        self.lanes(Domain::Real)
    }

    pub fn cast(self, element: Element) -> Self {
        let domain = Domain::of(element);
        Self::new(Node::unary(Unary::Store(element), self.lanes(domain)), domain)
    }

    pub fn unary(op: Unary, operand: Self) -> Self {
        let negated = |operand| Self::binary(Binary::Subtract, Self::number(Number::Whole(0)), operand);
        match (op, operand.domain) {
            (Unary::Negate, domain) if domain != Domain::Real => negated(operand),
            (Unary::Abs, Domain::Unsigned) | (Unary::Round(_), Domain::Signed | Domain::Unsigned) => operand,
            (Unary::Abs, Domain::Signed) => Self::new(Node::unary(Unary::IntegerAbs, operand.node), Domain::Signed),
            (Unary::Abs, Domain::Whole) | (Unary::Round(_) | Unary::Sign, _) => {
                Self::new(Node::unary(op, operand.real()), Domain::Whole)
            }
            _ => Self::new(Node::unary(op, operand.real()), Domain::Real),
        }
    }

    pub fn binary(op: Binary, left: Self, right: Self) -> Self {
        let domain = left.domain.max(right.domain);
        // Only a fixed power that is not negative is sure to be whole.
        let stays_whole = |exact: &Exact| *exact != Exact::Power || right.exact.is_some_and(|power| power >= 0);
        let exact = Exact::like(op).filter(stays_whole);
        if let (Some(exact), Some(a), Some(b)) = (exact, left.exact, right.exact)
            && let Some(value) = exact.checked(a, b)
        {
            return Self::number(Number::Whole(value));
        }
        match exact {
            Some(exact) if domain.is_integer() => Self::exactly(exact, left, right),
            _ if op.compares() && domain.is_integer() => {
                let order = Self::exactly(Exact::Compare, left, right).node;
                Self::new(Node::binary(op, order, Node::Constant(0.0)), Domain::Whole)
            }
            _ => {
                let whole = op.compares() || op == Binary::FloorDivide || (exact.is_some() && domain == Domain::Whole);
                Self::new(Node::binary(op, left.real(), right.real()), if whole { Domain::Whole } else { Domain::Real })
            }
        }
    }

    /// Neither side may be real. A shift takes its sign from the left alone.
    pub fn exactly(op: Exact, left: Self, right: Self) -> Self {
        let large = |side: &Self| side.exact.is_some_and(|exact| exact > i64::MAX.into());
        let unsigned = |side: &Self| side.domain == Domain::Unsigned || large(side);
        let unsigned = unsigned(&left) || (unsigned(&right) && !matches!(op, Exact::ShiftLeft | Exact::ShiftRight));
        let domain = if unsigned { Domain::Unsigned } else { Domain::Signed };
        Self::new(Node::binary(Binary::Exact(op, unsigned), left.lanes(domain), right.lanes(domain)), domain)
    }

    pub fn choice(condition: Self, then: Self, otherwise: Self) -> Self {
        let domain = then.domain.max(otherwise.domain);
        Self::new(Node::choice(condition.real(), then.lanes(domain), otherwise.lanes(domain)), domain)
    }
}
