//! Finds out what this machine can do, by building and running a small task on it.

use serde::Serialize;

use super::trial::with_trial;
use super::{Grader, Scope};
use crate::build::{self, Toolkit};
use crate::course::Course;
use crate::error::{Error, Result};
use crate::gpu::{self, Probed};
use crate::judge;
use crate::machine::{capacity, folders};
use crate::outcome::Halt;
use crate::spec::{Language, Task};
use crate::timing::CALLS_IN_A_ROUND;
use crate::worker::arena;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// The runner works, but can do less.
    Limited,
    Broken,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub subject: &'static str,
    pub health: Health,
    pub detail: String,
    pub help: Option<String>,
}

impl Diagnosis {
    fn of(subject: &'static str, otherwise: Health, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self {
                subject,
                health: Health::Ok,
                detail,
                help: None,
            },
            Err(error) => Self {
                subject,
                health: otherwise,
                detail: error.message,
                help: error.help,
            },
        }
    }
}

/// `grader` should be offline, so that nothing is installed.
pub fn diagnose(grader: &Grader, tasks: &[Task]) -> Result<Vec<Diagnosis>> {
    let course = grader.course;
    let place = if course.exists {
        format!("in {}", course.root.display())
    } else {
        "built in; there is no course.toml here".into()
    };
    let cache = folders::cache().and_then(|cache| {
        folders::scratch_in(&cache)?;
        capacity::require_disk_space(&cache).map(|()| cache.display().to_string())
    });
    let mut diagnoses = vec![
        Diagnosis::of(
            "course",
            Health::Broken,
            Ok(format!("{} tasks, {place}", tasks.len())),
        ),
        Diagnosis::of("git", Health::Broken, history(course)),
        Diagnosis::of(
            "processor",
            Health::Broken,
            Ok(format!(
                "{}, {} cores",
                capacity::processor(),
                capacity::cores()
            )),
        ),
        Diagnosis::of("memory", Health::Limited, memory(tasks)),
        Diagnosis::of("cache", Health::Broken, cache),
        Diagnosis::of("C++", Health::Broken, trial(grader, Language::Cpp)),
    ];

    let gpu = graphics_card();
    let has_gpu = gpu.health == Health::Ok;
    diagnoses.push(gpu);
    diagnoses
        .extend(has_gpu.then(|| Diagnosis::of("keeper", Health::Limited, device_memory(grader))));
    diagnoses.push(match Toolkit::find() {
        Ok(Some(toolkit)) => {
            let tried = trial(grader, Language::Cuda);
            Diagnosis::of(
                "CUDA",
                Health::Broken,
                tried.map(|detail| format!("{detail}, in {}", toolkit.root.display())),
            )
        }
        Ok(None) => {
            let help = format!(
                "the first CUDA build installs CUDA {} with pip, unless --offline is given",
                build::INSTALLED_TOOLKIT
            );
            Diagnosis::of(
                "CUDA",
                Health::Limited,
                Err(Error::machine("no nvcc was found", help)),
            )
        }
        Err(error) => Diagnosis::of("CUDA", Health::Broken, Err(error)),
    });
    if tasks
        .iter()
        .flat_map(|task| &task.entries)
        .any(|entry| entry.language == Language::Python)
    {
        diagnoses.extend(python(grader, has_gpu));
    }
    diagnoses.push(Diagnosis::of("sandbox", Health::Limited, sandbox(grader)));
    Ok(diagnoses)
}

/// Ranks and deadlines come from the course's history, so all of it must be there to read.
fn history(course: &Course) -> Result<String> {
    if !course.exists {
        return Ok("there is no course here, so no history to read".into());
    }
    let hand_ins = course.hand_ins()?;
    if let Some(error) = hand_ins
        .shallow
        .as_ref()
        .or(hand_ins.stale_submodule.as_ref())
    {
        return Err(error.clone());
    }
    Ok(match hand_ins.commit_count() {
        0 => "the course is not a git repository, or has no commit yet, so work arrives when `grade` first sees it"
            .into(),
        count => format!("reads the course's whole history; commits: {count}"),
    })
}

