//! `runner doctor`: finds out what this machine can do, by building and running a small task on it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::context::Context;
use super::pipeline::{Candidate, Scope};
use super::promised_packages::{self, Availability};
use crate::backend::OclgrindSettings;
use crate::build::toolchain::{self, Cpp, Cuda, OpenCl, Python, Toolchain};
use crate::build::{PINNED_TOOLKIT_VERSION, Script, ScriptBuilder, Toolkit, TorchBuild};
use crate::course::Course;
use crate::error::{Error, Result};
use crate::gpu::{self, Probed};
use crate::judge::{self, TestDataCache};
use crate::machine::{capacity, folders};
use crate::outcome::{Finding, Halt};
use crate::report::faults::describe;
use crate::spec::Task;
use crate::timing::{CALLS_IN_A_ROUND, SLACK_WITHOUT_KEEPER};
use crate::worker::arena::{self, KeeperSupport};

/// The state of one part of the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// The part works.
    Ok,
    /// The runner works, but can do less.
    Limited,
    /// The part fails, and the runner needs it.
    Broken,
}

/// What `doctor` found of one part of the machine.
#[derive(Serialize)]
pub struct HealthCheck {
    /// The part, such as `memory`.
    pub subject: &'static str,
    /// Its state.
    pub health: Health,
    /// What it offers, or what is wrong with it.
    pub detail: String,
    /// What the user can do, if something is wrong.
    pub help: Option<String>,
}

impl HealthCheck {
    fn ok(subject: &'static str, detail: String) -> Self {
        Self {
            subject,
            health: Health::Ok,
            detail,
            help: None,
        }
    }

    fn failed(subject: &'static str, health: Health, error: Error) -> Self {
        Self {
            subject,
            health,
            detail: error.message,
            help: error.help,
        }
    }

    /// The check of a part that the runner needs.
    fn required(subject: &'static str, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self::ok(subject, detail),
            Err(error) => Self::failed(subject, Health::Broken, error),
        }
    }

    /// The check of a part without which the runner can do less.
    fn optional(subject: &'static str, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self::ok(subject, detail),
            Err(error) => Self::failed(subject, Health::Limited, error),
        }
    }
}

/// Checks all that grading `tasks` needs. With an offline `context` it installs nothing.
pub fn diagnose(context: &Context, tasks: &[Task]) -> Result<Vec<HealthCheck>> {
    let course = context.course;
    let doctor = Doctor { context };
    let processor = format!("{}, {} cores", capacity::processor(), capacity::cores());
    let mut checks = vec![
        HealthCheck::ok("course", describe_course(course, tasks)),
        HealthCheck::required("git", git_history(course)),
        HealthCheck::ok("processor", processor),
        HealthCheck::optional("memory", memory(tasks)),
        HealthCheck::required("cache", cache()),
        HealthCheck::required(Cpp.name(), doctor.run_trial(&Cpp)),
    ];

    let gpu = graphics_card();
    let gpu_health = gpu.health;
    checks.push(gpu);
    if gpu_health == Health::Ok {
        checks.push(HealthCheck::optional("keeper", doctor.keeper()));
    }
    let cuda = doctor.cuda(gpu_health);
    checks.push(cuda.unwrap_or_else(|error| HealthCheck::required(Cuda.name(), Err(error))));
    if tasks.iter().any(Task::uses_opencl) {
        checks.push(doctor.opencl(gpu_health));
    }

    let mut entries = tasks.iter().flat_map(|task| &task.entries);
    if entries.any(|entry| !entry.language.is_compiled()) {
        checks.extend(doctor.python(tasks, gpu_health));
    }
    if tasks.iter().any(Task::has_programs) {
        checks.push(HealthCheck::required("programs", doctor.programs(tasks)));
    }
    checks.push(HealthCheck::optional("sandbox", doctor.sandbox()));
    Ok(checks)
}

fn describe_course(course: &Course, tasks: &[Task]) -> String {
    let count = tasks.len();
    if course.exists {
        format!("{count} tasks, in {}", course.root.display())
    } else {
        format!("{count} tasks, built in; there is no course.toml here")
    }
}

/// Ranks and deadlines come from the course's history, so all of it must be there to read.
fn git_history(course: &Course) -> Result<String> {
    if !course.exists {
        return Ok("there is no course here, so no history to read".into());
    }
    let hand_ins = course.hand_ins()?;
    if let Some(error) = hand_ins.missing_history() {
        return Err(error.clone());
    }
    Ok(match hand_ins.commit_count() {
        0 => "the course is not a git repository, or has no commit yet, \
              so work arrives when `grade` first sees it"
            .into(),
        count => format!("reads the course's whole history; commits: {count}"),
    })
}

