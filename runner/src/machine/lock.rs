//! File locks between runners. The kernel releases them when a runner dies.

use std::env;
use std::fs::{File, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::folders::APPLICATION;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};

/// The name of the lock that timed calls hold alone.
const MACHINE: &str = "machine";
/// The name of the lock that runners share while they wait for that.
const WAITING: &str = "waiting";
const TIMING: &str = "another runner is timing a submission";

/// A lock on a file, which is held until this is dropped.
#[must_use]
pub struct Lock {
    _file: File,
}

#[derive(Clone, Copy)]
enum LockMode {
    Shared,
    Exclusive,
}

impl Lock {
    /// Takes a share of the machine, for work that would disturb another runner's timed calls.
    pub fn share_machine(observer: Observer) -> Result<Self> {
        Self::take(&lock_path(MACHINE), LockMode::Shared, TIMING, observer)
    }

    /// Takes the whole machine, for timed calls. The caller must hold no share of it.
    pub fn own_machine(observer: Observer) -> Result<Self> {
        let reason = "another runner is using this machine";
        let _is_waiting = Self::take(&lock_path(WAITING), LockMode::Shared, reason, &|_| {})?;
        Self::take(&lock_path(MACHINE), LockMode::Exclusive, reason, observer)
    }

    /// Waits until no runner is waiting for the whole machine. Linux gives shares away past such a
    /// runner, so a stream of new jobs could keep it waiting for ever. The caller must hold no share.
    pub fn let_timing_go_first(observer: Observer) -> Result<()> {
        Self::at(&lock_path(WAITING), TIMING, observer).map(drop)
    }

    /// Takes an exclusive lock on the file at `path`. If it must wait, `observer` is told `reason`.
    pub fn at(path: &Path, reason: &'static str, observer: Observer) -> Result<Self> {
        Self::take(path, LockMode::Exclusive, reason, observer)
    }

    /// Takes an exclusive lock on the file at `path`, unless someone else has it.
    pub fn try_at(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).or_cannot(format_args!("lock {}", path.display()))
            }
        }
    }

    fn take(path: &Path, mode: LockMode, reason: &'static str, observer: Observer) -> Result<Self> {
        let file = open(path)?;
        let locked = match mode.try_lock(&file) {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => {
                tracing::debug!("waiting for the lock {}", path.display());
                observer(Event::Waiting(reason));
                mode.wait_and_lock(&file)
            }
            Err(TryLockError::Error(error)) => Err(error),
        };
        locked.or_cannot(format_args!("lock {}", path.display()))?;
        Ok(Self { _file: file })
    }
}

impl LockMode {
    fn try_lock(self, file: &File) -> Result<(), TryLockError> {
        match self {
            Self::Shared => file.try_lock_shared(),
            Self::Exclusive => file.try_lock(),
        }
    }

    fn wait_and_lock(self, file: &File) -> io::Result<()> {
        match self {
            Self::Shared => file.lock_shared(),
            Self::Exclusive => file.lock(),
        }
    }
}

/// The lock does not lie under TMPDIR, which differs between users and between CI jobs.
fn lock_path(name: &str) -> PathBuf {
    let folder = env::var_os("RUNNER_LOCKS").unwrap_or_else(|| "/tmp".into());
    Path::new(&folder).join(format!("{APPLICATION}-{name}.lock"))
}

fn open(path: &Path) -> Result<File> {
    let for_writing = File::options()
        .append(true)
        .create(true)
        .custom_flags(libc::O_NOFOLLOW)
        .open(path);
    let write_error = match for_writing {
        Ok(file) => {
            // Only the owner may do this, and some file systems have no modes. The lock works for
            // this user regardless.
            if let Err(error) = share_with_other_users(&file) {
                tracing::debug!("cannot open {} to other users: {error}", path.display());
            }
            return Ok(file);
        }
        Err(error) => error,
    };

    // Reading is enough to lock, and in /tmp it may be all that another user's file allows.
    tracing::debug!("opening {} only to read: {write_error}", path.display());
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
        Err(_) => Err(write_error).or_cannot_write(path),
    }
}

/// Undoes the umask, which would shut out the next user. On NFS that user needs to write, too.
fn share_with_other_users(file: &File) -> io::Result<()> {
    // A second name could be that of a private file, linked here by someone else.
    if file.metadata()?.nlink() != 1 {
        return Ok(());
    }
    file.set_permissions(Permissions::from_mode(0o666))
}
