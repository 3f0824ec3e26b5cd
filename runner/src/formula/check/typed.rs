//! Decides which values are integers, and converts them where they meet floating-point values.

use crate::array::{ElementType, Number};
use crate::formula::ops::{BinaryOp, IntegerOp, ReduceOp, Signedness, UnaryOp};
use crate::formula::plan::Node;

/// The kind of arithmetic that a value is computed in. Where two meet, the later one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Domain {
    /// Indices, sizes and the like. They are floating-point lanes that are known to be whole
    /// numbers, so they may join integers.
    Whole,
    /// Integers in 64 bits.
    Signed,
    /// Integers in 64 bits, among which is a `u64` or a constant from 2^63 up.
    Unsigned,
    Float,
}

impl Domain {
    /// The domain of an element of this type.
    pub fn of(element: ElementType) -> Self {
        match element {
            ElementType::U64 => Self::Unsigned,
            _ if element.is_integer() => Self::Signed,
            _ => Self::Float,
        }
    }

    /// The element type that stores its values without loss.
    pub fn element(self) -> ElementType {
        match self {
            Self::Signed => ElementType::I64,
            Self::Unsigned => ElementType::U64,
            Self::Whole | Self::Float => ElementType::F64,
        }
    }

    /// Whether its lanes hold the bits of integers.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Signed | Self::Unsigned)
    }

    /// The form of the floating-point reduction `op` for terms of this domain.
    pub fn reduction(self, op: ReduceOp) -> ReduceOp {
        let signedness = match self {
            Self::Signed => Signedness::Signed,
            Self::Unsigned => Signedness::Unsigned,
            Self::Whole | Self::Float => return op,
        };
        match op.combiner().on_integers() {
            Some(op) => ReduceOp::Integer { op, signedness },
            None => op,
        }
    }
}

/// A node, and what is known of its values before they are computed.
#[derive(Clone, Debug)]
pub struct Typed {
    node: Node,
    pub domain: Domain,
    /// The value of a whole constant, which may be too large for `f64` to hold exactly.
    whole_constant: Option<i128>,
    /// The same whole value computed in integer arithmetic, for where it joins integers.
    integer_form: Option<Box<Self>>,
    /// Whether it is never negative, so that all 64 bits of an integer count. The product of two
    /// `u32` needs them.
    is_non_negative: bool,
    /// The integer type that it was read or cast as.
    pub stored_type: Option<ElementType>,
}

/// Constructors and conversions.
impl Typed {
    pub fn new(node: Node, domain: Domain) -> Self {
        Self {
            node,
            domain,
            whole_constant: None,
            integer_form: None,
            is_non_negative: domain == Domain::Unsigned,
            stored_type: None,
        }
    }

    /// A floating-point constant.
    pub fn float(value: f64) -> Self {
        Self::new(Node::Float(value), Domain::Float)
    }

    /// A whole constant.
    pub fn whole(value: i128) -> Self {
        Self {
            whole_constant: Some(value),
            is_non_negative: value >= 0,
            ..Self::new(Node::Float(value as f64), Domain::Whole)
        }
    }

    /// The same value, which is known to have been stored in the type `element`.
    pub fn stored_as(mut self, element: ElementType) -> Self {
        if element.is_integer() {
            self.stored_type = Some(element);
            self.is_non_negative = *element.integer_range().start() == 0;
        }
        self
    }

    /// The value that storing this one in the type `element` gives.
    pub fn cast(self, element: ElementType) -> Self {
        let domain = Domain::of(element);
        let node = Node::unary(UnaryOp::Store(element), self.into_node(domain));
        Self::new(node, domain).stored_as(element)
    }

    /// The value, if it is a constant.
    pub fn as_number(&self) -> Option<Number> {
        if let Some(value) = self.whole_constant {
            return Some(Number::Integer(value));
        }
        match self.node {
            Node::Float(value) => Some(Number::Float(value)),
            Node::Integer(lane) => Some(self.integer_type().number(lane)),
            _ => None,
        }
    }

