//! Builds the libraries that tell what a submission does on a GPU, and finds the CUPTI that they
//! need.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::compile::{Compiler, build_own_library};
use super::confinement::Confinement;
use super::glue::TranslationUnit;
use super::text_file::TextFile;
use super::toolchain::Toolchain;
use super::toolkit::libraries;
use super::tools::Tools;
use crate::error::{Error, Result};
use crate::machine::folders;

/// What a [`Watcher`] reports.
#[derive(Clone, Copy)]
pub enum WatcherKind {
    /// What is launched, and which CUDA calls fail.
    Launches,
    /// When the GPU is busy, and with what.
    Time,
}

/// A library that a worker loads to have CUPTI report on its submission.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Watcher {
    /// The runner's own library, in the cache.
    pub library: PathBuf,
    /// NVIDIA's CUPTI library, to which the runner's subscribes.
    pub cupti: PathBuf,
}

impl Watcher {
    /// What a user can do about a CUPTI that is missing or does not work.
    pub const REMEDY: &str = "install CUPTI, which is part of a whole CUDA toolkit; or \
                              RUNNER_TOOLKIT=pinned installs one that has it";

    /// Builds the watcher for submissions of `toolchain`, or takes it from the cache.
    pub fn prepare(
        kind: WatcherKind,
        toolchain: &dyn Toolchain,
        tools: &Tools,
        confinement: Confinement,
    ) -> Result<Self> {
        let package_folders = toolchain.package_folders(tools)?;
        let compiler = Compiler::gxx(tools.host_version()?, &kind.flags(), confinement);

        let cupti = find_cupti(&package_folders, tools)?
            .ok_or_else(|| Error::machine("there is no libcupti", Self::REMEDY))?;
        tracing::debug!("using the CUPTI at {}", cupti.display());

        let library = build_own_library(&kind.unit(), &[], &compiler)?;
        Ok(Self { library, cupti })
    }
}

impl WatcherKind {
    fn unit(self) -> TranslationUnit {
        let name = "runner_watcher.cpp";
        match self {
            Self::Launches => TranslationUnit {
                source: TextFile::new(name, include_str!("../../glue/watcher.cpp")),
                headers: vec![
                    TextFile::new("redirects.h", include_str!("../../glue/redirects.h")),
                    TextFile::new("withholding.h", include_str!("../../glue/withholding.h")),
                ],
            },
            Self::Time => TranslationUnit::alone(name, include_str!("../../glue/tracer.cpp")),
        }
    }

    fn flags(self) -> Vec<String> {
        match self {
            // The first submission waits for this build, and this watcher is in no timed call.
            Self::Launches => vec!["-O0".into()],
            Self::Time => Vec::new(),
        }
    }
}

/// A CUPTI that comes with a language's packages is preferred, since they may load it themselves.
fn find_cupti(package_folders: &[PathBuf], tools: &Tools) -> Result<Option<PathBuf>> {
    let in_packages = package_folders
        .iter()
        .find_map(|folder| folders::matching(folder, "nvidia/*/lib/libcupti.so.*").next());
    if in_packages.is_some() {
        return Ok(in_packages);
    }
    let Some(toolkit) = tools.toolkit_if_present() else {
        return Ok(None);
    };
    if toolkit.is_pinned {
        tools.installer().ensure_library(&libraries::CUPTI)?;
    }
    let with_libraries = folders::matching(&toolkit.libraries, "libcupti.so.*");
    let in_extras = folders::matching(&toolkit.root, "extras/CUPTI/lib*/libcupti.so.*");
    Ok(with_libraries.chain(in_extras).next())
}
