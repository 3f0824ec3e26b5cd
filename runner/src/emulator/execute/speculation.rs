//! Runs blocks on all cores, with the very result that running them in turn would give.
//!
//! Each core has a device of its own, which sees global memory as it was and may not change it. A
//! block's stores, and its loads of what may be written, go into a journal. The journals are then
//! replayed in the order of the blocks, with every check. A journal is good only if no block before
//! it has written near what it read. A block whose journal is not, or that met anything out of the
//! ordinary, runs again in the usual way. So no finding depends on the number of cores.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::executor::{Abandoned, WarpExecutor};
use super::journal::{Journal, JournalEntry, LoadedPlaces};
use super::launch::AcceptedLaunch;
use super::scheduler::{BlockProgress, ResidentBlock};
use super::taint::Taint;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::memory::Allocations;
use crate::emulator::notice::Notice;
use crate::emulator::program::{Callee, FIRST_CONSTANT, KernelProgram, Operation};
use crate::emulator::races::{AccessEvent, AccessKind, PlainAccess};
use crate::emulator::settings::EmulatorSettings;
use crate::emulator::sites::SiteTable;

/// Whether the blocks of `program` leave all that they do in their journals.
pub fn can_run_ahead(program: &KernelProgram) -> bool {
    let is_beyond_journal = |operation: &Operation| match operation {
        Operation::Call(call) => matches!(call.callee, Callee::Driver(_)),
        Operation::Fence(_) | Operation::Clock(_) | Operation::Texture(_) => true,
        _ => false,
    };
    let mut operations = program.code.iter().map(|it| &it.operation);
    !operations.any(is_beyond_journal) && !program.can_watch_other_blocks()
}

/// Some blocks, and what the cores that run them share.
struct Batch<'b> {
    launch: &'b AcceptedLaunch<'b>,
    memory: &'b Allocations,
    sites: &'b SiteTable,
    settings: EmulatorSettings,
    is_contrary: bool,
    /// The most steps that one block may take.
    limit: u64,
    blocks: &'b [u64],
    /// The index of the first block that no core has taken.
    next: AtomicUsize,
    journals: Vec<OnceLock<Journal>>,
}

/// Runs `blocks` on all cores, and gives the journal of each that came to its end within
/// `limit` steps.
pub fn run_ahead(
    device: &EmulatedDevice,
    launch: &AcceptedLaunch,
    blocks: &[u64],
    limit: u64,
) -> Vec<Option<Journal>> {
    let batch = Batch {
        launch,
        memory: &device.memory,
        sites: &device.sites,
        settings: device.settings,
        is_contrary: device.is_contrary,
        limit,
        blocks,
        next: AtomicUsize::new(0),
        journals: blocks.iter().map(|_| OnceLock::new()).collect(),
    };
    std::thread::scope(|threads| {
        for _ in 1..device.settings.cores().min(blocks.len()) {
            // If the system refuses a thread, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(threads, || batch.work_through());
        }
        batch.work_through();
    });
    let journals = batch.journals.into_iter();
    journals.map(OnceLock::into_inner).collect()
}

impl Batch<'_> {
    /// Runs blocks until none is left, or one cannot be run ahead.
    fn work_through(&self) {
        let mut device = EmulatedDevice::new(self.settings, &abandon_at_any_notice);
        device.sites = self.sites.clone();
        device.is_contrary = self.is_contrary;
        let mut block = ResidentBlock::new(self.launch);
        for warp in &mut block.warps {
            warp.frozen_memory = Some(self.memory);
        }

        loop {
            let index = self.next.fetch_add(1, Relaxed);
            let Some(&number) = self.blocks.get(index) else {
                return;
            };
            let first_step = device.steps;
            device.history.forget();
            device.history.start_work();
            device.last_step = first_step + self.limit;
            device.next_budget_check = 0;
            block.start(number, self.launch, &device);
            match catch_unwind(AssertUnwindSafe(|| block.run(&mut device, self.launch))) {
                Ok(BlockProgress::Ended) => {}
                Err(payload) if !payload.is::<Abandoned>() => resume_unwind(payload),
                _ => return,
            }
            let mut journal = std::mem::take(&mut block.state.journal);
            journal.steps = device.steps - first_step;
            self.journals[index].get_or_init(|| journal);
        }
    }
}

/// Whatever the runner must be told, the block tells when it runs again.
fn abandon_at_any_notice(notice: Notice) {
    if !matches!(notice, Notice::Busy) {
        resume_unwind(Box::new(Abandoned));
    }
}

/// Whether nothing has written near what a journal's block read.
pub fn still_holds(journal: &Journal, device: &EmulatedDevice, launch: &AcceptedLaunch) -> bool {
    journal.read.0.iter().all(|(start, hull)| {
        let offsets = (hull.start - start) as usize..(hull.end - start) as usize;
        let shadow = device
            .memory
            .find(*start)
            .and_then(|it| it.region.shadow.as_ref());
        shadow.is_some_and(|shadow| shadow.is_quiet(&offsets, launch.frontier))
    })
}

/// Makes the accesses of `journal` as those of `block`, which has just started.
pub fn replay<'a>(
    journal: &Journal,
    block: &mut ResidentBlock<'a>,
    device: &mut EmulatedDevice,
    launch: &AcceptedLaunch<'a>,
) {
    let mut registers = journal.registers.iter();
    let mut last_barrier = None;
    let mut last_syncs = vec![None; block.warps.len()];
    for entry in &journal.entries {
        let now = device.history.now();
        let warp = &mut block.warps[entry.warp];
        if last_barrier.replace(entry.last_barrier) != Some(entry.last_barrier) {
            block.state.last_barrier = now;
        }
        if last_syncs[entry.warp].replace(entry.last_sync) != Some(entry.last_sync) {
            warp.last_sync = now;
        }

        let instruction = &launch.program.code[entry.pc];
        let mut executor = WarpExecutor::new(device, launch, &mut block.state, warp);
        executor.pc = entry.pc;
        executor.site = instruction.site;
        if let Some(load) = &entry.load {
            executor.replay_load(entry, load);
        } else if let Operation::Store { address, sources } = &instruction.operation {
            for (register, values) in registers.by_ref().take(1 + sources.len()) {
                if *register < FIRST_CONSTANT {
                    let file = &mut executor.warp.registers;
                    file.set(*register, entry.active, values, Taint::default());
                }
            }
            executor.store_registers(address, sources, entry.active);
        }
    }
    for warp in &mut block.warps {
        warp.groups.clear();
    }
    device.charge(journal.steps);
}

impl WarpExecutor<'_, '_> {
    fn replay_load(&mut self, entry: &JournalEntry, load: &LoadedPlaces) {
        let Some(region) = self.device.memory.region_mut(load.hull.start) else {
            return;
        };
        let history = &mut self.device.history;
        let access = PlainAccess {
            hull: region.offset_of(load.hull.start)..region.offset_of(load.hull.end),
            distances: &load.distances,
            active: entry.active,
            bytes: load.bytes,
            timestamp: history.now(),
            frontier: self.launch.frontier,
        };
        let block = self.block.number;
        let event = AccessEvent::by_warp(block, entry.warp, self.site, AccessKind::Read);
        history.record(event);
        let outlasts_launch = region.is_on_host() || !self.launch.reach.runs_alone;
        if let Some(shadow) = &mut region.shadow {
            shadow.list_load(&access, outlasts_launch);
        }
    }
}
