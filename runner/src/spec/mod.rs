//! From a spec, the TOML file that describes an exercise, to a validated [`Task`].
//!
//! `keys` is the file as it was written, and `schema` describes that for editors. `task` validates
//! it in three main parts: `entries` binds each signature to the spec's arrays and sizes,
//! `programs` does the same for the staff's generator, reference and checker, and `cases`
//! multiplies out the tables of sizes and plans the formulas for each case. `rubric` says what
//! the cases and the times earn.

mod arrays;
mod cases;
mod chosen_sizes;
mod data_files;
mod device;
mod entries;
mod entry_keys;
mod hashes;
mod keys;
mod language;
mod limits;
mod located;
mod names;
mod programs;
mod quantity;
mod rubric;
mod rules;
mod schema;
mod staff_files;
mod stated_type;
mod sweep;
mod task;
#[cfg(test)]
mod tests;

pub use cases::{
    BENCHMARK, Case, CaseInput, CaseOutput, CaseRole, Comparison, Derivation, Distribution,
    Expectation, InputValues, KernelLaunch, LaunchGeometry, Workload, conceal_error_in_spec,
    is_hidden_label,
};
pub use data_files::DataFile;
pub use device::DeviceProperties;
pub use entries::{
    Binding, CppCode, EntryFiles, EntryPoint, Form, Signature, file_name,
    place_among_students_files,
};
pub use keys::Waiver;
pub use language::{Flags, Language};
pub use limits::{Limits, WrittenLimits};
pub use names::{is_plain_name, plain_name};
pub use programs::{
    Meaning, Passing, ProgramLanguage, ProgramParameter, ProgramRole, StaffProgram, StaffPrograms,
};
pub use rubric::{
    ComparedTime, ComparedTimes, PaidTime, RewardForSlowness, Rubric, ScoredBenchmark, ScoredTable,
    SpeedFormula, SpeedPoints, rounded_points,
};
pub use rules::{Rule, Rules};
pub use schema::schema;
pub use staff_files::{FileRole, SpecFolder, StaffFile, StaffFileReader};
pub use sweep::Axes;
pub use task::{Task, WrittenTolerance};
#[cfg(test)]
pub use tests::support::built_in_tasks;
