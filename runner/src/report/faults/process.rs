//! The words for a [`ProcessFault`].

use super::words::Words;
use crate::build::Watcher;
use crate::machine::usage::ExceededLimit;
use crate::outcome::faults::process::{
    AllocationFailure, FatalSignal, Interference, ProcessFault, ProcessRemark, SetupCause,
    SetupStep, WorkerPhase,
};
use crate::verdict::Kind;

const ALLOCATE_LESS: &str =
    "look for a huge or repeated allocation, or a size that is negative or overflowed";

pub(super) fn words(fault: &ProcessFault) -> Words {
    match fault {
        ProcessFault::HostTouchedDeviceMemory => {
            Words::new("host code touches memory that is on the device")
                .help("only kernels can follow a device pointer: copy the values with cudaMemcpy")
        }
        ProcessFault::Exited { status, phase } => {
            let when = when(*phase);
            Words::new(format!("the program exited with status {status} {when}"))
                .help("return the result; do not call `exit`, and let any `main` return 0")
        }
        ProcessFault::Killed { signal, phase } => killed(*signal, *phase),
        ProcessFault::TimedOut { limit, phase } => {
            let seconds = limit.as_secs_f64();
            let when = when(*phase);
            let message = format!("the program was still running after {seconds} s {when}");
            Words::new(message).help(
                "look for a loop that never ends or a wait that nothing answers; otherwise make \
                 it faster",
            )
        }
        ProcessFault::OverLimit(limit) => over_limit(*limit),
        ProcessFault::Threw { exception } => Words::new(format!("the program threw {exception}"))
            .help("fix what raises it, or catch it before it leaves the function"),
        ProcessFault::Raised { exception } => Words::new(format!("the program raised {exception}"))
            .help("the traceback's last line in your own file is the place to start"),
        ProcessFault::AllocationFailed(failure) => allocation_failed(failure),
        ProcessFault::InvalidPython { reason } => Words::new(reason).help("fix that line"),
        ProcessFault::MissingModule { module, packages } => missing_module(module, packages),
        ProcessFault::MissingFunction {
            reason,
            wanted,
            found,
        } => missing_function(reason, wanted, found.as_deref()),
        ProcessFault::WrongResultType { reason } => {
            Words::new(reason).help("return the result, of the type that `runner show` gives")
        }
        ProcessFault::GlobalsTooLarge { bytes, limit_bytes } => {
            let taken = bytes >> 20;
            let limit = limit_bytes >> 20;
            let message =
                format!("its global arrays take {taken} MiB, and its limit is {limit} MiB");
            Words::new(message).help("allocate what each call needs, by that call's sizes")
        }
        ProcessFault::LoadFailed { reason } => {
            Words::new(format!("the program could not be loaded: {reason}")).help(
                "look for a large `thread_local` array, or for code that runs before the first \
                 call",
            )
        }
        ProcessFault::ConstructorsOverBudget => {
            Words::new("its constructors are too much work for the emulator")
                .help("check it on a GPU")
        }
        ProcessFault::LaunchRefused { reason } => {
            let message =
                format!("the launch of the kernel was refused, so it never ran: {reason}");
            Words::new(message).help(
                "it must be `__global__` and fit the case's block: see its `__launch_bounds__`, \
                 registers and shared memory",
            )
        }
        ProcessFault::DeviceError { code, text } => device_error(*code, text, fault.kind()),
        ProcessFault::Interfered(interference) => interfered(interference),
        ProcessFault::RanWhileStopped => {
            Words::new("the program resumed itself while the clock was stopped")
                .help("do all the work between the call and its return")
        }
        ProcessFault::ForgedReply => {
            Words::new("the program answered the runner itself, before the call had returned")
                .help("write to no file descriptor that the code did not open")
        }
        ProcessFault::OutputChangedLate => {
            Words::new("the output was still changing after the clock had stopped")
                .help("wait for every kernel and copy before returning")
        }
        ProcessFault::MachineOutOfMemory => {
            Words::new("this machine ran out of memory while the program was within its limit")
                .help(
                    "give the machine, its container or its Slurm job more memory; or lower \
                     `limits.memory_mib` to what it has, so that a program that takes more fails",
                )
        }
        ProcessFault::SetupFailed { step, cause } => setup_failed(*step, cause),
    }
}

pub(super) fn amend(words: Words, remark: &ProcessRemark) -> Words {
    match remark {
        ProcessRemark::DuringImport => words.help(
            "this happened on import: put any test of your own under \
             `if __name__ == \"__main__\":`",
        ),
    }
}

