//! A Python submission, made ready to run: its own folder, its syntax checked, its interpreter found.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use serde::Deserialize;

use super::cache::Cache;
use super::interpreter::{Interpreter, TOOL_LIMIT, last_line, unusable};
use super::mentions::words;
use super::site::write_file;
use super::{Confinement, Sources, Toolkit, text};
use crate::document::nearest;
use crate::error::{Error, IoContext, Result};
use crate::lines::Place;
use crate::machine::folders;
use crate::machine::process::{self, FinishedProcess};
use crate::outcome::{Finding, Halt, Kind};
use crate::sandbox::Sandbox;

const WORKER: &str = "runner_worker.py";
const SURVEY: &str = "runner_survey.py";
const TRIAL: &str = "runner_trial.py";
const GLUE: [(&str, &str); 8] = [
    (WORKER, include_str!("../../glue/python/runner_worker.py")),
    (SURVEY, include_str!("../../glue/python/runner_survey.py")),
    (TRIAL, include_str!("../../glue/python/runner_trial.py")),
    (
        "runner_arrays.py",
        include_str!("../../glue/python/runner_arrays.py"),
    ),
    (
        "runner_driver.py",
        include_str!("../../glue/python/runner_driver.py"),
    ),
    (
        "runner_renames.py",
        include_str!("../../glue/python/runner_renames.py"),
    ),
    (
        "runner_sampler.py",
        include_str!("../../glue/python/runner_sampler.py"),
    ),
    ("runner_gate.ptx", include_str!("../../glue/gate.ptx")),
];
/// Parts of a package with needs of their own, which get a trial of their own.
const PARTS: [&str; 1] = ["torch.utils.cpp_extension"];

pub struct Script {
    interpreter: Interpreter,
    /// It can read the interpreter, the compilers and the glue.
    sandbox: Sandbox,
    /// Holds `glue`, and `own`, which the submission can write: its sources and its JIT caches.
    folder: folders::Scratch,
    nvcc_folder: Option<PathBuf>,
    /// The source's name here, and on disk.
    names: [String; 2],
    /// The words of its `import` lines.
    pub imported: BTreeSet<String>,
}

/// What a Python worker printed.
pub struct ScriptLog {
    /// The text, with paths as the student knows them.
    pub text: String,
    /// The line at which Python says that the submission crashed.
    pub crash_place: Option<Place>,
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

fn syntax_error(message: String, line: Option<u32>, sources: &Sources) -> Finding {
    // Python names a character that it refuses only by its number.
    if message.contains("U+")
        && let Some(line) = line
        && let Some(line) = sources.line(&Place {
            file: sources.entry.file.clone(),
            line,
        })
        && let Some((cause, help)) = text::flaw_in(&line)
    {
        return Finding::new(Kind::CompileError, format!("{message}: {cause}")).help(help);
    }
    Finding::new(Kind::CompileError, message)
        .help("mend that line, and see that the file is saved as UTF-8")
}

impl Script {
    pub fn prepare(
        sources: &Sources,
        interpreter: &Interpreter,
        toolkit: Option<&Toolkit>,
        bounds: Confinement,
    ) -> Result<Self, Halt> {
        let (entry, folder) = (sources.entry, Cache::open()?.scratch()?);
        let [own, glue] = ["own", "glue"].map(|name| folder.path().join(name));
        sources.write_into(&own.join("src"))?;
        for (name, text) in GLUE {
            write_file(&glue, name, text)?;
        }
        fs::create_dir(own.join("cache")).or_cannot_write(&own)?;
        let texts: Vec<_> = sources
            .files
            .values()
            .map(|saved| text::to_string(saved))
            .collect();
        let import_lines = texts
            .iter()
            .flat_map(|text| text.lines())
            .filter(|line| line.contains("import"));
        let readable = interpreter.files().chain([glue]);
        let script = Self {
            interpreter: interpreter.clone(),
            sandbox: bounds
                .with_toolchain(toolkit, &[])
                .sandbox
                .for_compiling()
                .reading(readable),
            folder,
            nvcc_folder: toolkit
                .and_then(|toolkit| toolkit.nvcc.parent())
                .map(Path::to_owned),
            names: [entry.file.clone(), sources.name_on_disk.clone()],
            imported: import_lines.flat_map(words).map(String::from).collect(),
        };

        let finding = match script.survey(&[&entry.file, &entry.signature.function])? {
            Source::Valid => return Ok(script),
            Source::Invalid { message, line, log } => Finding {
                line,
                ..syntax_error(message, line, sources).log(&log)
            },
            Source::Lacking(found) => {
                let name = &entry.signature.function;
                let help = nearest(name, found.iter().map(String::as_str))
                    .map_or("define it as shown".into(), |near| {
                        format!("rename `{near}` to `{name}`")
                    });
                let finding = Finding::new(
                    Kind::MissingEntry,
                    format!("the source does not define `{name}`"),
                );
                let finding = finding
                    .note(format!("wanted: {}", entry.signature.declaration))
                    .help(help);
                if found.is_empty() {
                    finding
                } else {
                    finding.note(format!("found:  {}", found.join(", ")))
                }
            }
        };
        Err(Finding {
            file: Some(sources.name_on_disk.clone()),
            ..finding
        }
        .into())
    }

