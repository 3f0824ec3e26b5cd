//! The keeper's side of a handover, which times a call by a clock that the worker cannot reach.
//!
//! A GPU runs the kernels of one process at a time. The inputs wait in memory that only the keeper
//! has, and the keeper queues these steps while the worker is still stopped:
//!
//! 1. Wait until the worker is awake.
//! 2. Copy the inputs into the arena, and flush the L2 cache. Kernels do both, so no kernel of the
//!    worker's can run meanwhile, whenever it was launched.
//! 3. Start the clock.
//! 4. Wait until the worker says that it is done.
//! 5. Read spots of the outputs. A copy engine does that, even beside a kernel that still runs.
//! 6. Stop the clock.
//!
//! The GPU does all the waiting, so a busy host cannot delay the keeper.

use std::ffi::c_void;
use std::time::Duration;
use std::{ptr, slice, thread};

use cudarc::driver::sys::{self, CUdeviceptr, CUevent, CUevent_flags, CUmemorytype, CUresult};
use cudarc::driver::{DriverError, result};
use serde::{Deserialize, Serialize};

use super::driver::{self, PtxKernel};
use super::mailbox::{Flag, MAILBOX_BYTES, Mailbox, NUMBER_BYTES, NUMBER_OFFSET};
use super::memory::{self, StagedMemory};
use super::spots::{MOST_GRID_BYTES, SpotGrid};
use super::stopwatch::seconds_between;

const DELIVER_PTX: &str = include_str!("../../glue/deliver.ptx");
const THREADS_PER_BLOCK: u32 = 256;
/// What one block of that kernel stores.
const BYTES_PER_BLOCK: usize = 16 * THREADS_PER_BLOCK as usize;
const TIME_BETWEEN_POLLS: Duration = Duration::from_micros(50);

/// The keeper takes one more copy of the arena, but only if that leaves a submission room for three
/// of its own, and for its libraries.
const COPIES_TO_SPARE: usize = 4;
const BYTES_FOR_LIBRARIES: usize = 1 << 30;

/// What the keeper reads before it stops its clock.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub enum Readout {
    /// Spots of an output in the arena.
    Spots(SpotGrid),
    /// The number that the worker has left in the mailbox.
    Number,
}

/// What the keeper saw of one call.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct HandoverReport {
    /// How long it took to win the GPU from the worker, copy the inputs and flush the cache.
    pub delivery_seconds: f64,
    /// The time from then until the readouts were made.
    pub seconds: f64,
    /// The number that was in the mailbox, if it was read.
    pub number: [u8; NUMBER_BYTES],
}

/// All that a keeper needs to hand its arena over. It lasts as long as the process.
pub struct Handover {
    mailbox: Mailbox,
    mailbox_on_device: CUdeviceptr,
    deliver: PtxKernel,
    /// The arena's next contents, in memory that the worker does not have.
    next_contents: CUdeviceptr,
    /// Where the returned number is copied to. A copy within the host would not wait its turn.
    number_on_device: CUdeviceptr,
    /// Pinned memory with [`MOST_GRID_BYTES`] for each readout.
    spots: *mut u8,
    most_readouts: usize,
    /// The readouts of the call under way.
    readouts: Vec<Readout>,
    delivery_began: CUevent,
    delivered: CUevent,
    read_out: CUevent,
}

