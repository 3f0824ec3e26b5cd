//! A Python submission in its scratch folder, and the trials of the packages that it uses.
//!
//! The folder holds `glue`, which the submission can read, and `own`, which it can write. In `own`
//! are `src`, with its sources, and `cache`, with the kernels that its packages compile.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::{env, fs};

use super::interpreter::{self, Interpreter, TIME_LIMIT, last_line};
use super::staff_modules::{self, ImportFailure, StaffModules};
use super::syntax_check::SyntaxCheck;
use crate::build::cache::BuildCache;
use crate::build::confinement::Confinement;
use crate::build::sources::{Sources, text};
use crate::build::text_file::TextFile;
use crate::build::toolkit::Toolkit;
use crate::error::{Error, IoContext, Result};
use crate::lines::Place;
use crate::machine::folders::{self, Scratch};
use crate::machine::process::{self, FinishedProcess};
use crate::outcome::Halt;
use crate::sandbox::Sandbox;
use crate::spec::EntryPoint;

const GLUE_FOLDER: &str = "glue";
const WRITABLE_FOLDER: &str = "own";
const SOURCE_FOLDER: &str = "own/src";
const KERNEL_CACHE_FOLDER: &str = "own/cache";
const BACKUP_FOLDER: &str = "kept";
/// A copy of the writable folder from before the submission first ran.
const UNUSED_FOLDER: &str = "unused";

const WORKER_SCRIPT: &str = "runner_worker.py";
const SYNTAX_CHECK_SCRIPT: &str = "runner_survey.py";
const STAFF_TRIAL_SCRIPT: &str = "runner_staff_trial.py";
const PACKAGE_TRIAL_SCRIPT: &str = "runner_trial.py";

/// The modules of a package that need more than the package does, and so get a trial of their own.
const MODULES_WITH_OWN_TRIAL: [&str; 1] = ["torch.utils.cpp_extension"];

/// A file of `glue/python/`, under its own name.
macro_rules! python_file {
    ($name:literal) => {
        TextFile::new($name, include_str!(concat!("../../../glue/python/", $name)))
    };
}

fn glue_files() -> Vec<TextFile> {
    vec![
        python_file!("runner_worker.py"),
        python_file!("runner_survey.py"),
        python_file!("runner_trial.py"),
        python_file!("runner_staff_trial.py"),
        python_file!("runner_arrays.py"),
        python_file!("runner_driver.py"),
        python_file!("runner_renames.py"),
        python_file!("runner_mailbox.py"),
        python_file!("runner_sampler.py"),
        python_file!("runner_seccomp.py"),
        TextFile::new("runner_gate.ptx", include_str!("../../../glue/gate.ptx")),
    ]
}

/// A Python submission that parses, and is ready for a worker to import.
pub struct Script {
    interpreter: Interpreter,
    /// It can read the interpreter, the compilers and the glue.
    sandbox: Sandbox,
    folder: Scratch,
    nvcc_folder: Option<PathBuf>,
    /// What the source is called in the folder, which is the name that the task gives it.
    source_name: String,
    source_name_on_disk: String,
    staff_modules: StaffModules,
    /// Every word on the submission's `import` lines, among which are the packages that it uses.
    pub imported: BTreeSet<String>,
}

/// What a Python worker printed.
pub struct ScriptLog {
    /// The text, with paths as the student knows them.
    pub text: String,
    /// The line at which Python says that the submission crashed.
    pub crash_place: Option<Place>,
}

impl Script {
    /// Writes `sources` into a scratch folder, and checks that they parse and have the entry point.
    pub(in crate::build) fn prepare(
        sources: &Sources,
        interpreter: &Interpreter,
        toolkit: Option<&Toolkit>,
        confinement: Confinement,
    ) -> Result<Self, Halt> {
        let folder = BuildCache::open()?.scratch()?;
        let staff_modules = StaffModules::of(sources);
        fill_folder(folder.path(), sources)?;
        staff_modules.write_into(&folder.path().join(SOURCE_FOLDER))?;

        // Its packages compile kernels while it runs.
        let sandbox = confinement.with_compilers(toolkit, &[]).sandbox;
        let sandbox = sandbox
            .for_compiling()
            .reading(interpreter.needed_paths())
            .reading([folder.path().join(GLUE_FOLDER)]);
        let nvcc_folder = toolkit.and_then(|toolkit| toolkit.nvcc.parent());

        let script = Self {
            interpreter: interpreter.clone(),
            sandbox,
            folder,
            nvcc_folder: nvcc_folder.map(Path::to_owned),
            source_name: sources.entry.file.clone(),
            source_name_on_disk: sources.name_on_disk.clone(),
            staff_modules,
            imported: words_on_import_lines(sources),
        };
        script.copy_folder(WRITABLE_FOLDER, UNUSED_FOLDER)?;
        let check = script.check_syntax(sources.entry)?;
        match check.into_finding(sources)? {
            Some(finding) => Err(finding.into()),
            None => Ok(script),
        }
    }

