//! The CUDA runtime and libraries, as far as the C++ shim in `glue/emulator/` leaves them to Rust.
//!
//! The shim is compiled against the toolkit's own headers, and checks the arguments that only those
//! define. It then calls the functions of `table`, with the types of `abi`. The binary exports no
//! CUDA symbol itself, since that would take the place of the real libraries on a GPU.
//!
//! All work for a stream passes through `submit`, which is where graphs capture it.
//! `lifecycle` is what a worker does around each call of the submission.

mod abi;
mod allocation;
mod children;
#[cfg(test)]
mod conformance;
mod copies;
mod driver_entries;
mod graph_entries;
mod graphs;
mod host_access;
mod host_aliases;
mod host_watch;
mod launch;
mod libraries;
mod lifecycle;
mod refusals;
mod registry;
mod reset;
mod signal_context;
mod state;
mod stream_entries;
mod stream_memory;
mod submit;
mod table;
mod tensors;
mod volumes;
mod work;

pub use lifecycle::{
    ArenaArray, EmulatedArena, begin_call, fail_for_want_of, finish_call, finish_program,
    reserve_arena, start,
};
pub use tensors::{
    OperationFate, TensorOperation, accept_host_addresses_of_tensors, add_tensor, begin_operation,
    remove_tensor,
};
