//! A child's side of its device: the arena, and the work on the device around each call.

use std::ops::Range;
use std::path::Path;

use cudarc::driver::DriverError;

use crate::emulator::{self, ArenaArray};
use crate::gpu::driver;
use crate::gpu::handover::{Handover, Readout};
use crate::gpu::mailbox::Mailbox;
use crate::gpu::memory::{self, StagedMemory};
use crate::gpu::stopwatch::Stopwatch;
use crate::worker::protocol::{CallParameter, Reply};

/// The device that a child has been asked to use.
pub enum ChildDevice {
    /// The submission runs on the host alone.
    None,
    /// A real GPU.
    Gpu {
        /// The arena, if this process holds it.
        arena: Option<StagedMemory>,
        /// What times calls, if their arrays are on the device.
        stopwatch: Option<Stopwatch>,
        /// What delivers the arena's contents, if this is a keeper that times calls.
        handover: Option<Box<Handover>>,
    },
    /// The emulator, whose arena is its own staging copy, so that nothing needs copying.
    Emulator { has_arena: bool },
}

/// The answer to a request that needs an earlier one, or that is for another kind of worker.
pub fn too_early() -> Reply {
    Reply::Unable("this request came too early".into())
}

impl ChildDevice {
    /// Opens the GPU unless it is open, and checks that it has `needed_bytes` free.
    pub fn claim_gpu(&mut self, needed_bytes: u64) -> Reply {
        if !self.is_gpu() {
            *self = Self::Gpu {
                arena: None,
                stopwatch: None,
                handover: None,
            };
        }
        match driver::claim(needed_bytes) {
            Ok(()) => Reply::Done,
            Err(reason) => Reply::Unable(reason),
        }
    }

    /// Whether this process has loaded the NVIDIA driver.
    pub fn is_gpu(&self) -> bool {
        matches!(self, Self::Gpu { .. })
    }

    /// What times calls by the device's clock, if their arrays are on a real GPU.
    pub fn stopwatch(&self) -> Option<&Stopwatch> {
        match self {
            Self::Gpu { stopwatch, .. } => stopwatch.as_ref(),
            Self::None | Self::Emulator { .. } => None,
        }
    }

    /// Allocates an arena of `bytes` that this process holds.
    pub fn allocate_arena(&mut self, bytes: usize) -> Result<Reply, DriverError> {
        match self {
            Self::None => Ok(too_early()),
            Self::Gpu {
                arena, stopwatch, ..
            } => {
                let arena = arena.insert(StagedMemory::allocate(bytes)?);
                *stopwatch = Some(Stopwatch::new()?);
                Ok(Reply::ArenaAllocated {
                    address: arena.device_address(),
                    staging: arena.staging_address(),
                    handle: arena.ipc_handle(),
                })
            }
            Self::Emulator { has_arena } => {
                let arena = emulator::reserve_arena(bytes);
                *has_arena = true;
                Ok(Reply::ArenaAllocated {
                    address: arena.device_address,
                    staging: arena.host_address as usize,
                    handle: None,
                })
            }
        }
    }

    /// Opens the arena that a keeper shares under this CUDA IPC handle.
    pub fn open_arena(&mut self, handle: &[u8]) -> Result<Reply, DriverError> {
        let Self::Gpu { stopwatch, .. } = self else {
            return Ok(too_early());
        };
        let address = memory::open_shared(handle)?;
        *stopwatch = Some(Stopwatch::new()?);
        Ok(Reply::ArenaOpened { address })
    }

    /// Gives each of these parts of the arena an allocation of its own.
    pub fn separate_arrays(&mut self, spans: Vec<Range<usize>>) -> Result<Reply, DriverError> {
        let Some(arena) = self.gpu_arena() else {
            return Ok(too_early());
        };
        let mut addresses = Vec::new();
        for span in spans {
            addresses.push(arena.separate(span)?);
        }
        Ok(Reply::ArraysSeparated { addresses })
    }

