//! A comparison as tables for a terminal.

use super::implementation::ImplementationResult;
use super::labels::{Throughput, bound_name, case_name, title};
use crate::comparison::{CaseComparison, Comparison, ComparisonRow, Measurement};
use crate::report::numbers::{duration, figure};
use crate::report::{escape, findings, terminal};
use crate::timing::{Ceilings, Split};

const SPLIT_HEADER: [&str; 6] = [
    "Implementation",
    "Traced call",
    "Host work",
    "Copies",
    "Kernels",
    "Both at once",
];

const UNDER_FLOOR: &str = "\
    ! faster than this machine can do the work that the spec names: the code does less (caches, \
    tensor cores), or forges its time. `runner check` times it from outside\n";

/// Any findings, the ceilings, and each case's times. A time whose noise is `noise_limit` or more
/// gets an asterisk.
pub fn render(comparison: &Comparison, noise_limit: f64) -> String {
    let mut text = all_findings(comparison);
    text += &escape::terminal_line(&title(comparison));
    text += &ceilings(&comparison.ceilings);
    for compared in &comparison.cases {
        text.push('\n');
        text += &times(compared, noise_limit);
        text += &splits(compared);
    }
    text + "\n" + &footnotes(comparison, noise_limit)
}

/// The verdict and the findings of each implementation that has any findings.
pub fn all_findings(comparison: &Comparison) -> String {
    let results = ImplementationResult::all(&comparison.implementations);
    findings_of(&comparison.task.name, &results)
}

pub(super) fn findings_of(task: &str, results: &[ImplementationResult]) -> String {
    let mut text = String::new();
    for result in results {
        if result.outcome.findings.is_empty() {
            continue;
        }
        text += &findings::headline(task, result.name, &result.outcome);
        for finding in &result.outcome.findings {
            text += &findings::finding(finding, result.repeat_command(finding));
        }
        text.push('\n');
    }
    text
}

fn ceilings(ceilings: &Ceilings) -> String {
    let bandwidths = [
        ("memory", Some(ceilings.memory)),
        ("bus in", ceilings.to_device),
        ("bus out", ceilings.to_host),
    ];
    let arithmetic = [("float32", ceilings.float32), ("float64", ceilings.float64)];

    let mut parts = Vec::new();
    for (name, bytes_per_second) in bandwidths {
        if let Some(rate) = bytes_per_second {
            parts.push(format!("{name} {} GB/s", figure(rate / 1e9)));
        }
    }
    for (name, flops_per_second) in arithmetic {
        if let Some(rate) = flops_per_second {
            parts.push(format!("{name} {} TFLOP/s", figure(rate / 1e12)));
        }
    }
    format!("Ceilings: {}\n", parts.join(", "))
}

fn times(compared: &CaseComparison, noise_limit: f64) -> String {
    let baseline = compared
        .baseline
        .as_ref()
        .map_or("baseline", |baseline| baseline.name);
    let ratio_title = escape::terminal(&format!("Time / {baseline}"));
    let unit = Throughput::of(compared.case).unit;
    let header = [
        "Implementation",
        "Median",
        "Noise",
        "Samples",
        unit,
        "Of ceiling",
        &ratio_title,
    ];
    let rows = compared
        .rows
        .iter()
        .map(|row| time_row(compared, row, noise_limit));

    let heading = format!("Case {}", case_name(compared.case));
    escape::terminal_line(&heading) + &terminal::table(header, 1, rows)
}

fn time_row(compared: &CaseComparison, row: &ComparisonRow, noise_limit: f64) -> [String; 7] {
    let measured = match &row.measured {
        Ok(measured) => measured,
        Err(verdict) => return [row.name, verdict.label(), "", "", "", "", ""].map(String::from),
    };
    let summary = &measured.summary;
    let asterisk = if summary.noise >= noise_limit {
        "*"
    } else {
        ""
    };
    let share = measured.share_of_ceiling() * 100.0;
    let flag = if measured.is_under_floor() { "!" } else { "" };
    [
        row.name.into(),
        duration(summary.median),
        format!("{asterisk}{:.2}%", summary.noise * 100.0),
        summary.samples.to_string(),
        figure(Throughput::of(compared.case).at(summary.median)),
        format!("{flag}{share:.1}% {}", bound_name(measured.floor.bound)),
        against_baseline(compared, row.name, measured),
    ]
}

fn against_baseline(compared: &CaseComparison, name: &str, measured: &Measurement) -> String {
    if compared
        .baseline
        .as_ref()
        .is_some_and(|baseline| baseline.name == name)
    {
        return "-".into();
    }
    match compared.against_baseline(&measured.summary) {
        Some(relative) if relative.is_within_noise => "same".into(),
        Some(relative) => format!("{}x", figure(relative.ratio)),
        None => String::new(),
    }
}

/// Where the time of each traced call went, or nothing if no call was traced.
fn splits(compared: &CaseComparison) -> String {
    let mut rows = Vec::new();
    for (name, measured) in compared.timed() {
        if let Some(split) = measured.split {
            rows.push(split_row(name, split));
        }
    }
    if rows.is_empty() {
        return String::new();
    }
    terminal::table(SPLIT_HEADER, 1, rows)
}

fn split_row(name: &str, split: Split) -> [String; 6] {
    let whole = split.whole();
    let part = |seconds: f64| format!("{} {:3.0}%", duration(seconds), 100.0 * seconds / whole);
    let overlap = if split.overlap > 0.0 {
        part(split.overlap)
    } else {
        "none".into()
    };
    [
        name.into(),
        duration(whole),
        part(split.host),
        part(split.copies),
        part(split.kernels),
        overlap,
    ]
}

fn footnotes(comparison: &Comparison, noise_limit: f64) -> String {
    let timed = comparison.cases.iter().flat_map(CaseComparison::timed);
    let measurements: Vec<&Measurement> = timed.map(|(_, measured)| measured).collect();

    let mut text = String::new();
    if measurements
        .iter()
        .any(|measured| measured.summary.noise >= noise_limit)
    {
        text += &format!(
            "* still over {}% when sampling ended\n",
            noise_limit * 100.0
        );
    }
    if measurements
        .iter()
        .any(|measured| measured.is_under_floor())
    {
        text += UNDER_FLOOR;
    }
    for report in measurements
        .iter()
        .filter_map(|measured| measured.profile.as_ref())
    {
        let command = escape::command_line("ncu --import", [report.to_string_lossy()]);
        text += &escape::terminal_line(&format!("profile: {command}"));
    }
    let seed = comparison.seed;
    text + &format!("Samples repeat their inputs, so these times are never ranked; seed {seed}\n")
}
