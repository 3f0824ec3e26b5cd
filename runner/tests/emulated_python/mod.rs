//! Python on the emulator. The `with_tools` tests have the runner install the real packages.

mod kernels;
mod programs;
mod setup;
mod tensors;
mod without_packages;
