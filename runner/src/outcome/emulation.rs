//! What the emulator ran of a submission, and what it counted.

use serde::{Deserialize, Serialize};

use super::faults::judge::SkipReason;
use crate::card::Occupancy;

/// The record of one submission's check on the emulator.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Emulation {
    /// The name of the card that the emulator posed as.
    pub card: String,
    /// The labels of the cases that ran, to their end or to a fault.
    pub ran: Vec<String>,
    pub skipped: Vec<Skipped>,
    /// The cases and benchmarks that were too large to be sure of running whole.
    pub sampled: Vec<Sampled>,
    /// The benchmark's label, if its launches were checked with no kernel run.
    pub dry_run: Option<String>,
    /// The steps of all calls that returned. A step is one instruction of one warp.
    pub steps: u64,
    /// The memory traffic that `--explain` asks for, in each case that returned.
    pub explanations: Vec<Explanation>,
}

impl Emulation {
    /// The explanation of the case that took the most steps, or of the first of those.
    pub fn longest_explanation(&self) -> Option<&Explanation> {
        self.explanations.iter().rev().max_by_key(|it| it.steps)
    }

    /// Whether `case` is explained, with all of its blocks.
    pub fn explains_whole(&self, case: &str) -> bool {
        let is_partial = |it: &Sampled| it.case == case && it.blocks_run < it.blocks;
        self.explanations.iter().any(|it| it.case == case) && !self.sampled.iter().any(is_partial)
    }
}

/// A case that the emulator did not judge, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    pub case: String,
    pub reason: SkipReason,
}

/// How much the emulator covered of a large case, in its first call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sampled {
    pub case: String,
    /// The blocks of all launches.
    pub blocks: u64,
    /// Those that ran to their end.
    pub blocks_run: u64,
    /// Those of the others in which the address of each store was computed.
    pub blocks_addressed: u64,
    /// The elements of all outputs.
    pub values: u64,
    /// Those that were compared with the reference.
    pub values_compared: u64,
}

/// The memory traffic of the call of one case that took the most steps, line by line.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub case: String,
    pub steps: u64,
    pub accesses: Vec<Accesses>,
    pub kernels: Vec<KernelUsage>,
}

/// What a kernel takes of a multiprocessor, in launches with one size of block.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct KernelUsage {
    /// The kernel's name, as its source has it.
    pub kernel: String,
    /// Its mangled name.
    pub symbol: String,
    /// The registers of each thread.
    pub registers: u64,
    /// The bytes that its spills store, if the build has told.
    pub spilled_bytes: Option<u64>,
    /// The static and the dynamic shared memory of each block.
    pub shared_bytes: u64,
    /// The threads of each block.
    pub threads: u64,
    pub occupancy: Occupancy,
}

/// What one line's loads from a memory space, or its stores there, would cost on a GPU.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Accesses {
    pub file: String,
    pub line: u32,
    pub space: MemorySpace,
    /// The accesses are stores, and not loads.
    pub stores: bool,
    /// How often a warp made the access.
    pub requests: u64,
    /// The sectors of global memory, or the passes over the banks of shared memory, that it took.
    pub transactions: u64,
    /// The transactions that the same bytes would take if they lay side by side.
    pub fewest: u64,
}

/// A kind of memory whose traffic the emulator counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MemorySpace {
    Global,
    Shared,
}
