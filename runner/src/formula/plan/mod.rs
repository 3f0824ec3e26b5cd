//! A formula at the sizes of one case, as a list of steps that each fill one array.

mod bounds;
mod cost;
mod extract;
mod interval;
mod linear;
mod node;
mod patterns;
mod product;
mod sorting;
mod steps;

pub use linear::{IndexId, LinearForm};
pub use node::{ArrayAccess, ArrayId, IndexRange, Node, OWN_ARRAY, ReduceNode};
pub use sorting::SortedElement;
pub use steps::{
    ElementRule, MatmulStep, Plan, PlanStep, PlannedArray, ScanDirection, ScatterStep, SortStep,
    Temporary,
};
