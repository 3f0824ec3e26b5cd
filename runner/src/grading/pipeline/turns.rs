//! Times submissions in turns, a round each, so that the machine's drift falls on all alike.

use super::conclusion::Concluder;
use super::drift::TurnLog;
use super::examination::Examination;
use super::schedule::{self, RecordedTime, Schedule};
use super::scope::Scope;
use crate::error::Result;
use crate::events::{Event, Observer, Phase};
use crate::judge::{self, Benchmark, TestData, TimedRound, WithheldRuns};
use crate::outcome::Outcome;
use crate::spec::Case;
use crate::timing;
use crate::verdict::Verdict;
use crate::worker::{WorkerConfig, WorkerPool};

/// Is told of each round and each outcome as soon as it is known. An `index` is that of the
/// submission among the examinations.
pub trait TurnListener {
    /// Takes the seconds of one more round's calls at `benchmark`, the warm-up first.
    fn round_timed(&mut self, index: usize, benchmark: &Case, calls: &[f64]) -> Result<()>;

    /// Takes a submission's outcome. Outcomes come in the order of the examinations.
    fn concluded(&mut self, index: usize, outcome: Outcome) -> Result<()>;
}

/// A list keeps the outcomes, and has no use for single rounds.
impl TurnListener for Vec<Outcome> {
    fn round_timed(&mut self, _index: usize, _benchmark: &Case, _calls: &[f64]) -> Result<()> {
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
    pub recorded: &'t [RecordedTime<'t>],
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

impl<'t> Turns<'t, '_> {
    /// Makes all the rounds that are needed, and concludes every examination.
    pub fn run(mut self) -> Result<()> {
        let mut concluded = 0;
        let benchmarks = &self.scope.benchmarks;
        for benchmark in benchmarks {
            concluded = self.time_at(benchmark, concluded)?;
            // One benchmark's data can take most of the memory.
            if benchmarks.len() > 1 {
                self.test_data.release(benchmark);
            }
        }
        for index in concluded..self.examinations.len() {
            self.conclude(index)?;
        }
        Ok(())
    }

    /// Makes the passes at `benchmark`. It takes and returns how many examinations are concluded.
    fn time_at(&mut self, benchmark: &'t Case, concluded: usize) -> Result<usize> {
        let schedule = self.schedule_at(benchmark);
        let task = self.test_data.task();
        let subject = if schedule.has_positions {
            task.name.clone()
        } else {
            format!("{} at {}", task.name, benchmark.label)
        };
        let mut pool = WorkerPool::default();
        let mut log = TurnLog::default();
        let corrects_drift = schedule.has_positions
            && timing::can_show_drift(self.examinations.len(), self.scope.rounds.most);
        let mut concluded = self.conclude_finished(concluded)?;
        for number in 1.. {
            let examinations = self.examinations.iter();
            let participants: Vec<_> = examinations.map(|it| it.participant(benchmark)).collect();
            let mut turns = schedule.next_pass(&participants);
            if turns.is_empty() {
                break;
            }
            schedule::shuffle(&mut turns, self.seed, number);
            (self.observer)(Event::Phase {
                task: &subject,
                phase: Phase::Turns(number),
                steps: turns.len(),
            });
            for (turn, &index) in turns.iter().enumerate() {
                let next = turns.get(turn + 1);
                let next_config = next.and_then(|&next| self.config_to_prespawn(next));
                self.take_turn(index, benchmark, &mut pool, next_config.as_ref())?;
                if corrects_drift {
                    log.add(index, benchmark, &self.examinations[index]);
                } else {
                    concluded = self.conclude_finished(concluded)?;
                }
                (self.observer)(Event::StepDone);
            }
            // A round is corrected by those after it too, so outcomes wait for the end of the pass.
            log.correct(benchmark, self.examinations);
            concluded = self.conclude_finished(concluded)?;
        }
        Ok(concluded)
    }

    fn schedule_at(&self, benchmark: &Case) -> Schedule<'t> {
        let task = self.test_data.task();
        let recorded = self.recorded.iter();
        Schedule {
            limits: self.scope.rounds,
            has_positions: benchmark.label == task.bench.label,
            formula: task.rubric.formula_of(benchmark),
            recorded: recorded
                .filter(|it| it.benchmark == benchmark.label)
                .collect(),
        }
    }

    /// How the worker of the submission at `index` starts, if it may do so a round early.
    fn config_to_prespawn(&self, index: usize) -> Option<WorkerConfig> {
        let examination = &self.examinations[index];
        let program = examination.passing_program()?;
        let task = self.test_data.task();
        let config = judge::config_for_round(task, program, &examination.observations);
        Some(config).filter(WorkerConfig::can_be_prespawned)
    }

    /// Gives the submission at `index` a round at `case`, while the `next` round's worker starts.
    fn take_turn(
        &mut self,
        index: usize,
        case: &Case,
        pool: &mut WorkerPool,
        next: Option<&WorkerConfig>,
    ) -> Result<()> {
        let examination = &mut self.examinations[index];
        let Ok(program) = &examination.prepared.program else {
            return Ok(());
        };
        let name = program.name();
        let is_timed = program.backend().is_timed();
        let mut benchmark =
            Benchmark::new(program, self.test_data, case, &mut examination.observations);
        let round = if is_timed {
            (self.observer)(Event::Working(name, "at the benchmark size"));
            benchmark.timed_round(self.scope.calls_in_a_round, pool, next)
        } else {
            benchmark.emulate().map(|()| TimedRound::default())
        };
        let task = self.test_data.task();
        if round.is_ok() && self.scope.judges_rules_at(task, case) {
            let mut withheld = WithheldRuns {
                program,
                test_data: self.test_data,
                observations: &mut examination.observations,
            };
            withheld.at_benchmark();
        }
        // A rule-breaker is not ranked, so it must not earn its neighbours more rounds.
        let observations = &examination.observations;
        if round.is_ok() && observations.has_broken_rule(task, program, self.scope.coverage) {
            examination.owner = None;
        }

        let timing = examination.timing_mut(case);
        timing.has_had_turn = true;
        match round {
            Ok(TimedRound { calls, slack }) => {
                timing.slack = timing.slack.max(slack);
                if is_timed {
                    tracing::debug!("a round of {name} has the calls {calls:?}");
                    timing.verdict = Some(Verdict::Passed);
                    self.listener.round_timed(index, case, &calls)?;
                }
                timing.rounds.push(calls);
            }
            Err(halt) => {
                let failure = halt.into_finding()?;
                timing.verdict = Some(failure.kind().verdict());
                examination.findings.push(failure);
            }
        }
        Ok(())
    }

    /// Concludes the examinations from `first` on, up to one that may still get a round at the last
    /// benchmark. Returns that one's index.
    fn conclude_finished(&mut self, first: usize) -> Result<usize> {
        let Some(last) = self.scope.benchmarks.last() else {
            return Ok(first);
        };
        let schedule = self.schedule_at(last);
        let mut index = first;
        while let Some(examination) = self.examinations.get(index)
            && !schedule.may_go_on(&examination.participant(last))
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
