//! Holds a process group to its quota, by measuring it again and again.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, setpriority_process};

use super::processes::{LiveProcess, buffer_bytes, bytes_under, pids_in};
use super::quota::{ExceededLimit, Quota};

const TIME_BETWEEN_MEASUREMENTS: Duration = Duration::from_millis(50);

/// The niceness that gives a thread the most processor time.
const HIGHEST_PRIORITY: i32 = -20;

/// Measures a process group, and kills it when it goes over its quota.
pub struct Meter {
    group: Pid,
    /// What the group may take, before any grant.
    pub quota: Quota,
    writable_folders: Vec<PathBuf>,
    granted_bytes: AtomicU64,
    peak_bytes: AtomicU64,
    exceeded_limit: OnceLock<ExceededLimit>,
}

impl Meter {
    /// A meter for `group`, whose files are those in `writable_folders`. It measures when asked.
    pub fn new(group: Pid, quota: Quota, writable_folders: Vec<PathBuf>) -> Self {
        Self {
            group,
            quota,
            writable_folders,
            granted_bytes: AtomicU64::new(0),
            peak_bytes: AtomicU64::new(0),
            exceeded_limit: OnceLock::new(),
        }
    }

    /// Allows the group this much memory beyond its quota. A larger, earlier grant still holds.
    pub fn grant(&self, bytes: u64) {
        self.granted_bytes.fetch_max(bytes, Ordering::Relaxed);
    }

    /// Kills the group if it is over its quota. Its leader must not have been reaped.
    pub fn enforce(&self) {
        let Some(limit) = self.measure() else {
            return;
        };
        let group = self.group.as_raw_pid();
        // The first limit that was exceeded is the one to report.
        if self.exceeded_limit.set(limit).is_ok() {
            tracing::debug!("killing group {group}, which {limit}");
        }
        if let Err(error) = kill_process_group(self.group, Signal::KILL) {
            tracing::debug!("nobody was left to kill in group {group}: {error}");
        }
    }

    /// The memory that the group holds now.
    pub fn memory_bytes(&self) -> u64 {
        pids_in(self.group)
            .filter_map(LiveProcess::of)
            .map(|process| process.memory_bytes())
            .sum()
    }

    /// The most memory that the group has been measured to hold.
    pub fn peak_memory_bytes(&self) -> u64 {
        self.peak_bytes.load(Ordering::Relaxed)
    }

    /// The limit for which this meter killed the group, if it did.
    pub fn exceeded_limit(&self) -> Option<ExceededLimit> {
        self.exceeded_limit.get().copied()
    }

    /// The limit that the group is over at this moment, if there is one.
    fn measure(&self) -> Option<ExceededLimit> {
        let quota = self.quota;

        // Counting stops early, so that a fork bomb cannot keep the meter busy.
        let too_many = quota.processes as usize + 1;
        let pids: Vec<_> = pids_in(self.group).take(too_many).collect();
        if pids.len() == too_many {
            return Some(ExceededLimit::Processes(quota.processes));
        }

        let processes: Vec<_> = pids.into_iter().filter_map(LiveProcess::of).collect();
        let allowed_bytes = quota.memory_bytes + self.granted_bytes.load(Ordering::Relaxed);
        let held_bytes: u64 = processes.iter().map(LiveProcess::memory_bytes).sum();
        self.peak_bytes.fetch_max(held_bytes, Ordering::Relaxed);

        let threads: u64 = processes.iter().map(LiveProcess::thread_count).sum();
        if threads > quota.processes {
            return Some(ExceededLimit::Processes(quota.processes));
        }
        let open_files = Vec::from_iter(processes.iter().map(LiveProcess::open_files));
        if held_bytes + buffer_bytes(&open_files) > allowed_bytes {
            return Some(ExceededLimit::Memory(allowed_bytes));
        }

        let unlinked_bytes: u64 = open_files.iter().map(|open| open.unlinked_bytes).sum();
        if unlinked_bytes + bytes_under(&self.writable_folders) > quota.file_bytes {
            return Some(ExceededLimit::Files(quota.file_bytes));
        }
        None
    }
}

/// A thread that has a [`Meter`] enforce its quota at short intervals.
pub struct MeterThread {
    meter: Arc<Meter>,
    /// Nothing is ever sent. The thread ends when this is dropped.
    keep_going: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl MeterThread {
    /// Starts the thread, which takes its first measurement after one interval.
    pub fn start(meter: Meter) -> io::Result<Self> {
        let meter = Arc::new(meter);
        let (keep_going, stop_signal) = mpsc::channel();
        let thread = thread::Builder::new().spawn({
            let meter = meter.clone();
            move || enforce_until_stopped(&meter, &stop_signal)
        })?;
        Ok(Self {
            meter,
            keep_going: Some(keep_going),
            thread: Some(thread),
        })
    }

    /// The meter, which keeps its readings after the thread has stopped.
    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Ends the thread, and waits for any measurement that it has begun.
    pub fn stop(&mut self) {
        self.keep_going = None;
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            tracing::debug!("the thread that measured a process group had panicked");
        }
    }
}

fn enforce_until_stopped(meter: &Meter, stop_signal: &mpsc::Receiver<()>) {
    // The kernel does not limit root's processes, so they must not crowd this thread out.
    match setpriority_process(Some(rustix::thread::gettid()), HIGHEST_PRIORITY) {
        // Other users may not do this, and their processes are limited by the kernel.
        Ok(()) | Err(rustix::io::Errno::ACCESS) => {}
        Err(error) => tracing::debug!("measuring at an ordinary priority: {error}"),
    }
    while stop_signal.recv_timeout(TIME_BETWEEN_MEASUREMENTS) == Err(RecvTimeoutError::Timeout) {
        meter.enforce();
    }
}
