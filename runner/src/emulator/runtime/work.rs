//! What copies, fills and libraries' calls share: checking their spans, and queuing them as work.

use super::abi::{CudaError, CudaResult, PitchedSpan, StaticText};
use super::state::EmulatedRuntime;
use crate::emulator::memory::{AccessExtent, AllocationKind, windows};
use crate::emulator::races::{AccessEvent, AccessKind, RaceDetector, SpanAccess, Timestamp};
use crate::emulator::trace::HostTrace;
use crate::outcome::faults::emulator::{Accessor, EmulatorFault, RefusalReason, WorkName};

/// A call of the runtime or of a library by host code.
#[derive(Clone, Copy)]
pub struct ApiCaller {
    /// The function's name, as the program has it.
    pub function: &'static str,
    pub trace: HostTrace,
}

impl ApiCaller {
    /// The call that is being made. It is inlined so that it takes up no frame of the trace.
    #[inline(always)]
    pub fn capture(function: StaticText) -> Self {
        Self::named(function.function_name())
    }

    /// The same, for a function of the table that serves only one of CUDA's.
    #[inline(always)]
    pub fn named(function: &'static str) -> Self {
        Self {
            function,
            trace: HostTrace::capture(),
        }
    }

    /// How a fault names this call.
    pub fn accessor(&self) -> Accessor {
        let function = self.function.to_owned();
        Accessor::Call { function }
    }
}

/// A call that has been queued on a stream.
pub struct QueuedCall<'c> {
    pub caller: &'c ApiCaller,
    pub stream: u64,
    /// The happens-before frontier: every older access is ordered before this call's.
    pub frontier: Timestamp,
}

impl EmulatedRuntime {
    /// Tells that a call is refused, and returns the error for it.
    pub fn refuse_call(&mut self, caller: &ApiCaller, reason: RefusalReason) -> CudaError {
        let reporter = &mut self.device.reporter;
        self.refusals
            .refuse_call(reporter, caller.function, reason, &caller.trace)
    }

    /// The kind of the allocation that holds all of a span, or `None` for the host's ordinary
    /// memory. A span that is in neither is a fault.
    pub fn locate_span(
        &self,
        span: PitchedSpan,
        kind: AccessKind,
        caller: &ApiCaller,
    ) -> Option<AllocationKind> {
        if let Some(allocation) = self.device.memory.find(span.address)
            && span.extent() <= allocation.region.end() - span.address
        {
            return Some(allocation.kind);
        }
        if windows::ALLOCATIONS.contains(&span.address) {
            self.fail_stray_span(span, kind, caller);
        }
        None
    }

    /// Fails because a span is within no allocation.
    pub fn fail_stray_span(&self, span: PitchedSpan, kind: AccessKind, caller: &ApiCaller) -> ! {
        let stray = self.device.memory.explain_stray(span.address);
        let fault = EmulatorFault::BadAccess {
            accessor: caller.accessor(),
            operation: kind.operation(),
            address: stray.resolve(AccessExtent::Bytes(span.extent())),
        };
        self.device.reporter.fail(fault, caller.trace.place())
    }

    /// Queues a call on the stream with this handle, or refuses it if there is no such stream.
    pub fn queue_call<'c>(
        &mut self,
        handle: u64,
        caller: &'c ApiCaller,
    ) -> CudaResult<QueuedCall<'c>> {
        let Some(stream) = self.device.streams.resolve(handle) else {
            return Err(self.refuse_call(caller, RefusalReason::NoSuchStream));
        };
        let function = caller.function.to_owned();
        let name = WorkName::Call { function };
        Ok(QueuedCall {
            caller,
            stream,
            frontier: self.device.start_work(stream, name, caller.trace),
        })
    }

    /// Notes an access to a span that lies in one allocation. It is a fault if that races with the
    /// work of another stream.
    pub fn check_span_for_races(&mut self, span: PitchedSpan, kind: AccessKind, call: &QueuedCall) {
        if let Some(fault) = self.race_of_span(span, kind, call) {
            self.device
                .reporter
                .hazard(fault, call.caller.trace.place());
        }
    }

    /// Notes an access to a span that lies in one allocation, and returns its race, if it has one.
    pub fn race_of_span(
        &mut self,
        span: PitchedSpan,
        kind: AccessKind,
        call: &QueuedCall,
    ) -> Option<EmulatorFault> {
        let device = &mut self.device;
        let timestamp = device.history.now();
        device.history.record(AccessEvent::by_call(kind));
        let region = device.memory.region_mut(span.address)?;
        let access = SpanAccess {
            start: region.offset_of(span.address),
            width: span.width as usize,
            rows: span.rows as usize,
            pitch: span.pitch as usize,
            timestamp,
        };
        let shadow = region.shadow.as_mut()?;

        let detector = RaceDetector {
            history: &device.history,
            streams: &device.streams,
        };
        let work = detector.check_call(shadow, access, call.frontier)?;
        Some(work.race_fault(
            call.caller.accessor(),
            kind.operation(),
            region.name.resolve(),
        ))
    }
}
