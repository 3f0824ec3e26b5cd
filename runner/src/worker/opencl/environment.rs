//! The files and the variables with which a worker finds its OpenCL driver and its kernels.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use crate::backend::{Backend, OclgrindSettings};
use crate::build::decode_utf16;
use crate::error::{IoContext, Result};
use crate::gpu::opencl::VENDORS_FOLDER;
use crate::sandbox;

/// The folder of the shim's journal and of Oclgrind's logs, inside a worker's scratch folder.
pub(super) const REPORTS_FOLDER: &str = ".runner-opencl";

/// With LLVM's optimiser, Oclgrind gives wrong answers for right vector code, and meets
/// instructions that it lacks. And on a GPU a barrier orders all memory, whatever its flags say.
const OCLGRIND_BUILD_OPTIONS: &str = "-O0 -Dbarrier(flags)=barrier(3)";

/// One mistake is reported for each work-item, and a race only after all of those.
const OCLGRIND_MOST_REPORTS: u32 = 10_000;

/// The bytes of a submission's files, by their paths inside its folder.
pub type SourceFiles = BTreeMap<PathBuf, Vec<u8>>;

/// What a worker needs to run OpenCL, beside its backend's driver.
#[derive(Clone)]
pub struct OpenClEnvironment {
    /// The loader that the submission was linked with.
    pub loader: PathBuf,
    /// The submission's files, from which it may read its kernels.
    pub files: Arc<SourceFiles>,
}

impl OpenClEnvironment {
    /// Fills `scratch`, and sets the variables of the worker's `command`. Returns what else the
    /// worker must be able to read.
    pub(in crate::worker) fn set_up(
        &self,
        command: &mut Command,
        backend: &Backend,
        scratch: &Path,
    ) -> Result<Vec<PathBuf>> {
        // The scratch folder is the worker's working directory.
        for (path, saved) in self.files.iter() {
            write(&scratch.join(path), &decode_utf16(saved))?;
        }

        // With one driver registered, platform 0 is the same device on every machine.
        let driver = backend.opencl_driver()?;
        let reports = scratch.join(REPORTS_FOLDER);
        let vendors = reports.join("vendors");
        let registration = format!("{}\n", driver.display());
        write(&vendors.join("driver.icd"), registration.as_bytes())?;
        // Khronos's loader needs the slash that this puts at the end.
        command.env("OCL_ICD_VENDORS", vendors.join(""));
        command.env("RUNNER_OPENCL_REPORTS", reports);
        if let Some(settings) = backend.oclgrind_settings() {
            configure_oclgrind(command, settings);
        }

        // The loaders of older CUDA toolkits heed no variable, and read only the system's folder.
        let mut readable = vec![PathBuf::from(VENDORS_FOLDER)];
        if driver.is_absolute() {
            for prefix in driver.ancestors().skip(2).take(2) {
                readable.extend(sandbox::installation(prefix));
            }
            readable.push(driver);
        }
        Ok(readable)
    }
}

fn configure_oclgrind(command: &mut Command, settings: &OclgrindSettings) {
    let card = settings.card;
    let numbers = [
        ("OCLGRIND_MAX_WGSIZE", card.max_threads_per_block),
        ("OCLGRIND_LOCAL_MEM_SIZE", card.max_shared_bytes),
        // Oclgrind holds this size in 32 bits.
        (
            "OCLGRIND_GLOBAL_MEM_SIZE",
            card.memory_bytes.min(u32::MAX.into()),
        ),
        ("OCLGRIND_MAX_ERRORS", OCLGRIND_MOST_REPORTS.into()),
        // One thread gives the same reports on every run.
        ("OCLGRIND_NUM_THREADS", 1),
    ];
    command.envs(numbers.map(|(name, number)| (name, number.to_string())));
    command.env("OCLGRIND_BUILD_OPTIONS", OCLGRIND_BUILD_OPTIONS);

    if settings.is_dry {
        command.env("RUNNER_OCLGRIND_RUN", "dry");
        return;
    }
    command.env("RUNNER_OCLGRIND_RUN", "whole");
    if settings.finds_hazards {
        command.env("OCLGRIND_DATA_RACES", "1");
        command.env("OCLGRIND_UNINITIALIZED", "1");
    }
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).or_cannot_write(path)?;
    }
    fs::write(path, contents).or_cannot_write(path)
}
