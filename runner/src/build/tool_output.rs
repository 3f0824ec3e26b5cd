//! Asks a compiler about itself, as with `--version`.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::machine::process;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// What `tool` prints when it is given one `option`, or the reason why it failed.
pub fn tool_output(tool: &Path, option: &str) -> Result<String, String> {
    let mut command = Command::new(tool);
    command.arg(option);
    let finished = process::run(command, TIME_LIMIT).map_err(|error| error.to_string())?;
    if !finished.succeeded() {
        return Err(finished.log.trim().to_owned());
    }
    Ok(finished.log)
}
