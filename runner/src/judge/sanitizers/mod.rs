//! Runs cases again under a sanitizer: AddressSanitizer for host code, and compute-sanitizer for
//! kernels. Answers are not checked here, since they have been already.

mod address;
mod address_report;
mod compute;
mod compute_report;
mod selection;

pub use address::AddressSanitizer;
pub use compute::ComputeSanitizer;
pub use selection::{may_follow_stray_access, sanitized_cases, suspect_case};
