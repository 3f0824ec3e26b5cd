//! Chooses the CUDA toolkit to use, and finds the tools that come with one.

use std::env;
use std::path::{Path, PathBuf};

use super::installation::Toolkit;
use super::installer::Installer;
use super::libraries::CUPTI;
use super::pinned::{self, PinnedState};
use crate::error::{Error, Result};
use crate::machine::folders::first_file_named;
use crate::sandbox;

/// The variables that may name a toolkit's root folder, in the order in which they are tried.
const HOME_VARIABLES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];

/// Where NVIDIA's installers put nvcc.
const USUAL_FOLDER: &str = "/usr/local/cuda/bin";

impl Toolkit {
    /// The machine's own toolkit, or else the pinned one if that has been installed.
    pub fn find() -> Result<Option<Self>> {
        if let Some(nvcc) = machines_own_nvcc()? {
            return Self::inspect(&nvcc).map(Some);
        }
        match pinned::state()? {
            PinnedState::Absent => Ok(None),
            PinnedState::Damaged { file } => Err(Error::machine(
                format!("{} is damaged", file.display()),
                "`runner doctor --install` installs the CUDA toolkit again, and so does the next \
                 CUDA build",
            )),
            PinnedState::Intact { nvcc } => Self::inspect_pinned(&nvcc).map(Some),
        }
    }

    /// The machine's own toolkit, or else the pinned one, which `installer` installs if need be.
    pub fn ensure(installer: Installer) -> Result<Self> {
        match machines_own_nvcc()? {
            Some(nvcc) => Self::inspect(&nvcc),
            None => Self::inspect_pinned(&installer.ensure_toolkit()?),
        }
    }

    /// Does what [`Self::ensure`] does, and adds the libraries that most courses need. That
    /// prepares a machine for work with no connection.
    pub fn ensure_with_libraries(installer: Installer) -> Result<Self> {
        let toolkit = Self::ensure(installer)?;
        if toolkit.is_pinned {
            installer.ensure_usual_libraries()?;
        }
        Ok(toolkit)
    }

    /// Whether the first build for a GPU has still to download CUPTI.
    pub fn awaits_cupti(&self) -> Result<bool> {
        Ok(self.is_pinned && !pinned::has_library(&CUPTI)?)
    }

    /// Finds compute-sanitizer, in the toolkit or on PATH. NVIDIA's wheels have none that works.
    pub fn sanitizer() -> Result<PathBuf> {
        find_tool(
            "compute-sanitizer",
            "install NVIDIA's whole CUDA toolkit; or use `--device emulator`, which makes the same \
             checks",
        )
    }

    /// Finds Nsight Compute's `ncu`, in the toolkit or on PATH.
    pub fn profiler() -> Result<PathBuf> {
        find_tool(
            "ncu",
            "install Nsight Compute, which is part of NVIDIA's whole CUDA toolkit, or leave out \
             `--profile`",
        )
    }

    fn inspect_pinned(nvcc: &Path) -> Result<Self> {
        let mut toolkit = Self::inspect(nvcc)?;
        toolkit.is_pinned = true;
        Ok(toolkit)
    }
}

/// The nvcc that the machine has, unless the user has asked for the pinned toolkit.
fn machines_own_nvcc() -> Result<Option<PathBuf>> {
    let choice = env::var_os("RUNNER_TOOLKIT").unwrap_or_default();
    if choice == "pinned" {
        tracing::debug!("RUNNER_TOOLKIT asks for the pinned CUDA toolkit");
        return Ok(None);
    }
    if !choice.is_empty() {
        return Err(Error::caller(
            format!("RUNNER_TOOLKIT is `{}`", choice.display()),
            "set it to `pinned`, or name a toolkit with CUDA_HOME",
        ));
    }

    for variable in HOME_VARIABLES {
        let Some(home) = env::var_os(variable) else {
            continue;
        };
        let nvcc = Path::new(&home).join("bin/nvcc");
        if nvcc.is_absolute() && nvcc.is_file() {
            return Ok(Some(nvcc));
        }
        tracing::debug!("ignoring {variable}, which is not the absolute path of a toolkit");
    }

    let mut folders = sandbox::listed_in("PATH");
    folders.push(USUAL_FOLDER.into());
    let nvcc = first_file_named("nvcc", &folders);
    if nvcc.is_none() {
        tracing::debug!("this machine has no nvcc of its own, which leaves the pinned toolkit");
    }
    Ok(nvcc)
}

fn find_tool(name: &str, help: &str) -> Result<PathBuf> {
    let mut folders = Vec::new();
    if let Some(toolkit) = Toolkit::find()? {
        folders.push(toolkit.root.join("bin"));
    }
    folders.extend(sandbox::listed_in("PATH"));
    first_file_named(name, &folders)
        .ok_or_else(|| Error::machine(format!("there is no {name}"), help))
}