impl Handover {
    /// Makes ready for calls on `arena` that have at most so many readouts.
    pub fn new(
        mailbox: Mailbox,
        arena: &StagedMemory,
        most_readouts: usize,
    ) -> Result<Self, DriverError> {
        if driver::free_memory()? < COPIES_TO_SPARE * arena.bytes() + BYTES_FOR_LIBRARIES {
            return Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY));
        }
        let page = mailbox.address().cast();
        let mut mailbox_on_device = 0;
        // SAFETY: the page stays mapped as long as the process lives, and the pinned memory is
        // read only where a copy has written it.
        let spots = unsafe {
            let flags = sys::CU_MEMHOSTREGISTER_DEVICEMAP;
            sys::cuMemHostRegister_v2(page, MAILBOX_BYTES, flags).result()?;
            sys::cuMemHostGetDevicePointer_v2(&raw mut mailbox_on_device, page, 0).result()?;
            result::malloc_host(most_readouts.max(1) * MOST_GRID_BYTES, 0)?
        };

        // A driver whose streams cannot wait for memory refuses this, before much memory is taken.
        enqueue_raise(mailbox_on_device, Flag::Done)?;
        enqueue_wait(mailbox_on_device, Flag::Done)?;
        result::ctx::synchronize()?;

        let event = || result::event::create(CUevent_flags::CU_EVENT_DEFAULT);
        Ok(Self {
            mailbox,
            mailbox_on_device,
            deliver: PtxKernel::load(DELIVER_PTX)?,
            next_contents: memory::allocate(arena.bytes())?,
            number_on_device: memory::allocate(NUMBER_BYTES)?,
            spots: spots.cast(),
            most_readouts,
            readouts: Vec::new(),
            delivery_began: event()?,
            delivered: event()?,
            read_out: event()?,
        })
    }

    /// The address on the device to which the staging copy must be uploaded.
    pub fn next_contents(&self) -> CUdeviceptr {
        self.next_contents
    }

    /// Queues every step of one call, and waits for none of them.
    pub fn begin(
        &mut self,
        arena: &StagedMemory,
        readouts: Vec<Readout>,
    ) -> Result<(), DriverError> {
        if readouts.len() > self.most_readouts {
            return Err(DriverError(CUresult::CUDA_ERROR_INVALID_VALUE));
        }
        self.readouts = readouts;
        self.mailbox.lower_all();

        // The driver may wait for the device when it first does a thing, so nothing is new to it
        // once the stream is blocked.
        memory::reset_persisting_l2();
        let flush = arena.l2_flush();
        self.enqueue_copy(flush.address, None, BYTES_PER_BLOCK)?;
        self.enqueue_readouts(arena)?;
        result::ctx::synchronize()?;

        enqueue_wait(self.mailbox_on_device, Flag::Ready)?;
        // An event after a copy is the copy engine's, and does not wait for the worker's kernels. So
        // one that lies in wait shows as a slow delivery: it keeps the GPU to the end of its slice.
        self.enqueue_spots(arena, SpotGrid::over(0..1, 0), self.spots)?;
        record(self.delivery_began)?;
        let source = Some(self.next_contents);
        self.enqueue_copy(arena.device_address(), source, arena.bytes())?;
        enqueue_raise(self.mailbox_on_device, Flag::Flushing)?;
        self.enqueue_copy(flush.address, None, flush.bytes)?;
        record(self.delivered)?;
        enqueue_raise(self.mailbox_on_device, Flag::Delivered)?;

        enqueue_wait(self.mailbox_on_device, Flag::Done)?;
        self.enqueue_readouts(arena)?;
        record(self.read_out)
    }

    /// Ends the call whether or not the worker has played its part, and puts the spots that were
    /// read into the staging copy.
    pub fn end(&mut self, arena: &mut StagedMemory) -> Result<HandoverReport, DriverError> {
        while !has_happened(self.read_out)? {
            // A kernel of the worker's could lower them again.
            self.mailbox.raise(Flag::Ready);
            self.mailbox.raise(Flag::Done);
            thread::sleep(TIME_BETWEEN_POLLS);
        }

        let mut number = [0; NUMBER_BYTES];
        for (index, readout) in self.readouts.iter().enumerate() {
            match *readout {
                Readout::Spots(grid) => {
                    // SAFETY: the copy into this part of the pinned memory has ended.
                    let read = unsafe { slice::from_raw_parts(self.spots_of(index), grid.bytes()) };
                    for (spot, bytes) in grid.spots().zip(read.chunks(grid.spot_bytes)) {
                        arena.staged_mut(spot).copy_from_slice(bytes);
                    }
                }
                // SAFETY: the allocation has the size of the number.
                Readout::Number => unsafe {
                    result::memcpy_dtoh_sync(&mut number, self.number_on_device)?;
                },
            }
        }
        Ok(HandoverReport {
            delivery_seconds: seconds_between(self.delivery_began, self.delivered)?,
            seconds: seconds_between(self.delivered, self.read_out)?,
            number,
        })
    }

    /// Queues a kernel that gives `target` the bytes of `source`, or else zeros.
    fn enqueue_copy(
        &self,
        target: CUdeviceptr,
        source: Option<CUdeviceptr>,
        bytes: usize,
    ) -> Result<(), DriverError> {
        let source = source.unwrap_or(0);
        let mut arguments: [*mut c_void; 2] = [
            (&raw const target).cast_mut().cast(),
            (&raw const source).cast_mut().cast(),
        ];
        let blocks = bytes.div_ceil(BYTES_PER_BLOCK) as u32;
        // SAFETY: the kernel takes two addresses, and each allocation is a whole number of blocks.
        unsafe {
            self.deliver
                .launch(blocks, THREADS_PER_BLOCK, &mut arguments)
        }
    }

    fn enqueue_readouts(&self, arena: &StagedMemory) -> Result<(), DriverError> {
        for (index, readout) in self.readouts.iter().enumerate() {
            match *readout {
                Readout::Spots(grid) => self.enqueue_spots(arena, grid, self.spots_of(index))?,
                // SAFETY: both places have the size of the number, and the page is pinned.
                Readout::Number => unsafe {
                    let number = self.mailbox.address().add(NUMBER_OFFSET).cast();
                    let stream = result::stream::null();
                    sys::cuMemcpyHtoDAsync_v2(self.number_on_device, number, NUMBER_BYTES, stream)
                        .result()?;
                },
            }
        }
        Ok(())
    }

    /// Queues one copy that takes each spot of `grid` for a row of a matrix.
    fn enqueue_spots(
        &self,
        arena: &StagedMemory,
        grid: SpotGrid,
        target: *mut u8,
    ) -> Result<(), DriverError> {
        let copy = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
            srcHost: ptr::null(),
            srcDevice: arena.device_address() + grid.start as u64,
            srcArray: ptr::null_mut(),
            srcPitch: grid.pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: CUmemorytype::CU_MEMORYTYPE_HOST,
            dstHost: target.cast(),
            dstDevice: 0,
            dstArray: ptr::null_mut(),
            dstPitch: grid.spot_bytes,
            WidthInBytes: grid.spot_bytes,
            Height: grid.count,
        };
        // SAFETY: `target` has room for any grid, and the driver checks the device's addresses.
        unsafe { sys::cuMemcpy2DAsync_v2(&raw const copy, result::stream::null()) }.result()
    }

    fn spots_of(&self, readout: usize) -> *mut u8 {
        self.spots.wrapping_add(readout * MOST_GRID_BYTES)
    }
}

fn enqueue_wait(mailbox: CUdeviceptr, flag: Flag) -> Result<(), DriverError> {
    let word = mailbox + flag as u64;
    let condition = sys::CUstreamWaitValue_flags::CU_STREAM_WAIT_VALUE_EQ as u32;
    // SAFETY: the driver checks the address.
    unsafe { sys::cuStreamWaitValue32_v2(result::stream::null(), word, 1, condition) }.result()
}

fn enqueue_raise(mailbox: CUdeviceptr, flag: Flag) -> Result<(), DriverError> {
    let word = mailbox + flag as u64;
    // SAFETY: the driver checks the address.
    unsafe { sys::cuStreamWriteValue32_v2(result::stream::null(), word, 1, 0) }.result()
}

fn record(event: CUevent) -> Result<(), DriverError> {
    // SAFETY: every event in this file came from the driver.
    unsafe { result::event::record(event, result::stream::null()) }
}

fn has_happened(event: CUevent) -> Result<bool, DriverError> {
    // SAFETY: every event in this file came from the driver.
    match unsafe { sys::cuEventQuery(event) } {
        CUresult::CUDA_ERROR_NOT_READY => Ok(false),
        status => status.result().map(|()| true),
    }
}
