//! Whose fault it is that a built library did not load.
//!
//! The worker's word settles nothing, since the submission's constructors may have run and written it.

use std::fs;
use std::path::Path;
use std::process::Command;

use object::{Object, ObjectSection};

use super::link::SETUP_LIMIT;
use crate::error::{Error, IoContext, Result};
use crate::machine::{folders, process};
use crate::outcome::{Finding, Kind};
use crate::sandbox::{self, Sandbox};

/// How `ldd` tells of a library, a version of one, or a symbol that is missing.
const LACKS: [&str; 2] = ["not found", "undefined symbol"];

/// Returns the submission's fault, or the machine's as an error. `reason` is what the worker said.
pub fn explain_failure(
    reason: &str,
    library: &Path,
    library_folder: Option<&Path>,
    sandbox: &Sandbox,
) -> Result<Finding> {
    let bytes = loaded_bytes(library)?;
    let limit = sandbox.quota.memory_bytes;
    if bytes > limit {
        let message = format!(
            "its global arrays take {} MiB, and its limit is {} MiB",
            bytes >> 20,
            limit >> 20
        );
        return Ok(Finding::new(Kind::MemoryLimit, message)
            .help("allocate what each call needs, by that call's sizes"));
    }
    require_loadable(library, library_folder, sandbox)?;
    Ok(Finding::new(
        Kind::Crash,
        format!("the program could not be loaded: {reason}"),
    )
    .help("look for a large `thread_local` array, or for code that runs before the first call"))
}

fn loaded_bytes(library: &Path) -> Result<u64> {
    let bytes = fs::read(library).or_cannot_read(library)?;
    let file = object::File::parse(&*bytes).map_err(|error| {
        Error::machine(
            format!("{} is damaged: {error}", library.display()),
            "delete it, then try again",
        )
    })?;
    Ok(file
        .sections()
        .map(|section| section.size())
        .fold(0, u64::saturating_add))
}

/// `ldd` maps the library and all that it needs as a worker would, and runs none of its code.
fn require_loadable(
    library: &Path,
    library_folder: Option<&Path>,
    sandbox: &Sandbox,
) -> Result<()> {
    let scratch = folders::scratch_in(&std::env::temp_dir())?;
    let mut ldd = Command::new("ldd");
    ldd.arg("--data-relocs").arg(library);
    process::find_libraries_in(&mut ldd, library_folder);
    let job = sandbox
        .clone()
        .reading([library.to_owned()])
        .confine(&ldd, scratch.path());
    let listed = process::run(job, SETUP_LIMIT).or_cannot("run ldd")?;
    let reason = match listed
        .log
        .lines()
        .find(|line| LACKS.iter().any(|words| line.contains(words)))
    {
        Some(lack) => lack,
        None if listed.succeeded() => return Ok(()),
        None => &listed.log,
    };
    let help = format!(
        "the cache's file system must allow programs to run; put a missing library's folder on LD_LIBRARY_PATH, or {}",
        sandbox::TO_ALLOW
    );
    Err(Error::machine(
        format!("cannot load the built library: {}", reason.trim()),
        help,
    ))
}
