//! Tests that hold the C++ and the Python in `glue/` to the Rust types that they must agree with.
//!
//! Each runs the real glue against the real Rust side, with mocks in place of NVIDIA's libraries.
//! They need `g++` and `python3`, and no GPU, toolkit or Python package.

mod call_glue;
mod compile;
pub mod layout;
mod python_worker;
mod watchers;
