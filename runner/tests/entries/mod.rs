//! The shapes that a handout's own function may have, and the code between it and the runner.

mod adapters;
pub mod programs;
mod python;
pub mod setup;
mod several_files;
pub mod signatures;
