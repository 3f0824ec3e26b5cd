//! Which calls are made of each submission.

use super::hidden::Audience;
use crate::error::{Error, Result};
use crate::judge::{AfterFailure, CALLS_IN_A_CASE, Coverage};
use crate::spec::{Case, CaseRole, Task, is_hidden_label};
use crate::timing::{CALLS_IN_A_ROUND, Rounds};

/// The cases and the rounds that a command asks for, and the tools that look on.
pub struct Scope<'a> {
    /// The cases to run that students see, without the benchmarks.
    pub(super) cases: Vec<&'a Case>,
    /// The hidden cases to run.
    pub(super) hidden_cases: Vec<&'a Case>,
    /// The cases to time, one after the other.
    pub(super) benchmarks: Vec<&'a Case>,
    /// The rounds at each benchmark.
    pub(super) rounds: Rounds,
    /// The calls in each round, with the warm-up.
    pub(super) calls_in_a_round: usize,
    /// Whether the remaining cases run once one has failed.
    pub(super) after_failure: AfterFailure,
    /// How much of its work a submission that passes has shown, for judging the task's rules.
    pub(super) coverage: Coverage,
    /// Whether code that runs on a GPU is also searched for hazards, on the emulator.
    pub(super) finds_hazards: bool,
    /// Who may see what happened in hidden cases.
    pub audience: Audience,
    /// Whether the emulator counts memory transactions.
    pub explains: bool,
    /// Whether the cases run under a sanitizer too.
    pub sanitizes: bool,
    /// Whether a profiler will need the line of each instruction.
    pub profiles: bool,
    /// Whether what the public cases print and return is kept, to be shown.
    pub transcribes: bool,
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
            hidden_cases: task.hidden_cases.iter().collect(),
            benchmarks: task.timed_cases().collect(),
            rounds,
            calls_in_a_round: CALLS_IN_A_ROUND,
            after_failure: AfterFailure::Continue,
            coverage: Coverage::Complete,
            finds_hazards: true,
            audience: Audience::Anyone,
            explains: false,
            sanitizes: false,
            profiles: false,
            transcribes: false,
        }
    }

    /// All the cases, and one round. The round is short, unless its time earns points.
    pub fn check(task: &'a Task) -> Self {
        let mut scope = Self::grade(task, Rounds::exactly(1));
        if task.rubric.formulas().next().is_none() {
            scope.calls_in_a_round = CALLS_IN_A_CASE;
        }
        scope
    }

    /// All the cases, and nothing at the benchmark size.
    pub fn quick(task: &'a Task) -> Self {
        Self {
            benchmarks: Vec::new(),
            coverage: Coverage::AllButBenchmark,
            ..Self::check(task)
        }
    }

    /// The cases that students see, with nothing at the benchmark size and no search for hazards.
    pub fn public(task: &'a Task) -> Self {
        Self {
            hidden_cases: Vec::new(),
            ..Self::quick(task).without_hazards()
        }
    }

    /// The cases that students see up to the first that fails, and nothing at the benchmark size.
    pub fn until_failure(task: &'a Task) -> Self {
        Self {
            after_failure: AfterFailure::Stop,
            ..Self::public(task)
        }
    }

    /// Only these `cases`, none of which is timed.
    pub fn only(task: &'a Task, cases: &'a [Case]) -> Self {
        Self {
            cases: cases.iter().collect(),
            coverage: Coverage::Partial,
            ..Self::public(task)
        }
    }

    /// One round at each benchmark, and no cases.
    pub fn timing(task: &'a Task) -> Self {
        Self {
            cases: Vec::new(),
            hidden_cases: Vec::new(),
            coverage: Coverage::Partial,
            ..Self::check(task).without_hazards()
        }
    }

    /// The cases with this label or name. A benchmark gets a full round, so that any call that
    /// failed in grading is repeated.
    pub fn named(task: &'a Task, name: &str) -> Result<Self> {
        let mut scope = Self {
            benchmarks: Vec::new(),
            calls_in_a_round: CALLS_IN_A_ROUND,
            finds_hazards: true,
            ..Self::timing(task)
        };
        if is_hidden_label(name) {
            scope.hidden_cases = hidden_table(task, name)?;
            return Ok(scope);
        }
        let public = task.cases.iter().chain(task.timed_cases());
        for case in task.cases_named(name, public)? {
            if case.label == task.bench.label {
                scope.coverage = Coverage::Complete;
            }
            match case.role {
                CaseRole::Benchmark => scope.benchmarks.push(case),
                _ => scope.cases.push(case),
            }
        }
        Ok(scope)
    }

    /// The same calls, which a GPU judges alone.
    pub fn without_hazards(self) -> Self {
        Self {
            finds_hazards: false,
            ..self
        }
    }

    /// The number of cases that students see, without the benchmarks.
    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    /// Whether `benchmark` is where what `task` requires must do the work.
    pub(super) fn judges_rules_at(&self, task: &Task, benchmark: &Case) -> bool {
        self.coverage == Coverage::Complete && benchmark.label == task.bench.label
    }

    /// The cases of which the outcome may tell, and in which a fault is therefore looked into.
    pub(super) fn shown_cases(&self) -> Vec<&'a Case> {
        match self.audience {
            Audience::Anyone => self.cases.clone(),
            Audience::Staff => [self.cases.as_slice(), &self.hidden_cases].concat(),
        }
    }

    /// Every case that runs, the benchmarks last.
    pub(super) fn all_cases(&self) -> Vec<&'a Case> {
        [self.cases.as_slice(), &self.hidden_cases, &self.benchmarks].concat()
    }
}

/// The cases of the hidden table with this `label`.
fn hidden_table<'t>(task: &'t Task, label: &str) -> Result<Vec<&'t Case>> {
    let is_in_table = |case: &&Case| {
        task.rubric
            .table_of(case)
            .is_some_and(|it| it.label == label)
    };
    let cases: Vec<&Case> = task.hidden_cases.iter().filter(is_in_table).collect();
    if cases.is_empty() {
        let message = format!("this copy of `{}` has no `{label}`", task.name);
        let help = "only the staff's copy of a course has its hidden cases";
        return Err(Error::caller(message, help));
    }
    Ok(cases)
}
