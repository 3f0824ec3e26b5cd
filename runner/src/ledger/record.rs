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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Record {
    pub fn is_checked(&self) -> bool {
        self.outcome.verdict != Verdict::NotChecked
    }

    pub fn passed(&self) -> bool {
        self.outcome.verdict == Verdict::Passed
    }

    /// Nobody knows when an imported result arrived.
    pub fn is_late(&self, deadline: Option<Timestamp>) -> bool {
        self.imported.is_none() && self.arrival.is_late(deadline)
    }
}

/// What a published table said besides the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Imported {
    pub rank: Option<u32>,
    /// It orders equal times.
    pub row: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Arrival {
    /// By when these sources were surely there. With `depth` it orders records that no timeline covers.
    pub seen: Timestamp,
    /// When they were merged; `seen` again if they were not committed.
    pub merged: Timestamp,
    /// That merge's place on the branch.
    #[serde(default)]
    pub depth: Option<u64>,
}

impl Arrival {
    pub fn time(self) -> Timestamp {
        self.merged.min(self.seen)
    }

    pub fn is_late(self, deadline: Option<Timestamp>) -> bool {
        deadline.is_some_and(|deadline| self.time() > deadline)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Hardware {
    pub processor: String,
    /// Unknown for an imported result.
    pub threads: Option<usize>,
    /// Only for a task that uses one.
    pub gpu: Option<String>,
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(gpu) = &self.gpu {
            write!(f, "{gpu} with ")?;
        }
        match self.threads {
            Some(threads) => write!(
                f,
                "{}, {threads} thread{}",
                self.processor,
                if threads == 1 { "" } else { "s" }
            ),
            None => write!(f, "{} (imported)", self.processor),
        }
    }
}
