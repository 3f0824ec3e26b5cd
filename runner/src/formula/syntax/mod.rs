//! From the text of a formula to its syntax tree.

mod lexer;
mod operators;
mod parser;
mod tree;

pub use parser::{parse_expression, parse_formula};
pub use tree::{Expr, ExprKind, Formula, FormulaStatement, Identifier, IndexDeclaration, LeftSide};
