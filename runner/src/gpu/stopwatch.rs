//! Times a call's work on every stream, by the device's clock.

use cudarc::driver::sys::{CUdeviceptr, CUevent, CUevent_flags};
use cudarc::driver::{DriverError, result};

use super::mailbox::{Flag, Mailbox};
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
        self.wake_device()?;
        self.record_start()?;
        Ok(())
    }

    /// Lets the keeper deliver the inputs, and starts the time as soon as this process has the GPU
    /// back. `warm_up` queues work that does nothing.
    pub fn start_after_delivery(
        &self,
        mailbox: &Mailbox,
        warm_up: impl Fn() -> Result<(), DriverError>,
    ) -> Result<(), DriverError> {
        let wake = || {
            warm_up()?;
            self.wake_device()
        };
        // Whatever is slow only the first time happens before the keeper's clock runs.
        warm_up()?;
        self.start()?;
        self.read()?;
        mailbox.raise(Flag::Ready);

        mailbox.wait_for(Flag::Flushing);
        wake()?;
        // The keeper's time slice may have run out before its work did.
        if !mailbox.is_raised(Flag::Delivered) {
            mailbox.wait_for(Flag::Delivered);
            wake()?;
        }
        self.record_start()?;
        Ok(())
    }

    /// Queues the least work that there is.
    pub fn touch_device(&self) -> Result<(), DriverError> {
        // SAFETY: the byte is this stopwatch's own.
        unsafe { result::memset_d8_sync(self.scratch, 0, 1) }
    }

    /// Waits for the work on all streams. An event alone would miss a non-blocking stream.
    pub fn wait(&self) -> Result<(), DriverError> {
        result::ctx::synchronize()
    }

    /// Returns the seconds from the start to the end of what the default stream now holds.
    pub fn read(&self) -> Result<f64, DriverError> {
        // SAFETY: the event is this stopwatch's own.
        unsafe {
            result::event::record(self.stopped, result::stream::null())?;
            result::event::synchronize(self.stopped)?;
        }
        seconds_between(self.started, self.stopped)
    }

    /// Has the time start when the default stream gets this far, and returns that event.
    pub(super) fn record_start(&self) -> Result<CUevent, DriverError> {
        // SAFETY: the event is this stopwatch's own.
        unsafe { result::event::record(self.started, result::stream::null()) }?;
        Ok(self.started)
    }

    /// The first launch after a stop is slow: it has to win the GPU back from another process.
    fn wake_device(&self) -> Result<(), DriverError> {
        self.touch_device()?;
        self.wait()
    }
}

/// The time between two events that have happened.
pub(super) fn seconds_between(first: CUevent, second: CUevent) -> Result<f64, DriverError> {
    // SAFETY: the driver checks the events.
    let milliseconds = unsafe { result::event::elapsed(first, second) }?;
    Ok(f64::from(milliseconds) / 1000.0)
}
