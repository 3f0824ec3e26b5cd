//! CUDA on the CPU, inside a worker. It knows nothing of specs.
//!
//! A submission's host code runs natively, linked with glue/emulator/ in place of CUDA's
//! libraries. That calls `runtime`, which has `execute` interpret each kernel's PTX.

mod arithmetic;
mod device;
mod execute;
mod fatbin;
mod findings;
mod launch_limits;
mod memory;
mod notice;
mod program;
mod ptx;
pub mod runtime;
mod sites;
mod trace;
mod traffic;

pub use findings::lacking;
pub use runtime::why_refused;
use serde::{Deserialize, Serialize};
pub use sites::readable;

use crate::card::Card;
use crate::outcome::Finding;
use crate::outcome::faults::emulator::FailedCall;

const WARP: usize = 32;

/// One register of each thread of a warp.
type Row = [u64; WARP];

/// Repeated over uninitialised bytes that reach the host. It is a NaN in every real type.
pub const MARKER: [u8; 2] = [0xfa, 0xff];

pub use notice::{CallSummary, FeaturesUsed, LocatedFault, Notice, STEPS_BETWEEN_HEARTBEATS};
// TRANSITIONAL: use the names on the left
pub use notice::{
    CallSummary as Summary, FeaturesUsed as Used, STEPS_BETWEEN_HEARTBEATS as STEPS_BETWEEN_SIGNS,
};

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Settings {
    pub card: Card,
    /// Count memory transactions.
    pub explains: bool,
    /// Check each launch and copy, and carry none out.
    pub is_dry: bool,
}

// TRANSITIONAL
impl From<Finding> for LocatedFault {
    fn from(it: Finding) -> Self {
        let place = it
            .file
            .zip(it.line)
            .map(|(file, line)| crate::lines::Place { file, line });
        let fault = crate::outcome::faults::emulator::EmulatorFault::Worded(
            it.kind, it.message, it.notes, it.help,
        );
        Self { fault, place }
    }
}

// TRANSITIONAL: a notice that parses is well formed, so drop the check.
impl Notice {
    pub fn is_well_formed(&self) -> bool {
        true
    }
}

/// The lanes in a mask.
#[inline(always)]
fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % WARP);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes whose value passes `test`.
#[inline(always)]
fn mask_of(row: &Row, test: impl Fn(u64) -> bool) -> u32 {
    let mut mask = 0;
    for (lane, &value) in row.iter().enumerate() {
        mask |= u32::from(test(value)) << lane;
    }
    mask
}

/// Of the thread or the block with this number.
fn coordinates(number: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [
        number % width,
        number / width % height,
        number / width / height,
    ]
}

pub use self::{
    MARKER as UNINITIALISED_MARKER, Settings as EmulatorSettings, readable as source_name,
};
pub use launch_limits::{KernelAttributes, LaunchShape, launch_refusal};
pub use runtime::finish_call;

// TRANSITIONAL: use report::faults::emulator::failed_call
impl From<FailedCall> for String {
    fn from(call: FailedCall) -> Self {
        crate::report::faults::emulator::failed_call(&call)
    }
}

/// Makes this process an emulator.
///
/// # Safety
/// The process must have one thread, since this sets an environment variable.
pub unsafe fn start(settings: Settings, listener: device::Listener) {
    runtime::start(settings, listener);
}

/// Room for the task's arrays.
pub struct Arena {
    pub device_address: u64,
    pub host_address: u64,
}

/// One of the task's arrays within the arena.
pub struct ArenaArray<'a> {
    pub name: &'a str,
    pub offset: usize,
    pub bytes: usize,
}

/// Makes room for the task's arrays.
pub fn reserve_arena(bytes: usize) -> Arena {
    let (device_address, host_address) = runtime::hold(bytes);
    Arena {
        device_address,
        host_address,
    }
}

/// Prepares a call on these arrays.
pub fn begin_call(arrays: &[ArenaArray]) {
    runtime::begin_call(arrays.iter().map(|it| (it.name, it.offset, it.bytes)));
}
