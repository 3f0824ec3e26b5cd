//! Lets a worker repeat a call by itself, between two calls that are checked.
//!
//! The second check is on new values. It catches code that went wrong, and perhaps became fast, on
//! the way.

use std::sync::Arc;

use super::arguments::{CallArguments, call_bytes};
use super::calls::CallRunner;
use super::observations::Observations;
use super::program::Program;
use super::test_data::{CALLS_IN_A_CASE, TestData};
use crate::answer::CallData;
use crate::error::Result;
use crate::outcome::Halt;
use crate::outcome::faults::judge::JudgeRemark;
use crate::spec::Case;
use crate::worker::{Call, Worker, WorkerConfig, WorkerResult};

/// One case of one program, made ready to be repeated.
pub(super) struct Repetition<'a> {
    /// The program, with room on the device for this case.
    pub program: Program<'a>,
    /// The data of the two calls that are checked.
    pub calls: Arc<[CallData]>,
    test_data: &'a TestData<'a>,
    case: &'a Case,
}

/// What came of the work between the two checks.
pub(super) struct Repeated<T> {
    pub result: T,
    /// The worker, which is still running.
    pub worker: Option<Worker>,
}

impl<'a> Repetition<'a> {
    /// The worker will be started with `config`. The caller must hold no lock on the machine.
    pub fn prepare(
        program: &Program<'a>,
        config: WorkerConfig,
        test_data: &'a TestData<'a>,
        case: &'a Case,
    ) -> Result<Self> {
        let config = config.with_array_bytes(call_bytes(program.entry(), case));
        Ok(Self {
            program: program.with_config(config),
            calls: test_data.get_sharing_machine(case, CALLS_IN_A_CASE)?,
            test_data,
            case,
        })
    }

    /// The call that is repeated.
    pub fn call(&self) -> Call<'_> {
        let arguments = CallArguments {
            entry: self.program.entry(),
            case: self.case,
            data: &self.calls[0],
            seed: self.test_data.seed(),
            number: 0,
        };
        arguments.to_call()
    }

    /// Checks one call, hands its worker to `work`, and then checks another call in that worker.
    pub fn between_checks<T>(
        &self,
        observations: &mut Observations,
        work: impl FnOnce(&mut Worker) -> WorkerResult<T>,
    ) -> Result<Repeated<T>, Halt> {
        let mut first_check = CallRunner::new(&self.program, self.test_data, observations);
        first_check.run(self.case, &self.calls[..1])?;
        let worker = match first_check.into_worker() {
            Some(worker) => worker,
            None => Worker::start(self.program.config(), self.program.entry())?,
        };
        self.work_and_check(worker, observations, work)
            .map_err(|halt| match halt {
                Halt::Found(finding) => finding.with_remark(JudgeRemark::AfterManyCalls).into(),
                Halt::Abort(_) => halt,
            })
    }

    fn work_and_check<T>(
        &self,
        mut worker: Worker,
        observations: &mut Observations,
        work: impl FnOnce(&mut Worker) -> WorkerResult<T>,
    ) -> Result<Repeated<T>, Halt> {
        let result = match work(&mut worker) {
            Ok(result) => result,
            Err(mut finding) => {
                finding.case = Some(self.case.label.clone());
                return Err(worker.end_with(*finding).into());
            }
        };
        let mut second_check =
            CallRunner::new(&self.program, self.test_data, observations).with_worker(Some(worker));
        second_check.run(self.case, &self.calls[1..])?;
        Ok(Repeated {
            result,
            worker: second_check.into_worker(),
        })
    }
}
