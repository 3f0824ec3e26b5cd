//! Times one call again and again, each time from the same state and with a cold L2.

use std::ops::Range;

use cudarc::driver::sys::{
    self, CUcontext, CUdeviceptr, CUevent, CUevent_flags, CUevent_wait_flags, CUresult,
};
use cudarc::driver::{DriverError, result};

use super::driver::Kernel;
use super::memory::Flush;
use super::stopwatch::Stopwatch;

type OnEveryStream = unsafe extern "C" fn(CUcontext, CUevent) -> CUresult;

pub struct Sampler {
    /// Arrays that a call changes and the next one reads, each with a copy of its first contents.
    restored: Vec<(Range<u64>, CUdeviceptr)>,
    flush: Flush,
    stopwatch: Stopwatch,
    /// Drivers before CUDA 12.5 have none. There a sample takes in the launch and the wait, a few microseconds.
    gate: Option<Gate>,
}

/// Holds every stream back while the host launches, so that the clock sees the device's work alone.
struct Gate {
    delay: Kernel,
    joined: CUevent,
    wait: OnEveryStream,
    record: OnEveryStream,
}

impl Gate {
    fn new() -> Result<Option<Self>, DriverError> {
        // SAFETY: both functions have this type, and the driver is never unloaded.
        let find = |name: &str| {
            unsafe { sys::culib().get::<OnEveryStream>(name.as_bytes()) }
                .ok()
                .map(|found| *found)
        };
        let Some((wait, record)) = find("cuCtxWaitEvent").zip(find("cuCtxRecordEvent")) else {
            return Ok(None);
        };
        let joined = result::event::create(CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Some(Self {
            delay: Kernel::load(include_str!("../../glue/gate.ptx"))?,
            joined,
            wait,
            record,
        }))
    }

    fn time<T>(
        &self,
        stopwatch: &Stopwatch,
        work: impl FnOnce() -> T,
    ) -> Result<(f64, T), DriverError> {
        let (context, stream) = (
            result::ctx::get_current()?.unwrap_or_default(),
            result::stream::null(),
        );
        // SAFETY: the kernel takes no arguments, and the events are our own.
        unsafe {
            self.delay.launch(1, 1, &mut [])?;
            result::event::record(stopwatch.started, stream)?;
            (self.wait)(context, stopwatch.started).result()?;
        }
        let done = work();
        // SAFETY: the event is our own.
        unsafe {
            (self.record)(context, self.joined).result()?;
            result::stream::wait_event(
                stream,
                self.joined,
                CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
            )?;
        }
        Ok((stopwatch.read()?, done))
    }
}

fn copy(to: CUdeviceptr, from: CUdeviceptr, array: &Range<u64>) -> Result<(), DriverError> {
    // SAFETY: the driver checks the addresses.
    unsafe { result::memcpy_dtod_sync(to, from, (array.end - array.start) as usize) }
}

impl Sampler {
    pub fn new(restored: Vec<Range<u64>>) -> Result<Self, DriverError> {
        let keep = |array: Range<u64>| {
            // SAFETY: only the driver reads and writes what this returns.
            let first = unsafe { result::malloc_sync((array.end - array.start) as usize) }?;
            copy(first, array.start, &array).map(|()| (array, first))
        };
        let restored = restored.into_iter().map(keep).collect::<Result<_, _>>()?;
        Ok(Self {
            restored,
            flush: Flush::new()?,
            stopwatch: Stopwatch::new()?,
            gate: Gate::new()?,
        })
    }

    /// The seconds that `work` keeps the device busy, on any stream, and what it returns.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> Result<(f64, T), DriverError> {
        self.restored
            .iter()
            .try_for_each(|(array, first)| copy(array.start, *first, array))?;
        self.flush.start()?;
        if let Some(gate) = &self.gate {
            return gate.time(&self.stopwatch, work);
        }
        self.stopwatch.start()?;
        let done = work();
        Ok((self.stopwatch.stop()?, done))
    }
}
