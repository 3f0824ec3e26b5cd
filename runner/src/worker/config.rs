//! What a worker runs, and the command that starts it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::WORKER_COMMAND;
use crate::backend::Backend;
use crate::build::{Built, Script, Watcher};
use crate::emulator::Settings;
use crate::error::Result;
use crate::machine::process::{self, Job};
use crate::sandbox::Sandbox;

#[derive(Clone)]
pub enum Code {
    Library {
        /// `None` while the compiler runs.
        built: Option<Built>,
        /// Where the libraries that it links are.
        library_folder: Option<PathBuf>,
    },
    Script(Arc<Script>),
}

/// A program that starts the worker, with its arguments and its variables.
pub type Tool = Arc<dyn Fn() -> Command + Send + Sync>;

/// What looks on. Any of it slows a call, so no timed call has any.
#[derive(Clone, Default)]
pub enum Instrumentation {
    #[default]
    None,
    Watcher(Watcher),
    ComputeSanitizer(Tool),
    /// With what the part of it that runs in the worker must read.
    NsightCompute {
        tool: Tool,
        readable: Vec<PathBuf>,
    },
    /// AddressSanitizer's library.
    AddressSanitizer(PathBuf),
}

#[derive(Clone)]
pub struct WorkerConfig {
    pub code: Code,
    /// It can read what built the code.
    pub sandbox: Sandbox,
    pub scrutiny: Instrumentation,
    /// The device memory that its arrays take, if it uses the GPU.
    pub gpu_bytes: Option<usize>,
    /// `None` on a real one.
    pub emulator: Option<Settings>,
    /// Added to its environment.
    pub variables: Vec<(&'static str, &'static str)>,
    pub threads: usize,
    pub call_limit: Duration,
    /// Added for an import, and for a call that may compile.
    pub compile_limit: Duration,
}

impl Code {
    pub fn script(&self) -> Option<&Script> {
        if let Self::Script(script) = self {
            Some(script)
        } else {
            None
        }
    }

    pub fn built(&self) -> Option<&Built> {
        if let Self::Library { built, .. } = self {
            built.as_ref()
        } else {
            None
        }
    }
}

/// What a worker may use.
#[derive(Clone, Copy, Debug)]
pub struct WorkerLimits {
    /// The threads that OpenMP starts.
    pub threads: usize,
    /// The longest that one call may take.
    pub call: Duration,
    /// Added to `call` for an import, and for a call that may compile.
    pub compile: Duration,
    /// The bytes of the largest call's arrays, with their guard zones.
    pub array_bytes: usize,
}

// TRANSITIONAL: the backend becomes a field once nothing builds a config from its fields.
static GPU: std::sync::OnceLock<crate::gpu::Gpu> = std::sync::OnceLock::new();

impl WorkerConfig {
    /// A config with no instrumentation and no further variables.
    pub fn new(code: Code, sandbox: Sandbox, backend: Backend, limits: WorkerLimits) -> Self {
        if let Some(gpu) = backend.gpu() {
            GPU.get_or_init(|| gpu.clone());
        }
        Self {
            code,
            sandbox,
            scrutiny: Instrumentation::None,
            gpu_bytes: backend.cuda_target().map(|_| limits.array_bytes),
            emulator: backend.emulator_settings(),
            variables: Vec::new(),
            threads: limits.threads,
            call_limit: limits.call,
            compile_limit: limits.compile,
        }
    }

    /// What runs the worker's code.
    pub fn backend(&self) -> &Backend {
        let unknown = || crate::gpu::Gpu {
            name: String::new(),
            architecture: 0,
            memory: u64::MAX,
            properties: crate::spec::Properties::of(&Default::default()),
            driver: crate::gpu::CudaVersion { major: 0, minor: 0 },
        };
        Box::leak(Box::new(match (self.emulator, self.gpu_bytes) {
            (Some(settings), _) => Backend::Emulator(settings),
            (None, Some(_)) => Backend::Gpu(GPU.get().cloned().unwrap_or_else(unknown)),
            (None, None) => Backend::Cpu,
        }))
    }

