//! Runs CUDA programs on the CPU, inside a worker. It knows nothing of specs.
//!
//! A submission's host code runs natively. It is linked with the C++ shim in `glue/emulator/` in
//! place of CUDA's libraries, and the shim calls `runtime`. A kernel then takes this way:
//!
//! 1. `fatbin` finds the PTX in the built library, or `module_image` in what Python hands to the
//!    driver, and `ptx` parses it.
//! 2. `program` decodes a kernel at its first launch, with `arithmetic` for what it computes.
//! 3. `execute` interprets it, a warp at a time. Each access is checked by `memory` for its bounds
//!    and for uninitialised bytes, and by `races`.
//! 4. `reporter` sends what was found to the runner, as a [`Notice`].

mod arithmetic;
mod children;
mod device;
mod execute;
mod fatbin;
mod generators;
mod geometry;
mod kernel_output;
mod lanes;
mod launch_limits;
mod memory;
mod module_image;
mod notice;
mod pages;
mod program;
mod ptx;
mod races;
mod reporter;
mod runtime;
mod settings;
mod sites;
mod symbols;
mod textures;
mod trace;
mod traffic;

pub use geometry::LaunchShape;
pub use launch_limits::{KernelAttributes, launch_refusal};
pub use memory::{UNINITIALISED_MARKER, UnknownMarker};
pub use notice::{
    BlockCoverage, CallSummary, FeaturesUsed, LaunchProgress, LocatedFault, Notice,
    STEPS_BETWEEN_HEARTBEATS,
};
pub use runtime::{
    ArenaArray, EmulatedArena, OperationFate, TensorOperation, accept_host_addresses_of_tensors,
    add_tensor, begin_call, begin_operation, fail_for_want_of, finish_call, finish_program,
    remove_tensor, reserve_arena, start,
};
pub use settings::{EmulatorSettings, Leniency, Withheld};
pub use symbols::source_name;
pub use trace::{find_script_lines_with, remember_library};
