//! Which calls to make.

use crate::error::Result;
use crate::judge::Shown;
use crate::spec::{Case, Role, Task};
use crate::timing::Rounds;
use crate::{judge, timing};

pub struct Scope<'a> {
    pub(super) cases: Vec<&'a Case>,
    pub(super) rounds: Rounds,
    pub(super) calls_in_a_round: usize,
    pub(super) stop_at_first: bool,
    /// Have the emulator count memory transactions.
    pub explains: bool,
    /// Run the cases under a sanitizer too.
    pub sanitizes: bool,
    /// Keep each instruction's line, for a profiler.
    pub(super) keeps_lines: bool,
    /// By a submission that passes.
    pub(super) shown: Shown,
}

impl<'a> Scope<'a> {
    pub fn quick(task: &'a Task) -> Self {
        Self {
            rounds: Rounds::exactly(0),
            shown: Shown::AllButBenchmark,
            ..Self::check(task)
        }
    }

    pub fn until_failure(task: &'a Task) -> Self {
        Self {
            stop_at_first: true,
            ..Self::quick(task)
        }
    }

    pub fn check(task: &'a Task) -> Self {
        Self {
            calls_in_a_round: judge::CALLS_IN_A_CASE,
            ..Self::grade(task, Rounds::exactly(1))
        }
    }

    pub fn grade(task: &'a Task, rounds: Rounds) -> Self {
        let rounds = if task.ranked {
            rounds
        } else {
            Rounds::exactly(rounds.least.min(1))
        };
        Self {
            cases: task.cases.iter().collect(),
            rounds,
            calls_in_a_round: timing::CALLS_IN_A_ROUND,
            stop_at_first: false,
            explains: false,
            sanitizes: false,
            keeps_lines: false,
            shown: Shown::All,
        }
    }

    /// The cases with this label or name. The benchmark gets a whole round, so that any call that
    /// failed in grading is repeated.
    pub fn named(task: &'a Task, name: &str) -> Result<Self> {
        let named = task.cases_named(name, task.all_cases())?;
        let (bench, cases): (Vec<_>, Vec<_>) = named
            .into_iter()
            .partition(|case| case.role == Role::Benchmark);
        Ok(Self {
            cases,
            shown: if bench.is_empty() {
                Shown::Part
            } else {
                Shown::All
            },
            ..Self::grade(task, Rounds::exactly(bench.len()))
        })
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    pub(super) fn all_cases(&self, task: &'a Task) -> impl Iterator<Item = &'a Case> {
        self.cases
            .iter()
            .copied()
            .chain((self.rounds.least > 0).then_some(&task.bench))
    }
}
