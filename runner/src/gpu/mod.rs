//! The real device. Only child processes load the driver, so a wedged one cannot take the runner
//! with it.

pub mod ceilings;
pub mod driver;
pub mod memory;
pub mod sampler;
pub mod stopwatch;

use std::time::Duration;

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

/// A hidden command's answer, or the reason that it gives for having none.
fn ask<T: DeserializeOwned>(command: &str) -> Result<Result<T, String>> {
    let finished =
        process::run(process::own_command(command, None), Duration::from_secs(60)).or_cannot("look for a GPU")?;
    let answer = finished.log.lines().last().and_then(|line| serde_json::from_str(line).ok());
    Ok(answer.unwrap_or_else(|| Err("the NVIDIA driver does not answer".into())))
}

/// The first GPU that `CUDA_VISIBLE_DEVICES` allows, or why there is none.
pub fn probe() -> Result<Gpu> {
    ask(PROBE_COMMAND)?.map_err(|reason| {
        Error::machine(
            format!("there is no GPU to run on ({reason})"),
            "use a machine with an NVIDIA GPU; `nvidia-smi` must work there",
        )
    })
}

/// While this lives, other processes open and close the driver in half the time.
pub fn hold_open() -> Option<ProcessGroup> {
    ProcessGroup::spawn(process::own_command(HOLD_COMMAND, None)).ok()
}

pub fn ceilings() -> Result<Ceilings> {
    ask(CEILINGS_COMMAND)?.map_err(|reason| {
        Error::machine(
            format!("cannot measure the GPU's ceilings: {reason}"),
            "see what else uses it with `nvidia-smi`, then try again",
        )
    })
}
