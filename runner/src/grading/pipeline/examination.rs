//! The state of one submission on its way from its build to its outcome.

use std::collections::BTreeMap;

use super::candidate::Prepared;
use super::hazards::HazardPass;
use super::hidden;
use super::schedule::{Participant, TimeOwner};
use super::scope::Scope;
use crate::build::Sources;
use crate::error::Result;
use crate::judge::{CaseRunner, Observations, Program, TestData};
use crate::outcome::{CaseResult, Finding};
use crate::spec::Case;
use crate::timing::{self, Interval};
use crate::verdict::Verdict;
use crate::worker::PrespawnedWorker;

/// All that is known so far of one submission.
pub struct Examination<'a> {
    /// The submission after its build.
    pub prepared: Prepared<'a>,
    /// Whose time it is, if that time can change anybody's marks.
    pub owner: Option<TimeOwner<'a>>,
    /// Whether it is to be timed. It is not if the times of an earlier pass still hold.
    pub needs_rounds: bool,
    /// What the emulator found in it, if it runs on a GPU and was searched for hazards.
    pub(super) hazard_pass: Option<HazardPass>,
    /// What its calls have shown of the way in which it works.
    pub(super) observations: Observations,
    /// Its errors and warnings.
    pub(super) findings: Vec<Finding>,
    /// The result of each case that it has reached, without the benchmarks.
    pub(super) case_results: Vec<CaseResult>,
    /// Its rounds, by the label of their benchmark.
    timings: BTreeMap<String, Timing>,
}

/// One submission's rounds at one benchmark.
#[derive(Default)]
pub(super) struct Timing {
    /// The verdict on the rounds. A dry run that finds nothing gives none.
    pub verdict: Option<Verdict>,
    /// The seconds of each round's calls, the warm-up first. A dry run is a round with no calls.
    pub rounds: Vec<Vec<f64>>,
    /// How many times slower than usual the machine was in each round, as far as that is known.
    pub drift: Vec<f64>,
    /// The most that a forged time can have gained in any of those calls.
    pub slack: f64,
    /// Whether there has been a round in this run, and not only in an interrupted one.
    pub has_had_turn: bool,
}

impl<'a> Examination<'a> {
    /// An examination in which nothing has run yet.
    pub(super) fn new(prepared: Prepared<'a>) -> Self {
        Self {
            prepared,
            owner: None,
            needs_rounds: true,
            hazard_pass: None,
            observations: Observations::default(),
            findings: Vec::new(),
            case_results: Vec::new(),
            timings: BTreeMap::new(),
        }
    }

    /// Runs the cases of `scope`, the first in `worker` if there is one. What an earlier run of
    /// them found is dropped.
    pub(super) fn run_cases(
        &mut self,
        test_data: &TestData,
        scope: &Scope,
        worker: Option<PrespawnedWorker>,
    ) -> Result<()> {
        self.findings.clear();
        let sources = self.prepared.candidate.sources();
        self.findings.extend(sources.and_then(Sources::warning));

        let program = match &self.prepared.program {
            Ok(program) => program,
            Err(halt) => {
                let finding = halt.clone().into_finding()?;
                let verdict = finding.kind().verdict();
                if verdict.is_failure() {
                    let cases = scope.cases.iter().chain(&scope.hidden_cases);
                    self.case_results = cases.map(|it| CaseResult::new(it, verdict)).collect();
                }
                self.findings.push(finding);
                return Ok(());
            }
        };
        let runner = CaseRunner::new(program, test_data);
        let report = runner.run(&scope.cases, scope.after_failure, worker)?;
        self.findings.extend(report.findings);
        self.case_results = report.results;
        self.observations = report.observations;

        let rubric = &test_data.task().rubric;
        for cases in scope.hidden_cases.chunk_by(|a, b| a.span == b.span) {
            if !rubric.has_points_for(&cases[0].label) && !self.is_passing() {
                continue;
            }
            let report = hidden::run_table(program, test_data, cases, scope.audience)?;
            self.findings.extend(report.findings);
            self.case_results.extend(report.results);
            self.observations.add_hidden(report.observations);
        }
        Ok(())
    }

    /// Takes over what the search for hazards has settled of the things that the task requires.
    pub(super) fn adopt_emulated_contributions(&mut self) {
        let settled = self
            .hazard_pass
            .iter()
            .flat_map(HazardPass::settled_contributions);
        for (rule, contribution) in settled {
            self.observations.add_contribution(rule, contribution);
        }
    }

    /// Takes over the rounds that an interrupted run made at each benchmark of `scope`, but leaves
    /// room for one more.
    pub fn resume<'j>(&mut self, scope: &Scope, earlier: impl Fn(&Case) -> &'j [Vec<f64>]) {
        let most = match self.owner {
            Some(_) => scope.rounds.most,
            None => scope.rounds.least,
        };
        for benchmark in &scope.benchmarks {
            let kept = earlier(benchmark).iter().take(most.saturating_sub(1));
            let rounds: Vec<_> = kept.cloned().collect();
            if !rounds.is_empty() {
                let name = &self.prepared.candidate.name;
                tracing::debug!("`{name}` keeps {} rounds from the journal", rounds.len());
                self.timing_mut(benchmark).rounds = rounds;
            }
        }
    }

    /// The submission's program, as long as it has failed nothing.
    pub(super) fn passing_program(&self) -> Option<&Program<'a>> {
        if self
            .hazard_pass
            .as_ref()
            .is_some_and(HazardPass::prevents_pass)
        {
            return None;
        }
        match &self.prepared.program {
            Ok(program) if Verdict::of(&self.findings) == Verdict::Passed => Some(program),
            _ => None,
        }
    }

    /// Whether the submission has failed nothing so far.
    pub(super) fn is_passing(&self) -> bool {
        self.passing_program().is_some()
    }

    /// Its rounds at `benchmark`.
    pub(super) fn timing(&self, benchmark: &Case) -> &Timing {
        static NO_ROUNDS: Timing = Timing {
            verdict: None,
            rounds: Vec::new(),
            drift: Vec::new(),
            slack: 0.0,
            has_had_turn: false,
        };
        self.timings.get(&benchmark.label).unwrap_or(&NO_ROUNDS)
    }

    pub(super) fn timing_mut(&mut self, benchmark: &Case) -> &mut Timing {
        self.timings.entry(benchmark.label.clone()).or_default()
    }

    /// All that decides whether the submission gets another round at `benchmark`.
    pub(super) fn participant(&self, benchmark: &Case) -> Participant<'a> {
        let timing = self.timing(benchmark);
        let samples = timing.samples();
        Participant {
            is_passing: self.is_passing() && self.needs_rounds,
            rounds: timing.rounds.len(),
            has_had_turn: timing.has_had_turn,
            owner: self.owner,
            seconds: timing::ranked_time(&samples),
            interval: Interval::of(&samples),
        }
    }
}

impl Timing {
    /// The seconds of the timed calls, round by round, with the machine's drift taken out.
    pub fn samples(&self) -> Vec<Vec<f64>> {
        let mut samples = Vec::new();
        for (round, calls) in self.rounds.iter().enumerate() {
            let drift = self.drift.get(round).unwrap_or(&1.0);
            let timed_calls = calls.iter().skip(1);
            samples.push(timed_calls.map(|seconds| seconds / drift).collect());
        }
        samples
    }

    /// The seconds of each round's first call.
    pub fn warm_ups(&self) -> Vec<f64> {
        let first_calls = self.rounds.iter().filter_map(|calls| calls.first());
        first_calls.copied().collect()
    }
}
