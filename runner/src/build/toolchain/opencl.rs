//! C++ that runs its kernels through OpenCL, compiled by g++ and linked with the OpenCL loader.

use super::cpp::Cpp;
use super::interface::{BuildRequest, Sanitizer, Toolchain};
use crate::backend::Backend;
use crate::build::builder::{Builder, LibraryBuilder};
use crate::build::compile::Compiler;
use crate::build::opencl::{self, OpenClLibraries};
use crate::build::sources::Sources;
use crate::build::text_file::TextFile;
use crate::build::tools::Tools;
use crate::error::Result;
use crate::spec::{EntryPoint, Rule, Task};

const TRIAL_SOLUTION: &str = include_str!("../../../glue/trial/trial_opencl.cpp");

/// What the starter has before its function.
const STARTER_INCLUDES: &str = "\n#define CL_TARGET_OPENCL_VERSION 120\n#include <CL/cl.h>\n\n";

/// Lets a source link where there is no loader, so that its own errors are still found.
const LINK_WITHOUT_LOADER: &str = "-Wl,--warn-unresolved-symbols";

/// The toolchain for the `.cpp` files of a task that requires OpenCL.
pub struct OpenCl;

impl Toolchain for OpenCl {
    fn name(&self) -> &'static str {
        "OpenCL"
    }

    fn builder<'a>(&self, tools: &'a Tools, request: BuildRequest) -> Result<Builder<'a>> {
        let version = tools.host_version()?;
        let libraries =
            OpenClLibraries::prepare(tools, &request.flags, request.confinement.clone());

        // These come before the course's flags, where `-lOpenCL` would displace the shim.
        let mut flags = match &libraries {
            Ok(libraries) => libraries.link_flags(),
            Err(_) => vec![LINK_WITHOUT_LOADER.into()],
        };
        flags.extend(opencl::header_flags(tools)?);
        flags.extend(request.flags);
        let builder = LibraryBuilder::new(Compiler::gxx(version, &flags, request.confinement));

        let driver = request.backend.and_then(Backend::opencl_driver);
        Ok(Builder::Library(match libraries.and(driver) {
            Ok(_) => builder,
            Err(error) => builder.unable_to_run(error),
        }))
    }

    fn starter_source(&self, task: &Task, entry: &EntryPoint) -> String {
        let source = Cpp.starter_source(task, entry);
        source.replacen("\n\n", &format!("\n{STARTER_INCLUDES}"), 1)
    }

    fn starter_headers(&self, entry: &EntryPoint) -> Vec<TextFile> {
        Cpp.starter_headers(entry)
    }

    fn trial_solution(&self) -> TextFile {
        TextFile::new("trial_opencl.cpp", TRIAL_SOLUTION)
    }

    fn runs_on(&self, backend: &Backend) -> bool {
        backend.opencl_driver().is_ok()
    }

    /// compute-sanitizer does not know OpenCL. Kernels are checked on Oclgrind.
    fn sanitizer(&self) -> Sanitizer {
        Sanitizer::Address
    }

    /// No kernel of OpenCL's may wait for another, so one hardware queue serves all of its queues.
    fn may_use_streams(&self, _sources: &Sources) -> bool {
        false
    }

    /// The shim counts each launch.
    fn rule_needs_watcher(&self, _rule: Rule) -> bool {
        false
    }
}
