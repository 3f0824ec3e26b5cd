//! Runs a built submission, and decides what is wrong with it.
//!
//! Expected values stay in this process. Each job has a type of its own, which borrows the
//! [`Program`] and the task's [`TestData`] for as long as the job takes:
//!
//! | Type | Job |
//! |---|---|
//! | [`CaseRunner`] | Runs the task's cases |
//! | [`Benchmark`] | Makes a timed round, or an emulated sample, at the benchmark size |
//! | [`WithheldRuns`] | Make calls without what the task requires, to see that it does the work |
//! | [`Sampler`] | Repeats one call for `runner bench` |
//! | [`Profiler`] | Runs one call under Nsight Compute |
//! | [`ComputeSanitizer`], [`AddressSanitizer`] | Run cases under a sanitizer |
//!
//! The only state that lasts from one job to the next is the submission's [`Observations`]. Every
//! call whose answer is checked goes through `calls.rs`. What is decided about a call is in pure
//! functions: `emulation/cause.rs`, `watcher/cause.rs`, `rules/compliance.rs` and `duplicates.rs`.

mod arguments;
mod benchmark;
mod calls;
mod cases;
mod duplicates;
mod emulated_case;
mod emulation;
mod fixed_data;
mod inspection;
mod known_part;
mod largest_arrays;
mod observations;
mod opencl;
mod profiler;
mod program;
pub mod reference_time;
mod repetition;
mod round_times;
mod rules;
mod sampler;
mod sanitizers;
mod test_data;
#[cfg(test)]
mod testing;
mod watched_run;
mod watcher;
mod whole_program;
mod withheld_run;

pub use arguments::call_bytes;
pub use benchmark::{Benchmark, config_for_round};
pub use cases::{AfterFailure, CaseReport, CaseRunner};
pub use duplicates::merge_finding;
pub use emulation::{EmulationReport, is_small_enough_to_emulate, obstacle_to_sample};
pub use observations::Observations;
pub use profiler::Profiler;
pub use program::Program;
pub use round_times::TimedRound;
pub use rules::{Contribution, Contributions, Coverage};
pub use sampler::Sampler;
pub use sanitizers::{
    AddressSanitizer, ComputeSanitizer, may_follow_stray_access, sanitized_cases, suspect_case,
};
pub use test_data::{
    CALLS_IN_A_CASE, TestData, TestDataCache, is_easily_held, memory_for, require_memory,
};
pub use whole_program::{ProgramJudgement, judge_program};
pub use withheld_run::WithheldRuns;
