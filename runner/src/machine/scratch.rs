//! Temporary folders. A runner removes its own, and the next runner removes those of one that was
//! killed.
//!
//! A scratch folder is `PARENT/.runner-XXXXXX/tmp`. The file `owner` lies beside `tmp`, where
//! confined code cannot reach it. Its runner keeps it locked, and it holds that runner's host name.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{IoContext, Result};

/// How the name of each scratch folder starts.
pub const PREFIX: &str = ".runner-";
const OWNER_FILE: &str = "owner";

/// How long a folder is kept when its free lock proves nothing. A network file system may not show
/// the locks of another host.
const GRACE_PERIOD: Duration = Duration::from_secs(24 * 60 * 60);

/// A temporary folder, which is removed when this is dropped.
pub struct Scratch {
    // The fields are dropped in order, so the lock outlasts the contents.
    contents: TempDir,
    _locked_owner_file: File,
    _top: TempDir,
}

impl Scratch {
    /// The folder, which starts out empty. Its path holds no symbolic link, so it is the one that a
    /// child in the folder prints.
    pub fn path(&self) -> &Path {
        self.contents.path()
    }

    fn create(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let parent = parent.canonicalize()?;
        let top = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;

        let mut owner_file = File::create_new(top.path().join(OWNER_FILE))?;
        match owner_file.lock() {
            Ok(()) => owner_file.write_all(&host_name())?,
            // The folder is still of use, and no other runner can lock it in order to remove it.
            Err(error) => tracing::debug!("using {} unlocked: {error}", top.path().display()),
        }

        let contents = tempfile::Builder::new()
            .prefix("tmp")
            .rand_bytes(0)
            .tempdir_in(&top)?;
        Ok(Self {
            contents,
            _locked_owner_file: owner_file,
            _top: top,
        })
    }
}

/// Makes a scratch folder inside `parent`. A run's first one there also removes the folders that
/// killed runs left.
pub fn scratch_in(parent: &Path) -> Result<Scratch> {
    static CLEANED_PARENTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let is_first = CLEANED_PARENTS
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .insert(parent.to_owned());
    if is_first {
        remove_abandoned(parent);
    }
    Scratch::create(parent).or_cannot_write(parent)
}

/// Lets other users reach `path` by its name, if it lies in a scratch folder.
pub fn let_others_pass_to(path: &Path) -> io::Result<()> {
    for folder in path.ancestors().skip(1) {
        let name = folder.file_name().unwrap_or_default();
        if name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
            fs::set_permissions(folder, Permissions::from_mode(0o711))?;
        }
    }
    Ok(())
}

fn host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().to_owned()
}

/// Other runners clean up at the same time, so a failure here is usual and must not stop this run.
fn remove_abandoned(parent: &Path) {
    let entries = match fs::read_dir(parent) {
        Ok(entries) => entries,
        Err(error) => {
            tracing::debug!("not cleaning up {}: {error}", parent.display());
            return;
        }
    };
    for entry in entries {
        if let Err(error) = entry.and_then(|entry| remove_if_abandoned(&entry)) {
            tracing::debug!("leaving a folder in {}: {error}", parent.display());
        }
    }
}

fn remove_if_abandoned(entry: &fs::DirEntry) -> io::Result<()> {
    let name = entry.file_name();
    if !name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) {
        return Ok(());
    }
    let top = entry.path();
    if is_abandoned(&top)? {
        tracing::debug!("removing {}, which a killed runner left", top.display());
        fs::remove_dir_all(top)?;
    }
    Ok(())
}

fn is_abandoned(top: &Path) -> io::Result<bool> {
    let metadata = fs::symlink_metadata(top)?;
    let is_own = metadata.uid() == rustix::process::geteuid().as_raw();
    if !metadata.is_dir() || !is_own {
        return Ok(false);
    }
    let age = metadata.modified()?.elapsed();
    let is_old = age.is_ok_and(|age| age > GRACE_PERIOD);

    // NFS locks only a file that is open for writing.
    let opened = File::options()
        .read(true)
        .write(true)
        .open(top.join(OWNER_FILE));
    let mut owner_file = match opened {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(is_old),
        Err(error) => return Err(error),
    };
    match owner_file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => return Ok(false),
        Err(TryLockError::Error(error)) => return Err(error),
    }

    // The name is written once the lock is held, so a folder that is just being made has none.
    let mut host = Vec::new();
    owner_file.read_to_end(&mut host)?;
    Ok(host == host_name() || is_old)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{chown, symlink};
    use std::time::SystemTime;

    use super::*;

    /// Makes the folder that a killed runner on `host` would leave.
    fn left_by(parent: &Path, name: &str, host: &[u8]) -> PathBuf {
        let top = parent.join(name);
        fs::create_dir_all(top.join("tmp")).unwrap();
        fs::write(top.join(OWNER_FILE), host).unwrap();
        top
    }

    fn make_old(top: &Path) {
        let long_ago = SystemTime::now() - 2 * GRACE_PERIOD;
        File::open(top).unwrap().set_modified(long_ago).unwrap();
    }

    #[test]
    fn a_live_folder_stays_however_old_and_leaves_nothing() {
        let parent = TempDir::new().unwrap();
        let live = scratch_in(parent.path()).unwrap();
        make_old(live.path().parent().unwrap());
        remove_abandoned(parent.path());
        assert!(live.path().is_dir());
        drop(live);
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);
    }

    #[test]
    fn a_folder_behind_a_link_is_known_by_its_real_path() {
        let top = TempDir::new().unwrap();
        let link = top.path().join("link");
        symlink(".", &link).unwrap();
        let scratch = scratch_in(&link).unwrap();
        assert_eq!(scratch.path(), scratch.path().canonicalize().unwrap());
    }

    #[test]
    fn a_folder_whose_owner_may_be_alive_is_kept_for_a_day() {
        let parent = TempDir::new().unwrap();
        let own = left_by(parent.path(), ".runner-own", &host_name());
        let remote = left_by(parent.path(), ".runner-remote", b"another-node.example");
        let unfinished = left_by(parent.path(), ".runner-unfinished", b"");
        remove_abandoned(parent.path());
        assert_eq!(
            [own.exists(), remote.exists(), unfinished.exists()],
            [false, true, true]
        );

        make_old(&remote);
        make_old(&unfinished);
        remove_abandoned(parent.path());
        assert!(!remote.exists() && !unfinished.exists());
    }

    #[test]
    fn what_is_not_this_users_scratch_stays() {
        let parent = TempDir::new().unwrap();
        let notes = left_by(parent.path(), "notes", &host_name());
        symlink(&notes, parent.path().join(".runner-link")).unwrap();
        let foreign = left_by(parent.path(), ".runner-foreign", &host_name());
        // Only root can give a folder away.
        let is_given_away = chown(&foreign, Some(54321), None).is_ok();
        remove_abandoned(parent.path());
        assert!(notes.join("tmp").exists());
        assert_eq!(foreign.exists(), is_given_away);
    }
}
