//! The hidden command that gives up its own rights, and then becomes the confined program.

use std::error::Error;
use std::ffi::OsString;
use std::os::fd::RawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{fs, io};

use clap::ValueEnum;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::file_access::{self, SignalScope};
use super::syscalls::LocalSockets;
use super::{namespaces, separate_users, syscalls};
use crate::machine::folders;

/// The name of the hidden command.
pub const COMMAND: &str = "__confine";

/// The hidden command's exit status when it could not start the program.
pub const NOT_STARTED_STATUS: i32 = 125;

/// The `oom_score_adj` of a process that Linux kills first when the machine runs out of memory.
const FIRST_TO_BE_KILLED: &str = "1000";

/// How much of the sandbox must work for a program to be started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Strictness {
    /// Both Landlock and seccomp must restrict the program.
    Complete,
    /// Seccomp must restrict the program, which runs as a user of its own in place of Landlock.
    SeparateUsers,
    /// The program gets whichever of them the kernel has.
    BestEffort,
    /// The program gets limits, and no other restriction.
    Off,
}

impl Strictness {
    /// Whether a program is kept from both the files and the system calls that it must not use.
    pub(super) fn is_complete(self) -> bool {
        matches!(self, Self::Complete | Self::SeparateUsers)
    }
}

/// The rules for one confined program, which the runner passes as arguments.
#[derive(Debug, PartialEq, Eq, clap::Args)]
pub struct Policy {
    /// How much of the sandbox must work.
    #[arg(long, value_enum)]
    pub(super) strictness: Strictness,
    /// The id of the user and the group that the program runs as, if not the runner's.
    #[arg(long, required_if_eq("strictness", "separate-users"))]
    pub(super) user: Option<u32>,
    /// Whether the program gets namespaces of its own.
    #[arg(long)]
    pub(super) namespaces: bool,
    /// Whether the program may connect to local sockets.
    #[arg(long)]
    pub(super) local_sockets: bool,
    /// The folders that look empty to the program, if it has namespaces.
    #[arg(long)]
    pub(super) cover: Vec<PathBuf>,
    /// The files and folders that the program may read.
    #[arg(long)]
    pub(super) read: Vec<PathBuf>,
    /// The folders that the program may write. The first is its scratch folder.
    #[arg(long, required = true)]
    pub(super) write: Vec<PathBuf>,
    /// The open files that the program gets, beside the standard three.
    #[arg(long)]
    pub(super) inherit: Vec<RawFd>,
    /// The program's quota of processes and threads.
    #[arg(long)]
    pub(super) processes: u64,
    /// The size of the largest file that the program may write.
    #[arg(long)]
    pub(super) file_bytes: u64,
    /// The program and its arguments.
    #[arg(last = true, required = true)]
    pub(super) command: Vec<OsString>,
}

impl Policy {
    /// The arguments from which the hidden command reads this policy back.
    pub(super) fn into_arguments(self) -> Vec<OsString> {
        let strictness = self.strictness.to_possible_value();
        let strictness = strictness.expect("no strictness is skipped");
        let mut arguments: Vec<OsString> = vec![
            format!("--strictness={}", strictness.get_name()).into(),
            format!("--processes={}", self.processes).into(),
            format!("--file-bytes={}", self.file_bytes).into(),
        ];
        if let Some(user) = self.user {
            arguments.push(format!("--user={user}").into());
        }
        if self.namespaces {
            arguments.push("--namespaces".into());
        }
        if self.local_sockets {
            arguments.push("--local-sockets".into());
        }
        for descriptor in self.inherit {
            arguments.push(format!("--inherit={descriptor}").into());
        }
        for path in self.cover {
            arguments.extend(["--cover".into(), path.into()]);
        }
        for path in self.read {
            arguments.extend(["--read".into(), path.into()]);
        }
        for path in self.write {
            arguments.extend(["--write".into(), path.into()]);
        }
        arguments.push("--".into());
        arguments.extend(self.command);
        arguments
    }

    /// Gives up this process's rights and replaces it with the program. If that fails, it prints
    /// the reason and exits with [`NOT_STARTED_STATUS`].
    pub fn enter(&self) -> ! {
        match self.give_up_rights() {
            Ok(()) => {
                let program = &self.command[0];
                let error = Command::new(program).args(&self.command[1..]).exec();
                eprintln!("cannot run {}: {error}", program.display());
            }
            Err(error) => eprintln!("{error}"),
        }
        process::exit(NOT_STARTED_STATUS)
    }

