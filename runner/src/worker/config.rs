//! What a worker runs, on which backend and under which limits, and the command that starts it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::opencl::OpenClEnvironment;
use super::protocol::WORKER_COMMAND;
use super::withholding::Withholding;
use crate::backend::Backend;
use crate::build::{BuiltLibrary, Script, Watcher};
use crate::emulator::EmulatorSettings;
use crate::error::Result;
use crate::machine::process::{self, Job};
use crate::sandbox::Sandbox;

/// A GPU with this many copies of a call's arrays free has room even for a wasteful warm-up.
const COPIES_TO_SPARE: usize = 8;
/// The GPU memory that CUDA's libraries may take beside the arrays.
const BYTES_FOR_LIBRARIES: usize = 2 << 30;

/// AddressSanitizer aborts after its report, so the line is found in the same way as a crash's.
/// NVIDIA's driver needs addresses in the gap of its shadow memory.
const ASAN_OPTIONS: &str = "abort_on_error=1:symbolize=0:detect_leaks=0:\
                            alloc_dealloc_mismatch=0:quarantine_size_mb=64:protect_shadow_gap=0";

/// The submission that a worker loads.
#[derive(Clone)]
pub enum Code {
    /// A shared library, which the runner's own binary loads.
    Library {
        /// The library. It is `None` while the compiler runs, when a worker can already start.
        built: Option<BuiltLibrary>,
        /// The folder of the libraries that it links.
        library_folder: Option<PathBuf>,
    },
    /// A Python file, which a worker under the course's interpreter imports.
    Script(Arc<Script>),
}

/// Makes the command of a program that starts the worker, with its arguments and its variables.
pub type Tool = Arc<dyn Fn() -> Command + Send + Sync>;

/// What observes a worker. Any of these slows a call, so no timed call has one.
#[derive(Clone, Default)]
pub enum Instrumentation {
    #[default]
    None,
    /// The watcher or the tracer, which the worker loads and which subscribes to CUPTI.
    Watcher(Watcher),
    /// NVIDIA's `compute-sanitizer`, which starts the worker.
    ComputeSanitizer(Tool),
    /// NVIDIA's profiler, which starts the worker.
    NsightCompute {
        tool: Tool,
        /// What the part of the profiler that runs inside the worker must read.
        readable: Vec<PathBuf>,
    },
    /// AddressSanitizer, with the path of its runtime library.
    AddressSanitizer(PathBuf),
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

/// All that is needed to start a worker.
#[derive(Clone)]
pub struct WorkerConfig {
    /// The submission that the worker loads.
    pub code: Code,
    /// The longest that one call may take.
    pub call_limit: Duration,
    /// Added to `call_limit` for an import, and for a call that may compile.
    pub(super) compile_limit: Duration,
    /// The worker's sandbox, which can read the tools that built the code.
    pub(super) sandbox: Sandbox,
    threads: usize,
    backend: Backend,
    array_bytes: usize,
    instrumentation: Instrumentation,
    /// Whether the times of its calls count, so that a keeper must take them too.
    pub(super) is_ranked: bool,
    /// What is kept from the submission.
    withholding: Option<Withholding>,
    /// The names and values that are added to the worker's environment.
    variables: Vec<(&'static str, &'static str)>,
    /// What the worker needs to run OpenCL, if the submission's language is that.
    pub(super) opencl: Option<OpenClEnvironment>,
}

impl Code {
    /// The script, unless the code is a library.
    pub fn script(&self) -> Option<&Script> {
        match self {
            Self::Script(script) => Some(script),
            Self::Library { .. } => None,
        }
    }

    /// The library, if the code is one and has been built.
    pub fn built(&self) -> Option<&BuiltLibrary> {
        match self {
            Self::Library { built, .. } => built.as_ref(),
            Self::Script(_) => None,
        }
    }

    /// The command that starts a worker for this code.
    fn worker_command(&self) -> Command {
        match self {
            Self::Script(script) => script.worker_command(),
            Self::Library { library_folder, .. } => {
                process::own_command(WORKER_COMMAND, library_folder.as_deref())
            }
        }
    }
}

impl WorkerConfig {
    /// A config with no instrumentation and no further variables.
    pub fn new(code: Code, sandbox: Sandbox, backend: Backend, limits: WorkerLimits) -> Self {
        Self {
            code,
            call_limit: limits.call,
            compile_limit: limits.compile,
            sandbox,
            threads: limits.threads,
            backend,
            array_bytes: limits.array_bytes,
            instrumentation: Instrumentation::None,
            is_ranked: false,
            withholding: None,
            variables: Vec::new(),
            opencl: None,
        }
    }

    /// What runs the worker's code.
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// What observes the worker.
    pub fn instrumentation(&self) -> &Instrumentation {
        &self.instrumentation
    }