    /// What observes the worker.
    pub fn instrumentation(&self) -> &Instrumentation {
        &self.scrutiny
    }

    /// The same config with other code.
    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// The same config under other instrumentation.
    pub fn with_instrumentation(self, scrutiny: Instrumentation) -> Self {
        Self { scrutiny, ..self }
    }

    /// The same config with these variables added to the worker's environment.
    pub fn with_variables(self, variables: Vec<(&'static str, &'static str)>) -> Self {
        Self { variables, ..self }
    }

    /// The same config with another time limit for a call.
    pub fn with_call_limit(self, call_limit: Duration) -> Self {
        Self { call_limit, ..self }
    }

    /// The same config with room for so many bytes of arrays and guard zones.
    pub fn with_array_bytes(mut self, bytes: usize) -> Self {
        self.gpu_bytes = self.gpu_bytes.map(|_| bytes);
        self
    }

    /// The same config for a dry run, which checks launches and copies and carries none out.
    pub fn for_dry_run(mut self) -> Self {
        self.emulator = self.backend().for_dry_run().emulator_settings();
        self
    }

    /// Whether this worker may start during the round before its own. A dry run starts a worker of
    /// its own, and a small GPU has no memory for one that only waits.
    pub fn can_be_prespawned(&self) -> bool {
        let memories = self.backend().gpu_memory().zip(super::room_to_share(self));
        self.backend().is_timed() && memories.is_none_or(|(memory, needed)| memory >= needed)
    }

    // TRANSITIONAL: use `backend().is_real_gpu()`.
    pub fn is_on_gpu(&self) -> bool {
        self.gpu_bytes.is_some() && self.emulator.is_none()
    }

    pub(super) fn is_sanitized(&self) -> bool {
        matches!(self.scrutiny, Instrumentation::ComputeSanitizer(_))
    }

    pub(super) fn is_under_tool(&self) -> bool {
        matches!(
            self.scrutiny,
            Instrumentation::ComputeSanitizer(_) | Instrumentation::NsightCompute { .. }
        )
    }

    /// It can read its `inbox` too.
    pub(super) fn job(&self, scratch: &Path, inbox: Option<&Path>) -> Result<Job> {
        let mut command = match &self.code {
            Code::Script(script) => script.worker_command(),
            Code::Library { library_folder, .. } => {
                process::own_command(WORKER_COMMAND, library_folder.as_deref())
            }
        };
        command.env("OMP_NUM_THREADS", self.threads.to_string());
        command.envs(self.variables.iter().copied());
        let library = self.code.built().map(|built| built.path.clone());
        let sandbox = self
            .sandbox
            .clone()
            .with_threads(self.threads)
            .reading(library)
            .reading(inbox.map(PathBuf::from));
        match &self.scrutiny {
            Instrumentation::None => Ok(sandbox.confine(&command, scratch)),
            Instrumentation::Watcher(Watcher { library, cupti }) => Ok(sandbox
                .reading([library.clone(), cupti.clone()])
                .confine(&command, scratch)),
            Instrumentation::ComputeSanitizer(tool) => {
                sandbox.confine_under(tool(), &command, scratch)
            }
            Instrumentation::NsightCompute {
                tool,
                readable: folders,
            } => sandbox
                .reading(folders.clone())
                .with_local_sockets()
                .confine_under(tool(), &command, scratch),
            Instrumentation::AddressSanitizer(runtime) => {
                // It aborts after its report, so the line is found as a crash's is.
                let options = "abort_on_error=1:symbolize=0:detect_leaks=0:alloc_dealloc_mismatch=0:quarantine_size_mb=64";
                command
                    .env("LD_PRELOAD", runtime)
                    .env("ASAN_OPTIONS", options);
                Ok(sandbox
                    .reading([runtime.clone()])
                    .confine(&command, scratch))
            }
        }
    }
}
