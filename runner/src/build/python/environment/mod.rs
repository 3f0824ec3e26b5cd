//! The runner's own Python, which it installs into its cache with the packages that submissions
//! turn out to need.
//!
//! Python, NumPy and PyTorch's CPU build come from conda-forge. So the pins hold whichever Python
//! the machine has, and a machine with no GPU is spared the gigabytes of PyTorch's CUDA build. All
//! else comes from PyPI.

mod conda;
mod installer;
pub(in crate::build) mod layout;
mod pins;
mod plan;
mod pycuda;
mod setup;
mod wheels;

pub use installer::{bytes_to_download, ensure_interpreter, installed_interpreter};
pub use plan::{TorchBuild, can_install};