    /// The bytes of the largest call's arrays, with their guard zones.
    pub(super) fn array_bytes(&self) -> usize {
        self.array_bytes
    }

    /// The same config with other code.
    pub fn with_code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// The same config under other instrumentation.
    pub fn with_instrumentation(self, instrumentation: Instrumentation) -> Self {
        Self {
            instrumentation,
            ..self
        }
    }

    /// The same config for calls whose times count.
    pub fn for_ranked_calls(self) -> Self {
        Self {
            is_ranked: true,
            ..self
        }
    }

    /// The same config with these names and values added to the worker's environment.
    pub fn with_variables(self, variables: Vec<(&'static str, &'static str)>) -> Self {
        Self { variables, ..self }
    }

    /// The same config for a submission that runs OpenCL.
    pub fn with_opencl(self, environment: OpenClEnvironment) -> Self {
        let opencl = Some(environment);
        Self { opencl, ..self }
    }

    /// The same config with another time limit for a call.
    pub fn with_call_limit(self, call_limit: Duration) -> Self {
        Self { call_limit, ..self }
    }

    /// The same config with room for so many bytes of arrays and guard zones.
    pub fn with_array_bytes(self, array_bytes: usize) -> Self {
        Self {
            array_bytes,
            ..self
        }
    }

    /// The same config for a dry run, which checks launches and copies and carries none out.
    pub fn for_dry_run(self) -> Self {
        let backend = self.backend.for_dry_run();
        Self { backend, ..self }
    }

    /// The same config on an emulator with these settings. The code must have been built for one.
    pub fn emulating(self, settings: EmulatorSettings) -> Self {
        let backend = Backend::Emulator(settings);
        Self { backend, ..self }
    }

    /// The same config with something withheld, if its backend can do that.
    pub fn withholding(mut self, withholding: Withholding) -> Option<Self> {
        let is_watched = matches!(self.instrumentation, Instrumentation::Watcher(_));
        if self.backend.is_real_gpu() && self.opencl.is_none() && !is_watched {
            return None;
        }
        self.backend = self.backend.withholding(withholding.on_emulator)?;
        self.withholding = Some(withholding);
        Some(self)
    }

    /// Whether this worker may start during the round before its own. A dry run starts a worker of
    /// its own, and a small GPU has no memory for one that only waits.
    pub fn can_be_prespawned(&self) -> bool {
        let fits = match (self.backend.gpu_memory(), self.gpu_memory_to_share()) {
            (Some(memory), Some(needed)) => memory >= needed,
            _ => true,
        };
        self.backend.is_timed() && fits
    }

    /// The free memory with which this worker cannot notice its neighbours, if it opens a real GPU.
    pub(super) fn gpu_memory_to_share(&self) -> Option<u64> {
        if !self.backend.is_real_gpu() {
            return None;
        }
        Some((COPIES_TO_SPARE * self.array_bytes + BYTES_FOR_LIBRARIES) as u64)
    }

    /// The confined command that starts the worker. It can write `scratch`, and read `inbox`.
    pub(super) fn job(&self, scratch: &Path, inbox: Option<&Path>) -> Result<Job> {
        let mut command = self.code.worker_command();
        command.env("OMP_NUM_THREADS", self.threads.to_string());
        command.envs(self.variables.iter().copied());
        if let Some(withholding) = &self.withholding {
            withholding.set_up(&mut command);
        }

        let library = self.code.built().map(|library| library.path.clone());
        let mut sandbox = self
            .sandbox
            .clone()
            .with_threads(self.threads)
            .reading(library)
            .reading(inbox.map(PathBuf::from));
        if let Some(opencl) = &self.opencl {
            sandbox = sandbox.reading(opencl.set_up(&mut command, &self.backend, scratch)?);
        }

        match self.instrumentation() {
            Instrumentation::None => Ok(sandbox.confine(&command, scratch)),
            Instrumentation::Watcher(Watcher { library, cupti }) => {
                let sandbox = sandbox.reading([library.clone(), cupti.clone()]);
                Ok(sandbox.confine(&command, scratch))
            }
            Instrumentation::ComputeSanitizer(tool) => {
                sandbox.confine_under(tool(), &command, scratch)
            }
            Instrumentation::NsightCompute { tool, readable } => {
                let sandbox = sandbox.reading(readable.clone()).with_local_sockets();
                sandbox.confine_under(tool(), &command, scratch)
            }
            Instrumentation::AddressSanitizer(runtime) => {
                command.env("LD_PRELOAD", runtime);
                command.env("ASAN_OPTIONS", ASAN_OPTIONS);
                let sandbox = sandbox.reading([runtime.clone()]);
                Ok(sandbox.confine(&command, scratch))
            }
        }
    }
}
