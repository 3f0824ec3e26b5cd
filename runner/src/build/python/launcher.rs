//! An interpreter with the runner's glue, which starts confined processes and tries packages.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use std::{env, fs};

use include_dir::{Dir, include_dir};

use super::emulated_driver::DRIVER_NAME;
use super::interpreter::{Interpreter, TIME_LIMIT, last_line};
use crate::build::cache::{BuildCache, BuildInputs, BuiltFile};
use crate::build::confinement::Confinement;
use crate::build::text_file::write_file;
use crate::build::toolkit::Toolkit;
use crate::error::{Error, IoContext, Result};
use crate::hash;
use crate::machine::folders::{self, Scratch};
use crate::machine::process::{self, FinishedProcess};
use crate::sandbox::Sandbox;

static GLUE: Dir = include_dir!("$CARGO_MANIFEST_DIR/runner/glue/python");
const GATE_FILE: &str = "runner_gate.ptx";
const GATE: &str = include_str!("../../../glue/gate.ptx");

/// Where in the glue the emulator's driver lies. `host.py` knows this too.
const DRIVER_FOLDER: &str = "driver";

const WORKER_SCRIPT: &str = "runner_worker.py";
const EMULATED_WORKER_SCRIPT: &str = "runner_emulated_worker.py";
const PACKAGE_TRIAL_SCRIPT: &str = "runner_trial.py";

/// Starts Python for one submission or program, on a GPU or on the emulator.
pub struct PythonLauncher {
    pub(super) interpreter: Interpreter,
    /// It can read the interpreter, the compilers and the glue.
    sandbox: Sandbox,
    glue: Scratch,
    nvcc_folder: Option<PathBuf>,
    is_emulated: bool,
    /// Why the runner's own environment could not replace this interpreter, where it should have.
    pub(super) install_error: Option<Error>,
}

impl PythonLauncher {
    /// With an `emulated_driver`, the processes that use the GPU get the emulator in its place.
    pub(in crate::build) fn new(
        interpreter: &Interpreter,
        toolkit: Option<&Toolkit>,
        emulated_driver: Option<&Path>,
        confinement: Confinement,
    ) -> Result<Self> {
        let glue = BuildCache::open()?.scratch()?;
        GLUE.extract(glue.path()).or_cannot_write(glue.path())?;
        write_file(&glue.path().join(GATE_FILE), GATE.as_bytes())?;
        if let Some(driver) = emulated_driver {
            let copy = glue.path().join(DRIVER_FOLDER).join(DRIVER_NAME);
            write_file(&copy, &fs::read(driver).or_cannot_read(driver)?)?;
            // Numba tries this name first, which could be the real driver's.
            symlink(DRIVER_NAME, copy.with_extension("")).or_cannot_write(&copy)?;
        }

        // Its packages compile kernels while it runs.
        let sandbox = confinement.with_compilers(toolkit, &[]).sandbox;
        let sandbox = sandbox
            .for_compiling()
            .reading(interpreter.needed_paths())
            .reading([glue.path().to_owned()]);
        let nvcc_folder = toolkit.and_then(|toolkit| toolkit.nvcc.parent());
        Ok(Self {
            interpreter: interpreter.clone(),
            sandbox,
            glue,
            nvcc_folder: nvcc_folder.map(Path::to_owned),
            is_emulated: emulated_driver.is_some(),
            install_error: None,
        })
    }

    /// Fails if the runner should have installed packages for this interpreter, and could not.
    pub(in crate::build) fn require_installed(&self) -> Result<()> {
        self.install_error.clone().map_or(Ok(()), Err)
    }

    /// The sandbox that this launcher's commands must run in.
    pub fn sandbox(&self) -> Sandbox {
        self.sandbox.clone()
    }

    /// The command that starts a worker, whose packages keep compiled kernels in `cache`.
    pub fn worker_command(&self, cache: &Path) -> Command {
        if self.is_emulated {
            return self.command_for_device(EMULATED_WORKER_SCRIPT, cache);
        }
        self.command_for_device(WORKER_SCRIPT, cache)
    }

