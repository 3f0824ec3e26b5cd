//! A Python submission, made ready to run: its own folder, its syntax checked, its interpreter found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use std::{env, fs};

use serde::Deserialize;
use tempfile::TempDir;

use super::cache::Cache;
use super::mentions::words;
use super::{Sources, Toolkit, write_files};
use crate::document::nearest;
use crate::error::{Error, IoContext, Result};
use crate::machine::process::{self, Finished};
use crate::outcome::{Finding, Halt, Kind};

const WORKER: &str = "runner_worker.py";
const SURVEY: &str = "runner_survey.py";
const TRIAL: &str = "runner_trial.py";
const GLUE: [(&str, &str); 5] = [
    (WORKER, include_str!("../../glue/python/runner_worker.py")),
    (SURVEY, include_str!("../../glue/python/runner_survey.py")),
    (TRIAL, include_str!("../../glue/python/runner_trial.py")),
    ("runner_arrays.py", include_str!("../../glue/python/runner_arrays.py")),
    ("runner_driver.py", include_str!("../../glue/python/runner_driver.py")),
];
/// Compiled kernels last for one submission's processes, so that none finds another's under the same name.
const CACHE_VARIABLES: [&str; 7] = [
    "XDG_CACHE_HOME",
    "PYCUDA_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
];
/// Parts of a package with needs of their own, which get a trial of their own.
const PARTS: [&str; 1] = ["torch.utils.cpp_extension"];
const TOOL_LIMIT: Duration = Duration::from_secs(180);

/// As the course has it.
#[derive(Clone)]
pub struct Python {
    pub interpreter: PathBuf,
    /// What submissions may count on.
    pub packages: Vec<String>,
}

pub struct Script {
    python: Python,
    /// The version, for people.
    pub description: String,
    folder: TempDir,
    /// PyCUDA and PyTorch's extensions look for nvcc on PATH.
    nvcc_folder: Option<PathBuf>,
    /// The source's name here, and on disk.
    names: [String; 2],
    /// The words of its `import` lines.
    pub imported: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Survey {
    executable: PathBuf,
    version: String,
    source: Source,
}

#[derive(Deserialize)]
enum Source {
    Valid,
    Invalid {
        message: String,
        line: Option<u32>,
        log: String,
    },
    /// The functions that it defines, none of them the wanted one.
    Lacking(Vec<String>),
}

fn package_of(module: &str) -> &str {
    match module.split('.').next().unwrap_or(module) {
        "cupyx" => "cupy",
        top => top,
    }
}

fn last_line(finished: &Finished) -> &str {
    finished.log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason")
}

impl Script {
    pub fn prepare(sources: &Sources, python: Python, toolkit: Option<&Toolkit>) -> Result<Self, Halt> {
        let (entry, folder) = (sources.entry, Cache::open()?.scratch()?);
        write_files(&folder.path().join("src"), sources.files.iter().map(|(name, text)| (name.as_path(), &text[..])))?;
        write_files(&folder.path().join("glue"), GLUE.iter().map(|(name, text)| (Path::new(name), text.as_bytes())))?;
        fs::create_dir(folder.path().join("cache")).or_cannot_write(folder.path())?;
        let texts: Vec<_> = sources.files.values().map(|text| String::from_utf8_lossy(text)).collect();
        let import_lines = texts.iter().flat_map(|text| text.lines()).filter(|line| line.contains("import"));
        let imported = import_lines.flat_map(words).map(String::from).collect();
        let nvcc_folder = toolkit.and_then(|toolkit| toolkit.nvcc.parent()).map(Path::to_owned);
        let names = [entry.file.clone(), sources.name_on_disk.clone()];
        let mut script = Self { python, description: String::new(), folder, nvcc_folder, names, imported };

        let survey = script.survey(&[&entry.file, &entry.signature.function])?;
        // A launcher that forks would hide the worker's own process.
        script.python.interpreter = survey.executable;
        script.description = format!("Python {}", survey.version);
        let finding = match survey.source {
            Source::Valid => return Ok(script),
            Source::Invalid { message, line, log } => Finding {
                line,
                ..Finding::new(Kind::CompileError, message)
                    .log(&log)
                    .help("mend that line, and see that the file is saved as UTF-8")
            },
            Source::Lacking(found) => {
                let name = &entry.signature.function;
                let help = nearest(name, found.iter().map(String::as_str))
                    .map_or("define it as shown".into(), |near| format!("rename `{near}` to `{name}`"));
                Finding::new(Kind::MissingEntry, format!("the source does not define `{name}`"))
                    .note(format!("wanted: {}", entry.signature.declaration))
                    .help(help)
            }
        };
        Err(Finding { file: Some(sources.name_on_disk.clone()), ..finding }.into())
    }

