//! Compiles a C++ or CUDA submission into a shared library.
//!
//! `library` has the steps, and `units` compiles the sources for it. Each step runs a `Compiler` in
//! a `BuildDirectory`, under `supervision`. When one fails, `staff_blame` asks whether the staff's
//! code is at fault, and then `blame` decides between the student and the machine.

mod blame;
mod compiler;
mod cuda;
mod directory;
mod error;
mod layout;
mod library;
mod locks;
mod objects;
mod own_code;
mod setup_errors;
pub(super) mod shim;
mod staff_blame;
mod staff_mistakes;
mod supervision;
mod twins;
mod unit;
mod units;

pub(super) use blame::lacks_header;
pub use compiler::architecture_flags;
pub(super) use compiler::{Compiler, host_version};
pub(super) use cuda::{CudaRuntime, CudaSetup};
pub(super) use directory::BuildDirectory;
pub use error::is_interruption;
pub use library::BuiltLibrary;
pub(super) use library::build_library;
pub(super) use own_code::build_own_library;
pub(super) use supervision::run as supervise;
pub use twins::TwinLibraries;
pub(super) use twins::build_twins;