    /// The command that starts a worker for this script. It must run in [`Script::sandbox`].
    pub fn worker_command(&self) -> Command {
        let mut command = self.command(WORKER_SCRIPT, &self.path(KERNEL_CACHE_FOLDER));
        command.args(self.staff_modules.paths());
        command.current_dir(self.path(SOURCE_FOLDER));
        command
    }

    /// The sandbox for this script's workers, in which they can write the script's own folder.
    pub fn sandbox(&self) -> Sandbox {
        self.sandbox.clone().writing(self.path(WRITABLE_FOLDER))
    }

    /// Does `work`, and then puts the script's folder back as it was. Rounds share their values, so
    /// none may leave an answer for the next.
    pub fn with_folder_restored<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let writable = self.path(WRITABLE_FOLDER);
        let backup = self.path(BACKUP_FOLDER);
        self.copy_folder(WRITABLE_FOLDER, BACKUP_FOLDER)?;

        let result = work();

        fs::remove_dir_all(&writable)
            .and_then(|()| fs::rename(&backup, &writable))
            .or_cannot("restore Python's folder")?;
        Ok(result)
    }

    /// Takes all that the submission has ever written out of its folder.
    pub fn reset_folder(&self) -> Result<()> {
        fs::remove_dir_all(self.path(WRITABLE_FOLDER)).or_cannot("empty Python's folder")?;
        self.copy_folder(UNUSED_FOLDER, WRITABLE_FOLDER)
    }

    /// Reads what one of this script's workers printed.
    pub fn parse_log(&self, log: &str) -> ScriptLog {
        let folder = format!("{}/", self.path(SOURCE_FOLDER).display());
        let is_own = |place: &Place| self.staff_modules.paths().all(|path| path != place.file);
        let crash_place = crash_places(log, &folder).find(is_own).map(|place| Place {
            file: self.name_on_disk(place.file),
            line: place.line,
        });
        ScriptLog {
            text: log.replace(&folder, ""),
            crash_place,
        }
    }

    /// The name by which the student knows a `file` of the script's folder.
    pub fn name_on_disk(&self, file: String) -> String {
        if file == self.source_name {
            self.source_name_on_disk.clone()
        } else {
            file
        }
    }

    /// The packages that the course promises.
    pub fn packages(&self) -> &[String] {
        &self.interpreter.packages
    }

    /// Whether `module` belongs to a package that the course promises.
    pub fn promises(&self, module: &str) -> bool {
        self.packages()
            .iter()
            .any(|package| package == package_of(module))
    }

    /// The error of the first promised package behind `modules` that fails on code that is known to
    /// be right.
    pub fn broken_package<'m>(&self, modules: impl Iterator<Item = &'m String>) -> Option<Error> {
        let mut suspects = BTreeSet::new();
        for module in modules.filter(|module| self.promises(module)) {
            suspects.insert(package_of(module));
            if MODULES_WITH_OWN_TRIAL.contains(&module.as_str()) {
                suspects.insert(module);
            }
        }
        suspects
            .into_iter()
            .find_map(|suspect| self.try_package(suspect).err())
    }

    /// Fails if `module` does not work on code that is known to be right. Each module is tried once
    /// in a run.
    pub fn try_package(&self, module: &str) -> Result<()> {
        static TRIED: Mutex<BTreeMap<String, Result<()>>> = Mutex::new(BTreeMap::new());
        let mut tried = TRIED.lock().unwrap_or_else(PoisonError::into_inner);
        let result = tried
            .entry(module.into())
            .or_insert_with(|| self.run_package_trial(module));
        result.clone()
    }

    /// Fails if the staff's code for `entry` cannot be imported, whatever the student wrote.
    pub fn require_sound_staff_code(&self, entry: &EntryPoint) -> Result<()> {
        for (module, file) in staff_modules::required_modules(entry) {
            tracing::debug!("trying {} with none of the student's code", file.path);
            let folder = folders::scratch_in(&env::temp_dir())?;
            self.staff_modules.write_for_trial(folder.path())?;

            let mut arguments = vec![module.as_str()];
            arguments.extend(self.staff_modules.paths());
            let finished =
                self.run_glue(STAFF_TRIAL_SCRIPT, &arguments, Some(folder.path().into()))?;
            let failure: Option<ImportFailure> =
                interpreter::parse_answer(&finished.log, &self.interpreter.executable)?;
            if let Some(failure) = failure {
                failure.require_students_fault(file, entry)?;
            }
        }
        Ok(())
    }

    fn run_package_trial(&self, module: &str) -> Result<()> {
        let reason = match self.run_glue(PACKAGE_TRIAL_SCRIPT, &[module], None) {
            Ok(finished) if finished.succeeded() => return Ok(()),
            Ok(finished) => last_line(&finished.log).to_owned(),
            Err(error) => error.message,
        };
        let why_it_matters = if self.promises(module) {
            "the course promises"
        } else {
            "it needs"
        };
        let executable = self.interpreter.executable.display();
        Err(Error::machine(
            format!("{why_it_matters} `{module}`, and it does not work here: {reason}"),
            format!("install or fix it for {executable}"),
        ))
    }

    fn check_syntax(&self, entry: &EntryPoint) -> Result<SyntaxCheck> {
        let zeros = vec!["0"; entry.bindings.len()];
        let call = format!("{}({})", entry.signature.function, zeros.join(", "));
        let adapter = entry.files.adapter.as_ref().map_or("", |file| file.name());
        let mut arguments = vec![self.source_name.as_str(), &call, adapter];
        arguments.extend(
            self.staff_modules
                .paths()
                .filter(|path| path.ends_with(".py")),
        );

        let folder = self.path(SOURCE_FOLDER);
        let finished = self.run_glue(SYNTAX_CHECK_SCRIPT, &arguments, Some(folder))?;
        interpreter::parse_answer(&finished.log, &self.interpreter.executable)
    }

    /// Runs a script of the runner's own, with caches that no submission has touched. If it is
    /// given a `folder`, it runs there and can read it.
    fn run_glue(
        &self,
        script: &str,
        arguments: &[&str],
        folder: Option<PathBuf>,
    ) -> Result<FinishedProcess> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let mut command = self.command(script, scratch.path());
        command.args(arguments);
        command.current_dir(folder.as_deref().unwrap_or(scratch.path()));

        let sandbox = self.sandbox.clone().reading(folder);
        process::run(sandbox.confine(&command, scratch.path()), TIME_LIMIT).or_cannot("run Python")
    }

    fn command(&self, script: &str, cache: &Path) -> Command {
        let script = self.path(GLUE_FOLDER).join(script);
        let nvcc_folder = self.nvcc_folder.as_deref();
        self.interpreter.command(&script, cache, nvcc_folder)
    }

    /// The copy keeps the files' times, or else an extension would be built again.
    fn copy_folder(&self, from: &str, to: &str) -> Result<()> {
        let mut copy = Command::new("cp");
        copy.arg("-a").arg(self.path(from)).arg(self.path(to));
        let copied = process::run(copy, TIME_LIMIT).or_cannot("run cp")?;
        if !copied.succeeded() {
            return Err(Error::machine(
                format!("cannot copy Python's folder: {}", last_line(&copied.log)),
                "free some disk space, then try again",
            ));
        }
        Ok(())
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }
}

