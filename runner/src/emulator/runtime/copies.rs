//! Copies and fills memory for host code.

use super::abi::{CopyRequest, CudaResult, PitchedSpan};
use super::state::EmulatedRuntime;
use super::work::ApiCaller;
use crate::emulator::device::BYTES_PER_STEP;
use crate::emulator::memory::{AllocationKind, ByteState, INITIALISED, NEVER_WRITTEN, marker_byte};
use crate::emulator::notice::{LocatedFault, Notice};
use crate::emulator::races::AccessKind;
use crate::emulator::reporter::Topic;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{CopySide, EmulatorFault, RefusalReason};

/// Where the two sides of a copy are. `None` stands for the host's ordinary memory.
#[derive(Clone, Copy)]
struct CopyRoute {
    destination: Option<AllocationKind>,
    source: Option<AllocationKind>,
}

impl CopyRoute {
    fn is_to_host(self) -> bool {
        self.destination.is_none_or(AllocationKind::is_on_host)
    }

    fn is_from_host(self) -> bool {
        self.source.is_none_or(AllocationKind::is_on_host)
    }

    /// Why CUDA refuses a copy along this route, if it does.
    fn refusal(self, request: &CopyRequest) -> Option<RefusalReason> {
        if request.destination.address == 0 {
            Some(RefusalReason::NullPointer(CopySide::Destination))
        } else if request.claims_to_device && self.destination.is_none() {
            Some(RefusalReason::WrongDirection(CopySide::Destination))
        } else if request.source.address == 0 {
            Some(RefusalReason::NullPointer(CopySide::Source))
        } else if request.claims_from_device && self.source.is_none() {
            Some(RefusalReason::WrongDirection(CopySide::Source))
        } else {
            None
        }
    }

    /// Whether CUDA returns from this copy only once it is over.
    fn makes_host_wait(self, request: &CopyRequest) -> bool {
        if self.destination.is_none() || (self.is_to_host() && self.is_from_host()) {
            return true;
        }
        let involves_host = self.is_to_host()
            || self.is_from_host()
            || self.destination == Some(AllocationKind::Managed);
        involves_host && !request.is_async
    }
}

impl EmulatedRuntime {
    /// Copies as `cudaMemcpy` and its relatives do.
    ///
    /// # Safety
    /// A side that is in the host's ordinary memory must be the program's to read or write, and
    /// both sides must have the same width and the same number of rows.
    pub unsafe fn copy(
        &mut self,
        request: &CopyRequest,
        stream: u64,
        caller: &ApiCaller,
    ) -> CudaResult {
        let destination = request.destination;
        let source = request.source;
        if destination.is_empty() {
            return Ok(());
        }
        let route = CopyRoute {
            destination: self.locate_span(destination, AccessKind::Write, caller),
            source: self.locate_span(source, AccessKind::Read, caller),
        };
        if let Some(reason) = route.refusal(request) {
            return Err(self.refuse_call(caller, reason));
        }
        let call = self.queue_call(stream, caller)?;
        if self.device.settings.is_dry {
            if route.is_to_host() && !route.is_from_host() {
                self.device.reporter.mark_misled();
            }
            return Ok(());
        }
        self.charge_for(destination);

        // With nothing beside it, and nothing after it until it is over, it can race with nothing.
        let host_waits = route.makes_host_wait(request);
        let has_pending_work = call.frontier < self.device.history.work_started();
        if !host_waits || has_pending_work {
            if route.source.is_some() {
                self.check_span_for_races(source, AccessKind::Read, &call);
            }
            if route.destination.is_some() {
                self.check_span_for_races(destination, AccessKind::Write, &call);
            }
        }

        for (to, from) in destination.row_addresses().zip(source.row_addresses()) {
            // SAFETY: each side lies within an allocation, or is covered by the caller's promise.
            unsafe { self.copy_row(from, to, destination.width as usize, &caller.trace) };
        }
        if host_waits {
            self.device.streams.wait_for_stream(call.stream);
        }
        Ok(())
    }

