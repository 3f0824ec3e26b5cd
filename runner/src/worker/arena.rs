//! The device memory of one worker: each array between two guard zones, in one allocation.
//!
//! A second process, the keeper, holds it and shares it with the worker. So inputs arrive and
//! outputs leave while the worker is stopped. Where the driver allows no second process or no
//! sharing, the worker holds the memory itself.

use std::path::Path;

use super::WORKER_COMMAND;
use super::link::Link;
use super::protocol::{Reply, Request};
use crate::error::{Error, Result};
use crate::machine::{folders, process};
use crate::sandbox::Sandbox;

/// Before each array, and from its last byte on.
pub const GUARD_BYTES: usize = 256 << 10;
/// As cudaMalloc promises.
const ALIGNMENT: usize = 256;

/// The room that an array of `bytes` takes. It starts `GUARD_BYTES` in.
pub fn room_for(bytes: usize) -> usize {
    (bytes + 2 * GUARD_BYTES).next_multiple_of(ALIGNMENT)
}

pub struct Arena {
    pub keeper: Option<Link>,
    /// On the device, as the worker sees it.
    pub address: u64,
    /// The host's copy, in the process that holds the memory.
    pub staging: usize,
}

impl Arena {
    /// `worker` has claimed the GPU, and has loaded nothing.
    pub fn new(worker: &mut Link, bytes: usize, scratch: &Path) -> Result<Self> {
        let mut command = process::own_command(WORKER_COMMAND, None);
        // Whatever a driver shares through files must lie where the worker can open it.
        command.env("TMPDIR", scratch);
        let mut keeper = Link::spawn(command.into())?;
        if keeper
            .set_up(&Request::ClaimGpu { needed_bytes: 0 })
            .is_ok()
            && let Ok(Reply::Holding {
                staging,
                handle: Some(handle),
                ..
            }) = keeper.set_up(&Request::Hold { bytes })
            && let Ok(Reply::Opened { address }) = worker.set_up(&Request::Open { handle })
        {
            return Ok(Self {
                keeper: Some(keeper),
                address,
                staging,
            });
        }
        drop(keeper);
        Self::in_worker(worker, bytes)
    }

    pub fn in_worker(worker: &mut Link, bytes: usize) -> Result<Self> {
        match worker.set_up(&Request::Hold { bytes })? {
            Reply::Holding {
                address, staging, ..
            } => Ok(Self {
                keeper: None,
                address,
                staging,
            }),
            _ => Err(Error::machine(
                "the worker cannot allocate device memory",
                "run `runner doctor`",
            )),
        }
    }
}

/// Whether a keeper can hold a worker's device memory on this machine.
pub fn can_be_kept(sandbox: &Sandbox) -> Result<bool> {
    let scratch = folders::scratch_in(&std::env::temp_dir())?;
    let mut worker =
        Link::spawn(sandbox.confine(&process::own_command(WORKER_COMMAND, None), scratch.path()))?;
    worker.set_up(&Request::ClaimGpu { needed_bytes: 0 })?;
    Ok(Arena::new(&mut worker, room_for(0), scratch.path())?
        .keeper
        .is_some())
}

/// Whether a keeper can hold a worker's device memory on this machine.
pub fn keeper_works(sandbox: &Sandbox) -> Result<bool, crate::outcome::Halt> {
    Ok(can_be_kept(sandbox)?)
}
