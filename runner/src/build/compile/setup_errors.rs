//! Explains a compiler's failure on the runner's own code. That code is known to be right, so the
//! fault is the machine's or the course's.

use std::path::Path;

use super::compiler::Compiler;
use crate::build::diagnosis::log;
use crate::build::toolkit::{PINNED_TOOLKIT_VERSION, Toolkit};
use crate::error::{Error, Result};
use crate::machine::process::FinishedProcess;
use crate::sandbox::DENIED_FILE_HELP;

/// A line that holds one of these words is likely to say why a compiler failed.
const FAILURE_WORDS: [&str; 3] = ["error", "fatal", "cannot"];

/// Fails unless `compiler` succeeded on code of the runner's own.
pub fn require_success(finished: &FinishedProcess, compiler: &Compiler) -> Result<()> {
    if finished.succeeded() {
        return Ok(());
    }
    if let Some(limit) = log::exceeded_limit(finished, compiler.confinement.time_limit) {
        return Err(Error::machine(
            format!("the compiler {limit}, on the runner's own code"),
            "raise `compile_seconds`, or the other limit that it names, under `[limits]` in \
             course.toml and the spec",
        ));
    }

    let reason = most_telling_line(&finished.log);
    let failed_in_system_header = log::outside_header_at_fault(&finished.log)
        .is_some_and(|header| !compiler.is_named_in_flags(Path::new(&header)));
    if let Some(toolkit) = compiler.toolkit()
        && failed_in_system_header
        && log::denied_header(finished).is_none()
    {
        return Err(incompatible_toolkit(toolkit, reason));
    }
    Err(Error::machine(
        format!("the compiler fails on the runner's own code: {reason}"),
        format!(
            "check the flags in course.toml and the spec. If a file is denied, {DENIED_FILE_HELP}"
        ),
    ))
}

fn most_telling_line(log: &str) -> &str {
    let tells_of_failure = |line: &&str| FAILURE_WORDS.iter().any(|word| line.contains(word));
    let first_line = log.lines().next().unwrap_or_default();
    log.lines().find(tells_of_failure).unwrap_or(first_line)
}

/// nvcc reads the headers of GCC and glibc with its own front end, which knows only those of its
/// time.
fn incompatible_toolkit(toolkit: &Toolkit, reason: &str) -> Error {
    let other_toolkit = if toolkit.is_pinned {
        "set CUDA_HOME to a newer toolkit".into()
    } else {
        format!("set RUNNER_TOOLKIT=pinned, which installs CUDA {PINNED_TOOLKIT_VERSION}")
    };
    Error::machine(
        format!(
            "CUDA {} does not work with this machine's g++ or C library: {reason}",
            toolkit.version
        ),
        format!(
            "{other_toolkit}. If g++ is too new, you can also install an older one and name it in \
             NVCC_CCBIN"
        ),
    )
}