    /// Sets each byte of a span, as `cudaMemset` and its relatives do.
    pub fn fill(
        &mut self,
        span: PitchedSpan,
        value: u8,
        is_async: bool,
        stream: u64,
        caller: &ApiCaller,
    ) -> CudaResult {
        if span.is_empty() {
            return Ok(());
        }
        let Some(kind) = self.locate_span(span, AccessKind::Write, caller) else {
            return Err(self.refuse_call(caller, RefusalReason::FillOnHost));
        };
        let call = self.queue_call(stream, caller)?;
        if self.device.settings.is_dry {
            return Ok(());
        }
        self.charge_for(span);
        self.check_span_for_races(span, AccessKind::Write, &call);

        let width = span.width as usize;
        for row in span.row_addresses() {
            if let Some(region) = self.device.memory.region_mut(row) {
                let offset = region.offset_of(row);
                region.data[offset..offset + width].fill(value);
                region.mark(offset, width, INITIALISED);
            }
        }
        // Only a fill of memory that the host can read makes the host wait.
        if !is_async && (kind.is_mapped() || kind.is_on_host()) {
            self.device.streams.wait_for_stream(call.stream);
        }
        Ok(())
    }

    fn charge_for(&mut self, span: PitchedSpan) {
        self.device.charge(span.width * span.rows / BYTES_PER_STEP);
    }

    /// Copies bytes with their states.
    ///
    /// # Safety
    /// Each side must lie within an allocation, or be host memory that may be read or written.
    unsafe fn copy_row(&mut self, from: u64, to: u64, bytes: usize, trace: &HostTrace) {
        let source = self.host_pointer(from);
        let destination = self.host_pointer(to);
        // SAFETY: the caller's promise.
        unsafe { std::ptr::copy(source, destination, bytes) };

        let source_states = self.uninitialised_states(from, bytes);
        if let Some(region) = self.device.memory.region_mut(to) {
            let offset = region.offset_of(to);
            if let Some(states) = &mut region.states {
                let states = &mut states[offset..offset + bytes];
                match source_states {
                    Some(source_states) => states.copy_from_slice(&source_states),
                    None => states.fill(INITIALISED),
                }
                return;
            }
        }
        if source_states.is_some() {
            // SAFETY: these bytes were just written.
            unsafe { self.mark_uninitialised_on_host(from, destination, bytes, trace) };
        }
    }

    /// Where the byte with this address really is. Outside any allocation, that is the address.
    fn host_pointer(&mut self, address: u64) -> *mut u8 {
        let Some(region) = self.device.memory.region_mut(address) else {
            return address as *mut u8;
        };
        let offset = region.offset_of(address);
        region.data[offset..].as_mut_ptr()
    }

    /// The states of some bytes, unless all of them are initialised.
    fn uninitialised_states(&self, address: u64, bytes: usize) -> Option<Vec<ByteState>> {
        let region = &self.device.memory.find(address)?.region;
        let offset = region.offset_of(address);
        let states = &region.states.as_ref()?[offset..offset + bytes];
        // Unlike a search that stops early, this is vectorised.
        let common_bits = states.iter().fold(INITIALISED, |bits, state| bits & state);
        if common_bits == INITIALISED {
            return None;
        }
        Some(states.to_vec())
    }

    /// For `bytes` at the device's address `from` that the host now has at `on_host`: puts the
    /// marker in place of each one that is uninitialised, and tells the runner why it is.
    ///
    /// # Safety
    /// `bytes` at `on_host` must be writable.
    pub unsafe fn mark_uninitialised_on_host(
        &mut self,
        from: u64,
        on_host: *mut u8,
        bytes: usize,
        trace: &HostTrace,
    ) {
        let Some(states) = self.uninitialised_states(from, bytes) else {
            return;
        };
        for (index, &state) in states.iter().enumerate() {
            if state != INITIALISED {
                // SAFETY: the caller's promise.
                unsafe { *on_host.add(index) = marker_byte(on_host as usize + index) };
            }
        }
        let is_origin = |state: &ByteState| !matches!(*state, INITIALISED | NEVER_WRITTEN);
        match states.iter().copied().find(is_origin) {
            Some(origin) => self.device.report_uninitialised_result(origin),
            None => self.report_unwritten_result(from, &states, trace),
        }
    }

    fn report_unwritten_result(&mut self, from: u64, states: &[ByteState], trace: &HostTrace) {
        let device = &mut self.device;
        if !device.reporter.is_new(Topic::UnwrittenResult(trace)) {
            return;
        }
        let Some(allocation) = device.memory.find(from) else {
            return;
        };
        let unwritten = states.iter().filter(|&&state| state == NEVER_WRITTEN);
        let leading = states.iter().take_while(|&&state| state == INITIALISED);
        let fault = EmulatorFault::UnwrittenResult {
            memory: allocation.region.name.resolve(),
            unwritten_bytes: unwritten.count() as u64,
            copied_bytes: states.len() as u64,
            first_offset: (allocation.region.offset_of(from) + leading.count()) as u64,
        };
        let place = trace.place();
        let notice = Notice::Escaped(LocatedFault { fault, place });
        device.reporter.send(notice);
    }
}
