//! One installed CUDA toolkit: its version, its libraries, and whether it suits a GPU.

use std::path::{Path, PathBuf};

use super::libraries::CudaLibrary;
use crate::build::tool_output::tool_output;
use crate::error::{Error, Result};
use crate::gpu::{CudaVersion, Gpu};
use crate::machine::folders;
use crate::sandbox;

/// The oldest toolkit that the runner can use.
const OLDEST_VERSION: CudaVersion = CudaVersion {
    major: 12,
    minor: 0,
};

/// The last toolkit that builds for the GPUs that CUDA 13 dropped.
const VERSION_FOR_OLD_GPUS: &str = "12.9";

/// Where a toolkit keeps its libraries. NVIDIA's installers, its wheels, conda and Debian each have
/// their own layout.
const LIBRARY_FOLDERS: [&str; 4] = ["lib64", "lib", "targets/*/lib", "lib/*-linux-gnu"];

/// Where it keeps its headers.
const HEADER_FOLDERS: [&str; 4] = [
    "include",
    "include/cccl",
    "targets/*/include",
    "targets/*/include/cccl",
];

const DRIVER_LIBRARY: &str = "libcuda.so.1";

/// A CUDA toolkit that the runner can use.
#[derive(Clone, Debug)]
pub struct Toolkit {
    /// The real path of the toolkit's compiler.
    pub nvcc: PathBuf,
    /// The folder that holds `bin/nvcc`.
    pub root: PathBuf,
    /// The folder of the toolkit's libraries.
    pub libraries: PathBuf,
    /// The toolkit's version, as in 13.0.
    pub version: CudaVersion,
    /// The version with its build number, as in 13.0.88.
    pub release: String,
    /// Whether the runner installed this toolkit, and so may add libraries to it.
    pub is_pinned: bool,
    /// The GPU architectures that it can build for, such as 80 for `sm_80`.
    architectures: Vec<u32>,
}

impl Toolkit {
    /// Asks `nvcc` about its toolkit, and fails if the runner cannot use that.
    pub(super) fn inspect(nvcc: &Path) -> Result<Self> {
        let toolkit = Self::read(nvcc).map_err(|reason| {
            Error::machine(
                format!("cannot use {}: {reason}", nvcc.display()),
                format!(
                    "set CUDA_HOME to a whole toolkit, {OLDEST_VERSION} or later; or \
                     RUNNER_TOOLKIT=pinned installs one"
                ),
            )
        })?;
        tracing::debug!(
            "using CUDA {} in {}",
            toolkit.release,
            toolkit.root.display()
        );
        Ok(toolkit)
    }

    /// The folders of its headers, for a host compiler, which nvcc does not tell of them.
    pub(in crate::build) fn header_folders(&self) -> Vec<PathBuf> {
        let patterns = HEADER_FOLDERS.iter();
        patterns
            .flat_map(|pattern| folders::matching(&self.root, pattern))
            .collect()
    }

    fn read(nvcc: &Path) -> Result<Self, String> {
        // nvcc finds its parts from the path that it was called by.
        let nvcc = nvcc.canonicalize().map_err(|error| error.to_string())?;

        let banner = tool_output(&nvcc, "--version")?;
        let release = release_in(&banner).unwrap_or_default();
        let version = version_of(release).ok_or("it does not say which release it is")?;
        if version < OLDEST_VERSION {
            return Err(format!("it is CUDA {version}"));
        }

        let architectures = tool_output(&nvcc, "--list-gpu-code")?
            .split_whitespace()
            .filter_map(|code| code.strip_prefix("sm_")?.parse().ok())
            .collect();

        let root = nvcc.ancestors().nth(2).unwrap_or(&nvcc).to_owned();
        let libraries = library_folder(&root).ok_or("its libcudart_static.a is missing")?;
        Ok(Self {
            nvcc,
            root,
            libraries,
            version,
            release: release.into(),
            is_pinned: false,
            architectures,
        })
    }

