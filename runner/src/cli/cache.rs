//! `runner cache`: lists and prunes the cache.

use super::output::CommandOutput;
use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {}

pub fn run(_arguments: &Arguments) -> Result<CommandOutput> {
    Err(Error::caller(
        "`cache` is not built yet",
        "see `runner doctor`",
    ))
}
