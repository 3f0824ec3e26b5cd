//! Makes a submission ready to run.

use std::sync::Arc;
use std::time::Duration;

use super::{Grader, Named, Scope, Target};
use crate::build::{
    self, Bounds, Compiler, Installer, Interpreter, Script, Sources, Toolkit, Watcher, Watching,
};
use crate::emulator::Settings;
use crate::error::Result;
use crate::events::Event;
use crate::judge::{self, Program};
use crate::machine::lock::Lock;
use crate::outcome::{Device, Finding, Halt, Kind};
use crate::sandbox::Sandbox;
use crate::spec::{Entry, Language, Task};
use crate::worker::{Code, Launch, Scrutiny, Standby};

/// What CUDA is built for when no GPU that the toolkit knows can be asked.
const DEFAULT_ARCHITECTURE: u32 = 80;

/// A submission after its build.
pub struct Prepared<'a> {
    pub toolchain: Option<String>,
    pub device: Device,
    pub sources: Option<&'a Sources<'a>>,
    pub program: Result<Program<'a>, Halt>,
}

impl Prepared<'_> {
    /// The machine stopped its compiler, perhaps for what the other compilers took.
    pub fn was_interrupted(&self) -> bool {
        matches!(&self.program, Err(Halt::Found(finding)) if build::is_interruption(finding))
    }
}

