//! Times one piece of work again and again, each time from the same state and with a cold L2 cache.

use std::ops::Range;

use cudarc::driver::sys::{
    self, CUcontext, CUdeviceptr, CUevent, CUevent_flags, CUevent_wait_flags, CUresult,
};
use cudarc::driver::{DriverError, result};

use super::driver::PtxKernel;
use super::memory::{self, L2Flush};
use super::stopwatch::Stopwatch;

const DELAY_PTX: &str = include_str!("../../glue/gate.ptx");

/// `cuCtxWaitEvent` or `cuCtxRecordEvent`, each of which acts on every stream of a context.
type ContextEventFunction = unsafe extern "C" fn(CUcontext, CUevent) -> CUresult;

/// Takes samples of the time that some work keeps the device busy.
pub struct DeviceSampler {
    /// The arrays that the work changes, and that its next run reads.
    snapshots: Vec<ArraySnapshot>,
    flush: L2Flush,
    stopwatch: Stopwatch,
    /// Drivers before CUDA 12.5 lack the functions for a gate. There a sample includes the launch
    /// and the wait, which are a few microseconds.
    gate: Option<LaunchGate>,
}

/// What some work returned, and how long it took.
pub struct Timed<T> {
    pub seconds: f64,
    pub result: T,
}

impl DeviceSampler {
    /// A sampler that gives the device addresses in `restored` their present contents again before
    /// each sample.
    pub fn new(restored: Vec<Range<u64>>) -> Result<Self, DriverError> {
        let mut snapshots = Vec::new();
        for array in restored {
            snapshots.push(ArraySnapshot::take(array)?);
        }
        Ok(Self {
            snapshots,
            flush: L2Flush::new()?,
            stopwatch: Stopwatch::new()?,
            gate: LaunchGate::new()?,
        })
    }

    /// Runs `work`, and measures how long it keeps the device busy on any stream.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> Result<Timed<T>, DriverError> {
        for snapshot in &self.snapshots {
            snapshot.restore()?;
        }
        self.flush.enqueue()?;

        if let Some(gate) = &self.gate {
            return gate.time(&self.stopwatch, work);
        }
        self.stopwatch.start()?;
        let result = work();
        self.stopwatch.wait()?;
        let seconds = self.stopwatch.read()?;
        Ok(Timed { seconds, result })
    }
}

/// An array on the device, and a copy of its first contents.
struct ArraySnapshot {
    array: CUdeviceptr,
    copy: CUdeviceptr,
    bytes: usize,
}

impl ArraySnapshot {
    fn take(array: Range<u64>) -> Result<Self, DriverError> {
        let bytes = (array.end - array.start) as usize;
        let copy = memory::allocate(bytes)?;
        // SAFETY: both are device addresses, which the driver checks.
        unsafe { result::memcpy_dtod_sync(copy, array.start, bytes) }?;
        Ok(Self {
            array: array.start,
            copy,
            bytes,
        })
    }

    fn restore(&self) -> Result<(), DriverError> {
        // SAFETY: both are device addresses, which the driver checks.
        unsafe { result::memcpy_dtod_sync(self.array, self.copy, self.bytes) }
    }
}

/// Holds every stream back while the host launches, so that the clock sees the device's work alone.
///
/// A kernel spins on the default stream, and the start event follows it. Every stream waits for
/// that event, so the work that the host queues meanwhile begins just as the clock does. The kernel
/// ends by itself: one that waited for the host would deadlock with work that waits for the device.
struct LaunchGate {
    delay: PtxKernel,
    /// The event that follows the work on all streams.
    joined: CUevent,
    all_streams_wait: ContextEventFunction,
    all_streams_record: ContextEventFunction,
}

impl LaunchGate {
    /// Returns `None` if the driver is too old.
    fn new() -> Result<Option<Self>, DriverError> {
        let Some(all_streams_wait) = find_function("cuCtxWaitEvent") else {
            return Ok(None);
        };
        let Some(all_streams_record) = find_function("cuCtxRecordEvent") else {
            return Ok(None);
        };
        let joined = result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Some(Self {
            delay: PtxKernel::load(DELAY_PTX)?,
            joined,
            all_streams_wait,
            all_streams_record,
        }))
    }

    fn time<T>(
        &self,
        stopwatch: &Stopwatch,
        work: impl FnOnce() -> T,
    ) -> Result<Timed<T>, DriverError> {
        // To these functions, a null context means the current one.
        let context = result::ctx::get_current()?.unwrap_or_default();

        // SAFETY: the kernel takes no arguments.
        unsafe { self.delay.launch(1, 1, &mut []) }?;
        let started = stopwatch.record_start()?;
        // SAFETY: the context and the event came from the driver.
        unsafe { (self.all_streams_wait)(context, started) }.result()?;

        let result = work();

        let flags = CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
        // SAFETY: the context and the event came from the driver.
        unsafe {
            (self.all_streams_record)(context, self.joined).result()?;
            result::stream::wait_event(result::stream::null(), self.joined, flags)?;
        }
        let seconds = stopwatch.read()?;
        Ok(Timed { seconds, result })
    }
}

/// One of the two functions of a gate, or `None` if the driver lacks it.
fn find_function(name: &str) -> Option<ContextEventFunction> {
    // SAFETY: both functions have this type, and the driver is never unloaded.
    let symbol = unsafe { sys::culib().get::<ContextEventFunction>(name.as_bytes()) };
    symbol.ok().map(|function| *function)
}
