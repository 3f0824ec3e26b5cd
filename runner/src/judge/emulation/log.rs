//! The record of one submission's emulated calls: what ran, what was skipped, and the warnings.

use super::cause::{CallCircumstances, CallConclusion, CallFailure, conclude};
use super::notices::CallNotices;
use super::sizes::{MOST_ELEMENTS_ON_OCLGRIND, case_size, has_no_array_over, obstacle_to_sample};
use crate::backend::OclgrindSettings;
use crate::card::Card;
use crate::emulator::{CallSummary, EmulatorSettings, LocatedFault, Notice};
use crate::judge::arguments::array_lengths;
use crate::judge::duplicates::add_warning;
use crate::judge::known_part::KnownValues;
use crate::judge::test_data::CALLS_IN_A_CASE;
use crate::outcome::faults::Fault;
use crate::outcome::faults::judge::{JudgeFault, JudgeRemark, SkipReason};
use crate::outcome::faults::opencl::{OclgrindLimit, OpenClFault};
use crate::outcome::{Emulation, Explanation, Finding, Kind, Sampled, Skipped};
use crate::spec::{Case, CaseRole, Task};

/// How one call went, once all that observed it has been heard.
pub enum CallVerdict {
    /// The call returned the right answer.
    Right,
    /// The call failed, and this is the cause.
    Failed(Box<Finding>),
    /// The emulator cannot judge the call, so the rest of its case is left out.
    Skipped,
}

/// What the emulator did with one submission.
pub struct EmulationReport {
    /// What ran and what was skipped.
    pub emulation: Emulation,
    /// The mistakes that failed no case.
    pub warnings: Vec<Finding>,
}

/// What the latest call showed, beside its verdict.
#[derive(Default)]
pub struct CallFacts {
    /// It was a dry run.
    is_dry: bool,
    /// It was a sample.
    is_sample: bool,
    /// Its blocks and warps ran backwards.
    pub is_contrary: bool,
    /// It used up the budget, and a sample may not.
    pub is_too_large: bool,
    /// The host has been handed a result that a sample did not compute.
    pub is_misled: bool,
    /// The emulator ended it, or refused some of its work.
    pub has_fault: bool,
    /// A hazard that may have spoilt its answer without leaving a marker there.
    pub doubt: Option<Finding>,
    /// How much of its outputs is known, if it was a sample that returned.
    pub known: Option<KnownValues>,
}

/// What the emulator has done with one submission so far.
pub struct EmulationLog {
    emulation: Emulation,
    warnings: Vec<Finding>,
    /// The most steps that a call may take. On Oclgrind it is the most elements of an array.
    budget: u64,
    is_on_oclgrind: bool,
    /// Whether memory traffic is counted.
    explains: bool,
    /// The lines of the refusals that have left a required case right.
    harmless_lines: Vec<Option<u32>>,
    /// The races and overruns whose values did not reach an answer.
    harmless_hazards: Vec<Finding>,
    /// One such has failed a case, so the others are hardly harmless.
    has_harmful_hazard: bool,
    latest: CallFacts,
}

impl EmulationLog {
    /// An empty log for an emulator with these settings.
    pub fn new(settings: EmulatorSettings) -> Self {
        Self {
            emulation: Emulation {
                card: settings.card.name(),
                ..Emulation::default()
            },
            warnings: Vec::new(),
            budget: settings.card.steps,
            is_on_oclgrind: false,
            explains: settings.explains,
            harmless_lines: Vec::new(),
            harmless_hazards: Vec::new(),
            has_harmful_hazard: false,
            latest: CallFacts::default(),
        }
    }

    /// An empty log for Oclgrind, which counts no steps.
    pub fn for_oclgrind() -> Self {
        Self {
            emulation: Emulation {
                card: OclgrindSettings::NAME.into(),
                ..Emulation::default()
            },
            warnings: Vec::new(),
            budget: MOST_ELEMENTS_ON_OCLGRIND,
            is_on_oclgrind: true,
            explains: false,
            harmless_lines: Vec::new(),
            harmless_hazards: Vec::new(),
            has_harmful_hazard: false,
            latest: CallFacts::default(),
        }
    }

    /// Ends the log.
    pub fn into_report(mut self) -> EmulationReport {
        if !self.has_harmful_hazard {
            self.warnings.extend(self.harmless_hazards);
        }
        EmulationReport {
            emulation: self.emulation,
            warnings: self.warnings,
        }
    }

    /// Whether `case` could run whole on `card`. It cannot if a step for each element of one of its
    /// arrays would already be too many.
    pub fn may_fit(case: &Case, card: Card) -> bool {
        has_no_array_over(case, card.steps)
    }

    /// Whether `case` may run. It is skipped at once if it is too large even for a sample.
    pub fn admit(&mut self, case: &Case) -> bool {
        let budget = self.budget;
        if has_no_array_over(case, budget) {
            return true;
        }
        let obstacle = if self.is_on_oclgrind {
            Some(SkipReason::TooLargeForOclgrind {
                most_elements: budget,
            })
        } else {
            obstacle_to_sample(case, CALLS_IN_A_CASE)
        };
        let Some(reason) = obstacle else {
            return true;
        };
        self.skip(case, reason);
        false
    }

