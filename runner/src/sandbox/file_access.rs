//! Restricts this process's files with Landlock, which also keeps it from the memory and the open
//! files of every process outside.

use std::error::Error;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{io, mem};

use landlock::{
    ABI, Access, AccessFs, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use procfs::process::Process;
use rustix::fs::{Mode, OFlags};

use super::devices;

/// The newest version of Landlock whose rights the rules here were written for.
const WRITTEN_FOR: ABI = ABI::V6;

/// The first version of Landlock that keeps signals inside the sandbox.
const SCOPES_SIGNALS: ABI = ABI::V6;

const OWN_PROCESS: [&str; 2] = ["/proc/self", "/proc/self/exe"];

/// CUDA writes the names of its threads under this folder.
const OWN_THREADS: &str = "/proc/self/task";

/// Which processes Landlock lets confined code signal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SignalScope {
    /// It can signal only those in its own sandbox.
    Sandbox,
    /// Landlock is too old for that, or absent, so seccomp must see to it.
    Unrestricted,
}

/// Lets this process read only `readable`, and write only `writable`, beside its devices.
pub(super) fn restrict(
    readable: &[PathBuf],
    writable: &[PathBuf],
) -> Result<SignalScope, Box<dyn Error>> {
    let read = AccessFs::from_read(WRITTEN_FOR);
    let use_existing_files = AccessFs::from_file(WRITTEN_FOR);
    let everything = AccessFs::from_all(WRITTEN_FOR);
    let devices = devices::allowed_in(Path::new("/dev"));

    pin_inode(Path::new(OWN_THREADS))?;
    let on_9p = devices_of_9p_mounts();
    for path in readable.iter().chain(writable) {
        if path
            .metadata()
            .is_ok_and(|file| on_9p.contains(&file.dev()))
        {
            pin_inode(path)?;
        }
    }

    let status = Ruleset::default()
        .handle_access(everything)?
        .scope(Scope::from_all(WRITTEN_FOR))?
        .create()?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules(OWN_PROCESS, read))?
        .add_rules(path_beneath_rules(devices, use_existing_files))?
        .add_rules(path_beneath_rules([OWN_THREADS], use_existing_files))?
        .add_rules(path_beneath_rules(writable, everything))?
        .restrict_self()?;

    match status.landlock {
        LandlockStatus::Available { effective_abi, .. } if effective_abi >= SCOPES_SIGNALS => {
            Ok(SignalScope::Sandbox)
        }
        LandlockStatus::Available { .. } => Ok(SignalScope::Unrestricted),
        LandlockStatus::NotEnabled => Err("the kernel has Landlock, but it is switched off".into()),
        LandlockStatus::NotImplemented => Err("the kernel has no Landlock".into()),
    }
}

/// Holds `path` open for good. A Landlock rule is tied to an inode, and `/proc` and 9p make a new
/// one for a file that nothing holds open.
fn pin_inode(path: &Path) -> io::Result<()> {
    let descriptor = rustix::fs::open(path, OFlags::PATH, Mode::empty())?;
    // The descriptor passes to the confined program, and gives it no right to read.
    mem::forget(descriptor);
    Ok(())
}

/// The device numbers of the file systems that are mounted with 9p, as WSL2 mounts Windows' drives.
/// `statfs` cannot tell, since it may give the type of the server's file system.
fn devices_of_9p_mounts() -> Vec<u64> {
    // A table that cannot be read leaves fewer files within reach, and never more.
    let Ok(mounts) = Process::myself().and_then(|process| process.mountinfo()) else {
        return Vec::new();
    };
    mounts
        .iter()
        .filter(|mount| mount.fs_type == "9p")
        .filter_map(|mount| parse_device_number(&mount.majmin))
        .collect()
}

/// Reads `MAJOR:MINOR`.
fn parse_device_number(text: &str) -> Option<u64> {
    let (major, minor) = text.split_once(':')?;
    let major = major.parse().ok()?;
    let minor = minor.parse().ok()?;
    Some(rustix::fs::makedev(major, minor))
}
