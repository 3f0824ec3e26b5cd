//! The arena: one allocation of device memory that holds each of a call's arrays between two guard
//! zones.
//!
//! A second process, the keeper, allocates the arena and shares it with the worker through CUDA
//! IPC. The runner reads and writes a staging copy in the keeper's host memory, and the keeper
//! copies that to and from the device. So the worker has no part in moving the arrays, and
//! the keeper can time its calls (`keeper_clock.rs`). Where the driver allows no second context or
//! no sharing, the worker holds the arena.

use std::env;
use std::ops::Range;
use std::path::Path;

use super::call::Call;
use super::connection::Connection;
use super::keeper_clock::{self, KeeperClock, Outputs};
use super::protocol::{ArrayLocation, Reply, Request, WORKER_COMMAND};
use crate::error::Error;
use crate::gpu::handover::HandoverReport;
use crate::machine::{folders, process};
use crate::outcome::faults::process::ProcessFault;
use crate::outcome::{Finding, Halt};
use crate::sandbox::Sandbox;

/// The size of the guard zone before each array, and of the one that follows its last byte.
pub const GUARD_BYTES: usize = 256 << 10;
/// Each array is aligned as `cudaMalloc` promises.
const ALIGNMENT: usize = 256;

/// The room that an array of `bytes` takes in the arena. The array starts [`GUARD_BYTES`] in.
pub fn room_for(bytes: usize) -> usize {
    (bytes + 2 * GUARD_BYTES).next_multiple_of(ALIGNMENT)
}

/// The device memory of one worker.
pub(super) struct WorkerArena {
    /// The process that holds the memory, unless the worker does.
    pub keeper: Option<Connection>,
    /// The keeper's clock, if it times the worker's calls.
    pub clock: Option<KeeperClock>,
    /// The arena's address on the device, as the worker sees it.
    pub address: u64,
    /// The address of the staging copy, in the process that holds the memory.
    pub staging: usize,
    /// Whether each array gets an allocation of its own, with no guard zones on the device. A tool
    /// that knows only allocations then sees where each array ends.
    pub separates_arrays: bool,
}

/// Why a keeper cannot hold a worker's arena.
enum KeeperError {
    NoSecondContext(ProcessFault),
    CannotAllocate(ProcessFault),
    NoIpcHandle,
    CannotOpen(ProcessFault),
}

impl WorkerArena {
    /// An arena in a keeper, or else in the worker. `worker` has claimed the GPU and has loaded
    /// nothing, and `scratch` is its temporary folder.
    pub fn with_keeper_if_possible(
        worker: &mut Connection,
        bytes: usize,
        scratch: &Path,
    ) -> Result<Self, Halt> {
        let mut command = process::own_command(WORKER_COMMAND, None);
        // Whatever a driver shares through files must lie where the worker can open it.
        command.env("TMPDIR", scratch);
        let keeper = Connection::open(command.into())?;

        match Self::in_keeper(keeper, worker, bytes) {
            Ok(arena) => Ok(arena),
            Err(error) => {
                tracing::debug!("the worker holds its own device memory: {}", error.reason());
                Self::in_worker(worker, bytes)
            }
        }
    }

    /// An arena that the worker holds itself.
    pub fn in_worker(worker: &mut Connection, bytes: usize) -> Result<Self, Halt> {
        let answer = worker.ask_for_gpu_work(&Request::AllocateArena { bytes });
        let Reply::ArenaAllocated {
            address, staging, ..
        } = answer.map_err(Finding::of)?
        else {
            let message = "the worker cannot allocate device memory";
            return Err(Error::machine(message, "run `runner doctor`").into());
        };
        Ok(Self {
            keeper: None,
            clock: None,
            address,
            staging,
            separates_arrays: false,
        })
    }

    /// Has the keeper time the calls of `worker`, which has loaded nothing, if the driver allows.
    pub fn start_clock(
        &mut self,
        worker: &mut Connection,
        outputs: Outputs,
        bytes: usize,
    ) -> Result<(), ProcessFault> {
        if let Some(keeper) = &mut self.keeper {
            self.clock = KeeperClock::calibrate(worker, keeper, outputs, bytes)?;
        }
        Ok(())
    }

