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
use crate::outcome::faults::emulator::FailedCall;
use crate::outcome::{Accesses, Finding, Kind};

const WARP: usize = 32;

/// One register of each thread of a warp.
type Row = [u64; WARP];

/// Repeated over uninitialised bytes that reach the host. It is a NaN in every real type.
pub const MARKER: [u8; 2] = [0xfa, 0xff];

/// Of `Notice::Busy`.
pub const STEPS_BETWEEN_SIGNS: u64 = 2_000_000;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Settings {
    pub card: Card,
    /// Count memory transactions.
    pub explains: bool,
    /// Check each launch and copy, and carry none out.
    pub is_dry: bool,
}

/// What the emulator tells at once, since the program may not live to the end of its call.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Notice {
    /// The process ends.
    Fault(Finding),
    /// The process ends. The finding is for a block or a host loop that seems endless.
    OverBudget(Option<Finding>),
    /// The time so far went on emulating, so it is not the submission's.
    Busy,
    /// A dry run has handed the host a result that was never computed.
    Misled,
    Warning(Finding),
    /// Code that hardly does what its author meant: the cause, if the answer is wrong.
    Suspect(Finding),
    Refused {
        finding: Finding,
        is_empty: bool,
    },
    /// Uninitialised bytes became `MARKER`.
    Escaped(Finding),
    /// A CUDA call returned an error.
    Failed(FailedCall),
    Finished(Summary),
}

impl Notice {
    /// Whether the emulator could have sent it. The submission shares its process, and can write the same socket.
    pub fn is_well_formed(&self) -> bool {
        match self {
            Self::Fault(finding)
            | Self::OverBudget(Some(finding))
            | Self::Suspect(finding)
            | Self::Refused { finding, .. }
            | Self::Escaped(finding) => finding.is_error() && finding.kind != Kind::Machine,
            Self::Warning(finding) => finding.kind != Kind::Machine,
            Self::OverBudget(None)
            | Self::Busy
            | Self::Misled
            | Self::Failed(_)
            | Self::Finished(_) => true,
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Summary {
    pub steps: u64,
    /// The program seems to have done without each launch and call that was refused.
    pub recovered: bool,
    pub used: Used,
    pub accesses: Vec<Accesses>,
}

/// What a call had the card do.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub struct Used {
    pub kernel: bool,
    pub shared_memory: bool,
    pub blas: bool,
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
    MARKER as UNINITIALISED_MARKER, STEPS_BETWEEN_SIGNS as STEPS_BETWEEN_HEARTBEATS,
    Settings as EmulatorSettings, Summary as CallSummary, Used as FeaturesUsed,
    readable as source_name,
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
