//! The state of one submission on its way from its build to its outcome.

use super::candidate::Prepared;
use super::schedule::{self, Participant};
use super::scope::Scope;
use crate::build::Sources;
use crate::error::Result;
use crate::judge::{CaseRunner, Observations, Program, TestData};
use crate::outcome::{CaseResult, Finding};
use crate::timing::Interval;
use crate::verdict::Verdict;
use crate::worker::PrespawnedWorker;

/// All that is known so far of one submission.
pub struct Examination<'a> {
    /// The submission after its build.
    pub prepared: Prepared<'a>,
    /// The group in which its time takes a position, if it takes one.
    pub group: Option<&'a str>,
    /// What its calls have shown of the way in which it works.
    pub(super) observations: Observations,
    /// Its errors and warnings.
    pub(super) findings: Vec<Finding>,
    /// The result of each case of the scope, without the benchmark.
    pub(super) case_results: Vec<CaseResult>,
    /// The verdict on its rounds. A dry run that finds nothing leaves this NOT CHECKED.
    pub(super) benchmark_verdict: Verdict,
    /// The seconds of each round's calls, the warm-up first. A dry run is a round with no calls.
    pub(super) rounds: Vec<Vec<f64>>,
    /// Whether it has had a round in this run, and not only in an interrupted one.
    pub(super) has_had_turn: bool,
}

impl<'a> Examination<'a> {
    /// An examination in which nothing has run yet.
    pub(super) fn new(prepared: Prepared<'a>) -> Self {
        Self {
            prepared,
            group: None,
            observations: Observations::default(),
            findings: Vec::new(),
            case_results: Vec::new(),
            benchmark_verdict: Verdict::NotChecked,
            rounds: Vec::new(),
            has_had_turn: false,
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

        match &self.prepared.program {
            Ok(program) => {
                let runner = CaseRunner::new(program, test_data);
                let report = runner.run(&scope.cases, scope.after_failure, worker)?;
                self.findings.extend(report.findings);
                self.case_results = report.results;
                self.observations = report.observations;
            }
            Err(halt) => {
                self.findings.push(halt.clone().into_finding()?);
                let labels = scope.cases.iter().map(|case| &case.label);
                self.case_results = labels.map(|label| CaseResult::not_checked(label)).collect();
            }
        }
        Ok(())
    }

    /// Takes over the `rounds` of an interrupted run, but leaves room for one more.
    pub fn resume(&mut self, rounds: &[Vec<f64>], scope: &Scope) {
        let room = schedule::most_rounds(self.group, scope.rounds).saturating_sub(1);
        self.rounds = rounds.iter().take(room).cloned().collect();
        if !self.rounds.is_empty() {
            tracing::debug!(
                "`{}` keeps {} rounds from the journal",
                self.prepared.candidate.name,
                self.rounds.len()
            );
        }
    }

    /// The submission's program, as long as it has failed nothing.
    pub(super) fn passing_program(&self) -> Option<&Program<'a>> {
        match &self.prepared.program {
            Ok(program) if Verdict::of(&self.findings) == Verdict::Passed => Some(program),
            _ => None,
        }
    }

    /// Whether the submission has failed nothing so far.
    pub(super) fn is_passing(&self) -> bool {
        self.passing_program().is_some()
    }

    /// The seconds of the timed calls, round by round.
    pub(super) fn samples(&self) -> Vec<Vec<f64>> {
        let without_warm_up = |calls: &Vec<f64>| calls.iter().skip(1).copied().collect();
        self.rounds.iter().map(without_warm_up).collect()
    }

    /// The seconds of each round's first call.
    pub(super) fn warm_ups(&self) -> Vec<f64> {
        let first_calls = self.rounds.iter().filter_map(|calls| calls.first());
        first_calls.copied().collect()
    }

    /// All that decides whether the submission gets another round.
    pub(super) fn participant(&self) -> Participant<'a> {
        Participant {
            is_passing: self.is_passing(),
            rounds: self.rounds.len(),
            has_had_turn: self.has_had_turn,
            group: self.group,
            interval: Interval::of(&self.samples()),
        }
    }
}
