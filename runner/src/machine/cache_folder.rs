//! The names in the user's cache folder, and the lock that keeps it from being pruned while in use.
//!
//! Each runner that uses the cache holds a share of the lock until it ends, and pruning takes the
//! whole lock. Unlike the other locks, its file is not open to other users: a submission that runs
//! as one could keep values in it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::sync::OnceLock;

use crate::error::{IoContext, Result};
use crate::events::{Event, Observer};

/// The folder of built files and their entries.
pub const BUILDS: &str = "builds";
/// The folder that has a subfolder for each version of the pinned toolkit.
pub const TOOLKITS: &str = "toolkits";
/// The folder that has a subfolder for each of the runner's own Python environments.
pub const PYTHONS: &str = "python";
/// The folder of what git has said of a course's commits.
pub const GIT_DIFFS: &str = "git-differences";
/// With the number of the ledger's format, the folder of the results that are not recorded.
pub const PROVISIONAL_PREFIX: &str = "provisional-";
/// With a hash, the folder of the runner's own OpenCL headers.
pub const OPENCL_HEADERS_PREFIX: &str = "opencl-headers-";

const LOCK_FILE: &str = "in-use.lock";

/// The whole lock on a cache. Until it is dropped, no other runner uses that cache.
#[must_use]
pub struct SoleUse {
    _locked_file: File,
}

impl SoleUse {
    /// Waits until no other runner uses `cache`. This process must not be using it either.
    pub fn of(cache: &Path, observer: Observer) -> Result<Self> {
        let path = cache.join(LOCK_FILE);
        let file = open_lock(cache).or_cannot_write(&path)?;
        let locked = match file.try_lock() {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => {
                observer(Event::Waiting("another runner is using the cache"));
                file.lock()
            }
            Err(TryLockError::Error(error)) => Err(error),
        };
        locked.or_cannot(format_args!("lock {}", path.display()))?;
        Ok(Self { _locked_file: file })
    }
}

/// Takes this process's share of the lock on `cache`, once any pruning has ended.
pub(super) fn keep_in_use(cache: &Path) {
    static SHARE: OnceLock<Option<File>> = OnceLock::new();
    SHARE.get_or_init(|| match take_share(cache) {
        Ok(file) => Some(file),
        // The cache may still serve, and whatever cannot write there will say so itself.
        Err(error) => {
            tracing::debug!("using {} with no lock: {error}", cache.display());
            None
        }
    });
}

fn take_share(cache: &Path) -> io::Result<File> {
    // Reading is enough for a share, and may be all that another user's cache allows.
    let file = open_lock(cache).or_else(|_| File::open(cache.join(LOCK_FILE)))?;
    file.lock_shared()?;
    Ok(file)
}

/// On NFS, a share needs a file that is open for reading, and the whole lock one for writing.
fn open_lock(cache: &Path) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(cache.join(LOCK_FILE))
}
