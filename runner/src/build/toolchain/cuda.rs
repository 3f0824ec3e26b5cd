//! CUDA C++, compiled by nvcc for a GPU or for the emulator.

use super::interface::{BuildRequest, Sanitizer, Toolchain};
use super::starter;
use crate::backend::{Backend, CudaTarget};
use crate::build::builder::{Builder, LibraryBuilder};
use crate::build::compile::{Compiler, CudaRuntime, CudaSetup};
use crate::build::glue;
use crate::build::sources::{Sources, text};
use crate::build::text_file::TextFile;
use crate::build::toolkit::libraries;
use crate::build::tools::Tools;
use crate::error::Result;
use crate::spec::{EntryPoint, Task};

const TRIAL_SOLUTION: &str = include_str!("../../../glue/trial/trial.cu");

/// The architecture to build for when there is no GPU that the toolkit knows.
const DEFAULT_ARCHITECTURE: u32 = 80;

/// Parts of the names that CUDA and its libraries have for streams.
const STREAM_WORDS: [&str; 4] = ["Stream", "cuda::stream", "_STREAM", "Graph"];

/// The toolchain for `.cu` files.
pub struct Cuda;

impl Toolchain for Cuda {
    fn name(&self) -> &'static str {
        "CUDA"
    }

    fn builder<'a>(&self, tools: &'a Tools, request: BuildRequest) -> Result<Builder<'a>> {
        let host_version = tools.host_version()?;
        let toolkit = tools.toolkit()?;
        let mut flags = request.flags;
        if request.keeps_lines {
            flags.push("-lineinfo".into());
        }
        if request.counts_spills {
            flags.push("-Xptxas=-v".into());
        }

        let without_gpu = CudaSetup {
            toolkit,
            installer: tools.installer(),
            architecture: DEFAULT_ARCHITECTURE,
            runtime: CudaRuntime::Nothing,
        };
        let nvcc = |setup| Compiler::nvcc(setup, host_version, &flags, request.confinement);
        let setup = request
            .backend
            .and_then(|backend| setup_for(backend, without_gpu));
        let builder = match setup {
            Ok(setup) => LibraryBuilder::new(nvcc(setup)),
            Err(error) => {
                tracing::debug!("building for sm_{DEFAULT_ARCHITECTURE}, only to compile: {error}");
                LibraryBuilder::new(nvcc(without_gpu)).unable_to_run(error)
            }
        };
        Ok(Builder::Library(builder))
    }

    fn starter_source(&self, task: &Task, entry: &EntryPoint) -> String {
        starter::cpp_source(task, entry)
    }

    fn starter_headers(&self, entry: &EntryPoint) -> Vec<TextFile> {
        vec![glue::task_header(entry)]
    }

    fn trial_solution(&self) -> TextFile {
        TextFile::new("trial.cu", TRIAL_SOLUTION)
    }

    fn runs_on(&self, backend: &Backend) -> bool {
        backend.cuda_target().is_some()
    }

    fn sanitizer(&self) -> Sanitizer {
        Sanitizer::Compute
    }

    fn may_use_streams(&self, sources: &Sources) -> bool {
        sources.with_staff_files().any(|saved| {
            let text = text::decode_lossy(saved);
            STREAM_WORDS.iter().any(|word| text.contains(word))
        })
    }
}

/// Aims `setup` at the device of `backend`, and fails if its toolkit cannot build for that.
fn setup_for<'a>(backend: &Backend, mut setup: CudaSetup<'a>) -> Result<CudaSetup<'a>> {
    match backend.cuda_target() {
        Some(CudaTarget::Emulator { architecture }) => {
            setup.architecture = architecture;
            setup.runtime = CudaRuntime::Emulator;
        }
        Some(CudaTarget::Gpu(gpu)) => {
            setup.toolkit.require_fit(gpu)?;
            // A download that fails must stop the check, which would see less with no watcher.
            if setup.toolkit.is_pinned {
                setup.installer.ensure_library(&libraries::CUPTI)?;
            }
            setup.architecture = gpu.architecture;
            setup.runtime = CudaRuntime::Gpu { driver: gpu.driver };
        }
        None => {}
    }
    Ok(setup)
}
