//! Turns what is known of a failed worker, its reply or its exit status, into a typed fault.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::config::Code;
use super::protocol::{CrashReport, PythonException, Reply};
use crate::build::Script;
use crate::error::Error;
use crate::lines::Place;
use crate::outcome::faults::process::{
    AllocationFailure, FatalSignal, ProcessFault, ProcessRemark, WorkerPhase,
};
use crate::outcome::{Finding, Kind, Verdict};

/// An address below this is a null pointer plus an offset. These pages are never mapped.
const NEAR_NULL: u64 = 64 << 10;

/// The result of asking a loaded worker for something. After a failure the worker is of no further
/// use, and `Worker::end_with` completes the finding.
pub type WorkerResult<T> = Result<T, Box<Finding>>;

impl From<ProcessFault> for Box<Finding> {
    fn from(fault: ProcessFault) -> Self {
        Box::new(Finding::of(fault))
    }
}

/// The fault of a worker that ended with `status`, having sent `report` if it could.
pub fn fault_of_exit(
    status: ExitStatus,
    report: Option<&CrashReport>,
    phase: WorkerPhase,
) -> ProcessFault {
    if let Some(report) = report {
        if report.is_on_device {
            return ProcessFault::HostTouchedDeviceMemory;
        }
        // The crash handler may hang and be ended by an alarm, so its report comes first.
        if let Some(number) = report.signal {
            let signal = caught_signal(number, report.address);
            return ProcessFault::Killed { signal, phase };
        }
    }
    match status.signal() {
        Some(number) => ProcessFault::Killed {
            signal: FatalSignal::from_number(number),
            phase,
        },
        None => ProcessFault::Exited {
            status: status.code().unwrap_or(0),
            phase,
        },
    }
}

/// What a signal means that the worker's handler caught, with the address of the bad access.
fn caught_signal(number: i32, address: Option<u64>) -> FatalSignal {
    match (number, address) {
        (libc::SIGSEGV, Some(..NEAR_NULL)) => FatalSignal::NullPointer,
        // The processor gives no address for a general protection fault.
        (libc::SIGSEGV, None) => FatalSignal::MisalignedOrWild,
        _ => FatalSignal::from_number(number),
    }
}

/// The finding for a reply that is not the answer that was due.
pub fn finding_of_reply(reply: Reply, code: &Code) -> Box<Finding> {
    if let Some(error) = broken_package_behind(&reply, code) {
        return Box::new(Finding::of_machine(error));
    }
    let place = place_of_reply(&reply, code);
    Box::new(Finding::of(fault_of_reply(reply, code)).at(place))
}

/// The machine's fault, if `reply` is an exception from a promised package that fails without the
/// submission too.
pub fn broken_package_behind(reply: &Reply, code: &Code) -> Option<Error> {
    let Reply::Raised(exception) = reply else {
        return None;
    };
    code.script()?.broken_package(exception.modules.iter())
}

fn place_of_reply(reply: &Reply, code: &Code) -> Option<Place> {
    let Reply::Raised(exception) = reply else {
        return None;
    };
    let place = exception.place.as_ref()?;
    Some(Place {
        file: code.script()?.name_on_disk(place.file.clone()),
        line: place.line,
    })
}

/// The fault that a reply tells of. One that tells of none came out of turn, so it is garbled.
pub fn fault_of_reply(reply: Reply, code: &Code) -> ProcessFault {
    match reply {
        Reply::Threw(exception) if exception.starts_with("std::bad_alloc") => {
            ProcessFault::AllocationFailed(AllocationFailure::BadAlloc(exception))
        }
        Reply::Threw(exception) => ProcessFault::Threw { exception },
        Reply::Raised(exception) => match code.script() {
            Some(script) => fault_of_exception(exception, script),
            None => ProcessFault::GARBLED,
        },
        Reply::DeviceFailed { code, text } => ProcessFault::DeviceError { code, text },
        Reply::LaunchRefused(reason) => ProcessFault::LaunchRefused { reason },
        Reply::WrongResultType(reason) => ProcessFault::WrongResultType { reason },
        _ => ProcessFault::GARBLED,
    }
}

