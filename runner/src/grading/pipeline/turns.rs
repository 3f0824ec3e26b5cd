//! Times submissions in turns, a round each, so that the machine's drift falls on all alike.

use super::conclusion::Concluder;
use super::examination::Examination;
use super::schedule::{self, RivalTime};
use super::scope::Scope;
use crate::error::Result;
use crate::events::{Event, Observer, Phase};
use crate::judge::{self, Benchmark, TestData};
use crate::outcome::Outcome;
use crate::verdict::Verdict;
use crate::worker::{WorkerConfig, WorkerPool};

/// Is told of each round and each outcome as soon as it is known. An `index` is that of the
/// submission among the examinations.
pub trait TurnListener {
    /// Takes the seconds of one more round's calls, the warm-up first.
    fn round_timed(&mut self, index: usize, calls: &[f64]) -> Result<()>;

    /// Takes a submission's outcome. Outcomes come in the order of the examinations.
    fn concluded(&mut self, index: usize, outcome: Outcome) -> Result<()>;
}

/// A list keeps the outcomes, and has no use for single rounds.
impl TurnListener for Vec<Outcome> {
    fn round_timed(&mut self, _index: usize, _calls: &[f64]) -> Result<()> {
        Ok(())
    }

    fn concluded(&mut self, _index: usize, outcome: Outcome) -> Result<()> {
        self.push(outcome);
        Ok(())
    }
}

/// The second stage of the pipeline, for one batch of submissions.
pub(super) struct Turns<'t, 'e> {
    /// The submissions, after their screening.
    pub examinations: &'t mut [Examination<'e>],
    /// The times that stand from earlier gradings.
    pub recorded: &'t [RivalTime],
    /// It takes the rounds and the outcomes.
    pub listener: &'t mut dyn TurnListener,
    /// It makes the outcomes.
    pub concluder: Concluder<'t>,
    /// The task's inputs and expected values.
    pub test_data: &'t TestData<'t>,
    /// The calls to make.
    pub scope: &'t Scope<'t>,
    /// It decides the order within a pass.
    pub seed: u64,
    /// It is told of progress.
    pub observer: Observer<'t>,
}

impl Turns<'_, '_> {
    /// Makes all the rounds that are needed, and concludes every examination.
    pub fn run(mut self) -> Result<()> {
        let mut pool = WorkerPool::default();
        let mut concluded = self.conclude_finished(0)?;
        for number in 1.. {
            let turns = self.plan_pass(number);
            if turns.is_empty() {
                break;
            }
            (self.observer)(Event::Phase {
                task: &self.test_data.task().name,
                phase: Phase::Turns(number),
                steps: turns.len(),
            });
            for (turn, &index) in turns.iter().enumerate() {
                let next = turns.get(turn + 1);
                let next_config = next.and_then(|&next| self.config_to_prespawn(next));
                self.take_turn(index, &mut pool, next_config.as_ref())?;
                concluded = self.conclude_finished(concluded)?;
                (self.observer)(Event::StepDone);
            }
        }
        for index in concluded..self.examinations.len() {
            self.conclude(index)?;
        }
        Ok(())
    }

    /// The indices of those who have a round in the pass with this number, in their order.
    fn plan_pass(&self, number: usize) -> Vec<usize> {
        let examinations = self.examinations.iter();
        let participants: Vec<_> = examinations.map(Examination::participant).collect();
        let mut turns = schedule::next_pass(&participants, self.recorded, self.scope.rounds);
        schedule::shuffle(&mut turns, self.seed, number);
        turns
    }

    /// How the worker of the submission at `index` starts, if it may do so a round early.
    fn config_to_prespawn(&self, index: usize) -> Option<WorkerConfig> {
        let examination = &self.examinations[index];
        let program = examination.passing_program()?;
        let task = self.test_data.task();
        let config = judge::config_for_round(task, program, &examination.observations);
        Some(config).filter(WorkerConfig::can_be_prespawned)
    }

    /// Gives the submission at `index` one round. The `next` round's worker starts meanwhile.
    fn take_turn(
        &mut self,
        index: usize,
        pool: &mut WorkerPool,
        next: Option<&WorkerConfig>,
    ) -> Result<()> {
        let examination = &mut self.examinations[index];
        let Ok(program) = &examination.prepared.program else {
            return Ok(());
        };
        let is_timed = program.backend().is_timed();
        let mut benchmark = Benchmark::new(program, self.test_data, &mut examination.observations);
        let round = if is_timed {
            (self.observer)(Event::Working(program.name(), "at the benchmark size"));
            benchmark.timed_round(self.scope.calls_in_a_round, pool, next)
        } else {
            benchmark.dry_run().map(|()| Vec::new())
        };
        examination.has_had_turn = true;

        let calls = match round {
            Ok(calls) => calls,
            Err(halt) => {
                let failure = halt.into_finding()?;
                examination.benchmark_verdict = failure.kind().verdict();
                examination.findings.push(failure);
                return Ok(());
            }
        };
        // A rule-breaker is not ranked, so it must not earn its neighbours more rounds.
        let task = self.test_data.task();
        let observations = &examination.observations;
        if observations.has_broken_rule(task, program, self.scope.coverage) {
            examination.group = None;
        }
        if is_timed {
            examination.benchmark_verdict = Verdict::Passed;
            self.listener.round_timed(index, &calls)?;
        }
        examination.rounds.push(calls);
        Ok(())
    }

    /// Concludes the examinations from `first` on, up to one that may still get a round. Returns
    /// that one's index.
    fn conclude_finished(&mut self, first: usize) -> Result<usize> {
        let mut index = first;
        while let Some(examination) = self.examinations.get(index)
            && !examination.participant().may_go_on(self.scope.rounds)
        {
            self.conclude(index)?;
            index += 1;
        }
        Ok(index)
    }

    fn conclude(&mut self, index: usize) -> Result<()> {
        let outcome = self.concluder.conclude(&mut self.examinations[index])?;
        self.listener.concluded(index, outcome)
    }
}
