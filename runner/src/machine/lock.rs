//! Locks between runners. The kernel releases them when a runner dies.

use std::env;
use std::fs::{File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::folders::APPLICATION;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};

/// Held until dropped.
#[must_use]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// For work that would disturb another runner's timing.
    pub fn share_machine(observer: Observer) -> Result<Self> {
        Self::take(
            &shared_path("machine"),
            false,
            "another runner is timing a submission",
            observer,
        )
    }

    /// For timed calls. The caller must hold no share of the machine.
    pub fn own_machine(observer: Observer) -> Result<Self> {
        Self::take(
            &shared_path("machine"),
            true,
            "another runner is using this machine",
            observer,
        )
    }

    pub fn at(path: &Path, reason: &'static str, observer: Observer) -> Result<Self> {
        Self::take(path, true, reason, observer)
    }

    fn take(
        path: &Path,
        exclusive: bool,
        reason: &'static str,
        observer: Observer,
    ) -> Result<Self> {
        let file = open(path)?;
        match if exclusive {
            file.try_lock()
        } else {
            file.try_lock_shared()
        } {
            Err(TryLockError::WouldBlock) => {
                observer(Event::Waiting(reason));
                if exclusive {
                    file.lock()
                } else {
                    file.lock_shared()
                }
            }
            taken => taken.map_err(Into::into),
        }
        .or_cannot(format_args!("lock {}", path.display()))?;
        Ok(Self { _file: file })
    }
}

fn open(path: &Path) -> Result<File> {
    let denied = match File::options()
        .append(true)
        .create(true)
        .custom_flags(libc::O_NOFOLLOW)
        .open(path)
    {
        Ok(file) => {
            share_with_other_users(&file);
            return Ok(file);
        }
        Err(error) => error,
    };
    // Reading is enough to lock, and in /tmp it may be all that another user's file allows.
    match File::open(path) {
        Ok(file) => Ok(file),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && path.exists() => {
            Err(Error::machine(
                format!(
                    "cannot open the lock {}: another user has made it private",
                    path.display()
                ),
                "have its owner run `chmod a+rw` on it, or remove it while no runner is at work",
            ))
        }
        Err(_) => Err(denied).or_cannot_write(path),
    }
}

/// Undoes the umask, which would shut out the next user. On NFS that user needs to write, too.
fn share_with_other_users(file: &File) {
    // A second name could be that of a private file, linked here by someone else.
    if file.metadata().is_ok_and(|metadata| metadata.nlink() == 1) {
        // Only the owner may do this, and some file systems have no modes. The lock works for this user regardless.
        let _ = file.set_permissions(Permissions::from_mode(0o666));
    }
}

/// Not under TMPDIR, which differs between users and between CI jobs.
fn shared_path(name: &str) -> PathBuf {
    env::var_os("RUNNER_LOCKS")
        .map_or("/tmp".into(), PathBuf::from)
        .join(format!("{APPLICATION}-{name}.lock"))
}