/// The end of a sentence that says when a worker failed.
fn when(phase: WorkerPhase) -> &'static str {
    match phase {
        WorkerPhase::Starting => "as it started",
        WorkerPhase::OpeningGpu => "while opening the GPU",
        WorkerPhase::ImportingArrays => "while importing its package for arrays",
        WorkerPhase::Loading => "while it was being loaded",
        WorkerPhase::BetweenCalls => "between calls",
        WorkerPhase::Calling => "in the call",
        WorkerPhase::Sampling => "in a repeated call",
        WorkerPhase::RunningMain => "while it ran",
    }
}

fn killed(signal: FatalSignal, phase: WorkerPhase) -> Words {
    let name = signal_name(signal);
    let when = when(phase);
    Words::new(format!("the program was killed by {name} {when}")).help(signal_help(signal))
}

fn signal_name(signal: FatalSignal) -> String {
    let name = match signal {
        FatalSignal::NullPointer => "SIGSEGV (an access through a null pointer)",
        FatalSignal::MisalignedOrWild => "SIGSEGV (a misaligned vector access, or a wild pointer)",
        FatalSignal::BadAccess => "SIGSEGV (a bad memory access)",
        FatalSignal::BusError => "SIGBUS (a bad memory access)",
        FatalSignal::Abort => "SIGABRT (an abort)",
        FatalSignal::DivisionByZero => "SIGFPE (an integer division by zero)",
        FatalSignal::IllegalInstruction => "an illegal instruction",
        FatalSignal::Kill => "SIGKILL",
        FatalSignal::Other(number) => return format!("signal {number}"),
    };
    name.to_owned()
}

fn signal_help(signal: FatalSignal) -> &'static str {
    match signal {
        FatalSignal::NullPointer => {
            "see that the pointer was set; a vector that was never given a size has no elements \
             to write to"
        }
        FatalSignal::MisalignedOrWild => {
            "`_mm256_load_ps`, `_store_ps` and `_stream_ps` need a multiple of 32, and a \
             std::vector starts at one of 16: use `_loadu_ps` and `_storeu_ps`. Otherwise see \
             what overwrote the pointer"
        }
        FatalSignal::BadAccess => {
            "look for an index out of range, a null or device pointer used on the host, or a huge \
             local array"
        }
        FatalSignal::BusError => "look for a misaligned pointer or an index out of range",
        FatalSignal::Abort => {
            "look for a failed assert, an exception in a thread or a global's constructor, or a \
             write past the end of an allocation"
        }
        FatalSignal::DivisionByZero => "check what each division gives at this case's sizes",
        FatalSignal::IllegalInstruction => {
            "look for a missing `return`, or an intrinsic that this processor lacks"
        }
        FatalSignal::Kill => "look for a call of `kill`, or for a huge or repeated allocation",
        FatalSignal::Other(_) => "find what in the code raises this signal",
    }
}

fn over_limit(limit: ExceededLimit) -> Words {
    let help = match limit {
        ExceededLimit::Memory(_) => ALLOCATE_LESS,
        ExceededLimit::Processes(_) => "start about one thread for each core, and join them",
        ExceededLimit::Files(_) => "keep the work in memory: no file outlasts the process",
    };
    Words::new(format!("the program {limit}")).help(help)
}

fn allocation_failed(failure: &AllocationFailure) -> Words {
    let message = match failure {
        AllocationFailure::BadAlloc(exception) => format!("the program threw {exception}"),
        AllocationFailure::MemoryError(exception) => format!("the program raised {exception}"),
    };
    Words::new(message).help(ALLOCATE_LESS)
}

fn missing_module(module: &str, packages: &[String]) -> Words {
    let packages = packages.join(", ");
    Words::new(format!("there is no module `{module}`")).help(format!(
        "import only the standard library, files in the submission's own folder, and the \
         course's packages: {packages}"
    ))
}

fn missing_function(reason: &str, wanted: &str, found: Option<&str>) -> Words {
    let mut words = Words::new(reason).note(format!("wanted: {wanted}"));
    if let Some(found) = found {
        words = words.note(format!("found:  {found}"));
    }
    words.help("define it as shown, at the top level of the file")
}

fn device_error(code: i32, text: &str, kind: Kind) -> Words {
    let help = if kind == Kind::OutOfBounds {
        "check each kernel's indices, and that its pointers are device pointers; `--sanitize` \
         finds the line"
    } else {
        "check again with `--sanitize`, which finds the line"
    };
    Words::new(format!("the GPU reported: {text} (CUDA error {code})")).help(help)
}

