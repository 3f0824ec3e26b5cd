//! The words for every fault, in a file for each stage that finds them.

mod answer;
mod build;
pub(crate) mod emulator; // TRANSITIONAL: private
mod grading;
mod judge;
mod process;
mod pull_request;
mod words;

pub use words::Words;

use crate::outcome::Finding;
use crate::outcome::faults::judge::SkipReason;
use crate::outcome::faults::{Fault, Remark};

/// What a finding says to its reader.
pub fn describe(finding: &Finding) -> Words {
    Words {
        message: finding.message.clone(),
        notes: finding.notes.clone(),
        map: finding.map.clone(),
        help: finding.help.clone(),
    }
}

/// Why the emulator skipped a case, as a clause.
pub fn skip_reason(reason: &SkipReason) -> String {
    judge::skip_reason(reason, describe)
}

// TRANSITIONAL: delete both once `Emulation` has no serde; `StoredSkip` holds the words.
impl serde::Serialize for SkipReason {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&skip_reason(self))
    }
}
impl<'de> serde::Deserialize<'de> for SkipReason {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from).map(|message| Self::NotEnoughMemory { message })
    }
}

/// The words for a fault, before any remark.
pub fn words(fault: &Fault) -> Words {
    match fault {
        Fault::Build(fault) => build::words(fault),
        Fault::Process(fault) => process::words(fault),
        Fault::Emulator(fault) => emulator::words(fault),
        Fault::Answer(fault) => answer::words(fault),
        Fault::Judge(fault) => judge::words(fault, describe),
        Fault::Grading(fault) => grading::words(fault),
        Fault::PullRequest(fault) => pull_request::words(fault),
        Fault::Machine(fault) => Words {
            help: fault.help.clone(),
            ..Words::new(&fault.message)
        },
        Fault::Worded => Words::default(),
    }
}

/// The words for a fault, once this remark has been made about it.
pub fn amend(words: Words, remark: &Remark) -> Words {
    match remark {
        Remark::Process(remark) => process::amend(words, remark),
        Remark::Judge(remark) => judge::amend(words, remark, describe),
        Remark::Grading(remark) => grading::amend(words, remark),
    }
}
