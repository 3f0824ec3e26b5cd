//! Findings for the ways in which a worker fails to answer.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use super::protocol::Raised;
use crate::build::Script;
use crate::outcome::{Finding, Kind, Verdict};

pub fn died(status: ExitStatus, during: &str) -> Finding {
    let Some(signal) = status.signal() else {
        return Finding::new(
            Kind::Exit,
            format!("the program exited with status {} {during}", status.code().unwrap_or_default()),
        )
        .help("return the result; do not call `exit`");
    };
    let (cause, help) = match signal {
        libc::SIGSEGV => (
            "SIGSEGV (a bad memory access)".into(),
            "look for an index out of range, a null or device pointer used on the host, or a huge local array",
        ),
        libc::SIGBUS => {
            ("SIGBUS (a bad memory access)".into(), "look for a misaligned pointer or an index out of range")
        }
        libc::SIGABRT => (
            "SIGABRT (an abort)".into(),
            "look for a failed assert, an exception in a thread or a global's constructor, or a write past the end of an allocation",
        ),
        libc::SIGFPE => {
            ("SIGFPE (an integer division by zero)".into(), "check what each division gives at this case's sizes")
        }
        libc::SIGILL | libc::SIGTRAP => {
            ("an illegal instruction".into(), "look for a missing `return`, or an intrinsic that this processor lacks")
        }
        libc::SIGKILL => {
            ("SIGKILL".into(), "the system does this when memory runs out: look for a huge or repeated allocation")
        }
        other => (format!("signal {other}"), "find what in the code raises this signal"),
    };
    Finding::new(Kind::Crash, format!("the program was killed by {cause} {during}")).help(help)
}

pub fn timed_out(limit: Duration, during: &str) -> Finding {
    Finding::new(Kind::Timeout, format!("the program was still running after {} s {during}", limit.as_secs_f64()))
        .help("look for a loop that never ends or a wait that nothing answers; otherwise make it faster")
}

pub fn threw(exception: &str) -> Finding {
    Finding::new(Kind::Crash, format!("the program threw {exception}"))
        .help("mend what raises it, or catch it before it leaves the function")
}

/// A promised package that fails without the submission is the machine's fault.
pub fn raised(Raised { message, place, modules, missing, invalid_source }: Raised, script: &Script) -> Finding {
    if let Some(broken) = script.broken_package(modules.iter()) {
        return Finding::of_machine(broken);
    }
    let finding = match missing.filter(|missing| !script.promises(missing)) {
        Some(missing) => Finding::new(Kind::CompileError, format!("there is no module `{missing}`")).help(format!(
            "import only the standard library, files in the submission's own folder, and the course's packages: {}",
            script.packages().join(", ")
        )),
        None if invalid_source => Finding::new(Kind::CompileError, message).help("mend that line"),
        None => Finding::new(Kind::Crash, format!("the program raised {message}"))
            .help("the traceback's last line in your own file is the place to start"),
    };
    let (file, line) = place.map(|(file, line)| (script.name_on_disk(file), line)).unzip();
    Finding { file, line, ..finding }
}

/// For a Python file whose import did not finish.
pub fn while_importing(finding: Finding, script: &Script) -> Finding {
    let has_no_traceback = finding.file.is_none() && matches!(finding.kind, Kind::Crash | Kind::Exit);
    match has_no_traceback.then(|| script.broken_package(script.imported.iter())).flatten() {
        Some(broken) => Finding::of_machine(broken),
        None if finding.kind.verdict() == Verdict::BuildFailed || finding.kind == Kind::Machine => finding,
        None => finding.help("this happened on import: put any test of your own under `if __name__ == \"__main__\":`"),
    }
}

pub fn launch_refused(reason: &str) -> Finding {
    Finding::new(Kind::LaunchRefused, format!("the launch of the kernel was refused, so it never ran: {reason}")).help(
        "it must be `__global__` and fit the case's block: see its `__launch_bounds__`, registers and shared memory",
    )
}

pub fn confused() -> Finding {
    interfered("garbled its connection to the runner")
}

/// The codes are those of `cudaError_t`.
pub fn device_failed(code: i32, text: &str) -> Finding {
    const ILLEGAL_ADDRESS: i32 = 700;
    /// An unfit driver, a lost or busy device, and failures of its hardware.
    const THE_MACHINES: [i32; 9] = [34, 35, 46, 100, 214, 220, 802, 803, 804];
    let message = format!("the GPU reported: {text} (CUDA error {code})");
    match code {
        ILLEGAL_ADDRESS => Finding::new(Kind::OutOfBounds, message)
            .help("check each kernel's indices against the sizes, and that its pointers are device pointers"),
        _ if THE_MACHINES.contains(&code) => Finding::new(Kind::Machine, message).help("run `runner doctor`"),
        _ => Finding::new(Kind::Crash, message).help("run the kernel under compute-sanitizer to find the line"),
    }
}

pub fn interfered(how: &str) -> Finding {
    Finding::new(Kind::Crash, format!("the program {how}"))
        .help("look for a stray write to memory or to a file descriptor that the code did not open")
}

pub fn ran_off_the_clock() -> Finding {
    Finding::new(Kind::Rule, "the program resumed itself while the clock was stopped")
        .help("do all the work between the call and its return")
}
