//! How one runner hands a command's result to another: as a line of JSON, after whatever a login
//! script or Slurm has printed.

use crate::cli::output::CommandOutput;
use crate::error::{Error, IoContext, Result};

/// The output that hands `output` to another runner.
pub fn as_reply(output: &CommandOutput) -> Result<CommandOutput> {
    let line = serde_json::to_string(output).or_cannot("write a job's result")?;
    Ok(CommandOutput::text_only(format!("\n{line}\n")))
}

/// The output that another runner has handed over, on the last line of what it `printed`.
pub fn read_reply(printed: &[u8]) -> Result<CommandOutput> {
    let last_line = printed
        .trim_ascii_end()
        .rsplit(|&byte| byte == b'\n')
        .next();
    serde_json::from_slice(last_line.unwrap_or_default()).map_err(|error| {
        tracing::debug!("a job's reply cannot be read: {error}");
        Error::machine(
            "the job ended with no result",
            "try again; if this comes back, show the staff any message above",
        )
    })
}