    fn survey(&self, arguments: &[&str]) -> Result<Source> {
        let finished = self.run(SURVEY, arguments, Some(self.sources()))?;
        serde_json::from_str(last_line(&finished))
            .map_err(|_| unusable(&self.interpreter.executable, last_line(&finished)))
    }

    fn own(&self) -> PathBuf {
        self.folder.path().join("own")
    }

    fn sources(&self) -> PathBuf {
        self.own().join("src")
    }

    fn command(&self, glue: &str, cache: &Path) -> Command {
        self.interpreter.command(
            &self.folder.path().join("glue").join(glue),
            cache,
            self.nvcc_folder.as_deref(),
        )
    }

    /// With caches of its own, which no submission has touched.
    fn run(
        &self,
        glue: &str,
        arguments: &[&str],
        inside: Option<PathBuf>,
    ) -> Result<FinishedProcess> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let mut command = self.command(glue, scratch.path());
        command
            .args(arguments)
            .current_dir(inside.as_deref().unwrap_or(scratch.path()));
        let job = self
            .sandbox
            .clone()
            .reading(inside)
            .confine(&command, scratch.path());
        process::run(job, TOOL_LIMIT).or_cannot("run Python")
    }

    pub fn worker_command(&self) -> Command {
        let mut command = self.command(WORKER, &self.own().join("cache"));
        command.current_dir(self.sources());
        command
    }

    pub fn sandbox(&self) -> Sandbox {
        self.sandbox.clone().writing(self.own())
    }

    /// Afterwards its folder is as it was. Rounds share their values, so none may leave an answer for the next.
    pub fn with_folder_restored<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let (own, kept) = (self.own(), self.folder.path().join("kept"));
        // The times must stay, or an extension is built again.
        let mut copy = Command::new("cp");
        copy.arg("-a").args([&own, &kept]);
        let copied = process::run(copy, TOOL_LIMIT).or_cannot("run cp")?;
        if !copied.succeeded() {
            return Err(Error::machine(
                format!("cannot copy Python's folder: {}", last_line(&copied)),
                "free some disk space, then try again",
            ));
        }
        let result = work();
        fs::remove_dir_all(&own)
            .and_then(|()| fs::rename(&kept, &own))
            .or_cannot("restore Python's folder")?;
        Ok(result)
    }

    // TRANSITIONAL: use `parse_log`.
    pub fn read_log(&self, log: &str) -> (String, Option<Place>) {
        let log = self.parse_log(log);
        (log.text, log.crash_place)
    }

    // TRANSITIONAL: use `with_folder_restored`.
    pub fn leaving_no_trace<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        self.with_folder_restored(work)
    }

    /// The log with paths as the student knows them, and the line at which Python says that it crashed.
    pub fn parse_log(&self, log: &str) -> ScriptLog {
        let folder = format!("{}/", self.sources().display());
        let frames = log
            .rsplit_once("Current thread")
            .map_or("", |(_, frames)| frames)
            .lines();
        let place = frames
            .filter_map(|line| line.split_once(&folder)?.1.split_once("\", line "))
            .find_map(|(file, rest)| {
                Some(Place {
                    file: self.name_on_disk(file.into()),
                    line: rest.split(' ').next()?.parse().ok()?,
                })
            });
        ScriptLog {
            text: log.replace(&folder, ""),
            crash_place: place,
        }
    }

    pub fn name_on_disk(&self, file: String) -> String {
        if file == self.names[0] {
            self.names[1].clone()
        } else {
            file
        }
    }

    pub fn packages(&self) -> &[String] {
        &self.interpreter.packages
    }

    pub fn promises(&self, module: &str) -> bool {
        self.packages()
            .iter()
            .any(|package| package == package_of(module))
    }

    /// The first promised package behind `modules` that fails with code known to be right.
    pub fn broken_package<'m>(&self, modules: impl Iterator<Item = &'m String>) -> Option<Error> {
        let promised = modules.filter(|module| self.promises(module));
        let subjects: BTreeSet<_> = promised
            .flat_map(|module| {
                [package_of(module)]
                    .into_iter()
                    .chain(PARTS.into_iter().filter(move |part| part == module))
            })
            .collect();
        subjects
            .into_iter()
            .find_map(|subject| self.try_package(subject).err())
    }

    /// Each is tried once in a run.
    pub fn try_package(&self, module: &str) -> Result<()> {
        static TRIED: Mutex<BTreeMap<String, Result<()>>> = Mutex::new(BTreeMap::new());
        let trial = || {
            let reason = match self.run(TRIAL, &[module], None) {
                Ok(finished) if finished.succeeded() => return Ok(()),
                Ok(finished) => last_line(&finished).to_owned(),
                Err(error) => error.message,
            };
            Err(Error::machine(
                format!(
                    "{} `{module}`, and it does not work here: {reason}",
                    if self.promises(module) {
                        "the course promises"
                    } else {
                        "it needs"
                    }
                ),
                format!(
                    "install or mend it for {}",
                    self.interpreter.executable.display()
                ),
            ))
        };
        TRIED
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(module.into())
            .or_insert_with(trial)
            .clone()
    }
}
