//! Joins the parts: builds submissions, has them judged, and keeps the ledger up to date.

mod attempts;
mod bench;
mod destination;
pub mod doctor;
mod examination;
mod grade;
mod headers;
mod inventory;
pub mod lint;
mod prepare;
mod questions;
pub mod redaction;
mod sanitize;
mod scope;
mod screening;
mod trial;
mod turns;

use std::sync::OnceLock;

pub use bench::{BenchOptions, Contender};
pub use destination::Provisional;
pub use grade::{GradeOptions, Graded, TaskResults};
pub use scope::Scope;
use turns::Step;

use crate::build::{Interpreter, Origin, Sources, Toolkit};
use crate::card::Card;
use crate::course::Course;
use crate::error::{Error, IoContext, Result};
use crate::events::Observer;
use crate::gpu::{self, Gpu, Probed};
use crate::judge::{Shelves, Values, reference_time};
use crate::ledger::Hardware;
use crate::machine::capacity;
use crate::outcome::{Halt, Outcome};
use crate::sandbox::Support;
use crate::spec::{Properties, Task};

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
    /// Whether every task's ledger can be read.
    ledger: OnceLock<Result<()>>,
    small_values: Shelves,
}

/// Who, and their sources or why there are none.
type Named<'s> = (&'s str, &'s Result<Sources<'s>, Halt>);

/// Too many for a submission to find by trial from its warm-up input; few enough for any JSON reader.
pub fn fresh_seed() -> Result<u64> {
    Ok(getrandom::u64()
        .map_err(|error| std::io::Error::other(error.to_string()))
        .or_cannot("draw a seed")?
        >> 11)
}

impl<'a> Grader<'a> {
    pub fn new(
        course: &'a Course,
        device: DeviceChoice,
        offline: bool,
        seed: u64,
        observer: Observer<'a>,
    ) -> Self {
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
            ledger: OnceLock::new(),
            small_values: Shelves::default(),
        }
    }

    pub fn without_sandbox(self) -> Self {
        Self {
            support: Ok(Support::WAIVED).into(),
            ..self
        }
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
        self.support
            .get_or_init(Support::probe)
            .as_ref()
            .map_err(Clone::clone)
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The task, with the sizes that it has on this machine's GPU. Refuses one whose reference would take too long.
    pub fn fit(&self, task: Task) -> Result<Task> {
        let task = match task.names_device().then(|| self.target()) {
            Some(Ok(Target::Gpu(gpu))) => task.on_device(&gpu.properties)?,
            Some(Ok(Target::Emulator(card))) => task.on_device(&Properties::of(card))?,
            _ => task,
        };
        reference_time::require_feasible(&task, task.all_cases())?;
        Ok(task)
    }

    pub fn check(&self, task: &Task, who: &str, origin: &Origin, scope: &Scope) -> Result<Outcome> {
        self.check_sources(task, who, self.course.sources(task, origin), scope)
    }

    pub fn check_all(
        &self,
        task: &Task,
        submissions: &[(String, Origin)],
        scope: &Scope,
    ) -> Result<Vec<Outcome>> {
        let sources: Vec<_> = submissions
            .iter()
            .map(|(_, origin)| self.course.sources(task, origin))
            .collect();
        let named: Vec<_> = submissions
            .iter()
            .map(|(who, _)| who.as_str())
            .zip(&sources)
            .collect();
        self.run_each(task, &named, scope)
    }

    fn check_sources(
        &self,
        task: &Task,
        who: &str,
        sources: Result<Sources, Halt>,
        scope: &Scope,
    ) -> Result<Outcome> {
        Ok(self.run_each(task, &[(who, &sources)], scope)?.remove(0))
    }

    /// For submissions that take no position. The outcomes are in the order given.
    fn run_each(&self, task: &Task, submissions: &[Named], scope: &Scope) -> Result<Vec<Outcome>> {
        let (values, mut outcomes) = (self.values(task), Vec::new());
        self.take_turns(
            task,
            &mut self.screen(&values, submissions, scope)?,
            &[],
            scope,
            |_, step| {
                if let Step::Done(outcome) = step {
                    outcomes.push(*outcome);
                }
                Ok(())
            },
        )?;
        Ok(outcomes)
    }

    fn values<'v>(&'v self, task: &'v Task) -> Values<'v> {
        Values::new(task, self.seed, &self.small_values, self.observer)
    }

    fn target(&self) -> Result<&Target> {
        self.target
            .get_or_init(|| self.choose_target())
            .as_ref()
            .map_err(Clone::clone)
    }

    fn choose_target(&self) -> Result<Target> {
        let emulator = Target::Emulator(self.course.card());
        if self.device == DeviceChoice::Emulator {
            return Ok(emulator);
        }
        match gpu::probe()? {
            Probed::Gpu(gpu) => Ok(Target::Gpu(gpu)),
            Probed::NoGpu(reason) if self.device == DeviceChoice::Gpu => Err(gpu::absent(&reason)),
            Probed::NoGpu(_) => Ok(emulator),
        }
    }

    /// The card, if this task's CUDA is emulated.
    fn card_for(&self, task: &Task) -> Option<&Card> {
        if let Target::Emulator(card) = task.needs_gpu().then(|| self.target().ok())?? {
            Some(card)
        } else {
            None
        }
    }

    /// The memory of the GPU, if this task's CUDA runs on one.
    fn gpu_memory_for(&self, task: &Task) -> Option<u64> {
        if let Target::Gpu(gpu) = task.needs_gpu().then(|| self.target().ok())?? {
            Some(gpu.memory)
        } else {
            None
        }
    }

    fn hardware(&self, task: &Task) -> Hardware {
        let gpu =
            task.needs_gpu()
                .then(|| self.target().ok())
                .flatten()
                .map(|target| match target {
                    Target::Gpu(gpu) => gpu.name.clone(),
                    Target::Emulator(card) => card.name(),
                });
        Hardware {
            processor: capacity::processor(),
            threads: Some(self.course.threads()),
            gpu,
        }
    }
}
