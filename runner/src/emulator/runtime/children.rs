//! Does the work that kernels have queued, once the grid that the host launched has ended.

use super::abi::{CopyRequest, CudaResult, PitchedSpan};
use super::launch::{note_shared_memory, resident_blocks};
use super::state::EmulatedRuntime;
use super::work::ApiCaller;
use crate::emulator::children::ChildWork;
use crate::emulator::execute::{AcceptedLaunch, Reach, run_grid};
use crate::emulator::geometry::LaunchShape;
use crate::emulator::program::LaunchConstants;
use crate::emulator::races::AccessKind;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::WorkName;

impl EmulatedRuntime {
    /// Does all that the grid which has just ended has queued, and all that this queues in turn. It
    /// counts as further work on that grid's `stream`, from the same line of host code.
    pub fn run_children(&mut self, stream: u64, trace: &HostTrace) -> CudaResult {
        let host_work_count = self.device.work_count;
        // A grid is over only when its children are, so they come before its next sibling.
        let mut waiting = Vec::new();
        loop {
            self.device.work_count = host_work_count;
            waiting.extend(self.device.children.end_grid().into_iter().rev());
            let Some(work) = waiting.pop() else {
                return Ok(());
            };
            if self.device.settings.samples && self.device.spendable_steps() == 0 {
                self.device.mark_all_unknown();
                return Ok(());
            }
            match work {
                ChildWork::Launch {
                    kernel,
                    shape,
                    parameters,
                } => self.run_child(kernel, shape, parameters, stream, trace)?,
                ChildWork::Copy {
                    destination,
                    source,
                    bytes,
                } => self.copy_for_kernel(destination, source, bytes, stream, trace)?,
                ChildWork::Clear { destination, bytes } => {
                    let caller = ApiCaller {
                        function: "cudaMemsetAsync",
                        trace: *trace,
                    };
                    let span = self.device_span(destination, bytes, AccessKind::Write, &caller);
                    self.fill(span, 0, true, stream, &caller)?;
                }
            }
        }
    }

    fn run_child(
        &mut self,
        pointer: u64,
        shape: LaunchShape,
        parameters: Vec<u8>,
        stream: u64,
        trace: &HostTrace,
    ) -> CudaResult {
        let device = &mut self.device;
        let kernel = self.registry.kernel_at(pointer)?;
        note_shared_memory(&mut self.used, kernel, &shape);
        let card = device.settings.card;
        let work = WorkName::Launch {
            kernel: kernel.name.clone(),
        };
        let launch = AcceptedLaunch {
            reach: Reach::of(kernel.store_pointers.as_ref(), &parameters, device),
            program: &kernel.program,
            name: &kernel.name,
            trace: *trace,
            constants: LaunchConstants {
                shape,
                sm_count: card.sm_count,
                grid_barrier: 0,
            },
            parameters,
            resident_blocks: resident_blocks(&shape, kernel, &card),
            frontier: device.start_work(stream, work, *trace),
        };
        run_grid(device, &launch);
        Ok(())
    }

    fn copy_for_kernel(
        &mut self,
        destination: u64,
        source: u64,
        bytes: u64,
        stream: u64,
        trace: &HostTrace,
    ) -> CudaResult {
        let caller = ApiCaller {
            function: "cudaMemcpyAsync",
            trace: *trace,
        };
        let request = CopyRequest {
            destination: self.device_span(destination, bytes, AccessKind::Write, &caller),
            source: self.device_span(source, bytes, AccessKind::Read, &caller),
            claims_to_device: true,
            claims_from_device: true,
            is_async: true,
        };
        // SAFETY: both spans have one row of `bytes`, and neither is in the host's ordinary memory.
        unsafe { self.copy(&request, stream, &caller) }
    }

    /// The span of `bytes` at `address`. It is a fault if they are in no allocation.
    fn device_span(
        &self,
        address: u64,
        bytes: u64,
        kind: AccessKind,
        caller: &ApiCaller,
    ) -> PitchedSpan {
        let span = PitchedSpan {
            address,
            width: bytes,
            rows: 1,
            pitch: bytes,
        };
        if !span.is_empty() && self.locate_span(span, kind, caller).is_none() {
            self.fail_stray_span(span, kind, caller);
        }
        span
    }
}
