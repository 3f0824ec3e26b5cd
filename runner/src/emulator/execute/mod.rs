//! Interprets a decoded kernel.
//!
//! The work nests as a launch does. `grid` starts blocks, `scheduler` runs a block's warps in turn
//! and `barriers` lets them on, and `interpreter` runs one warp's instructions for all its lanes at
//! once. The files beside it each add one family of instructions to `WarpExecutor`. `sample` runs
//! some blocks of a launch that is too large, and `footprint` the addresses of the others.
//! `speculation` shares the blocks of a launch among the cores.
//!
//! The functions that run for each instruction or each access are `#[inline(always)]`. That puts
//! them inside `vectorised`, where the compiler may use the processor's widest instructions.

mod access;
mod async_copies;
mod atomics;
mod barriers;
mod block;
mod calls;
mod collectives;
mod control_taint;
mod cycles;
mod device_runtime;
mod endless;
mod executor;
mod faults;
mod flags;
mod footprint;
mod grid;
mod in_flight;
mod interpreter;
mod journal;
mod launch;
mod loads;
mod matrix;
mod matrix_multiply;
mod pattern;
mod printf;
mod propagation;
mod quick_access;
mod race_reports;
mod reach;
mod registers;
mod sample;
mod scheduler;
mod slice_runner;
mod speculation;
mod start;
mod stores;
mod stray_access;
mod taint;
mod tensor_core;
mod textures;
mod warp;
mod written_bytes;
mod xorwow;

pub use launch::AcceptedLaunch;
pub use reach::Reach;
pub use start::run_grid;
