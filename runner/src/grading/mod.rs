//! Joins the parts: builds submissions, has them judged, and keeps the ledger up to date.

pub mod doctor;
mod grade;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

pub use grade::{GradeOptions, Graded, TaskResults};

use crate::build::{self, Compiler, Origin, Sources, Toolkit};
use crate::course::Course;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer, Phase};
use crate::gpu::{self, Gpu};
use crate::judge::{self, Judge, Program};
use crate::ledger::Hardware;
use crate::machine::capacity;
use crate::machine::lock::Lock;
use crate::outcome::{Device, Finding, Halt, Kind, Outcome, Verdict};
use crate::spec::{Case, Form, Language, Role, Task};
use crate::timing;
use crate::worker::Launch;

/// What CUDA is built for when there is no GPU to ask.
const DEFAULT_ARCHITECTURE: u32 = 80;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Gpu,
    Emulator,
}

/// Which calls to make.
pub struct Scope<'a> {
    cases: Vec<&'a Case>,
    rounds: usize,
    calls_in_a_round: usize,
}

impl<'a> Scope<'a> {
    pub fn quick(task: &'a Task) -> Self {
        Self { rounds: 0, ..Self::check(task) }
    }

    pub fn check(task: &'a Task) -> Self {
        Self { calls_in_a_round: judge::CALLS_IN_A_CASE, ..Self::grade(task, 1) }
    }

    pub fn grade(task: &'a Task, rounds: usize) -> Self {
        Self { cases: task.cases.iter().collect(), rounds, calls_in_a_round: timing::CALLS_IN_A_ROUND }
    }

    /// The cases with this label or name. The benchmark gets a whole round, so that any call that
    /// failed in grading is repeated.
    pub fn named(task: &'a Task, name: &str) -> Result<Self> {
        let named = |case: &&Case| case.label == name || case.name.as_deref() == Some(name);
        let (bench, cases): (Vec<_>, Vec<_>) =
            task.all_cases().filter(named).partition(|case| case.role == Role::Benchmark);
        if cases.is_empty() && bench.is_empty() {
            let labels: Vec<_> = task.all_cases().map(|case| case.label.as_str()).collect();
            return Err(Error::caller(
                format!("`{}` has no case `{name}`", task.name),
                format!("choose from `{}`", labels.join("`, `")),
            ));
        }
        Ok(Self { cases, ..Self::grade(task, bench.len()) })
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    fn all_cases(&self, task: &'a Task) -> impl Iterator<Item = &'a Case> {
        self.cases.iter().copied().chain((self.rounds > 0).then_some(&task.bench))
    }
}

/// One run of the runner. Tools are looked for once, and only when something needs them.
pub struct Grader<'a> {
    course: &'a Course,
    device: DeviceChoice,
    offline: bool,
    seed: u64,
    observer: Observer<'a>,
    gpu: OnceLock<Result<Gpu, Halt>>,
    host_compiler: OnceLock<Result<String>>,
    toolkit: OnceLock<Result<Toolkit>>,
}

/// A submission after its build.
struct Prepared<'a> {
    toolchain: Option<String>,
    device: Device,
    warning: Option<Finding>,
    program: Result<Program<'a>, Halt>,
}

/// Too many for a submission to find by trial from its warm-up input; few enough for any JSON reader.
pub fn fresh_seed() -> Result<u64> {
    Ok(getrandom::u64().map_err(|error| std::io::Error::other(error.to_string())).or_cannot("draw a seed")? >> 11)
}

impl<'a> Grader<'a> {
    pub fn new(course: &'a Course, device: DeviceChoice, offline: bool, seed: u64, observer: Observer<'a>) -> Self {
        Self {
            course,
            device,
            offline,
            seed,
            observer,
            gpu: OnceLock::new(),
            host_compiler: OnceLock::new(),
            toolkit: OnceLock::new(),
        }
    }

    pub fn check(&self, task: &Task, who: &str, origin: &Origin, scope: &Scope) -> Result<Outcome> {
        self.check_sources(task, who, Sources::collect(origin, task), scope)
    }

    fn check_sources(&self, task: &Task, who: &str, sources: Result<Sources, Halt>, scope: &Scope) -> Result<Outcome> {
        let prepared = self.prepare_all(task, &[(who, &sources)], scope).remove(0);
        (self.observer)(Event::Phase { task: &task.name, phase: Phase::Running, steps: 1 });
        self.examine(&mut Judge::new(task, self.seed, self.observer), prepared, scope)
    }

