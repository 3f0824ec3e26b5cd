//! The card that the emulator poses as. Its limits decide verdicts.

use serde::{Deserialize, Serialize};

pub const MAX_BLOCK: [u64; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u64; 3] = [(1 << 31) - 1, 65535, 65535];
/// Of a block, and of a multiprocessor.
pub const REGISTERS: u64 = 65536;
/// Of a thread.
pub const MAX_LOCAL_BYTES: u64 = 512 << 10;
/// The driver's own, in each block.
pub const RESERVED_SHARED_BYTES: u64 = 1024;

/// `[emulator]` in course.toml. `RunnerCard` in glue/emulator/interface.h mirrors it.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Card {
    /// As in `sm_80`.
    pub architecture: u64,
    pub sm_count: u64,
    pub max_threads_per_sm: u64,
    pub max_blocks_per_sm: u64,
    pub max_threads_per_block: u64,
    pub max_shared_bytes: u64,
    /// What `cudaFuncSetAttribute` can raise it to.
    pub max_shared_bytes_optin: u64,
    pub l2_bytes: u64,
    pub memory_bytes: u64,
    /// The instructions, each of one warp, that a call may take.
    pub steps: u64,
}

/// An A100.
impl Default for Card {
    fn default() -> Self {
        Self {
            architecture: 80,
            sm_count: 108,
            max_threads_per_sm: 2048,
            max_blocks_per_sm: 32,
            max_threads_per_block: 1024,
            max_shared_bytes: 48 << 10,
            max_shared_bytes_optin: 163 << 10,
            l2_bytes: 40 << 20,
            memory_bytes: 40 << 30,
            steps: 30_000_000,
        }
    }
}

impl Card {
    /// The error names a key that is out of its range.
    pub fn validate(&self) -> Result<(), String> {
        let ranges = [
            ("architecture", self.architecture, 70..=129),
            ("sm_count", self.sm_count, 1..=1024),
            (
                "max_threads_per_block",
                self.max_threads_per_block,
                32..=1024,
            ),
            (
                "max_threads_per_sm",
                self.max_threads_per_sm,
                self.max_threads_per_block..=4096,
            ),
            ("max_blocks_per_sm", self.max_blocks_per_sm, 1..=64),
            ("max_shared_bytes", self.max_shared_bytes, 1024..=48 << 10),
            (
                "max_shared_bytes_optin",
                self.max_shared_bytes_optin,
                self.max_shared_bytes..=256 << 10,
            ),
            ("l2_bytes", self.l2_bytes, 1..=1 << 30),
            ("memory_bytes", self.memory_bytes, 1 << 20..=1 << 40),
            ("steps", self.steps, 10_000..=100_000_000),
        ];
        match ranges
            .into_iter()
            .find(|(_, value, range)| !range.contains(value))
        {
            Some((key, _, range)) => Err(format!(
                "`{key}` is a number from {} to {}",
                range.start(),
                range.end()
            )),
            None => Ok(()),
        }
    }

    pub fn name(&self) -> String {
        format!(
            "an emulated card of compute capability {}.{}",
            self.architecture / 10,
            self.architecture % 10
        )
    }

    /// How many warps the register file holds. It has four parts, which a warp takes 256 registers at a time.
    pub fn warps_with(registers: u64) -> u64 {
        REGISTERS / 4 / (32 * registers.max(1)).next_multiple_of(256) * 4
    }

    /// How many such blocks a multiprocessor holds at once.
    pub fn resident_blocks(&self, threads: u64, registers: u64, shared_bytes: u64) -> u64 {
        let warps = threads.div_ceil(32).max(1);
        let shared = (shared_bytes.min(1 << 32) + RESERVED_SHARED_BYTES).next_multiple_of(128);
        (self
            .max_blocks_per_sm
            .min(self.max_threads_per_sm / 32 / warps))
        .min(Self::warps_with(registers) / warps)
        .min((self.max_shared_bytes_optin + RESERVED_SHARED_BYTES) / shared)
    }
}
