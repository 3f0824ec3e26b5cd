//! The words for each of the judge's faults.

use super::{rules, sanitizers, skips};
use crate::outcome::faults::judge::{JudgeFault, RefusedCall};
use crate::report::faults::answer::element_name;
use crate::report::faults::words::{Describe, Words};
use crate::report::numbers::duration;
use crate::timing::Forgery;

/// The words for one of the judge's faults.
pub fn words(fault: &JudgeFault, describe: Describe) -> Words {
    match fault {
        JudgeFault::UnreadableMemory { reason } => {
            let message = format!(
                "the memory of the result or of an input cannot be read after the call: {reason}"
            );
            Words::new(message)
                .help("look for a write past the end of an array, or memory freed too early")
        }
        JudgeFault::GuardZoneWritten {
            array,
            length,
            nearest,
            count,
        } => guard_zone_written(array, *length, *nearest, *count),
        JudgeFault::InputModified { first } => {
            let first = element_name(first);
            Words::new(format!("the call changed its input, first at {first}"))
                .help("work on a copy: the caller still needs its input")
        }
        JudgeFault::FailsAfterOtherCases(failure) => after_other_cases(&describe(failure).message),
        JudgeFault::TooMuchForEmulator { budget } => {
            let reason = skips::over_budget(*budget);
            Words::new(format!("it is too much work for the emulator: {reason}"))
                .help("check it on a GPU, or raise `steps` under [emulator] in course.toml")
        }
        JudgeFault::RefusedByGpu { call, code, error } => refused_by_gpu(call, *code, error),
        JudgeFault::StillPinned => Words::new(
            "this memory is still pinned from an earlier call, so a copy can reach its old pages",
        )
        .help("call cudaHostUnregister before the memory is freed or returned"),
        JudgeFault::Rule(fault) => rules::words(fault),
        JudgeFault::ForgedTime(forgery) => forged_time(forgery),
        JudgeFault::StrayHostAccess(access) => sanitizers::stray_host_access(access),
        JudgeFault::Sanitizer(entry) => sanitizers::entry(entry),
        JudgeFault::SanitizerUnfinished {
            tool,
            case,
            failure,
        } => sanitizers::unfinished(*tool, case, failure, describe),
        JudgeFault::NothingProfiled => Words::new("it profiled no kernel"),
        JudgeFault::ProfilerFailed {
            failure,
            lacks_permission,
        } => {
            let help = if *lacks_permission {
                "only root may read this GPU's counters: have its administrator load the `nvidia` \
                 module with NVreg_RestrictProfilingToAdminUsers=0"
            } else {
                "see that the call launches a kernel, that nothing else uses the GPU, and that \
                 `ncu` works here on another program"
            };
            let reason = describe(failure).message;
            Words::new(format!("Nsight Compute failed: {reason}")).help(help)
        }
    }
}

fn guard_zone_written(array: &str, length: usize, nearest: isize, count: usize) -> Words {
    let side = if nearest < 0 {
        "before the start"
    } else {
        "past the end"
    };
    let message =
        format!("the call wrote {side} of `{array}`: to element {nearest}, and it has {length}");
    Words::new(message)
        .note(format!("elements written outside it: {count}"))
        .help(
            "compare each index with the size before writing: a grid usually has more threads \
             than there are elements",
        )
}

fn forged_time(forgery: &Forgery) -> Words {
    let claimed = duration(forgery.claimed);
    Words::new(format!(
        "the program reported a time of {claimed}, which cannot be true"
    ))
    .note(format!(
        "this GPU's memory needs at least {} to take the output",
        duration(forgery.floor)
    ))
    .note(format!(
        "a clock outside the program read {}",
        duration(forgery.outside)
    ))
    .help("leave the runner's own code and CUDA's events as they are")
}

fn after_other_cases(failure: &str) -> Words {
    Words::new("this case fails after other sizes in the same process, and passes in a fresh one")
        .note(format!("after the others: {failure}"))
        .help(
            "if a buffer is kept between calls, resize it when the size changes; if none is, look \
             for code that depends on an array's alignment, on memory that was never set, or on a \
             race",
        )
}

fn refused_by_gpu(call: &RefusedCall, code: i32, error: &str) -> Words {
    let message = match call {
        RefusedCall::Launch { kernel } => {
            format!("the launch of `{kernel}` was refused, so it never ran")
        }
        RefusedCall::Function { name } => format!("{name} was refused, so it did nothing"),
        RefusedCall::Library { name } => {
            return Words::new(format!("{name} was refused, so it did nothing"))
                .note(format!("it returned {error} (error {code})"))
                .help(
                    "check its handle, its sizes and its types; `--device emulator` says which is \
                     wrong",
                );
        }
    };
    Words::new(message)
        .note(format!("CUDA reported: {error} (error {code})"))
        .help(
            "check its pointers and its sizes, which count bytes; `--device emulator` says which \
             is wrong",
        )
}
