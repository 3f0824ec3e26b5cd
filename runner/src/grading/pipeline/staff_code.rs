//! Finds out whether a build failed through the staff's adapter or provided files.
//!
//! A name that the staff misspelt looks like one that the student lacks. So the staff's own solution
//! is built too, and if it fails in the same way, the fault is the spec's.

use super::candidate::{Candidate, Prepared};
use super::prepare::Preparer;
use super::scope::Scope;
use crate::error::Result;
use crate::outcome::faults::Fault;
use crate::outcome::faults::build::{BuildFault, CompileErrorCause};
use crate::outcome::{Finding, Halt};
use crate::report::faults::describe;
use crate::spec::Task;

/// Fails if one of the `builds` failed as that of the task's `ref` does.
pub(super) fn require_sound_staff_code<'p>(
    preparer: &Preparer,
    task: &Task,
    builds: impl Iterator<Item = &'p Prepared<'p>>,
) -> Result<()> {
    let mut suspects: Vec<_> = builds.filter_map(suspect_failure).collect();
    if suspects.is_empty() {
        return Ok(());
    }
    let course = preparer.course();
    let implementations = course.implementations(task)?;
    let Some(reference) = implementations.iter().find(|it| it.entrant.is_reference()) else {
        return Ok(());
    };

    tracing::debug!("the staff's code could have failed a build, so `ref` is built too");
    let candidate = Candidate::read(course, task, "ref", &reference.origin);
    let prepared = preparer
        .prepare(task, &candidate, &Scope::quick(task))
        .prepared;
    let (Some(sources), Some(failure)) = (candidate.sources(), suspect_failure(&prepared)) else {
        return Ok(());
    };
    suspects.retain(|suspect| is_same_failure(suspect, failure));
    let files = &sources.entry.files;
    let (Some(_), Some(file)) = (
        suspects.first(),
        files.adapter.iter().chain(files.staff()).next(),
    ) else {
        return Ok(());
    };

    let reason = describe(failure).message;
    let message = format!("the staff's code does not build with the task's own `ref`: {reason}");
    let help = format!(
        "fix it, or kernels/{}/ref, and run `runner lint`",
        task.name
    );
    let error = file.error(message).help(help);
    Err(files.fault(error.log(failure.log.as_deref().unwrap_or_default())))
}

/// Why `build` failed, if it has code of the staff's that could be why.
fn suspect_failure<'p>(build: &'p Prepared) -> Option<&'p Finding> {
    build.candidate.sources()?.entry.files.staff().next()?;
    let Err(Halt::Found(finding)) = &build.program else {
        return None;
    };
    let is_suspect = match &finding.fault {
        Fault::Build(BuildFault::MissingEntry(_)) => true,
        Fault::Build(BuildFault::CompileError(error)) => {
            let is_in_staff_file =
                matches!(error.cause, Some(CompileErrorCause::InStaffFile { .. }));
            is_in_staff_file || finding.line.is_none()
        }
        _ => false,
    };
    is_suspect.then_some(finding)
}

/// What each source has in place of the missing thing may differ.
fn is_same_failure(one: &Finding, other: &Finding) -> bool {
    let (Fault::Build(one), Fault::Build(other)) = (&one.fault, &other.fault) else {
        return false;
    };
    match (one, other) {
        (BuildFault::MissingEntry(one), BuildFault::MissingEntry(other)) => {
            one.function == other.function
        }
        (BuildFault::CompileError(one), BuildFault::CompileError(other)) => {
            one.message == other.message
        }
        _ => false,
    }
}
