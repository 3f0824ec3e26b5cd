//! What a group of processes takes of the machine, read from outside it through `/proc`.
//!
//! The kernel's own limits will not do: CUDA fails under one on address space, root ignores the one
//! on processes, and none adds up a group.

mod meter;
mod processes;
mod quota;

pub use meter::Meter;
pub(super) use meter::MeterThread;
pub use processes::LiveProcess;
pub(super) use processes::pids_in;
pub use quota::{ExceededLimit, Quota};
