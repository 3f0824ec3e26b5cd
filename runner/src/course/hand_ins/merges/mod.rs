//! Tells a merge that hands work in from one that only joins two copies of the course's branch.
//!
//! The difference decides marks: after a hand-in, the work arrived with the merge, and after a
//! pull, it keeps the time that it had. Git does not record which branch a commit was made on, so
//! `classifier` weighs the evidence that there is, from the most reliable to the least.

mod classifier;
mod fast_forwards;
mod shape;
mod subject;

pub use classifier::{ClassifiedMerges, MergeClassifier};
pub use fast_forwards::date_fast_forwards;