fn graphics_card() -> Diagnosis {
    match gpu::probe() {
        Ok(Probed::Gpu(gpu)) => {
            let memory = capacity::gibibytes(gpu.memory);
            let detail = format!(
                "{}, sm_{}, {memory}, driver for CUDA {}",
                gpu.name, gpu.architecture, gpu.driver
            );
            Diagnosis::of("GPU", Health::Ok, Ok(detail))
        }
        Ok(Probed::NoGpu(reason)) => {
            let help = "`.cu` files are checked on the emulator; timing them, and running Python, take an NVIDIA GPU";
            Diagnosis::of(
                "GPU",
                Health::Limited,
                Err(Error::machine(gpu::absent(&reason).message, help)),
            )
        }
        Err(error) => Diagnosis::of("GPU", Health::Broken, Err(error)),
    }
}

fn memory(tasks: &[Task]) -> Result<String> {
    let needed = tasks
        .iter()
        .map(|task| judge::memory_for(&task.bench, CALLS_IN_A_ROUND))
        .max()
        .unwrap_or(0);
    capacity::require_memory(needed, "grading the largest task")?;
    let free = capacity::available_memory().map_or("an unknown amount".into(), capacity::gibibytes);
    Ok(format!(
        "{free} free; grading the largest task takes {}",
        capacity::gibibytes(needed)
    ))
}

fn as_error(halt: Halt) -> Error {
    halt.into_finding().map_or_else(
        |error| error,
        |finding| Error::machine(finding.message, finding.help.unwrap_or_default()),
    )
}

/// The interpreter; and, with a GPU to try them on, each package that the course promises.
fn python(grader: &Grader, has_gpu: bool) -> Vec<Diagnosis> {
    let script = match with_trial(Language::Python, |task, sources| {
        grader.script(task, &sources).map_err(as_error)
    }) {
        Ok(script) => script,
        Err(error) => return vec![Diagnosis::of("Python", Health::Limited, Err(error))],
    };
    let (mut working, mut broken) = (Vec::new(), Vec::new());
    for package in script.packages().iter().filter(|_| has_gpu) {
        match script.try_package(package) {
            Ok(()) => working.push(package.as_str()),
            Err(error) => broken.push(Diagnosis::of("Python", Health::Limited, Err(error))),
        }
    }
    let packages = if working.is_empty() {
        String::new()
    } else {
        format!(", with {}", working.join(", "))
    };
    [Diagnosis::of(
        "Python",
        Health::Limited,
        grader
            .interpreter()
            .map(|python| format!("Python {}{packages}", python.version)),
    )]
    .into_iter()
    .chain(broken)
    .collect()
}

fn sandbox(grader: &Grader) -> Result<String> {
    let support = grader.support()?;
    support.lack.clone().map_or(Ok(()), Err)?;
    if let Some(absent) = grader.course.allowed_paths().find(|path| !path.exists()) {
        let message = format!(
            "`sandbox.read` names {}, which does not exist",
            absent.display()
        );
        return Err(Error::machine(
            message,
            "a path there is absolute, or relative to course.toml",
        ));
    }
    match support.has_namespaces {
        _ if !support.is_whole() => Err(Error::machine(
            "there is none, as was asked",
            "leave out `--no-sandbox`",
        )),
        true => Ok("Landlock, seccomp and namespaces".into()),
        false => Ok("Landlock and seccomp; no namespaces, so a submission has no /dev/shm".into()),
    }
}

fn device_memory(grader: &Grader) -> Result<String> {
    if with_trial(Language::Cuda, |task, _| {
        arena::can_be_kept(&grader.bounds(task)?.sandbox)
    })? {
        return Ok("a second process holds a submission's device memory".into());
    }
    Err(Error::machine(
        "the driver cannot share device memory between processes, so a submission's own process holds it",
        "verdicts are the same, but hostile code could start early: rank on a GPU in the default compute mode, outside WSL2",
    ))
}

fn trial(grader: &Grader, language: Language) -> Result<String> {
    with_trial(language, |task, sources| {
        let outcome = grader.check_sources(task, "trial", Ok(sources), &Scope::quick(task))?;
        match outcome.findings.into_iter().next() {
            None => {
                let place = if outcome.emulation.is_some() {
                    " on the emulator"
                } else {
                    ""
                };
                Ok(format!(
                    "builds and runs{place}: {}",
                    outcome.toolchain.unwrap_or_default()
                ))
            }
            Some(finding) => Err(Error::machine(
                finding.message,
                finding.help.unwrap_or_default(),
            )),
        }
    })
}
