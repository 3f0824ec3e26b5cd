//! What one confined program may read, write and take, and the job that holds it to that.

use std::env;
use std::ffi::OsString;
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::confine::{self, Policy, Strictness};
use super::support::SandboxSupport;
use super::{environment, readable, separate_users};
use crate::error::{IoContext, Result};
use crate::machine::process::{self, Job, JobLimits};
use crate::machine::spawn;
use crate::machine::usage::Quota;

/// What a user can do about a file that the toolchain needs and the sandbox denies.
pub const DENIED_FILE_HELP: &str = "add its real folder, links followed, to `sandbox.read` in \
    course.toml; root too needs an ordinary user's permission there";

/// What a confined program may read, write and take.
#[derive(Clone, Debug)]
pub struct Sandbox {
    strictness: Strictness,
    has_namespaces: bool,
    has_local_sockets: bool,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    inherited_files: Vec<RawFd>,
    /// These are left out of any readable folder that holds them.
    hidden: Vec<PathBuf>,
    /// The names of the environment variables that are passed on, beside the usual ones.
    pub variables: Vec<String>,
    /// The memory, processes and files that the program may take.
    pub quota: Quota,
}

impl Sandbox {
    /// A sandbox that can read the system, and the folders in which the environment says that
    /// libraries and headers are. It cannot read `hidden`, even inside one of those.
    pub fn new(support: &SandboxSupport, hidden: Vec<PathBuf>, quota: Quota) -> Self {
        let mut readable = readable::system_files();
        readable.extend(environment::library_and_header_folders());
        Self {
            strictness: support.strictness,
            has_namespaces: support.has_namespaces,
            has_local_sockets: false,
            readable,
            writable: Vec::new(),
            inherited_files: Vec::new(),
            hidden,
            variables: Vec::new(),
            quota,
        }
    }

    /// Whether the program is kept from both the files and the system calls that it must not use.
    pub fn is_complete(&self) -> bool {
        self.strictness.is_complete()
    }

    /// The same sandbox, which can also read these files and folders.
    pub fn reading(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        self.readable.extend(paths);
        self
    }

    /// The same sandbox, which can also read and write this folder.
    pub fn writing(mut self, folder: PathBuf) -> Self {
        self.writable.push(folder);
        self
    }

    /// The same sandbox, whose program gets these open files. They must outlast an `exec`.
    pub fn inheriting(mut self, files: impl IntoIterator<Item = RawFd>) -> Self {
        self.inherited_files.extend(files);
        self
    }

    /// The same sandbox, which passes on every variable whose name does not look like a secret's.
    pub fn with_users_variables(mut self) -> Self {
        self.variables.extend(environment::names_of_no_secrets());
        self
    }

    /// The same sandbox, which can connect to local sockets. That reaches any of this machine's
    /// services that the user can, so a [`LateFilter`](super::LateFilter) must end it in time.
    pub fn with_local_sockets(mut self) -> Self {
        self.has_local_sockets = true;
        self
    }

    /// The same sandbox with twice the memory, since a compiler takes more than what it builds.
    pub fn for_compiling(mut self) -> Self {
        self.quota.memory_bytes *= 2;
        self
    }

    /// The same sandbox with room for so many more threads, which the program is told to use.
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.quota.processes += threads as u64;
        self
    }

    /// A job that runs `command` in the sandbox, with `scratch` for its home and temporary files.
    pub fn confine(&self, command: &Command, scratch: &Path) -> Job {
        let wrapper = process::own_command(confine::COMMAND, None);
        self.wrap(wrapper, command, scratch, self.describe(command))
    }

    /// A job like that of [`Sandbox::confine`], which is started by `tool`. The tool stays outside
    /// and must be able to reach in, so the program gets no namespaces.
    pub fn confine_under(
        &self,
        mut tool: Command,
        command: &Command,
        scratch: &Path,
    ) -> Result<Job> {
        let sandbox = Self {
            has_namespaces: false,
            ..self.clone()
        };
        let tool_line = spawn::command_line(&tool);
        let description = format!("{} under {tool_line}", sandbox.describe(command));

        let runner = env::current_exe().or_cannot("find the runner's own file")?;
        tool.arg(runner).arg(confine::COMMAND);
        Ok(sandbox.wrap(tool, command, scratch, description))
    }

    /// Completes `wrapper`, which ends in the hidden command, so that it confines `command`.
    fn wrap(
        &self,
        mut wrapper: Command,
        command: &Command,
        scratch: &Path,
        description: String,
    ) -> Job {
        let mut writable_folders = vec![scratch.to_owned()];
        writable_folders.extend(self.writable.iter().cloned());

        let mut program_and_arguments = vec![command.get_program().to_owned()];
        program_and_arguments.extend(command.get_args().map(OsString::from));

        let read = readable::without_hidden(&self.readable, &self.hidden);
        let folder = command.get_current_dir().unwrap_or(scratch);
        let needed = [&self.readable[..], &writable_folders, &[folder.to_owned()]].concat();

        let has_own_user = self.strictness == Strictness::SeparateUsers;
        let policy = Policy {
            strictness: self.strictness,
            user: has_own_user.then(separate_users::next_user),
            namespaces: self.has_namespaces,
            local_sockets: self.has_local_sockets,
            cover: readable::to_cover(&self.hidden, &needed),
            read,
            write: writable_folders.clone(),
            inherit: self.inherited_files.clone(),
            processes: self.quota.processes,
            file_bytes: self.quota.file_bytes,
            command: program_and_arguments,
        };
        wrapper.args(policy.into_arguments());
        wrapper.current_dir(folder);

        // A later value replaces an earlier one.
        let mut variables = environment::for_confined_program(&self.variables, scratch);
        variables.extend(environment::set_on(&wrapper));
        variables.extend(environment::set_on(command));
        wrapper.env_clear().envs(variables);

        Job {
            command: wrapper,
            limits: Some(JobLimits {
                quota: self.quota,
                writable_folders,
            }),
            description: Some(description),
        }
    }

    /// How `--verbose` shows a confined command.
    fn describe(&self, command: &Command) -> String {
        let confinement = match self.strictness {
            Strictness::Complete => "in the sandbox",
            Strictness::SeparateUsers => "in the sandbox, as a user of its own",
            Strictness::BestEffort => "in a partial sandbox",
            Strictness::Off => "with limits and no sandbox",
        };
        format!("{} {confinement}", spawn::command_line(command))
    }
}