    /// The node that gives this value in the lanes of `domain`.
    pub fn into_node(self, domain: Domain) -> Node {
        if domain.is_integer() {
            self.into_integer().node
        } else {
            self.into_float()
        }
    }

    /// The node that gives this value in floating-point lanes.
    pub fn into_float(self) -> Node {
        if self.domain.is_integer() {
            Node::unary(UnaryOp::ToFloat(self.integer_type()), self.node)
        } else {
            self.node
        }
    }

    /// The same value as an integer. A floating-point value is cut towards zero.
    fn into_integer(self) -> Self {
        if let Some(value) = self.whole_constant {
            return Self::integer_constant(value);
        }
        if let Some(integer_form) = self.integer_form {
            return *integer_form;
        }
        if self.domain.is_integer() {
            return self;
        }
        Self::new(Node::unary(UnaryOp::ToInteger, self.node), Domain::Signed)
    }

    /// `value` wrapped to 64 bits.
    fn integer_constant(value: i128) -> Self {
        let domain = if value > i64::MAX.into() {
            Domain::Unsigned
        } else {
            Domain::Signed
        };
        let lane = ElementType::I64.lane(Number::Integer(value));
        Self {
            is_non_negative: value >= 0,
            ..Self::new(Node::Integer(lane), domain)
        }
    }

    /// The whole value that `node` gives in floating-point arithmetic, and `integer_form` exactly.
    fn whole_in_both_forms(node: Node, integer_form: Self) -> Self {
        Self {
            integer_form: Some(Box::new(integer_form)),
            ..Self::new(node, Domain::Whole)
        }
    }

    /// How the bits of an integer value are read.
    fn signedness(&self) -> Signedness {
        if self.is_non_negative {
            Signedness::Unsigned
        } else {
            Signedness::Signed
        }
    }

    /// The type that the bits of an integer value are read as.
    fn integer_type(&self) -> ElementType {
        match self.signedness() {
            Signedness::Signed => ElementType::I64,
            Signedness::Unsigned => ElementType::U64,
        }
    }

    /// Whether it is a constant that neither `i64` nor `u64` holds.
    fn exceeds_64_bits(&self) -> bool {
        let held = i128::from(i64::MIN)..=i128::from(u64::MAX);
        self.whole_constant
            .is_some_and(|value| !held.contains(&value))
    }
}

/// Operations. Each chooses its arithmetic by the domains of its operands.
impl Typed {
    pub fn unary(op: UnaryOp, operand: Self) -> Self {
        match (op, operand.domain) {
            (UnaryOp::Negate, Domain::Whole | Domain::Signed | Domain::Unsigned) => {
                Self::binary(BinaryOp::Subtract, Self::whole(0), operand)
            }
            (UnaryOp::Abs, _) if operand.is_non_negative => operand,
            (UnaryOp::Abs, Domain::Signed) => {
                let node = Node::unary(UnaryOp::IntegerAbs, operand.node);
                Self::new(node, Domain::Signed)
            }
            (UnaryOp::Round(_), Domain::Signed | Domain::Unsigned) => operand,
            (UnaryOp::Abs, Domain::Whole) | (UnaryOp::Round(_) | UnaryOp::Sign, _) => {
                Self::new(Node::unary(op, operand.into_float()), Domain::Whole)
            }
            _ => Self::new(Node::unary(op, operand.into_float()), Domain::Float),
        }
    }