fn memory(tasks: &[Task]) -> Result<String> {
    let needed = tasks
        .iter()
        .map(|task| judge::memory_for(&task.bench, CALLS_IN_A_ROUND))
        .max()
        .unwrap_or(0);
    capacity::require_memory(needed, "grading the largest task")?;
    let free = match capacity::available_memory() {
        Some(bytes) => capacity::gibibytes(bytes),
        None => "an unknown amount".into(),
    };
    let needed = capacity::gibibytes(needed);
    Ok(format!(
        "{free} free; grading the largest task takes {needed}"
    ))
}

fn cache() -> Result<String> {
    let cache = folders::cache()?;
    // Making a scratch folder shows that the cache can be written.
    folders::scratch_in(&cache)?;
    capacity::require_disk_space(&cache)?;
    Ok(cache.display().to_string())
}

fn graphics_card() -> HealthCheck {
    const SUBJECT: &str = "GPU";
    match gpu::probe() {
        Ok(Probed::Gpu(gpu)) => {
            let memory = capacity::gibibytes(gpu.memory);
            let detail = format!(
                "{}, sm_{}, {memory}, driver for CUDA {}",
                gpu.name, gpu.architecture, gpu.driver
            );
            HealthCheck::ok(SUBJECT, detail)
        }
        Ok(Probed::NoGpu(reason)) => {
            let help =
                "CUDA and Python are checked on the emulator; timing them takes an NVIDIA GPU";
            let error = Error::machine(gpu::absent(&reason).message, help);
            HealthCheck::failed(SUBJECT, Health::Limited, error)
        }
        Err(error) => HealthCheck::failed(SUBJECT, Health::Broken, error),
    }
}

/// Makes the checks that build or run something.
struct Doctor<'d> {
    context: &'d Context<'d>,
}

