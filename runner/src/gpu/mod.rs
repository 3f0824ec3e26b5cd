//! The real device. Only child processes load the driver, so a wedged one cannot take the runner
//! with it.

pub mod ceilings;
pub mod driver;
pub mod memory;
mod presence;
pub mod sampler;
pub mod stopwatch;

use std::time::Duration;

use presence::{Failure, Signs};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::machine::process::{self, ProcessGroup};
use crate::spec::Properties;
use crate::timing::Ceilings;

/// The hidden command that prints `driver::describe()`.
pub const PROBE_COMMAND: &str = "__probe";
/// The one that prints `ceilings::measure()`.
pub const CEILINGS_COMMAND: &str = "__ceilings";
/// The one that runs `driver::stay_open()`.
pub const HOLD_COMMAND: &str = "__hold";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Gpu {
    pub name: String,
    /// The compute capability, as in `sm_90`.
    pub architecture: u32,
    pub memory: u64,
    pub properties: Properties,
    /// The newest CUDA that the driver supports.
    pub driver: CudaVersion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub struct CudaVersion {
    pub major: u32,
    pub minor: u32,
}

impl std::fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// What a machine without a broken GPU has.
pub enum Probed {
    Gpu(Gpu),
    /// With the reason.
    NoGpu(String),
}

/// A hidden command's answer, or how it ended without one.
fn ask<T: DeserializeOwned>(command: &str) -> Result<Result<T, String>> {
    let finished = process::run(process::own_command(command, None), Duration::from_secs(60))
        .or_cannot("look for a GPU")?;
    let last_line = finished.log.lines().last().unwrap_or_default();
    Ok(
        serde_json::from_str(last_line).map_err(|_| match finished.status {
            Some(status) => {
                format!("the NVIDIA driver ended its process with {status} {last_line}")
                    .trim_end()
                    .into()
            }
            None => "the NVIDIA driver does not answer".into(),
        }),
    )
}

/// The first GPU that `CUDA_VISIBLE_DEVICES` allows. One that is there and does not work is an error.
pub fn probe() -> Result<Probed> {
    let failure = match ask::<Result<Gpu, Failure>>(PROBE_COMMAND)? {
        Ok(Ok(gpu)) => return Ok(Probed::Gpu(gpu)),
        Ok(Err(failure)) => failure,
        Err(ending) => Failure::Other(ending),
    };
    if failure.is_of_broken_gpu(Signs::of_this_machine()) {
        return Err(Error::machine(
            format!("this machine's GPU does not work: {}", failure.reason()),
            "see what `nvidia-smi` says, and restart the machine if its driver was updated; `--device emulator` checks CUDA without the GPU",
        ));
    }
    Ok(Probed::NoGpu(failure.reason().into()))
}

pub fn absent(reason: &str) -> Error {
    Error::machine(
        format!("there is no GPU to run on ({reason})"),
        "use a machine with an NVIDIA GPU; `nvidia-smi` must work there",
    )
}

/// While this lives, other processes open and close the driver in half the time.
pub fn hold_open() -> Option<ProcessGroup> {
    ProcessGroup::spawn(process::own_command(HOLD_COMMAND, None)).ok()
}

pub fn ceilings() -> Result<Ceilings> {
    ask::<Result<Ceilings, String>>(CEILINGS_COMMAND)?
        .flatten()
        .map_err(|reason| {
            Error::machine(
                format!("cannot measure the GPU's ceilings: {reason}"),
                "see what else uses it with `nvidia-smi`, then try again",
            )
        })
}
