//! The libraries that tell what a submission does on a GPU, and the CUPTI that they need.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::{Compiler, Interpreter, Site, Toolkit, glue_key, require_success};
use crate::error::{Error, Result};
use crate::machine::folders;

#[derive(Clone, Copy)]
pub enum WatcherKind {
    /// What is launched, and which CUDA calls fail.
    Launches,
    /// When the GPU is busy, and with what.
    Time,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Watcher {
    pub library: PathBuf,
    pub cupti: PathBuf,
}

impl Watcher {
    pub const REMEDY: &str = "install CUPTI, which is part of a whole CUDA toolkit; or RUNNER_TOOLKIT=pinned installs one that has it";

    /// Builds the watcher for submissions of `toolchain`, or takes it from the cache.
    pub fn prepare(
        kind: WatcherKind,
        toolchain: &dyn super::Toolchain,
        tools: &super::Tools,
        confinement: super::Confinement,
    ) -> Result<Self> {
        let package_folders = toolchain.package_folders(tools)?;
        let flags = match kind {
            WatcherKind::Launches => vec!["-O0".into()],
            WatcherKind::Time => Vec::new(),
        };
        let compiler = Compiler::gxx(tools.host_version()?, &flags, confinement);
        Self::build_with(
            kind,
            &compiler,
            tools.toolkit_if_present().as_ref(),
            &package_folders,
        )
    }

    // TRANSITIONAL: use `Watcher::prepare`.
    pub fn build(
        watching: WatcherKind,
        compiler: &Compiler,
        toolkit: Option<&Toolkit>,
        python: Option<&Interpreter>,
    ) -> Result<Self> {
        Self::build_with(
            watching,
            compiler,
            toolkit,
            python.map_or(&[], |python| &python.module_folders),
        )
    }

    fn build_with(
        watching: WatcherKind,
        compiler: &Compiler,
        toolkit: Option<&Toolkit>,
        package_folders: &[PathBuf],
    ) -> Result<Self> {
        let in_toolkit = toolkit.into_iter().flat_map(|toolkit| {
            let extras = folders::matching(&toolkit.root, "extras/CUPTI/lib*/libcupti.so.*");
            folders::matching(&toolkit.libraries, "libcupti.so.*").chain(extras)
        });
        let modules = package_folders.iter();
        let in_wheels =
            modules.flat_map(|folder| folders::matching(folder, "nvidia/*/lib/libcupti.so.*"));
        let cupti = in_wheels
            .chain(in_toolkit)
            .next()
            .ok_or(Error::machine("there is no libcupti", Self::REMEDY))?;

        let source = match watching {
            WatcherKind::Launches => include_str!("../../glue/watcher.cpp"),
            WatcherKind::Time => include_str!("../../glue/tracer.cpp"),
        };
        let (cache, files) = (
            Cache::open()?,
            [("runner_watcher.cpp".to_owned(), source.to_owned())],
        );
        let key = glue_key(compiler, &files) + "-linked";
        if let Some(library) = cache.get(&key) {
            return Ok(Self {
                library: library.path,
                cupti,
            });
        }
        let site = Site::new(&cache, compiler, &files)?;
        require_success(&site.compile(&files[0].0)?, compiler)?;
        require_success(&site.link(&[], &[])?, compiler)?;
        Ok(Self {
            library: site
                .keep(&key, Site::LIBRARY, Vec::new(), String::new())?
                .path,
            cupti,
        })
    }
}
