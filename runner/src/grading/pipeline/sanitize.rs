//! Decides when a submission runs under a sanitizer, and adds what that finds.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::candidate::Runnable;
use super::prepare::Preparer;
use super::scope::Scope;
use crate::build::Toolkit;
use crate::build::toolchain::{self, Sanitizer};
use crate::error::Result;
use crate::judge::{self, AddressSanitizer, ComputeSanitizer, TestData};
use crate::outcome::faults::grading::GradingFault;
use crate::outcome::faults::judge::JudgeRemark;
use crate::outcome::{Finding, Halt};
use crate::spec::Case;
use crate::verdict::Verdict;
use crate::worker::WorkerConfig;

/// The longest that a call may take when a crash or a hang is repeated. A small case needs far
/// less, and a loop that never ends has cost its whole limit once already.
const REPEAT_CALL_LIMIT: Duration = Duration::from_secs(2);

/// Runs one submission under its language's sanitizer.
pub(super) struct SanitizerRun<'s> {
    /// It builds the submission again, where the sanitizer needs that.
    pub preparer: &'s Preparer<'s>,
    /// The task's inputs and expected values.
    pub test_data: &'s TestData<'s>,
    /// The cases, and whether a sanitizer was asked for.
    pub scope: &'s Scope<'s>,
    /// The submission.
    pub runnable: Runnable<'s>,
}

impl SanitizerRun<'_> {
    /// Runs the sanitizer if it was asked for, or if host code crashed, hung or overran an array,
    /// and adds to the submission's `findings`.
    pub fn add_findings(&self, findings: &mut Vec<Finding>) -> Result<()> {
        let language = self.runnable.sources.entry.language;
        let found = match toolchain::of(language).sanitizer() {
            Sanitizer::Address => self.check_host_code(findings),
            Sanitizer::Compute => self.check_device_code(),
        };
        let found = match found {
            Ok(found) => found,
            Err(halt) => vec![halt.into_finding()?],
        };
        // They know their line, so they come first among those that are as grave.
        findings.splice(..0, found);
        Ok(())
    }

    fn check_device_code(&self) -> Result<Vec<Finding>, Halt> {
        let Runnable { sources, program } = self.runnable;
        if !self.scope.sanitizes || !program.backend().is_real_gpu() {
            return Ok(Vec::new());
        }
        let executable = Toolkit::sanitizer()?;
        let own_files: Vec<&Path> = sources.files.keys().map(PathBuf::as_path).collect();
        ComputeSanitizer::new(program, self.test_data, &executable, &own_files)
            .run(&self.scope.shown_cases())
    }

    /// An invalid access that explains a crash or a hang takes its place among the `findings`.
    fn check_host_code(&self, findings: &mut Vec<Finding>) -> Result<Vec<Finding>, Halt> {
        if let Some(cause) = self.cause_of_crash(findings) {
            findings.retain(|finding| !judge::may_follow_stray_access(finding));
            return Ok(vec![cause]);
        }
        let verdict = Verdict::of(findings);
        if !self.scope.sanitizes || matches!(verdict, Verdict::RunFailed | Verdict::TooSlow) {
            return Ok(Vec::new());
        }
        match self.first_invalid_access() {
            Ok(access) => Ok(Vec::from_iter(access)),
            // The plain build ran, so any other failure is the sanitizer's.
            Err(Halt::Found(end)) => Ok(vec![Finding::of(GradingFault::SanitizerFailed(end))]),
            Err(abort) => Err(abort),
        }
    }

    /// The invalid access behind the first crash or hang whose case is small enough to repeat.
    fn cause_of_crash(&self, findings: &[Finding]) -> Option<Finding> {
        let program = self.runnable.program;
        for crash in findings {
            let Some(case) = judge::suspect_case(crash, &self.scope.shown_cases(), program.entry())
            else {
                continue;
            };
            tracing::debug!(
                "`{}` may have strayed, so `{}` is repeated under AddressSanitizer",
                program.name(),
                case.label
            );
            return match self.repeat(case) {
                Ok(access) => {
                    let remark = JudgeRemark::FollowedBy(Box::new(crash.clone()));
                    Some(access?.with_remark(remark))
                }
                Err(Halt::Found(end)) => {
                    tracing::debug!("no cause was found: that ended in {:?}", end.kind());
                    None
                }
                Err(Halt::Abort(error)) => {
                    tracing::debug!("no cause was found: {error}");
                    None
                }
            };
        }
        None
    }

    fn repeat(&self, case: &Case) -> Result<Option<Finding>, Halt> {
        let config = self.build()?;
        let call_limit = config.call_limit.min(REPEAT_CALL_LIMIT);
        self.invalid_access(&config.with_call_limit(call_limit), case)
    }

    fn first_invalid_access(&self) -> Result<Option<Finding>, Halt> {
        let config = self.build()?;
        for case in judge::sanitized_cases(&self.scope.shown_cases(), self.runnable.program.entry())
        {
            if let Some(access) = self.invalid_access(&config, case)? {
                return Ok(Some(access));
            }
        }
        Ok(None)
    }

    fn build(&self) -> Result<WorkerConfig, Halt> {
        let task = self.test_data.task();
        self.preparer
            .address_sanitized(task, self.runnable, self.scope)
    }

    fn invalid_access(&self, config: &WorkerConfig, case: &Case) -> Result<Option<Finding>, Halt> {
        AddressSanitizer::new(self.runnable.program, self.test_data, config).run(case)
    }
}
