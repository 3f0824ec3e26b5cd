//! What the pinned toolkit is made of, where it lies in the cache, and whether it is intact.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::inventory;
use super::libraries::{self, CudaLibrary};
use super::wheels::{DownloadSize, Wheel};
use crate::error::Result;
use crate::machine::{cache_folder, folders};

/// The version of the toolkit that the runner installs. It compiles under GCC 16 and glibc 2.43.
/// `wheels.rs` has the versions of the libraries that go with it.
pub const PINNED_TOOLKIT_VERSION: &str = "13.4.3";

/// The extras of the `cuda-toolkit` package that are installed from the start: the compiler, the
/// runtime, and the libraries that are only headers.
const COMPONENTS: &str = "nvcc,cudart,cccl,crt,nvvm,nvtx,profiler";

/// The size of those components' wheels.
pub(super) const SIZE: DownloadSize = DownloadSize {
    x86_64: 127_038_150,
    aarch64: 116_991_938,
};

/// The file that lists what was installed from the start.
pub const INVENTORY: &str = "cuda-toolkit.inventory";

/// Where, beside the toolkits, an install keeps its files until it ends.
pub const PARTIAL_FOLDER: &str = "partial";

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
    Ok(folders::cache()?.join(cache_folder::TOOLKITS))
}

/// The folder into which the pinned toolkit's wheels are unpacked.
pub fn folder() -> Result<PathBuf> {
    Ok(toolkits_folder()?.join(PINNED_TOOLKIT_VERSION))
}

/// What pip is asked for, to install the toolkit.
pub fn requirement() -> String {
    format!("cuda-toolkit[{COMPONENTS}]=={PINNED_TOOLKIT_VERSION}")
}

/// Those of `wheels` that the toolkit lacks.
pub(super) fn missing_wheels(wheels: &[Wheel]) -> Result<Vec<&Wheel>> {
    let installed = installed_files(&folder()?)?;
    let is_missing = |wheel: &&Wheel| !installed.contains(&wheel.own_file());
    Ok(wheels.iter().filter(is_missing).collect())
}

/// Whether the toolkit has all the wheels of `library`.
pub fn has_library(library: &CudaLibrary) -> Result<bool> {
    Ok(missing_wheels(library.wheels)?.is_empty())
}

/// The libraries that the pinned toolkit in `folder` has.
pub fn libraries_in(folder: &Path) -> Result<Vec<&'static CudaLibrary>> {
    let installed = installed_files(folder)?;
    let is_installed = |wheel: &Wheel| installed.contains(&wheel.own_file());
    let is_whole = |library: &&CudaLibrary| library.wheels.iter().all(is_installed);
    Ok(libraries::all().filter(is_whole).collect())
}

/// A file that no inventory lists does not count, since its install may not have ended.
fn installed_files(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for inventory in inventories(folder) {
        files.extend(inventory::names(&inventory)?);
    }
    Ok(files)
}

fn inventories(folder: &Path) -> impl Iterator<Item = PathBuf> {
    folders::matching(folder, "*.inventory")
}

/// Checks the toolkit, and each library that was added to it, against its inventory.
pub fn state() -> Result<PinnedState> {
    let folder = folder()?;
    if !folder.join(INVENTORY).exists() {
        tracing::debug!("the pinned CUDA toolkit is not installed");
        return Ok(PinnedState::Absent);
    }
    for inventory in inventories(&folder) {
        if let Some(file) = inventory::first_damaged(&inventory)? {
            tracing::debug!("the pinned CUDA toolkit is damaged in {}", file.display());
            return Ok(PinnedState::Damaged { file });
        }
    }
    let nvcc = folder.join(NVCC);
    Ok(PinnedState::Intact { nvcc })
}