    /// Makes this keeper ready to time the calls of the worker that holds `mailbox`.
    pub fn prepare_handovers(
        &mut self,
        mailbox: &Path,
        most_readouts: usize,
    ) -> Result<Reply, DriverError> {
        let Self::Gpu {
            arena: Some(arena),
            handover,
            ..
        } = self
        else {
            return Ok(too_early());
        };
        let mailbox = match Mailbox::open(mailbox) {
            Ok(mailbox) => mailbox,
            Err(error) => return Ok(Reply::Unable(format!("cannot open the mailbox: {error}"))),
        };
        *handover = Some(Box::new(Handover::new(mailbox, arena, most_readouts)?));
        Ok(Reply::Done)
    }

    /// Queues the handover of the next call.
    pub fn begin_handover(&mut self, readouts: Vec<Readout>) -> Result<Reply, DriverError> {
        let Some((handover, arena)) = self.handover() else {
            return Ok(too_early());
        };
        handover.begin(arena, readouts)?;
        Ok(Reply::Done)
    }

    /// Ends the handover under way.
    pub fn end_handover(&mut self) -> Result<Reply, DriverError> {
        let Some((handover, arena)) = self.handover() else {
            return Ok(too_early());
        };
        Ok(Reply::HandedOver(handover.end(arena)?))
    }

    /// Copies these parts of the staging copy to the device, and flushes the L2 cache. Where calls
    /// are handed over, the parts reach the arena only then.
    pub fn upload(&mut self, spans: &[Range<usize>]) -> Result<Reply, DriverError> {
        if let Some((handover, arena)) = self.handover() {
            arena.upload_to(handover.next_contents(), spans)?;
            return Ok(Reply::Done);
        }
        self.transfer(|arena| arena.upload(spans))
    }

    /// Copies these parts of the arena to the staging copy.
    pub fn download(&mut self, spans: &[Range<usize>]) -> Result<Reply, DriverError> {
        self.transfer(|arena| arena.download(spans))
    }

    /// Makes the device ready for a call with these arguments. The clock is not running yet.
    pub fn begin_call(&self, number: usize, arguments: &[CallParameter]) {
        match self {
            Self::None => {}
            Self::Gpu { stopwatch, .. } => {
                if stopwatch.is_some() {
                    memory::reset_persisting_l2();
                }
            }
            Self::Emulator { has_arena: false } => emulator::begin_call(number, &[]),
            Self::Emulator { has_arena: true } => {
                emulator::begin_call(number, &arena_arrays(arguments))
            }
        }
    }

    /// Ends a call. If its arrays are on the device, this waits for the device, does `when_idle` at
    /// once, and returns the call's seconds by the device's clock. The emulator has no clock, and
    /// says 0.
    pub fn finish_call(&self, when_idle: impl FnOnce()) -> Result<Option<f64>, DriverError> {
        if let Self::Emulator { has_arena } = self {
            emulator::finish_call();
            return Ok(if *has_arena { Some(0.0) } else { None });
        }
        let Some(stopwatch) = self.stopwatch() else {
            return Ok(None);
        };
        stopwatch.wait()?;
        when_idle();
        Ok(Some(stopwatch.read()?))
    }

    fn transfer(
        &mut self,
        copy: impl FnOnce(&mut StagedMemory) -> Result<(), DriverError>,
    ) -> Result<Reply, DriverError> {
        if matches!(self, Self::Emulator { .. }) {
            return Ok(Reply::Done);
        }
        let Some(arena) = self.gpu_arena() else {
            return Ok(too_early());
        };
        copy(arena)?;
        Ok(Reply::Done)
    }

    fn handover(&mut self) -> Option<(&mut Handover, &mut StagedMemory)> {
        match self {
            Self::Gpu {
                arena: Some(arena),
                handover: Some(handover),
                ..
            } => Some((handover, arena)),
            _ => None,
        }
    }

    fn gpu_arena(&mut self) -> Option<&mut StagedMemory> {
        match self {
            Self::Gpu { arena, .. } => arena.as_mut(),
            Self::None | Self::Emulator { .. } => None,
        }
    }
}

/// Those of `arguments` that lie in the arena.
pub fn arena_arrays(arguments: &[CallParameter]) -> Vec<ArenaArray<'_>> {
    let arrays = arguments.iter().filter(|argument| !argument.by_value);
    arrays
        .map(|array| ArenaArray {
            name: &array.name,
            offset: array.offset,
            bytes: array.bytes(),
        })
        .collect()
}
