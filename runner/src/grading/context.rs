//! What all the work of one command shares.

use std::io;

use super::pipeline::{Pipeline, Preparer, Scope};
use crate::backend::{Backend, BackendSelector, DeviceChoice};
use crate::build::{Installer, Tools};
use crate::course::Course;
use crate::error::{Error, IoContext, Result};
use crate::events::Observer;
use crate::judge::{TestData, TestDataCache, reference_time};
use crate::ledger::Hardware;
use crate::machine::capacity;
use crate::spec::Task;
use crate::worker::HostPool;

/// The size of a seed. There are too many for a submission to find one by trial from its warm-up's
/// input, and any JSON reader holds each exactly.
const SEED_BITS: u32 = 53;

/// Draws a seed that no submission can guess.
pub fn fresh_seed() -> Result<u64> {
    let bits = getrandom::u64()
        .map_err(|error| io::Error::other(error.to_string()))
        .or_cannot("draw a seed")?;
    Ok(bits >> (u64::BITS - SEED_BITS))
}

/// Whether submissions and compilers are confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxChoice {
    /// They are confined as far as this machine allows.
    Use,
    /// The user has asked for no sandbox.
    Waive,
}

/// What the user asks of any command that runs submissions.
#[derive(Clone, Copy, Debug)]
pub struct ContextOptions {
    /// Where CUDA runs.
    pub device: DeviceChoice,
    /// Whether nothing may be downloaded.
    pub offline: bool,
    /// The seed from which all inputs are drawn.
    pub seed: u64,
    /// Whether submissions are confined.
    pub sandbox: SandboxChoice,
}

/// The course, the tools and the test data of one command. Making it looks for nothing yet.
pub struct Context<'a> {
    pub(super) course: &'a Course,
    pub(super) observer: Observer<'a>,
    pub(super) preparer: Preparer<'a>,
    seed: u64,
    /// It carries small test data from one task to the next.
    test_data_cache: TestDataCache,
}

impl<'a> Context<'a> {
    /// A context for `course`, whose work is reported to `observer`.
    pub fn new(course: &'a Course, options: ContextOptions, observer: Observer<'a>) -> Self {
        let device = match options.device {
            DeviceChoice::Auto if course.is_emulated() => DeviceChoice::Emulator,
            asked => asked,
        };
        let backends = BackendSelector::new(device, course.card(), course.hazards());
        let installer = Installer {
            offline: options.offline,
            observer,
        };
        let tools = Tools::new(installer, course.python());
        let preparer = Preparer::new(course, backends, tools, observer);
        Self {
            course,
            observer,
            preparer: match options.sandbox {
                SandboxChoice::Use => preparer,
                SandboxChoice::Waive => preparer.without_sandbox(),
            },
            seed: options.seed,
            test_data_cache: TestDataCache::default(),
        }
    }

    /// The seed from which all inputs are drawn.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Refuses to go on without a sandbox, unless the user has waived it. A command that runs
    /// other people's code calls this first.
    pub fn require_sandbox(&self) -> Result<()> {
        let Some(limitation) = self.preparer.sandbox_support()?.limitation() else {
            return Ok(());
        };
        let remedy = limitation.help.as_deref().unwrap_or_default();
        Err(Error::machine(
            &limitation.message,
            format!(
                "{remedy}. `--no-sandbox` goes on without one, \
                 and lets a submission do all that you can"
            ),
        ))
    }

    /// Gives `task` the sizes that it has on this machine's GPU, and refuses it if its reference
    /// would take too long.
    pub fn fit(&self, mut task: Task) -> Result<Task> {
        if task.names_device() {
            match self.preparer.backends().for_cuda().map(Backend::properties) {
                Ok(Some(properties)) => task = task.on_device(&properties)?,
                Ok(None) => {}
                // Each submission's outcome will tell of this error.
                Err(error) => tracing::debug!("`{}` keeps its default sizes: {error}", task.name),
            }
        }
        reference_time::require_feasible(&task, task.graded_cases())?;
        Ok(task)
    }

    /// Gives `task` a case at the sizes in `text`, unless it has one, and returns that case's label.
    pub fn add_case(&self, task: &mut Task, text: &str) -> Result<String> {
        if !task.is_new_case(text) {
            return Ok(text.into());
        }
        let case = task.case_at(text)?;
        let label = case.label.clone();
        if task.is_new_case(&label) {
            reference_time::require_feasible(task, [&case])?;
            task.cases.push(case);
        }
        Ok(label)
    }

    /// Where CUDA runs. It fails if the GPU is broken, or is absent though it was asked for.
    pub fn cuda_backend(&self) -> Result<&Backend> {
        self.preparer.backends().for_cuda()
    }

    /// A pipeline that makes the calls of `scope`. The cached test data that `task` has no use for
    /// is freed, so only one task may have pipelines at a time.
    pub(super) fn pipeline<'p>(&'p self, task: &'p Task, scope: &'p Scope<'p>) -> Pipeline<'p> {
        let test_data = self.test_data(task, &self.test_data_cache);
        Pipeline::new(&self.preparer, test_data, scope, self.seed, self.observer)
    }

    /// The test data of `task`, of which `cache` keeps what is small.
    pub(super) fn test_data<'t>(
        &'t self,
        task: &'t Task,
        cache: &'t TestDataCache,
    ) -> TestData<'t> {
        let preparer = &self.preparer;
        let programs = HostPool::new(preparer.tools(), || preparer.confinement(task));
        TestData::new(task, self.seed, cache, self.observer).with_programs(programs)
    }

    /// The hardware that runs `task` here. A GPU that does not work is left out.
    pub(super) fn hardware(&self, task: &Task) -> Hardware {
        let backend = self.preparer.usable_backend(task);
        Hardware {
            processor: capacity::processor(),
            threads: Some(self.course.threads()),
            gpu: backend.and_then(Backend::device_name),
        }
    }
}
