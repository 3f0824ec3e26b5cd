//! The language in which a spec states its reference: index notation, evaluated on the CPU.
//! Floating-point values are computed in `f64`, and integers exactly in 64 bits.
//!
//! A formula passes through these modules in turn:
//!
//! 1. `syntax` parses its text, once for a spec.
//! 2. `check` resolves its names and types at the sizes of one case, and builds a [`Plan`].
//! 3. `plan` holds that list of steps. It gives matrix multiplications, scans and repeated
//!    reductions steps of their own, and estimates how long they all take.
//! 4. `evaluate` carries the steps out on one set of inputs, on all cores.
//!
//! `ops` has the arithmetic that they all share. Nothing here knows of specs or of CUDA.

mod check;
mod evaluate;
mod ops;
mod plan;
mod scalar;
mod shape;
mod syntax;
#[cfg(test)]
mod tests;

pub use check::{Planner, evaluate_constant, evaluate_size};
pub use evaluate::ComputedArrays;
pub use plan::{ArrayId, Plan, PlannedArray};
pub use scalar::ScalarFormula;
pub use shape::{DeclaredArray, Sizes, element_count};
pub use syntax::{Expr, Formula, parse_expression, parse_formula};
