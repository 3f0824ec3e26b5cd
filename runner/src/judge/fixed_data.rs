//! Timed rounds for a benchmark whose data is the same in every call, such as a picture.
//!
//! No process is timed on values that it has seen, or code could remember its answer. So each timed
//! call gets a process of its own, which is warmed up on another case.

use std::sync::Arc;

use super::calls::CallRunner;
use super::observations::Observations;
use super::program::Program;
use super::round_times::{self, TimedRound};
use super::test_data::{CALLS_IN_A_CASE, TestData};
use crate::answer::{CallData, Novelty, novelty};
use crate::error::Result;
use crate::outcome::Halt;
use crate::spec::{Case, CaseRole};
use crate::timing::CallTime;

/// Whether any of the benchmark's `calls` has values that an earlier one has.
pub(super) fn has_fixed_data(benchmark: &Case, calls: &[CallData]) -> bool {
    calls.iter().enumerate().any(|(number, call)| {
        let mut earlier = calls[..number].iter();
        earlier.any(|earlier| novelty(benchmark, call, benchmark, earlier) != Novelty::New)
    })
}

/// A call that prepares a process for a timed one.
pub(super) struct WarmUp<'a> {
    case: &'a Case,
    calls: Arc<[CallData]>,
}

impl<'a> WarmUp<'a> {
    /// The largest required case that has none of the data of the benchmark's `calls`, if any has
    /// none. The caller must hold no lock on the machine.
    pub fn choose(
        test_data: &TestData<'a>,
        benchmark: &Case,
        calls: &[CallData],
    ) -> Result<Option<Self>> {
        let task = test_data.task();
        let mut cases: Vec<&Case> = task.cases.iter().collect();
        cases.retain(|case| case.role == CaseRole::Required && case.element == benchmark.element);
        cases.sort_by(|one, other| other.work.bytes.total_cmp(&one.work.bytes));

        for case in cases {
            let own = test_data.get_sharing_machine(case, CALLS_IN_A_CASE)?;
            let is_new = |call| novelty(benchmark, call, case, &own[0]) == Novelty::New;
            if calls.iter().all(is_new) {
                tracing::debug!(
                    "the benchmark's data is fixed, so `{}` warms up",
                    case.label
                );
                return Ok(Some(Self { case, calls: own }));
            }
        }
        tracing::debug!("every case has the benchmark's data, so nothing warms up");
        Ok(None)
    }
}

/// One round on fixed data. The caller must have the machine to itself.
pub(super) struct FixedDataRound<'a, 'o> {
    pub program: &'a Program<'a>,
    pub test_data: &'a TestData<'a>,
    pub observations: &'o mut Observations,
    pub warm_up: Option<WarmUp<'a>>,
    pub benchmark: &'a Case,
}

impl FixedDataRound<'_, '_> {
    /// The times of the first call that a process made, and then of each of `calls` but the first.
    pub fn run(&mut self, calls: &[CallData]) -> Result<TimedRound, Halt> {
        self.reset_script_folder()?;
        let mut first_call = None;
        let mut timed = Vec::new();
        for call in calls.chunks(1).skip(1) {
            let in_process = self.time(call)?;
            first_call = first_call.or(in_process.first().copied());
            timed.extend(in_process.last());
        }
        // A warm-up of another size bounds no timed call.
        let mut round = round_times::settle(self.program, self.benchmark, &timed)?;
        round.calls.splice(..0, first_call.map(|call| call.outside));
        Ok(round)
    }

    /// A script could have left an answer in its folder when a case had the benchmark's data. The
    /// warm-up puts back the kernels that its packages compile.
    fn reset_script_folder(&mut self) -> Result<(), Halt> {
        let Some(script) = self.program.config().code.script() else {
            return Ok(());
        };
        script.reset_folder()?;
        if let Some(warm_up) = &self.warm_up {
            let mut runner = CallRunner::new(self.program, self.test_data, self.observations);
            runner.run(warm_up.case, &warm_up.calls[..1])?;
        }
        Ok(())
    }

    /// Buffers that are sized by the first call are within the rules, so a call that fails after a
    /// warm-up at another size is made again with none.
    fn time(&mut self, call: &[CallData]) -> Result<Vec<CallTime>, Halt> {
        match self.time_in_new_process(call) {
            Err(Halt::Found(_)) if self.warm_up.is_some() => {
                let name = self.program.name();
                tracing::debug!("{name} failed after its warm-up, so it is timed with none");
                self.warm_up = None;
                self.time_in_new_process(call)
            }
            timed => timed,
        }
    }

    /// The times of the warm-up, if there is one, and of `call`.
    fn time_in_new_process(&mut self, call: &[CallData]) -> Result<Vec<CallTime>, Halt> {
        let config = self.program.config().clone().for_ranked_calls();
        let program = &self.program.with_config(config);
        program.leaving_no_files(|| {
            let mut runner = CallRunner::new(program, self.test_data, self.observations);
            let mut times = Vec::new();
            if let Some(warm_up) = &self.warm_up {
                times = runner.run(warm_up.case, &warm_up.calls[..1])?;
            }
            times.extend(runner.run(self.benchmark, call)?);
            Ok(times)
        })
    }
}
