//! Decides whose fault it is that a built library did not load.
//!
//! The worker's own reason settles nothing, since the submission's constructors may have run and
//! written it.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use object::{Object, ObjectSection};

use super::connection::SETUP_LIMIT;
use crate::error::{Error, IoContext, Result};
use crate::machine::{folders, process};
use crate::outcome::faults::process::ProcessFault;
use crate::sandbox::{self, Sandbox};

/// What `ldd` prints about a missing library, a missing version of one, or a missing symbol.
const LDD_COMPLAINTS: [&str; 2] = ["not found", "undefined symbol"];

/// Returns the submission's fault, or the machine's as an error. `reason` is what the worker said,
/// and `library_folder` holds the libraries that `library` links.
pub fn explain(
    reason: String,
    library: &Path,
    library_folder: Option<&Path>,
    sandbox: &Sandbox,
) -> Result<ProcessFault> {
    let bytes = size_when_loaded(library)?;
    let limit_bytes = sandbox.quota.memory_bytes;
    if bytes > limit_bytes {
        return Ok(ProcessFault::GlobalsTooLarge { bytes, limit_bytes });
    }

    require_loadable(library, library_folder, sandbox)?;
    Ok(ProcessFault::LoadFailed { reason })
}

/// The size of all sections, including the zeroed ones that take no room in the file.
fn size_when_loaded(library: &Path) -> Result<u64> {
    let bytes = fs::read(library).or_cannot_read(library)?;
    let file = object::File::parse(&*bytes).map_err(|error| {
        Error::machine(
            format!("{} is damaged: {error}", library.display()),
            "delete it, then try again",
        )
    })?;
    let sizes = file.sections().map(|section| section.size());
    Ok(sizes.fold(0, u64::saturating_add))
}

/// Asks `ldd`, which maps the library and all that it needs as a worker would, and runs none of
/// its code.
fn require_loadable(
    library: &Path,
    library_folder: Option<&Path>,
    sandbox: &Sandbox,
) -> Result<()> {
    let scratch = folders::scratch_in(&env::temp_dir())?;
    let mut ldd = Command::new("ldd");
    ldd.arg("--data-relocs").arg(library);
    process::find_libraries_in(&mut ldd, library_folder);
    let sandbox = sandbox.clone().reading([library.to_owned()]);
    let job = sandbox.confine(&ldd, scratch.path());
    let finished = process::run(job, SETUP_LIMIT).or_cannot("run ldd")?;

    let is_complaint = |line: &&str| LDD_COMPLAINTS.iter().any(|words| line.contains(words));
    let reason = match finished.log.lines().find(is_complaint) {
        Some(complaint) => complaint,
        None if finished.succeeded() => return Ok(()),
        None => &finished.log,
    };
    let message = format!("cannot load the built library: {}", reason.trim());
    let help = format!(
        "the cache's file system must allow programs to run; put a missing library's folder on \
         LD_LIBRARY_PATH, or {}",
        sandbox::DENIED_FILE_HELP
    );
    Err(Error::machine(message, help))
}
