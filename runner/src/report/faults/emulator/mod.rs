//! The words for what the emulator finds.

mod faults;
mod libraries;
mod names;
mod python;
mod refusals;
#[cfg(test)]
mod tests;

pub use faults::{failed_call, words};
pub use python::help as help_in_python;
