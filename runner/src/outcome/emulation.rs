//! What the emulator ran of a submission, and what it counted.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Emulation {
    pub card: String,
    /// The cases that ran, to their end or to a fault.
    pub ran: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// The benchmark, if its launches were checked with no kernel run.
    pub dry_run: Option<String>,
    /// Instructions of one warp each, in the calls that returned.
    pub steps: u64,
    pub explanation: Option<Explanation>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Skipped {
    pub case: String,
    pub reason: String,
}

/// Of the call that took the most steps.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Explanation {
    pub case: String,
    pub steps: u64,
    pub accesses: Vec<Accesses>,
}

/// One line's loads from a space, or its stores.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Accesses {
    pub file: String,
    pub line: u32,
    pub space: MemorySpace,
    pub stores: bool,
    /// One for each warp, each time.
    pub requests: u64,
    /// Sectors of global memory, or passes over the banks of shared memory.
    pub transactions: u64,
    /// What the same bytes would take if they lay side by side.
    pub fewest: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MemorySpace {
    Global,
    Shared,
}
