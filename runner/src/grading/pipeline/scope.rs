//! Which calls are made of each submission.

use crate::error::Result;
use crate::judge::{AfterFailure, CALLS_IN_A_CASE, Coverage};
use crate::spec::{Case, CaseRole, Task};
use crate::timing::{CALLS_IN_A_ROUND, Rounds};

/// The cases and the rounds that a command asks for, and the tools that look on.
pub struct Scope<'a> {
    /// The cases to run, without the benchmark.
    pub(super) cases: Vec<&'a Case>,
    /// The rounds at the benchmark size.
    pub(super) rounds: Rounds,
    /// The calls in each round, with the warm-up.
    pub(super) calls_in_a_round: usize,
    /// Whether the remaining cases run once one has failed.
    pub(super) after_failure: AfterFailure,
    /// How much of its work a submission that passes has shown, for judging the task's rules.
    pub(super) coverage: Coverage,
    /// Whether the emulator counts memory transactions.
    pub explains: bool,
    /// Whether the cases run under a sanitizer too.
    pub sanitizes: bool,
    /// Whether a profiler will need the line of each instruction.
    pub profiles: bool,
}

impl<'a> Scope<'a> {
    /// All the cases, and full `rounds`. A task that is not ranked gets one round at most.
    pub fn grade(task: &'a Task, rounds: Rounds) -> Self {
        let rounds = if task.ranked {
            rounds
        } else {
            Rounds::exactly(rounds.least.min(1))
        };
        Self {
            cases: task.cases.iter().collect(),
            rounds,
            calls_in_a_round: CALLS_IN_A_ROUND,
            after_failure: AfterFailure::Continue,
            coverage: Coverage::Complete,
            explains: false,
            sanitizes: false,
            profiles: false,
        }
    }

    /// All the cases, and one short round.
    pub fn check(task: &'a Task) -> Self {
        Self {
            calls_in_a_round: CALLS_IN_A_CASE,
            ..Self::grade(task, Rounds::exactly(1))
        }
    }

    /// All the cases, and nothing at the benchmark size.
    pub fn quick(task: &'a Task) -> Self {
        Self {
            rounds: Rounds::exactly(0),
            coverage: Coverage::AllButBenchmark,
            ..Self::check(task)
        }
    }

    /// The cases up to the first that fails, and nothing at the benchmark size.
    pub fn until_failure(task: &'a Task) -> Self {
        Self {
            after_failure: AfterFailure::Stop,
            ..Self::quick(task)
        }
    }

    /// The cases with this label or name. The benchmark gets a full round, so that any call that
    /// failed in grading is repeated.
    pub fn named(task: &'a Task, name: &str) -> Result<Self> {
        let (benchmarks, cases): (Vec<_>, Vec<_>) = task
            .cases_named(name, task.all_cases())?
            .into_iter()
            .partition(|case| case.role == CaseRole::Benchmark);
        let coverage = if benchmarks.is_empty() {
            Coverage::Partial
        } else {
            Coverage::Complete
        };
        Ok(Self {
            cases,
            coverage,
            ..Self::grade(task, Rounds::exactly(benchmarks.len()))
        })
    }

    /// The number of cases, without the benchmark.
    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    /// Whether any call is made at the benchmark size.
    pub(super) fn has_benchmark(&self) -> bool {
        self.rounds.least > 0
    }

    /// The cases, and then the benchmark of `task` if it runs.
    pub(super) fn cases_with_benchmark(&self, task: &'a Task) -> Vec<&'a Case> {
        let mut cases = self.cases.clone();
        if self.has_benchmark() {
            cases.push(&task.bench);
        }
        cases
    }
}