    fn give_up_rights(&self) -> Result<(), Box<dyn Error>> {
        // This only spares other processes, so a kernel that refuses it must not stop the program.
        // Nor may that be printed, since this process's output is the program's.
        let _ = fs::write("/proc/self/oom_score_adj", FIRST_TO_BE_KILLED);
        close_inherited_files_on_exec(&self.inherit)?;
        if self.namespaces {
            let scratch = &self.write[0];
            namespaces::enter(scratch, &self.cover).map_err(|error| {
                format!("cannot enter namespaces in {}: {error}", scratch.display())
            })?;
        }
        self.lower_resource_limits()?;
        if self.strictness == Strictness::Off {
            return Ok(());
        }
        if let Some(user) = self.user {
            separate_users::enter(user, &self.read, &self.write)
                .map_err(|error| format!("cannot become another user: {error}"))?;
        }
        drop_privileges()?;

        // Both are tried before either is judged, so that a partial sandbox has the one that works.
        let files = file_access::restrict(&self.read, &self.write);
        let signal_scope = *files.as_ref().unwrap_or(&SignalScope::Unrestricted);
        let calls = syscalls::restrict(signal_scope, self.local_socket_access());
        if self.strictness == Strictness::Complete {
            files?;
        }
        if self.strictness.is_complete() {
            calls.map_err(|error| format!("seccomp: {error}"))?;
        }
        Ok(())
    }

    fn local_socket_access(&self) -> LocalSockets {
        if self.local_sockets {
            LocalSockets::Reachable
        } else {
            LocalSockets::Absent
        }
    }

    /// The kernel's limits stop what is too quick for the runner's own measuring.
    fn lower_resource_limits(&self) -> io::Result<()> {
        // The kernel counts a user's threads everywhere, so those that exist already are added.
        let most_threads = match threads_on_machine()? {
            Some(existing) => existing + 2 * self.processes,
            None => u64::MAX,
        };
        lower_limit(Resource::Core, 0)?;
        lower_limit(Resource::Fsize, self.file_bytes)?;
        lower_limit(Resource::Nproc, most_threads)
    }
}

/// Reads the 456 in a `/proc/loadavg` of `0.10 0.20 0.30 1/456 7890`.
fn threads_on_machine() -> io::Result<Option<u64>> {
    let load = fs::read_to_string("/proc/loadavg")?;
    let count = load.split(['/', ' ']).nth(4);
    Ok(count.and_then(|count| count.parse().ok()))
}

/// Sets both the soft and the hard limit, to no more than the hard limit is now.
fn lower_limit(resource: Resource, wanted: u64) -> io::Result<()> {
    let allowed = getrlimit(resource).maximum.unwrap_or(u64::MAX);
    let limit = Some(wanted.min(allowed));
    let both = Rlimit {
        current: limit,
        maximum: limit,
    };
    Ok(setrlimit(resource, both)?)
}

/// Leaves even root with no capabilities, and no way to gain any.
fn drop_privileges() -> rustix::io::Result<()> {
    let none = CapabilitySets {
        effective: CapabilitySet::empty(),
        permitted: CapabilitySet::empty(),
        inheritable: CapabilitySet::empty(),
    };
    rustix::thread::set_capabilities(None, none)?;
    rustix::thread::set_no_new_privs(true)
}

/// Whatever started the runner may have left a file or a socket open.
fn close_inherited_files_on_exec(kept: &[RawFd]) -> Result<(), String> {
    let open_files = folders::entries(Path::new("/proc/self/fd")).map_err(|error| error.message)?;
    for path in open_files {
        if let Ok(descriptor) = folders::name_of(&path).parse()
            && descriptor > libc::STDERR_FILENO
            && !kept.contains(&descriptor)
        {
            // SAFETY: this only sets a flag, so the file stays open until the program is replaced.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    #[test]
    fn a_policy_is_read_back_from_its_arguments() {
        let policy = || Policy {
            inherit: vec![7],
            strictness: Strictness::SeparateUsers,
            user: Some(20_000),
            namespaces: true,
            local_sockets: false,
            cover: vec!["/my course/specs".into()],
            read: vec!["/usr".into(), "/my course".into()],
            write: vec!["/scratch".into()],
            processes: 8,
            file_bytes: 1024,
            command: vec!["g++".into(), "--read".into(), "/etc".into()],
        };
        let parser = Policy::augment_args(clap::Command::new(COMMAND).no_binary_name(true));
        let matches = parser.get_matches_from(policy().into_arguments());
        assert_eq!(Policy::from_arg_matches(&matches).unwrap(), policy());
    }
}
