//! A comparison, for a terminal.

use super::{Rate, bound_name, case_name, duration, figure, title};
use crate::comparison::{
    CaseComparison as Compared, CheckedImplementation as Checked, Comparison, ComparisonRow as Row,
    Measurement,
};
use crate::report::escape::{shell, terminal as text};
use crate::report::findings;
use crate::report::tables::table;
use crate::timing::{Ceilings, Patience};

pub fn render(comparison: &Comparison, patience: Patience) -> String {
    let mut parts = vec![format!(
        "{}{}\n{}\n",
        troubles(comparison),
        text(&title(comparison)),
        ceilings(&comparison.ceilings)
    )];
    parts.extend(
        comparison
            .cases
            .iter()
            .map(|compared| times(compared, patience) + &splits(compared)),
    );

    let measurements = || {
        comparison
            .cases
            .iter()
            .flat_map(Compared::timed)
            .map(|(_, measured)| measured)
    };
    let mut notes = String::new();
    if measurements().any(|it| it.summary.noise >= patience.noise) {
        notes += &format!(
            "* still over {}% when sampling ended\n",
            patience.noise * 100.0
        );
    }
    for report in measurements().filter_map(|it| it.profile.as_ref()) {
        notes += &format!(
            "{}\n",
            text(&format!(
                "profile: ncu --import {}",
                shell(&report.to_string_lossy())
            ))
        );
    }
    parts.push(format!(
        "{notes}Samples repeat their inputs, so these times are never ranked; seed {}\n",
        comparison.seed
    ));
    parts.join("\n")
}

/// The findings of each implementation that has any.
pub fn troubles(comparison: &Comparison) -> String {
    let trouble = |Checked {
                       name,
                       repeat,
                       outcome,
                   }: &Checked| {
        let each = outcome
            .findings
            .iter()
            .map(|it| findings::finding(it, it.case.as_ref().map(|_| (*repeat).into())));
        findings::headline(&comparison.task.name, name, outcome) + &String::from_iter(each) + "\n"
    };
    comparison
        .implementations
        .iter()
        .filter(|it| !it.outcome.findings.is_empty())
        .map(trouble)
        .collect()
}

fn ceilings(measured: &Ceilings) -> String {
    let all = [
        ("memory", Some(measured.memory / 1e9), "GB/s"),
        ("bus in", measured.to_device.map(|rate| rate / 1e9), "GB/s"),
        ("bus out", measured.to_host.map(|rate| rate / 1e9), "GB/s"),
        (
            "float32",
            measured.float32.map(|rate| rate / 1e12),
            "TFLOP/s",
        ),
        (
            "float64",
            measured.float64.map(|rate| rate / 1e12),
            "TFLOP/s",
        ),
    ];
    let known = all
        .into_iter()
        .filter_map(|(name, rate, unit)| Some(format!("{name} {} {unit}", figure(rate?))));
    format!("Ceilings: {}", Vec::from_iter(known).join(", "))
}

fn times(compared: &Compared, patience: Patience) -> String {
    let (rate, baseline) = (Rate::of(compared.case), compared.baseline.map(|it| it.name));
    let cells = |name: &str, measured @ Measurement { summary, floor, .. }: &Measurement| {
        let against = match compared.against_baseline(summary) {
            _ if baseline == Some(name) => "-".into(),
            Some(it) if it.is_within_noise => "same".into(),
            Some(it) => format!("{}x", figure(it.ratio)),
            None => String::new(),
        };
        [
            name.into(),
            duration(summary.median),
            format!(
                "{}{:.2}%",
                if summary.noise >= patience.noise {
                    "*"
                } else {
                    ""
                },
                summary.noise * 100.0
            ),
            summary.samples.to_string(),
            figure(rate.at(summary.median)),
            format!(
                "{:.1}% {}",
                measured.share_of_ceiling() * 100.0,
                bound_name(floor.bound)
            ),
            against,
        ]
    };
    let row = |Row { name, measured }: &Row| match measured {
        Ok(measured) => cells(name, measured),
        Err(verdict) => [name, verdict.label(), "", "", "", "", ""].map(String::from),
    };
    let against = text(&format!("Time / {}", baseline.unwrap_or("baseline")));
    let header = [
        "Implementation",
        "Median",
        "Noise",
        "Samples",
        rate.unit,
        "Of ceiling",
        &against,
    ];
    format!(
        "Case {}\n{}",
        text(case_name(compared.case)),
        table(header, 1, compared.rows.iter().map(row))
    )
}

fn splits(compared: &Compared) -> String {
    let rows = compared.timed().filter_map(|(name, measured)| {
        let split = measured.split?;
        let part = |seconds: f64| {
            format!(
                "{} {:3.0}%",
                duration(seconds),
                100.0 * seconds / split.whole()
            )
        };
        let overlap = if split.overlap > 0.0 {
            part(split.overlap)
        } else {
            "none".into()
        };
        Some([
            name.into(),
            duration(split.whole()),
            part(split.host),
            part(split.copies),
            part(split.kernels),
            overlap,
        ])
    });
    match Vec::from_iter(rows) {
        rows if rows.is_empty() => String::new(),
        rows => table(
            [
                "Implementation",
                "Traced call",
                "Host work",
                "Copies",
                "Kernels",
                "Both at once",
            ],
            1,
            rows,
        ),
    }
}
