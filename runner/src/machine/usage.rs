//! What a group of processes takes of the machine, read from outside it.
//!
//! The kernel's own limits will not do: CUDA fails under one on address space, root ignores the one
//! on processes, and none adds up a group.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

/// What each file and folder counts as at least, so that empty ones cannot fill the disk.
const BLOCK_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Quota {
    pub memory_bytes: u64,
    /// Threads count too.
    pub processes: u64,
    /// Of all its files together.
    pub file_bytes: u64,
    /// More is dropped, and is no fault.
    pub log_bytes: usize,
}

impl Default for Quota {
    fn default() -> Self {
        Self {
            memory_bytes: 4 << 30,
            processes: 1024,
            file_bytes: 1 << 30,
            log_bytes: 32 << 10,
        }
    }
}

/// The limit that was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExceededLimit {
    Memory(u64),
    Processes(u64),
    Files(u64),
}

impl std::fmt::Display for ExceededLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Memory(bytes) => write!(f, "took more than its {} MiB of memory", bytes >> 20),
            Self::Processes(count) => write!(f, "had more than its {count} processes and threads"),
            Self::Files(bytes) => write!(f, "wrote more than its {} MiB of files", bytes >> 20),
        }
    }
}

/// A living process.
pub struct LiveProcess {
    pub pid: Pid,
    threads: Vec<PathBuf>,
}

fn listed(folder: impl AsRef<Path>) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// The letter that `ps` shows. A thread that is gone has none.
fn state(thread: &Path) -> Option<u8> {
    let stat = fs::read(thread.join("stat")).ok()?;
    // The name before it is the program's own choice, and may hold a parenthesis.
    stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2)
        .copied()
        .filter(|state| !b"ZX".contains(state))
}

pub fn pids_in(group: Pid) -> impl Iterator<Item = Pid> {
    let all = listed("/proc")
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    // SAFETY: it takes and returns plain numbers. rustix's form cannot return a kernel thread's 0.
    all.filter(move |pid| unsafe { libc::getpgid(pid.as_raw_pid()) } == group.as_raw_pid())
}

impl LiveProcess {
    pub fn of(pid: Pid) -> Option<Self> {
        let threads: Vec<_> = listed(format!("/proc/{}/task", pid.as_raw_pid()))
            .map(|entry| entry.path())
            .collect();
        // A first thread that has ended stays listed, and shows nothing of the others.
        let first_alive = threads.iter().position(|thread| state(thread).is_some())?;
        Some(Self {
            pid,
            threads: threads[first_alive..].to_vec(),
        })
    }

    pub fn is_stopped(&self) -> bool {
        self.threads
            .iter()
            .all(|thread| matches!(state(thread), None | Some(b'T')))
    }

    pub fn processor_time(&self) -> Duration {
        let (mut clock, mut time) = (
            0,
            libc::timespec {
                tv_sec: 0,
                tv_nsec: 0,
            },
        );
        // SAFETY: each call writes only the value that it is given.
        unsafe {
            if libc::clock_getcpuclockid(self.pid.as_raw_pid(), &raw mut clock) == 0 {
                libc::clock_gettime(clock, &raw mut time);
            }
        }
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }

    /// Libraries' pages are left out: they are the system's.
    fn memory_bytes(&self) -> u64 {
        let status = fs::read(self.threads[0].join("status")).unwrap_or_default();
        let kibibytes = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["RssAnon:" | "RssShmem:" | "VmSwap:", amount, _] => amount.parse::<u64>().ok(),
            _ => None,
        };
        String::from_utf8_lossy(&status)
            .lines()
            .filter_map(kibibytes)
            .sum::<u64>()
            << 10
    }

    /// Open files that are in no folder.
    fn unlinked_bytes(&self) -> u64 {
        let open =
            listed(self.threads[0].join("fd")).filter_map(|entry| fs::metadata(entry.path()).ok());
        open.filter(|file| file.is_file() && file.nlink() == 0)
            .map(|file| stored_bytes(&file))
            .sum()
    }
}

fn stored_bytes(file: &Metadata) -> u64 {
    (file.blocks() * 512).max(BLOCK_BYTES)
}

/// Follows no link.
fn bytes_under(folders: &[PathBuf]) -> u64 {
    let (mut waiting, mut bytes) = (folders.to_vec(), 0);
    while let Some(folder) = waiting.pop() {
        for (entry, file) in
            listed(folder).filter_map(|entry| entry.metadata().ok().map(|file| (entry, file)))
        {
            bytes += stored_bytes(&file);
            waiting.extend(file.is_dir().then(|| entry.path()));
        }
    }
    bytes
}

/// Holds a group to its quota.
pub struct Meter {
    group: Pid,
    pub quota: Quota,
    /// Those that it can write.
    folders: Vec<PathBuf>,
    granted_bytes: AtomicU64,
    peak_bytes: AtomicU64,
    excess: OnceLock<ExceededLimit>,
}

impl Meter {
    pub fn new(group: Pid, quota: Quota, folders: Vec<PathBuf>) -> Self {
        Self {
            group,
            quota,
            folders,
            granted_bytes: 0.into(),
            peak_bytes: 0.into(),
            excess: OnceLock::new(),
        }
    }

    /// Memory beyond the quota. It is never taken back.
    pub fn grant(&self, bytes: u64) {
        self.granted_bytes.fetch_max(bytes, Ordering::Relaxed);
    }

    /// Kills the group if it is over its quota. Its leader must not have been reaped.
    pub fn enforce(&self) {
        if let Some(excess) = self.measure() {
            let _ = self.excess.set(excess);
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }

    /// What the group holds now.
    pub fn memory_bytes(&self) -> u64 {
        pids_in(self.group)
            .filter_map(LiveProcess::of)
            .map(|member| member.memory_bytes())
            .sum()
    }

    /// The most that it has been measured to hold.
    pub fn peak_memory_bytes(&self) -> u64 {
        self.peak_bytes.load(Ordering::Relaxed)
    }

    pub fn exceeded_limit(&self) -> Option<ExceededLimit> {
        self.excess.get().copied()
    }

    fn measure(&self) -> Option<ExceededLimit> {
        let Quota {
            memory_bytes,
            processes,
            file_bytes,
            ..
        } = self.quota;
        let pids: Vec<_> = pids_in(self.group).take(processes as usize + 1).collect();
        if pids.len() as u64 > processes {
            return Some(ExceededLimit::Processes(processes));
        }
        let members: Vec<_> = pids.into_iter().filter_map(LiveProcess::of).collect();
        let total = |of: fn(&LiveProcess) -> u64| members.iter().map(of).sum::<u64>();
        let memory_bytes = memory_bytes + self.granted_bytes.load(Ordering::Relaxed);
        let held_bytes = total(LiveProcess::memory_bytes);
        self.peak_bytes.fetch_max(held_bytes, Ordering::Relaxed);
        if total(|member| member.threads.len() as u64) > processes {
            Some(ExceededLimit::Processes(processes))
        } else if held_bytes > memory_bytes {
            Some(ExceededLimit::Memory(memory_bytes))
        } else {
            (total(LiveProcess::unlinked_bytes) + bytes_under(&self.folders) > file_bytes)
                .then_some(ExceededLimit::Files(file_bytes))
        }
    }
}

// TRANSITIONAL: use the names on the left.
pub use {ExceededLimit as Excess, LiveProcess as Member};
