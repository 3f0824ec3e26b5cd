//! The words for what the OpenCL shim and Oclgrind find.

use super::opencl_errors;
use super::words::Words;
use crate::outcome::faults::opencl::{
    AddressSpace, Hazard, HazardKind, KernelAccess, NdRange, OclgrindLimit, OpenClFault,
    RefusedCall,
};

/// The most characters of a kernel's line that a finding quotes.
const MOST_QUOTED: usize = 120;

const SET_BEFORE_READING: &str = "write it before reading it: neither clCreateBuffer nor \
                                  `__local` clears memory, and a variable needs a first value";

/// What a fault of an OpenCL program says to its reader.
pub(super) fn words(fault: &OpenClFault) -> Words {
    match fault {
        OpenClFault::KernelDoesNotBuild { errors } => does_not_build(errors),
        OpenClFault::Refused(call) => refused(call),
        OpenClFault::KernelStopped(call) => {
            Words::new("the GPU stopped a kernel, most likely for an access outside its buffers")
                .note(format!(
                    "{} then returned {}",
                    call.function,
                    error_of(call)
                ))
                .help("`--device emulator` runs it on Oclgrind, which names the kernel's line")
        }
        OpenClFault::Hazard(hazard) => hazard_words(hazard),
        OpenClFault::Unfinished { limit } => {
            let seconds = limit.as_secs_f64();
            Words::new(format!(
                "Oclgrind had not finished a call after {seconds} s"
            ))
            .note("it is far slower than a GPU, so the case is skipped")
            .help("if the case is small, look for a loop that never ends")
        }
        OpenClFault::BeyondOclgrind(limit) => beyond_oclgrind(limit),
    }
}

fn does_not_build(errors: &[String]) -> Words {
    let mut words = match errors.first() {
        Some(first) => Words::new(format!("the OpenCL program does not build: {first}")),
        None => Words::new("the OpenCL program does not build"),
    };
    for error in errors.iter().skip(1) {
        words = words.note(format!("further on: {error}"));
    }
    words.help(
        "fix the kernel's source; clGetProgramBuildInfo with CL_PROGRAM_BUILD_LOG gives the \
         compiler's whole log",
    )
}

fn refused(call: &RefusedCall) -> Words {
    let error = error_of(call);
    let words = match &call.launch {
        Some(launch) => Words::new(format!(
            "the launch of `{}` was refused with {error}, so it never ran",
            launch.kernel
        ))
        .note(sizes_of(launch)),
        None => Words::new(format!("{} failed with {error}", call.function)),
    };
    words.help(opencl_errors::help(call.code))
}

fn error_of(call: &RefusedCall) -> String {
    match opencl_errors::name(call.code) {
        Some(name) => name.to_owned(),
        None => format!("error {}", call.code),
    }
}

fn sizes_of(launch: &NdRange) -> String {
    let shown = |sizes: &[u64]| Vec::from_iter(sizes.iter().map(u64::to_string)).join(" by ");
    let global = shown(&launch.global);
    if launch.local.is_empty() {
        return format!("its global size is {global}");
    }
    let local = shown(&launch.local);
    format!("its global size is {global}, and its local size {local}")
}

fn hazard_words(hazard: &Hazard) -> Words {
    let mut words = kind_words(hazard.kind, &hazard.kernel);
    if let Some(access) = hazard.accesses.first() {
        if let Some(work_item) = &access.work_item {
            words = words.note(format!("in work-item {work_item}"));
        }
        if let (None, Some(text)) = (&access.place, &access.text) {
            words = words.note(format!("at this line of the kernel: {}", quoted(text)));
        }
    }
    if let Some(other) = hazard.accesses.get(1) {
        words = words.note(other_access(other));
    }
    words
}

fn other_access(access: &KernelAccess) -> String {
    let who = match &access.work_item {
        Some(work_item) => format!("work-item {work_item}"),
        None => "its work-group".to_owned(),
    };
    let at = match (&access.place, &access.text) {
        (Some(place), _) => format!(" at {place}"),
        (None, Some(text)) => format!(" in `{}`", quoted(text)),
        (None, None) => String::new(),
    };
    format!("{who} uses the same element{at}, and nothing says which comes first")
}

