//! What a worker does to start the emulator, and around each call of the submission.

use std::mem::ManuallyDrop;

use super::host_access::catch_host_accesses;
use super::refusals::RefusalLog;
use super::state::{
    EmulatedRuntime, interrupted_runtime, lock_runtime, with_records, with_runtime,
};
use super::table::publish_table;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::memory::{AllocationKind, INITIALISED, Region, UNKNOWN};
use crate::emulator::notice::{CallSummary, FeaturesUsed, LocatedFault, Notice};
use crate::emulator::pages::MappedBytes;
use crate::emulator::reporter::{NoticeListener, Reporter};
use crate::emulator::settings::EmulatorSettings;
use crate::emulator::trace::HostTrace;
use crate::lines::Place;
use crate::outcome::faults::emulator::{EmulatorFault, Feature, MemoryName};

/// The two addresses of the room for the task's arrays.
pub struct EmulatedArena {
    /// Where the submission sees it. Host code may not follow this address.
    pub device_address: u64,
    /// Where its bytes really are, for the runner to write and read.
    pub host_address: u64,
}

/// One of the task's arrays within the arena.
pub struct ArenaArray<'a> {
    pub name: &'a str,
    /// Where it starts, in bytes from the arena's start.
    pub offset: usize,
    pub bytes: usize,
}

/// Makes this process an emulator, which hands its notices to `listener`. This must come before the
/// submission is loaded.
///
/// # Safety
/// The process must have one thread, since this sets an environment variable.
pub unsafe fn start(settings: EmulatorSettings, listener: NoticeListener) {
    std::panic::set_hook(Box::new(move |panic| {
        let message = panic.to_string();
        let fault = EmulatorFault::Panicked { message };
        Reporter::new(listener, true).exit_with(Notice::Fault(LocatedFault { fault, place: None }))
    }));
    *lock_runtime() = Some(EmulatedRuntime::new(EmulatedDevice::new(
        settings, listener,
    )));
    catch_host_accesses();
    // SAFETY: the caller promises that there is one thread.
    unsafe { publish_table() };
}

/// Makes room for the task's arrays, which lasts as long as the process.
pub fn reserve_arena(bytes: usize) -> EmulatedArena {
    let mut arena = ManuallyDrop::new(MappedBytes::zeroed(bytes));
    arena.expect_filling(0..bytes);
    let host_address = arena.as_mut_ptr() as u64;
    with_runtime(|runtime| {
        let device_address = runtime.device.memory.reserve(bytes as u64);
        runtime.arena.device_address = device_address;
        runtime.arena.host_address = host_address;
        runtime.arena.size = bytes;
        runtime
            .aliases
            .add(host_address, bytes as u64, device_address);
        EmulatedArena {
            device_address,
            host_address,
        }
    })
}

/// Prepares a call of the submission. Each array becomes an allocation of its own. `number`
/// counts the calls before this one in its case.
///
/// # Panics
/// If an array does not lie within the arena.
pub fn begin_call(number: usize, arrays: &[ArenaArray]) {
    with_runtime(|runtime| {
        for start in runtime.arena.arrays.drain(..) {
            runtime.device.memory.remove(start);
        }
        for array in arrays {
            runtime.add_array(array);
        }
        runtime.device.begin_call(number);
        runtime.first_step = runtime.device.steps;
        runtime.refusals = RefusalLog::default();
        runtime.used = FeaturesUsed::default();
    });
}

/// Ends a call of the submission that has returned, and sends its summary.
pub fn finish_call() {
    with_runtime(|runtime| {
        runtime.device.wait_for_all();
        for start in runtime.arena.arrays.clone() {
            runtime.hand_array_to_runner(start);
        }
        let device = &runtime.device;
        device.reporter.send(Notice::Finished(CallSummary {
            steps: device.steps - runtime.first_step,
            recovered: runtime.refusals.has_recovered(),
            used: runtime.used,
            coverage: device.coverage,
            accesses: device.traffic.by_line(&device.sites),
            kernels: std::mem::take(&mut runtime.kernels),
        }));
    });
}

/// Tells what a whole program leaves unfinished as it exits.
pub fn finish_program() {
    // The program's own handler of a signal may exit in the middle of a launch.
    if interrupted_runtime().is_some() {
        return;
    }
    with_records(|runtime| {
        let reporter = &runtime.device.reporter;
        if let Some(launch) = reporter.kernel_output.first_unprinted() {
            let kernel = launch.kernel.clone();
            reporter.send(Notice::Warning(LocatedFault {
                fault: EmulatorFault::OutputLost { kernel },
                place: launch.trace.place(),
            }));
        }
    });
}

/// Ends the process, since the submission has asked a package for what `description` says. With
/// no `place`, it does so in the current line.
pub fn fail_for_want_of(description: String, place: Option<Place>) -> ! {
    let place = place.or_else(|| HostTrace::capture().place());
    let fault = EmulatorFault::Unsupported(Feature::PackagePart { description });
    with_records(|runtime| runtime.device.reporter.fail(fault, place))
}

impl EmulatedRuntime {
    fn add_array(&mut self, array: &ArenaArray) {
        let arena = &mut self.arena;
        let room = arena.size.saturating_sub(array.offset);
        assert!(array.bytes <= room, "an array lies outside the arena");
        let offset = array.offset as u64;
        // SAFETY: these bytes are in the arena, which is never unmapped.
        let data = unsafe { MappedBytes::borrowed(arena.host_address + offset, array.bytes) };

        let start = arena.device_address + offset;
        let name = array.name.to_owned();
        let region = Region::initialised(start, data, MemoryName::Variable { name }.into());
        let region = region.with_states(INITIALISED);
        self.device.memory.insert(AllocationKind::Static, region);
        arena.arrays.push(start);
    }

    /// The runner reads an array where it is, so that counts as a copy to the host.
    fn hand_array_to_runner(&mut self, start: u64) {
        let device = &mut self.device;
        let Some(region) = device.memory.region_mut(start) else {
            return;
        };
        if device.settings.is_dry {
            return;
        }
        let mut runs = region.tainted_runs(0..region.size());
        for run in &runs {
            region.write_marker(run);
        }
        // The runner knows what to make of unknown bytes.
        runs.retain(|run| run.state != UNKNOWN);
        let bytes = region.size();
        self.report_tainted_copy(start, bytes, &runs, &HostTrace::default());
    }
}
