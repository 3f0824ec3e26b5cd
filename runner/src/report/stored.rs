//! Turns an outcome into the form that the ledger stores, where each finding has its words.

use super::faults::{describe, skip_reason};
use crate::ledger::{
    StoredAccesses, StoredEmulation, StoredExplanation, StoredFinding, StoredHazardCheck,
    StoredKind, StoredOutcome, StoredSample, StoredSkip,
};
use crate::outcome::{
    Accesses, Emulation, Explanation, Finding, HazardCheck, Outcome, Sampled, Skipped,
};
use crate::verdict::Kind;

/// The stored form of `outcome`.
pub fn store_outcome(outcome: &Outcome) -> StoredOutcome {
    let cases = outcome.cases.iter();
    let benchmarks = outcome.benchmarks.iter();
    StoredOutcome {
        cases: cases.map(|it| (it.case.clone(), it.verdict)).collect(),
        benchmarks: benchmarks
            .map(|it| (it.case.clone(), it.samples.clone()))
            .collect(),
        has_unjudged_rules: outcome.has_unjudged_rules,
        device: outcome.device,
        verdict: outcome.verdict,
        seconds: outcome.seconds,
        seed: outcome.seed,
        toolchain: outcome.toolchain.clone(),
        findings: outcome.findings.iter().map(store_finding).collect(),
        samples: outcome.samples.clone(),
        warm_ups: outcome.warm_ups.clone(),
        drift: outcome.drift.clone(),
        time_slack: outcome.time_slack,
        emulation: outcome.emulation.as_ref().map(store_emulation),
        hazards: outcome.hazards.map(store_hazard_check),
    }
}

/// The stored form of `finding`, with its words.
pub fn store_finding(finding: &Finding) -> StoredFinding {
    let words = describe(finding);
    let kind = StoredKind::Known(finding.kind());
    StoredFinding {
        case: finding.case.clone(),
        file: finding.file.clone(),
        line: finding.line,
        notes: words.notes,
        map: words.map,
        help: words.help,
        log: finding.log.clone(),
        also: finding.also.clone(),
        after_other_cases: finding.after_other_cases,
        ..StoredFinding::new(kind, finding.severity, words.message)
    }
}

/// `finding` without anything that could quote the instructor's own source, which it is about.
pub fn redacted(finding: &StoredFinding) -> StoredFinding {
    let message = "this is the course's own source, so the details are left out";
    let mut redacted = StoredFinding {
        case: finding.case.clone(),
        help: Some("the staff can see them by running `runner check` on it".into()),
        ..StoredFinding::new(finding.kind.clone(), finding.severity, message.into())
    };
    // These are about the machine, and the instructor needs them to put it right.
    if let Some(Kind::Machine | Kind::Unsupported) = finding.kind.known() {
        redacted.message.clone_from(&finding.message);
        redacted.help.clone_from(&finding.help);
    }
    redacted
}

fn store_hazard_check(check: HazardCheck) -> StoredHazardCheck {
    StoredHazardCheck {
        policy: check.policy,
        found: check.found,
        partial: check.is_partial,
    }
}

fn store_emulation(emulation: &Emulation) -> StoredEmulation {
    StoredEmulation {
        card: emulation.card.clone(),
        ran: emulation.ran.clone(),
        skipped: emulation.skipped.iter().map(store_skip).collect(),
        sampled: emulation.sampled.iter().map(store_sample).collect(),
        dry_run: emulation.dry_run.clone(),
        steps: emulation.steps,
        explanation: emulation.longest_explanation().map(store_explanation),
    }
}

fn store_sample(sampled: &Sampled) -> StoredSample {
    StoredSample {
        case: sampled.case.clone(),
        blocks: sampled.blocks,
        blocks_run: sampled.blocks_run,
        blocks_addressed: sampled.blocks_addressed,
        values: sampled.values,
        values_compared: sampled.values_compared,
    }
}

fn store_skip(skipped: &Skipped) -> StoredSkip {
    StoredSkip {
        case: skipped.case.clone(),
        reason: skip_reason(&skipped.reason),
    }
}

fn store_explanation(explanation: &Explanation) -> StoredExplanation {
    StoredExplanation {
        case: explanation.case.clone(),
        steps: explanation.steps,
        accesses: explanation.accesses.iter().map(store_accesses).collect(),
        kernels: explanation.kernels.clone(),
    }
}

fn store_accesses(accesses: &Accesses) -> StoredAccesses {
    StoredAccesses {
        file: accesses.file.clone(),
        line: accesses.line,
        space: accesses.space,
        stores: accesses.stores,
        requests: accesses.requests,
        transactions: accesses.transactions,
        fewest: accesses.fewest,
    }
}
