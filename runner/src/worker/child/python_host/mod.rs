//! Runs a Python interpreter inside this binary, so that its packages can reach the emulator.
//!
//! The emulator shares memory with the code that it serves, so it cannot be another process.
//! `glue/python/runner_emulated/` is the side of this that is written in Python.

mod interpreter;
mod line_finder;
mod linked_runtime;
mod requests;

pub use interpreter::run_python;
