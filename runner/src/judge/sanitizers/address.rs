//! Runs host code under AddressSanitizer.
//!
//! Without it, a stray access ends in a crash or a hang far from its own line, or in neither.

use super::address_report::parse_report;
use crate::answer::CallData;
use crate::judge::arguments::CallArguments;
use crate::judge::program::Program;
use crate::judge::test_data::{CALLS_IN_A_CASE, TestData};
use crate::machine::lock::Lock;
use crate::outcome::faults::judge::JudgeFault;
use crate::outcome::{Finding, Halt};
use crate::spec::Case;
use crate::worker::{Worker, WorkerConfig, WorkerResult};

/// Looks for stray accesses in the host code of one program.
pub struct AddressSanitizer<'a> {
    program: &'a Program<'a>,
    test_data: &'a TestData<'a>,
    config: &'a WorkerConfig,
}

impl<'a> AddressSanitizer<'a> {
    /// `config` starts a worker on the program's instrumented build.
    pub fn new(
        program: &'a Program<'a>,
        test_data: &'a TestData<'a>,
        config: &'a WorkerConfig,
    ) -> Self {
        Self {
            program,
            test_data,
            config,
        }
    }

    /// The first stray access in `case`, if there is one. An error says how the process ended, if
    /// it neither returned from its calls nor reported such an access.
    pub fn run(&self, case: &Case) -> Result<Option<Finding>, Halt> {
        let _share = Lock::share_machine(self.test_data.observer())?;
        let step = format!("AddressSanitizer, {}", case.label);
        self.test_data.announce(self.program.name(), &step);
        let calls = self.test_data.get(case, CALLS_IN_A_CASE)?;
        let mut worker = Worker::start(self.config, self.program.entry())?;
        let Err(failure) = self.make_calls(&mut worker, case, &calls) else {
            return Ok(None);
        };

        let mut ending = worker.end_with(*failure);
        ending.case = Some(case.label.clone());
        let Some(access) = ending.log.as_deref().and_then(parse_report) else {
            return Err(ending.into());
        };
        // The sanitizer aborts at the access, so the line of the crash is that of the access.
        let mut finding = Finding::of(JudgeFault::StrayHostAccess(access));
        finding.case = ending.case;
        finding.file = ending.file;
        finding.line = ending.line;
        Ok(Some(finding))
    }

    fn make_calls(&self, worker: &mut Worker, case: &Case, calls: &[CallData]) -> WorkerResult<()> {
        for (number, data) in calls.iter().enumerate() {
            let arguments = CallArguments {
                entry: self.program.entry(),
                case,
                data,
                seed: self.test_data.seed(),
                number,
            };
            worker.call_and_inspect(&arguments.to_call(), drop)?;
        }
        Ok(())
    }
}
