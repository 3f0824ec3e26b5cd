//! Joins the parts: builds submissions, has them judged, and keeps the ledger up to date.

mod bench;
pub mod doctor;
mod due;
mod grade;
pub mod lint;
mod prepare;
mod sanitize;
mod scope;

use std::sync::OnceLock;

pub use bench::{BenchOptions, Contender};
pub use grade::{GradeOptions, Graded, Provisional, TaskResults};
use prepare::Prepared;
pub use scope::Scope;

use crate::build::{Interpreter, Origin, Sources, Toolkit};
use crate::course::Course;
use crate::emulator::card::Card;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer, Phase};
use crate::gpu::{self, Gpu};
use crate::judge::{Judge, Program, Shown};
use crate::ledger::Hardware;
use crate::machine::capacity;
use crate::outcome::{Finding, Halt, Kind, Outcome, Verdict};
use crate::sandbox::Support;
use crate::spec::{Properties, Task};
use crate::timing;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Gpu,
    Emulator,
}

/// Where CUDA runs.
enum Target {
    Gpu(Gpu),
    Emulator(Card),
}

/// One run of the runner. Tools are looked for once, and only when something needs them.
pub struct Grader<'a> {
    course: &'a Course,
    device: DeviceChoice,
    offline: bool,
    seed: u64,
    observer: Observer<'a>,
    target: OnceLock<Result<Target>>,
    host_compiler: OnceLock<Result<String>>,
    toolkit: OnceLock<Result<Toolkit>>,
    interpreter: OnceLock<Result<Interpreter>>,
    support: OnceLock<Result<Support>>,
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
            target: OnceLock::new(),
            host_compiler: OnceLock::new(),
            toolkit: OnceLock::new(),
            interpreter: OnceLock::new(),
            support: OnceLock::new(),
        }
    }

    pub fn without_sandbox(self) -> Self {
        Self { support: Ok(Support::WAIVED).into(), ..self }
    }

    /// For a command that runs strangers' code.
    pub fn require_sandbox(&self) -> Result<()> {
        self.support()?.lack.clone().map_or(Ok(()), |Error { message, help, .. }| {
            let help = format!(
                "{}. `--no-sandbox` goes on without one, and lets a submission do all that you can",
                help.unwrap_or_default()
            );
            Err(Error::machine(message, help))
        })
    }

    fn support(&self) -> Result<&Support> {
        self.support.get_or_init(Support::probe).as_ref().map_err(Clone::clone)
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The task, with the sizes that it has on this machine's GPU.
    pub fn fit(&self, task: Task) -> Result<Task> {
        match task.names_device().then(|| self.target()) {
            Some(Ok(Target::Gpu(gpu))) => task.on_device(&gpu.properties),
            Some(Ok(Target::Emulator(card))) => task.on_device(&Properties::of(card)),
            _ => Ok(task),
        }
    }

    pub fn check(&self, task: &Task, who: &str, origin: &Origin, scope: &Scope) -> Result<Outcome> {
        self.check_sources(task, who, self.course.sources(task, origin), scope)
    }

    /// Builds them side by side.
    pub fn check_all(&self, task: &Task, submissions: &[(String, Origin)], scope: &Scope) -> Result<Vec<Outcome>> {
        let sources: Vec<_> = submissions.iter().map(|(_, origin)| self.course.sources(task, origin)).collect();
        let named: Vec<_> = submissions.iter().map(|(who, _)| who.as_str()).zip(&sources).collect();
        self.run_each(task, &mut Judge::new(task, self.seed, self.observer), &named, scope).collect()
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
        prepared.into_iter().map(move |prepared| self.examine(task, judge, &prepared, scope))
    }

    fn target(&self) -> Result<&Target> {
        let emulator = Target::Emulator(self.course.card());
        let found = self.target.get_or_init(|| match self.device {
            DeviceChoice::Gpu => gpu::probe().map(Target::Gpu),
            DeviceChoice::Auto => Ok(gpu::probe().map_or(emulator, Target::Gpu)),
            DeviceChoice::Emulator => Ok(emulator),
        });
        found.as_ref().map_err(Clone::clone)
    }

    /// The card, if this task's CUDA is emulated.
    fn card_for(&self, task: &Task) -> Option<&Card> {
        if let Target::Emulator(card) = task.needs_gpu().then(|| self.target().ok())?? { Some(card) } else { None }
    }

    fn hardware(&self, task: &Task) -> Hardware {
        let gpu = task.needs_gpu().then(|| self.target().ok()).flatten().map(|target| match target {
            Target::Gpu(gpu) => gpu.name.clone(),
            Target::Emulator(card) => card.name(),
        });
        Hardware { processor: capacity::processor(), threads: Some(self.course.threads()), gpu }
    }

    /// The cases, and then the benchmark, whose samples it returns.
    fn run<'t>(
        &self,
        task: &Task,
        judge: &mut Judge<'t>,
        program: &Program,
        scope: &Scope<'t>,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<Vec<f64>>, Halt> {
        findings.extend(judge.check(program, &scope.cases, scope.stop_at_first)?);
        if scope.rounds == 0 || Verdict::of(findings) != Verdict::Passed {
            return Ok(Vec::new());
        }
        if program.launch.emulator.is_some() {
            return judge.dry_run(program).map(|()| Vec::new());
        }
        judge
            .time(program, scope.rounds, scope.calls_in_a_round)
            .map(|samples| if task.ranked { samples } else { Vec::new() })
    }

    fn examine<'t>(
        &self,
        task: &Task,
        judge: &mut Judge<'t>,
        prepared: &Prepared,
        scope: &Scope<'t>,
    ) -> Result<Outcome> {
        let (mut findings, mut samples) = (Vec::from_iter(prepared.sources.and_then(Sources::warning)), Vec::new());
        let runnable = prepared.program.is_ok();
        match &prepared.program {
            Ok(program) => {
                match self.run(task, judge, program, scope, &mut findings) {
                    Ok(timed) => samples = timed,
                    Err(halt) => findings.push(halt.into_finding()?),
                }
                program.launch.code.built().inspect(|built| add_doubts(&mut findings, &built.doubts));
                let shown = if Verdict::of(&findings) == Verdict::Passed { scope.shown } else { Shown::Part };
                findings.extend(judge.conclude(program, shown));
                if let Some(sources) = prepared.sources {
                    self.sanitize(task, judge, (sources, program), scope, &mut findings)?;
                }
            }
            Err(halt) => findings.push(halt.clone().into_finding()?),
        }
        samples.retain(|_| Verdict::of(&findings) == Verdict::Passed);
        let (mut emulation, warnings) = judge.take_emulation().unzip();
        findings.extend(warnings.into_iter().flatten());
        if let Some(sources) = prepared.sources {
            let lines = emulation.iter_mut().flat_map(|it| &mut it.explanation).flat_map(|it| &mut it.accesses);
            name_as_on_disk(sources, &mut findings, lines.map(|line| &mut line.file));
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
            toolchain: prepared.toolchain.clone(),
            findings,
            samples,
            emulation,
        })
    }
}

