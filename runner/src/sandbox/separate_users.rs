//! Stands in for Landlock in a container that has none: root runs each program as a user of its
//! own, who owns nothing but the program's scratch folder.
//!
//! No two programs share a user, so a submission can reach neither the staff's programs nor what
//! it kept in an earlier process. It can still use whatever is open to all users. Whoever sets up
//! the container must close that, so this is never chosen unasked.

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, io};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};
use rustix::process::{Gid, Signal, Uid, set_parent_process_death_signal};
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};

use crate::error::{Error, IoContext, Result};
use crate::machine::folders;

/// The variable that asks for separate users where there is no Landlock, by the value `users`.
const VARIABLE: &str = "RUNNER_SANDBOX_FALLBACK";

/// The ids that programs get. They end below 65536, which is all that some containers have.
const FIRST_USER: u32 = 20_000;
const USER_COUNT: u32 = 40_000;

const OTHERS_MAY_SEARCH: u32 = 0o001;
const OTHERS_MAY_READ: u32 = 0o004;

/// Whether the machine's owner has asked for separate users in place of Landlock.
pub(super) fn is_asked_for() -> bool {
    env::var_os(VARIABLE).is_some_and(|value| value == "users")
}

/// The id of a user that no other program of this run has.
pub(super) fn next_user() -> u32 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    FIRST_USER + TAKEN.fetch_add(1, Ordering::Relaxed) % USER_COUNT
}

/// Fails if any user could read the `secret` file.
pub(super) fn require_closed(secret: &Path) -> Result<()> {
    let real = secret.canonicalize().or_cannot_read(secret)?;
    for path in real.ancestors() {
        let needed = if path == real {
            OTHERS_MAY_READ
        } else {
            OTHERS_MAY_SEARCH
        };
        if path.metadata().or_cannot_read(path)?.mode() & needed == 0 {
            return Ok(());
        }
    }
    Err(Error::machine(
        format!(
            "there is no Landlock, and any user can read {}",
            folders::shown(secret)
        ),
        format!("close the course with `chmod -R o=`, or unset {VARIABLE}"),
    ))
}

/// Makes this process the user and the group `id`, who gets the `writable` folders, and a way to
/// the `readable` paths that lie in other scratch folders.
pub(super) fn enter(id: u32, readable: &[PathBuf], writable: &[PathBuf]) -> io::Result<()> {
    let user = Uid::from_raw(id);
    let group = Gid::from_raw(id);
    for path in readable.iter().chain(writable) {
        folders::let_others_pass_to(path)?;
    }
    for path in writable {
        let folder = rustix::fs::openat(CWD, path, FOLDER_FLAGS, Mode::empty())?;
        rustix::fs::fchmod(&folder, Mode::RWXU)?;
        give_away(folder.as_fd(), user, group)?;
    }

    set_thread_groups(&[])?;
    set_thread_res_gid(group, group, group)?;
    set_thread_res_uid(user, user, user)?;
    // A change of user clears this signal.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

const FOLDER_FLAGS: OFlags = OFlags::DIRECTORY
    .union(OFlags::NOFOLLOW)
    .union(OFlags::CLOEXEC);

/// Gives `folder` and its contents to `user`. An earlier program may have filled it, so no link is
/// followed, and a file with a second name is left alone.
fn give_away(folder: BorrowedFd, user: Uid, group: Gid) -> io::Result<()> {
    const NOT_CONTENTS: [&CStr; 2] = [c".", c".."];

    rustix::fs::fchown(folder, Some(user), Some(group))?;
    for entry in Dir::read_from(folder)? {
        let entry = entry?;
        let name = entry.file_name();
        if NOT_CONTENTS.contains(&name) {
            continue;
        }
        let file = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
        if FileType::from_raw_mode(file.st_mode) == FileType::Directory {
            let inner = rustix::fs::openat(folder, name, FOLDER_FLAGS, Mode::empty())?;
            give_away(inner.as_fd(), user, group)?;
        } else if file.st_nlink == 1 {
            let flags = AtFlags::SYMLINK_NOFOLLOW;
            rustix::fs::chownat(folder, name, Some(user), Some(group), flags)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn a_file_is_closed_by_its_own_mode_or_by_a_folder_above_it() {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let file = folder.path().join("spec.toml");
        fs::write(&file, "").unwrap();
        for (folder_mode, file_mode, is_closed) in [
            (0o711, 0o644, false),
            (0o711, 0o640, true),
            (0o750, 0o644, true),
        ] {
            fs::set_permissions(&folder, Permissions::from_mode(folder_mode)).unwrap();
            fs::set_permissions(&file, Permissions::from_mode(file_mode)).unwrap();
            assert_eq!(require_closed(&file).is_ok(), is_closed);
        }
    }
}
