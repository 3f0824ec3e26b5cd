//! Chooses the sanitizer for a submission, and when to run it.

use std::path::PathBuf;
use std::time::Duration;

use super::{Grader, Scope};
use crate::build::{self, Sources, Toolkit};
use crate::error::{Error, Result};
use crate::judge::{self, Judge, Program};
use crate::machine::lock::Lock;
use crate::outcome::{Finding, Halt, Kind, Verdict};
use crate::spec::{Language, Task};
use crate::worker::{Code, Launch, Scrutiny};

/// A small case needs far less, and a loop that never ends has cost its limit once already.
const SECOND_LOOK: Duration = Duration::from_secs(2);

impl Grader<'_> {
    /// Host code that crashed or hung is sanitized without being asked.
    pub(super) fn sanitize(
        &self,
        task: &Task,
        judge: &mut Judge,
        (sources, program): (&Sources, &Program),
        scope: &Scope,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        let found = if program.entry.language == Language::Cpp {
            let suspect = findings
                .iter()
                .find_map(|it| Some((judge::suspect_case(it, &scope.cases, program.entry)?, it)));
            let explained = suspect.and_then(|(case, end)| {
                let launch = self.instrumented(task, sources, program, scope).ok()?;
                let launch = Launch {
                    call_limit: launch.call_limit.min(SECOND_LOOK),
                    ..launch
                };
                Some(
                    judge
                        .stray_access(program, &launch, case)
                        .ok()??
                        .note(format!("afterwards {}", end.message)),
                )
            });
            match explained {
                Some(cause) => {
                    findings.retain(|it| {
                        !it.is_error() || !matches!(it.kind, Kind::Crash | Kind::Timeout)
                    });
                    Ok(vec![cause])
                }
                None if scope.sanitizes
                    && !matches!(Verdict::of(findings), Verdict::RunFailed | Verdict::TooSlow) =>
                {
                    self.first_stray_access(task, judge, (sources, program), scope)
                        .map(Vec::from_iter)
                }
                None => return Ok(()),
            }
        } else if scope.sanitizes && program.watcher.is_some() {
            let files: Vec<_> = sources.files.keys().map(PathBuf::as_path).collect();
            Toolkit::sanitizer()
                .map_err(Halt::from)
                .and_then(|tool| judge.sanitize(program, &scope.cases, &tool, &files))
        } else {
            return Ok(());
        };
        // They know the line, so they come first among their kind.
        findings.splice(
            ..0,
            found.or_else(|halt| halt.into_finding().map(|finding| vec![finding]))?,
        );
        Ok(())
    }

    fn first_stray_access(
        &self,
        task: &Task,
        judge: &mut Judge,
        (sources, program): (&Sources, &Program),
        scope: &Scope,
    ) -> Result<Option<Finding>, Halt> {
        // The plain build ran, so any other failure is the sanitizer's.
        let unfinished = |halt: Halt| match halt.into_finding() {
            Ok(end) => Error::machine(
                format!("AddressSanitizer did not finish: {}", end.message),
                "see that g++ can build and run with `-fsanitize=address`, or leave out `--sanitize`",
            ),
            Err(error) => error,
        };
        let launch = self
            .instrumented(task, sources, program, scope)
            .map_err(unfinished)?;
        let mut cases = judge::sanitized_cases(&scope.cases, program.entry).into_iter();
        Ok(cases
            .find_map(|case| judge.stray_access(program, &launch, case).transpose())
            .transpose()
            .map_err(unfinished)?)
    }

    fn instrumented(
        &self,
        task: &Task,
        sources: &Sources,
        program: &Program,
        scope: &Scope,
    ) -> Result<Launch, Halt> {
        let (compiler, runtime) = self.compiler(task, sources, scope)?.checking_addresses()?;
        let _share = Lock::share_machine(self.observer)?;
        let code = Code::Library {
            built: Some(build::build(sources, &compiler)?),
            library_folder: None,
        };
        Ok(Launch {
            code,
            scrutiny: Scrutiny::Addresses(runtime),
            ..program.launch.clone()
        })
    }
}
