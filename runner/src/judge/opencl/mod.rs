//! Judges the calls of an OpenCL submission by what its shim and Oclgrind told during them.
//!
//! `evidence` turns those reports into findings at the student's lines, and `cause` decides which
//! of them matter.

mod cause;
mod evidence;
mod kernel_lines;

pub use cause::{OpenClCircumstances, conclude};
pub use evidence::OpenClEvidence;
