//! The one runtime of a process, and the lock by which host threads take turns at it.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::graphs::{Captures, GraphStore};
use super::host_aliases::HostAliases;
use super::host_watch::HostWatch;
use super::refusals::RefusalLog;
use super::registry::KernelRegistry;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::notice::FeaturesUsed;
use crate::outcome::KernelUsage;

/// All state of the emulator. The files beside this one give it its methods.
pub struct EmulatedRuntime {
    pub device: EmulatedDevice,
    pub registry: KernelRegistry,
    pub arena: ArenaState,
    pub aliases: HostAliases,
    pub graphs: GraphStore,
    pub captures: Captures,
    pub watch: HostWatch,
    /// How often the program has reset the device.
    pub resets: u64,
    /// What was refused in the current call.
    pub refusals: RefusalLog,
    /// What the current call has used.
    pub used: FeaturesUsed,
    /// What the current call's kernels take, if the settings ask for it.
    pub kernels: Vec<KernelUsage>,
    /// The device's steps when the current call began.
    pub first_step: u64,
}

/// The room for the task's arrays.
#[derive(Default)]
pub struct ArenaState {
    /// Where the submission sees it.
    pub device_address: u64,
    /// Where its bytes really are. They are never unmapped.
    pub host_address: u64,
    pub size: usize,
    /// The device address of each array of the current call.
    pub arrays: Vec<u64>,
}

impl EmulatedRuntime {
    /// A runtime that knows no kernel yet.
    pub fn new(device: EmulatedDevice) -> Self {
        Self {
            device,
            registry: KernelRegistry::default(),
            arena: ArenaState::default(),
            aliases: HostAliases::default(),
            graphs: GraphStore::default(),
            captures: Captures::default(),
            watch: HostWatch::default(),
            resets: 0,
            refusals: RefusalLog::default(),
            used: FeaturesUsed::default(),
            kernels: Vec::new(),
            first_step: 0,
        }
    }
}

static RUNTIME: Mutex<Option<EmulatedRuntime>> = Mutex::new(None);

thread_local! {
    /// The runtime, for as long as this thread works on it.
    static IN_USE: Cell<Option<*const EmulatedRuntime>> = const { Cell::new(None) };
}

/// Takes the lock, and leaves the pages that are closed to host code as they are.
pub fn lock_runtime() -> MutexGuard<'static, Option<EmulatedRuntime>> {
    // A panic ends the process, so nobody sees what it left half done.
    RUNTIME.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The runtime, if this thread holds its lock. A signal handler would wait for that lock for ever.
pub fn interrupted_runtime() -> Option<*const EmulatedRuntime> {
    IN_USE.get()
}

/// Runs `work` with the lock held. It must touch none of the program's memory, which may be closed.
pub fn with_records<T>(work: impl FnOnce(&mut EmulatedRuntime) -> T) -> T {
    let mut guard = lock_runtime();
    let runtime = guard
        .as_mut()
        .expect("the emulator starts before a submission is loaded");
    IN_USE.set(Some(runtime));
    let result = work(runtime);
    IN_USE.set(None);
    result
}

/// Runs `work` with the lock held, and with all memory open.
///
/// Afterwards the memory that pending work uses is closed again, so that `host_access` sees it if
/// host code races with that work.
pub fn with_runtime<T>(work: impl FnOnce(&mut EmulatedRuntime) -> T) -> T {
    with_records(|runtime| {
        runtime.watch.open();
        let result = work(runtime);
        runtime.device.report_unknown_on_host();
        runtime.device.print_awaited_output();
        runtime.watch.close(&mut runtime.device);
        result
    })
}
