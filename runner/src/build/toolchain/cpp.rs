//! C++ for the CPU, compiled by g++.

use super::interface::{BuildRequest, Sanitizer, Toolchain};
use super::starter;
use crate::backend::Backend;
use crate::build::builder::{Builder, LibraryBuilder};
use crate::build::compile::Compiler;
use crate::build::glue;
use crate::build::text_file::TextFile;
use crate::build::tools::Tools;
use crate::error::Result;
use crate::spec::{EntryPoint, Task};

const TRIAL_SOLUTION: &str = include_str!("../../../glue/trial/trial.cpp");

/// The toolchain for `.cpp` files.
pub struct Cpp;

impl Toolchain for Cpp {
    fn name(&self) -> &'static str {
        "C++"
    }

    fn builder<'a>(&self, tools: &'a Tools, request: BuildRequest) -> Result<Builder<'a>> {
        let compiler = Compiler::gxx(tools.host_version()?, &request.flags, request.confinement);
        Ok(Builder::Library(LibraryBuilder::new(compiler)))
    }

    fn starter_source(&self, task: &Task, entry: &EntryPoint) -> String {
        starter::cpp_source(task, entry)
    }

    fn starter_headers(&self, entry: &EntryPoint) -> Vec<TextFile> {
        vec![glue::task_header(entry)]
    }

    fn trial_solution(&self) -> TextFile {
        TextFile::new("trial.cpp", TRIAL_SOLUTION)
    }

    /// Every backend has the host's processor.
    fn runs_on(&self, _backend: &Backend) -> bool {
        true
    }

    fn sanitizer(&self) -> Sanitizer {
        Sanitizer::Address
    }
}
