//! `runner run`: builds and runs a CUDA program that has a `main`.

use std::process::ExitCode;

use super::global::GlobalOptions;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_arguments: &Arguments, _global: &GlobalOptions) -> Result<ExitCode> {
    Err(Error::caller(
        "`run` is not built yet",
        "use `runner check`",
    ))
}
