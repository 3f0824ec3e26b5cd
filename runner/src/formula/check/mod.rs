//! Checks a parsed formula at the sizes of one case, and turns it into a plan.
//!
//! `planner` takes the statements one by one, and `lower` their expressions. On the way, `symbols`
//! resolves names, `extents` finds the range of each index, and `typed` decides which values are
//! integers.

mod constants;
mod extents;
mod functions;
mod lower;
mod planner;
mod symbols;
mod typed;

pub use constants::{evaluate_constant, evaluate_size, evaluate_with_variables};
pub use planner::Planner;
