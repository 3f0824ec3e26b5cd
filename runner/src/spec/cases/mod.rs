//! A task's cases: the sizes, inputs, launch and reference of each call that is checked.
//!
//! A `table` of the spec lists choices of sizes and types. For each combination, the `template`,
//! which holds what all cases share, makes one `case`.

mod case;
mod distribution;
mod hidden;
mod inputs;
mod launch;
mod outputs;
mod sizes;
mod table;
mod template;
mod tolerance;
mod validate;

pub use case::{Case, CaseRole, Workload};
pub use distribution::Distribution;
pub use hidden::{conceal_error_in_spec, hidden_label, is_hidden_label};
pub use inputs::{CaseInput, Derivation, InputValues};
pub use launch::{KernelLaunch, LaunchGeometry};
pub use outputs::{CaseOutput, Expectation};
pub use table::{BENCHMARK, CaseTable, MAX_CASES};
pub use template::{CaseTemplate, SpecParts};
pub use tolerance::Comparison;
pub use validate::{TaskCases, build_cases};
