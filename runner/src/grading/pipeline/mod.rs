//! Takes submissions from their sources to their outcomes.
//!
//! [`Pipeline`] joins these stages:
//!
//! | Stage | Files | Its pure policy |
//! |---|---|---|
//! | Build each submission | `prepare` | |
//! | Run the cases, side by side | `screening`, `hidden` | `screening_queue`, `recheck`, `stakes` |
//! | Beside a GPU, run them on the emulator too | `hazard_search` | `hazards` |
//! | Time each benchmark, in turns | `turns`, `drift` | `schedule` |
//! | Find causes, and make the outcome | `conclusion`, `trial`, `sanitize` | `compiler_warnings` |
//!
//! A submission enters as a [`Candidate`], and an [`Examination`] holds its state on the way. A
//! [`Scope`] says which calls are made.

mod candidate;
mod compiler_warnings;
mod conclusion;
mod drift;
mod examination;
mod hazard_search;
mod hazards;
mod hidden;
mod prepare;
mod recheck;
mod sanitize;
mod schedule;
mod scope;
mod screening;
mod screening_queue;
mod semaphore;
mod staff_code;
mod stages;
mod stakes;
mod trial;
mod turns;

pub use candidate::{Candidate, Runnable};
pub use conclusion::use_name_on_disk;
pub use examination::Examination;
pub use hidden::Audience;
pub use prepare::Preparer;
pub use schedule::{RecordedTime, TimeOwner};
pub use scope::Scope;
pub use stages::Pipeline;
pub use turns::TurnListener;
