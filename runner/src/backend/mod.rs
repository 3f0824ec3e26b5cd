//! Where a submission runs: the CPU, a GPU, the emulator or Oclgrind.
//!
//! To add a backend, give [`Backend`] a variant and answer its questions, and let
//! [`BackendSelector`] choose it. `worker::setup` then says how a worker is made ready for it. All
//! other code asks the questions, and does not match on the variants.

mod capabilities;
mod oclgrind;
mod selector;

pub use capabilities::{Backend, CudaTarget};
pub use oclgrind::OclgrindSettings;
pub use selector::{BackendSelector, DeviceChoice};
