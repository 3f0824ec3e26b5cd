//! Locks between runners. The kernel releases them when a runner dies.

use std::env;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use super::folders::APPLICATION;
use crate::error::{IoContext, Result};
use crate::events::{Event, Observer};

/// Held until dropped.
#[must_use]
pub struct Lock {
    _file: File,
}

impl Lock {
    /// For work that would disturb another runner's timing.
    pub fn share_machine(observer: Observer) -> Result<Self> {
        Self::take(&shared_path("machine"), false, "another runner is timing a submission", observer)
    }

    /// For timed calls. The caller must hold no share of the machine.
    pub fn own_machine(observer: Observer) -> Result<Self> {
        Self::take(&shared_path("machine"), true, "another runner is using this machine", observer)
    }

    pub fn at(path: &Path, reason: &'static str, observer: Observer) -> Result<Self> {
        Self::take(path, true, reason, observer)
    }

    fn take(path: &Path, exclusive: bool, reason: &'static str, observer: Observer) -> Result<Self> {
        // Reading is enough to lock, and is all that another user's file allows.
        let file = File::options()
            .append(true)
            .create(true)
            .open(path)
            .or_else(|error| File::open(path).or(Err(error)))
            .or_cannot_write(path)?;
        match if exclusive { file.try_lock() } else { file.try_lock_shared() } {
            Err(TryLockError::WouldBlock) => {
                observer(Event::Waiting(reason));
                if exclusive { file.lock() } else { file.lock_shared() }
            }
            taken => taken.map_err(Into::into),
        }
        .or_cannot(format_args!("lock {}", path.display()))?;
        Ok(Self { _file: file })
    }
}

/// Not under TMPDIR, which differs between users and between CI jobs.
fn shared_path(name: &str) -> PathBuf {
    env::var_os("RUNNER_LOCKS").map_or("/tmp".into(), PathBuf::from).join(format!("{APPLICATION}-{name}.lock"))
}
