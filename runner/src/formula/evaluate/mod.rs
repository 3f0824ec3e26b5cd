//! Carries out the steps of a plan, on all cores. No result depends on the number of threads.
//!
//! `execute` takes the steps in order. Most of the work is in `fill`, which cuts an array into
//! *runs* of consecutive values of one index, and in `evaluator`, which computes one run.

mod buffer;
mod errors;
mod evaluator;
mod execute;
mod fill;
mod matmul;
mod recurrence;
mod run;
mod scatter;
mod sources;

pub use execute::ComputedArrays;
