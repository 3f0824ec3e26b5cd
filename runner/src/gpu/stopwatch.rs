//! Times a call's work on every stream, by the device's clock.

use cudarc::driver::sys::{CUdeviceptr, CUevent, CUevent_flags};
use cudarc::driver::{DriverError, result};

use super::memory;

/// A pair of CUDA events on the default stream.
pub struct Stopwatch {
    started: CUevent,
    stopped: CUevent,
    /// One byte, which is written to wake the device.
    scratch: CUdeviceptr,
}

impl Stopwatch {
    /// Creates the events in the current context, for as long as the process lives.
    pub fn new() -> Result<Self, DriverError> {
        Ok(Self {
            started: result::event::create(CUevent_flags::CU_EVENT_DEFAULT)?,
            stopped: result::event::create(CUevent_flags::CU_EVENT_DEFAULT)?,
            scratch: memory::allocate(1)?,
        })
    }

    /// Wakes the device, waits until it is idle, and starts the time.
    pub fn start(&self) -> Result<(), DriverError> {
        // The first launch after a stop is slow: it has to win the GPU back from another process.
        // SAFETY: the byte is this stopwatch's own.
        unsafe { result::memset_d8_sync(self.scratch, 0, 1) }?;
        result::ctx::synchronize()?;
        self.record_start()?;
        Ok(())
    }

    /// Waits for all work, and returns the seconds since the start. An event alone would not wait
    /// for a non-blocking stream, so the whole context is waited for first.
    pub fn stop(&self) -> Result<f64, DriverError> {
        result::ctx::synchronize()?;
        self.stop_after_default_stream()
    }

    /// Has the time start when the default stream gets this far, and returns that event.
    pub(super) fn record_start(&self) -> Result<CUevent, DriverError> {
        // SAFETY: the event is this stopwatch's own.
        unsafe { result::event::record(self.started, result::stream::null()) }?;
        Ok(self.started)
    }

    /// Returns the seconds from the start to the end of what the default stream now holds.
    pub(super) fn stop_after_default_stream(&self) -> Result<f64, DriverError> {
        // SAFETY: the events are this stopwatch's own.
        let milliseconds = unsafe {
            result::event::record(self.stopped, result::stream::null())?;
            result::event::synchronize(self.stopped)?;
            result::event::elapsed(self.started, self.stopped)?
        };
        Ok(f64::from(milliseconds) / 1000.0)
    }
}
