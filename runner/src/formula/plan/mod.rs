//! A formula at the sizes of one case, as a list of steps that each fill one array.

mod bounds;
mod cost;
mod extract;
mod linear;
mod node;
mod patterns;
mod steps;

pub use linear::{IndexId, LinearForm};
pub use node::{ArrayAccess, ArrayId, IndexRange, Node, OWN_ARRAY, ReduceNode};
pub use steps::{ElementRule, MatmulStep, Plan, PlanStep, ScanDirection, ScatterStep};
