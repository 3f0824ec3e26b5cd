//! Workers: the child processes that run submissions, and the runner's side of them.
//!
//! A [`WorkerConfig`] says what to run and on which backend. A [`PrespawnedWorker`] is a process
//! that has loaded nothing yet, and a [`Worker`] is one that has loaded its submission and can be
//! called. The two sides talk in the messages of `protocol`. Everything in [`child`] runs in the
//! worker's process, and everything else here runs in the runner's.
//!
//! A worker is stopped except while it prepares buffers or is on the clock. The runner writes
//! inputs and reads outputs from outside, so the submission sees no input early and can finish no
//! output late.

pub mod arena;
mod call;
pub mod child;
mod config;
#[cfg(test)]
mod conformance;
mod connection;
mod deadline;
mod failure;
mod handle;
mod keeper_clock;
mod late_spots;
mod library_use;
mod load_failure;
mod memory;
mod opencl;
mod placement;
mod pool;
mod prespawned;
mod process;
mod programs;
mod protocol;
mod reply_line;
mod setup;
mod spot_check;
mod startup;
mod time_limits;
mod whole_program;
mod withholding;

pub use call::{Call, Content, FinishedCall, Slot, TimedCall};
pub use config::{Code, Instrumentation, Tool, WorkerConfig, WorkerLimits};
pub use failure::WorkerResult;
pub use handle::Worker;
pub use library_use::LibraryUse;
pub use memory::{CHUNK_BYTES, InputBytes, WorkerMemory};
#[cfg(test)]
pub use opencl::parse_oclgrind_log;
pub use opencl::{
    JournalEntry, KernelPosition, LaunchCounts, OclgrindReport, OpenClEnvironment, OpenClReports,
    ReportedAccess, SourceFiles,
};
pub use pool::WorkerPool;
pub use prespawned::PrespawnedWorker;
pub use programs::{HostPool, PROGRAM_HOST_COMMAND};
pub use protocol::{ApiCall, ArrayLocation, CallParameter, ObservedLaunch, WORKER_COMMAND};
pub use whole_program::{Ending, HeartbeatListener, ProgramKind, ProgramRecord, WholeProgram};
pub use withholding::{WithheldLaunches, Withholding};
