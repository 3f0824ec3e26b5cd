//! A formula as it was written.

use super::functions::{Binary, Reduction};
use crate::document::Span;

#[derive(Clone, Debug)]
pub struct Formula {
    pub statements: Vec<Statement>,
}

/// `target[indices] = value`
#[derive(Clone, Debug)]
pub struct Statement {
    pub target: Name,
    pub indices: Vec<Index>,
    pub value: Expr,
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
    Number(f64),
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
}

impl Expr {
    pub fn number(value: f64, span: Span) -> Self {
        Self { kind: Kind::Number(value), operands: Vec::new(), depth: 0, span }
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
            _ => &[],
        }
    }

    /// Every bare name in the expression, in order.
    pub fn names(&self) -> Vec<&str> {
        let own = self.as_name().map(|name| name.text.as_str());
        own.into_iter().chain(range_ends(self.bound_indices()).chain(&self.operands).flat_map(Self::names)).collect()
    }
}

impl Formula {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let expressions = self.statements.iter().flat_map(|each| range_ends(&each.indices).chain([&each.value]));
        expressions.flat_map(Expr::names)
    }
}

pub(super) fn range_ends(indices: &[Index]) -> impl Iterator<Item = &Expr> {
    indices.iter().flat_map(|index| index.range.iter().flatten())
}