    pub fn binary(op: BinaryOp, left: Self, right: Self) -> Self {
        let domain = left.domain.max(right.domain);
        if domain == Domain::Float {
            return Self::float_binary(op, left, right);
        }

        let integer_op = exact_counterpart(op, &right);
        if let Some(integer_op) = integer_op
            && let Some(a) = left.whole_constant
            && let Some(b) = right.whole_constant
            && let Some(value) = integer_op.checked(a, b)
        {
            return Self::whole(value);
        }
        if op == BinaryOp::Modulo && right.whole_constant == Some(1 << 64) {
            return left.cast(ElementType::U64);
        }

        // Wrapping a larger constant would change any result but a sum or a product.
        let survives_wrapping =
            matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply);
        if (left.exceeds_64_bits() || right.exceeds_64_bits()) && !survives_wrapping {
            return Self::float_binary(op, left, right);
        }

        match integer_op {
            Some(integer_op) if domain.is_integer() => {
                Self::integer_binary(integer_op, left, right)
            }
            Some(integer_op) => {
                let node = Node::binary(op, left.node.clone(), right.node.clone());
                Self::whole_in_both_forms(node, Self::integer_binary(integer_op, left, right))
            }
            None if op.is_comparison() && domain.is_integer() => {
                let ordering = Self::integer_binary(IntegerOp::Compare, left, right).node;
                Self::new(Node::binary(op, ordering, Node::Float(0.0)), Domain::Whole)
            }
            None => Self::float_binary(op, left, right),
        }
    }

    fn float_binary(op: BinaryOp, left: Self, right: Self) -> Self {
        let node = Node::binary(op, left.into_float(), right.into_float());
        if op.is_comparison() || op == BinaryOp::FloorDivide {
            Self::new(node, Domain::Whole)
        } else {
            Self::new(node, Domain::Float)
        }
    }

    /// Converts both operands to integers, and applies `op`.
    pub fn integer_binary(op: IntegerOp, left: Self, right: Self) -> Self {
        let left = left.into_integer();
        let right = right.into_integer();

        // A shift takes its sign from the left operand alone.
        let is_shift = matches!(op, IntegerOp::ShiftLeft | IntegerOp::ShiftRight);
        let domain = if is_shift {
            left.domain
        } else {
            left.domain.max(right.domain)
        };
        let stays_non_negative = match op {
            IntegerOp::Subtract => false,
            _ if is_shift => left.is_non_negative,
            _ => left.is_non_negative && right.is_non_negative,
        };

        let op = BinaryOp::Integer {
            op,
            left: left.signedness(),
            right: right.signedness(),
        };
        let mut result = Self::new(Node::binary(op, left.node, right.node), domain);
        result.is_non_negative |= stays_non_negative;
        result
    }

    /// `condition ? then : otherwise`
    pub fn conditional(condition: Self, then: Self, otherwise: Self) -> Self {
        let condition = condition.into_float();
        match then.domain.max(otherwise.domain) {
            Domain::Float => {
                let node = Node::conditional(condition, then.into_float(), otherwise.into_float());
                Self::new(node, Domain::Float)
            }
            Domain::Signed | Domain::Unsigned => {
                Self::integer_conditional(condition, then, otherwise)
            }
            Domain::Whole => {
                let node =
                    Node::conditional(condition.clone(), then.node.clone(), otherwise.node.clone());
                let integer_form = Self::integer_conditional(condition, then, otherwise);
                Self::whole_in_both_forms(node, integer_form)
            }
        }
    }

    fn integer_conditional(condition: Node, then: Self, otherwise: Self) -> Self {
        let then = then.into_integer();
        let otherwise = otherwise.into_integer();

        let node = Node::conditional(condition, then.node, otherwise.node);
        let mut result = Self::new(node, then.domain.max(otherwise.domain));
        result.is_non_negative |= then.is_non_negative && otherwise.is_non_negative;
        result
    }
}

/// The operation on integers that gives what `op` does with this right operand, if there is one.
fn exact_counterpart(op: BinaryOp, right: &Typed) -> Option<IntegerOp> {
    // Only a fixed power that is not negative is sure to be whole.
    if op == BinaryOp::Power && !matches!(right.whole_constant, Some(0..)) {
        return None;
    }
    op.on_integers()
}
