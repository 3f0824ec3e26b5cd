//! Runs on the emulator a submission that a GPU judges, just as a machine with no GPU would.
//!
//! `hazards.rs` decides what counts of all that this finds.

use super::candidate::{Candidate, Prepared};
use super::examination::Examination;
use super::hazards::{EmulatedRun, HazardPass};
use super::prepare::Preparer;
use super::scope::Scope;
use super::semaphore::Semaphore;
use crate::build::BuiltLibrary;
use crate::error::Result;
use crate::judge::{self, Benchmark, Program, TestData, WithheldRuns};
use crate::machine::capacity;
use crate::outcome::{CaseResult, Device};

/// At the benchmark size, the emulator's process holds about so many copies of a call's arrays.
const COPIES_OF_ARRAYS: u64 = 3;

/// Searches the submissions of one screening for hazards, several at a time.
pub(super) struct HazardSearch<'s> {
    preparer: &'s Preparer<'s>,
    test_data: &'s TestData<'s>,
    scope: &'s Scope<'s>,
    /// It has a permit for each core.
    cores: &'s Semaphore,
    /// It has a permit for each run at the benchmark size that the memory has room for.
    large_runs: Semaphore,
}

impl<'s> HazardSearch<'s> {
    /// A search through the calls of `scope`, which runs only on the `cores` that are free.
    pub fn new(
        preparer: &'s Preparer<'s>,
        test_data: &'s TestData<'s>,
        scope: &'s Scope<'s>,
        cores: &'s Semaphore,
    ) -> Self {
        let mut call_bytes = 0;
        for entry in &test_data.task().entries {
            for benchmark in &scope.benchmarks {
                call_bytes = call_bytes.max(judge::call_bytes(entry, benchmark) as u64);
            }
        }
        let large_runs = large_runs_at_once(call_bytes, capacity::available_memory());
        Self {
            preparer,
            test_data,
            scope,
            cores,
            large_runs: Semaphore::new(large_runs),
        }
    }

    /// Searches `candidate`. Its library for the emulator is built, unless there is a `twin`.
    pub fn run(&self, candidate: &Candidate, twin: Option<BuiltLibrary>) -> Result<HazardPass> {
        let task = self.test_data.task();
        let policy = self.preparer.course().hazards();
        let name = &candidate.name;

        let core = self.cores.acquire();
        tracing::debug!("`{name}` runs on the emulator too, which looks for hazards");
        let program = match self
            .preparer
            .prepare_for_hazards(task, candidate, self.scope, twin)
        {
            Ok(program) => program,
            Err(halt) => {
                tracing::debug!("`{name}` cannot be built for the emulator: {halt:?}");
                return Ok(HazardPass::of_failed_build(policy, halt));
            }
        };
        let mut examination = Examination::new(Prepared {
            candidate,
            toolchain: None,
            device: Device::Emulator,
            program: Ok(self.on_free_cores(&program)),
        });
        examination.run_cases(self.test_data, self.scope, None)?;
        drop(core);
        self.run_benchmarks(&mut examination)?;

        for failure in &examination.findings {
            tracing::debug!(
                "on the emulator, `{name}` has a fault: {:?}",
                failure.kind()
            );
        }
        let report = examination.observations.take_emulation();
        let has_gaps = report.as_ref().is_some_and(|report| {
            !report.emulation.skipped.is_empty() || report.emulation.dry_run.is_some()
        });
        let run = EmulatedRun {
            has_gaps,
            contributions: examination.observations.contributions().clone(),
            failures: examination.findings,
            warnings: report.map_or_else(Vec::new, |report| report.warnings),
            results: examination.case_results,
            has_hidden_hazard: examination.observations.has_hidden_hazard(),
        };
        Ok(HazardPass::new(policy, run))
    }

    /// Has the emulator run what it can of each benchmark, for as long as nothing fails.
    fn run_benchmarks(&self, examination: &mut Examination) -> Result<()> {
        for case in &self.scope.benchmarks {
            let Some(program) = examination.passing_program().cloned() else {
                break;
            };
            // Whoever waits for memory holds no core.
            let _memory = self.large_runs.acquire();
            let _core = self.cores.acquire();
            let program = self.on_free_cores(&program);
            let observations = &mut examination.observations;
            if let Err(halt) =
                Benchmark::new(&program, self.test_data, case, observations).emulate()
            {
                let failure = halt.into_finding()?;
                let result = CaseResult::new(case, failure.kind().verdict());
                examination.case_results.push(result);
                examination.findings.push(failure);
            } else if self.scope.judges_rules_at(self.test_data.task(), case) {
                let mut withheld = WithheldRuns {
                    program: &program,
                    test_data: self.test_data,
                    observations,
                };
                withheld.at_benchmark();
            }
        }
        Ok(())
    }

    /// `program` on the caller's core and on those that are free. More threads would only add work.
    fn on_free_cores<'p>(&self, program: &Program<'p>) -> Program<'p> {
        let mut config = program.config().clone();
        if let Some(mut settings) = program.backend().emulator_settings() {
            settings.most_cores = 1 + self.cores.free();
            config = config.emulating(settings);
        }
        program.with_config(config)
    }
}

/// How many emulators may be in a call of `call_bytes`. They get a third of the memory that is
/// `available`, since the test data and the compilers have yet to take theirs.
fn large_runs_at_once(call_bytes: u64, available: Option<u64>) -> usize {
    let bytes_each = (COPIES_OF_ARRAYS * call_bytes).max(1);
    let room = available.unwrap_or(0) / 3;
    (room / bytes_each).max(1) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_memory_limits_how_many_large_runs_are_under_way() {
        // The gibibytes that are free, and the runs of a call of one gibibyte.
        for (available, expected) in [(Some(128), 14), (Some(20), 2), (Some(4), 1), (None, 1)] {
            let bytes = available.map(|gibibytes: u64| gibibytes << 30);
            assert_eq!(large_runs_at_once(1 << 30, bytes), expected);
        }
    }
}
