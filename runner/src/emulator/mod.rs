//! Runs CUDA programs on the CPU, inside a worker. It knows nothing of specs.
//!
//! A submission's host code runs natively. It is linked with the C++ shim in `glue/emulator/` in
//! place of CUDA's libraries, and the shim calls `runtime`. A kernel then takes this way:
//!
//! 1. `fatbin` finds the PTX in the built library, and `ptx` parses it.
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
    ArenaArray, EmulatedArena, begin_call, finish_call, finish_program, reserve_arena, start,
};
pub use settings::{EmulatorSettings, Leniency, Withheld};
pub use symbols::source_name;
pub use trace::remember_library;
