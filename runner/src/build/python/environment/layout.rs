//! Where the environments lie in the cache, and what each holds.
//!
//! A part counts as installed once its marker is written, which is the last step of its install.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::pins::{self, PARTS, PYTHON_VERSION, Part};
use super::plan::{Package, TorchBuild};
use crate::error::{IoContext, Result};
use crate::machine::{cache_folder, folders};

/// The folder, inside an environment, that has a marker for each installed part.
const MARKERS: &str = "installed";

/// One environment's folder, which need not exist yet.
pub struct Environment {
    /// Python's prefix.
    pub folder: PathBuf,
    /// The build of PyTorch that belongs in it.
    pub(super) torch: TorchBuild,
}

/// The folder that holds each environment that a runner has installed.
pub(super) fn environments_folder() -> Result<PathBuf> {
    Ok(folders::cache()?.join(cache_folder::PYTHONS))
}

fn folder_name(torch: TorchBuild) -> String {
    match torch {
        TorchBuild::Cpu => pins::hash(),
        TorchBuild::Cuda => format!("{}-cuda", pins::hash()),
    }
}

impl Environment {
    /// The environment for `torch` in the user's cache.
    pub(super) fn of(torch: TorchBuild) -> Result<Self> {
        let folder = environments_folder()?.join(folder_name(torch));
        Ok(Self { folder, torch })
    }

    /// The environment in `folder`, if that has the name of one with this release's pins.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let name = folders::name_of(folder);
        let builds = [TorchBuild::Cpu, TorchBuild::Cuda];
        let torch = builds
            .into_iter()
            .find(|&torch| name == folder_name(torch))?;
        let folder = folder.to_owned();
        Some(Self { folder, torch })
    }

    pub(super) fn interpreter(&self) -> PathBuf {
        self.folder.join("bin/python3")
    }

    /// The folder of the standard library, which has `site-packages` in it.
    pub(super) fn modules(&self) -> PathBuf {
        self.folder.join(format!("lib/python{PYTHON_VERSION}"))
    }

    /// The parts whose install has ended. Without its interpreter, an environment has none.
    pub(super) fn installed_parts(&self) -> Result<Vec<&'static Part>> {
        let mut parts = Vec::new();
        if !exists(&self.interpreter())? {
            return Ok(parts);
        }
        for part in PARTS {
            if exists(&self.marker(part))? {
                parts.push(part);
            }
        }
        Ok(parts)
    }

    /// The names of the packages that are installed, as their makers write them.
    pub fn package_titles(&self) -> Result<Vec<&'static str>> {
        let installed = self.installed_parts()?;
        let mut titles = Vec::new();
        for package in Package::ALL {
            let parts = package.parts(self.torch);
            if !parts.iter().all(|part| installed.contains(part)) {
                continue;
            }
            titles.push(match (package, self.torch) {
                (Package::Torch, TorchBuild::Cuda) => "PyTorch for CUDA",
                _ => package.title(),
            });
        }
        Ok(titles)
    }

    /// Records that `part` is installed.
    pub(super) fn mark_installed(&self, part: &Part) -> Result<()> {
        // After a power cut, the marker must not be there without the files.
        let folder = File::open(&self.folder).or_cannot_read(&self.folder)?;
        rustix::fs::syncfs(&folder)
            .map_err(std::io::Error::from)
            .or_cannot_write(&self.folder)?;
        let pins = part.requirements.join("\n") + "\n";
        folders::write_atomically(&self.marker(part), pins.as_bytes())
    }

    /// Makes the environment count as empty, so that half of it is never used if its removal is
    /// interrupted.
    pub fn mark_absent(&self) -> Result<()> {
        folders::remove_if_there(&self.interpreter())
    }

    fn marker(&self, part: &Part) -> PathBuf {
        self.folder.join(MARKERS).join(part.name)
    }
}

fn exists(path: &Path) -> Result<bool> {
    path.try_exists().or_cannot_read(path)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::python::environment::pins::{CUPY, NVRTC, PYTHON};

    #[test]
    fn a_package_counts_once_all_its_parts_are_marked() {
        let cache = tempfile::tempdir().unwrap();
        let folder = cache.path().join(folder_name(TorchBuild::Cpu));
        let environment = Environment::in_folder(&folder).unwrap();
        folders::write_atomically(&environment.interpreter(), b"").unwrap();
        assert!(environment.package_titles().unwrap().is_empty());

        environment.mark_installed(&PYTHON).unwrap();
        environment.mark_installed(&NVRTC).unwrap();
        assert_eq!(environment.package_titles().unwrap(), ["NumPy"]);
        environment.mark_installed(&CUPY).unwrap();
        assert_eq!(environment.package_titles().unwrap(), ["NumPy", "CuPy"]);

        environment.mark_absent().unwrap();
        assert!(environment.installed_parts().unwrap().is_empty());
    }
}
