//! Builds a submission, and says how its workers are started.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::candidate::{Candidate, Prepared, Runnable};
use super::scope::Scope;
use crate::backend::{Backend, BackendSelector};
use crate::build::toolchain::{self, BuildRequest};
use crate::build::{
    Builder, BuiltLibrary, Confinement, LibraryBuilder, ScriptBuilder, Sources, Tools, Watcher,
    WatcherKind, opencl,
};
use crate::course::Course;
use crate::error::Result;
use crate::events::{Event, Observer};
use crate::judge::{self, Program};
use crate::machine::lock::Lock;
use crate::outcome::{Device, Halt};
use crate::sandbox::{Sandbox, SandboxSupport};
use crate::spec::{EntryPoint, Language, Rule, Task};
use crate::worker::{
    Code, Instrumentation, OpenClEnvironment, PrespawnedWorker, WorkerConfig, WorkerLimits,
};

/// Builds submissions with this machine's tools. It looks for each tool once, and only when
/// something needs it.
pub struct Preparer<'a> {
    course: &'a Course,
    backends: BackendSelector,
    tools: Tools<'a>,
    sandbox_support: OnceLock<Result<SandboxSupport>>,
    observer: Observer<'a>,
}

/// What preparing a submission gives.
pub(super) struct Preparation<'a> {
    /// The submission after its build.
    pub prepared: Prepared<'a>,
    /// A worker for its cases, which opened the GPU during the build.
    pub worker: Option<PrespawnedWorker>,
    /// Its library for the search for hazards, if that came from the same compilation.
    pub twin: Option<BuiltLibrary>,
}

/// A submission whose build succeeded.
struct ReadyProgram<'a> {
    program: Program<'a>,
    worker: Option<PrespawnedWorker>,
    twin: Option<BuiltLibrary>,
}

/// One submission that is being built, and what for.
#[derive(Clone, Copy)]
struct BuildOrder<'o, 's> {
    task: &'o Task,
    scope: &'o Scope<'o>,
    name: &'s str,
    sources: &'s Sources<'s>,
    /// Whether it is for the emulator, whichever device the user has chosen.
    is_for_hazards: bool,
}

impl<'a> Preparer<'a> {
    /// A preparer that confines all that it runs, as far as this machine allows.
    pub fn new(
        course: &'a Course,
        backends: BackendSelector,
        tools: Tools<'a>,
        observer: Observer<'a>,
    ) -> Self {
        Self {
            course,
            backends,
            tools,
            sandbox_support: OnceLock::new(),
            observer,
        }
    }

    /// The same preparer, which confines nothing.
    pub fn without_sandbox(self) -> Self {
        Self {
            sandbox_support: OnceLock::from(Ok(SandboxSupport::DISABLED)),
            ..self
        }
    }

    /// The course whose submissions it builds.
    pub fn course(&self) -> &Course {
        self.course
    }

