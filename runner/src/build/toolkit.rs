//! Finds a CUDA toolkit, and says whether it suits the GPU.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::install::{self, Installed, Installer};
use super::libraries::Library;
use crate::error::{Error, Result};
use crate::events::Observer;
use crate::gpu::{CudaVersion, Gpu};
use crate::machine::{folders, process};
use crate::sandbox;

const OLDEST: CudaVersion = CudaVersion {
    major: 12,
    minor: 0,
};
/// WSL2 tells the loader of this folder, and not the linker.
pub const WSL_DRIVER_FOLDER: &str = "/usr/lib/wsl/lib";
const DRIVER: &str = "libcuda.so.1";

#[derive(Clone, Debug)]
pub struct Toolkit {
    pub nvcc: PathBuf,
    pub root: PathBuf,
    pub libraries: PathBuf,
    pub version: CudaVersion,
    /// With the build number, as in 13.0.88.
    pub release: String,
    /// The runner installed it, and may add to it.
    pub is_pinned: bool,
    architectures: Vec<u32>,
}

/// What a tool prints for one option.
pub fn ask(tool: &Path, option: &str) -> Result<String, String> {
    let mut command = Command::new(tool);
    command.arg(option);
    match process::run(command, Duration::from_secs(60)) {
        Ok(finished) if finished.succeeded() => Ok(finished.log),
        Ok(finished) => Err(finished.log.trim().to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

impl Toolkit {
    /// The machine's own toolkit, or one installed earlier. `None` if there is neither.
    pub fn find() -> Result<Option<Self>> {
        if let Some(nvcc) = Self::own_nvcc()? {
            return Self::at(&nvcc).map(Some);
        }
        match install::installed()? {
            Installed::Nothing => Ok(None),
            Installed::Damaged(file) => Err(Error::machine(
                format!("{} is damaged", file.display()),
                "`runner doctor --install` installs the CUDA toolkit again, and so does the next CUDA build",
            )),
            Installed::Whole(nvcc) => Self::pinned(&nvcc).map(Some),
        }
    }

    /// The machine's own toolkit, or else the pinned one, which `installer` installs if need be.
    pub fn ensure(installer: Installer) -> Result<Self> {
        Self::find_or_install(installer.offline, installer.observer)
    }

    // TRANSITIONAL: use `ensure`.
    pub fn find_or_install(offline: bool, observer: Observer) -> Result<Self> {
        match Self::own_nvcc()? {
            Some(nvcc) => Self::at(&nvcc),
            None => Self::pinned(&Installer { offline, observer }.toolkit()?),
        }
    }

    fn pinned(nvcc: &Path) -> Result<Self> {
        Ok(Self {
            is_pinned: true,
            ..Self::at(nvcc)?
        })
    }

    fn own_nvcc() -> Result<Option<PathBuf>> {
        let homes = ["CUDA_HOME", "CUDA_PATH"]
            .into_iter()
            .filter_map(env::var_os)
            .map(|home| Path::new(&home).join("bin"));
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = homes
            .chain(env::split_paths(&path))
            .chain(["/usr/local/cuda/bin".into()]);
        let mut candidates = folders
            .filter(|folder| folder.is_absolute())
            .map(|folder| folder.join("nvcc"));
        match env::var_os("RUNNER_TOOLKIT").unwrap_or_default() {
            choice if choice.is_empty() => Ok(candidates.find(|nvcc| nvcc.is_file())),
            choice if choice == "pinned" => Ok(None),
            other => {
                let message = format!("RUNNER_TOOLKIT is `{}`", other.display());
                Err(Error::caller(
                    message,
                    "set it to `pinned`, or name a toolkit with CUDA_HOME",
                ))
            }
        }
    }

    /// compute-sanitizer, from the toolkit or from PATH. NVIDIA's wheels have none that works.
    pub fn sanitizer() -> Result<PathBuf> {
        let help = "install NVIDIA's whole CUDA toolkit; or use `--device emulator`, which makes the same checks";
        Self::tool("compute-sanitizer", help)
    }

    pub fn profiler() -> Result<PathBuf> {
        Self::tool(
            "ncu",
            "install Nsight Compute, which is part of NVIDIA's whole CUDA toolkit, or leave out `--profile`",
        )
    }

    fn tool(name: &str, help: &str) -> Result<PathBuf> {
        let folders = Self::find()?
            .map(|toolkit| toolkit.root.join("bin"))
            .into_iter()
            .chain(sandbox::listed_in("PATH"));
        let found = folders
            .map(|folder| folder.join(name))
            .find(|path| path.is_file());
        found.ok_or_else(|| Error::machine(format!("there is no {name}"), help))
    }

    fn at(nvcc: &Path) -> Result<Self> {
        let unusable = |reason: String| {
            Error::machine(
                format!("cannot use {}: {reason}", nvcc.display()),
                format!(
                    "set CUDA_HOME to a whole toolkit, {OLDEST} or later; or RUNNER_TOOLKIT=pinned installs one"
                ),
            )
        };
        // nvcc finds its parts from the path that it was called by.
        let nvcc = nvcc
            .canonicalize()
            .map_err(|error| unusable(error.to_string()))?;
        let banner = ask(&nvcc, "--version").map_err(unusable)?;
        let release = banner
            .split(", V")
            .nth(1)
            .and_then(|rest| rest.split_whitespace().next())
            .unwrap_or_default();
        let version = match release
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect::<Vec<_>>()[..]
        {
            [major, minor, ..] => CudaVersion { major, minor },
            _ => return Err(unusable("it does not say which release it is".into())),
        };
        if version < OLDEST {
            return Err(unusable(format!("it is CUDA {version}")));
        }
        let codes = ask(&nvcc, "--list-gpu-code").map_err(unusable)?;
        let architectures = codes
            .split_whitespace()
            .filter_map(|code| code.strip_prefix("sm_")?.parse().ok())
            .collect();
        let root = nvcc.ancestors().nth(2).unwrap_or(&nvcc).to_owned();
        // NVIDIA's installers, its wheels, conda and Debian each have their own layout.
        let runtime = ["lib64", "lib", "targets/*/lib", "lib/*-linux-gnu"]
            .iter()
            .find_map(|folder| first_match(&root, &format!("{folder}/libcudart_static.a")));
        let libraries = runtime
            .and_then(|runtime| Some(runtime.parent()?.to_owned()))
            .ok_or_else(|| unusable("its libcudart_static.a is missing".into()))?;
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

    /// Not every toolkit has the unversioned name that a plain `-l` looks for.
    pub(super) fn link_argument(&self, library: &Library) -> Result<String> {
        match first_match(&self.libraries, &format!("lib{}.so*", library.name)) {
            Some(file) => Ok(format!("-l:{}", folders::name_of(&file))),
            None => Err(self.lacks(library.title)),
        }
    }

    pub(super) fn lacks(&self, part: &str) -> Error {
        let mut help = "set CUDA_HOME to a toolkit that has it".to_owned();
        if !self.is_pinned {
            help += "; or RUNNER_TOOLKIT=pinned installs one with cuBLAS, cuFFT, cuRAND, cuSOLVER and cuSPARSE";
        }
        Error::machine(
            format!("the toolkit in {} has no {part}", self.root.display()),
            help,
        )
    }

    /// The linker argument for the driver API: the toolkit's stub, which has the driver's name inside, or the driver
    /// itself. The linker does not search LD_LIBRARY_PATH, where containers and clusters often have the driver.
    pub fn driver_library(&self) -> String {
        let stub = self.libraries.join("stubs/libcuda.so");
        let drivers = sandbox::listed_in("LD_LIBRARY_PATH")
            .into_iter()
            .map(|folder| folder.join(DRIVER));
        match [stub]
            .into_iter()
            .chain(drivers)
            .find(|file| file.is_file())
        {
            Some(file) => format!("-Xlinker={}", file.display()),
            None => format!("-l:{DRIVER}"),
        }
    }

    /// Within one major version, a driver runs the machine code of any toolkit.
    pub fn require_fit(&self, gpu: &Gpu) -> Result<()> {
        let (version, driver) = (self.version, gpu.driver);
        if driver.major < version.major {
            let update = match version.major {
                12 => "update the driver to 525 or later".into(),
                13 => "update the driver to 580 or later".into(),
                major => format!("update to a driver for CUDA {major}"),
            };
            let help = if driver < OLDEST {
                format!(
                    "{update}; the oldest toolkit that the runner can use, CUDA {OLDEST}, needs 525"
                )
            } else {
                format!("install CUDA Toolkit {driver} and set CUDA_HOME to it, or {update}")
            };
            return Err(Error::machine(
                format!(
                    "the NVIDIA driver supports CUDA up to {driver}, and the toolkit is CUDA {version}"
                ),
                help,
            ));
        }
        if self.architectures.contains(&gpu.architecture) {
            return Ok(());
        }
        let fitting = if self
            .architectures
            .iter()
            .all(|&known| known > gpu.architecture)
        {
            "12.9".into()
        } else {
            driver.to_string()
        };
        Err(Error::machine(
            format!(
                "CUDA {version} cannot build for the {} (sm_{})",
                gpu.name, gpu.architecture
            ),
            format!("install CUDA Toolkit {fitting} and set CUDA_HOME to it"),
        ))
    }
}

fn first_match(folder: &Path, pattern: &str) -> Option<PathBuf> {
    folders::matching(folder, pattern).next()
}
