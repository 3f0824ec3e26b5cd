//! Copies and fills memory for host code.

use super::abi::{CopyRequest, CudaResult, PitchedSpan};
use super::state::EmulatedRuntime;
use super::work::ApiCaller;
use crate::emulator::device::BYTES_PER_STEP;
use crate::emulator::memory::{
    Allocation, AllocationKind, INITIALISED, NEVER_WRITTEN, OriginKey, Region, TaintOrigin,
    TaintedRun, UNKNOWN,
};
use crate::emulator::notice::{LocatedFault, Notice};
use crate::emulator::pages::{self, MappedBytes};
use crate::emulator::races::AccessKind;
use crate::emulator::reporter::Topic;
use crate::emulator::sites::SiteId;
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{CopySide, EmulatorFault, MemoryName, RefusalReason};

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

    /// Whether both sides are in memory that host code cannot access.
    fn is_within_device(self) -> bool {
        let is_hidden =
            |side: Option<AllocationKind>| side.is_some_and(|it| !it.is_visible_to_host());
        is_hidden(self.destination) && is_hidden(self.source)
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
        let mut race = None;
        if self.device.settings.is_whole_program && route.is_within_device() {
            let of_source = self.race_of_span(source, AccessKind::Read, &call);
            race = of_source.or(self.race_of_span(destination, AccessKind::Write, &call));
        } else if !host_waits || has_pending_work {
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
        if let Some(fault) = race {
            self.spoil_copy(destination, fault, &caller.trace);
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
                region.data.expect_filling(offset..offset + width);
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

    /// Taints what a copy with a race has written. A test of bandwidth never looks at that.
    fn spoil_copy(&mut self, destination: PitchedSpan, fault: EmulatorFault, trace: &HostTrace) {
        let device = &mut self.device;
        let key = OriginKey {
            site: SiteId::default(),
            region_start: destination.address,
        };
        let origin = device.origins.find(key).unwrap_or_else(|| {
            let place = trace.place();
            let race = LocatedFault { fault, place };
            device.reporter.send(Notice::Suffered(race.clone()));
            device.origins.add(key, TaintOrigin::Hazard(race))
        });
        for row in destination.row_addresses() {
            if let Some(region) = device.memory.region_mut(row) {
                region.mark(region.offset_of(row), destination.width as usize, origin);
            }
        }
    }

    fn charge_for(&mut self, span: PitchedSpan) {
        self.device.charge(span.width * span.rows / BYTES_PER_STEP);
    }

    /// Copies bytes with their states.
    ///
    /// # Safety
    /// Each side must lie within an allocation, or be host memory that may be read or written.
    unsafe fn copy_row(&mut self, from: u64, to: u64, bytes: usize, trace: &HostTrace) {
        // SAFETY: the caller's promise.
        let (offset, runs) = unsafe { self.tainted_runs(from, bytes) };
        let source = self.host_pointer(from);
        let destination = self.host_pointer(to);
        let cores = self.device.settings.cores();
        // What is unknown need not be copied, and is most of a large result.
        let unknown = runs.iter().filter(|run| run.state == UNKNOWN);
        let gaps = unknown.map(|run| run.bytes.start - offset..run.bytes.end - offset);
        let mut known_from = 0;
        for gap in gaps.chain(std::iter::once(bytes..bytes)) {
            let length = gap.start - known_from;
            if let Some(Allocation { region, .. }) = self.device.memory.find(to) {
                let first = region.offset_of(to) + known_from;
                region.data.expect_filling(first..first + length);
            }
            pages::populate(destination as u64 + known_from as u64, length, cores);
            // SAFETY: these bytes are among those of the caller's promise.
            unsafe { std::ptr::copy(source.add(known_from), destination.add(known_from), length) };
            known_from = gap.end;
        }

        let found = self.device.memory.find(to);
        if found.is_none_or(|allocation| allocation.region.is_on_host()) {
            self.report_tainted_copy(from, bytes, &runs, trace);
            // The host gets markers for what is unknown.
            pages::populate(destination as u64, bytes, cores);
        }
        let copied = offset..offset + bytes;
        match self.device.memory.region_mut(to) {
            Some(region) => region.take_states(runs, copied, region.offset_of(to)),
            // SAFETY: the caller's promise.
            None => unsafe { self.ordinary_memory(to, bytes) }.take_states(runs, copied, 0),
        }
    }

    /// The offset of `address` in its region, and the tainted parts of the `bytes` from there on.
    ///
    /// # Safety
    /// They must lie within an allocation, or be host memory that may be read.
    unsafe fn tainted_runs(&mut self, address: u64, bytes: usize) -> (usize, Vec<TaintedRun>) {
        // The host may have moved the markers that it was given.
        let is_misled = self.device.reporter.is_misled();
        let mut ordinary;
        let region = match self.device.memory.region_mut(address) {
            Some(region) => region,
            None => {
                // SAFETY: the caller's promise, and the region is only read.
                ordinary = unsafe { self.ordinary_memory(address, bytes) };
                &mut ordinary
            }
        };
        region.may_hold_markers |= is_misled;
        let offset = region.offset_of(address);
        (offset, region.tainted_runs(offset..offset + bytes))
    }

    /// A region for some of the host's ordinary memory, during one copy.
    ///
    /// # Safety
    /// The bytes must be the program's, for as long as the region is used.
    unsafe fn ordinary_memory(&self, address: u64, bytes: usize) -> Region {
        // SAFETY: the caller's promise.
        let data = unsafe { MappedBytes::borrowed(address, bytes) };
        let mut region = Region::initialised(address, data, MemoryName::Local.into());
        region.unknown_marker = self.device.settings.unknown_marker;
        region
    }

    /// Where the byte with this address really is. Outside any allocation, that is the address.
    fn host_pointer(&mut self, address: u64) -> *mut u8 {
        let Some(region) = self.device.memory.region_mut(address) else {
            return address as *mut u8;
        };
        let offset = region.offset_of(address);
        region.data[offset..].as_mut_ptr()
    }

    /// Tells the runner why `runs`, of the `bytes` that the host has got from `from`, are tainted.
    pub fn report_tainted_copy(
        &mut self,
        from: u64,
        bytes: usize,
        runs: &[TaintedRun],
        trace: &HostTrace,
    ) {
        let is_unwritten = |run: &&TaintedRun| run.state == NEVER_WRITTEN;

        // Padding is only ever a part of a copy, and a test of bandwidth computes nothing.
        let computed = runs.iter().filter(|run| !is_unwritten(run));
        let computed_bytes: usize = computed.map(|run| run.bytes.len()).sum();
        if let Some(first) = runs.first()
            && computed_bytes == bytes
        {
            self.device.report_shown_value(first.state);
        }

        let mut has_origin = false;
        for run in runs.iter().filter(|run| !is_unwritten(run)) {
            has_origin |= run.state != UNKNOWN;
            self.device.report_tainted_result(run.state);
        }

        let device = &mut self.device;
        let Some(first) = runs.iter().find(is_unwritten) else {
            return;
        };
        if has_origin || !device.reporter.is_new(Topic::UnwrittenResult(trace)) {
            return;
        }
        let Some(allocation) = device.memory.find(from) else {
            return;
        };
        let unwritten = runs.iter().filter(is_unwritten);
        let fault = EmulatorFault::UnwrittenResult {
            memory: allocation.region.name.resolve(),
            unwritten_bytes: unwritten.map(|run| run.bytes.len() as u64).sum(),
            copied_bytes: bytes as u64,
            first_offset: first.bytes.start as u64,
            is_by_addresses: device.coverage.addressed > 0,
        };
        let place = trace.place();
        let notice = Notice::Escaped(LocatedFault { fault, place });
        device.reporter.send(notice);
    }
}