    /// The compilers and the interpreter.
    pub fn tools(&self) -> &Tools<'a> {
        &self.tools
    }

    /// What chooses where code runs.
    pub fn backends(&self) -> &BackendSelector {
        &self.backends
    }

    /// The backend of `task`, unless its GPU is broken or absent. Then the sources are still built,
    /// and each submission's outcome tells of the error.
    pub fn usable_backend(&self, task: &Task) -> Option<&Backend> {
        match self.backends.for_task(task) {
            Ok(backend) => Some(backend),
            Err(error) => {
                tracing::debug!("going on with no device for `{}`: {error}", task.name);
                None
            }
        }
    }

    /// What this machine offers for confining a process.
    pub fn sandbox_support(&self) -> Result<&SandboxSupport> {
        let support = self.sandbox_support.get_or_init(SandboxSupport::probe);
        support.as_ref().map_err(Clone::clone)
    }

    /// What a compiler may do for `task`. The user is told if the sandbox is incomplete.
    pub fn confinement(&self, task: &Task) -> Result<Confinement> {
        let support = self.sandbox_support()?;
        if let Some(limitation) = support.limitation() {
            (self.observer)(Event::Unconfined(&limitation.message));
        }
        Ok(Confinement {
            sandbox: self.course.sandbox(task, support)?,
            time_limit: self.course.limits(task).compile(),
        })
    }

    /// Builds the library that watches a submission to `entry` on a GPU.
    pub fn watcher(&self, kind: WatcherKind, task: &Task, entry: &EntryPoint) -> Result<Watcher> {
        let _share = Lock::share_machine(self.observer)?;
        let toolchain = toolchain::of(entry.language);
        Watcher::prepare(kind, toolchain, &self.tools, self.confinement(task)?)
    }

    /// Builds `candidate` for the calls of `scope`. A failure is part of the result.
    pub(super) fn prepare<'s>(
        &self,
        task: &Task,
        candidate: &'s Candidate<'s>,
        scope: &Scope,
    ) -> Preparation<'s> {
        let mut toolchain = None;
        let ready = match &candidate.sources {
            Ok(sources) => {
                let order = BuildOrder {
                    task,
                    scope,
                    name: &candidate.name,
                    sources,
                    is_for_hazards: false,
                };
                self.build(order, &mut toolchain)
            }
            Err(halt) => Err(halt.clone()),
        };

        let mut worker = None;
        let mut twin = None;
        let program = ready.map(|ready| {
            worker = ready.worker;
            twin = ready.twin;
            ready.program
        });
        let prepared = Prepared {
            candidate,
            toolchain,
            device: self.device(task, candidate),
            program,
        };
        Preparation {
            prepared,
            worker,
            twin,
        }
    }

    /// Whether `program` runs on a GPU, and `scope` has the emulator search it for hazards.
    pub(super) fn needs_hazard_search(&self, program: &Program, scope: &Scope) -> bool {
        let toolchain = toolchain::of(program.entry().language);
        scope.finds_hazards
            && program.backend().is_real_gpu()
            && toolchain.runs_on(self.backends.emulator())
    }

    /// Makes `candidate` ready for the emulator. It is built, unless there is a `twin` already.
    pub(super) fn prepare_for_hazards<'s>(
        &self,
        task: &Task,
        candidate: &'s Candidate<'s>,
        scope: &Scope,
        twin: Option<BuiltLibrary>,
    ) -> Result<Program<'s>, Halt> {
        let sources = candidate.sources.as_ref().map_err(Halt::clone)?;
        let order = BuildOrder {
            task,
            scope,
            name: &candidate.name,
            sources,
            is_for_hazards: true,
        };
        let _share = Lock::share_machine(self.observer)?;
        let builder = match self.builder(order)? {
            Builder::Library(builder) => builder,
            Builder::Script(builder) => return Ok(self.build_script(order, builder)?.program),
        };
        let library = match twin {
            Some(twin) => twin,
            None => builder.build(sources)?,
        };
        let code = Code::Library {
            built: Some(library),
            library_folder: builder.library_folder(),
        };
        Ok(self.program(order, code, builder.sandbox())?)
    }

    /// Builds a submission again for AddressSanitizer, and returns how to start that build.
    pub(super) fn address_sanitized(
        &self,
        task: &Task,
        runnable: Runnable,
        scope: &Scope,
    ) -> Result<WorkerConfig, Halt> {
        let builder = self.library_builder(BuildOrder {
            task,
            scope,
            name: runnable.program.name(),
            sources: runnable.sources,
            is_for_hazards: false,
        })?;
        let _share = Lock::share_machine(self.observer)?;
        let sanitized = builder.build_sanitized(runnable.sources)?;
        let code = Code::Library {
            built: Some(sanitized.library),
            library_folder: None,
        };
        let instrumentation = Instrumentation::AddressSanitizer(sanitized.runtime);
        let config = runnable.program.config().clone();
        Ok(config.with_code(code).with_instrumentation(instrumentation))
    }

    /// Sets `toolchain` as soon as it is known, since the outcome of a failed build names it too.
    fn build<'s>(
        &self,
        order: BuildOrder<'_, 's>,
        toolchain: &mut Option<String>,
    ) -> Result<ReadyProgram<'s>, Halt> {
        let _share = Lock::share_machine(self.observer)?;
        let builder = self.builder(order)?;
        *toolchain = Some(builder.description());
        match builder {
            Builder::Library(builder) => self.build_library(order, &builder),
            Builder::Script(builder) => {
                let ready = self.build_script(order, builder)?;
                let script = ready.program.config().code.script();
                *toolchain = script.map(|script| format!("Python {}", script.python_version()));
                Ok(ready)
            }
        }
    }

    fn backend(&self, order: BuildOrder) -> Result<&Backend> {
        if order.is_for_hazards {
            return Ok(self.backends.emulator());
        }
        self.backends.for_language(order.sources.entry.language)
    }

    /// The builder for a second library of a submission that has been compiled once.
    fn library_builder(&self, order: BuildOrder) -> Result<LibraryBuilder<'_>> {
        match self.builder(order)? {
            Builder::Library(builder) => Ok(builder),
            Builder::Script(_) => unreachable!("only compiled code is built a second time"),
        }
    }

    fn builder(&self, order: BuildOrder) -> Result<Builder<'_>> {
        let BuildOrder {
            task,
            scope,
            sources,
            ..
        } = order;
        let language = sources.entry.language;
        let mut flags = self.course.flags(sources);
        if task.rules.forbid.contains(&Rule::Opencl) && language.is_compiled() {
            flags.extend(opencl::flags_where_forbidden(&self.tools, &flags));
        }
        let request = BuildRequest {
            flags,
            keeps_lines: scope.sanitizes || scope.profiles,
            counts_spills: scope.explains,
            confinement: self.confinement(task)?,
            is_beside_gpu: order.is_for_hazards,
            backend: self.backend(order),
        };
        toolchain::of(language).builder(&self.tools, request)
    }

    fn build_library<'s>(
        &self,
        order: BuildOrder<'_, 's>,
        builder: &LibraryBuilder,
    ) -> Result<ReadyProgram<'s>, Halt> {
        let code = |built| Code::Library {
            built,
            library_folder: builder.library_folder(),
        };
        let unbuilt = match self.program(order, code(None), builder.sandbox()) {
            Ok(program) => program,
            Err(no_device) => {
                // A compile error is worth reporting on any machine, so it comes first.
                builder.build(order.sources)?;
                return Err(no_device.into());
            }
        };

        let worker = prespawn_for_cases(&unbuilt);
        let mut twins = None;
        if self.needs_hazard_search(&unbuilt, order.scope) {
            let emulator = self.library_builder(BuildOrder {
                is_for_hazards: true,
                ..order
            })?;
            twins = builder.build_with_twin(&emulator, order.sources);
        }
        let (library, twin) = match twins {
            Some(twins) => (twins.for_gpu, Some(twins.for_emulator)),
            None => (builder.build(order.sources)?, None),
        };
        let config = unbuilt.config().clone().with_code(code(Some(library)));
        Ok(ReadyProgram {
            program: unbuilt.with_config(config),
            worker,
            twin,
        })
    }

    fn build_script<'s>(
        &self,
        order: BuildOrder<'_, 's>,
        builder: ScriptBuilder,
    ) -> Result<ReadyProgram<'s>, Halt> {
        let script = builder.build(order.sources)?;
        let sandbox = script.sandbox();
        let code = Code::Script(Arc::new(script));
        Ok(ReadyProgram {
            program: self.program(order, code, sandbox)?,
            worker: None,
            twin: None,
        })
    }

    /// The program that runs `code` in `sandbox`. It fails only if there is no device to run on.
    fn program<'s>(
        &self,
        order: BuildOrder<'_, 's>,
        code: Code,
        sandbox: Sandbox,
    ) -> Result<Program<'s>> {
        let entry = order.sources.entry;
        let mut backend = self.backend(order)?.clone();
        if order.scope.explains {
            backend = backend.explaining();
        }
        let watcher = if backend.is_real_gpu() && entry.language.uses_cuda() {
            Some(self.watcher(WatcherKind::Launches, order.task, entry))
        } else {
            None
        };
        let mut config = WorkerConfig::new(code, sandbox, backend, self.worker_limits(order));
        if entry.language == Language::OpenCl {
            let mut files = order.sources.files.clone();
            for (path, file) in order.sources.provided_by_path() {
                files.insert(path, file.bytes.to_vec());
            }
            config = config.with_opencl(OpenClEnvironment {
                loader: opencl::find_loader(&self.tools, &self.course.flags(order.sources))?,
                files: Arc::new(files),
            });
        }
        let may_use_streams = toolchain::of(entry.language).may_use_streams(order.sources);
        let mut program = Program::new(order.name, entry, config, watcher, may_use_streams);
        program.is_transcribed = order.scope.transcribes && !order.is_for_hazards;
        Ok(program)
    }

    fn worker_limits(&self, order: BuildOrder) -> WorkerLimits {
        let entry = order.sources.entry;
        let limits = self.course.limits(order.task);
        let compile = if toolchain::of(entry.language).compiles_while_running() {
            limits.compile()
        } else {
            Duration::ZERO
        };
        let cases = order.scope.all_cases();
        let call_bytes = cases.iter().map(|case| judge::call_bytes(entry, case));
        WorkerLimits {
            threads: self.course.threads(),
            call: limits.call(),
            compile,
            array_bytes: call_bytes.max().unwrap_or(0),
        }
    }

    /// Where `candidate` runs. One with no sources is taken to need what its task does.
    fn device(&self, task: &Task, candidate: &Candidate) -> Device {
        let Some(sources) = candidate.sources() else {
            let backend = self.usable_backend(task);
            return backend.map_or(Device::None, Backend::device);
        };
        let language = sources.entry.language;
        match self.backends.for_language(language) {
            Ok(backend) if toolchain::of(language).runs_on(backend) => backend.device(),
            // The submission's findings tell why.
            _ => Device::None,
        }
    }
}

/// Starts a worker that opens the GPU while the compiler runs, if `program` uses a real one.
fn prespawn_for_cases(program: &Program) -> Option<PrespawnedWorker> {
    if !program.backend().is_real_gpu() {
        return None;
    }
    match PrespawnedWorker::start(&program.config_for_cases()) {
        Ok(worker) => Some(worker),
        Err(error) => {
            let name = program.name();
            tracing::debug!("the worker for `{name}` will start after the build: {error}");
            None
        }
    }
}
