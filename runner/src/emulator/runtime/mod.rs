//! What the stand-in for CUDA's libraries calls, and what a worker does around each call.

mod blas;
mod copies;
mod host;
mod interface;
mod kernels;
mod refusals;

use std::sync::{Mutex, PoisonError};

use kernels::Kernels;
use refusals::Refusals;
pub use refusals::why_refused;

use super::device::{self, Device, Listener};
use super::memory::Home;
use super::memory::bytes::Bytes;
use super::memory::region::{INITIALISED, Name, Region};
use super::{Notice, Settings, Summary, Used};
use crate::outcome::{Finding, Kind};

/// The values of `cudaError_t` that arise on this side.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    InvalidValue = 1,
    OutOfMemory = 2,
    InvalidConfiguration = 9,
    InvalidSymbol = 13,
    InvalidHandle = 400,
    OutOfResources = 701,
    AlreadyRegistered = 712,
    NotRegistered = 713,
    CooperativeLaunchTooLarge = 720,
}

type Status = Result<(), Code>;

struct Runtime {
    device: Device,
    kernels: Kernels,
    refusals: Refusals,
    used: Used,
    /// The allocations that are closed to the host, since pending work uses them.
    closed: Vec<(u64, usize)>,
    /// The runner's arrays: their device address and the host's copy, and where each one starts.
    arena: (u64, u64),
    arrays: Vec<u64>,
    first_step: u64,
}

static RUNTIME: Mutex<Option<Runtime>> = Mutex::new(None);

/// Host threads take turns.
fn with<T>(work: impl FnOnce(&mut Runtime) -> T) -> T {
    let mut runtime = RUNTIME.lock().unwrap_or_else(PoisonError::into_inner);
    let runtime = runtime
        .as_mut()
        .expect("the emulator starts before a submission is loaded");
    runtime.open_to_host();
    let result = work(runtime);
    runtime.close_to_host();
    result
}

/// Makes this process an emulator. It must have one thread, and no submission yet.
pub fn start(settings: Settings, listener: Listener) {
    std::panic::set_hook(Box::new(move |panic| {
        let finding = Finding::new(
            Kind::Unsupported,
            format!(
                "the emulator failed: {}",
                panic.to_string().replace('\n', " ")
            ),
        );
        device::end(
            listener,
            Notice::Fault(
                finding
                    .help("check it on a GPU, and report this with the source")
                    .into(),
            ),
        )
    }));
    let (device, kernels) = (Device::new(settings, listener), Kernels::default());
    let runtime = Runtime {
        device,
        kernels,
        refusals: Refusals::default(),
        used: Used::default(),
        closed: Vec::new(),
        arena: (0, 0),
        arrays: Vec::new(),
        first_step: 0,
    };
    *RUNTIME.lock().unwrap_or_else(PoisonError::into_inner) = Some(runtime);
    host::catch_stray_accesses();
    interface::publish();
}

/// Room for the runner's arrays. Returns its address on the device, and on the host.
pub fn hold(bytes: usize) -> (u64, u64) {
    let staging = std::mem::ManuallyDrop::new(Bytes::zeroed(bytes)).as_ptr() as u64;
    with(|runtime| {
        runtime.arena = (runtime.device.memory.reserve(bytes as u64), staging);
        runtime.arena
    })
}

/// Each array has a name, an offset in what `hold` gave, and a length, and is an allocation of its own.
pub fn begin_call<'a>(arrays: impl Iterator<Item = (&'a str, usize, usize)>) {
    with(|runtime| {
        let (device, (address, staging)) = (&mut runtime.device, runtime.arena);
        runtime
            .arrays
            .drain(..)
            .for_each(|start| drop(device.memory.allocations.remove(&start)));
        for (name, offset, bytes) in arrays {
            // SAFETY: the runner lays its arrays out within the bytes that it asked `hold` for.
            let data = unsafe { Bytes::of_host(staging + offset as u64, bytes) };
            let region = Region::initialised(
                address + offset as u64,
                data,
                Name::Given(format!("`{name}`")),
            );
            let states = (!device.settings.is_dry).then(|| Bytes::zeroed(bytes));
            let region = device.memory.add(Home::Fixed, Region { states, ..region });
            region.mark(0, bytes, INITIALISED);
            runtime.arrays.push(region.start);
        }
        device.begin_call();
        (runtime.first_step, runtime.refusals, runtime.used) =
            (device.steps, <_>::default(), <_>::default());
    });
}

pub fn finish_call() {
    with(|runtime| {
        runtime.device.wait_for_all();
        for start in runtime.arrays.clone() {
            if let Some(bytes) = runtime
                .device
                .memory
                .containing(start)
                .map(|array| array.region.data.len())
            {
                runtime.mark_escaped(start, runtime.arena.1 + (start - runtime.arena.0), bytes);
            }
        }
        let (device, recovered) = (&runtime.device, runtime.refusals.recovered());
        let accesses = device.traffic.by_line(&device.sites);
        let steps = device.steps - runtime.first_step;
        device.tell(Notice::Finished(Summary {
            steps,
            recovered,
            used: runtime.used,
            accesses,
        }));
    });
}
