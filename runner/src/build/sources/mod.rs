//! A snapshot of a submission: its source, and the files of its folder that the source may use.
//!
//! Only the snapshot is hashed and compiled, so stray files neither break a build nor cause one.
//! Ledgers store its hash, so a change to which files it holds regrades those that it touches.

pub(super) mod further;
pub(super) mod includes;
mod kernel_files;
mod missing;
mod origin;
mod program;
mod python_files;
mod python_program;
mod snapshot;
pub(super) mod text;
pub(super) mod windows_names;

#[cfg(test)]
mod tests;

pub use includes::included_files;
pub use origin::Origin;
pub use program::{ProgramFiles, ProgramRequest};
pub use python_program::PythonProgram;
pub use snapshot::{Requirements, Sources};
