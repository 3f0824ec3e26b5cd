//! Turns the times of calls into a submission's time, and says how far that can be trusted.
//!
//! Everything here is arithmetic on seconds. No clock is read, and no process is started.

mod calibration;
mod ceilings;
mod device_time;
mod drift;
mod interval;
mod rounds;
mod split;
mod stopping;
mod summary;

pub use calibration::{Calibration, KeeperReading, Rehearsal};
pub use ceilings::{Bound, Ceilings, Floor, MOST_SHARE_OF_CEILING};
pub use device_time::{CallTime, Claim, Forgery, MemoryFloors, RoundTimes, SLACK_WITHOUT_KEEPER};
pub use drift::{Turn, can_show_drift, drift_factors};
pub use interval::Interval;
pub use rounds::{CALLS_IN_A_ROUND, Rounds, ranked_time};
pub use split::{Split, TracedSpan};
pub use stopping::StoppingCriterion;
pub use summary::SampleSummary;
