//! A small task with solutions that are known to be right. If one of them fails, the machine is at fault.

use super::{Grader, Scope};
use crate::build::Sources;
use crate::document::Document;
use crate::error::Result;
use crate::judge::{Judge, Shelves, Values};
use crate::outcome::Finding;
use crate::spec::{Language, Task};

const SPEC: &str = include_str!("../../glue/trial/trial.toml");
const CPP: &str = include_str!("../../glue/trial/trial.cpp");
const PYTHON: &str = include_str!("../../glue/trial/trial.py");
const CUDA: &str = include_str!("../../glue/trial/trial.cu");

pub(super) fn with_trial<T>(
    language: Language,
    work: impl FnOnce(&Task, Sources) -> Result<T>,
) -> Result<T> {
    let task = Task::load("trial", Document::new("trial.toml", SPEC))?;
    let (entry, text) = match language {
        Language::Cpp => (0, CPP),
        Language::Cuda => (1, CUDA),
        Language::Python => (2, PYTHON),
    };
    work(&task, Sources::of_text(&task.entries[entry], text))
}

/// Those of nvcc's flags that choose the GPUs to build for. A task's other flags may not suit the trial.
fn architecture_flags(flags: &[String]) -> Vec<String> {
    const OPTIONS: [&str; 6] = [
        "-arch",
        "--gpu-architecture",
        "-code",
        "--gpu-code",
        "-gencode",
        "--generate-code",
    ];
    let mut chosen = Vec::new();
    let mut is_value = false;
    for flag in flags {
        let option = flag
            .split_once('=')
            .map_or(flag.as_str(), |(option, _)| option);
        if is_value || OPTIONS.contains(&option) {
            chosen.push(flag.clone());
        }
        is_value = OPTIONS.contains(&flag.as_str());
    }
    chosen
}

impl Grader<'_> {
    /// Why the trial fails here, if it does, in the language of `like` and built for the same GPUs.
    pub(super) fn trial_failure(&self, like: &Sources) -> Result<Option<Finding>> {
        with_trial(like.entry.language, |task, mut sources| {
            sources.flags =
                architecture_flags(&[like.entry.flags.as_slice(), &like.flags].concat());
            let sources = Ok(sources);
            let scope = Scope::quick(task);
            let (prepared, standby) = self.prepare(task, ("trial", &sources), &scope);
            let program = match prepared.program {
                Ok(program) => program,
                Err(halt) => return halt.into_finding().map(Some),
            };
            // The shared shelves hold the values of the task that is being graded.
            let shelves = Shelves::default();
            let values = Values::new(task, self.seed, &shelves, self.observer);
            let findings =
                Judge::new(&values, self.observer).check(&program, &scope.cases, true, standby)?;
            Ok(findings.into_iter().find(Finding::is_error))
        })
    }
}
