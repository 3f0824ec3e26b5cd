//! Makes submissions ready to run, on all cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::{Grader, Named, Scope, Target};
use crate::build::{self, Compiler, Script, Sources, Toolkit};
use crate::emulator::Settings;
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::judge::{self, Program};
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::{Device, Finding, Halt, Kind};
use crate::spec::{Language, Task};
use crate::worker::{Code, Launch};

/// What CUDA is built for when no GPU that the toolkit knows can be asked.
const DEFAULT_ARCHITECTURE: u32 = 80;

/// A submission after its build.
pub struct Prepared<'a> {
    pub toolchain: Option<String>,
    pub device: Device,
    pub sources: Option<&'a Sources<'a>>,
    pub program: Result<Program<'a>, Halt>,
}

impl Grader<'_> {
    pub(super) fn compiler(&self, sources: &Sources) -> Result<Compiler<'_>, Halt> {
        let host = self.host_compiler.get_or_init(build::host_version).as_ref().map_err(Clone::clone)?;
        let flags = self.course.flags(sources);
        if sources.entry.language == Language::Cpp {
            return Ok(Compiler::gxx(host, &flags));
        }
        let toolkit = self
            .toolkit
            .get_or_init(|| Toolkit::find_or_install(self.offline, self.observer))
            .as_ref()
            .map_err(Clone::clone)?;
        let nvcc = |architecture| Compiler::nvcc(toolkit, host, architecture, &flags);
        Ok(match self.target() {
            Ok(Target::Emulator(card)) => nvcc(card.architecture as u32).for_emulator(),
            Ok(Target::Gpu(gpu)) if toolkit.require_fit(gpu).is_ok() => nvcc(gpu.architecture),
            _ => nvcc(DEFAULT_ARCHITECTURE),
        })
    }

    pub(super) fn script(&self, sources: &Sources) -> Result<Script, Halt> {
        Script::prepare(sources, self.course.python(), Toolkit::find().ok().flatten().as_ref())
    }

    /// `toolchain` is set as soon as it is known.
    fn code(&self, sources: &Sources, toolchain: &mut Option<String>) -> Result<Code, Halt> {
        if sources.entry.language == Language::Python {
            let script = self.script(sources)?;
            *toolchain = Some(script.description.clone());
            if let Target::Emulator(_) = self.target()? {
                let finding = Finding::new(Kind::Unsupported, "it parses, but was not run: Python needs a real GPU")
                    .note("its packages talk to the NVIDIA driver themselves, and the emulator runs only what nvcc builds from a `.cu` file");
                return Err(finding.help("check it on a machine with an NVIDIA GPU").into());
            }
            for package in &sources.needs.packages {
                script
                    .try_package(package)
                    .map_err(|error| Finding { kind: Kind::Unsupported, ..Finding::of_machine(error) })?;
            }
            return Ok(Code::Script(Arc::new(script)));
        }
        let compiler = self.compiler(sources)?;
        *toolchain = Some(compiler.description.clone());
        let _share = Lock::share_machine(self.observer)?;
        let path = build::build(sources, &compiler)?;
        if let Some(toolkit) = compiler.toolkit
            && let Target::Gpu(gpu) = self.target()?
        {
            toolkit.require_fit(gpu)?;
        }
        Ok(Code::Library { path, library_folder: compiler.toolkit.map(|toolkit| toolkit.libraries.clone()) })
    }

    /// The results are in the order given.
    pub(super) fn prepare_all<'s>(&self, task: &Task, submissions: &[Named<'s>], scope: &Scope) -> Vec<Prepared<'s>> {
        (self.observer)(Event::Phase { task: &task.name, phase: Phase::Building, steps: submissions.len() });
        let (next, prepared) = (AtomicUsize::new(0), Vec::from_iter(submissions.iter().map(|_| OnceLock::new())));
        let work = || {
            while let Some((&(who, sources), place)) =
                submissions.iter().zip(&prepared).nth(next.fetch_add(1, Ordering::Relaxed))
            {
                (self.observer)(Event::Working(who, "compiling"));
                let _ = place.set(self.prepare(task, who, sources, scope));
                (self.observer)(Event::StepDone);
            }
        };
        thread::scope(|threads| (0..capacity::cores().min(submissions.len())).for_each(|_| drop(threads.spawn(work))));
        prepared.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn prepare<'s>(
        &self,
        task: &Task,
        who: &'s str,
        sources: &'s Result<Sources<'s>, Halt>,
        scope: &Scope,
    ) -> Prepared<'s> {
        let mut toolchain = None;
        let program = sources.as_ref().map_err(Clone::clone).and_then(|sources| {
            let entry = sources.entry;
            let largest_call = scope.all_cases(task).map(|case| judge::call_bytes(entry, case)).max();
            let launch =
                Launch {
                    code: self.code(sources, &mut toolchain)?,
                    gpu_bytes: largest_call.filter(|_| entry.language.needs_gpu()),
                    emulator: (self.card_for(task).filter(|_| entry.language == Language::Cuda))
                        .map(|&card| Settings { card, explains: scope.explains, is_dry: false }),
                    compile_limit: self.course.compile_limit(task, entry),
                    threads: self.course.threads(),
                    call_limit: self.course.call_limit(task),
                };
            Ok(Program { who, entry, launch })
        });
        let sources = sources.as_ref().ok();
        let language = sources.map(|sources| sources.entry.language);
        let device = match language.map_or(task.needs_gpu(), Language::needs_gpu).then(|| self.target()) {
            None => Device::Cpu,
            Some(Ok(Target::Gpu(_))) => Device::Gpu,
            Some(Ok(Target::Emulator(_))) if language != Some(Language::Python) => Device::Emulator,
            Some(_) => Device::None,
        };
        Prepared { toolchain, device, sources, program }
    }
}
