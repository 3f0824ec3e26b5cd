//! The card that the emulator poses as. Its limits decide verdicts.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

/// The number of threads in a warp.
pub const WARP_SIZE: usize = 32;
/// The most threads that a block may have along x, y and z.
pub const MAX_BLOCK: [u64; 3] = [1024, 1024, 64];
/// The most blocks that a grid may have along x, y and z.
pub const MAX_GRID: [u64; 3] = [(1 << 31) - 1, 65535, 65535];
/// The registers of a multiprocessor, all of which one block may take.
pub const REGISTERS_PER_SM: u64 = 65536;
/// The most bytes of local variables that a thread may have.
pub const MAX_LOCAL_BYTES: u64 = 512 << 10;
/// The shared memory that the driver keeps for itself in each block.
pub const RESERVED_SHARED_BYTES: u64 = 1024;

/// A multiprocessor's register file has this many parts, and each warp lives in one of them.
const REGISTER_FILE_PARTS: u64 = 4;
/// A warp takes registers this many at a time.
const REGISTER_GRANULE: u64 = 256;
/// A block takes shared memory this many bytes at a time.
const SHARED_GRANULE: u64 = 128;

/// The emulated GPU, as `[emulator]` in course.toml describes it. The default is an A100.
///
/// The C++ shim reads it as `RunnerCard`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Card {
    /// The compute capability as one number, as in `sm_80`.
    pub architecture: u64,
    pub sm_count: u64,
    pub max_threads_per_sm: u64,
    pub max_blocks_per_sm: u64,
    pub max_threads_per_block: u64,
    /// The shared memory that a block may have without asking for more.
    pub max_shared_bytes: u64,
    /// The most shared memory that `cudaFuncSetAttribute` can give a block.
    pub max_shared_bytes_optin: u64,
    pub l2_bytes: u64,
    pub memory_bytes: u64,
    /// The budget of one call, in steps. A step is one instruction of one warp.
    pub steps: u64,
}

/// How full a multiprocessor gets with the blocks of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Occupancy {
    /// The blocks that it holds at once.
    pub blocks: u64,
    /// Their warps, as a share of the most that it can hold.
    pub share: f64,
    /// What it has too little of for one more block.
    pub limited_by: Resource,
}

/// Something of which a multiprocessor has only so much.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Threads,
    Blocks,
    Registers,
    SharedMemory,
}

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
    /// Checks that each key is within its range. The error names the first one that is not.
    pub fn validate(&self) -> Result<(), String> {
        let block_threads = self.max_threads_per_block;
        let shared_bytes = self.max_shared_bytes;
        check_range("architecture", self.architecture, 70..=129)?;
        check_range("sm_count", self.sm_count, 1..=1024)?;
        check_range("max_threads_per_block", block_threads, 32..=1024)?;
        check_range(
            "max_threads_per_sm",
            self.max_threads_per_sm,
            block_threads..=4096,
        )?;
        check_range("max_blocks_per_sm", self.max_blocks_per_sm, 1..=64)?;
        check_range("max_shared_bytes", shared_bytes, 1024..=48 << 10)?;
        check_range(
            "max_shared_bytes_optin",
            self.max_shared_bytes_optin,
            shared_bytes..=256 << 10,
        )?;
        check_range("l2_bytes", self.l2_bytes, 1..=1 << 30)?;
        check_range("memory_bytes", self.memory_bytes, 1 << 20..=1 << 40)?;
        check_range("steps", self.steps, 10_000..=100_000_000)
    }

    /// What reports call this card.
    pub fn name(&self) -> String {
        let major = self.architecture / 10;
        let minor = self.architecture % 10;
        format!("an emulated card of compute capability {major}.{minor}")
    }

    /// How many threads a multiprocessor's registers hold, in whole warps, at `registers` each.
    pub fn threads_with_registers(registers: u64) -> u64 {
        let per_warp = (WARP_SIZE as u64 * registers.max(1)).next_multiple_of(REGISTER_GRANULE);
        let warps_in_a_part = REGISTERS_PER_SM / REGISTER_FILE_PARTS / per_warp;
        warps_in_a_part * REGISTER_FILE_PARTS * WARP_SIZE as u64
    }

    /// How many blocks a multiprocessor holds at once, if each has `threads` with `registers` each,
    /// and `shared_bytes` of shared memory.
    pub fn resident_blocks(&self, threads: u64, registers: u64, shared_bytes: u64) -> u64 {
        self.occupancy(threads, registers, shared_bytes).blocks
    }

    /// How full a multiprocessor gets with such blocks.
    pub fn occupancy(&self, threads: u64, registers: u64, shared_bytes: u64) -> Occupancy {
        let warp_size = WARP_SIZE as u64;
        let warps = threads.div_ceil(warp_size).max(1);
        let by_threads = self.max_threads_per_sm / warp_size / warps;
        let by_registers = Self::threads_with_registers(registers) / warp_size / warps;

        // The cap only keeps the sum from overflowing.
        let shared_per_block =
            (shared_bytes.min(1 << 32) + RESERVED_SHARED_BYTES).next_multiple_of(SHARED_GRANULE);
        let shared_per_sm = self.max_shared_bytes_optin + RESERVED_SHARED_BYTES;
        let by_shared_memory = shared_per_sm / shared_per_block;

        let mut blocks = by_threads;
        let mut limited_by = Resource::Threads;
        for (resource, allowed) in [
            (Resource::Blocks, self.max_blocks_per_sm),
            (Resource::Registers, by_registers),
            (Resource::SharedMemory, by_shared_memory),
        ] {
            if allowed < blocks {
                blocks = allowed;
                limited_by = resource;
            }
        }
        Occupancy {
            blocks,
            share: (blocks * warps * warp_size) as f64 / self.max_threads_per_sm as f64,
            limited_by,
        }
    }
}

fn check_range(key: &str, value: u64, range: RangeInclusive<u64>) -> Result<(), String> {
    if range.contains(&value) {
        return Ok(());
    }
    let (least, most) = range.into_inner();
    Err(format!("`{key}` is a number from {least} to {most}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scarcest_resource_decides_how_many_blocks_are_resident() {
        let card = Card::default();
        for (threads, registers, shared_bytes, blocks, share, limited_by) in [
            (32, 16, 0, 32, 0.5, Resource::Blocks),
            (1024, 16, 0, 2, 1.0, Resource::Threads),
            (256, 72, 0, 3, 0.375, Resource::Registers),
            (128, 16, 48 << 10, 3, 0.1875, Resource::SharedMemory),
        ] {
            let expected = Occupancy {
                blocks,
                share,
                limited_by,
            };
            assert_eq!(card.occupancy(threads, registers, shared_bytes), expected);
        }
    }
}
