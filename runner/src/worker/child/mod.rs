//! The code that runs inside a child process: a worker for a compiled submission, the keeper of a
//! worker's device memory, the host of a program of the staff's, or Python on the emulator.
//!
//! There is no log here. What a child prints counts as the submission's output, so every failure is
//! either sent to the runner as a reply, or shows there as a reply that does not come.

mod c_text;
mod crash_report;
mod device;
pub(super) mod library;
mod main_call;
mod program_host;
mod python_host;
mod server;
pub(super) mod watcher;

pub use program_host::host_program;
pub use python_host::run_python;
pub use server::serve;
