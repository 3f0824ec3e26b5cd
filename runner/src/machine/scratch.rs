//! Temporary folders. A runner removes its own, and the next runner removes those of one that was killed.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{IoContext, Result};

const PREFIX: &str = ".runner-";
/// A file that the folder's runner keeps locked, and that holds the name of its host.
const OWNER: &str = "owner";
/// How long a folder is kept when its lock proves nothing, as another host's may not on a network file system.
const KEPT_IN_DOUBT: Duration = Duration::from_secs(24 * 60 * 60);

/// A folder that is removed when this is dropped. The fields are dropped in order, so the lock outlasts the contents.
pub struct Scratch {
    contents: TempDir,
    /// It lies beside the contents, where confined code cannot reach it.
    _owner: File,
    _top: TempDir,
}

impl Scratch {
    pub fn path(&self) -> &Path {
        self.contents.path()
    }

    fn create(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        let private = Permissions::from_mode(0o700);
        let top = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(private)
            .tempdir_in(parent)?;
        let mut owner = File::create_new(top.path().join(OWNER))?;
        // On a file system without locks the folder is still of use, and no other runner can lock it to remove it.
        if owner.lock().is_ok() {
            owner.write_all(&host_name())?;
        }
        let contents = tempfile::Builder::new()
            .prefix("tmp")
            .rand_bytes(0)
            .tempdir_in(&top)?;
        Ok(Self {
            contents,
            _owner: owner,
            _top: top,
        })
    }
}

/// Makes a scratch folder inside `parent`. A run's first one there also removes what killed runs left.
pub fn scratch_in(parent: &Path) -> Result<Scratch> {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let is_first = SWEPT
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .insert(parent.to_owned());
    if is_first {
        remove_abandoned(parent);
    }
    Scratch::create(parent).or_cannot_write(parent)
}

fn host_name() -> Vec<u8> {
    rustix::system::uname().nodename().to_bytes().to_owned()
}

/// Other runners sweep and clean up at the same time, so a failure here is usual, and must not stop this run.
fn remove_abandoned(parent: &Path) {
    let Ok(entries) = fs::read_dir(parent) else {
        return;
    };
    for entry in entries.flatten() {
        let is_scratch = entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes());
        if is_scratch && matches!(is_abandoned(&entry.path()), Ok(true)) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_abandoned(top: &Path) -> io::Result<bool> {
    let metadata = fs::symlink_metadata(top)?;
    if !metadata.is_dir() || metadata.uid() != rustix::process::geteuid().as_raw() {
        return Ok(false);
    }
    let is_old = metadata
        .modified()?
        .elapsed()
        .is_ok_and(|age| age > KEPT_IN_DOUBT);
    // NFS locks only a file that is open for writing.
    let mut owner = match File::options().read(true).write(true).open(top.join(OWNER)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(is_old),
        opened => opened?,
    };
    if owner.try_lock().is_err() {
        return Ok(false);
    }
    // The name is written once the lock is held, so a folder that is just being made has none.
    let mut host = Vec::new();
    owner.read_to_end(&mut host)?;
    Ok(host == host_name() || is_old)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{chown, symlink};
    use std::time::SystemTime;

    use super::*;

    /// What a killed runner on `host` leaves.
    fn left_by(parent: &Path, name: &str, host: &[u8]) -> PathBuf {
        let top = parent.join(name);
        fs::create_dir_all(top.join("tmp")).unwrap();
        fs::write(top.join(OWNER), host).unwrap();
        top
    }

    fn make_old(top: &Path) {
        File::open(top)
            .unwrap()
            .set_modified(SystemTime::now() - 2 * KEPT_IN_DOUBT)
            .unwrap();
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
    fn a_folder_in_doubt_waits_a_day() {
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
