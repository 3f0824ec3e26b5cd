//! Makes submissions ready to run, on all cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use super::{Grader, Named, Scope};
use crate::build::{self, Compiler, Script, Sources, Toolkit};
use crate::error::Result;
use crate::events::{Event, Phase};
use crate::judge::{self, Program};
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::{Device, Finding, Halt, Kind};
use crate::spec::{Language, Task};
use crate::worker::{Code, Launch};

/// What CUDA is built for when there is no GPU to ask.
const DEFAULT_ARCHITECTURE: u32 = 80;

/// A submission after its build.
pub struct Prepared<'a> {
    pub toolchain: Option<String>,
    pub device: Device,
    pub warning: Option<Finding>,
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
        let gpu = self.gpu().ok().filter(|gpu| toolkit.require_fit(gpu).is_ok());
        Ok(Compiler::nvcc(toolkit, host, gpu.map_or(DEFAULT_ARCHITECTURE, |gpu| gpu.architecture), &flags))
    }

    pub(super) fn script(&self, sources: &Sources) -> Result<Script, Halt> {
        Script::prepare(sources, self.course.python(), Toolkit::find().ok().flatten().as_ref())
    }

    /// `toolchain` is set as soon as it is known.
    fn code(&self, sources: &Sources, toolchain: &mut Option<String>) -> Result<Code, Halt> {
        if sources.entry.language == Language::Python {
            let script = self.script(sources)?;
            *toolchain = Some(script.description.clone());
            self.gpu()?;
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
        if let Some(toolkit) = compiler.toolkit {
            toolkit.require_fit(self.gpu()?)?;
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
        sources: &Result<Sources<'s>, Halt>,
        scope: &Scope,
    ) -> Prepared<'s> {
        let mut toolchain = None;
        let program = sources.as_ref().map_err(Clone::clone).and_then(|sources| {
            let entry = sources.entry;
            let largest_call = scope.all_cases(task).map(|case| judge::call_bytes(entry, case)).max();
            let launch = Launch {
                code: self.code(sources, &mut toolchain)?,
                gpu_bytes: largest_call.filter(|_| entry.language.needs_gpu()),
                compile_limit: self.course.compile_limit(task, entry),
                threads: self.course.threads(),
                call_limit: self.course.call_limit(task),
            };
            Ok(Program { who, entry, launch })
        });
        let sources = sources.as_ref().ok();
        let device = match sources.map_or(task.needs_gpu(), |sources| sources.entry.language.needs_gpu()) {
            false => Device::Cpu,
            true if self.gpu().is_ok() => Device::Gpu,
            true => Device::None,
        };
        Prepared { toolchain, device, warning: sources.and_then(Sources::warning), program }
    }
}
