//! The arithmetic itself, over slices, written so that the compiler vectorises it.

use super::exponential::{exp, tanh};
use super::integers::Exact;
use crate::array::{ElementType, Number, has_fma, integer_lane, lane_integer, vectorised};

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Negate,
    Abs,
    Square,
    Cube,
    Sqrt,
    Exp,
    Tanh,
    Sign,
    Round(fn(f64) -> f64),
    ToInteger,
    ToReal(ElementType),
    /// Wraps or rounds, as storing in this type would.
    Store(ElementType),
    IntegerAbs,
    Popcount,
    /// Too rare in references to be worth vectorising.
    Other(fn(f64) -> f64),
}

pub const UNARY_FUNCTIONS: [(&str, Unary); 28] = [
    ("abs", Unary::Abs),
    ("sqrt", Unary::Sqrt),
    ("exp", Unary::Exp),
    ("tanh", Unary::Tanh),
    ("rsqrt", Unary::Other(|x| x.sqrt().recip())),
    ("cbrt", Unary::Other(f64::cbrt)),
    ("exp2", Unary::Other(f64::exp2)),
    ("expm1", Unary::Other(f64::exp_m1)),
    ("log", Unary::Other(f64::ln)),
    ("log2", Unary::Other(f64::log2)),
    ("log10", Unary::Other(f64::log10)),
    ("log1p", Unary::Other(f64::ln_1p)),
    ("sin", Unary::Other(f64::sin)),
    ("cos", Unary::Other(f64::cos)),
    ("tan", Unary::Other(f64::tan)),
    ("asin", Unary::Other(f64::asin)),
    ("acos", Unary::Other(f64::acos)),
    ("atan", Unary::Other(f64::atan)),
    ("sinh", Unary::Other(f64::sinh)),
    ("cosh", Unary::Other(f64::cosh)),
    ("erf", Unary::Other(libm::erf)),
    ("erfc", Unary::Other(libm::erfc)),
    ("sigmoid", Unary::Other(|x| 1.0 / (1.0 + (-x).exp()))),
    ("floor", Unary::Round(f64::floor)),
    ("ceil", Unary::Round(f64::ceil)),
    ("round", Unary::Round(f64::round)),
    ("trunc", Unary::Round(f64::trunc)),
    ("sign", Unary::Sign),
];

pub const BINARY_FUNCTIONS: [(&str, Binary); 5] = [
    ("min", Binary::Min),
    ("max", Binary::Max),
    ("pow", Binary::Power),
    ("atan2", Binary::Atan2),
    ("hypot", Binary::Hypot),
];

/// A plain loop: closures handed to iterator adaptors are not always inlined, and then lose the
/// vector instructions.
macro_rules! map {
    ($values:ident, |$x:ident| $result:expr) => {
        vectorised(
            #[inline(always)]
            || {
                for value in $values {
                    let $x = *value;
                    *value = $result;
                }
            },
        )
    };
}

impl Unary {
    pub fn apply(self, values: &mut [f64]) {
        match self {
            Self::Negate => map!(values, |x| -x),
            Self::Abs => map!(values, |x| x.abs()),
            Self::Square => map!(values, |x| x * x),
            Self::Cube => map!(values, |x| x * x * x),
            Self::Sqrt => map!(values, |x| x.sqrt()),
            Self::Exp => exp(values),
            Self::Tanh => tanh(values),
            Self::Sign => map!(values, |x| if x == 0.0 { 0.0 } else { x.signum() }),
            Self::ToInteger => map!(values, |x| ElementType::I64.lane(Number::Float(x))),
            Self::ToReal(ElementType::U64) => map!(values, |x| x.to_bits() as f64),
            Self::ToReal(_) => map!(values, |x| lane_integer(x) as f64),
            Self::Store(element) => map!(values, |x| element.stored(x)),
            Self::IntegerAbs => map!(values, |x| integer_lane(lane_integer(x).wrapping_abs())),
            Self::Popcount => map!(values, |x| x.to_bits().count_ones().into()),
            Self::Other(function) | Self::Round(function) => map!(values, |x| function(x)),
        }
    }

    pub fn gives_integers(self) -> bool {
        matches!(self, Self::ToInteger | Self::IntegerAbs)
            || matches!(self, Self::Store(to) if to.is_integer())
    }