    /// Notes that `case` was not judged.
    pub fn skip(&mut self, case: &Case, reason: SkipReason) {
        tracing::debug!("the emulator skips `{}`", case.label);
        self.forget(case);
        self.emulation.skipped.push(Skipped {
            case: case.label.clone(),
            reason,
        });
    }

    /// Forgets whether `case` has run, so that it can run in another way.
    pub fn forget(&mut self, case: &Case) {
        let emulation = &mut self.emulation;
        emulation.ran.retain(|label| *label != case.label);
        emulation.skipped.retain(|it| it.case != case.label);
        emulation.sampled.retain(|it| it.case != case.label);
    }

    /// Whether `case` was not judged, or was a sample in which no value could be compared.
    pub fn has_proven_nothing_of(&self, case: &Case) -> bool {
        let mut sampled = self.emulation.sampled.iter();
        self.has_skipped(case)
            || sampled.any(|it| it.case == case.label && it.values_compared == 0 && it.values > 0)
    }

    /// Whether a benchmark's host code has run on its real inputs, to its end.
    pub fn has_sampled(&self, benchmark: &Case) -> bool {
        let mut sampled = self.emulation.sampled.iter();
        sampled.any(|it| it.case == benchmark.label)
    }

    /// Whether the sample of `case` has left values of its outputs unknown, if there was a sample.
    pub fn has_unknown_values_in(&self, case: &Case) -> Option<bool> {
        let mut sampled = self.emulation.sampled.iter();
        let sample = sampled.find(|it| it.case == case.label)?;
        Some(sample.values_compared < sample.values)
    }

    /// Whether the latest call, which was of `case`, had enough of each output compared.
    pub fn has_proven_each_output(&self, case: &Case) -> bool {
        let known = self.latest.known;
        !self.has_skipped(case) && known.is_none_or(|known| known.unproven_outputs == 0)
    }

    /// Whether the calls run on Oclgrind, which makes no samples.
    pub fn is_on_oclgrind(&self) -> bool {
        self.is_on_oclgrind
    }

    /// Notes how the call that is judged next was made, and what is `known` of its outputs.
    /// `number` counts the calls before it in its case.
    pub fn begin_call(
        &mut self,
        settings: EmulatorSettings,
        number: usize,
        known: Option<KnownValues>,
    ) {
        self.latest = CallFacts {
            is_dry: settings.is_dry,
            is_sample: settings.samples,
            is_contrary: settings.is_contrary_in(number),
            is_misled: number > 0 && self.latest.is_misled,
            known,
            ..CallFacts::default()
        };
    }

    /// What the latest call showed.
    pub fn take_facts(&mut self) -> CallFacts {
        std::mem::take(&mut self.latest)
    }

    /// Whether `case` was not judged.
    pub fn has_skipped(&self, case: &Case) -> bool {
        let mut skipped = self.emulation.skipped.iter();
        skipped.any(|skipped| skipped.case == case.label)
    }

    /// Notes that the launches of `case` were checked in a dry run, unless that was skipped. Of
    /// several benchmarks, the log names the first.
    pub fn finish_dry_run(&mut self, case: &Case) {
        if !self.has_skipped(case) && self.emulation.dry_run.is_none() {
            self.emulation.dry_run = Some(case.label.clone());
        }
    }

    /// Takes in the notices of one call of `case`, and says how the call went. `failure` is what
    /// the runner found by itself.
    pub fn judge(
        &mut self,
        task: &Task,
        case: &Case,
        failure: Option<CallFailure>,
        notices: Vec<Notice>,
    ) -> CallVerdict {
        let mut notices = CallNotices::of(notices, case_size(task, case, self.budget));
        notices.is_misled |= self.latest.is_misled;
        let circumstances = CallCircumstances {
            is_dry_run: self.latest.is_dry,
            is_sample: self.latest.is_sample,
            budget: self.budget,
            harmless_lines: &self.harmless_lines,
        };
        let mut conclusion = conclude(&notices, failure, &circumstances);

        let facts = &mut self.latest;
        facts.is_misled = notices.is_misled;
        facts.has_fault = notices.fault.is_some() || notices.refusal.is_some();
        facts.doubt = notices
            .escaped
            .or(notices.doubt.map(LocatedFault::into_finding));
        match &mut conclusion {
            CallConclusion::Skipped(SkipReason::OverBudget { .. }) => facts.is_too_large = true,
            CallConclusion::Failed(cause) => {
                self.has_harmful_hazard |=
                    notices.suffered.iter().any(|it| it.kind() == cause.kind());
                let is_partial = facts.known.is_some_and(|known| known.unknown > 0);
                if is_partial && matches!(cause.fault, Fault::Answer(_)) {
                    cause.remarks.push(JudgeRemark::InSample.into());
                }
            }
            _ => {}
        }

        for hazard in notices.suffered {
            let hazard = hazard.with_remark(JudgeRemark::NotSeenInAnswer);
            add_warning(&mut self.harmless_hazards, case, hazard);
        }
        for warning in notices.warnings {
            self.warn(case, warning);
        }
        for summary in notices.summaries {
            self.count(case, summary);
        }
        self.record(case, conclusion)
    }

