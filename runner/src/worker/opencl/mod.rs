//! The runner's side of a worker that runs OpenCL.
//!
//! `environment` shows the worker one driver and its kernels' files. The shim in `glue/opencl/`
//! and Oclgrind both write files in the worker's scratch folder, which `reports` reads after each
//! call. The submission can write those too, so nothing in them is trusted.

mod environment;
mod journal;
mod oclgrind_log;
mod reports;

pub use environment::{OpenClEnvironment, SourceFiles};
pub use journal::{JournalEntry, LaunchCounts};
pub use oclgrind_log::{KernelPosition, OclgrindReport, ReportedAccess};
pub use reports::{OpenClReportReader, OpenClReports};

#[cfg(test)]
pub use oclgrind_log::parse as parse_oclgrind_log;
