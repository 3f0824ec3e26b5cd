//! A comparison in JSON and in CSV. Both have the same fields, in seconds and bytes.

use serde_json::{Value, json};

use crate::comparison::{
    CaseComparison as Compared, CheckedImplementation as Checked, Comparison, ComparisonRow as Row,
};
use crate::outcome::Verdict;
use crate::report::escape;
use crate::report::json::merged;

fn measurement(compared: &Compared, row: &Row) -> Value {
    let (case, measured) = (compared.case, row.measured.as_ref().ok());
    let (summary, split) = (
        measured.map(|it| it.summary),
        measured.and_then(|it| it.split),
    );
    let (ratio, same) = summary
        .and_then(|summary| compared.against_baseline(&summary))
        .map(|it| (it.ratio, it.is_within_noise))
        .unzip();
    let per_second = |amount: Option<f64>| Some(amount? / summary?.median);
    json!({
        "case": case.label,
        "type": case.element,
        "sizes": case.sizes,
        "implementation": row.name,
        "verdict": row.measured.as_ref().err().unwrap_or(&Verdict::Passed),
        "median_seconds": summary.map(|it| it.median),
        "fastest_seconds": summary.map(|it| it.fastest),
        "noise": summary.map(|it| it.noise),
        "samples": summary.map(|it| it.samples),
        "bytes_per_second": per_second(Some(case.work.bytes)),
        "flops_per_second": per_second(case.work.flops),
        "ceiling": measured.map(|it| it.floor.bound),
        "floor_seconds": measured.map(|it| it.floor.seconds),
        "share_of_ceiling": measured.map(|it| it.share_of_ceiling()),
        "baseline": compared.baseline.map(|it| it.name),
        "ratio": ratio,
        "same": same,
        "host_seconds": split.map(|it| it.host),
        "copy_seconds": split.map(|it| it.copies),
        "kernel_seconds": split.map(|it| it.kernels),
        "overlap_seconds": split.map(|it| it.overlap),
        "profile": measured.and_then(|it| it.profile.as_ref()),
    })
}

fn measurements(comparison: &Comparison) -> impl Iterator<Item = Value> {
    comparison
        .cases
        .iter()
        .flat_map(|compared| compared.rows.iter().map(|row| measurement(compared, row)))
}

pub fn json(comparison: &Comparison) -> Value {
    let implementation = |Checked {
                              name,
                              repeat,
                              outcome,
                          }: &Checked| {
        let findings = outcome.findings.iter().map(|it| {
            merged(
                json!(it),
                json!({ "repeat": it.case.as_ref().map(|_| repeat) }),
            )
        });
        json!({ "implementation": name, "verdict": outcome.verdict, "toolchain": outcome.toolchain, "findings": findings.collect::<Value>() })
    };
    json!({
        "task": comparison.task.name,
        "hardware": comparison.hardware,
        "seed": comparison.seed,
        "ceilings": comparison.ceilings,
        "implementations": comparison.implementations.iter().map(implementation).collect::<Value>(),
        "measurements": measurements(comparison).collect::<Value>(),
    })
}

/// Each size has a column of its own.
fn cells(name: &str, value: &Value) -> Vec<(String, String)> {
    match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, value)| cells(name, value))
            .collect(),
        Value::String(text) => vec![(name.into(), escape::spreadsheet(text))],
        Value::Null => vec![(name.into(), String::new())],
        other => vec![(name.into(), other.to_string())],
    }
}

pub fn csv(comparison: &Comparison) -> Result<String, csv::Error> {
    let sorted = |mut measurement: Value| {
        // Each table of a spec may give its sizes in an order of its own.
        measurement["sizes"].sort_all_objects();
        cells("", &measurement).into_iter().unzip()
    };
    let (names, rows): (Vec<Vec<_>>, Vec<Vec<_>>) = measurements(comparison).map(sorted).unzip();
    crate::report::csv::of_rows(names.into_iter().take(1).chain(rows))
}
