//! Namespaces, which are a second wall against the network and the course's private files, and give a
//! private `/dev/shm`.
//!
//! There is no PID namespace, since the runner stops, reads and measures processes by their ids.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::mount::MountFlags;
use rustix::process::{getegid, geteuid};
use rustix::thread::UnshareFlags;

use crate::machine::folders;

const SHARED_MEMORY: &str = "/dev/shm";

/// Moves this process into namespaces of its own, in which `scratch` is also `/dev/shm` and the
/// `covered` folders are empty.
pub(super) fn enter(scratch: &Path, covered: &[PathBuf]) -> io::Result<()> {
    let user = geteuid().as_raw();
    let group = getegid().as_raw();

    let namespaces =
        UnshareFlags::NEWUSER | UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWIPC;
    // SAFETY: only unsharing the table of open files is unsafe, and that is not among the flags.
    unsafe { rustix::thread::unshare_unsafe(namespaces) }?;

    // The user and the group keep their ids.
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;

    // Landlock keeps a file's contents from the program, but not its size or whether it exists.
    for folder in covered {
        rustix::mount::mount("none", folder, "tmpfs", MountFlags::RDONLY, None)?;
    }

    // The mount would cover a scratch folder or a cache that lies in /dev/shm.
    let covers_scratch = scratch.starts_with(SHARED_MEMORY);
    let covers_cache =
        folders::cache_location().is_ok_and(|cache| cache.starts_with(SHARED_MEMORY));
    if !covers_scratch && !covers_cache {
        rustix::mount::mount_bind(scratch, SHARED_MEMORY)?;
    }
    Ok(())
}
