//! Checks a launch, and has it run.

use super::abi::{CudaResult, LaunchRequest};
use super::registry::LoadedKernel;
use super::state::EmulatedRuntime;
use crate::card::Card;
use crate::emulator::device::EmulatedDevice;
use crate::emulator::execute::{AcceptedLaunch, Reach, run_grid};
use crate::emulator::geometry::LaunchShape;
use crate::emulator::launch_limits::{check_geometry, check_resources};
use crate::emulator::memory::{AllocationKind, INITIALISED};
use crate::emulator::notice::{FeaturesUsed, LocatedFault, Notice};
use crate::emulator::program::LaunchConstants;
use crate::emulator::reporter::Topic;
use crate::emulator::settings::Withheld;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{EmulatorFault, MemoryName, RefusalReason, WorkName};

/// The size of what `grid.sync()` counts in.
const GRID_BARRIER_BYTES: usize = 8;
/// A summary tells of no more kernels than this, so that it fits in one message.
const MAX_EXPLAINED_KERNELS: usize = 16;

/// A copy of a launch's arguments.
#[derive(Default)]
struct KernelArguments {
    /// They are laid out as the kernel's parameters are.
    bytes: Vec<u8>,
    /// One of them may be a null pointer.
    has_null: bool,
}

impl EmulatedRuntime {
    /// Gives a launch's stream, or refuses the launch if CUDA would.
    pub fn admit_launch(&mut self, request: &LaunchRequest, trace: &HostTrace) -> CudaResult<u64> {
        let device = &mut self.device;
        let kernel = &*self.registry.kernel(request.kernel, device)?;
        check_launch(request, kernel, device).map_err(|reason| {
            let reporter = &mut device.reporter;
            let refusals = &mut self.refusals;
            refusals.refuse_launch(reporter, request, &kernel.name, reason, trace)
        })
    }

    /// Runs a kernel to its end, unless CUDA would refuse the launch.
    ///
    /// # Safety
    /// `request.arguments` must be an array with the address of each of the kernel's arguments.
    pub unsafe fn launch(&mut self, request: &LaunchRequest, trace: &HostTrace) -> CudaResult {
        let stream = self.admit_launch(request, trace)?;
        let device = &mut self.device;
        device.children.limit = request.pending_launch_limit;
        self.registry.offer_children(request.kernel, device)?;
        let kernel = &*self.registry.kernel(request.kernel, device)?;

        // SAFETY: the caller's promise.
        let mut arguments = unsafe { read_arguments(request.arguments, kernel) };
        self.aliases.translate_arguments(&mut arguments.bytes);
        self.refusals.accept_launch(request, arguments.has_null);
        self.used.kernel = true;
        note_shared_memory(&mut self.used, kernel, &request.shape);
        if device.settings.explains && self.kernels.len() < MAX_EXPLAINED_KERNELS {
            let usage = kernel.usage(&request.shape, &device.settings.card);
            if !self.kernels.contains(&usage) {
                self.kernels.push(usage);
            }
        }
        if device.settings.withholds(Withheld::Kernels) {
            return Ok(());
        }

        suspect_aliased_arrays(request, kernel, device, trace);
        let card = device.settings.card;
        let constants = LaunchConstants {
            shape: request.shape,
            sm_count: card.sm_count,
            grid_barrier: allocate_grid_barrier(request, device).unwrap_or(0),
        };
        let work = WorkName::Launch {
            kernel: kernel.name.clone(),
        };
        let launch = AcceptedLaunch {
            reach: Reach::of(kernel.store_pointers.as_ref(), &arguments.bytes, device),
            program: &kernel.program,
            name: &kernel.name,
            trace: *trace,
            constants,
            parameters: arguments.bytes,
            resident_blocks: resident_blocks(&request.shape, kernel, &card),
            frontier: device.start_work(stream, work, *trace),
        };
        run_grid(device, &launch);
        self.run_children(stream, trace)
    }
}

/// Gives the launch's stream, or else the reason why CUDA refuses the launch.
fn check_launch(
    request: &LaunchRequest,
    kernel: &LoadedKernel,
    device: &EmulatedDevice,
) -> Result<u64, RefusalReason> {
    let card = &device.settings.card;
    check_geometry(&request.shape, card)?;
    check_resources(
        &request.shape,
        &kernel.attributes(card),
        kernel.launch_bound,
    )?;
    let blocks = request.shape.blocks();
    let resident = resident_blocks(&request.shape, kernel, card);
    if request.is_cooperative && blocks > resident {
        return Err(RefusalReason::CooperativeGridTooLarge { blocks, resident });
    }
    let stream = device.streams.resolve(request.stream);
    stream.ok_or(RefusalReason::NoSuchStream)
}

/// Notes in `used` what shared memory this launch of `kernel` has.
pub fn note_shared_memory(used: &mut FeaturesUsed, kernel: &LoadedKernel, shape: &LaunchShape) {
    let has_static = kernel.program.static_shared_bytes > 0;
    used.shared_memory |= has_static || shape.shared_bytes > 0;
    used.shared_variable |= has_static || !kernel.program.dynamic_shared_names.is_empty();
}

/// How many of the launch's blocks the whole card holds at once.
pub fn resident_blocks(shape: &LaunchShape, kernel: &LoadedKernel, card: &Card) -> u64 {
    card.sm_count * kernel.occupancy(shape.threads_per_block(), shape.shared_bytes, card)
}

/// # Safety
/// `array` must be the address of an array with the address of each of the kernel's arguments.
unsafe fn read_arguments(array: u64, kernel: &LoadedKernel) -> KernelArguments {
    let pointers = array as *const *const u8;
    let mut arguments = KernelArguments::default();
    for (index, parameter) in kernel.program.kernel().parameters.iter().enumerate() {
        // SAFETY: the caller's promise, and the PTX gives each argument's size.
        let value = unsafe { std::slice::from_raw_parts(*pointers.add(index), parameter.len()) };
        arguments.has_null |= value == [0; 8];
        arguments.bytes.resize(parameter.start, 0);
        arguments.bytes.extend(value);
    }
    arguments
}

/// Tells if the kernel has two `extern __shared__` arrays, which are the same memory.
fn suspect_aliased_arrays(
    request: &LaunchRequest,
    kernel: &LoadedKernel,
    device: &mut EmulatedDevice,
    trace: &HostTrace,
) {
    let [first, second, ..] = &kernel.program.dynamic_shared_names[..] else {
        return;
    };
    let kernel_handle = request.kernel;
    if device
        .reporter
        .is_new(Topic::AliasedSharedArrays { kernel_handle })
    {
        let fault = EmulatorFault::AliasedSharedArrays {
            kernel: kernel.name.clone(),
            first: first.clone(),
            second: second.clone(),
        };
        let place = trace.place();
        let notice = Notice::Suspect(LocatedFault { fault, place });
        device.reporter.send(notice);
    }
}

/// The address of a new counter for `grid.sync()`, if the launch is cooperative.
fn allocate_grid_barrier(request: &LaunchRequest, device: &mut EmulatedDevice) -> Option<u64> {
    if !request.is_cooperative {
        return None;
    }
    let size = GRID_BARRIER_BYTES as u64;
    let name = MemoryName::GridBarrier.into();
    let counter = device.memory.allocate(AllocationKind::Static, size, name)?;
    counter.mark(0, GRID_BARRIER_BYTES, INITIALISED);
    Some(counter.start)
}
