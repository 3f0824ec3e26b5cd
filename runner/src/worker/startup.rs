//! The requests that take a ready worker to a loaded submission.
//!
//! What only the machine can fail is asked first, since a loaded submission can forge any reply.

use std::path::Path;
use std::time::Duration;

use super::config::{Code, WorkerConfig};
use super::connection::{Connection, SETUP_LIMIT};
use super::protocol::{Reply, Request};
use super::{failure, load_failure};
use crate::build::Watcher;
use crate::emulator::Notice;
use crate::error::{Error, Result};
use crate::outcome::faults::judge::JudgeRemark;
use crate::outcome::faults::process::{ProcessFault, SetupCause, SetupStep, WorkerPhase};
use crate::outcome::{Finding, Kind};
use crate::sandbox::LateFilter;
use crate::spec::EntryPoint;

/// What came of loading a watcher.
pub enum WatchState {
    /// The watcher reports on the worker's calls.
    Watched,
    /// CUPTI refused the watcher, so the worker runs without it.
    Refused(Error),
}

/// Has a Python worker import the package that makes its arrays.
pub fn import_arrays(
    worker: &mut Connection,
    code: &Code,
    limit: Duration,
) -> Result<(), ProcessFault> {
    let cause = match worker.ask(
        &Request::ImportArrays {},
        limit,
        WorkerPhase::ImportingArrays,
    ) {
        Ok(Reply::Done) => return Ok(()),
        Ok(Reply::Unable(reason)) => SetupCause::Reported(reason),
        Ok(other) => match failure::broken_package_behind(&other, code) {
            Some(error) => SetupCause::Reported(error.to_string()),
            None => SetupCause::Fault(Box::new(failure::fault_of_reply(other, code))),
        },
        Err(fault) => SetupCause::Fault(Box::new(fault)),
    };
    let step = SetupStep::ImportArrays;
    Err(ProcessFault::SetupFailed { step, cause })
}

/// Has the worker load `watcher`. `submission` is the path that it will load next.
pub fn start_watcher(
    worker: &mut Connection,
    watcher: &Watcher,
    submission: &Path,
) -> Result<WatchState, ProcessFault> {
    let request = Request::Watch {
        watcher: watcher.clone(),
        submission: submission.into(),
    };
    match worker.ask(&request, SETUP_LIMIT, WorkerPhase::Starting) {
        Ok(Reply::Unable(reason)) => {
            let message = format!("CUPTI does not start: {reason}");
            tracing::debug!("a worker runs unwatched, since {message}");
            let error = Error::machine(message, Watcher::REMEDY);
            Ok(WatchState::Refused(error))
        }
        Ok(_) => Ok(WatchState::Watched),
        Err(fault) => Err(ProcessFault::SetupFailed {
            step: SetupStep::StartWatcher,
            cause: SetupCause::Fault(Box::new(fault)),
        }),
    }
}

/// Takes from the worker the local sockets that it needed to reach its profiler.
pub fn close_sockets(worker: &mut Connection) -> Result<()> {
    let reason = match LateFilter::against_sockets() {
        Ok(filter) => match worker.ask_for_gpu_work(&Request::Confine { filter }) {
            Ok(_) => return Ok(()),
            Err(fault) => format!("{fault:?}"),
        },
        Err(error) => error.to_string(),
    };
    Err(Error::machine(
        format!("cannot keep profiled code from this machine's sockets: {reason}"),
        "if you trust the code, add `--no-sandbox`",
    ))
}

/// Has the worker load the submission at `path`. Returns the finding if that fails, and an error if
/// the machine could not load any library like it.
pub fn load_submission(
    worker: &mut Connection,
    config: &WorkerConfig,
    entry: &EntryPoint,
    path: &Path,
    limit: Duration,
) -> Result<Option<Finding>> {
    let request = Request::Load {
        path: path.into(),
        function: entry.signature.function.clone(),
        parameters: entry.bindings.len(),
    };
    let finding = match worker.ask(&request, limit, WorkerPhase::Loading) {
        Ok(Reply::Done) => return Ok(None),
        Ok(Reply::Unable(reason)) => Finding::of(fault_of_refusal(reason, config, path)?),
        Ok(Reply::MissingFunction { reason, found }) => {
            Finding::of(ProcessFault::MissingFunction {
                reason,
                wanted: entry.signature.declaration.clone(),
                found,
            })
        }
        Ok(other) => {
            let finding = *failure::finding_of_reply(other, &config.code);
            with_refusal(finding, worker.reports.notices.pop())
        }
        Err(fault) => finding_of_death(fault, worker.reports.notices.pop()),
    };

    match config.code.script() {
        Some(script) => {
            let finding = failure::during_import(finding, script);
            if finding.kind() != Kind::Machine {
                script.require_sound_staff_code(entry)?;
            }
            Ok(Some(finding))
        }
        None => Ok(Some(finding)),
    }
}

fn fault_of_refusal(reason: String, config: &WorkerConfig, path: &Path) -> Result<ProcessFault> {
    match &config.code {
        Code::Library { library_folder, .. } => {
            load_failure::explain(reason, path, library_folder.as_deref(), &config.sandbox)
        }
        // The Python worker never gives this answer to a request to load.
        Code::Script(_) => Ok(ProcessFault::GARBLED),
    }
}

/// Python raises an exception for a refusal, and only the emulator has said why it refused.
fn with_refusal(finding: Finding, last_notice: Option<Notice>) -> Finding {
    match last_notice {
        Some(Notice::Refused { fault, .. }) => finding.with_remark(JudgeRemark::PrecededByRefusal(
            Box::new(fault.into_finding()),
        )),
        _ => finding,
    }
}

/// If the emulator ended the process in a constructor, its last notice is the cause.
fn finding_of_death(fault: ProcessFault, last_notice: Option<Notice>) -> Finding {
    match last_notice {
        Some(Notice::Fault(cause) | Notice::OverBudget(Some(cause))) => cause.into_finding(),
        Some(Notice::OverBudget(None)) => Finding::of(ProcessFault::ConstructorsOverBudget),
        _ => Finding::of(fault),
    }
}
