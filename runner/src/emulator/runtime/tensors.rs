//! PyTorch's tensors, whose bytes both kernels and PyTorch's own code for the CPU work on.
//!
//! PyTorch allocates a tensor on the host, and lends it to the emulator, which gives it a device
//! address. Each of PyTorch's operations is then announced here as work on a stream, and runs
//! natively. What it reads has reached the host, as if it had been copied there.

use serde::{Deserialize, Serialize};

use super::abi::PitchedSpan;
use super::state::{EmulatedRuntime, with_runtime};
use super::work::{ApiCaller, QueuedCall};
use crate::emulator::memory::{AllocationKind, INITIALISED, NEVER_WRITTEN, Region, RegionName};
use crate::emulator::pages::MappedBytes;
use crate::emulator::races::AccessKind;
use crate::emulator::settings::Withheld;
use crate::emulator::trace::{HostTrace, interned};

/// One of PyTorch's own operations, which is about to run.
#[derive(Deserialize)]
pub struct TensorOperation {
    name: String,
    work: GpuWork,
    stream: u64,
    reads: Vec<TensorSpan>,
    writes: Vec<TensorSpan>,
    /// The host waits for its result.
    is_awaited: bool,
}

/// What an operation would have a GPU do.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
enum GpuWork {
    Copy,
    Kernel,
    Blas,
    Fft,
    /// It calls a library, and which one depends on the card and the sizes.
    SomeLibrary,
}

/// The bytes from a tensor's first element to its last.
#[derive(Clone, Copy, Deserialize)]
struct TensorSpan {
    address: u64,
    bytes: u64,
    /// The operation uses all of these bytes.
    is_dense: bool,
}

/// What is to become of an operation.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationFate {
    Run,
    /// It is to compute nothing, since it is withheld or the call is a dry run.
    Skip,
}

/// Makes device memory of the `bytes` at `host_address`, and returns its device address.
///
/// # Safety
/// Those bytes must stay readable and writable until [`remove_tensor`] is called for them.
pub unsafe fn add_tensor(host_address: u64, bytes: usize, is_written: bool) -> u64 {
    let trace = Box::new(HostTrace::capture());
    with_runtime(|runtime| {
        let device = &mut runtime.device;
        let start = device.memory.reserve(bytes as u64);
        // SAFETY: the caller's promise.
        let data = unsafe { MappedBytes::borrowed(host_address, bytes) };
        let state = if is_written || !device.settings.is_strict() {
            INITIALISED
        } else {
            NEVER_WRITTEN
        };
        let region = Region::initialised(start, data, RegionName::Tensor { trace });
        let region = region.with_states(state);
        device.memory.insert(AllocationKind::Static, region);
        runtime.aliases.add(host_address, bytes as u64, start);
        start
    })
}

/// Frees the device memory that [`add_tensor`] made.
pub fn remove_tensor(device_address: u64) {
    let trace = HostTrace::capture();
    with_runtime(|runtime| {
        runtime.aliases.remove(device_address);
        runtime.device.memory.free(device_address, trace);
    });
}

/// Has launches and copies take a tensor's address on the host for its device address from now on.
pub fn accept_host_addresses_of_tensors() {
    with_runtime(|runtime| runtime.aliases.are_translated = true);
}

/// Makes ready for `operation`. Returns `None` if its stream does not exist.
pub fn begin_operation(operation: &TensorOperation) -> Option<OperationFate> {
    let caller = ApiCaller::named(interned(&operation.name));
    with_runtime(|runtime| {
        let call = runtime.queue_call(operation.stream, &caller).ok()?;
        runtime.note_use(operation.work);
        let settings = runtime.device.settings;
        if settings.is_dry {
            runtime.device.reporter.mark_misled();
            return Some(OperationFate::Skip);
        }
        if settings.withheld.is_some_and(|it| operation.work.needs(it)) {
            return Some(OperationFate::Skip);
        }

        for &span in &operation.reads {
            runtime.hand_to_pytorch(span, AccessKind::Read, &call);
        }
        for &span in &operation.writes {
            runtime.hand_to_pytorch(span, AccessKind::Write, &call);
        }
        if operation.is_awaited {
            runtime.device.streams.wait_for_stream(call.stream);
        }
        Some(OperationFate::Run)
    })
}

impl GpuWork {
    /// Whether this work cannot be done without `thing`.
    fn needs(self, thing: Withheld) -> bool {
        matches!(
            (self, thing),
            (Self::Kernel, Withheld::Kernels)
                | (Self::Blas, Withheld::Blas)
                | (Self::Fft, Withheld::Fft)
        )
    }
}

impl EmulatedRuntime {
    fn note_use(&mut self, work: GpuWork) {
        let used = &mut self.used;
        match work {
            GpuWork::Copy => {}
            GpuWork::Kernel => {
                used.kernel = true;
                used.unseen_kernel = true;
            }
            GpuWork::Blas => used.blas = true,
            GpuWork::Fft => used.fft = true,
            GpuWork::SomeLibrary => used.unseen_library = true,
        }
    }

    /// Checks an access that PyTorch is about to make, and puts markers where it may meet a taint.
    fn hand_to_pytorch(&mut self, span: TensorSpan, kind: AccessKind, call: &QueuedCall) {
        let TensorSpan {
            address,
            bytes,
            is_dense,
        } = span;
        if is_dense {
            let row = PitchedSpan {
                address,
                width: bytes,
                rows: 1,
                pitch: bytes,
            };
            self.check_span_for_races(row, kind, call);
        }

        // A tensor that has outlived its call lies over an array that is gone.
        let Some(region) = self.device.memory.region_mut(address) else {
            return;
        };
        let start = region.offset_of(address);
        let end = region.size().min(start + bytes as usize);
        let mut runs = Vec::new();
        if kind.is_load() || !is_dense {
            runs = region.tainted_runs(start..end);
        }
        for run in &runs {
            region.write_marker(run);
        }
        if !kind.is_load() {
            return region.mark(start, end - start, INITIALISED);
        }
        // What lies between the elements of a view may be padding.
        runs.retain(|run| is_dense || run.state != NEVER_WRITTEN);
        self.report_tainted_copy(address, end - start, &runs, &call.caller.trace);
    }
}
