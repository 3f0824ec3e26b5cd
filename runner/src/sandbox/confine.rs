//! The hidden command that gives up its own rights, and then becomes the confined program.

use std::error::Error;
use std::ffi::OsString;
use std::os::fd::IntoRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{fs, io};

use clap::ValueEnum;
use landlock::{
    ABI, Access, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use procfs::process::Process;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, Rlimit, getegid, geteuid, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, UnshareFlags};

use super::{calls, devices};
use crate::machine::folders;

pub const COMMAND: &str = "__confine";
/// The exit status when the program was never started.
pub const FAILED: i32 = 125;

/// The newest whose rights the rules below were written for.
const LANDLOCK: ABI = ABI::V6;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Strictness {
    Whole,
    /// Whatever the kernel offers.
    Partial,
    /// Limits alone.
    Off,
}

#[derive(clap::Args)]
pub struct Policy {
    #[arg(long, value_enum)]
    pub(super) strictness: Strictness,
    #[arg(long)]
    pub(super) namespaces: bool,
    #[arg(long)]
    pub(super) local_sockets: bool,
    #[arg(long)]
    pub(super) read: Vec<PathBuf>,
    /// The first is its scratch folder.
    #[arg(long, required = true)]
    pub(super) write: Vec<PathBuf>,
    #[arg(long)]
    pub(super) processes: u64,
    #[arg(long)]
    pub(super) file_bytes: u64,
    #[arg(last = true, required = true)]
    pub(super) command: Vec<OsString>,
}

impl Policy {
    pub(super) fn into_arguments(self) -> impl Iterator<Item = OsString> {
        let Self {
            strictness,
            namespaces,
            local_sockets,
            read,
            write,
            processes,
            file_bytes,
            command,
        } = self;
        let strictness = format!("--strictness={strictness:?}").to_lowercase();
        let plain = [
            strictness,
            format!("--processes={processes}"),
            format!("--file-bytes={file_bytes}"),
        ];
        let paths = [("--read", read), ("--write", write)].into_iter();
        let paths = paths.flat_map(|(flag, paths)| {
            paths
                .into_iter()
                .flat_map(move |path| [flag.into(), path.into()])
        });
        let flags = [
            namespaces.then_some("--namespaces"),
            local_sockets.then_some("--local-sockets"),
        ];
        let plain = plain
            .into_iter()
            .chain(flags.into_iter().flatten().map(String::from))
            .map(OsString::from);
        plain.chain(paths).chain(["--".into()]).chain(command)
    }

    pub fn enter(&self) -> ! {
        let reason = match self.give_up_rights() {
            Ok(()) => {
                let error = Command::new(&self.command[0])
                    .args(&self.command[1..])
                    .exec();
                format!("cannot run {}: {error}", self.command[0].display())
            }
            Err(error) => error.to_string(),
        };
        eprintln!("{reason}");
        process::exit(FAILED)
    }

    fn give_up_rights(&self) -> Outcome {
        // It is the first to go if the machine runs out of memory.
        let _ = fs::write("/proc/self/oom_score_adj", "1000");
        close_inherited_files()?;
        if self.namespaces {
            enter_namespaces(&self.write[0]).map_err(|error| {
                format!(
                    "cannot enter namespaces in {}: {error}",
                    self.write[0].display()
                )
            })?;
        }
        self.lower_limits()?;
        if self.strictness == Strictness::Off {
            return Ok(());
        }
        let none = CapabilitySet::empty();
        rustix::thread::set_capabilities(
            None,
            CapabilitySets {
                effective: none,
                permitted: none,
                inheritable: none,
            },
        )?;
        rustix::thread::set_no_new_privs(true)?;
        let files = self.restrict_files();
        let has_signal_scope = files.as_ref().is_ok_and(|abi| *abi >= ABI::V6);
        let calls = calls::restrict(has_signal_scope, self.local_sockets)
            .map_err(|error| format!("seccomp: {error}").into());
        if self.strictness == Strictness::Whole {
            files.and(calls)
        } else {
            Ok(())
        }
    }

