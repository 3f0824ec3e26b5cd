//! The libraries that tell what a submission does on a GPU, and the CUPTI that they need.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::cache::Cache;
use super::{Compiler, Interpreter, Site, Toolkit, as_files, build_glue, glue_key, require_success};
use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

#[derive(Clone, Copy)]
pub enum Watching {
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
    pub const REMEDY: &str =
        "install CUPTI, which is part of a whole CUDA toolkit; or RUNNER_TOOLKIT=pinned installs one that has it";

    /// `compiler` is g++.
    pub fn build(
        watching: Watching,
        compiler: &Compiler,
        toolkit: Option<&Toolkit>,
        python: Option<&Interpreter>,
    ) -> Result<Self> {
        let in_toolkit = toolkit.into_iter().flat_map(|toolkit| {
            let extras = folders::matching(&toolkit.root, "extras/CUPTI/lib*/libcupti.so.*");
            folders::matching(&toolkit.libraries, "libcupti.so.*").chain(extras)
        });
        let modules = python.into_iter().flat_map(|python| &python.module_folders);
        let in_wheels = modules.flat_map(|folder| folders::matching(folder, "nvidia/*/lib/libcupti.so.*"));
        let cupti = in_wheels.chain(in_toolkit).next().ok_or(Error::machine("there is no libcupti", Self::REMEDY))?;

        let source = match watching {
            Watching::Launches => include_str!("../../glue/watcher.cpp"),
            Watching::Time => include_str!("../../glue/tracer.cpp"),
        };
        let (cache, files) = (Cache::open()?, [("runner_watcher.cpp".to_owned(), source.to_owned())]);
        let key = glue_key(compiler, &files) + "-linked";
        if let Some(library) = cache.get(&key) {
            return Ok(Self { library, cupti });
        }
        let (object, site) = (build_glue(&cache, compiler, &files)?, Site::new(&cache, compiler, as_files(&files))?);
        std::fs::copy(&object, site.path(Site::OBJECT)).or_cannot_read(&object)?;
        require_success(&compiler.link(&site.sources, &[Site::OBJECT.into()], &[], Site::LIBRARY)?)?;
        Ok(Self { library: site.keep(&cache, &key, Site::LIBRARY)?, cupti })
    }
}
