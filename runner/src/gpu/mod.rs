//! The real device. Only child processes load the driver, so a wedged one cannot take the runner
//! with it.

pub mod driver;
pub mod memory;
pub mod stopwatch;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, IoContext, Result};
use crate::machine::process;
use crate::spec::Properties;

/// The hidden command that prints `driver::describe()`.
pub const PROBE_COMMAND: &str = "__probe";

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

/// The first GPU that `CUDA_VISIBLE_DEVICES` allows, or why there is none.
pub fn probe() -> Result<Gpu> {
    let finished =
        process::run(process::own_command(PROBE_COMMAND, None), Duration::from_secs(60)).or_cannot("look for a GPU")?;
    let answer = finished.log.lines().last().and_then(|line| serde_json::from_str(line).ok());
    answer.unwrap_or_else(|| Err("the NVIDIA driver does not answer".into())).map_err(|reason: String| {
        Error::machine(
            format!("there is no GPU to run on ({reason})"),
            "use a machine with an NVIDIA GPU; `nvidia-smi` must work there",
        )
    })
}