    pub fn of(self, value: f64) -> f64 {
        let mut values = [value];
        self.apply(&mut values);
        values[0]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    Min,
    Max,
    Atan2,
    Hypot,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// On integers, each side read as unsigned if true.
    Exact(Exact, [bool; 2]),
}

/// The result overwrites the mutable side.
pub enum Operands<'a> {
    Both(&'a mut [f64], &'a [f64]),
    Left(&'a mut [f64], f64),
    Right(f64, &'a mut [f64]),
    /// Each value on the right, with the result before it on the left.
    Running(&'a mut [f64]),
}

impl Operands<'_> {
    #[inline(always)]
    pub fn combine(self, op: impl Fn(f64, f64) -> f64) {
        match self {
            Self::Left(left, right) => map!(left, |left| op(left, right)),
            Self::Right(left, right) => map!(right, |right| op(left, right)),
            Self::Running(values) => {
                (1..values.len()).for_each(|at| values[at] = op(values[at - 1], values[at]))
            }
            Self::Both(left, right) => vectorised(
                #[inline(always)]
                || {
                    for (left, &right) in left.iter_mut().zip(right) {
                        *left = op(*left, right);
                    }
                },
            ),
        }
    }
}

impl Binary {
    pub fn apply(self, operands: Operands) {
        match self {
            Self::Add => operands.combine(|a, b| a + b),
            Self::Subtract => operands.combine(|a, b| a - b),
            Self::Multiply => operands.combine(|a, b| a * b),
            Self::Divide => match operands {
                Operands::Left(values, divisor)
                    if has_fma() && moderate(&[divisor]) && moderate(values) =>
                {
                    // The correction makes this the very quotient that `/` gives, in a quarter of the time.
                    let reciprocal = divisor.recip();
                    map!(values, |x| (x * reciprocal)
                        .mul_add(-divisor, x)
                        .mul_add(reciprocal, x * reciprocal));
                }
                _ => operands.combine(|a, b| a / b),
            },
            Self::FloorDivide => operands.combine(|a, b| ((a - modulo(a, b)) / b).round()),
            Self::Modulo => operands.combine(modulo),
            Self::Power => operands.combine(f64::powf),
            Self::Min => operands.combine(min),
            Self::Max => operands.combine(max),
            Self::Atan2 => operands.combine(f64::atan2),
            Self::Hypot => operands.combine(f64::hypot),
            Self::Equal => operands.combine(|a, b| (a == b).into()),
            Self::NotEqual => operands.combine(|a, b| (a != b).into()),
            Self::Less => operands.combine(|a, b| (a < b).into()),
            Self::LessOrEqual => operands.combine(|a, b| (a <= b).into()),
            Self::Greater => operands.combine(|a, b| (a > b).into()),
            Self::GreaterOrEqual => operands.combine(|a, b| (a >= b).into()),
            Self::Exact(op, unsigned) => op.apply(unsigned, operands),
        }
    }

    pub fn of(self, left: f64, right: f64) -> f64 {
        let mut values = [left];
        self.apply(Operands::Left(&mut values, right));
        values[0]
    }

    pub fn compares(self) -> bool {
        use Binary::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        matches!(
            self,
            Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Product,
    Max,
    Min,
    /// The same on integers; unsigned ones if true.
    Exact(Exact, bool),
}

impl Reduction {
    pub fn identity(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Max => f64::NEG_INFINITY,
            Self::Min => f64::INFINITY,
            Self::Product => 1.0,
            Self::Exact(op, unsigned) => integer_lane(match (op, unsigned) {
                (Exact::Multiply, _) => 1,
                (Exact::Max, false) => i64::MIN,
                (Exact::Min, false) => i64::MAX,
                (Exact::Min, true) => -1,
                _ => 0,
            }),
        }
    }

    /// The type that loses nothing of its lanes.
    pub fn element(self) -> ElementType {
        if matches!(self, Self::Exact(..)) {
            ElementType::I64
        } else {
            ElementType::F64
        }
    }

    pub fn step(self) -> Binary {
        match self {
            Self::Sum => Binary::Add,
            Self::Max => Binary::Max,
            Self::Min => Binary::Min,
            Self::Product => Binary::Multiply,
            Self::Exact(op, unsigned) => Binary::Exact(op, [unsigned; 2]),
        }
    }

    /// Folds the halves onto each other, which vectorises and keeps a sum's rounding error small.
    pub fn fold(self, mut values: &mut [f64]) -> f64 {
        while values.len() > 1 {
            let (kept, folded) = values.split_at_mut(values.len().div_ceil(2));
            self.step().apply(Operands::Both(kept, folded));
            values = kept;
        }
        values.first().copied().unwrap_or(self.identity())
    }
}

/// Whether every product and quotient of two such values is far from overflow and underflow.
fn moderate(values: &[f64]) -> bool {
    vectorised(
        #[inline(always)]
        || {
            let mut all = true;
            for value in values {
                all &= (value.abs() > 1e-100) & (value.abs() < 1e100);
            }
            all
        },
    )
}

/// Exact, and of the divisor's sign.
fn modulo(a: f64, b: f64) -> f64 {
    let remainder = a % b;
    if remainder != 0.0 && (remainder < 0.0) != (b < 0.0) {
        remainder + b
    } else {
        remainder
    }
}

/// Unlike `f64::max`, keeps a NaN, so that a faulty reference shows.
#[inline(always)]
fn max(a: f64, b: f64) -> f64 {
    if (a > b) | a.is_nan() { a } else { b }
}

#[inline(always)]
fn min(a: f64, b: f64) -> f64 {
    if (a < b) | a.is_nan() { a } else { b }
}
