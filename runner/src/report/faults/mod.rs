//! The words for every fault, in a file for each stage that finds them.
//!
//! A stage whose faults quote another finding is handed [`describe`], so that it need not import
//! this file.

mod answer;
mod build;
mod emulator;
mod grading;
mod judge;
mod opencl;
mod opencl_errors;
mod process;
mod pull_request;
mod words;

pub use words::Words;

use crate::outcome::Finding;
use crate::outcome::faults::judge::SkipReason;
use crate::outcome::faults::{Fault, Remark};

/// What a finding says to its reader: the words for its fault, as each remark has amended them.
pub fn describe(finding: &Finding) -> Words {
    let mut words = words(&finding.fault);
    if let Fault::Emulator(fault) = &finding.fault
        && finding.file.as_ref().is_some_and(|it| it.ends_with(".py"))
        && let Some(help) = emulator::help_in_python(fault)
    {
        words = words.help(help);
    }
    finding.remarks.iter().fold(words, amend)
}

/// Why the emulator skipped a case, as a clause.
pub fn skip_reason(reason: &SkipReason) -> String {
    judge::skip_reason(reason, describe)
}

/// The words for a fault, before any remark.
fn words(fault: &Fault) -> Words {
    match fault {
        Fault::Build(fault) => build::words(fault),
        Fault::Process(fault) => process::words(fault),
        Fault::Emulator(fault) => emulator::words(fault),
        Fault::OpenCl(fault) => opencl::words(fault),
        Fault::Answer(fault) => answer::words(fault),
        Fault::Judge(fault) => judge::words(fault, describe),
        Fault::Grading(fault) => grading::words(fault, describe),
        Fault::PullRequest(fault) => pull_request::words(fault),
        Fault::Machine(fault) => Words {
            help: fault.help.clone(),
            ..Words::new(&fault.message)
        },
    }
}

/// The words for a fault, once this remark has been made about it.
fn amend(words: Words, remark: &Remark) -> Words {
    match remark {
        Remark::Process(remark) => process::amend(words, remark),
        Remark::Judge(remark) => judge::amend(words, remark, describe),
        Remark::Grading(remark) => grading::amend(words, remark, describe),
    }
}