fn interfered(interference: &Interference) -> Words {
    let message = match interference {
        Interference::GarbledConnection => {
            "the program garbled its connection to the runner".to_owned()
        }
        Interference::UnwritableInput { reason } => {
            format!("the program made its input unwritable: {reason}")
        }
    };
    Words::new(message)
        .help("look for a stray write to memory or to a file descriptor that the code did not open")
}

fn setup_failed(step: SetupStep, cause: &SetupCause) -> Words {
    let reason = match cause {
        SetupCause::Reported(reason) => reason.clone(),
        SetupCause::Fault(fault) => words(fault).message,
    };
    match step {
        SetupStep::UseGpu => Words::new(format!("the GPU is not available: {reason}"))
            .help("see what else uses it with `nvidia-smi`, then try again"),
        SetupStep::OpenOpenCl => Words::new(format!("OpenCL does not reach the GPU: {reason}"))
            .help(
                "install the OpenCL part of NVIDIA's driver, which WSL2 does not have; \
             `--device emulator` checks OpenCL on Oclgrind",
            ),
        SetupStep::StartOclgrind => Words::new(format!("Oclgrind does not start: {reason}"))
            .help("install it again, for example with `sudo apt install --reinstall oclgrind`"),
        SetupStep::ImportArrays => Words::new(reason).help("run `runner doctor`"),
        SetupStep::StartWatcher => {
            Words::new(format!("CUPTI does not start: {reason}")).help(Watcher::REMEDY)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// One fault of each sort that can end a call, and two of some, which differ only in details.
    fn faults_of_calls() -> Vec<ProcessFault> {
        let text = || "some text".to_owned();
        let phase = WorkerPhase::Calling;
        let limit = Duration::from_millis(1500);
        let mut faults = vec![
            ProcessFault::HostTouchedDeviceMemory,
            ProcessFault::Exited { status: 1, phase },
            ProcessFault::Exited { status: 2, phase },
            ProcessFault::TimedOut { limit, phase },
            ProcessFault::OverLimit(ExceededLimit::Memory(1 << 30)),
            ProcessFault::OverLimit(ExceededLimit::Processes(8)),
            ProcessFault::OverLimit(ExceededLimit::Files(1 << 20)),
            ProcessFault::Threw { exception: text() },
            ProcessFault::Raised { exception: text() },
            ProcessFault::AllocationFailed(AllocationFailure::BadAlloc(text())),
            ProcessFault::AllocationFailed(AllocationFailure::MemoryError(text())),
            ProcessFault::InvalidPython { reason: text() },
            ProcessFault::WrongResultType { reason: text() },
            ProcessFault::LaunchRefused { reason: text() },
            ProcessFault::GARBLED,
            ProcessFault::Interfered(Interference::UnwritableInput { reason: text() }),
            ProcessFault::RanWhileStopped,
            ProcessFault::ForgedReply,
            ProcessFault::OutputChangedLate,
            ProcessFault::MachineOutOfMemory,
        ];
        for code in [214, 700, 710] {
            faults.push(ProcessFault::DeviceError { code, text: text() });
        }
        let numbered = (libc::SIGHUP..=libc::SIGTERM).map(FatalSignal::from_number);
        for signal in numbered.chain([FatalSignal::NullPointer, FatalSignal::MisalignedOrWild]) {
            faults.push(ProcessFault::Killed { signal, phase });
        }
        faults
    }

    #[test]
    fn faults_are_alike_exactly_when_they_get_the_same_kind_and_help() {
        let faults = faults_of_calls();
        for one in &faults {
            for other in &faults {
                let expected = one.kind() == other.kind() && words(one).help == words(other).help;
                assert_eq!(one.is_alike(other), expected, "{one:?} and {other:?}");
            }
        }
    }

    #[test]
    fn a_failed_setup_quotes_the_fault_that_caused_it() {
        let timeout = ProcessFault::TimedOut {
            limit: Duration::from_secs(60),
            phase: WorkerPhase::OpeningGpu,
        };
        let fault = ProcessFault::SetupFailed {
            step: SetupStep::UseGpu,
            cause: SetupCause::Fault(Box::new(timeout)),
        };
        insta::assert_snapshot!(words(&fault).message.replace(": ", ":\n"), @"
        the GPU is not available:
        the program was still running after 60 s while opening the GPU
        ");
    }
}
