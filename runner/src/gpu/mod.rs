//! The real GPU, through the NVIDIA driver.
//!
//! Only child processes load the driver, so one that hangs cannot take the runner with it. The
//! functions that are re-exported here run in the runner, and start such a child. The public
//! modules call the driver, and run in a child; `opencl` also tells the runner its driver's name.

pub mod ceilings;
mod commands;
mod description;
pub mod driver;
pub mod handover;
pub mod mailbox;
pub mod memory;
pub mod opencl;
mod presence;
pub mod sampler;
pub mod spots;
pub mod stopwatch;

pub use commands::{
    CEILINGS_COMMAND, HOLD_COMMAND, PROBE_COMMAND, Probed, absent, ceilings, hold_open, probe,
};
pub use description::{CudaVersion, Gpu};