    /// Begins the handover of a call that is in place, if the keeper times calls. Returns the spots
    /// of the staging copy that will show the outputs as they were when its clock stopped.
    pub fn begin_handover(
        &mut self,
        call: &Call,
        arrays: &[ArrayLocation],
    ) -> Result<Option<Vec<Range<usize>>>, ProcessFault> {
        let (Some(keeper), Some(clock)) = (&mut self.keeper, &self.clock) else {
            return Ok(None);
        };
        clock.begin(keeper, call, arrays, self.staging).map(Some)
    }

    /// Ends the handover under way, if the keeper times calls.
    pub fn end_handover(&mut self) -> Result<Option<HandoverReport>, ProcessFault> {
        match &mut self.keeper {
            Some(keeper) if self.clock.is_some() => keeper_clock::end(keeper).map(Some),
            _ => Ok(None),
        }
    }

    /// On failure the keeper has ended, so its memory is free for the worker.
    fn in_keeper(
        mut keeper: Connection,
        worker: &mut Connection,
        bytes: usize,
    ) -> Result<Self, KeeperError> {
        keeper
            .ask_for_gpu_work(&Request::ClaimGpu { needed_bytes: 0 })
            .map_err(KeeperError::NoSecondContext)?;

        let allocated = keeper
            .ask_for_gpu_work(&Request::AllocateArena { bytes })
            .map_err(KeeperError::CannotAllocate)?;
        let Reply::ArenaAllocated {
            staging,
            handle: Some(handle),
            ..
        } = allocated
        else {
            return Err(KeeperError::NoIpcHandle);
        };

        let opened = worker
            .ask_for_gpu_work(&Request::OpenArena { handle })
            .map_err(KeeperError::CannotOpen)?;
        let Reply::ArenaOpened { address } = opened else {
            return Err(KeeperError::CannotOpen(ProcessFault::GARBLED));
        };
        Ok(Self {
            keeper: Some(keeper),
            clock: None,
            address,
            staging,
            separates_arrays: false,
        })
    }
}

impl KeeperError {
    /// A sentence for the log.
    fn reason(&self) -> String {
        match self {
            Self::NoSecondContext(fault) => format!("a keeper cannot open the GPU ({fault:?})"),
            Self::CannotAllocate(fault) => format!("a keeper cannot allocate it ({fault:?})"),
            Self::NoIpcHandle => "the driver gives no IPC handle".to_owned(),
            Self::CannotOpen(fault) => format!("it cannot open the keeper's ({fault:?})"),
        }
    }
}

/// What a keeper can do for a worker on this machine.
pub enum KeeperSupport {
    /// Nothing, since the driver allows no second process or no sharing.
    None,
    /// It holds the worker's device memory, and cannot time its calls.
    Memory,
    /// It holds the memory and times the calls. A handover costs so many seconds.
    Clock { overhead: f64 },
}

/// Tries a keeper with a worker in `sandbox`.
pub fn try_keeper(sandbox: &Sandbox) -> Result<KeeperSupport, Halt> {
    let scratch = folders::scratch_in(&env::temp_dir())?;
    let command = process::own_command(WORKER_COMMAND, None);
    let mut worker = Connection::open(sandbox.confine(&command, scratch.path()))?;
    worker
        .ask_for_gpu_work(&Request::ClaimGpu { needed_bytes: 0 })
        .map_err(Finding::of)?;

    let bytes = room_for(0);
    let mut arena = WorkerArena::with_keeper_if_possible(&mut worker, bytes, scratch.path())?;
    arena
        .start_clock(&mut worker, Outputs::ONE_ARRAY, bytes)
        .map_err(Finding::of)?;
    Ok(match (&arena.keeper, &arena.clock) {
        (None, _) => KeeperSupport::None,
        (Some(_), None) => KeeperSupport::Memory,
        (Some(_), Some(clock)) => KeeperSupport::Clock {
            overhead: clock.overhead(),
        },
    })
}
