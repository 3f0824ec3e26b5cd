//! Judges a task's rules, such as "launch a kernel" or "do not use cuBLAS", by what a submission
//! links and what it does.

mod api_use;
mod compliance;
mod contribution;
mod libraries;

pub use api_use::ApiUse;
pub use compliance::{Compliance, Coverage};
pub use contribution::{Contribution, Contributions, has_no_kernel_to_withhold, withholding_for};
