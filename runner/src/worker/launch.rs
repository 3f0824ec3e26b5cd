//! What a worker runs, and the command that starts it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use super::WORKER_COMMAND;
use crate::build::{Built, Script, Watcher};
use crate::emulator::Settings;
use crate::error::Result;
use crate::machine::process::{self, Job};
use crate::sandbox::Sandbox;

#[derive(Clone)]
pub enum Code {
    Library {
        /// `None` while the compiler runs.
        built: Option<Built>,
        /// Where the libraries that it links are.
        library_folder: Option<PathBuf>,
    },
    Script(Arc<Script>),
}

/// A program that starts the worker, with its arguments and its variables.
pub type Tool = Arc<dyn Fn() -> Command + Send + Sync>;

/// What looks on. Any of it slows a call, so no timed call has any.
#[derive(Clone, Default)]
pub enum Scrutiny {
    #[default]
    None,
    Watcher(Watcher),
    Sanitizer(Tool),
    /// With what the part of it that runs in the worker must read.
    Profiler(Tool, Vec<PathBuf>),
    /// AddressSanitizer's library.
    Addresses(PathBuf),
}

#[derive(Clone)]
pub struct Launch {
    pub code: Code,
    /// It can read what built the code.
    pub sandbox: Sandbox,
    pub scrutiny: Scrutiny,
    /// The device memory that its arrays take, if it uses the GPU.
    pub gpu_bytes: Option<usize>,
    /// `None` on a real one.
    pub emulator: Option<Settings>,
    /// Added to its environment.
    pub variables: Vec<(&'static str, &'static str)>,
    pub threads: usize,
    pub call_limit: Duration,
    /// Added for an import, and for a call that may compile.
    pub compile_limit: Duration,
}

impl Code {
    pub fn script(&self) -> Option<&Script> {
        if let Self::Script(script) = self {
            Some(script)
        } else {
            None
        }
    }

    pub fn built(&self) -> Option<&Built> {
        if let Self::Library { built, .. } = self {
            built.as_ref()
        } else {
            None
        }
    }
}

impl Launch {
    /// A real one.
    pub fn is_on_gpu(&self) -> bool {
        self.gpu_bytes.is_some() && self.emulator.is_none()
    }

    pub(super) fn is_sanitized(&self) -> bool {
        matches!(self.scrutiny, Scrutiny::Sanitizer(_))
    }

    pub(super) fn is_under_tool(&self) -> bool {
        matches!(
            self.scrutiny,
            Scrutiny::Sanitizer(_) | Scrutiny::Profiler(..)
        )
    }

    /// It can read its `inbox` too.
    pub(super) fn job(&self, scratch: &Path, inbox: Option<&Path>) -> Result<Job> {
        let mut command = match &self.code {
            Code::Script(script) => script.worker_command(),
            Code::Library { library_folder, .. } => {
                process::own_command(WORKER_COMMAND, library_folder.as_deref())
            }
        };
        command.env("OMP_NUM_THREADS", self.threads.to_string());
        command.envs(self.variables.iter().copied());
        let library = self.code.built().map(|built| built.path.clone());
        let sandbox = self
            .sandbox
            .clone()
            .with_threads(self.threads)
            .reading(library)
            .reading(inbox.map(PathBuf::from));
        match &self.scrutiny {
            Scrutiny::None => Ok(sandbox.confine(&command, scratch)),
            Scrutiny::Watcher(Watcher { library, cupti }) => Ok(sandbox
                .reading([library.clone(), cupti.clone()])
                .confine(&command, scratch)),
            Scrutiny::Sanitizer(tool) => sandbox.confine_under(tool(), &command, scratch),
            Scrutiny::Profiler(tool, folders) => sandbox
                .reading(folders.clone())
                .with_local_sockets()
                .confine_under(tool(), &command, scratch),
            Scrutiny::Addresses(runtime) => {
                // It aborts after its report, so the line is found as a crash's is.
                let options = "abort_on_error=1:symbolize=0:detect_leaks=0:alloc_dealloc_mismatch=0:quarantine_size_mb=64";
                command
                    .env("LD_PRELOAD", runtime)
                    .env("ASAN_OPTIONS", options);
                Ok(sandbox
                    .reading([runtime.clone()])
                    .confine(&command, scratch))
            }
        }
    }
}
