//! The types of the JSON output, apart from the engine's own.
//!
//! Scripts read these fields, so one may be added, but none is renamed or removed.
//! `docs/instructors/scripting.md` describes them. The document that only one command prints is
//! put together from these parts in that command's file under `cli`.

mod bench;
mod document;
mod history;
mod outcome;
mod points;
mod similar;
mod standings;
mod task;
mod transcript;

pub use bench::{ComparisonJson, CountsJson, MeasurementJson};
pub use document::{ErrorDocument, to_value, versioned};
pub use history::HistoryJson;
pub use outcome::{FindingJson, OutcomeJson, ResultJson};
pub use similar::SimilaritiesJson;
pub use standings::{StandingsJson, TotalJson};
pub use task::{TaskDetailsJson, TaskJson};
pub use transcript::{PrintedJson, SmallCaseJson};
