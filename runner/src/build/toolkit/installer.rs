//! Installs the pinned toolkit, and adds libraries to it when a build first needs them.
//!
//! An install counts once its inventory is written, which is its last step. So an interrupted one
//! is never used.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::inventory;
use super::libraries::{self, CudaLibrary};
use super::pinned::{self, PINNED_TOOLKIT_VERSION, PinnedState};
use super::pip::{self, Download};
use super::wheels::{OLDEST_NVRTC, Wheel};
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::lock::Lock;

const TOOLKIT_TITLE: &str = "the CUDA toolkit";

/// Installs the pinned toolkit and its libraries into the user's cache.
#[derive(Clone, Copy)]
pub struct Installer<'a> {
    /// Whether the user has forbidden downloads, so that whatever is missing gives an error.
    pub offline: bool,
    /// What is told of an install's progress.
    pub observer: Observer<'a>,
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
                bytes: pinned::SIZE.bytes(),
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
        self.ensure_wheels(library.title, library.wheels)
    }

    /// Adds to the pinned toolkit the libraries that have these `headers`. This is for code whose
    /// compiler cannot be asked what it misses.
    pub(in crate::build) fn ensure_headers(
        &self,
        headers: impl Iterator<Item = String>,
    ) -> Result<()> {
        headers
            .filter_map(|header| libraries::with_header(&header))
            .try_for_each(|library| self.ensure_library(library))
    }

    /// Adds to the pinned toolkit the libraries that most courses need.
    pub(super) fn ensure_usual_libraries(&self) -> Result<()> {
        libraries::usual().try_for_each(|library| self.ensure_library(library))
    }

    /// Adds an NVRTC for a driver that is older than the pinned toolkit, unless it is there.
    /// Returns the folder of its libraries.
    pub(in crate::build) fn ensure_oldest_nvrtc(&self) -> Result<PathBuf> {
        self.ensure_wheels("NVRTC 13.0", &[OLDEST_NVRTC])?;
        let folder = pinned::folder()?.join(OLDEST_NVRTC.subfolder);
        Ok(folder.join(pinned::LIBRARY_FOLDER))
    }

    fn install_toolkit(&self, target: &Path) -> Result<()> {
        let download = Download {
            title: TOOLKIT_TITLE,
            arguments: vec![pinned::requirement()],
            bytes: pinned::SIZE.bytes(),
        };
        let unpacked = download.run(self.observer)?;
        if !unpacked.folder.join(pinned::NVCC).is_file() {
            return Err(download.failure("its wheels hold no nvcc"));
        }
        pip::remove_folder(target)?;
        fs::rename(&unpacked.folder, target).or_cannot_write(target)?;
        inventory::write(&target.join(pinned::INVENTORY), unpacked.names)
    }

    /// Adds those of `wheels` that the toolkit lacks. Messages call them `title`.
    fn ensure_wheels(&self, title: &'static str, wheels: &[Wheel]) -> Result<()> {
        // Without these, a whole class would wait for the same connection to time out, one by one.
        static FAILURES: Mutex<BTreeMap<&str, Error>> = Mutex::new(BTreeMap::new());

        if pinned::missing_wheels(wheels)?.is_empty() {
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
        let installed = self.install_wheels(title, wheels);
        if let Err(failure) = &installed {
            failures.insert(title, failure.clone());
        }
        installed
    }

    fn install_wheels(&self, title: &str, wheels: &[Wheel]) -> Result<()> {
        // Another runner may have installed them while this one waited for the lock.
        let _lock = self.lock()?;
        let missing = pinned::missing_wheels(wheels)?;
        if missing.is_empty() {
            return Ok(());
        }

        let target = pinned::folder()?;
        (self.observer)(Event::InstallingLibrary {
            title,
            bytes: missing.iter().map(|wheel| wheel.size.bytes()).sum(),
            into: &target,
        });
        for wheel in missing {
            self.install_wheel(title, wheel, &target)?;
        }
        (self.observer)(Event::Installed(title));
        Ok(())
    }

    fn install_wheel(&self, title: &str, wheel: &Wheel, target: &Path) -> Result<()> {
        let download = Download {
            title,
            arguments: vec!["--no-deps".into(), wheel.requirement.into()],
            bytes: wheel.size.bytes(),
        };
        let unpacked = download.run(self.observer)?;
        let mut installed_names = Vec::new();
        for name in &unpacked.names {
            let installed_name = Path::new(wheel.subfolder).join(name);
            move_file(&unpacked.folder.join(name), &target.join(&installed_name))?;
            installed_names.push(installed_name);
        }
        // Without that file, each build would download the wheel again.
        let own_file = wheel.own_file();
        if !installed_names.contains(&own_file) {
            return Err(download.failure(&format!("its wheel has no {}", own_file.display())));
        }
        inventory::write(&target.join(wheel.inventory_name()), installed_names)
    }

    fn lock(&self) -> Result<Lock> {
        let folder = pinned::toolkits_folder()?;
        fs::create_dir_all(&folder).or_cannot_write(&folder)?;
        let reason = "another runner is installing the CUDA toolkit";
        Lock::at(&folder.join("install.lock"), reason, self.observer)
    }
}

fn move_file(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder).or_cannot_write(folder)?;
    fs::rename(from, to).or_cannot_write(to)
}
