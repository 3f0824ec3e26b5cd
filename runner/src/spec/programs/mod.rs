//! Programs of the staff's: a generator of inputs, a reference and a checker.
//!
//! Each is one function in Rust, C++ or Python. `signature` reads its signature, `bindings` gives
//! each parameter its meaning by its name, and `sources` finds the files that it needs.

mod bindings;
mod program;
mod rust_signature;
mod signature;
mod sources;
mod validate;

pub use program::{
    Meaning, Passing, ProgramLanguage, ProgramParameter, ProgramRole, StaffProgram, StaffPrograms,
};
pub use validate::build_programs;
