//! Outcomes and findings in the JSON output.

use serde::Serialize;

use super::points::ScorecardJson;
use crate::card::Resource;
use crate::ledger::{
    Hardware, StoredAccesses, StoredEmulation, StoredExplanation, StoredFinding, StoredHazardCheck,
    StoredKind, StoredOutcome, StoredSample, StoredSkip,
};
use crate::outcome::{Device, HazardPolicy, KernelUsage, MemorySpace};
use crate::report::findings::SubmissionResult;
use crate::timing::Interval;
use crate::verdict::{Severity, Verdict};

/// One submission's result, as `check`, `grade` and `pr` print it.
#[derive(Serialize)]
pub struct ResultJson<'a> {
    task: &'a str,
    student: &'a str,
    group: Option<&'a str>,
    #[serde(flatten)]
    outcome: OutcomeJson<'a>,
    interval: Option<IntervalJson>,
    #[serde(flatten)]
    scorecard: ScorecardJson<'a>,
}

impl<'a> From<&'a SubmissionResult<'a>> for ResultJson<'a> {
    fn from(result: &'a SubmissionResult) -> Self {
        let mut outcome = OutcomeJson::from(result.outcome);
        for (json, finding) in outcome.findings.iter_mut().zip(&result.outcome.findings) {
            json.set_repeat_command(result.repeat_command(finding));
        }

        let samples = &result.outcome.samples;
        let call_count: usize = samples.iter().map(Vec::len).sum();
        // A single call, which is all that `check` times, shows no spread.
        let interval = if call_count > 1 {
            Interval::of(samples)
        } else {
            None
        };

        Self {
            task: result.task,
            student: &result.student,
            group: result.group,
            outcome,
            interval: interval.map(IntervalJson::from),
            scorecard: ScorecardJson::from(&result.scorecard),
        }
    }
}

/// What judging one submission found.
#[derive(Serialize)]
pub struct OutcomeJson<'a> {
    device: Device,
    verdict: Verdict,
    seconds: Option<f64>,
    seed: u64,
    toolchain: Option<&'a str>,
    findings: Vec<FindingJson<'a>>,
    samples: &'a [Vec<f64>],
    warm_ups: &'a [f64],
    #[serde(skip_serializing_if = "<[f64]>::is_empty")]
    drift: &'a [f64],
    #[serde(skip_serializing_if = "Option::is_none")]
    time_slack: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    emulation: Option<EmulationJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hazards: Option<HazardsJson>,
}

impl<'a> From<&'a StoredOutcome> for OutcomeJson<'a> {
    fn from(outcome: &'a StoredOutcome) -> Self {
        Self {
            device: outcome.device,
            verdict: outcome.verdict,
            seconds: outcome.seconds,
            seed: outcome.seed,
            toolchain: outcome.toolchain.as_deref(),
            findings: outcome.findings.iter().map(FindingJson::from).collect(),
            samples: &outcome.samples,
            warm_ups: &outcome.warm_ups,
            drift: &outcome.drift,
            time_slack: outcome.time_slack,
            emulation: outcome.emulation.as_ref().map(EmulationJson::from),
            hazards: outcome.hazards.map(HazardsJson::from),
        }
    }
}

/// One error or warning.
#[derive(Serialize)]
pub struct FindingJson<'a> {
    kind: &'a StoredKind,
    severity: Severity,
    case: Option<&'a str>,
    message: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    notes: &'a [String],
    map: &'a [String],
    help: Option<&'a str>,
    log: Option<&'a str>,
    also: &'a [String],
    after_other_cases: bool,
    #[serde(flatten)]
    repeat: Option<RepeatJson>,
}

/// A field that only the findings of some commands have.
#[derive(Serialize)]
struct RepeatJson {
    repeat: Option<String>,
}

impl FindingJson<'_> {
    /// Adds the field `repeat`, which is null where no command shows the finding again.
    pub(super) fn set_repeat_command(&mut self, command: Option<String>) {
        self.repeat = Some(RepeatJson { repeat: command });
    }
}

impl<'a> From<&'a StoredFinding> for FindingJson<'a> {
    fn from(finding: &'a StoredFinding) -> Self {
        Self {
            kind: &finding.kind,
            severity: finding.severity,
            case: finding.case.as_deref(),
            message: &finding.message,
            file: finding.file.as_deref(),
            line: finding.line,
            notes: &finding.notes,
            map: &finding.map,
            help: finding.help.as_deref(),
            log: finding.log.as_deref(),
            also: &finding.also,
            after_other_cases: finding.after_other_cases,
            repeat: None,
        }
    }
}

#[derive(Serialize)]
struct HazardsJson {
    policy: HazardPolicy,
    found: bool,
    partial: bool,
}

