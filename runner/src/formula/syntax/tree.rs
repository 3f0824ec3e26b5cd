//! The syntax tree: a formula as it was written.

use crate::array::Number;
use crate::document::Span;
use crate::formula::ops::{BinaryOp, ReduceOp, SortOp};

/// A parsed formula: statements that each define an array, or add to one.
#[derive(Clone, Debug)]
pub struct Formula {
    pub statements: Vec<FormulaStatement>,
}

/// One line of a formula, such as `y[i] = 2 * x[i]`.
#[derive(Clone, Debug)]
pub struct FormulaStatement {
    /// The array that the statement defines or adds to.
    pub target: Identifier,
    pub left_side: LeftSide,
    pub value: Expr,
}

/// What stands between a statement's target and its value.
#[derive(Clone, Debug)]
pub enum LeftSide {
    /// `target[indices] = value`
    Define { indices: Vec<IndexDeclaration> },
    /// `target[subscripts] += value`
    Scatter { subscripts: Vec<Expr> },
}

/// The name of an array, a size, an index or a function, where it is written.
#[derive(Clone, Debug)]
pub struct Identifier {
    pub text: String,
    pub span: Span,
}

/// Introduces an index: `i`, or `i in start..end`.
#[derive(Clone, Debug)]
pub struct IndexDeclaration {
    pub name: Identifier,
    /// Without a stated range, the index takes one from the arrays that it subscripts.
    pub range: Option<StatedRange>,
}

/// `start..end`, which leaves the end out.
#[derive(Clone, Debug)]
pub struct StatedRange {
    pub start: Expr,
    pub end: Expr,
}

/// A parsed expression.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// How deeply it is nested, which the parser limits.
    pub(super) depth: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Number(Number),
    /// An index, a size, a constant, or an array of one number.
    Name(Identifier),
    /// `array[subscripts]`
    Element {
        array: Identifier,
        subscripts: Vec<Expr>,
    },
    /// `function(arguments)`
    Call {
        function: Identifier,
        arguments: Vec<Expr>,
    },
    /// `-operand`
    Negate(Box<Expr>),
    /// `!operand`
    Not(Box<Expr>),
    /// `left + right`, and the other operators that always compute both sides.
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `left && right`
    And {
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `left || right`
    Or {
        left: Box<Expr>,
        right: Box<Expr>,
    },
    /// `condition ? then : otherwise`
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    /// `sum[indices](term)`, or the same with `prod`, `max` or `min`.
    Reduce {
        op: ReduceOp,
        indices: Vec<IndexDeclaration>,
        term: Box<Expr>,
    },
    /// `mean[indices](term)`
    Mean {
        indices: Vec<IndexDeclaration>,
        term: Box<Expr>,
    },
    /// `argmax[index](term)` or `argmin[index](term)`: where the extreme first is.
    ArgExtreme {
        op: ReduceOp,
        index: Box<IndexDeclaration>,
        term: Box<Expr>,
    },
    /// `sort[index](term)[rank]`, or the same with `topk`, `argsort` or `argtopk`.
    Sort {
        op: SortOp,
        index: Box<IndexDeclaration>,
        term: Box<Expr>,
        rank: Box<Expr>,
    },
}

impl ExprKind {
    /// The expressions directly inside this one, in the order written, but for the ends of ranges.
    /// A reduction's term comes first.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Number(_) | Self::Name(_) => Vec::new(),
            Self::Element { subscripts, .. } => subscripts.iter().collect(),
            Self::Call { arguments, .. } => arguments.iter().collect(),
            Self::Negate(operand) | Self::Not(operand) => vec![operand],
            Self::Binary { left, right, .. }
            | Self::And { left, right }
            | Self::Or { left, right } => vec![left, right],
            Self::Conditional {
                condition,
                then,
                otherwise,
            } => vec![condition, then, otherwise],
            Self::Reduce { term, .. } | Self::Mean { term, .. } | Self::ArgExtreme { term, .. } => {
                vec![term]
            }
            Self::Sort { term, rank, .. } => vec![term, rank],
        }
    }

    /// Every expression directly inside this one: the ends of ranges, and then the operands.
    pub fn children(&self) -> Vec<&Expr> {
        let mut children = range_ends(self.bound_indices());
        children.extend(self.operands());
        children
    }

    /// The indices that this expression introduces for its term.
    pub fn bound_indices(&self) -> &[IndexDeclaration] {
        match self {
            Self::Reduce { indices, .. } | Self::Mean { indices, .. } => indices,
            Self::ArgExtreme { index, .. } | Self::Sort { index, .. } => {
                std::slice::from_ref(index)
            }
            _ => &[],
        }
    }

    /// Whether this expression introduces an index called `name`, which hides any outer one.
    pub fn binds(&self, name: &str) -> bool {
        let indices = self.bound_indices();
        indices.iter().any(|index| index.name.text == name)
    }
}

impl Expr {
    /// The expression that is just this number.
    pub fn number(value: Number, span: Span) -> Self {
        Self {
            kind: ExprKind::Number(value),
            span,
            depth: 0,
        }
    }

    /// The name, if the expression is nothing but one.
    pub fn as_name(&self) -> Option<&Identifier> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Every name in the expression that has no subscripts or arguments, in order.
    pub fn names(&self) -> Vec<&str> {
        match &self.kind {
            ExprKind::Name(name) => vec![&name.text],
            kind => kind.children().into_iter().flat_map(Self::names).collect(),
        }
    }

    /// Every number that is written in the expression, in order.
    pub fn numbers(&self) -> Vec<f64> {
        match &self.kind {
            ExprKind::Number(number) => vec![number.to_f64()],
            kind => kind
                .children()
                .into_iter()
                .flat_map(Self::numbers)
                .collect(),
        }
    }

    /// Whether the expression subscripts the array called `name`.
    pub fn reads(&self, name: &str) -> bool {
        if let ExprKind::Element { array, .. } = &self.kind
            && array.text == name
        {
            return true;
        }
        self.kind.children().iter().any(|child| child.reads(name))
    }

    /// The names that stand alone as subscripts, but for the indices of reductions inside.
    pub fn free_subscripts(&self) -> Vec<&Identifier> {
        let mut names = Vec::new();
        if let ExprKind::Element { subscripts, .. } = &self.kind {
            names.extend(subscripts.iter().filter_map(Self::as_name));
        }
        for operand in self.kind.operands() {
            names.extend(operand.free_subscripts());
        }
        names.retain(|name| !self.kind.binds(&name.text));
        names
    }
}

impl Formula {
    /// Every name that the formula reads with no subscripts or arguments, in order.
    pub fn names(&self) -> Vec<&str> {
        let mut expressions = Vec::new();
        for statement in &self.statements {
            match &statement.left_side {
                LeftSide::Define { indices } => expressions.extend(range_ends(indices)),
                LeftSide::Scatter { subscripts } => expressions.extend(subscripts),
            }
            expressions.push(&statement.value);
        }
        expressions.into_iter().flat_map(Expr::names).collect()
    }
}

fn range_ends(indices: &[IndexDeclaration]) -> Vec<&Expr> {
    let ranges = indices.iter().filter_map(|index| index.range.as_ref());
    ranges
        .flat_map(|range| [&range.start, &range.end])
        .collect()
}
