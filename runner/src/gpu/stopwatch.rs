//! Times a call's work by the device's clock, on every stream.

use cudarc::driver::sys::{CUdeviceptr, CUevent, CUevent_flags};
use cudarc::driver::{DriverError, result};

pub struct Stopwatch {
    pub(super) started: CUevent,
    stopped: CUevent,
    scratch: CUdeviceptr,
}

impl Stopwatch {
    pub fn new() -> Result<Self, DriverError> {
        let event = || result::event::create(CUevent_flags::CU_EVENT_DEFAULT);
        // SAFETY: only the driver writes this byte.
        Ok(Self {
            started: event()?,
            stopped: event()?,
            scratch: unsafe { result::malloc_sync(1) }?,
        })
    }

    pub fn start(&self) -> Result<(), DriverError> {
        // SAFETY: the byte and the event are this stopwatch's own.
        unsafe {
            // The first launch after a stop is slow, and has to win the GPU back from another process.
            result::memset_d8_sync(self.scratch, 0, 1)?;
            result::ctx::synchronize()?;
            result::event::record(self.started, result::stream::null())
        }
    }

    /// An event alone would wait for no stream that was made non-blocking, so the whole context is
    /// waited for first.
    pub fn stop(&self) -> Result<f64, DriverError> {
        result::ctx::synchronize()?;
        self.read()
    }

    /// Up to the end of what the default stream holds.
    pub(super) fn read(&self) -> Result<f64, DriverError> {
        // SAFETY: the events are this stopwatch's own.
        let milliseconds = unsafe {
            result::event::record(self.stopped, result::stream::null())?;
            result::event::synchronize(self.stopped)?;
            result::event::elapsed(self.started, self.stopped)?
        };
        Ok(f64::from(milliseconds) / 1000.0)
    }
}
