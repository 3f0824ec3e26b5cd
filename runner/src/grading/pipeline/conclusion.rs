//! Makes a submission's outcome, once it will get no more rounds.

use std::mem;

use super::compiler_warnings;
use super::examination::Examination;
use super::hidden;
use super::prepare::Preparer;
use super::sanitize::SanitizerRun;
use super::scope::Scope;
use super::stakes::Stakes;
use super::trial::Trial;
use crate::build::Sources;
use crate::error::Result;
use crate::events::Observer;
use crate::judge::{Coverage, TestData, WithheldRuns};
use crate::outcome::{BenchmarkTimes, CaseResult, Emulation, Finding, HazardCheck, Outcome};
use crate::timing;
use crate::verdict::{Kind, Verdict};

/// The last stage of the pipeline.
pub(super) struct Concluder<'c> {
    /// It builds what is run to find a failure's cause.
    pub preparer: &'c Preparer<'c>,
    /// The task's inputs and expected values.
    pub test_data: &'c TestData<'c>,
    /// The calls that were asked for.
    pub scope: &'c Scope<'c>,
    /// The seed of the test data.
    pub seed: u64,
    /// It is told of progress.
    pub observer: Observer<'c>,
}

impl Concluder<'_> {
    /// Completes the findings of `examination`, and makes its outcome.
    ///
    /// The examination keeps its findings, since they say whether it is still a rival.
    pub fn conclude(&self, examination: &mut Examination) -> Result<Outcome> {
        self.rule_out_machine(examination)?;
        let mut hazards = None;
        if let Some(pass) = examination.hazard_pass.take() {
            hazards = pass.summary();
            pass.merge_into(&mut examination.findings, &mut examination.case_results);
        }
        let coverage = self.coverage(examination);
        self.investigate(examination, coverage)?;

        let mut emulation = None;
        if let Some(mut report) = examination.observations.take_emulation() {
            add_spills(examination, &mut report.emulation);
            examination.findings.extend(report.warnings);
            emulation = Some(report.emulation);
            hazards = Some(self.hazards_of_emulated(examination));
        }
        if let Some(sources) = examination.prepared.candidate.sources() {
            use_name_on_disk(sources, &mut examination.findings);
            if let Some(emulation) = &mut emulation {
                use_name_on_disk_in_explanation(sources, emulation);
            }
        }
        // The errors come first, the gravest at their head.
        let findings = &mut examination.findings;
        findings.sort_by_key(|finding| (!finding.is_error(), finding.kind().verdict()));

        let verdict = Verdict::of(findings);
        let task = self.test_data.task();
        let cases = self.case_results(examination);
        let has_unjudged_rules = coverage == Coverage::Partial
            && !task.rules.require.is_empty()
            && cases.iter().any(|result| result.verdict == Verdict::Passed);
        let mut outcome = Outcome {
            device: examination.prepared.device,
            verdict,
            seconds: None,
            seed: self.seed,
            toolchain: examination.prepared.toolchain.clone(),
            findings: hidden::conceal(examination.findings.clone(), task, self.scope.audience),
            cases,
            has_unjudged_rules,
            samples: Vec::new(),
            warm_ups: Vec::new(),
            drift: Vec::new(),
            time_slack: None,
            benchmarks: Vec::new(),
            emulation,
            hazards,
            transcript: mem::take(&mut examination.observations.transcript),
        };
        for result in &outcome.cases {
            let name = &examination.prepared.candidate.name;
            tracing::debug!(
                "`{name}` in the case {}: {}",
                result.case,
                result.verdict.label()
            );
        }
        if task.ranked && verdict == Verdict::Passed && outcome.emulation.is_none() {
            self.add_times(examination, &mut outcome);
        }
        Ok(outcome)
    }

    /// What the search for hazards came to, where the emulator has judged the whole submission.
    fn hazards_of_emulated(&self, examination: &Examination) -> HazardCheck {
        let is_shown = examination.findings.iter().any(Finding::is_hazard);
        HazardCheck {
            policy: self.preparer.course().hazards(),
            found: is_shown || examination.observations.has_hidden_hazard(),
            is_partial: false,
        }
    }

    fn add_times(&self, examination: &Examination, outcome: &mut Outcome) {
        for benchmark in &self.scope.benchmarks {
            let timing = examination.timing(benchmark);
            if timing.slack > outcome.time_slack.unwrap_or(0.0) {
                outcome.time_slack = Some(timing.slack);
            }
            if benchmark.label == self.test_data.task().bench.label {
                outcome.samples = timing.samples();
                outcome.warm_ups = timing.warm_ups();
                if timing.drift.iter().any(|&factor| factor != 1.0) {
                    outcome.drift.clone_from(&timing.drift);
                }
                outcome.seconds = timing::ranked_time(&outcome.samples);
            } else {
                outcome.benchmarks.push(BenchmarkTimes {
                    case: benchmark.label.clone(),
                    samples: timing.samples(),
                });
            }
        }
    }

    /// How much of its work the submission has shown, for judging the task's rules.
    fn coverage(&self, examination: &Examination) -> Coverage {
        // The pass whose times are kept has shown that the code uses what it must.
        if examination.is_passing() && !examination.needs_rounds {
            return Coverage::Partial;
        }
        if examination.is_passing() || self.scope.coverage == Coverage::Partial {
            return self.scope.coverage;
        }
        // Code that fails one case must not earn the others' points while it breaks a rule.
        // What the machine has kept it from showing must not be held against it.
        let rubric = &self.test_data.task().rubric;
        let earns_points = |result: &CaseResult| {
            result.verdict == Verdict::Passed && rubric.has_points_for(&result.case)
        };
        let findings = &examination.findings;
        let has_failed = Verdict::of(findings).is_failure();
        let has_machine_failed = findings.iter().any(|it| it.kind() == Kind::Machine);
        if has_failed && !has_machine_failed && examination.case_results.iter().any(earns_points) {
            Coverage::PassedCases
        } else {
            Coverage::Partial
        }
    }

    /// Makes faults of the machine of those findings that the trial task has too.
    fn rule_out_machine(&self, examination: &mut Examination) -> Result<()> {
        let Some(runnable) = examination.prepared.runnable() else {
            return Ok(());
        };
        let trial = Trial {
            preparer: self.preparer,
            seed: self.seed,
            observer: self.observer,
        };
        let stakes = Stakes::of(&examination.case_results, &self.test_data.task().rubric);
        trial.verify_claims(runnable, &mut examination.findings, &stakes)
    }

    /// Looks for the causes of a submission's failures, and judges the task's rules.
    fn investigate(&self, examination: &mut Examination, coverage: Coverage) -> Result<()> {
        let Some(runnable) = examination.prepared.runnable() else {
            return Ok(());
        };
        let program = runnable.program;
        let findings = &mut examination.findings;

        if let Some(library) = program.config().code.built() {
            compiler_warnings::attach(findings, &library.warnings);
        }

        let observations = &mut examination.observations;
        findings.extend(observations.take_watcher_warnings());
        if coverage == Coverage::PassedCases {
            let mut withheld = WithheldRuns {
                program,
                test_data: self.test_data,
                observations,
            };
            withheld.in_cases();
        }
        findings.extend(observations.rule_findings(self.test_data.task(), program, coverage));

        let sanitizer = SanitizerRun {
            preparer: self.preparer,
            test_data: self.test_data,
            scope: self.scope,
            runnable,
        };
        sanitizer.add_findings(findings)
    }

    /// The result of each case, and then of each benchmark. The findings must be in their order.
    fn case_results(&self, examination: &Examination) -> Vec<CaseResult> {
        let mut results = examination.case_results.clone();
        for benchmark in &self.scope.benchmarks {
            let has_result = results.iter().any(|result| result.case == benchmark.label);
            if !has_result && let Some(verdict) = examination.timing(benchmark).verdict {
                results.push(CaseResult::new(benchmark, verdict));
            }
        }
        // The trial or a sanitizer may have changed a case's verdict since it ran.
        results.retain_mut(|result| {
            let mut errors = examination.findings.iter().filter(|it| it.is_error());
            let Some(gravest) = errors.find(|error| error.is_in_case(&result.case)) else {
                return true;
            };
            result.verdict = gravest.kind().verdict();
            result.verdict != Verdict::NotChecked
        });
        hidden::merge_results(&mut results, &self.test_data.task().rubric);
        results
    }
}

/// A source is built under the name that the task gives it. Makes `findings` name it as the student
/// does.
pub fn use_name_on_disk(sources: &Sources, findings: &mut [Finding]) {
    for finding in findings {
        finding.rename_file(&sources.entry.file, &sources.name_on_disk);
    }
}

/// The emulator knows which kernels were launched, and only their build knows what they spill.
fn add_spills(examination: &Examination, emulation: &mut Emulation) {
    if let Ok(program) = &examination.prepared.program
        && let Some(library) = program.config().code.built()
    {
        for usage in emulation
            .explanations
            .iter_mut()
            .flat_map(|it| &mut it.kernels)
        {
            usage.spilled_bytes = library.spills.get(&usage.symbol).copied();
        }
    }
}

fn use_name_on_disk_in_explanation(sources: &Sources, emulation: &mut Emulation) {
    for accesses in emulation
        .explanations
        .iter_mut()
        .flat_map(|it| &mut it.accesses)
    {
        if accesses.file == sources.entry.file {
            accesses.file.clone_from(&sources.name_on_disk);
        }
    }
}
