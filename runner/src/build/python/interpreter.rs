//! The course's Python: where it is installed, and the command that runs a script with it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::machine::process;
use crate::sandbox;

/// How long a script of the runner's own may take. Some import large packages and compile kernels.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(180);

const LOCATE_SCRIPT: &str = include_str!("../../../glue/python/runner_locate.py");

/// The variables that say where packages keep compiled kernels. Those last for one submission's
/// processes, so that none finds another's under the same name.
const CACHE_VARIABLES: [&str; 8] = [
    "XDG_CACHE_HOME",
    "CUDA_CACHE_PATH",
    "PYCUDA_CACHE_DIR",
    "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
];

/// These keep the packages of another Python from the runner's own.
const ISOLATING_VARIABLES: [(&str, &str); 3] = [
    ("PYTHONPATH", ""),
    ("PYTHONHOME", ""),
    ("PYTHONNOUSERSITE", "1"),
];

/// What a course says about Python.
#[derive(Clone)]
pub struct PythonSettings {
    /// The interpreter's path, or its name on PATH.
    pub interpreter: PathBuf,
    /// Whether the course has named its interpreter, so that the runner installs no packages.
    pub is_named: bool,
    /// The packages that the course promises, and that submissions may therefore count on.
    pub packages: Vec<String>,
}

/// A Python interpreter, as it describes itself.
#[derive(Clone, Deserialize)]
pub struct Interpreter {
    /// The interpreter itself. A launcher would hide the worker's own process.
    pub executable: PathBuf,
    /// The version of Python, as in 3.12.3.
    pub version: String,
    /// Where Python is installed, and where its virtual environment is.
    prefixes: Vec<PathBuf>,
    /// The folders in which Python looks for modules.
    pub module_folders: Vec<PathBuf>,
    /// Where the user's own packages are. Python cannot work that out from the sandbox's HOME.
    user_base: PathBuf,
    /// Python as a shared library, which the emulator's process loads.
    pub(super) library: Option<PathBuf>,
    /// Those of the promised packages that it finds.
    installed: Vec<String>,
    /// The packages that the course promises.
    #[serde(skip)]
    pub packages: Vec<String>,
    /// It is that of the runner's own environment, which the user's variables are not meant for.
    #[serde(skip)]
    pub(super) is_own: bool,
}

impl Interpreter {
    /// Runs the interpreter that the course names, and asks it about itself.
    pub(in crate::build) fn locate(settings: &PythonSettings) -> Result<Self> {
        Self::ask(&settings.interpreter, settings, false)
    }

    /// Does the same for the interpreter of the runner's own environment.
    pub(super) fn locate_own(executable: &Path, settings: &PythonSettings) -> Result<Self> {
        Self::ask(executable, settings, true)
    }

    fn ask(name: &Path, settings: &PythonSettings, is_own: bool) -> Result<Self> {
        let mut command = Command::new(name);
        // Python would import modules from the current folder, and from any that is relative to it.
        command.args(["-c", LOCATE_SCRIPT]).current_dir("/");
        command.env(
            "PYTHONPATH",
            sandbox::without_relative_folders("PYTHONPATH"),
        );
        // These make the arguments, whether or not the course promises them.
        command.args(["numpy", "torch"]).args(&settings.packages);
        if is_own {
            command.envs(ISOLATING_VARIABLES);
        }

        let finished = process::run(command, TIME_LIMIT)
            .map_err(|error| cannot_run(name, &error.to_string()))?;
        let mut interpreter: Self = parse_answer(&finished.log, name)?;
        interpreter.packages.clone_from(&settings.packages);
        interpreter.is_own = is_own;

        let executable = interpreter.executable.display();
        tracing::debug!("using Python {} at {executable}", interpreter.version);
        Ok(interpreter)
    }

    /// Whether it finds this promised package, which may still not work.
    pub(super) fn has(&self, package: &str) -> bool {
        self.installed.iter().any(|installed| installed == package)
    }

    /// Fails unless it can run on the emulator.
    pub(super) fn require_library(&self) -> Result<()> {
        if self.library.is_some() {
            return Ok(());
        }
        Err(Error::machine(
            format!(
                "the emulator needs Python as a shared library, and {} has none",
                self.executable.display()
            ),
            "install it, as with `sudo apt install python3-dev`, or take `python.interpreter` out \
             of course.toml",
        ))
    }

    /// The files and folders that a sandbox must allow for this interpreter to run.
    pub(in crate::build) fn needed_paths(&self) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for prefix in &self.prefixes {
            paths.extend(sandbox::installation(prefix));
        }
        paths.extend_from_slice(&self.module_folders);
        paths.push(self.executable.clone());
        paths.extend(self.library.clone());
        paths
    }

    /// The command that runs `script`, with compiled kernels kept in the folder `cache`.
    pub(in crate::build) fn command(
        &self,
        script: &Path,
        cache: &Path,
        nvcc_folder: Option<&Path>,
    ) -> Command {
        let mut command = Command::new(&self.executable);
        // It writes no bytecode, and does not buffer what it prints.
        command.args(["-B", "-u"]).arg(script);
        for variable in CACHE_VARIABLES {
            command.env(variable, cache);
        }
        command.env("PYTHONUTF8", "1");
        command.env("PYTHONUSERBASE", &self.user_base);
        if self.is_own {
            command.envs(ISOLATING_VARIABLES);
        }

        let mut tool_folders = sandbox::listed_in("PATH");
        // An environment's tools, such as ninja, are beside its interpreter.
        tool_folders.extend(self.executable.parent().map(Path::to_owned));
        // PyCUDA and PyTorch's extensions look for nvcc on PATH.
        tool_folders.extend(nvcc_folder.map(Path::to_owned));
        match env::join_paths(tool_folders) {
            Ok(path) => {
                command.env("PATH", path);
            }
            Err(error) => tracing::debug!("leaving Python's PATH as it is: {error}"),
        }

        process::find_libraries_in(&mut command, None);
        command
    }
}

/// Reads the JSON with which a script of the runner's own ends its `log`. If that ends in anything
/// else, `interpreter` has failed, and that line is likely to say why.
pub(super) fn parse_answer<T: DeserializeOwned>(log: &str, interpreter: &Path) -> Result<T> {
    let line = last_line(log);
    serde_json::from_str(line).map_err(|_| cannot_run(interpreter, line))
}

/// The last line of a tool's log, which is where it says why it failed.
pub(super) fn last_line(log: &str) -> &str {
    log.lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or("it gave no reason")
}

fn cannot_run(interpreter: &Path, reason: &str) -> Error {
    Error::machine(
        format!("cannot run {}: {reason}", interpreter.display()),
        "install Python, or name one with `python.interpreter` in course.toml",
    )
}
