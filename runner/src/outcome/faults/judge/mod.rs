//! What the judge finds in how a submission behaves, beside its answers.

mod fault;
mod remark;
mod rules;
mod sanitizers;
mod skip;

pub use fault::{JudgeFault, RefusedCall, SanitizerFailure};
pub use remark::{JudgeRemark, OversizedLaunch};
pub use rules::{Absence, RuleFault};
pub use sanitizers::{HostAccess, HostRegion, SanitizerEntry, SanitizerProblem, SanitizerTool};
pub use skip::SkipReason;
