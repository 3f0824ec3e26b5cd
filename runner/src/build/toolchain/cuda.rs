//! CUDA C++, compiled by nvcc for a GPU or for the emulator.

use super::interface::{BuildRequest, Sanitizer, Toolchain};
use super::starter;
use crate::backend::{Backend, CudaTarget};
use crate::build::builder::{Builder, LibraryBuilder};
use crate::build::compiler::Compiler;
use crate::build::sources::Sources;
use crate::build::text;
use crate::build::text_file::TextFile;
use crate::build::tools::Tools;
use crate::error::{Error, Result};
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
        let nvcc = |architecture| {
            Compiler::nvcc(
                toolkit,
                tools.installer(),
                host_version,
                architecture,
                &flags,
                request.confinement.clone(),
            )
        };
        let unable_to_run = |error: Error| {
            tracing::debug!("building for sm_{DEFAULT_ARCHITECTURE}, only to compile: {error}");
            LibraryBuilder::new(nvcc(DEFAULT_ARCHITECTURE)).unable_to_run(error)
        };
        let builder = match request.backend.map(Backend::cuda_target) {
            Ok(Some(CudaTarget::Emulator { architecture })) => {
                LibraryBuilder::new(nvcc(architecture).for_emulator())
            }
            Ok(Some(CudaTarget::Gpu(gpu))) => match toolkit.require_fit(gpu) {
                Ok(()) => LibraryBuilder::new(nvcc(gpu.architecture).for_driver(gpu.driver)),
                Err(error) => unable_to_run(error),
            },
            Ok(None) => LibraryBuilder::new(nvcc(DEFAULT_ARCHITECTURE)),
            Err(error) => unable_to_run(error),
        };
        Ok(Builder::Library(builder))
    }

    fn starter_source(&self, task: &Task, entry: &EntryPoint) -> String {
        starter::cpp_source(task, entry)
    }

    fn starter_headers(&self, entry: &EntryPoint) -> Vec<TextFile> {
        vec![starter::cpp_header(entry)]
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
        sources.files.values().any(|saved| {
            let text = text::to_string(saved);
            STREAM_WORDS.iter().any(|word| text.contains(word))
        })
    }
}