    /// Takes in what has been concluded of one call of `case` on Oclgrind, and says how it went.
    pub fn record_on_oclgrind(&mut self, case: &Case, conclusion: CallConclusion) -> CallVerdict {
        // A case that is no smaller would only use up its time too.
        if let CallConclusion::Skipped(SkipReason::TooSlowForOclgrind { .. }) = conclusion {
            let longest = array_lengths(case).max().unwrap_or(0);
            self.budget = longest.saturating_sub(1);
        }
        self.record(case, conclusion)
    }

    /// The finding for a submission that failed nothing only because every case that counts was
    /// skipped. Advisory cases count if there are no others.
    pub fn nothing_proven(&self, cases: &[&Case]) -> Option<Finding> {
        if !cases.iter().any(|case| self.has_proven_nothing_of(case)) {
            return None;
        }
        let is_required = |case: &&Case| case.role == CaseRole::Required;
        let has_required = cases.iter().any(is_required);
        for case in cases {
            let counts = is_required(case) || !has_required;
            if counts && self.has_run(case) && !self.has_proven_nothing_of(case) {
                return None;
            }
        }
        if self.is_on_oclgrind {
            let fault = OpenClFault::BeyondOclgrind(OclgrindLimit::TooMuchWork);
            return Some(Finding::of(fault));
        }
        let budget = self.budget;
        Some(Finding::of(JudgeFault::TooMuchForEmulator { budget }))
    }

    fn has_run(&self, case: &Case) -> bool {
        self.emulation.ran.contains(&case.label)
    }

    fn record(&mut self, case: &Case, conclusion: CallConclusion) -> CallVerdict {
        if case.role != CaseRole::Benchmark && !self.has_run(case) {
            self.emulation.ran.push(case.label.clone());
        }
        match conclusion {
            CallConclusion::Right => CallVerdict::Right,
            CallConclusion::RightDespite(refusal) => {
                if case.role == CaseRole::Required {
                    self.harmless_lines.push(refusal.line);
                }
                self.warn(case, refusal);
                CallVerdict::Right
            }
            CallConclusion::Failed(cause) => CallVerdict::Failed(Box::new(cause)),
            CallConclusion::Skipped(reason) => {
                if let SkipReason::FailedInDryRun(failure) = &reason
                    && failure.kind() != Kind::Timeout
                {
                    self.warn(case, failure.clone().with_remark(JudgeRemark::InDryRun));
                }
                self.skip(case, reason);
                CallVerdict::Skipped
            }
        }
    }

    /// Notes a mistake in `case` that fails nothing.
    pub fn warn(&mut self, case: &Case, finding: Finding) {
        add_warning(&mut self.warnings, case, finding);
    }

    /// Adds up the steps, notes what a sample covered, and keeps the memory traffic of the call
    /// that took the most.
    fn count(&mut self, case: &Case, summary: CallSummary) {
        self.emulation.steps = self.emulation.steps.saturating_add(summary.steps);
        if let Some(known) = self.latest.known
            && !self.has_sampled(case)
        {
            self.emulation.sampled.push(Sampled {
                case: case.label.clone(),
                blocks: summary.coverage.launched,
                blocks_run: summary.coverage.run,
                blocks_addressed: summary.coverage.addressed,
                values: known.total,
                values_compared: known.compared,
            });
        }
        if !self.explains || case.role == CaseRole::Benchmark {
            return;
        }
        let explanations = &mut self.emulation.explanations;
        explanations.retain(|it| it.case != case.label || it.steps >= summary.steps);
        if explanations.iter().all(|it| it.case != case.label) {
            explanations.push(Explanation {
                case: case.label.clone(),
                steps: summary.steps,
                accesses: summary.accesses,
                kernels: summary.kernels,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::answer::testing::{SCALE, task};

    fn log_with_budget(steps: u64) -> EmulationLog {
        EmulationLog::new(EmulatorSettings::new(Card {
            steps,
            ..Card::default()
        }))
    }

    #[test]
    fn a_pass_must_rest_on_a_case_that_counts() {
        let task = task(SCALE);
        let small = &task.cases[0];
        let large = &task.cases[1];
        let advisory = &task.cases[2];
        for (cases, is_proven) in [
            (vec![small, large], true),
            (vec![large], false),
            (vec![large, advisory], false),
            (vec![advisory], true),
        ] {
            let mut log = log_with_budget(100);
            for case in &cases {
                if case.label == large.label {
                    log.skip(case, SkipReason::NeedsComputedResults);
                } else {
                    log.judge(&task, case, None, Vec::new());
                }
            }
            assert_eq!(log.nothing_proven(&cases).is_none(), is_proven);
        }
    }
}
