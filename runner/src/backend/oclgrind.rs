//! Oclgrind, the OpenCL simulator that takes the emulator's place for an OpenCL task.

use std::env;
use std::path::{Path, PathBuf};

use crate::card::Card;
use crate::error::{Error, Result};
use crate::machine::folders;
use crate::outcome::HazardPolicy;
use crate::sandbox;

/// The variable by which a user names Oclgrind's driver, if its program is not on PATH.
const DRIVER_VARIABLE: &str = "RUNNER_OCLGRIND";

const DRIVER_FILE: &str = "liboclgrind-rt-icd.so";

/// Where an installation keeps its driver. Debian and Oclgrind's own build have different layouts.
const DRIVER_FOLDERS: [&str; 3] = ["lib*/oclgrind", "lib*", "lib/*-linux-gnu"];

/// How the runner wants a submission run on Oclgrind.
#[derive(Clone, Debug)]
pub struct OclgrindSettings {
    /// Oclgrind's library for the OpenCL loader, or why there is none.
    pub driver: Result<PathBuf>,
    /// The card whose limits on work-groups and local memory Oclgrind enforces.
    pub card: Card,
    /// Make a dry run, which checks each launch and copy and carries none out.
    pub is_dry: bool,
    /// Whether races and uninitialised values are looked for, which takes much memory.
    pub finds_hazards: bool,
    /// Whether an overrun or a race is only a warning.
    pub forgives_hazards: bool,
}

impl OclgrindSettings {
    /// What reports call this backend.
    pub const NAME: &str = "Oclgrind";

    /// Looks for Oclgrind, and returns the settings for ordinary calls.
    pub(super) fn find(card: Card, hazards: HazardPolicy) -> Self {
        let driver = find_driver();
        match &driver {
            Ok(driver) => tracing::debug!("using the Oclgrind at {}", driver.display()),
            Err(error) => tracing::debug!("{error}"),
        }
        Self {
            driver,
            card,
            is_dry: false,
            finds_hazards: true,
            forgives_hazards: hazards == HazardPolicy::Warn,
        }
    }
}

fn find_driver() -> Result<PathBuf> {
    if let Some(named) = env::var_os(DRIVER_VARIABLE).filter(|named| !named.is_empty()) {
        return named_driver(Path::new(&named));
    }
    let program = folders::first_file_named("oclgrind", &sandbox::listed_in("PATH"));
    let driver = program.and_then(|program| driver_beside(&program));
    driver.ok_or_else(|| {
        Error::machine(
            "OpenCL needs a GPU or Oclgrind to run on, and Oclgrind is not installed",
            "install it, for example with `sudo apt install oclgrind`, \
             or use a machine with an NVIDIA GPU",
        )
    })
}

fn named_driver(named: &Path) -> Result<PathBuf> {
    match named.canonicalize() {
        Ok(driver) if driver.is_file() => Ok(driver),
        _ => Err(Error::machine(
            format!("{DRIVER_VARIABLE} is {}, which is no file", named.display()),
            format!("set it to the path of {DRIVER_FILE}, or unset it"),
        )),
    }
}

/// The driver of the installation whose program is `PREFIX/bin/oclgrind`, or a link to that.
fn driver_beside(program: &Path) -> Option<PathBuf> {
    let real = program.canonicalize().unwrap_or_else(|_| program.into());
    let prefix = real.ancestors().nth(2)?;
    DRIVER_FOLDERS
        .iter()
        .find_map(|folder| folders::matching(prefix, &format!("{folder}/{DRIVER_FILE}")).next())
}
