//! Lets root reach a child that runs as another user.
//!
//! Reading another user's process takes `CAP_SYS_PTRACE`, which root lacks in a Docker container.
//! Root may still become that user, and Linux keeps the ids of each thread apart.

use std::os::unix::fs::MetadataExt;
use std::{fs, io};

use rustix::process::{Gid, Pid, Uid, getegid, geteuid, getgid, getuid};
use rustix::thread::{set_thread_res_gid, set_thread_res_uid};

/// Does `access` to the process `pid`. If root is refused, it tries again as that process's user.
pub fn with_access_to<T>(pid: Pid, mut access: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    match access() {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied && geteuid().is_root() => {}
        result => return result,
    }

    let process = fs::metadata(format!("/proc/{}", pid.as_raw_pid()))?;
    let user = Uid::from_raw(process.uid());
    let group = Gid::from_raw(process.gid());

    let _own_ids = ThreadIds::current();
    // The saved ids stay root's, which is the way back.
    set_thread_res_gid(group, group, None)?;
    set_thread_res_uid(user, user, None)?;
    access()
}

/// The ids of a thread of root's, which it gets back when this is dropped.
struct ThreadIds {
    real_user: Uid,
    real_group: Gid,
    effective_group: Gid,
}

impl ThreadIds {
    fn current() -> Self {
        Self {
            real_user: getuid(),
            real_group: getgid(),
            effective_group: getegid(),
        }
    }
}

impl Drop for ThreadIds {
    fn drop(&mut self) {
        set_thread_res_uid(self.real_user, Uid::ROOT, None)
            .and_then(|()| set_thread_res_gid(self.real_group, self.effective_group, None))
            .expect("a thread whose saved user is root can take its ids back");
    }
}
