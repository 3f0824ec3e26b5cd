//! A comparison of implementations in the JSON output. Its units are seconds and bytes.

use std::path::Path;

use serde::Serialize;

use super::outcome::{ExplanationJson, FindingJson, HardwareJson};
use crate::array::ElementType;
use crate::comparison::{CaseComparison, Comparison, ComparisonRow};
use crate::formula::Sizes;
use crate::report::bench::implementation::ImplementationResult;
use crate::timing::{Bound, Ceilings};
use crate::verdict::Verdict;

/// What `bench` prints.
#[derive(Serialize)]
pub struct ComparisonJson<'a> {
    task: &'a str,
    hardware: HardwareJson<'a>,
    seed: u64,
    ceilings: CeilingsJson,
    implementations: Vec<ImplementationJson<'a>>,
    measurements: Vec<MeasurementJson<'a>>,
}

impl<'a> ComparisonJson<'a> {
    /// The document for `comparison`, whose implementations have these `results`.
    pub fn new(comparison: &'a Comparison, results: &'a [ImplementationResult]) -> Self {
        Self {
            task: &comparison.task.name,
            hardware: HardwareJson::from(&comparison.hardware),
            seed: comparison.seed,
            ceilings: CeilingsJson::from(comparison.ceilings),
            implementations: results.iter().map(ImplementationJson::from).collect(),
            measurements: MeasurementJson::all(comparison),
        }
    }
}

/// What `bench` prints with no GPU.
#[derive(Serialize)]
pub struct CountsJson<'a> {
    task: &'a str,
    seed: u64,
    implementations: Vec<CountedJson<'a>>,
    /// There are none, which a script that wants times can see.
    measurements: [MeasurementJson<'a>; 0],
}

#[derive(Serialize)]
struct CountedJson<'a> {
    #[serde(flatten)]
    checked: ImplementationJson<'a>,
    explanation: Option<ExplanationJson<'a>>,
}

impl<'a> CountsJson<'a> {
    /// The document for the implementations of `task` that have these `results`.
    pub fn new(task: &'a str, seed: u64, results: &'a [ImplementationResult]) -> Self {
        let counted = |result: &'a ImplementationResult| {
            let emulation = result.outcome.emulation.as_ref();
            let explanation = emulation.and_then(|it| it.explanation.as_ref());
            CountedJson {
                checked: ImplementationJson::from(result),
                explanation: explanation.map(ExplanationJson::from),
            }
        };
        Self {
            task,
            seed,
            implementations: results.iter().map(counted).collect(),
            measurements: [],
        }
    }
}

#[derive(Serialize)]
struct CeilingsJson {
    memory: f64,
    to_device: Option<f64>,
    to_host: Option<f64>,
    float32: Option<f64>,
    float64: Option<f64>,
}

impl From<Ceilings> for CeilingsJson {
    fn from(ceilings: Ceilings) -> Self {
        Self {
            memory: ceilings.memory,
            to_device: ceilings.to_device,
            to_host: ceilings.to_host,
            float32: ceilings.float32,
            float64: ceilings.float64,
        }
    }
}

#[derive(Serialize)]
struct ImplementationJson<'a> {
    implementation: &'a str,
    verdict: Verdict,
    toolchain: Option<&'a str>,
    findings: Vec<FindingJson<'a>>,
}

impl<'a> From<&'a ImplementationResult<'a>> for ImplementationJson<'a> {
    fn from(result: &'a ImplementationResult) -> Self {
        let mut findings = Vec::new();
        for finding in &result.outcome.findings {
            let mut json = FindingJson::from(finding);
            json.set_repeat_command(result.repeat_command(finding).map(String::from));
            findings.push(json);
        }
        Self {
            implementation: result.name,
            verdict: result.outcome.verdict,
            toolchain: result.outcome.toolchain.as_deref(),
            findings,
        }
    }
}

/// One implementation's time in one case. A line of the CSV output has the same fields.
#[derive(Serialize)]
pub struct MeasurementJson<'a> {
    case: &'a str,
    #[serde(rename = "type")]
    element: Option<ElementType>,
    sizes: &'a Sizes,
    implementation: &'a str,
    verdict: Verdict,
    median_seconds: Option<f64>,
    fastest_seconds: Option<f64>,
    noise: Option<f64>,
    samples: Option<usize>,
    bytes_per_second: Option<f64>,
    flops_per_second: Option<f64>,
    ceiling: Option<Bound>,
    floor_seconds: Option<f64>,
    share_of_ceiling: Option<f64>,
    baseline: Option<&'a str>,
    ratio: Option<f64>,
    same: Option<bool>,
    host_seconds: Option<f64>,
    copy_seconds: Option<f64>,
    kernel_seconds: Option<f64>,
    overlap_seconds: Option<f64>,
    profile: Option<&'a Path>,
    under_floor: Option<bool>,
}

impl<'a> MeasurementJson<'a> {
    /// Every row of every case of `comparison`.
    pub fn all(comparison: &'a Comparison) -> Vec<Self> {
        let mut measurements = Vec::new();
        for compared in &comparison.cases {
            measurements.extend(compared.rows.iter().map(|row| Self::new(compared, row)));
        }
        measurements
    }

    fn new(compared: &'a CaseComparison, row: &'a ComparisonRow) -> Self {
        let (verdict, measured) = match &row.measured {
            Ok(measured) => (Verdict::Passed, Some(measured)),
            Err(verdict) => (*verdict, None),
        };
        let case = compared.case;
        let summary = measured.map(|measured| measured.summary);
        let split = measured.and_then(|measured| measured.split);
        let relative = summary.and_then(|summary| compared.against_baseline(&summary));
        let per_second = |amount: f64| summary.map(|summary| amount / summary.median);
        Self {
            case: &case.label,
            element: case.element,
            sizes: &case.sizes,
            implementation: row.name,
            verdict,
            median_seconds: summary.map(|summary| summary.median),
            fastest_seconds: summary.map(|summary| summary.fastest),
            noise: summary.map(|summary| summary.noise),
            samples: summary.map(|summary| summary.samples),
            bytes_per_second: per_second(case.work.bytes),
            flops_per_second: case.work.flops.and_then(per_second),
            ceiling: measured.map(|measured| measured.floor.bound),
            floor_seconds: measured.map(|measured| measured.floor.seconds),
            under_floor: measured.map(|measured| measured.is_under_floor()),
            share_of_ceiling: measured.map(|measured| measured.share_of_ceiling()),
            baseline: compared.baseline.as_ref().map(|baseline| baseline.name),
            ratio: relative.as_ref().map(|relative| relative.ratio),
            same: relative.as_ref().map(|relative| relative.is_within_noise),
            host_seconds: split.map(|split| split.host),
            copy_seconds: split.map(|split| split.copies),
            kernel_seconds: split.map(|split| split.kernels),
            overlap_seconds: split.map(|split| split.overlap),
            profile: measured.and_then(|measured| measured.profile.as_deref()),
        }
    }
}