/// A source is built under the name that the task gives it.
fn name_as_on_disk<'f>(
    sources: &Sources,
    findings: &'f mut [Finding],
    other_names: impl Iterator<Item = &'f mut String>,
) {
    let (built, own) = (&sources.entry.file, &sources.name_on_disk);
    for text in findings.iter_mut().flat_map(|finding| finding.notes.iter_mut().chain([&mut finding.message])) {
        *text = text.replace(&format!(" at {built}:"), &format!(" at {own}:"));
    }
    let names = findings.iter_mut().flat_map(|finding| &mut finding.file).chain(other_names);
    names.filter(|file| *file == built).for_each(|file| file.clone_from(own));
}

/// A compiler's warning is often wrong, so it is shown only beside a failure that it could explain.
fn add_doubts(findings: &mut [Finding], doubts: &[Finding]) {
    let could_follow =
        |finding: &&mut Finding| matches!(finding.kind, Kind::WrongValues | Kind::NotFinite | Kind::Crash);
    let Some(failure) = findings.iter_mut().find(could_follow) else { return };
    let kind = failure.kind;
    let doubts = Vec::from_iter(doubts.iter().filter(|doubt| [Kind::Uninitialised, kind].contains(&doubt.kind)));
    for (at, Finding { message, file, line, .. }) in doubts.iter().enumerate() {
        let place = format!("{}:{}", file.as_deref().unwrap_or_default(), line.unwrap_or_default());
        failure.notes.insert(at, format!("the compiler warns at {place}: {message}"));
    }
    let Some(first) = doubts.first().filter(|_| failure.file.is_none()) else { return };
    if first.kind == Kind::Uninitialised {
        (failure.file, failure.line) = (first.file.clone(), first.line);
        failure.help = Some("start with the compiler's warning: give each variable a value before it is read".into());
    } else {
        failure.help = failure.help.take().map(|help| help + "; a variable that is never used may be the missing step");
    }
}
