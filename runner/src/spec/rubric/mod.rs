//! What a task's cases and times earn.
//!
//! `definition` has the rubric, `validate` makes it from a spec's `points`, `speed` evaluates a
//! formula for speed, and `slower` looks for a time at which such a formula rewards being slow.

mod definition;
mod points;
mod slower;
mod speed;
#[cfg(test)]
mod tests;
mod validate;

pub use definition::{Rubric, ScoredBenchmark, ScoredTable};
pub use points::rounded_points;
pub use slower::{PaidTime, RewardForSlowness};
pub use speed::{ComparedTime, ComparedTimes, SpeedFormula, SpeedPoints};
pub use validate::build_rubric;
