//! Installs the pinned toolkit, and adds libraries to it when a build first needs them.
//!
//! An install counts once its inventory is written, which is its last step. So an interrupted one
//! is never used.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::libraries::CudaLibrary;
use super::pinned::{self, PINNED_TOOLKIT_VERSION, PinnedState};
use super::{inventory, pip};
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::lock::Lock;

const TOOLKIT_TITLE: &str = "the CUDA toolkit";

/// Every driver for CUDA 13 can compile the PTX that this NVRTC makes.
const OLDEST_NVRTC: ToolkitAddition = ToolkitAddition {
    title: "NVRTC 13.0",
    wheels: &["nvidia-cuda-nvrtc==13.0.88"],
    // Its files have the names of the toolkit's own.
    subfolder: "oldest-nvrtc",
};

/// Installs the pinned toolkit and its libraries into the user's cache.
#[derive(Clone, Copy)]
pub struct Installer<'a> {
    /// Whether the user has forbidden downloads, so that whatever is missing gives an error.
    pub offline: bool,
    /// What is told of an install's progress.
    pub observer: Observer<'a>,
}

/// Wheels that are added to the installed toolkit together.
struct ToolkitAddition {
    /// What messages call the addition.
    title: &'static str,
    /// pip's requirements, each after those that it needs.
    wheels: &'static [&'static str],
    /// Where in the toolkit's folder the wheels are unpacked.
    subfolder: &'static str,
}

impl Installer<'_> {
    /// Installs or repairs the pinned toolkit if need be, and returns its nvcc.
    pub(super) fn ensure_toolkit(&self) -> Result<PathBuf> {
        if let PinnedState::Intact { nvcc } = pinned::state()? {
            return Ok(nvcc);
        }

        // Another runner may have installed it while this one waited for the lock.
        let _lock = self.lock()?;
        let target = pinned::folder()?;
        match pinned::state()? {
            PinnedState::Intact { nvcc } => return Ok(nvcc),
            PinnedState::Absent if self.offline => {
                return Err(Error::machine(
                    "no nvcc was found, and --offline forbids installing one",
                    "put a CUDA toolkit's nvcc on PATH, or run once without --offline",
                ));
            }
            PinnedState::Damaged { file } if self.offline => {
                return Err(Error::machine(
                    format!(
                        "{} is damaged, and --offline forbids installing {TOOLKIT_TITLE} again",
                        file.display()
                    ),
                    "run once without --offline",
                ));
            }
            PinnedState::Absent => (self.observer)(Event::InstallingToolkit {
                version: PINNED_TOOLKIT_VERSION,
                into: &target,
            }),
            PinnedState::Damaged { file } => {
                (self.observer)(Event::RepairingToolkit { damaged: &file });
            }
        }

        self.install_toolkit(&target)?;
        (self.observer)(Event::Installed(TOOLKIT_TITLE));
        Ok(target.join(pinned::NVCC))
    }

    /// Adds a library to the pinned toolkit, unless it is there.
    pub(in crate::build) fn ensure_library(&self, library: &CudaLibrary) -> Result<()> {
        self.ensure_addition(&ToolkitAddition {
            title: library.title,
            wheels: library.wheels,
            subfolder: "",
        })
    }

    /// Adds an NVRTC for a driver that is older than the pinned toolkit, unless it is there.
    /// Returns the folder of its libraries.
    pub(in crate::build) fn ensure_oldest_nvrtc(&self) -> Result<PathBuf> {
        self.ensure_addition(&OLDEST_NVRTC)?;
        let folder = pinned::folder()?.join(OLDEST_NVRTC.subfolder);
        Ok(folder.join(pinned::LIBRARY_FOLDER))
    }

    fn install_toolkit(&self, target: &Path) -> Result<()> {
        let requirement = pinned::requirement();
        let unpacked = pip::download(TOOLKIT_TITLE, &[&requirement], self.observer)?;
        if !unpacked.folder.join(pinned::NVCC).is_file() {
            return Err(pip::failure(TOOLKIT_TITLE, "its wheels hold no nvcc"));
        }
        pip::remove_folder(target)?;
        fs::rename(&unpacked.folder, target).or_cannot_write(target)?;
        inventory::write(&pinned::inventory_path(&requirement)?, unpacked.names)
    }

    fn ensure_addition(&self, addition: &ToolkitAddition) -> Result<()> {
        // Without these, a whole class would wait for the same connection to time out, one by one.
        static FAILURES: Mutex<BTreeMap<&str, Error>> = Mutex::new(BTreeMap::new());

        let title = addition.title;
        if addition.missing_wheels()?.is_empty() {
            return Ok(());
        }
        if self.offline {
            return Err(Error::machine(
                format!("it needs {title}, and --offline forbids installing that"),
                "run once without --offline, or set CUDA_HOME to a toolkit that has it",
            ));
        }

        let mut failures = FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = failures.get(title) {
            tracing::debug!("not trying again to install {title}, which failed in this run");
            return Err(failure.clone());
        }
        let installed = self.install_addition(addition);
        if let Err(failure) = &installed {
            failures.insert(title, failure.clone());
        }
        installed
    }

    fn install_addition(&self, addition: &ToolkitAddition) -> Result<()> {
        // Another runner may have installed them while this one waited for the lock.
        let _lock = self.lock()?;
        let wheels = addition.missing_wheels()?;
        if wheels.is_empty() {
            return Ok(());
        }

        let title = addition.title;
        let target = pinned::folder()?;
        (self.observer)(Event::InstallingLibrary {
            title,
            into: &target,
        });
        for wheel in wheels {
            let unpacked = pip::download(title, &["--no-deps", wheel], self.observer)?;
            let mut installed_names = Vec::new();
            for name in &unpacked.names {
                let installed_name = Path::new(addition.subfolder).join(name);
                move_file(&unpacked.folder.join(name), &target.join(&installed_name))?;
                installed_names.push(installed_name);
            }
            inventory::write(&pinned::inventory_path(wheel)?, installed_names)?;
        }
        (self.observer)(Event::Installed(title));
        Ok(())
    }

    fn lock(&self) -> Result<Lock> {
        let folder = pinned::toolkits_folder()?;
        fs::create_dir_all(&folder).or_cannot_write(&folder)?;
        let reason = "another runner is installing the CUDA toolkit";
        Lock::at(&folder.join("install.lock"), reason, self.observer)
    }
}

impl ToolkitAddition {
    fn missing_wheels(&self) -> Result<Vec<&'static str>> {
        let mut missing = Vec::new();
        for &wheel in self.wheels {
            if !pinned::inventory_path(wheel)?.exists() {
                missing.push(wheel);
            }
        }
        Ok(missing)
    }
}

fn move_file(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder).or_cannot_write(folder)?;
    fs::rename(from, to).or_cannot_write(to)
}
