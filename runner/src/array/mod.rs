//! Flat arrays of numbers, which are stored in their C type and computed with as lanes.
//!
//! A *lane* is an `f64` that holds one element of any type. It holds a floating-point value as
//! itself, and an integer as the bits of an `i64` or `u64`. So the same buffers and loops move both
//! kinds, and no integer is rounded.

mod element;
mod matrix;
mod number;
mod simd;
mod storage;

pub use element::ElementType;
pub use matrix::{multiply_integer_matrices, multiply_matrices};
pub use number::{Number, integer_lane, lane_integer};
pub use simd::{has_fma, vectorised};
pub use storage::{Array, coordinates};