impl From<StoredHazardCheck> for HazardsJson {
    fn from(check: StoredHazardCheck) -> Self {
        Self {
            policy: check.policy,
            found: check.found,
            partial: check.partial,
        }
    }
}

#[derive(Serialize)]
struct EmulationJson<'a> {
    card: &'a str,
    ran: &'a [String],
    skipped: Vec<SkippedJson<'a>>,
    sampled: Vec<SampledJson<'a>>,
    dry_run: Option<&'a str>,
    steps: u64,
    explanation: Option<ExplanationJson<'a>>,
}

impl<'a> From<&'a StoredEmulation> for EmulationJson<'a> {
    fn from(emulation: &'a StoredEmulation) -> Self {
        Self {
            card: &emulation.card,
            ran: &emulation.ran,
            skipped: emulation.skipped.iter().map(SkippedJson::from).collect(),
            sampled: emulation.sampled.iter().map(SampledJson::from).collect(),
            dry_run: emulation.dry_run.as_deref(),
            steps: emulation.steps,
            explanation: emulation.explanation.as_ref().map(ExplanationJson::from),
        }
    }
}

#[derive(Serialize)]
struct SampledJson<'a> {
    case: &'a str,
    blocks: u64,
    blocks_run: u64,
    blocks_addressed: u64,
    values: u64,
    values_compared: u64,
}

impl<'a> From<&'a StoredSample> for SampledJson<'a> {
    fn from(sample: &'a StoredSample) -> Self {
        Self {
            case: &sample.case,
            blocks: sample.blocks,
            blocks_run: sample.blocks_run,
            blocks_addressed: sample.blocks_addressed,
            values: sample.values,
            values_compared: sample.values_compared,
        }
    }
}

#[derive(Serialize)]
struct SkippedJson<'a> {
    case: &'a str,
    reason: &'a str,
}

impl<'a> From<&'a StoredSkip> for SkippedJson<'a> {
    fn from(skipped: &'a StoredSkip) -> Self {
        Self {
            case: &skipped.case,
            reason: &skipped.reason,
        }
    }
}

#[derive(Serialize)]
pub(super) struct ExplanationJson<'a> {
    case: &'a str,
    steps: u64,
    accesses: Vec<AccessesJson<'a>>,
    kernels: Vec<KernelJson<'a>>,
}

impl<'a> From<&'a StoredExplanation> for ExplanationJson<'a> {
    fn from(explanation: &'a StoredExplanation) -> Self {
        Self {
            case: &explanation.case,
            steps: explanation.steps,
            accesses: explanation
                .accesses
                .iter()
                .map(AccessesJson::from)
                .collect(),
            kernels: explanation.kernels.iter().map(KernelJson::from).collect(),
        }
    }
}

#[derive(Serialize)]
struct KernelJson<'a> {
    kernel: &'a str,
    threads: u64,
    registers: u64,
    spilled_bytes: Option<u64>,
    shared_bytes: u64,
    resident_blocks: u64,
    occupancy: f64,
    limited_by: Resource,
}

impl<'a> From<&'a KernelUsage> for KernelJson<'a> {
    fn from(usage: &'a KernelUsage) -> Self {
        Self {
            kernel: &usage.kernel,
            threads: usage.threads,
            registers: usage.registers,
            spilled_bytes: usage.spilled_bytes,
            shared_bytes: usage.shared_bytes,
            resident_blocks: usage.occupancy.blocks,
            occupancy: usage.occupancy.share,
            limited_by: usage.occupancy.limited_by,
        }
    }
}

#[derive(Serialize)]
struct AccessesJson<'a> {
    file: &'a str,
    line: u32,
    space: MemorySpace,
    stores: bool,
    requests: u64,
    transactions: u64,
    fewest: u64,
}

impl<'a> From<&'a StoredAccesses> for AccessesJson<'a> {
    fn from(accesses: &'a StoredAccesses) -> Self {
        Self {
            file: &accesses.file,
            line: accesses.line,
            space: accesses.space,
            stores: accesses.stores,
            requests: accesses.requests,
            transactions: accesses.transactions,
            fewest: accesses.fewest,
        }
    }
}

/// The interval of a time, in seconds.
#[derive(Serialize)]
pub(super) struct IntervalJson {
    low: f64,
    high: f64,
}

impl From<Interval> for IntervalJson {
    fn from(interval: Interval) -> Self {
        Self {
            low: interval.low,
            high: interval.high,
        }
    }
}

/// The machine that measured a time.
#[derive(Serialize)]
pub(super) struct HardwareJson<'a> {
    processor: &'a str,
    threads: Option<usize>,
    gpu: Option<&'a str>,
}

impl<'a> From<&'a Hardware> for HardwareJson<'a> {
    fn from(hardware: &'a Hardware) -> Self {
        Self {
            processor: &hardware.processor,
            threads: hardware.threads,
            gpu: hardware.gpu.as_deref(),
        }
    }
}