impl Grader<'_> {
    pub(super) fn bounds(&self, task: &Task) -> Result<Bounds> {
        let support = self.support()?;
        support
            .lack
            .iter()
            .for_each(|lack| (self.observer)(Event::Unconfined(&lack.message)));
        Ok(Bounds {
            sandbox: self.course.sandbox(task, support)?,
            time_limit: self.course.limits(task).compile(),
        })
    }

    fn host_version(&self) -> Result<&String> {
        self.host_compiler
            .get_or_init(build::host_version)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(super) fn compiler(
        &self,
        task: &Task,
        sources: &Sources,
        scope: &Scope,
    ) -> Result<Compiler<'_>, Halt> {
        let (host, mut flags, bounds) = (
            self.host_version()?,
            self.course.flags(sources),
            self.bounds(task)?,
        );
        if sources.entry.language == Language::Cpp {
            return Ok(Compiler::gxx(host, &flags, bounds));
        }
        flags.extend((scope.sanitizes || scope.keeps_lines).then(|| "-lineinfo".into()));
        let toolkit = self
            .toolkit
            .get_or_init(|| Toolkit::find_or_install(self.offline, self.observer))
            .as_ref()
            .map_err(Clone::clone)?;
        let installer = Installer {
            offline: self.offline,
            observer: self.observer,
        };
        let nvcc = |architecture| {
            Compiler::nvcc(
                toolkit,
                installer,
                host,
                architecture,
                &flags,
                bounds.clone(),
            )
        };
        Ok(match self.target() {
            Ok(Target::Emulator(card)) => nvcc(card.architecture as u32).for_emulator(),
            Ok(Target::Gpu(gpu)) if toolkit.require_fit(gpu).is_ok() => {
                nvcc(gpu.architecture).for_driver(gpu.driver)
            }
            _ => nvcc(DEFAULT_ARCHITECTURE),
        })
    }

    pub(super) fn interpreter(&self) -> Result<&Interpreter> {
        self.interpreter
            .get_or_init(|| Interpreter::locate(self.course.python()))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// One that is there already. Python can do without.
    fn present_toolkit(&self) -> Option<Toolkit> {
        self.toolkit
            .get()
            .and_then(|found| found.clone().ok())
            .or_else(|| Toolkit::find().ok()?)
    }

    pub(super) fn script(&self, task: &Task, sources: &Sources) -> Result<Script, Halt> {
        Script::prepare(
            sources,
            self.interpreter()?,
            self.present_toolkit().as_ref(),
            self.bounds(task)?,
        )
    }

    pub(super) fn watcher(
        &self,
        watching: Watching,
        task: &Task,
        language: Language,
    ) -> Result<Watcher> {
        let python = (language == Language::Python)
            .then(|| self.interpreter())
            .transpose()?;
        let _share = Lock::share_machine(self.observer)?;
        // The first submission waits for this build, and the watcher is in no timed call.
        let flags = Vec::from_iter(matches!(watching, Watching::Launches).then(|| "-O0".into()));
        let compiler = Compiler::gxx(self.host_version()?, &flags, self.bounds(task)?);
        Watcher::build(watching, &compiler, self.present_toolkit().as_ref(), python)
    }

    fn runnable_script(&self, task: &Task, sources: &Sources) -> Result<Script, Halt> {
        let script = self.script(task, sources)?;
        if let Target::Emulator(_) = self.target()? {
            let finding = Finding::new(Kind::Unsupported, "it parses, but was not run: Python needs a real GPU")
                .note("its packages talk to the NVIDIA driver themselves, and the emulator runs only what nvcc builds from a `.cu` file");
            return Err(finding
                .help("check it on a machine with an NVIDIA GPU")
                .into());
        }
        for package in &sources.needs.packages {
            script.try_package(package).map_err(|error| Finding {
                kind: Kind::Unsupported,
                ..Finding::of_machine(error)
            })?;
        }
        Ok(script)
    }

    fn launch(
        &self,
        task: &Task,
        entry: &Entry,
        scope: &Scope,
        code: Code,
        sandbox: Sandbox,
    ) -> Launch {
        let (limits, largest_call) = (
            self.course.limits(task),
            scope
                .all_cases(task)
                .map(|case| judge::call_bytes(entry, case))
                .max(),
        );
        let card = self
            .card_for(task)
            .filter(|_| entry.language == Language::Cuda);
        Launch {
            code,
            sandbox,
            scrutiny: Scrutiny::None,
            gpu_bytes: largest_call.filter(|_| entry.language.needs_gpu()),
            emulator: card.map(|&card| Settings {
                card,
                explains: scope.explains,
                is_dry: false,
            }),
            // Only Python compiles while it runs.
            compile_limit: if entry.language == Language::Python {
                limits.compile()
            } else {
                Duration::ZERO
            },
            variables: Vec::new(),
            threads: self.course.threads(),
            call_limit: limits.call(),
        }
    }

    /// With a worker that opened the GPU during the build. `toolchain` is set as soon as it is known.
    fn program<'s>(
        &self,
        task: &Task,
        (who, sources): (&'s str, &Sources<'s>),
        scope: &Scope,
        toolchain: &mut Option<String>,
    ) -> Result<(Program<'s>, Option<Standby>), Halt> {
        let (entry, _share) = (sources.entry, Lock::share_machine(self.observer)?);
        let with_code = |code, sandbox| {
            let launch = self.launch(task, entry, scope, code, sandbox);
            let watcher = launch
                .is_on_gpu()
                .then(|| self.watcher(Watching::Launches, task, entry.language));
            Program {
                who,
                entry,
                launch,
                watcher,
                may_use_streams: sources.may_use_streams(),
            }
        };
        if entry.language == Language::Python {
            *toolchain = Some(format!("Python {}", self.interpreter()?.version));
            let script = Arc::new(self.runnable_script(task, sources)?);
            return Ok((
                with_code(Code::Script(script.clone()), script.sandbox()),
                None,
            ));
        }
        let compiler = self.compiler(task, sources, scope)?;
        *toolchain = Some(compiler.description.clone());
        let library_folder = compiler.toolkit.map(|toolkit| toolkit.libraries.clone());
        let mut program = with_code(
            Code::Library {
                built: None,
                library_folder: library_folder.clone(),
            },
            compiler.bounds.sandbox.clone(),
        );
        let standby = program
            .launch
            .is_on_gpu()
            .then(|| Standby::start(&program.for_cases().launch).ok())
            .flatten();
        program.launch.code = Code::Library {
            built: Some(build::build(sources, &compiler)?),
            library_folder,
        };
        if let Some(toolkit) = compiler.toolkit
            && let Target::Gpu(gpu) = self.target()?
        {
            toolkit.require_fit(gpu)?;
        }
        Ok((program, standby))
    }

    pub(super) fn prepare<'s>(
        &self,
        task: &Task,
        (who, sources): Named<'s>,
        scope: &Scope,
    ) -> (Prepared<'s>, Option<Standby>) {
        let mut toolchain = None;
        let built = sources
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|it| self.program(task, (who, it), scope, &mut toolchain));
        let (program, standby) = built.map_or_else(
            |halt| (Err(halt), None),
            |(program, standby)| (Ok(program), standby),
        );
        let sources = sources.as_ref().ok();
        let language = sources.map(|sources| sources.entry.language);
        let device = match language
            .map_or(task.needs_gpu(), Language::needs_gpu)
            .then(|| self.target())
        {
            None => Device::Cpu,
            Some(Ok(Target::Gpu(_))) => Device::Gpu,
            Some(Ok(Target::Emulator(_))) if language != Some(Language::Python) => Device::Emulator,
            Some(_) => Device::None,
        };
        (
            Prepared {
                toolchain,
                device,
                sources,
                program,
            },
            standby,
        )
    }
}
