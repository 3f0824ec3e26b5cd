//! Joins the parts: builds submissions, has them judged, and keeps the ledger up to date.

pub mod doctor;
mod grade;
pub mod lint;
mod prepare;
mod scope;

use std::sync::OnceLock;

pub use grade::{GradeOptions, Graded, TaskResults};
use prepare::Prepared;
pub use scope::Scope;

use crate::build::{Origin, Sources, Toolkit};
use crate::course::Course;
use crate::error::{IoContext, Result};
use crate::events::{Event, Observer, Phase};
use crate::gpu::{self, Gpu};
use crate::judge::Judge;
use crate::ledger::Hardware;
use crate::machine::capacity;
use crate::outcome::{Finding, Halt, Kind, Outcome, Verdict};
use crate::spec::Task;
use crate::timing;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Gpu,
    Emulator,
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

/// Who, and their sources or why there are none.
type Named<'s> = (&'s str, &'s Result<Sources<'s>, Halt>);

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

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The task, with the sizes that it has on this machine's GPU.
    pub fn fit(&self, task: Task) -> Result<Task> {
        match task.names_device().then(|| self.gpu()) {
            Some(Ok(gpu)) => task.on_device(&gpu.properties),
            _ => Ok(task),
        }
    }

    pub fn check(&self, task: &Task, who: &str, origin: &Origin, scope: &Scope) -> Result<Outcome> {
        self.check_sources(task, who, self.course.sources(task, origin), scope)
    }

    fn check_sources(&self, task: &Task, who: &str, sources: Result<Sources, Halt>, scope: &Scope) -> Result<Outcome> {
        let mut judge = Judge::new(task, self.seed, self.observer);
        Ok(self.run_each(task, &mut judge, &[(who, &sources)], scope).collect::<Result<Vec<_>>>()?.remove(0))
    }

    /// Builds them all, and then runs each as its outcome is asked for.
    fn run_each<'t>(
        &self,
        task: &Task,
        judge: &mut Judge<'t>,
        submissions: &[Named],
        scope: &Scope<'t>,
    ) -> impl Iterator<Item = Result<Outcome>> {
        let prepared = self.prepare_all(task, submissions, scope);
        let steps = prepared.iter().filter(|prepared| prepared.program.is_ok()).count();
        (self.observer)(Event::Phase { task: &task.name, phase: Phase::Running, steps });
        prepared.into_iter().map(move |prepared| self.examine(task, judge, prepared, scope))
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

    fn examine<'t>(
        &self,
        task: &Task,
        judge: &mut Judge<'t>,
        prepared: Prepared,
        scope: &Scope<'t>,
    ) -> Result<Outcome> {
        let (mut findings, mut samples) = (Vec::from_iter(prepared.warning), Vec::new());
        let runnable = prepared.program.is_ok();
        let ran = prepared.program.and_then(|program| {
            findings.extend(judge.check(&program, &scope.cases, scope.stop_at_first)?);
            if scope.rounds > 0 && Verdict::of(&findings) == Verdict::Passed {
                samples = judge.time(&program, scope.rounds, scope.calls_in_a_round)?;
                samples.retain(|_| task.ranked);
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
