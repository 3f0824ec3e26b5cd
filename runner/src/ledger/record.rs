//! One attempt, as one line of the ledger.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::outcome::{Outcome, Verdict};

pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Record {
    pub format: u32,
    pub arrival: Arrival,
    pub graded: Timestamp,
    pub commit: Option<String>,
    pub source_hash: String,
    pub spec_hash: String,
    pub hardware: Hardware,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Record {
    pub fn is_checked(&self) -> bool {
        self.outcome.verdict != Verdict::NotChecked
    }
}

/// Ordered by the runner's own clock first, since an author can set a commit's date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct Arrival {
    /// The start of the `grade` that first met these sources.
    pub seen: Timestamp,
    /// When they were merged; `seen` again if they were not committed.
    pub merged: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Hardware {
    pub processor: String,
    pub threads: usize,
    /// Only for a task that uses one.
    pub gpu: Option<String>,
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(gpu) = &self.gpu {
            write!(f, "{gpu} with ")?;
        }
        write!(f, "{}, {} thread{}", self.processor, self.threads, if self.threads == 1 { "" } else { "s" })
    }
}
