//! Turns the times of calls into a submission's time, and says how far that can be trusted.
//!
//! Everything here is arithmetic on seconds. No clock is read, and no process is started.

mod ceilings;
mod device_time;
mod interval;
mod rounds;
mod split;
mod stopping;
mod summary;

pub use ceilings::{Bound, Ceilings, Floor};
pub use device_time::{DEVICE_SLACK, checked_device_seconds};
pub use interval::Interval;
pub use rounds::{CALLS_IN_A_ROUND, Rounds, ranked_time};
pub use split::{Split, TracedSpan};
pub use stopping::StoppingCriterion;
pub use summary::SampleSummary;
