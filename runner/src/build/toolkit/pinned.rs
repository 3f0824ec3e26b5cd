//! What the pinned toolkit is made of, where it lies in the cache, and whether it is intact.

use std::path::PathBuf;

use super::inventory;
use crate::error::Result;
use crate::machine::folders;

/// The version of the toolkit that the runner installs. It compiles under GCC 16 and glibc 2.43.
/// The table of libraries has the versions of the wheels that go with it.
pub const PINNED_TOOLKIT_VERSION: &str = "13.4.3";

/// The extras of the `cuda-toolkit` package that are installed from the start.
const COMPONENTS: &str = "nvcc,cudart,cccl,cublas,curand,crt,nvvm,nvtx,profiler,cupti";

/// Where the wheels put nvcc.
pub const NVCC: &str = "nvidia/cu13/bin/nvcc";

/// Where the wheels put their libraries.
pub const LIBRARY_FOLDER: &str = "nvidia/cu13/lib";

/// What there is of the pinned toolkit in the cache.
pub enum PinnedState {
    /// No install has been completed.
    Absent,
    /// This file is not as it was installed.
    Damaged { file: PathBuf },
    /// The toolkit is ready, with this compiler.
    Intact { nvcc: PathBuf },
}

/// The folder that holds each version of the toolkit that a runner has installed.
pub fn toolkits_folder() -> Result<PathBuf> {
    Ok(folders::cache()?.join("toolkits"))
}

/// The folder into which the pinned toolkit's wheels are unpacked.
pub fn folder() -> Result<PathBuf> {
    Ok(toolkits_folder()?.join(PINNED_TOOLKIT_VERSION))
}

/// What pip is asked for, to install the toolkit.
pub fn requirement() -> String {
    format!("cuda-toolkit[{COMPONENTS}]=={PINNED_TOOLKIT_VERSION}")
}

/// The file that lists what was installed for one of pip's requirements.
pub fn inventory_path(requirement: &str) -> Result<PathBuf> {
    let package = requirement.split(['[', '=']).next().unwrap_or(requirement);
    Ok(folder()?.join(format!("{package}.inventory")))
}

/// Checks the toolkit, and each library that was added to it, against its inventory.
pub fn state() -> Result<PinnedState> {
    if !inventory_path(&requirement())?.exists() {
        tracing::debug!("the pinned CUDA toolkit is not installed");
        return Ok(PinnedState::Absent);
    }
    let folder = folder()?;
    for inventory in folders::matching(&folder, "*.inventory") {
        if let Some(file) = inventory::first_damaged(&inventory)? {
            tracing::debug!("the pinned CUDA toolkit is damaged in {}", file.display());
            return Ok(PinnedState::Damaged { file });
        }
    }
    let nvcc = folder.join(NVCC);
    Ok(PinnedState::Intact { nvcc })
}