fn fault_of_exception(exception: PythonException, script: &Script) -> ProcessFault {
    if let Some(module) = exception.missing
        && !script.promises(&module)
    {
        let packages = script.packages().to_vec();
        return ProcessFault::MissingModule { module, packages };
    }

    let message = exception.message;
    if exception.invalid_source {
        ProcessFault::InvalidPython { reason: message }
    } else if is_memory_error(&message) {
        ProcessFault::AllocationFailed(AllocationFailure::MemoryError(message))
    } else {
        ProcessFault::Raised { exception: message }
    }
}

/// Whether the exception's type is `MemoryError`, or a package's `OutOfMemoryError` or the like.
fn is_memory_error(message: &str) -> bool {
    let type_name = message.split(':').next().unwrap_or(message);
    type_name.ends_with("MemoryError")
}

/// Completes the finding for a Python file whose import did not finish.
pub fn during_import(finding: Finding, script: &Script) -> Finding {
    let kind = finding.kind();

    // With no traceback to name a package, any that the file imports could be the cause.
    let has_no_traceback = finding.file.is_none() && matches!(kind, Kind::Crash | Kind::Exit);
    if has_no_traceback && let Some(error) = script.broken_package(script.imported.iter()) {
        return Finding::of_machine(error);
    }

    if kind.verdict() == Verdict::BuildFailed || matches!(kind, Kind::Machine | Kind::Unsupported) {
        return finding;
    }
    finding.with_remark(ProcessRemark::DuringImport)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PHASE: WorkerPhase = WorkerPhase::Calling;

    fn killed(signal: FatalSignal) -> ProcessFault {
        ProcessFault::Killed {
            signal,
            phase: PHASE,
        }
    }

    fn caught(signal: i32, address: Option<u64>) -> CrashReport {
        CrashReport {
            signal: Some(signal),
            address,
            ..CrashReport::default()
        }
    }

    #[test]
    fn a_crash_report_says_more_than_the_exit_status() {
        let on_device = CrashReport {
            is_on_device: true,
            ..caught(libc::SIGSEGV, Some(1 << 40))
        };
        let table = [
            (
                caught(libc::SIGSEGV, Some(8)),
                killed(FatalSignal::NullPointer),
            ),
            (
                caught(libc::SIGSEGV, Some(NEAR_NULL)),
                killed(FatalSignal::BadAccess),
            ),
            (
                caught(libc::SIGSEGV, None),
                killed(FatalSignal::MisalignedOrWild),
            ),
            (
                caught(libc::SIGTRAP, None),
                killed(FatalSignal::IllegalInstruction),
            ),
            (on_device, ProcessFault::HostTouchedDeviceMemory),
        ];
        let by_alarm = ExitStatus::from_raw(libc::SIGALRM);
        for (report, expected) in table {
            assert_eq!(fault_of_exit(by_alarm, Some(&report), PHASE), expected);
        }
    }

    #[test]
    fn without_a_caught_signal_the_exit_status_decides() {
        let segfault = ExitStatus::from_raw(libc::SIGSEGV);
        let fault = fault_of_exit(segfault, None, PHASE);
        assert_eq!(fault, killed(FatalSignal::BadAccess));

        let exit = ExitStatus::from_raw(3 << 8);
        let fault = fault_of_exit(exit, Some(&CrashReport::default()), PHASE);
        let expected = ProcessFault::Exited {
            status: 3,
            phase: PHASE,
        };
        assert_eq!(fault, expected);
    }

    #[test]
    fn only_the_type_of_an_exception_makes_it_a_memory_error() {
        let table = [
            ("MemoryError", true),
            ("OutOfMemoryError: CUDA out of memory", true),
            ("ValueError: not a MemoryError", false),
        ];
        for (message, expected) in table {
            assert_eq!(is_memory_error(message), expected, "{message}");
        }
    }
}