    fn survey(&self, arguments: &[&str]) -> Result<Survey> {
        let unusable = |reason: &str| {
            Error::machine(
                format!("cannot run {}: {reason}", self.python.interpreter.display()),
                "install Python, or name one with `python.interpreter` in course.toml",
            )
        };
        let finished = self.run(SURVEY, arguments).map_err(|error| unusable(&error.to_string()))?;
        serde_json::from_str(last_line(&finished)).map_err(|_| unusable(last_line(&finished)))
    }

    fn command(&self, glue: &str) -> Command {
        let (mut command, folder) = (Command::new(&self.python.interpreter), self.folder.path());
        command.args(["-B", "-u"]).arg(folder.join("glue").join(glue)).current_dir(folder.join("src"));
        command.envs(CACHE_VARIABLES.map(|name| (name, folder.join("cache")))).env("PYTHONUTF8", "1");
        // An environment's tools, such as ninja, are beside its interpreter.
        let beside = self.python.interpreter.parent().filter(|beside| beside.is_absolute()).map(Path::to_owned);
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&inherited).chain(beside).chain(self.nvcc_folder.clone());
        if let Ok(path) = env::join_paths(folders.filter(|folder| folder.is_absolute())) {
            command.env("PATH", path);
        }
        process::find_libraries_in(&mut command, None);
        command
    }

    fn run(&self, glue: &str, arguments: &[&str]) -> std::io::Result<Finished> {
        let mut command = self.command(glue);
        command.args(arguments);
        process::run(command, TOOL_LIMIT)
    }

    pub fn worker_command(&self) -> Command {
        self.command(WORKER)
    }

    pub fn name_on_disk(&self, file: String) -> String {
        if file == self.names[0] { self.names[1].clone() } else { file }
    }

    pub fn packages(&self) -> &[String] {
        &self.python.packages
    }

    pub fn promises(&self, module: &str) -> bool {
        self.packages().iter().any(|package| package == package_of(module))
    }

    /// The first promised package behind `modules` that fails with code known to be right.
    pub fn broken_package<'m>(&self, modules: impl Iterator<Item = &'m String>) -> Option<Error> {
        let promised = modules.filter(|module| self.promises(module));
        let subjects: BTreeSet<_> = promised
            .flat_map(|module| {
                [package_of(module)].into_iter().chain(PARTS.into_iter().filter(move |part| part == module))
            })
            .collect();
        subjects.into_iter().find_map(|subject| self.try_package(subject).err())
    }

    /// Each is tried once in a run.
    pub fn try_package(&self, module: &str) -> Result<()> {
        static TRIED: Mutex<BTreeMap<String, Result<()>>> = Mutex::new(BTreeMap::new());
        let trial = || {
            let reason = match self.run(TRIAL, &[module]) {
                Ok(finished) if finished.succeeded() => return Ok(()),
                Ok(finished) => last_line(&finished).to_owned(),
                Err(error) => error.to_string(),
            };
            Err(Error::machine(
                format!(
                    "{} `{module}`, and it does not work here: {reason}",
                    if self.promises(module) { "the course promises" } else { "it needs" }
                ),
                format!("install or mend it for {}", self.python.interpreter.display()),
            ))
        };
        TRIED.lock().unwrap_or_else(PoisonError::into_inner).entry(module.into()).or_insert_with(trial).clone()
    }
}