    /// Fails if code from this toolkit could not run on `gpu`, or under its driver.
    pub fn require_fit(&self, gpu: &Gpu) -> Result<()> {
        // Within one major version, a driver runs the machine code of any toolkit.
        if gpu.driver.major < self.version.major {
            return Err(self.driver_too_old(gpu.driver));
        }
        if self.architectures.contains(&gpu.architecture) {
            return Ok(());
        }

        let gpu_is_too_old = self
            .architectures
            .iter()
            .all(|&known| known > gpu.architecture);
        let fitting_version = if gpu_is_too_old {
            VERSION_FOR_OLD_GPUS.into()
        } else {
            gpu.driver.to_string()
        };
        Err(Error::machine(
            format!(
                "CUDA {} cannot build for the {} (sm_{})",
                self.version, gpu.name, gpu.architecture
            ),
            format!("install CUDA Toolkit {fitting_version} and set CUDA_HOME to it"),
        ))
    }

    fn driver_too_old(&self, driver: CudaVersion) -> Error {
        let version = self.version;
        let update = match version.major {
            12 => "update the driver to 525 or later".into(),
            13 => "update the driver to 580 or later".into(),
            major => format!("update to a driver for CUDA {major}"),
        };
        let help = if driver < OLDEST_VERSION {
            format!(
                "{update}; the oldest toolkit that the runner can use, CUDA {OLDEST_VERSION}, \
                 needs 525"
            )
        } else {
            format!("install CUDA Toolkit {driver} and set CUDA_HOME to it, or {update}")
        };
        let message = format!(
            "the NVIDIA driver supports CUDA up to {driver}, and the toolkit is CUDA {version}"
        );
        Error::machine(message, help)
    }

    /// The linker's argument for `library`. It names the file, since not every toolkit has the
    /// unversioned name that a plain `-l` looks for.
    pub(in crate::build) fn link_argument(&self, library: &CudaLibrary) -> Result<String> {
        let pattern = format!("lib{}.so*", library.name);
        match folders::matching(&self.libraries, &pattern).next() {
            Some(file) => Ok(format!("-l:{}", folders::name_of(&file))),
            None => Err(self.missing_part(library.title)),
        }
    }

    /// The linker's argument for the driver API: the toolkit's stub, which has the driver's name
    /// inside, or else the driver itself.
    pub(in crate::build) fn driver_link_argument(&self) -> String {
        let stub = self.libraries.join("stubs/libcuda.so");
        if stub.is_file() {
            return format!("-Xlinker={}", stub.display());
        }
        tracing::debug!("the toolkit has no stub of the driver, so the driver itself is linked");

        // Containers and clusters often have the driver here, where the linker does not search.
        let folders = sandbox::listed_in("LD_LIBRARY_PATH");
        match folders::first_file_named(DRIVER_LIBRARY, &folders) {
            Some(driver) => format!("-Xlinker={}", driver.display()),
            None => format!("-l:{DRIVER_LIBRARY}"),
        }
    }

    /// The error for a library or a header that a whole toolkit has, and this one lacks.
    pub(in crate::build) fn missing_part(&self, part: &str) -> Error {
        let mut help = "set CUDA_HOME to a toolkit that has it".to_owned();
        if !self.is_pinned {
            help += "; or RUNNER_TOOLKIT=pinned installs one with cuBLAS, cuFFT, cuRAND, cuSOLVER \
                     and cuSPARSE";
        }
        let message = format!("the toolkit in {} has no {part}", self.root.display());
        Error::machine(message, help)
    }
}

/// Reads the `13.0.88` in `Cuda compilation tools, release 13.0, V13.0.88`.
fn release_in(banner: &str) -> Option<&str> {
    banner.split(", V").nth(1)?.split_whitespace().next()
}

fn version_of(release: &str) -> Option<CudaVersion> {
    let mut numbers = release.split('.');
    Some(CudaVersion {
        major: numbers.next()?.parse().ok()?,
        minor: numbers.next()?.parse().ok()?,
    })
}

fn library_folder(root: &Path) -> Option<PathBuf> {
    let runtime = LIBRARY_FOLDERS.iter().find_map(|folder| {
        folders::matching(root, &format!("{folder}/libcudart_static.a")).next()
    })?;
    runtime.parent().map(Path::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_read_from_the_banner() {
        let banner = "nvcc: NVIDIA (R) Cuda compiler driver\n\
                      Cuda compilation tools, release 12.4, V12.4.131\n\
                      Build cuda_12.4.r12.4/compiler.34097967_0\n";
        assert_eq!(release_in(banner), Some("12.4.131"));
        assert_eq!(version_of("12.4.131").unwrap().to_string(), "12.4");
        assert_eq!(version_of("12"), None);
    }
}
