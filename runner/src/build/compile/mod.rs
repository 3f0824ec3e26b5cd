//! Compiles a C++ or CUDA submission into a shared library.
//!
//! `library` has the steps. Each runs a `Compiler` in a `BuildDirectory`, under `supervision`. When
//! one fails, `blame` decides between the student and the machine.

mod blame;
mod compiler;
mod cuda;
mod directory;
mod error;
mod library;
mod own_code;
mod setup_errors;
mod shim;
mod supervision;

pub(super) use blame::lacks_header;
pub(super) use compiler::{Compiler, host_version};
pub(super) use cuda::{CudaRuntime, CudaSetup};
pub use error::is_interruption;
pub use library::BuiltLibrary;
pub(super) use library::build_library;
pub(super) use own_code::build_own_library;
