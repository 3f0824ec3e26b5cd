//! Pure functions from results to text.

pub mod csv;
pub mod emulation;
pub mod escape;
pub mod findings;
pub mod json;
pub mod markdown;
pub mod tables;
pub mod task;

use crate::ledger::Row;
use crate::spec::Task;

/// Four decimals, or as many as three significant digits take.
pub fn seconds(seconds: f64) -> String {
    let decimals = (2.0 - seconds.log10().floor()).clamp(4.0, 9.0) as usize;
    format!("{seconds:.decimals$}")
}

/// A weight can make a score fractional.
pub fn score(score: f64) -> String {
    ((score * 100.0).round() / 100.0).to_string()
}

fn result(row: &Row) -> String {
    row.seconds.map_or_else(|| row.verdict.label().into(), seconds)
}

fn place(place: Option<u32>) -> String {
    place.map_or("-".into(), |place| place.to_string())
}

/// As in `8192x16384`.
fn benchmark_size(task: &Task) -> String {
    task.bench.shown_sizes.values().map(String::as_str).collect::<Vec<_>>().join("x")
}