    /// Runs a script of the glue that uses no GPU. It runs in `folder`, and can read that.
    pub(super) fn run_glue(
        &self,
        script: &str,
        arguments: &[&str],
        folder: &Path,
    ) -> Result<FinishedProcess> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let mut command = self.interpreter.command(
            &self.glue.path().join(script),
            scratch.path(),
            self.nvcc_folder.as_deref(),
        );
        command.args(arguments).current_dir(folder);
        let sandbox = self.sandbox().reading([folder.to_owned()]);
        process::run(sandbox.confine(&command, scratch.path()), TIME_LIMIT).or_cannot("run Python")
    }

    /// Runs a script of the glue that uses the device, with caches that no submission has touched.
    pub(super) fn run_glue_on_device(
        &self,
        script: &str,
        arguments: &[&str],
        folder: Option<&Path>,
    ) -> Result<FinishedProcess> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let mut command = self.command_for_device(script, scratch.path());
        command.args(arguments);
        command.current_dir(folder.unwrap_or(scratch.path()));
        let sandbox = self.sandbox().reading(folder.map(Path::to_owned));
        process::run(sandbox.confine(&command, scratch.path()), TIME_LIMIT).or_cannot("run Python")
    }

    /// Why `module` does not work on code that is known to be right, if it does not. Each module is
    /// tried once in a run.
    pub(super) fn try_module(&self, module: &str) -> Result<(), String> {
        static TRIED: Mutex<BTreeMap<String, Result<(), String>>> = Mutex::new(BTreeMap::new());
        let mut tried = TRIED.lock().unwrap_or_else(PoisonError::into_inner);
        let result = tried.entry(self.trial_key(module)).or_insert_with(|| {
            match self.run_glue_on_device(PACKAGE_TRIAL_SCRIPT, &[module], None) {
                Ok(finished) if finished.succeeded() => Ok(()),
                Ok(finished) => Err(last_line(&finished.log).to_owned()),
                Err(error) => Err(error.message),
            }
        });
        result.clone()
    }

    /// Whether `module` has passed its trial before, with the packages that are installed now.
    pub(super) fn has_passed_trial(&self, module: &str) -> Result<bool> {
        let subject = format!("the trial of `{module}`");
        let cache = BuildCache::open()?;
        Ok(cache.get(&self.trial_key(module), &subject).is_some())
    }

    /// Whether `module` passes its trial. A pass is remembered, since a trial takes seconds.
    pub(super) fn passes_trial(&self, module: &str) -> Result<bool> {
        if self.has_passed_trial(module)? {
            return Ok(true);
        }
        if let Err(reason) = self.try_module(module) {
            let executable = self.interpreter.executable.display();
            tracing::debug!("`{module}` does not work with {executable}: {reason}");
            return Ok(false);
        }

        let cache = BuildCache::open()?;
        let scratch = cache.scratch()?;
        let path = scratch.path().join("passed");
        write_file(&path, module.as_bytes())?;
        let note = BuiltFile {
            path,
            inputs: BuildInputs::default(),
            metadata: String::new(),
            began: SystemTime::now(),
        };
        cache.put(&self.trial_key(module), note)?;
        Ok(true)
    }

    /// Installing or removing a package changes the time of the folder that holds it.
    fn trial_key(&self, module: &str) -> String {
        let interpreter = &self.interpreter;
        let folders = interpreter.module_folders.iter();
        let changed =
            Vec::from_iter(folders.map(|it| (it, it.metadata().and_then(|it| it.modified()))));
        let circumstances = (
            env!("CARGO_PKG_VERSION"),
            module,
            self.is_emulated,
            &interpreter.executable,
            &self.nvcc_folder,
            changed,
        );
        hash::of(&[format!("{circumstances:?}").as_bytes()])
    }

    fn command_for_device(&self, script: &str, cache: &Path) -> Command {
        let script = self.glue.path().join(script);
        let command = self
            .interpreter
            .command(&script, cache, self.nvcc_folder.as_deref());
        match &self.interpreter.library {
            Some(library) if self.is_emulated => self.inside_runner(&command, library),
            _ => command,
        }
    }

    /// The command that has the runner's own binary do what `python` does, with this `library`.
    fn inside_runner(&self, python: &Command, library: &Path) -> Command {
        let mut command = process::own_command(PYTHON_HOST_COMMAND, None);
        command.arg(library).arg("--").arg(python.get_program());
        command.args(python.get_args().map(OsString::from));
        for (name, value) in python.get_envs() {
            command.envs(value.map(|value| (name, value)));
        }
        // An interpreter's executable may have its own folder of libraries searched first.
        let own_libraries = library.parent().unwrap_or(library).to_owned();
        let folders: [PathBuf; HOST_ONLY_LIBRARY_FOLDERS] =
            [self.glue.path().join(DRIVER_FOLDER), own_libraries];
        process::find_libraries_in(&mut command, folders.iter().map(PathBuf::as_path));
        command
    }
}

/// The hidden command under which the runner's own binary is a Python interpreter.
pub const PYTHON_HOST_COMMAND: &str = "__python";

/// So many folders at the start of that command's LD_LIBRARY_PATH are for its own process alone.
pub const HOST_ONLY_LIBRARY_FOLDERS: usize = 2;
