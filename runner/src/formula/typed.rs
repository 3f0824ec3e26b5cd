//! Decides which values are integers, and converts where they meet reals.

use super::functions::{Binary, Reduction, Unary};
use super::integers::Exact;
use super::node::Node;
use crate::array::{ElementType, Number};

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
    pub fn of(element: ElementType) -> Self {
        match element {
            ElementType::U64 => Self::Unsigned,
            _ if element.is_integer() => Self::Signed,
            _ => Self::Real,
        }
    }

    /// The type that loses nothing of a lane.
    pub fn element(self) -> ElementType {
        match self {
            Self::Signed => ElementType::I64,
            Self::Unsigned => ElementType::U64,
            Self::Whole | Self::Real => ElementType::F64,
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
    /// The same whole value in integer arithmetic, for where it joins integers.
    as_integer: Option<Box<Self>>,
    /// It is never negative, so all 64 bits of an integer count: a product of two u32 needs them.
    natural: bool,
    /// The integer type that it was read or cast as.
    pub width: Option<ElementType>,
}

impl Typed {
    pub fn new(node: Node, domain: Domain) -> Self {
        Self {
            node,
            domain,
            exact: None,
            as_integer: None,
            natural: domain == Domain::Unsigned,
            width: None,
        }
    }

    pub fn number(number: Number) -> Self {
        match number {
            Number::Float(value) => Self::new(Node::Constant(value), Domain::Real),
            Number::Integer(exact) => Self {
                exact: Some(exact),
                natural: exact >= 0,
                ..Self::new(Node::Constant(exact as f64), Domain::Whole)
            },
        }
    }

    pub fn stored_as(self, element: ElementType) -> Self {
        let width = Some(element).filter(|element| element.is_integer());
        Self {
            width,
            natural: width.is_some_and(|width| *width.whole_range().start() == 0),
            ..self
        }
    }

    pub fn as_number(&self) -> Option<Number> {
        match (&self.node, self.exact) {
            (_, Some(exact)) => Some(Number::Integer(exact)),
            (Node::Constant(lane), _) => Some(Number::Float(*lane)),
            (Node::Integer(lane), _) => Some(self.read_as().number(*lane)),
            _ => None,
        }
    }

    fn read_as(&self) -> ElementType {
        if self.natural {
            ElementType::U64
        } else {
            ElementType::I64
        }
    }

    /// A real is cut towards zero.
    fn integer(self) -> Self {
        match (self.exact, self.as_integer) {
            (Some(exact), _) => {
                let domain = if exact > i64::MAX.into() {
                    Domain::Unsigned
                } else {
                    Domain::Signed
                };
                Self {
                    natural: exact >= 0,
                    ..Self::new(
                        Node::Integer(ElementType::I64.lane(Number::Integer(exact))),
                        domain,
                    )
                }
            }
            (_, Some(integer)) => *integer,
            _ if self.domain.is_integer() => Self {
                as_integer: None,
                ..self
            },
            _ => Self::new(Node::unary(Unary::ToInteger, self.node), Domain::Signed),
        }
    }

    pub fn lanes(self, domain: Domain) -> Node {
        if domain.is_integer() {
            self.integer().node
        } else {
            self.real()
        }
    }

    pub fn real(self) -> Node {
        if self.domain.is_integer() {
            Node::unary(Unary::ToReal(self.read_as()), self.node)
        } else {
            self.node
        }
    }

    pub fn cast(self, element: ElementType) -> Self {
        let domain = Domain::of(element);
        Self::new(
            Node::unary(Unary::Store(element), self.lanes(domain)),
            domain,
        )
        .stored_as(element)
    }

    pub fn unary(op: Unary, operand: Self) -> Self {
        let negated =
            |operand| Self::binary(Binary::Subtract, Self::number(Number::Integer(0)), operand);
        match (op, operand.domain) {
            (Unary::Negate, domain) if domain != Domain::Real => negated(operand),
            (Unary::Abs, _) if operand.natural => operand,
            (Unary::Round(_), Domain::Signed | Domain::Unsigned) => operand,
            (Unary::Abs, Domain::Signed) => {
                Self::new(Node::unary(Unary::IntegerAbs, operand.node), Domain::Signed)
            }
            (Unary::Abs, Domain::Whole) | (Unary::Round(_) | Unary::Sign, _) => {
                Self::new(Node::unary(op, operand.real()), Domain::Whole)
            }
            _ => Self::new(Node::unary(op, operand.real()), Domain::Real),
        }
    }

    pub fn binary(op: Binary, left: Self, right: Self) -> Self {
        let domain = left.domain.max(right.domain);
        // Only a fixed power that is not negative is sure to be whole.
        let stays_whole =
            |exact: &Exact| *exact != Exact::Power || right.exact.is_some_and(|power| power >= 0);
        let exact = Exact::like(op).filter(stays_whole);
        if let (Some(exact), Some(a), Some(b)) = (exact, left.exact, right.exact)
            && let Some(value) = exact.checked(a, b)
        {
            return Self::number(Number::Integer(value));
        }
        // Wrapping a larger constant would change any result but a sum or a product.
        let fits = |side: &Self| {
            side.exact
                .is_none_or(|exact| (i64::MIN.into()..=u64::MAX.into()).contains(&exact))
        };
        let in_range = (fits(&left) && fits(&right))
            || matches!(op, Binary::Add | Binary::Subtract | Binary::Multiply);
        match exact.filter(|_| in_range) {
            _ if op == Binary::Modulo && right.exact == Some(1 << 64) && domain != Domain::Real => {
                left.cast(ElementType::U64)
            }
            Some(exact) if domain.is_integer() => Self::exactly(exact, left, right),
            Some(exact) if domain == Domain::Whole => {
                let whole = Self::new(
                    Node::binary(op, left.node.clone(), right.node.clone()),
                    domain,
                );
                Self {
                    as_integer: Some(Box::new(Self::exactly(exact, left, right))),
                    ..whole
                }
            }
            _ if op.compares() && domain.is_integer() && in_range => {
                let order = Self::exactly(Exact::Compare, left, right).node;
                Self::new(Node::binary(op, order, Node::Constant(0.0)), Domain::Whole)
            }
            _ => {
                let whole = op.compares() || op == Binary::FloorDivide;
                Self::new(
                    Node::binary(op, left.real(), right.real()),
                    if whole { Domain::Whole } else { Domain::Real },
                )
            }
        }
    }

    /// A shift takes its sign from the left alone.
    pub fn exactly(op: Exact, left: Self, right: Self) -> Self {
        let (left, right) = (left.integer(), right.integer());
        let shifts = matches!(op, Exact::ShiftLeft | Exact::ShiftRight);
        let domain = if shifts {
            left.domain
        } else {
            left.domain.max(right.domain)
        };
        let natural = domain == Domain::Unsigned
            || (left.natural && (right.natural || shifts) && op != Exact::Subtract);
        let node = Node::binary(
            Binary::Exact(op, [left.natural, right.natural]),
            left.node,
            right.node,
        );
        Self {
            natural,
            ..Self::new(node, domain)
        }
    }

    pub fn choice(condition: Self, then: Self, otherwise: Self) -> Self {
        let (domain, condition) = (then.domain.max(otherwise.domain), condition.real());
        if domain == Domain::Real {
            return Self::new(
                Node::choice(condition, then.real(), otherwise.real()),
                domain,
            );
        }
        let whole = (domain == Domain::Whole)
            .then(|| Node::choice(condition.clone(), then.node.clone(), otherwise.node.clone()));
        let (then, otherwise) = (then.integer(), otherwise.integer());
        let integer = Self::new(
            Node::choice(condition, then.node, otherwise.node),
            then.domain.max(otherwise.domain),
        );
        let integer = Self {
            natural: integer.natural || (then.natural && otherwise.natural),
            ..integer
        };
        match whole {
            Some(node) => Self {
                as_integer: Some(Box::new(integer)),
                ..Self::new(node, domain)
            },
            None => integer,
        }
    }
}
