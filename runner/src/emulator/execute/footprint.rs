//! Finds the bytes that the blocks outside a sample would write, from their addresses alone.
//!
//! Only the kernel's address slice runs. It touches no memory and needs no checks, so it takes a
//! few nanoseconds for a step, and blocks are shared among all cores.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::launch::AcceptedLaunch;
use super::slice_runner::SliceRunner;
use super::written_bytes::WrittenBytes;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::memory::{Allocations, UNKNOWN};
use crate::emulator::program::AddressSlice;

/// A core takes blocks for about this many steps at a time.
const STEPS_IN_A_BATCH: u64 = 1 << 16;
/// Fewer steps than this for each core do not pay for starting threads.
const LEAST_STEPS_FOR_A_CORE: u64 = 1 << 18;

/// What some blocks of a launch write in global memory.
pub struct Footprint {
    written: WrittenBytes,
    /// The least number of a block with a store that is out of bounds, or else `u64::MAX`.
    first_stray: AtomicU64,
}

/// The work that the cores share.
struct SharedWork<'w> {
    launch: &'w AcceptedLaunch<'w>,
    slice: &'w AddressSlice,
    left_out: &'w BTreeSet<u64>,
    footprint: &'w Footprint,
    next_block: AtomicU64,
    spent: AtomicU64,
    budget: u64,
}

impl Footprint {
    /// The footprint of all blocks but `left_out`, if it can be had within the budget.
    pub fn of_other_blocks(
        device: &mut EmulatedDevice,
        launch: &AcceptedLaunch,
        left_out: &BTreeSet<u64>,
    ) -> Option<Self> {
        if device.settings.is_dry {
            return None;
        }
        let slice = AddressSlice::of(launch.program)?;
        let footprint = Self {
            written: WrittenBytes::new(&device.memory, slice.unit),
            first_stray: AtomicU64::new(u64::MAX),
        };
        let work = SharedWork {
            launch,
            slice: &slice,
            left_out,
            footprint: &footprint,
            next_block: AtomicU64::new(0),
            spent: AtomicU64::new(0),
            budget: device.address_steps_left,
        };
        let is_complete = work.run(device.settings.cores());
        device.address_steps_left = work.budget.saturating_sub(work.spent.load(Relaxed));
        is_complete.then_some(footprint)
    }

    /// The first block with a store that is out of bounds, if there is one.
    pub fn first_stray_block(&self) -> Option<u64> {
        Some(self.first_stray.load(Relaxed)).filter(|&block| block != u64::MAX)
    }

    /// Marks all its bytes as unknown.
    pub fn mark_unknown(&self, memory: &mut Allocations) {
        for (start, runs) in self.written.regions() {
            let Some(region) = memory.region_mut(start) else {
                continue;
            };
            for run in runs {
                region.mark(run.start, run.len(), UNKNOWN);
            }
        }
    }
}

impl SharedWork<'_> {
    /// Returns whether all blocks were done within the budget.
    fn run(&self, cores: usize) -> bool {
        let blocks = self.launch.constants.shape.blocks();
        let Some(first) = (0..blocks).find(|block| !self.left_out.contains(block)) else {
            return true;
        };
        // One block shows what all will take, before the budget is spent in vain.
        let others = blocks - self.left_out.len() as u64;
        let mut runner = SliceRunner::new(self.launch, self.slice, &self.footprint.written);
        if !self.run_batch(&mut runner, first..first + 1, self.budget / others) {
            return false;
        }
        self.next_block.store(first + 1, Relaxed);

        let per_block = self.spent.load(Relaxed).max(1);
        let batch = STEPS_IN_A_BATCH.div_ceil(per_block);
        let useful = (per_block * others / LEAST_STEPS_FOR_A_CORE) as usize;
        std::thread::scope(|threads| {
            for _ in 1..cores.min(useful) {
                // If the system refuses a thread, the others do its share.
                let _ = std::thread::Builder::new().spawn_scoped(threads, || {
                    let written = &self.footprint.written;
                    self.work_through(
                        &mut SliceRunner::new(self.launch, self.slice, written),
                        batch,
                    );
                });
            }
            self.work_through(&mut runner, batch);
        });
        self.spent.load(Relaxed) <= self.budget
    }

    fn work_through(&self, runner: &mut SliceRunner, batch: u64) {
        let blocks = self.launch.constants.shape.blocks();
        loop {
            let start = self.next_block.fetch_add(batch, Relaxed);
            let Some(limit) = self.budget.checked_sub(self.spent.load(Relaxed)) else {
                return;
            };
            if start >= blocks || !self.run_batch(runner, start..blocks.min(start + batch), limit) {
                return;
            }
        }
    }

    /// Returns whether the `blocks` took at most `limit` steps.
    fn run_batch(&self, runner: &mut SliceRunner, blocks: Range<u64>, limit: u64) -> bool {
        let mut spent = 0;
        for block in blocks.filter(|block| !self.left_out.contains(block)) {
            let ran = runner.run_block(block, limit - spent);
            if ran.has_strayed {
                self.footprint.first_stray.fetch_min(block, Relaxed);
            }
            spent += ran.steps;
            if spent > limit {
                break;
            }
        }
        self.spent.fetch_add(spent, Relaxed);
        spent <= limit
    }
}
