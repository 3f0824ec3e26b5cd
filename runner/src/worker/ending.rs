//! Findings for the ways in which a worker fails to answer.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use super::protocol::{LastWords, Raised};
use crate::build::Script;
use crate::machine::usage::Excess;
use crate::outcome::{Finding, Kind, Verdict};

pub fn died(status: ExitStatus, words: LastWords, during: &str) -> Finding {
    /// The first pages, which are never mapped.
    const NEAR_NULL: u64 = 64 << 10;
    if words.is_on_device {
        return Finding::new(
            Kind::HostDereference,
            "host code touches memory that is on the device",
        )
        .help("only kernels can follow a device pointer: copy the values with cudaMemcpy");
    }
    let Some(signal) = words.signal.or(status.signal()) else {
        return Finding::new(
            Kind::Exit,
            format!(
                "the program exited with status {} {during}",
                status.code().unwrap_or_default()
            ),
        )
        .help("return the result; do not call `exit`");
    };
    let (cause, help) = match signal {
        libc::SIGSEGV if words.address.is_some_and(|address| address < NEAR_NULL) => (
            "SIGSEGV (an access through a null pointer)".into(),
            "see that the pointer was set; a vector that was never given a size has no elements to write to",
        ),
        // The processor gives no address for these two.
        libc::SIGSEGV if words.signal.is_some() && words.address.is_none() => (
            "SIGSEGV (a misaligned vector access, or a wild pointer)".into(),
            "`_mm256_load_ps`, `_store_ps` and `_stream_ps` need a multiple of 32, and a std::vector starts at one of 16: use `_loadu_ps` and `_storeu_ps`. Otherwise see what overwrote the pointer",
        ),
        libc::SIGSEGV => (
            "SIGSEGV (a bad memory access)".into(),
            "look for an index out of range, a null or device pointer used on the host, or a huge local array",
        ),
        libc::SIGBUS => (
            "SIGBUS (a bad memory access)".into(),
            "look for a misaligned pointer or an index out of range",
        ),
        libc::SIGABRT => (
            "SIGABRT (an abort)".into(),
            "look for a failed assert, an exception in a thread or a global's constructor, or a write past the end of an allocation",
        ),
        libc::SIGFPE => (
            "SIGFPE (an integer division by zero)".into(),
            "check what each division gives at this case's sizes",
        ),
        libc::SIGILL | libc::SIGTRAP => (
            "an illegal instruction".into(),
            "look for a missing `return`, or an intrinsic that this processor lacks",
        ),
        libc::SIGKILL => (
            "SIGKILL".into(),
            "look for a call of `kill`, or for a huge or repeated allocation",
        ),
        other => (
            format!("signal {other}"),
            "find what in the code raises this signal",
        ),
    };
    let finding = Finding::new(
        Kind::Crash,
        format!("the program was killed by {cause} {during}"),
    )
    .help(help);
    Finding {
        blames_machine: is_sent_to_end(signal),
        ..finding
    }
}

/// As by `kill`, or by a daemon that frees memory. No fault in a program raises these, though it can send them itself.
pub fn is_sent_to_end(signal: i32) -> bool {
    [
        libc::SIGKILL,
        libc::SIGTERM,
        libc::SIGHUP,
        libc::SIGINT,
        libc::SIGQUIT,
    ]
    .contains(&signal)
}

pub fn timed_out(limit: Duration, during: &str) -> Finding {
    Finding::new(
        Kind::Timeout,
        format!(
            "the program was still running after {} s {during}",
            limit.as_secs_f64()
        ),
    )
    .help(
        "look for a loop that never ends or a wait that nothing answers; otherwise make it faster",
    )
}

const TAKE_LESS: &str =
    "look for a huge or repeated allocation, or a size that is negative or overflowed";

pub fn over_limit(excess: Excess) -> Finding {
    let (kind, help) = match excess {
        Excess::Memory(_) => (Kind::MemoryLimit, TAKE_LESS),
        Excess::Processes(_) => (
            Kind::ResourceLimit,
            "start about one thread for each core, and join them",
        ),
        Excess::Files(_) => (
            Kind::ResourceLimit,
            "keep the work in memory: no file outlasts the process",
        ),
    };
    Finding::new(kind, format!("the program {excess}")).help(help)
}

/// The machine did not have the memory that the course's limit promises.
pub fn machine_ran_out_of_memory() -> Finding {
    Finding::new(Kind::Machine, "this machine ran out of memory while the program was within its limit").help(
        "give the machine, its container or its Slurm job more memory; or lower `limits.memory_mib` to what it has, so that a program that takes more fails",
    )
}

pub fn threw(exception: &str) -> Finding {
    let message = format!("the program threw {exception}");
    if exception.starts_with("std::bad_alloc") {
        return Finding::new(Kind::MemoryLimit, message).help(TAKE_LESS);
    }
    Finding::new(Kind::Crash, message)
        .help("mend what raises it, or catch it before it leaves the function")
}

/// A promised package that fails without the submission is the machine's fault.
pub fn raised(
    Raised {
        message,
        place,
        modules,
        missing,
        invalid_source,
    }: Raised,
    script: &Script,
) -> Finding {
    if let Some(broken) = script.broken_package(modules.iter()) {
        return Finding::of_machine(broken);
    }
    let finding = match missing.filter(|missing| !script.promises(missing)) {
        Some(missing) => Finding::new(Kind::CompileError, format!("there is no module `{missing}`")).help(format!(
            "import only the standard library, files in the submission's own folder, and the course's packages: {}",
            script.packages().join(", ")
        )),
        None if invalid_source => Finding::new(Kind::CompileError, message).help("mend that line"),
        None if message.split(':').next().is_some_and(|name| name.ends_with("MemoryError")) => {
            Finding::new(Kind::MemoryLimit, format!("the program raised {message}")).help(TAKE_LESS)
        }
        None => Finding::new(Kind::Crash, format!("the program raised {message}"))
            .help("the traceback's last line in your own file is the place to start"),
    };
    let (file, line) = place
        .map(|(file, line)| (script.name_on_disk(file), line))
        .unzip();
    Finding {
        file,
        line,
        ..finding
    }
}

/// For a Python file whose import did not finish.
pub fn while_importing(finding: Finding, script: &Script) -> Finding {
    let has_no_traceback =
        finding.file.is_none() && matches!(finding.kind, Kind::Crash | Kind::Exit);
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

// TRANSITIONAL: use `ProcessFault::DeviceError`.
pub fn device_failed(code: i32, text: &str) -> Finding {
    let text = text.into();
    Finding::of(crate::outcome::faults::process::ProcessFault::DeviceError { code, text })
}

pub fn interfered(how: &str) -> Finding {
    Finding::new(Kind::Crash, format!("the program {how}"))
        .help("look for a stray write to memory or to a file descriptor that the code did not open")
}

pub fn ran_off_the_clock() -> Finding {
    Finding::new(
        Kind::Rule,
        "the program resumed itself while the clock was stopped",
    )
    .help("do all the work between the call and its return")
}

pub fn forged_reply() -> Finding {
    Finding::new(
        Kind::Rule,
        "the program answered the runner itself, before the call had returned",
    )
    .help("write to no file descriptor that the code did not open")
}

pub fn finished_late() -> Finding {
    Finding::new(
        Kind::Rule,
        "the output was still changing after the clock had stopped",
    )
    .help("wait for every kernel and copy before returning")
}