fn fill_folder(folder: &Path, sources: &Sources) -> Result<()> {
    sources.write_into(&folder.join(SOURCE_FOLDER))?;
    for file in glue_files() {
        file.write_into(&folder.join(GLUE_FOLDER))?;
    }
    fs::create_dir(folder.join(KERNEL_CACHE_FOLDER)).or_cannot_write(&folder.join(WRITABLE_FOLDER))
}

fn words_on_import_lines(sources: &Sources) -> BTreeSet<String> {
    let mut words = BTreeSet::new();
    for saved in sources.with_staff_files() {
        let source = text::decode_lossy(saved);
        for line in source.lines().filter(|line| line.contains("import")) {
            words.extend(text::identifiers(line).map(String::from));
        }
    }
    words
}

/// The package that must be installed for `module` to be imported.
fn package_of(module: &str) -> &str {
    match module.split('.').next().unwrap_or(module) {
        "cupyx" => "cupy",
        top_level => top_level,
    }
}

/// The frames in files of `folder`, innermost first, of the stack that Python prints at a fatal
/// signal.
fn crash_places(log: &str, folder: &str) -> impl Iterator<Item = Place> {
    let (_, frames) = log.rsplit_once("Current thread").unwrap_or_default();
    frames.lines().filter_map(move |frame| {
        let (_, after_folder) = frame.split_once(folder)?;
        let (file, after_file) = after_folder.split_once("\", line ")?;
        let digits = after_file.split(' ').next()?;
        Some(Place {
            file: file.into(),
            line: digits.parse().ok()?,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_is_put_at_the_submissions_innermost_frame_in_the_crashed_thread() {
        let log = r#"Fatal Python error: Segmentation fault

Thread 0x00007f01 (most recent call first):
  File "/scratch/src/solution.py", line 20 in wait

Current thread 0x00007f02 (most recent call first):
  File "/usr/lib/python3.12/ctypes/__init__.py", line 525 in string_at
  File "/scratch/src/helper.py", line 4 in peek
  File "/scratch/src/solution.py", line 9 in solve
"#;
        let place = Place {
            file: "helper.py".into(),
            line: 4,
        };
        assert_eq!(crash_places(log, "/scratch/src/").next(), Some(place));
        assert_eq!(crash_places(log, "/elsewhere/").next(), None);
    }
}