fn quoted(line: &str) -> String {
    line.chars().take(MOST_QUOTED).collect()
}

fn kind_words(kind: HazardKind, kernel: &str) -> Words {
    let does = |predicate: &str| Words::new(format!("`{kernel}` {predicate}"));
    match kind {
        HazardKind::Overrun {
            is_write,
            space,
            offset,
        } => {
            let verb = if is_write { "writes" } else { "reads" };
            let side = if offset < 0 {
                "before the start"
            } else {
                "past the end"
            };
            does(&format!("{verb} {side} of {}", memory(space)))
                .note(format!("the access starts at its byte {offset}"))
                .help(
                    "compare each index with the size before using it: a global size that is \
                     rounded up has more work-items than there are elements",
                )
        }
        HazardKind::Misaligned => does("makes an access at a misaligned address").help(
            "a float4 needs an address that is a multiple of its size: use vload4 and vstore4",
        ),
        HazardKind::AgainstBufferFlags { is_write } => does(if is_write {
            "writes a buffer that was created with CL_MEM_READ_ONLY"
        } else {
            "reads a buffer that was created with CL_MEM_WRITE_ONLY"
        })
        .help("create it with CL_MEM_READ_WRITE: NVIDIA's GPUs forgive this, and others may not"),
        HazardKind::Race {
            are_both_writes,
            space,
        } => Words::new(format!(
            "two work-items of `{kernel}` race on {}",
            memory(space)
        ))
        .help(race_help(are_both_writes, space)),
        HazardKind::DivergentBarrier => Words::new(format!(
            "part of a work-group of `{kernel}` never reaches this barrier"
        ))
        .help(
            "keep spare work-items until the last `barrier`, and guard their loads and \
                     stores instead",
        ),
        HazardKind::StoresUninitialised(space) => does(&format!(
            "stores an uninitialised value in {}",
            memory(space)
        ))
        .help(SET_BEFORE_READING),
        HazardKind::UninitialisedAddress => {
            does("uses an address that depends on an uninitialised value").help(SET_BEFORE_READING)
        }
        HazardKind::UninitialisedBranch => {
            does("takes a branch that depends on an uninitialised value").help(SET_BEFORE_READING)
        }
    }
}

fn memory(space: AddressSpace) -> &'static str {
    match space {
        AddressSpace::Global => "a buffer",
        AddressSpace::Local => "a `__local` array",
        AddressSpace::Private => "a private array",
    }
}

fn race_help(are_both_writes: bool, space: AddressSpace) -> &'static str {
    if are_both_writes {
        "give each work-item an element of its own, or use an atomic such as atomic_add"
    } else if space == AddressSpace::Local {
        "put `barrier(CLK_LOCAL_MEM_FENCE)` between the two accesses"
    } else {
        "work-groups run in any order: write to a second buffer, or use a second kernel"
    }
}

fn beyond_oclgrind(limit: &OclgrindLimit) -> Words {
    let message = match limit {
        OclgrindLimit::TooMuchWork => {
            return Words::new("Oclgrind finished none of the cases that count")
                .help("check it on a GPU, or ask the task's author for a smaller case");
        }
        OclgrindLimit::Memory => {
            return Words::new("the program went over its limit of memory on Oclgrind")
                .note("Oclgrind takes many times the size of each buffer")
                .help("size the buffers by the input, or check it on a GPU");
        }
        OclgrindLimit::Compiler { error } => {
            format!("Oclgrind cannot build a program that NVIDIA's compiler may take: {error}")
        }
        OclgrindLimit::Kernel { name } => format!("Oclgrind cannot run the kernel `{name}`"),
        OclgrindLimit::SharedVirtualMemory => "Oclgrind has no shared virtual memory".to_owned(),
        OclgrindLimit::Fatal { reason } => format!("Oclgrind gave up on a kernel: {reason}"),
        OclgrindLimit::Crashed => "Oclgrind crashed while it ran a kernel".to_owned(),
    };
    Words::new(message)
        .help("check it on a machine with an NVIDIA GPU, or write that part another way")
}