    /// The GPU to run on, or what to tell a submission that needs one.
    fn gpu(&self) -> Result<&Gpu, Halt> {
        let no_emulator = |reason: &str, help: &str| {
            let message = format!("it builds, but was not run: {reason}");
            Halt::from(Finding::new(Kind::Unsupported, message).help(help))
        };
        let found = self.gpu.get_or_init(|| match self.device {
            DeviceChoice::Gpu => gpu::probe().map_err(Halt::from),
            DeviceChoice::Auto => {
                gpu::probe().map_err(|error| no_emulator(&error.message, &error.help.unwrap_or_default()))
            }
            DeviceChoice::Emulator => {
                Err(no_emulator("this version has no emulator", "use `--device gpu` on a machine with an NVIDIA GPU"))
            }
        });
        found.as_ref().map_err(Clone::clone)
    }

    fn hardware(&self, task: &Task) -> Hardware {
        let gpu = task.needs_gpu().then(|| self.gpu().ok()).flatten().map(|gpu| gpu.name.clone());
        Hardware { processor: capacity::processor(), threads: self.course.threads(), gpu }
    }

    fn compiler(&self, sources: &Sources) -> Result<Compiler<'_>, Halt> {
        if sources.entry.form != Form::Vectors {
            let message = format!("this version cannot call `{}`", sources.entry.signature.text);
            return Err(Finding::new(Kind::Unsupported, message)
                .help("it runs C++ and CUDA functions that take and return `std::vector`")
                .into());
        }
        let host = self.host_compiler.get_or_init(build::host_version).as_ref().map_err(Clone::clone)?;
        let flags = self.course.flags(sources.entry);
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

    /// Builds on all cores. The results are in the order given.
    fn prepare_all<'s>(
        &self,
        task: &Task,
        submissions: &[(&'s str, &Result<Sources<'s>, Halt>)],
        scope: &Scope,
    ) -> Vec<Prepared<'s>> {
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
            let compiler = self.compiler(sources)?;
            toolchain = Some(compiler.description.clone());
            let _share = Lock::share_machine(self.observer)?;
            let library = build::build(sources, &compiler)?;
            if let Some(toolkit) = compiler.toolkit {
                toolkit.require_fit(self.gpu()?)?;
            }
            let launch = Launch {
                library,
                library_folder: compiler.toolkit.map(|toolkit| toolkit.libraries.clone()),
                gpu_bytes: compiler.toolkit.and(scope.all_cases(task).map(judge::call_bytes).max()),
                threads: self.course.threads(),
                call_limit: self.course.call_limit(task),
            };
            Ok(Program { who, entry: sources.entry, launch })
        });
        let sources = sources.as_ref().ok();
        let device = match sources.map_or(task.needs_gpu(), |sources| sources.entry.language.needs_gpu()) {
            false => Device::Cpu,
            true if self.gpu().is_ok() => Device::Gpu,
            true => Device::None,
        };
        Prepared { toolchain, device, warning: sources.and_then(Sources::misnamed), program }
    }

    fn examine<'t>(&self, judge: &mut Judge<'t>, prepared: Prepared, scope: &Scope<'t>) -> Result<Outcome> {
        let (mut findings, mut samples) = (Vec::from_iter(prepared.warning), Vec::new());
        let runnable = prepared.program.is_ok();
        let ran = prepared.program.and_then(|program| {
            findings.extend(judge.check(&program, &scope.cases)?);
            if scope.rounds > 0 && Verdict::of(&findings) == Verdict::Passed {
                samples = judge.time(&program, scope.rounds, scope.calls_in_a_round)?;
            }
            Ok(())
        });
        if let Err(halt) = ran {
            findings.push(halt.into_finding()?);
        }
        findings.sort_by_key(|finding| (!finding.is_error(), finding.kind.verdict()));
        if runnable {
            (self.observer)(Event::StepDone);
        }
        let (verdict, seconds) = (Verdict::of(&findings), timing::ranked_time(&samples));
        Ok(Outcome {
            device: prepared.device,
            verdict,
            seconds,
            seed: self.seed,
            toolchain: prepared.toolchain,
            findings,
            samples,
        })
    }
}
