//! What judging a submission finds: typed faults, findings, a result for each case, and the outcome
//! that holds them.

mod case;
mod emulation;
pub mod faults;
mod finding;
mod hazards;
mod summary;
mod transcript;

pub use crate::verdict::{Kind, Severity, Verdict};
pub use case::{BenchmarkTimes, CaseResult, verdict_of_table};
pub use emulation::{Accesses, Emulation, Explanation, KernelUsage, MemorySpace, Sampled, Skipped};
pub use finding::{Finding, Halt};
pub use hazards::{HazardCheck, HazardPolicy};
pub use summary::{Device, Outcome};
pub use transcript::{MOST_PRINTED_BYTES, PrintedText, Transcript};