impl Doctor<'_> {
    /// Builds and runs the trial task's solution for `toolchain`.
    fn run_trial(&self, toolchain: &dyn Toolchain) -> Result<String> {
        let task = toolchain::trial_task()?;
        let candidate = Candidate::of_sources("trial", toolchain::trial_sources(&task, toolchain));
        let scope = Scope::quick(&task).without_hazards();
        let outcome = self.context.pipeline(&task, &scope).run_one(candidate)?;
        if let Some(finding) = outcome.findings.first() {
            return Err(error_of_finding(finding));
        }

        let tools = outcome.toolchain.unwrap_or_default();
        Ok(match outcome.emulation {
            Some(emulation) if emulation.card == OclgrindSettings::NAME => {
                format!("builds and runs on Oclgrind: {tools}")
            }
            Some(_) => format!("builds and runs on the emulator: {tools}"),
            None => format!("builds and runs: {tools}"),
        })
    }

    /// What has still to be downloaded is no fault, and leaves nothing to try.
    fn cuda(&self, gpu_health: Health) -> Result<HealthCheck> {
        let subject = Cuda.name();
        let not_yet = |message: &str, part: &str| {
            let help =
                format!("the first CUDA build installs {part} with pip, unless --offline is given");
            HealthCheck::failed(subject, Health::Limited, Error::machine(message, help))
        };
        let Some(toolkit) = Toolkit::find()? else {
            let part = format!("CUDA {PINNED_TOOLKIT_VERSION}");
            return Ok(not_yet("no nvcc was found", &part));
        };
        if gpu_health == Health::Ok && toolkit.awaits_cupti()? {
            return Ok(not_yet("the toolkit has no CUPTI, which a GPU needs", "it"));
        }
        let trial = self.run_trial(&Cuda)?;
        let detail = format!("{trial}, in {}", toolkit.root.display());
        Ok(HealthCheck::ok(subject, detail))
    }

    /// A machine with a GPU must run the course's OpenCL. Without one, Oclgrind is a convenience.
    fn opencl(&self, gpu_health: Health) -> HealthCheck {
        let trial = self.run_trial(&OpenCl);
        if gpu_health == Health::Ok {
            HealthCheck::required(OpenCl.name(), trial)
        } else {
            HealthCheck::optional(OpenCl.name(), trial)
        }
    }

    /// Builds and loads each generator, reference and checker, which may need rustc or NumPy.
    fn programs(&self, tasks: &[Task]) -> Result<String> {
        let cache = TestDataCache::default();
        for task in tasks {
            let prepared = self.context.test_data(task, &cache).prepare_programs();
            prepared.map_err(|mut error| {
                error.message = format!("in `{}`, {error}", task.name);
                error
            })?;
        }
        Ok("the tasks' generators, references and checkers build and load".into())
    }

    fn keeper(&self) -> Result<String> {
        let task = toolchain::trial_task()?;
        let sandbox = self.context.preparer.confinement(&task)?.sandbox;
        let slack = SLACK_WITHOUT_KEEPER * 1e3;
        let message = match arena::try_keeper(&sandbox).map_err(error_of_halt)? {
            KeeperSupport::Clock { overhead } => {
                return Ok(format!(
                    "a second process holds a submission's device memory and times its calls, \
                     less {:.0} µs for handing the GPU over",
                    overhead * 1e6
                ));
            }
            KeeperSupport::Memory => format!(
                "a second process holds a submission's device memory, but cannot time its calls: \
                 a forged time can be up to {slack} ms too short"
            ),
            KeeperSupport::None => format!(
                "the driver cannot share device memory between processes, so a submission's own \
                 process holds it: a forged time can be up to {slack} ms too short, and code that \
                 takes over the copies can get down to the floor of the memory's speed"
            ),
        };
        Err(Error::machine(
            message,
            "verdicts and honest times are the same: rank on a GPU in the default compute mode, \
             outside WSL2, and see the cause with `--verbose`",
        ))
    }

    /// Checks the interpreter and, with a GPU to try them on, each of the course's packages. A
    /// package that the runner can install is no fault.
    fn python(&self, tasks: &[Task], gpu_health: Health) -> Vec<HealthCheck> {
        let subject = Python.name();
        let script = match self.trial_script() {
            Ok(script) => script,
            Err(error) => return vec![HealthCheck::failed(subject, Health::Limited, error)],
        };

        let mut left_to_runner = promised_packages::installable(self.context.course, tasks);
        let mut working = Vec::new();
        let mut failures = Vec::new();
        if gpu_health == Health::Ok {
            for package in script.packages() {
                match script.try_package(package) {
                    Ok(()) => {
                        left_to_runner.remove(package);
                        working.push(package.as_str());
                    }
                    Err(error) if left_to_runner.contains(package) => {
                        tracing::debug!("the runner's own `{package}` is needed: {error}");
                    }
                    Err(error) => failures.push(HealthCheck::optional(subject, Err(error))),
                }
            }
        }

        let mut checks = vec![HealthCheck::optional(subject, self.interpreter(&working))];
        if !left_to_runner.is_empty() {
            let detail = self.own_packages(&left_to_runner, gpu_health);
            checks.push(HealthCheck::optional("packages", detail));
        }
        checks.extend(failures);
        checks
    }

    /// Says which of `packages` the runner has installed, and what the others would download.
    fn own_packages(&self, packages: &BTreeSet<String>, gpu_health: Health) -> Result<String> {
        let torch = if gpu_health == Health::Ok && !self.context.course.is_emulated() {
            TorchBuild::Cuda
        } else {
            TorchBuild::Cpu
        };
        Ok(Availability::of(packages, torch)?.describe())
    }

    fn trial_script(&self) -> Result<Script> {
        let preparer = &self.context.preparer;
        let task = toolchain::trial_task()?;
        let builder = ScriptBuilder::new(preparer.tools(), preparer.confinement(&task)?);
        let sources = toolchain::trial_sources(&task, &Python);
        builder.build(&sources).map_err(error_of_halt)
    }

    fn interpreter(&self, working_packages: &[&str]) -> Result<String> {
        let version = &self.context.preparer.tools().interpreter()?.version;
        Ok(match working_packages {
            [] => format!("Python {version}"),
            packages => format!("Python {version}, with {}", packages.join(", ")),
        })
    }

    fn sandbox(&self) -> Result<String> {
        let support = self.context.preparer.sandbox_support()?;
        if let Some(limitation) = support.limitation() {
            return Err(limitation.clone());
        }
        let mut allowed_paths = self.context.course.allowed_paths();
        if let Some(absent) = allowed_paths.find(|path| !path.exists()) {
            let absent = absent.display();
            return Err(Error::machine(
                format!("`sandbox.read` names {absent}, which does not exist"),
                "a path there is absolute, or relative to course.toml",
            ));
        }
        if !support.is_complete() {
            return Err(Error::machine(
                "there is none, as was asked",
                "leave out `--no-sandbox`",
            ));
        }
        let means = if support.has_separate_users() {
            "seccomp and a user for each program; no Landlock, so files that are open to all users \
             are open to submissions"
        } else if support.has_namespaces {
            "Landlock, seccomp and namespaces"
        } else {
            "Landlock and seccomp; no namespaces, so a submission has no /dev/shm"
        };
        Ok(means.into())
    }
}

/// The trial's code is right, so any finding is a fault of the machine.
fn error_of_finding(finding: &Finding) -> Error {
    let words = describe(finding);
    Error::machine(words.message, words.help.unwrap_or_default())
}

fn error_of_halt(halt: Halt) -> Error {
    match halt {
        Halt::Found(finding) => error_of_finding(&finding),
        Halt::Abort(error) => error,
    }
}
