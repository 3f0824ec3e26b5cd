//! Finds out what this machine can do, by building and running a small task on it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{DeviceChoice, Grader, Scope};
use crate::build::{self, Sources, Toolkit};
use crate::course::Course;
use crate::document::Document;
use crate::error::{Error, Result};
use crate::events::Observer;
use crate::judge::{self, data::CallData};
use crate::machine::{capacity, folders};
use crate::spec::{Language, Task};
use crate::timing::CALLS_IN_A_ROUND;

const TRIAL_SPEC: &str = include_str!("../../glue/trial/trial.toml");
const TRIAL_CPP: &str = include_str!("../../glue/trial/trial.cpp");
const TRIAL_CUDA: &str = include_str!("../../glue/trial/trial.cu");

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
            Ok(detail) => Self { subject, health: Health::Ok, detail, help: None },
            Err(error) => Self { subject, health: otherwise, detail: error.message, help: error.help },
        }
    }
}

/// Installs nothing.
pub fn diagnose(course: &Course, tasks: &[Task], observer: Observer) -> Result<Vec<Diagnosis>> {
    let grader = Grader::new(course, DeviceChoice::Gpu, true, 0, observer);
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
        Diagnosis::of("course", Health::Broken, Ok(format!("{} tasks, {place}", tasks.len()))),
        Diagnosis::of(
            "processor",
            Health::Broken,
            Ok(format!("{}, {} cores", capacity::processor(), capacity::cores())),
        ),
        Diagnosis::of("memory", Health::Limited, memory(tasks)),
        Diagnosis::of("cache", Health::Broken, cache),
        Diagnosis::of("C++", Health::Broken, trial(&grader, Language::Cpp)),
    ];

    let gpu = grader.gpu().map_err(|halt| {
        Error::machine(
            halt.summary(),
            "CUDA tasks are built, and then reported as not checked; running them takes an NVIDIA GPU",
        )
    });
    let described = gpu.clone().map(|gpu| {
        format!(
            "{}, sm_{}, {}, driver for CUDA {}",
            gpu.name,
            gpu.architecture,
            capacity::gibibytes(gpu.memory),
            gpu.driver
        )
    });
    diagnoses.push(Diagnosis::of("GPU", Health::Limited, described));
    diagnoses.push(match Toolkit::find() {
        Ok(Some(toolkit)) => {
            let tried = match gpu {
                Ok(_) => trial(&grader, Language::Cuda),
                Err(_) => trial_build(&grader),
            };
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
            Diagnosis::of("CUDA", Health::Limited, Err(Error::machine("no nvcc was found", help)))
        }
        Err(error) => Diagnosis::of("CUDA", Health::Broken, Err(error)),
    });
    let unconfined = Error::machine(
        "none: a submission can read, write and connect as you can",
        "grade other people's code in a container, or as a user with nothing to lose",
    );
    diagnoses.push(Diagnosis::of("sandbox", Health::Limited, Err(unconfined)));
    Ok(diagnoses)
}

fn memory(tasks: &[Task]) -> Result<String> {
    let needs = tasks
        .iter()
        .map(|task| CallData::bytes(&task.bench) * CALLS_IN_A_ROUND as u64 + judge::call_bytes(&task.bench));
    let needed = needs.max().unwrap_or(0);
    capacity::require_memory(needed, "grading the largest task")?;
    let free = capacity::available_memory().map_or("an unknown amount".into(), capacity::gibibytes);
    Ok(format!("{free} free; grading the largest task takes {}", capacity::gibibytes(needed)))
}

fn with_trial<T>(language: Language, work: impl FnOnce(&Task, Sources) -> Result<T>) -> Result<T> {
    let task = Task::load("trial", Document::new("trial.toml", TRIAL_SPEC))?;
    let (entry, text) =
        if language == Language::Cpp { (&task.entries[0], TRIAL_CPP) } else { (&task.entries[1], TRIAL_CUDA) };
    let files = BTreeMap::from([(entry.file.clone().into(), text.into())]);
    work(&task, Sources { entry, files, name_on_disk: entry.file.clone() })
}

fn trial(grader: &Grader, language: Language) -> Result<String> {
    with_trial(language, |task, sources| {
        let outcome = grader.check_sources(task, "trial", Ok(sources), &Scope::quick(task))?;
        match outcome.findings.into_iter().next() {
            None => Ok(format!("builds and runs: {}", outcome.toolchain.unwrap_or_default())),
            Some(finding) => Err(Error::machine(finding.message, finding.help.unwrap_or_default())),
        }
    })
}

fn trial_build(grader: &Grader) -> Result<String> {
    with_trial(Language::Cuda, |_, sources| {
        let built = grader.compiler(&sources).and_then(|compiler| {
            build::build(&sources, &compiler).map(|_| format!("builds: {}", compiler.description))
        });
        built.or_else(|halt| {
            halt.into_finding()
                .and_then(|finding| Err(Error::machine(finding.message, finding.help.unwrap_or_default())))
        })
    })
}
