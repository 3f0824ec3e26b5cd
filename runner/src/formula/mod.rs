//! Index notation, evaluated on the CPU: reals in f64, and integers exactly.
//!
//! Text is parsed once (`parse`), checked against each case's sizes (`check`, `lower`), split into steps
//! (`plan`, `extract`) and evaluated a run of elements at a time (`evaluate`).

mod buffer;
mod calls;
mod check;
mod cost;
mod evaluate;
mod exponential;
mod extract;
mod fill;
mod functions;
mod integers;
mod lex;
mod lower;
mod node;
mod parse;
mod plan;
mod product;
mod rows;
mod syntax;
#[cfg(test)]
mod tests;
mod typed;

pub use check::{DeclaredArray, Planner, Sizes, constant, whole_number};
pub use node::ArrayId;
pub use parse::{parse_expression, parse_formula};
pub use plan::Plan;
pub use syntax::{Expr, Formula};

// TRANSITIONAL: use DeclaredArray
pub type Declared = DeclaredArray;

/// The most elements that one array may have.
pub const MAX_ELEMENTS: usize = 1 << 36;

/// The number of elements in `shape`, unless it is over the limit.
pub fn element_count(shape: &[usize]) -> Option<usize> {
    // Zeros are left out of the test, so that no stride of an empty array can overflow.
    let bound = shape
        .iter()
        .try_fold(1usize, |count, &extent| count.checked_mul(extent.max(1)))?;
    (bound <= MAX_ELEMENTS).then(|| shape.iter().product())
}
