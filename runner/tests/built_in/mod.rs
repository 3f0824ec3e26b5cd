//! The tasks, the instructor's kernels and the sample submissions that come with the runner.
//!
//! These tests take longest. Tests start in the order of their names, so this module's is early.

mod fast_kernels;
pub mod kernels;
mod mistakes;
mod samples;
