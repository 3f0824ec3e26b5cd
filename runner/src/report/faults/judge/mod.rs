//! The words for what the judge finds, and for what it learns about a fault afterwards.

mod faults;
mod remarks;
mod rules;
mod sanitizers;
mod skips;
#[cfg(test)]
mod tests;

pub(super) use faults::words;
pub(super) use remarks::amend;
pub(super) use skips::skip_reason;
