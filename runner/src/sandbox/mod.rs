//! Runs a compiler or a submission where it can harm nothing and learn nothing. docs/sandbox.md is the promise.

mod calls;
pub mod confine;
mod devices;
mod reach;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, iter};

use confine::Strictness;
pub use reach::{installation, installations_of, listed_in};

use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::machine::process::{self, Job};
use crate::machine::usage::Quota;

/// The remedy for a file that the toolchain needs and cannot read.
pub const DENIED_FILE_HELP: &str = "add its real folder, links followed, to `sandbox.read` in course.toml; root too needs an ordinary user's permission there";

/// Lists of folders. A relative one would lead into the submission, whose files could then pose as libraries.
const SEARCH_PATHS: [&str; 6] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "PYTHONPATH",
];
const PASSED: [&str; 7] = [
    "LANG",
    "TZ",
    "CC",
    "CXX",
    "PYTHONHOME",
    "CONDA_PREFIX",
    "VIRTUAL_ENV",
];
const PASSED_PREFIXES: [&str; 13] = [
    "LC_", "CUDA_", "NVCC_", "CUBLAS_", "OMP_", "GOMP_", "CUPY_", "NUMBA_", "PYCUDA_", "TORCH_",
    "PYTORCH_", "TRITON_", "NIX_",
];
const SECRET_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"];

/// What this machine's kernel allows.
#[derive(Clone, Debug)]
pub struct SandboxSupport {
    strictness: Strictness,
    pub has_namespaces: bool,
    /// Why it cannot keep the promise.
    pub lack: Option<Error>,
}

impl SandboxSupport {
    /// The user has asked for no sandbox. Limits still hold.
    pub const DISABLED: Self = Self {
        strictness: Strictness::Off,
        has_namespaces: false,
        lack: None,
    };

    pub fn is_complete(&self) -> bool {
        self.strictness == Strictness::Whole
    }

    /// Confines a trivial program, with namespaces and then without.
    pub fn probe() -> Result<Self> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let mut reason = String::new();
        for has_namespaces in [true, false] {
            let support = Self {
                strictness: Strictness::Whole,
                has_namespaces,
                lack: None,
            };
            let mut version = process::own_command("--version", None);
            version.current_dir(scratch.path());
            let job = Sandbox::new(&support, Vec::new(), Quota::default())
                .confine(&version, scratch.path());
            let finished =
                process::run(job, Duration::from_secs(60)).or_cannot("try the sandbox")?;
            if finished.succeeded() {
                return Ok(support);
            }
            reason = finished.log.trim().to_owned();
        }
        let help = "it takes Linux 5.13 or later with seccomp, and `landlock` in the boot option `lsm=`; a container must allow both";
        let lack = Some(Error::machine(
            format!("this machine cannot confine a submission: {reason}"),
            help,
        ));
        Ok(Self {
            strictness: Strictness::Partial,
            has_namespaces: false,
            lack,
        })
    }
}

#[derive(Clone, Debug)]
pub struct Sandbox {
    strictness: Strictness,
    has_namespaces: bool,
    has_local_sockets: bool,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    /// Left out of any readable folder that holds them.
    hidden: Vec<PathBuf>,
    /// Passed on beside the usual ones.
    pub variables: Vec<String>,
    pub quota: Quota,
}

impl Sandbox {
    /// It can read the system, and the folders that the environment has libraries and headers in.
    pub fn new(support: &SandboxSupport, hidden: Vec<PathBuf>, quota: Quota) -> Self {
        let searched = SEARCH_PATHS
            .into_iter()
            .filter(|name| *name != "PATH")
            .flat_map(listed_in);
        Self {
            strictness: support.strictness,
            has_namespaces: support.has_namespaces,
            has_local_sockets: false,
            readable: reach::system().chain(searched).collect(),
            writable: Vec::new(),
            hidden,
            variables: Vec::new(),
            quota,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.strictness == Strictness::Whole
    }

    pub fn reading(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.readable.extend(paths);
        self
    }

    pub fn writing(mut self, folder: PathBuf) -> Self {
        self.writable.push(folder);
        self
    }

    /// It can then talk to any of this machine's services that the user can, so it is for trusted code alone.
    pub fn with_local_sockets(self) -> Self {
        Self {
            has_local_sockets: true,
            ..self
        }
    }

    /// A compiler takes more memory than what it builds.
    pub fn for_compiling(mut self) -> Self {
        self.quota.memory_bytes *= 2;
        self
    }

    /// The threads that it is told to use are never too many.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.quota.processes += threads as u64;
        self
    }

    /// `command` inside, with `scratch` for its home and its temporary files.
    pub fn confine(&self, command: &Command, scratch: &Path) -> Job {
        self.job(
            process::own_command(confine::COMMAND, None),
            self.has_namespaces,
            command,
            scratch,
        )
    }

    /// The same, started by `tool`, which stays outside and must be able to reach in.
    pub fn confine_under(
        &self,
        mut tool: Command,
        command: &Command,
        scratch: &Path,
    ) -> Result<Job> {
        tool.arg(env::current_exe().or_cannot("find the runner's own file")?)
            .arg(confine::COMMAND);
        Ok(self.job(tool, false, command, scratch))
    }

    fn job(
        &self,
        mut outer: Command,
        has_namespaces: bool,
        command: &Command,
        scratch: &Path,
    ) -> Job {
        let folders: Vec<_> = iter::once(scratch.to_owned())
            .chain(self.writable.clone())
            .collect();
        let policy = confine::Policy {
            strictness: self.strictness,
            namespaces: has_namespaces,
            local_sockets: self.has_local_sockets,
            read: reach::without_hidden(&self.readable, &self.hidden),
            write: folders.clone(),
            processes: self.quota.processes,
            file_bytes: self.quota.file_bytes,
            command: iter::once(command.get_program())
                .chain(command.get_args())
                .map(OsString::from)
                .collect(),
        };
        let own_variables: Vec<_> = outer
            .get_envs()
            .filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())))
            .collect();
        outer
            .args(policy.into_arguments())
            .current_dir(command.get_current_dir().unwrap_or(scratch));
        outer.env_clear().envs(
            env::vars_os().filter(|(name, _)| name.to_str().is_some_and(|name| self.passes(name))),
        );
        for name in SEARCH_PATHS
            .into_iter()
            .filter(|name| env::var_os(name).is_some())
        {
            outer.env(name, env::join_paths(listed_in(name)).unwrap_or_default());
        }
        outer
            .envs([("HOME", scratch), ("TMPDIR", scratch)])
            .envs([("USER", "runner"), ("LOGNAME", "runner")]);
        outer.envs(own_variables).envs(
            command
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        Job {
            command: outer,
            description: Some(crate::machine::spawn::command_line(command)),
            limits: Some((self.quota, folders)),
        }
    }

    fn passes(&self, name: &str) -> bool {
        let is_setting = PASSED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
            && !SECRET_WORDS.iter().any(|word| name.contains(word));
        is_setting || PASSED.contains(&name) || self.variables.iter().any(|named| named == name)
    }
}

impl SandboxSupport {
    /// Why this machine cannot confine code completely, if it cannot.
    pub fn limitation(&self) -> Option<&Error> {
        self.lack.as_ref()
    }

    // TRANSITIONAL: use `DISABLED`.
    pub const WAIVED: Self = Self::DISABLED;

    // TRANSITIONAL: use `is_complete`.
    pub fn is_whole(&self) -> bool {
        self.is_complete()
    }
}

// TRANSITIONAL: use the names on the left.
pub use {DENIED_FILE_HELP as TO_ALLOW, SandboxSupport as Support};
