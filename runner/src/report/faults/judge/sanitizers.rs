//! The words for what AddressSanitizer and compute-sanitizer report.

use crate::outcome::faults::judge::{
    HostAccess, HostRegion, SanitizerEntry, SanitizerFailure, SanitizerProblem, SanitizerTool,
};
use crate::report::faults::words::{Describe, Words};

/// The words for an access that AddressSanitizer stopped.
pub fn stray_host_access(access: &HostAccess) -> Words {
    let verb = if access.is_write { "writes" } else { "reads" };
    let region = match access.region {
        HostRegion::OutsideAllocation => "outside a vector or another allocation",
        HostRegion::OutsideLocalArray => "outside a local array",
        HostRegion::OutsideGlobalArray => "outside a global array",
        HostRegion::AcrossEndOfArray => "across the end of an array",
        HostRegion::Freed => "of memory that was already freed",
    };
    let help = if access.region == HostRegion::Freed {
        "a pointer ends with its owner, and when a vector grows"
    } else {
        "compare each index with the size before using it; a loop that takes several elements at \
         once must stop short of the end"
    };
    let words = Words::new(format!("the code {verb} {} bytes {region}", access.size)).help(help);
    match &access.position {
        Some(position) => words.note(format!("the address is {position} region")),
        None => words,
    }
}

/// The words for an entry in a report of compute-sanitizer's.
pub fn entry(entry: &SanitizerEntry) -> Words {
    let help = match entry.problem {
        SanitizerProblem::InvalidAccess => "compare each index with the size before using it",
        SanitizerProblem::KernelError => "start from that line",
        SanitizerProblem::Hazard => {
            "put `__syncthreads()` between the two accesses, or `__syncwarp()` if one warp makes \
             both"
        }
        SanitizerProblem::UninitialisedRead => {
            "write it before reading it: cudaMalloc does not clear memory"
        }
        SanitizerProblem::MisusedBarrier => {
            "every thread that a barrier or a mask names must reach it"
        }
    };
    let mut words = Words::new(format!("{}: {}", entry.tool.name(), entry.headline)).help(help);
    words.notes.clone_from(&entry.details);
    words
}

/// The words for a tool of compute-sanitizer's that did not get through the case labelled `case`.
pub fn unfinished(
    tool: SanitizerTool,
    case: &str,
    failure: &SanitizerFailure,
    describe: Describe,
) -> Words {
    let reason = match failure {
        SanitizerFailure::TimedOut(finding) => describe(finding).message,
        SanitizerFailure::Complained(complaint) => complaint.clone(),
        SanitizerFailure::NoReport => "it gave no report".to_owned(),
    };
    let tool = tool.name();
    let message = format!("compute-sanitizer's {tool} did not finish `{case}`: {reason}");
    Words::new(message).help("`--device emulator` makes the same checks")
}
