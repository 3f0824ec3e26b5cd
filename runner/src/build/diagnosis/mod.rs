//! Reads what a compiler printed and what an object defines, and says what went wrong.
//!
//! Everything here is a pure function, so its tests need no compiler. `recorded.txt` holds sources
//! with the logs that g++ and nvcc gave for them. A failure that only another run of the compiler
//! can explain is the business of `compile::blame`.

pub(super) mod compile_error;
pub(super) mod interruption;
pub(super) mod log;
pub(super) mod lookalikes;
pub(super) mod missing_entry;
pub(super) mod spills;
pub(super) mod standard_headers;
pub(super) mod warnings;

#[cfg(test)]
pub(super) mod tests;
