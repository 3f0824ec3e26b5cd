//! Repeats timed calls under the watcher, which timed calls themselves never have.

use super::calls::CallRunner;
use super::observations::Observations;
use super::program::Program;
use super::test_data::TestData;
use crate::answer::CallData;
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind, Verdict};
use crate::spec::Case;

/// An untimed run of one case in a watched process of its own.
pub(super) struct WatchedRun<'a> {
    pub program: &'a Program<'a>,
    pub test_data: &'a TestData<'a>,
    pub observations: &'a mut Observations,
    pub case: &'a Case,
}

impl WatchedRun<'_> {
    /// The cause of `failure`, if making the calls again shows one, and otherwise `failure` itself.
    pub fn cause_of(&mut self, failure: Halt, calls: &[CallData]) -> Halt {
        if !self.program.can_be_watched() || !may_have_cause_on_gpu(&failure) {
            return failure;
        }
        match self.run(calls) {
            Some(finding) if is_cause(&finding) => finding.into(),
            _ => failure,
        }
    }

    /// Makes the calls, and returns what went wrong in them.
    pub fn run(&mut self, calls: &[CallData]) -> Option<Finding> {
        let name = self.program.name();
        self.test_data.announce(name, "watching the benchmark");
        match self.make_calls(calls) {
            Ok(()) => None,
            Err(Halt::Found(finding)) => Some(*finding),
            Err(Halt::Abort(error)) => {
                tracing::debug!("cannot watch {name}, so its unwatched result stands: {error}");
                None
            }
        }
    }

    fn make_calls(&mut self, calls: &[CallData]) -> Result<(), Halt> {
        let _share = Lock::share_machine(self.test_data.observer())?;
        let program = self.program.with_config(self.program.watched_config());
        program.leaving_no_files(|| {
            let mut runner = CallRunner::new(&program, self.test_data, self.observations);
            runner.run(self.case, calls).map(drop)
        })
    }
}

/// Whether `failure` could follow from a CUDA call that failed unnoticed.
fn may_have_cause_on_gpu(failure: &Halt) -> bool {
    let Halt::Found(finding) = failure else {
        return false;
    };
    matches!(
        finding.kind().verdict(),
        Verdict::TestFailed | Verdict::RunFailed
    )
}

/// Whether `finding` tells more than an unwatched run could.
fn is_cause(finding: &Finding) -> bool {
    let is_seen_by_watcher = matches!(
        finding.kind(),
        Kind::LaunchRefused | Kind::OutOfBounds | Kind::StaleOutput | Kind::Machine
    );
    is_seen_by_watcher || finding.blames_machine()
}
