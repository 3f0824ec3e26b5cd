//! The course's Python: where it is, and how its glue is run.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::machine::process::{self, FinishedProcess};
use crate::sandbox;

pub(super) const TOOL_LIMIT: Duration = Duration::from_secs(180);
const LOCATE: &str = include_str!("../../glue/python/runner_locate.py");
/// Compiled kernels last for one submission's processes, so that none finds another's under the same name.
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

/// As the course has it.
#[derive(Clone)]
pub struct PythonSettings {
    pub interpreter: PathBuf,
    /// What submissions may count on.
    pub packages: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub struct Interpreter {
    /// Not a launcher, which would hide the worker's own process.
    pub executable: PathBuf,
    pub version: String,
    prefixes: Vec<PathBuf>,
    pub module_folders: Vec<PathBuf>,
    user_base: PathBuf,
    #[serde(skip)]
    pub packages: Vec<String>,
}

pub(super) fn last_line(finished: &FinishedProcess) -> &str {
    finished
        .log
        .lines()
        .rfind(|line| !line.trim().is_empty())
        .unwrap_or("it gave no reason")
}

pub(super) fn unusable(interpreter: &Path, reason: &str) -> Error {
    Error::machine(
        format!("cannot run {}: {reason}", interpreter.display()),
        "install Python, or name one with `python.interpreter` in course.toml",
    )
}

impl Interpreter {
    pub fn locate(
        PythonSettings {
            interpreter,
            packages,
        }: PythonSettings,
    ) -> Result<Self> {
        let mut command = Command::new(&interpreter);
        command.args(["-c", LOCATE]).current_dir("/");
        command.env(
            "PYTHONPATH",
            env::join_paths(sandbox::listed_in("PYTHONPATH")).unwrap_or_default(),
        );
        let finished = process::run(command, TOOL_LIMIT)
            .map_err(|error| unusable(&interpreter, &error.to_string()))?;
        let found = serde_json::from_str(last_line(&finished));
        Ok(Self {
            packages,
            ..found.map_err(|_| unusable(&interpreter, last_line(&finished)))?
        })
    }

    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let installations = self
            .prefixes
            .iter()
            .flat_map(|prefix| sandbox::installation(prefix));
        installations
            .chain(self.module_folders.clone())
            .chain([self.executable.clone()])
    }

    /// PyCUDA and PyTorch's extensions look for nvcc on PATH.
    pub(super) fn command(
        &self,
        script: &Path,
        cache: &Path,
        nvcc_folder: Option<&Path>,
    ) -> Command {
        let mut command = Command::new(&self.executable);
        command
            .args(["-B", "-u"])
            .arg(script)
            .envs(CACHE_VARIABLES.map(|name| (name, cache)));
        command
            .env("PYTHONUTF8", "1")
            .env("PYTHONUSERBASE", &self.user_base);
        // An environment's tools, such as ninja, are beside its interpreter.
        let beside = self
            .executable
            .parent()
            .into_iter()
            .chain(nvcc_folder)
            .map(Path::to_owned);
        if let Ok(path) = env::join_paths(sandbox::listed_in("PATH").into_iter().chain(beside)) {
            command.env("PATH", path);
        }
        process::find_libraries_in(&mut command, None);
        command
    }
}
