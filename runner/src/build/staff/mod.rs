//! Builds a task's generator, reference or checker.
//!
//! One in C++ or Rust becomes a shared library with one function, `runner_call`, which `glue`
//! writes for its signature. One in Python gets a folder.

mod built;
mod cpp;
mod glue;
mod layout;
mod rust;

pub use built::{BuiltProgram, ProgramBuild};
