//! A command, with the limits under which it is to run.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::machine::usage::Quota;

/// A command that is ready to be started as a process group.
pub struct Job {
    /// The program, with its arguments, variables and folder.
    pub command: Command,
    /// What the job may take of the machine. The runner's own tools have no limits.
    pub limits: Option<JobLimits>,
    /// What `--verbose` shows in place of the command line, if the command is only a wrapper.
    pub description: Option<String>,
}

/// What a job may take of the machine.
pub struct JobLimits {
    /// The amounts.
    pub quota: Quota,
    /// The folders whose contents count against the quota for files.
    pub writable_folders: Vec<PathBuf>,
}

impl Job {
    /// Makes the job read no input and write its messages in English, so that they can be parsed.
    pub fn make_unattended(&mut self) {
        self.command.stdin(Stdio::null()).env("LC_ALL", "C");
    }

    /// How many bytes of the job's output are kept.
    pub fn log_bytes(&self) -> usize {
        match &self.limits {
            Some(limits) => limits.quota.log_bytes,
            None => Quota::default().log_bytes,
        }
    }
}

impl From<Command> for Job {
    fn from(command: Command) -> Self {
        Self {
            command,
            limits: None,
            description: None,
        }
    }
}
