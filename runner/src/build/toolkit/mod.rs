//! The CUDA toolkit: the machine's own, or else the pinned one, which the runner installs into its
//! cache from NVIDIA's Python wheels.

mod discovery;
mod installation;
mod installer;
mod inventory;
pub(super) mod libraries;
pub(super) mod pinned;
pub(super) mod pip;
mod wheels;

pub use installation::Toolkit;
pub use installer::Installer;
pub use pinned::PINNED_TOOLKIT_VERSION;
