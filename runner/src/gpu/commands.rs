//! The runner's side of the hidden commands that load the driver for it in a child process.

use std::sync::OnceLock;
use std::time::Duration;

use serde::de::DeserializeOwned;

use super::description::Gpu;
use super::presence::{GpuEvidence, ProbeFailure};
use crate::error::{Error, IoContext, Result};
use crate::machine::process::{self, ProcessGroup};
use crate::timing::Ceilings;

/// The hidden command that prints the result of `driver::describe` as JSON.
pub const PROBE_COMMAND: &str = "__probe";
/// The hidden command that prints the result of `ceilings::measure` as JSON.
pub const CEILINGS_COMMAND: &str = "__ceilings";
/// The hidden command that runs `driver::stay_open`.
pub const HOLD_COMMAND: &str = "__hold";

/// A driver that has not answered in this time is taken to hang.
const COMMAND_LIMIT: Duration = Duration::from_secs(60);

/// What a probe finds on a machine whose GPU is not broken.
pub enum Probed {
    /// The machine has this GPU.
    Gpu(Gpu),
    /// The machine has no GPU, as this reason shows.
    NoGpu(String),
}

/// How a hidden command ended.
enum CommandResult<T> {
    /// It printed this.
    Answered(T),
    /// It crashed or hung, as this text describes.
    NoAnswer(String),
}

/// Looks for the first GPU that `CUDA_VISIBLE_DEVICES` allows. One that is there and does not work
/// is an error.
pub fn probe() -> Result<Probed> {
    let failure = match run::<Result<Gpu, ProbeFailure>>(PROBE_COMMAND)? {
        CommandResult::Answered(Ok(gpu)) => return Ok(Probed::Gpu(gpu)),
        CommandResult::Answered(Err(failure)) => failure,
        CommandResult::NoAnswer(reason) => ProbeFailure::Other(reason),
    };
    if failure.means_broken_gpu(GpuEvidence::of_this_machine()) {
        return Err(Error::machine(
            format!("this machine's GPU does not work: {}", failure.reason()),
            "see what `nvidia-smi` says, and restart the machine if its driver was updated; \
             `--device emulator` checks CUDA without the GPU",
        ));
    }
    Ok(Probed::NoGpu(failure.reason().into()))
}

/// The error for work that needs a GPU, where a probe found none for this `reason`.
pub fn absent(reason: &str) -> Error {
    Error::machine(
        format!("there is no GPU to run on ({reason})"),
        "use a machine with an NVIDIA GPU; `nvidia-smi` must work there",
    )
}

/// Starts an idle process that keeps the driver open. While it is kept, other processes open and
/// close the driver in half the time.
pub fn hold_open() -> Option<ProcessGroup> {
    match ProcessGroup::spawn(process::own_command(HOLD_COMMAND, None)) {
        Ok(holder) => Some(holder),
        Err(error) => {
            tracing::debug!("cannot keep the driver open, so workers start more slowly: {error}");
            None
        }
    }
}

/// How fast the GPU copies and computes. It is measured once.
pub fn ceilings() -> Result<Ceilings> {
    static MEASURED: OnceLock<Ceilings> = OnceLock::new();

    if let Some(&ceilings) = MEASURED.get() {
        return Ok(ceilings);
    }
    match run::<Result<Ceilings, String>>(CEILINGS_COMMAND)? {
        CommandResult::Answered(Ok(ceilings)) => Ok(*MEASURED.get_or_init(|| ceilings)),
        CommandResult::Answered(Err(reason)) | CommandResult::NoAnswer(reason) => {
            Err(Error::machine(
                format!("cannot measure the GPU's ceilings: {reason}"),
                "see what else uses it with `nvidia-smi`, then try again",
            ))
        }
    }
}

/// Runs a hidden command. Its answer is its last line, since the driver may print too.
fn run<T: DeserializeOwned>(name: &str) -> Result<CommandResult<T>> {
    let command = process::own_command(name, None);
    let finished = process::run(command, COMMAND_LIMIT).or_cannot("look for a GPU")?;
    let last_line = finished.log.lines().last().unwrap_or_default();

    match serde_json::from_str(last_line) {
        Ok(answer) => return Ok(CommandResult::Answered(answer)),
        Err(error) => tracing::debug!("`runner {name}` gave no answer: {error}"),
    }
    let reason = match finished.status {
        Some(status) => format!("the NVIDIA driver ended its process with {status} {last_line}"),
        None => "the NVIDIA driver does not answer".to_owned(),
    };
    Ok(CommandResult::NoAnswer(reason.trim_end().to_owned()))
}
