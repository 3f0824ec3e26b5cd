//! Reads the state, the memory and the files of running processes.
//!
//! They may end, or remove a file, at any moment. So whatever is gone counts as nothing.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::process::Pid;

use crate::machine::users;

/// The least that a file or a folder counts as, so that empty ones cannot fill the disk.
const SMALLEST_FILE_BYTES: u64 = 4096;

/// The unit in which `stat` gives the space that a file takes.
const STAT_BLOCK_BYTES: u64 = 512;

/// The lines of `/proc/PID/status` that count as a process's memory. The pages of its libraries are
/// left out, since they are the system's.
const MEMORY_FIELDS: [&str; 4] = ["RssAnon:", "RssShmem:", "VmSwap:", "VmPTE:"];

/// Linux does not say what a process's pipes and sockets hold, so each counts as this much memory.
const BUFFER_BYTES: u64 = 1 << 20;

/// The letter that `ps` shows for a stopped thread.
const STOPPED_STATE: u8 = b'T';
/// The letters that `ps` shows for a thread that has ended.
const ENDED_STATES: &[u8] = b"ZX";

/// The ids of the processes in `group`, with those that have ended and are not yet reaped.
pub fn pids_in(group: Pid) -> impl Iterator<Item = Pid> {
    let all = entries_of(Path::new("/proc"))
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    // SAFETY: it takes and returns plain numbers. rustix's form cannot return a kernel thread's 0.
    all.filter(move |pid| unsafe { libc::getpgid(pid.as_raw_pid()) } == group.as_raw_pid())
}

/// A process that had a living thread when it was looked at.
pub struct LiveProcess {
    /// The process's id.
    pub pid: Pid,
    /// The folders of its threads in `/proc`, starting with one that was alive.
    threads: Vec<PathBuf>,
}

impl LiveProcess {
    /// The process with this id, unless all its threads have ended.
    pub fn of(pid: Pid) -> Option<Self> {
        let folder = format!("/proc/{}/task", pid.as_raw_pid());
        let mut threads: Vec<_> = entries_of(Path::new(&folder))
            .map(|entry| entry.path())
            .collect();
        // A first thread that has ended stays listed, and shows nothing of the others.
        let first_alive = threads
            .iter()
            .position(|thread| state_of(thread).is_some())?;
        threads.drain(..first_alive);
        Some(Self { pid, threads })
    }

    /// Whether each of the process's threads is stopped or has ended.
    pub fn is_stopped(&self) -> bool {
        self.threads
            .iter()
            .all(|thread| matches!(state_of(thread), None | Some(STOPPED_STATE)))
    }

    /// The processor time that the process has used, or zero if it is gone.
    pub fn processor_time(&self) -> Duration {
        let mut clock = 0;
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: each call writes only the value that it is given.
        unsafe {
            if libc::clock_getcpuclockid(self.pid.as_raw_pid(), &raw mut clock) == 0 {
                libc::clock_gettime(clock, &raw mut time);
            }
        }
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    pub(super) fn thread_count(&self) -> u64 {
        self.threads.len() as u64
    }

    pub(super) fn memory_bytes(&self) -> u64 {
        match unless_gone(fs::read(self.threads[0].join("status"))) {
            Some(status) => memory_bytes_in(&String::from_utf8_lossy(&status)),
            None => 0,
        }
    }

    /// What the process holds through its file descriptors alone.
    pub(super) fn open_files(&self) -> OpenFiles {
        let mut open = OpenFiles::default();
        for descriptor in entries_of(&self.threads[0].join("fd")) {
            let file = users::with_access_to(self.pid, || fs::metadata(descriptor.path()));
            let Some(file) = unless_gone(file) else {
                continue;
            };
            if file.is_file() && file.nlink() == 0 {
                open.unlinked_bytes += stored_bytes(&file);
            }
            if file.file_type().is_fifo() || file.file_type().is_socket() {
                open.buffers.push(file.ino());
            }
        }
        open
    }
}

/// What a process holds open.
#[derive(Default)]
pub(super) struct OpenFiles {
    /// The size of the files that are in no folder.
    pub unlinked_bytes: u64,
    /// The inodes of its pipes and sockets.
    buffers: Vec<u64>,
}

/// The memory that the pipes and sockets of some processes count as. One that they share counts once.
pub(super) fn buffer_bytes(processes: &[OpenFiles]) -> u64 {
    let buffers = BTreeSet::from_iter(processes.iter().flat_map(|open| &open.buffers));
    buffers.len() as u64 * BUFFER_BYTES
}

/// The size of all that these folders hold. Symbolic links are not followed.
pub(super) fn bytes_under(folders: &[PathBuf]) -> u64 {
    let mut unvisited = folders.to_vec();
    let mut bytes = 0;
    while let Some(folder) = unvisited.pop() {
        for entry in entries_of(&folder) {
            let Some(file) = unless_gone(entry.metadata()) else {
                continue;
            };
            bytes += stored_bytes(&file);
            if file.is_dir() {
                unvisited.push(entry.path());
            }
        }
    }
    bytes
}

fn stored_bytes(file: &Metadata) -> u64 {
    (file.blocks() * STAT_BLOCK_BYTES).max(SMALLEST_FILE_BYTES)
}

/// The letter that `ps` shows for a thread. One that has ended has none.
fn state_of(thread: &Path) -> Option<u8> {
    let stat = unless_gone(fs::read(thread.join("stat")))?;
    // The line starts with `PID (NAME) STATE`, and a program may put a parenthesis in its name.
    let end_of_name = stat.iter().rposition(|&byte| byte == b')')?;
    let state = *stat.get(end_of_name + 2)?;
    if ENDED_STATES.contains(&state) {
        return None;
    }
    Some(state)
}

/// Adds up lines such as `RssAnon:  1234 kB`.
fn memory_bytes_in(status: &str) -> u64 {
    let mut kibibytes = 0;
    for line in status.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        if let [field, amount, _unit] = words[..]
            && MEMORY_FIELDS.contains(&field)
            && let Ok(amount) = amount.parse::<u64>()
        {
            kibibytes += amount;
        }
    }
    kibibytes << 10
}

fn entries_of(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let listing = unless_gone(fs::read_dir(folder));
    listing.into_iter().flatten().filter_map(unless_gone)
}

/// What was read. A failure is logged, unless it only means that a process or a file is gone.
fn unless_gone<T>(read: io::Result<T>) -> Option<T> {
    match read {
        Ok(value) => Some(value),
        Err(error) => {
            if !matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)) {
                tracing::debug!("a part of a process's usage goes uncounted: {error}");
            }
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_of_libraries_do_not_count_as_memory() {
        let status = "VmRSS:\t 903 kB\nRssAnon:\t 100 kB\nRssFile:\t 800 kB\nRssShmem:\t 3 kB\n\
                      VmSwap:\t 20 kB\n";
        assert_eq!(memory_bytes_in(status), 123 << 10);
    }
}
