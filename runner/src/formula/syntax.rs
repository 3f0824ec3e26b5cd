//! A formula as it was written.

use super::functions::{Binary, Reduction};
use crate::array::Number;
use crate::document::Span;

#[derive(Clone, Debug)]
pub struct Formula {
    pub statements: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub target: Name,
    pub left: Left,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub enum Left {
    /// `target[indices] = value`
    Define(Vec<Index>),
    /// `target[subscripts] += value`
    Scatter(Vec<Expr>),
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

/// `i`, or `i in start..end`
#[derive(Clone, Debug)]
pub struct Index {
    pub name: Name,
    pub range: Option<[Expr; 2]>,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub(super) kind: Kind,
    pub(super) operands: Vec<Expr>,
    pub(super) depth: usize,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Number(Number),
    Name(Name),
    /// The operands are the subscripts.
    Element(Name),
    Call(Name),
    Binary(Binary),
    Negate,
    Not,
    And,
    Or,
    Choice,
    Reduce(Reduction, Vec<Index>),
    Mean(Vec<Index>),
    /// Where the greatest or least value first is.
    Position(Reduction, Box<Index>),
    /// The operands are the value to sort, and the place to take.
    Sort(Order, Box<Index>),
}

#[derive(Clone, Copy, Debug)]
pub struct Order {
    pub descending: bool,
    /// Gives where each value was, and not the value.
    pub positions: bool,
}

impl Expr {
    pub fn number(value: Number, span: Span) -> Self {
        Self {
            kind: Kind::Number(value),
            operands: Vec::new(),
            depth: 0,
            span,
        }
    }

    pub(super) fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            Kind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The indices that this expression introduces for its operand.
    pub(super) fn bound_indices(&self) -> &[Index] {
        match &self.kind {
            Kind::Reduce(_, indices) | Kind::Mean(indices) => indices,
            Kind::Position(_, index) | Kind::Sort(_, index) => std::slice::from_ref(index),
            _ => &[],
        }
    }

    /// Whether it reads the array `name` with subscripts.
    pub(super) fn reads(&self, name: &str) -> bool {
        matches!(&self.kind, Kind::Element(array) if array.text == name)
            || range_ends(self.bound_indices())
                .chain(&self.operands)
                .any(|operand| operand.reads(name))
    }

    /// The names that stand alone as subscripts, but for the indices of reductions inside.
    pub(super) fn free_subscripts(&self) -> Vec<&Name> {
        let own = self
            .operands
            .iter()
            .filter(|_| matches!(self.kind, Kind::Element(_)))
            .filter_map(Self::as_name);
        let all = own.chain(self.operands.iter().flat_map(Self::free_subscripts));
        all.filter(|name| {
            !self
                .bound_indices()
                .iter()
                .any(|index| index.name.text == name.text)
        })
        .collect()
    }

    /// Every bare name in the expression, in order.
    pub fn names(&self) -> Vec<&str> {
        let own = self.as_name().map(|name| name.text.as_str());
        own.into_iter()
            .chain(
                range_ends(self.bound_indices())
                    .chain(&self.operands)
                    .flat_map(Self::names),
            )
            .collect()
    }
}

impl Formula {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let expressions = self.statements.iter().flat_map(|each| {
            let left: Vec<_> = match &each.left {
                Left::Define(indices) => range_ends(indices).collect(),
                Left::Scatter(subscripts) => subscripts.iter().collect(),
            };
            left.into_iter().chain([&each.value])
        });
        expressions.flat_map(Expr::names)
    }
}

pub(super) fn range_ends(indices: &[Index]) -> impl Iterator<Item = &Expr> {
    indices
        .iter()
        .flat_map(|index| index.range.iter().flatten())
}