    /// These stop what is too quick for the runner's own measuring.
    fn lower_limits(&self) -> io::Result<()> {
        // The kernel counts a user's threads everywhere, so those that exist already are added.
        let load = fs::read_to_string("/proc/loadavg")?;
        let existing = load
            .split(['/', ' '])
            .nth(4)
            .and_then(|count| count.parse::<u64>().ok());
        let processes = existing.map_or(u64::MAX, |existing| existing + 2 * self.processes);
        for (resource, limit) in [
            (Resource::Core, 0),
            (Resource::Fsize, self.file_bytes),
            (Resource::Nproc, processes),
        ] {
            let limit = Some(getrlimit(resource).maximum.unwrap_or(limit).min(limit));
            setrlimit(
                resource,
                Rlimit {
                    current: limit,
                    maximum: limit,
                },
            )?;
        }
        Ok(())
    }

    /// Landlock also keeps it from the memory and the open files of every process outside.
    fn restrict_files(&self) -> Outcome<ABI> {
        let (read, all) = (AccessFs::from_read(LANDLOCK), AccessFs::from_all(LANDLOCK));
        let existing_files = AccessFs::from_file(LANDLOCK);
        let devices = devices::allowed_in(Path::new("/dev"));
        let itself = "/proc/self";
        // CUDA names its threads here.
        let threads = "/proc/self/task";
        pin_inode(Path::new(threads))?;
        let on_9p = devices_of_9p_mounts();
        for path in self.read.iter().chain(&self.write) {
            if path
                .metadata()
                .is_ok_and(|file| on_9p.contains(&file.dev()))
            {
                pin_inode(path)?;
            }
        }
        let status = Ruleset::default()
            .handle_access(all)?
            .scope(Scope::from_all(LANDLOCK))?
            .create()?
            .add_rules(path_beneath_rules(&self.read, read))?
            .add_rules(path_beneath_rules([itself, "/proc/self/exe"], read))?
            .add_rules(path_beneath_rules(devices, existing_files))?
            .add_rules(path_beneath_rules([threads], existing_files))?
            .add_rules(path_beneath_rules(&self.write, all))?
            .restrict_self()?;
        match status.landlock {
            LandlockStatus::Available { effective_abi, .. } => Ok(effective_abi),
            LandlockStatus::NotEnabled => {
                Err("the kernel has Landlock, but it is switched off".into())
            }
            LandlockStatus::NotImplemented => Err("the kernel has no Landlock".into()),
        }
    }
}

/// WSL2 mounts Windows' drives with 9p. `statfs` cannot tell, since it may give the type of the server's file system.
fn devices_of_9p_mounts() -> Vec<u64> {
    // A table that cannot be read leaves fewer files within reach, and never more.
    let Ok(mounts) = Process::myself().and_then(|process| process.mountinfo()) else {
        return Vec::new();
    };
    let device = |numbers: &str| {
        let (major, minor) = numbers.split_once(':')?;
        Some(rustix::fs::makedev(
            major.parse().ok()?,
            minor.parse().ok()?,
        ))
    };
    mounts
        .iter()
        .filter(|mount| mount.fs_type == "9p")
        .filter_map(|mount| device(&mount.majmin))
        .collect()
}

/// A Landlock rule is tied to an inode, and /proc and 9p make a new one for a file that nothing holds open.
/// The descriptor passes to the confined program, and gives it no right to read.
fn pin_inode(path: &Path) -> io::Result<()> {
    let _ = rustix::fs::open(path, OFlags::PATH, Mode::empty())?.into_raw_fd();
    Ok(())
}

/// Whatever started the runner may have left a file or a socket open.
fn close_inherited_files() -> io::Result<()> {
    for path in folders::entries(Path::new("/proc/self/fd"))
        .map_err(|error| io::Error::other(error.message))?
    {
        if let Ok(descriptor @ 3..) = folders::name_of(&path).parse() {
            // SAFETY: the file stays open until the program is replaced.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
    Ok(())
}

/// A second wall against the network, and a `/dev/shm` of its own. Process numbers stay as they are,
/// since the runner stops, reads and measures processes by them.
fn enter_namespaces(scratch: &Path) -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let all =
        UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWIPC;
    // SAFETY: the table of open files is not among them.
    unsafe { rustix::thread::unshare_unsafe(all) }?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    // Where the scratch folder or the cache lies in there, it must not be covered.
    let shared_memory = Path::new("/dev/shm");
    if !scratch.starts_with(shared_memory)
        && !folders::cache().is_ok_and(|cache| cache.starts_with(shared_memory))
    {
        rustix::mount::mount_bind(scratch, shared_memory)?;
    }
    Ok(())
}
