//! A Python submission in its scratch folder, and whose fault it is when one of its packages fails.
//!
//! The folder holds `own`, which the submission can write. In `own` are `src`, with its sources, and
//! `cache`, with the kernels that its packages compile.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::choice::{package_of, words_on_import_lines};
use super::interpreter::{self, TIME_LIMIT, last_line};
use super::launcher::PythonLauncher;
use super::staff_modules::{self, ImportFailure, StaffModules};
use super::syntax_check::SyntaxCheck;
use crate::build::cache::BuildCache;
use crate::build::sources::Sources;
use crate::error::{Error, IoContext, Result};
use crate::lines::Place;
use crate::machine::folders::{self, Scratch};
use crate::machine::process;
use crate::outcome::Halt;
use crate::sandbox::Sandbox;
use crate::spec::EntryPoint;

const WRITABLE_FOLDER: &str = "own";
const SOURCE_FOLDER: &str = "own/src";
const KERNEL_CACHE_FOLDER: &str = "own/cache";
const BACKUP_FOLDER: &str = "kept";
/// A copy of the writable folder from before the submission first ran.
const UNUSED_FOLDER: &str = "unused";

const SYNTAX_CHECK_SCRIPT: &str = "runner_survey.py";
const STAFF_TRIAL_SCRIPT: &str = "runner_staff_trial.py";

/// The modules of a package that need more than the package does, and so get a trial of their own.
const MODULES_WITH_OWN_TRIAL: [&str; 1] = ["torch.utils.cpp_extension"];

/// A Python submission that parses, and is ready for a worker to import.
pub struct Script {
    launcher: PythonLauncher,
    folder: Scratch,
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
        launcher: PythonLauncher,
    ) -> Result<Self, Halt> {
        let folder = BuildCache::open()?.scratch()?;
        let staff_modules = StaffModules::of(sources);
        fill_folder(folder.path(), sources)?;
        staff_modules.write_into(&folder.path().join(SOURCE_FOLDER))?;

        let script = Self {
            launcher,
            folder,
            source_name: sources.entry.file.clone(),
            source_name_on_disk: sources.name_on_disk.clone(),
            staff_modules,
            imported: words_on_import_lines(sources.with_staff_files()),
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
        let mut command = self
            .launcher
            .worker_command(&self.path(KERNEL_CACHE_FOLDER));
        command.args(self.staff_modules.paths());
        command.current_dir(self.path(SOURCE_FOLDER));
        command
    }

    /// The sandbox for this script's workers, in which they can write the script's own folder.
    pub fn sandbox(&self) -> Sandbox {
        self.launcher.sandbox().writing(self.path(WRITABLE_FOLDER))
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
        &self.launcher.interpreter.packages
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

    /// Fails if `module` does not work on code that is known to be right.
    pub fn try_package(&self, module: &str) -> Result<()> {
        let Err(reason) = self.launcher.try_module(module) else {
            return Ok(());
        };
        let why_it_matters = if self.promises(module) {
            "the course promises"
        } else {
            "it needs"
        };
        let message = format!("{why_it_matters} `{module}`, and it does not work here: {reason}");
        let executable = self.launcher.interpreter.executable.display();
        let mut help = format!("install or fix it for {executable}");
        if let Some(error) = &self.launcher.install_error {
            help += &format!("; the runner would install its own, but {}", error.message);
        }
        Err(Error::machine(message, help))
    }

    /// Whether `package` is one that the runner has installed, or has tried before.
    pub(in crate::build) fn is_known_to_work(&self, package: &str) -> Result<bool> {
        let interpreter = &self.launcher.interpreter;
        if interpreter.is_own && interpreter.has(package) {
            return Ok(true);
        }
        self.launcher.has_passed_trial(package)
    }

    /// The version of the interpreter that runs it.
    pub fn python_version(&self) -> &str {
        &self.launcher.interpreter.version
    }

    /// Fails if the staff's code for `entry` cannot be imported, whatever the student wrote.
    pub fn require_sound_staff_code(&self, entry: &EntryPoint) -> Result<()> {
        for (module, file) in staff_modules::required_modules(entry) {
            tracing::debug!("trying {} with none of the student's code", file.path);
            let folder = folders::scratch_in(&env::temp_dir())?;
            self.staff_modules.write_for_trial(folder.path())?;

            let mut arguments = vec![module.as_str()];
            arguments.extend(self.staff_modules.paths());
            let finished = self.launcher.run_glue_on_device(
                STAFF_TRIAL_SCRIPT,
                &arguments,
                Some(folder.path()),
            )?;
            let failure: Option<ImportFailure> =
                interpreter::parse_answer(&finished.log, &self.launcher.interpreter.executable)?;
            if let Some(failure) = failure {
                failure.require_students_fault(file, entry)?;
            }
        }
        Ok(())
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
        let finished = self
            .launcher
            .run_glue(SYNTAX_CHECK_SCRIPT, &arguments, &folder)?;
        interpreter::parse_answer(&finished.log, &self.launcher.interpreter.executable)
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
    fs::create_dir(folder.join(KERNEL_CACHE_FOLDER)).or_cannot_write(&folder.join(WRITABLE_FOLDER))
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
