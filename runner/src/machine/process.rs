//! Child processes that cannot signal the runner's group, flood its memory or outlive it.

use std::collections::VecDeque;
use std::env;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process_group,
    set_parent_process_death_signal, setsid, waitid,
};

use super::usage::{self, ExceededLimit, LiveProcess, Meter, Quota};

const BETWEEN_MEASUREMENTS: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Log {
    /// Of its start, and again of its end.
    kept: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Log {
    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.kept - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.kept);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    fn text(&self) -> String {
        let gap = if self.dropped > 0 {
            format!("\n[{} bytes cut]\n", self.dropped)
        } else {
            String::new()
        };
        let bytes: Vec<u8> = self
            .head
            .iter()
            .chain(gap.as_bytes())
            .chain(&self.tail)
            .copied()
            .collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

pub struct Job {
    pub command: Command,
    /// With the folders that it can write. The runner's own tools have none.
    pub limits: Option<(Quota, Vec<PathBuf>)>,
    /// What the log calls it, if its command is only a wrapper.
    pub description: Option<String>,
}

impl From<Command> for Job {
    fn from(command: Command) -> Self {
        Self {
            command,
            limits: None,
            description: None,
        }
    }
}

/// A pipe that has the kernel kill `group` when either end closes, as both do however the runner ends.
fn tripwire(group: Pid) -> io::Result<(PipeReader, PipeWriter)> {
    const F_SETSIG: i32 = 10;
    let (reader, writer) = io::pipe()?;
    for end in [reader.as_raw_fd(), writer.as_raw_fd()] {
        for (command, value) in [
            (libc::F_SETOWN, -group.as_raw_pid()),
            (F_SETSIG, libc::SIGKILL),
            (libc::F_SETFL, libc::O_ASYNC),
        ] {
            // SAFETY: the file is open, and each of these commands takes a number.
            if unsafe { libc::fcntl(end, command, value) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
    }
    Ok((reader, writer))
}

/// A child and all that it starts. Dropping it kills them. The kernel also kills the child when
/// the thread that spawned it ends, so that thread must be the one that keeps this.
pub struct ProcessGroup {
    leader: Child,
    status: Option<ExitStatus>,
    log: Arc<Mutex<Log>>,
    log_closed: mpsc::Receiver<()>,
    meter: Option<Arc<Meter>>,
    /// Dropping the first ends the second.
    measuring: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    tripwire: Option<(PipeReader, PipeWriter)>,
}

impl ProcessGroup {
    /// Standard output and error go to one log.
    pub fn spawn(job: impl Into<Job>) -> io::Result<Self> {
        let Job {
            mut command,
            limits,
            description,
        } = job.into();
        let (mut output, writer) = io::pipe()?;
        // SAFETY: between fork and exec this makes two system calls and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                Ok(setsid().and_then(|_| set_parent_process_death_signal(Some(Signal::KILL)))?)
            });
        }
        let leader = super::spawn::spawn(&mut command, description, writer)?;
        let kept = limits
            .as_ref()
            .map_or_else(Quota::default, |(quota, _)| *quota)
            .log_bytes
            / 2;
        let (log, (closing, log_closed)) = (
            Arc::new(Mutex::new(Log {
                kept,
                ..Log::default()
            })),
            mpsc::channel(),
        );
        let meter = limits
            .map(|(quota, folders)| Arc::new(Meter::new(Pid::from_child(&leader), quota, folders)));
        let mut group = Self {
            leader,
            status: None,
            log: log.clone(),
            log_closed,
            meter,
            measuring: None,
            tripwire: None,
        };
        group.tripwire = Some(tripwire(group.pid())?);
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                log.lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push(&buffer[..count]);
            }
            drop(closing);
        })?;
        if let Some(meter) = group.meter.clone() {
            let (running, ended) = mpsc::channel();
            let measure = move || {
                // The kernel does not limit root's processes, so this thread must not be crowded out by them.
                let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), -20);
                while ended.recv_timeout(BETWEEN_MEASUREMENTS)
                    == Err(mpsc::RecvTimeoutError::Timeout)
                {
                    meter.enforce();
                }
            };
            group.measuring = Some((running, thread::Builder::new().spawn(measure)?));
        }
        Ok(group)
    }

    /// `None` once it has been finished.
    pub fn meter(&self) -> Option<&Meter> {
        self.meter.as_deref().filter(|_| self.status.is_none())
    }

    /// The limit that it was ended for.
    pub fn exceeded_limit(&self) -> Option<ExceededLimit> {
        let meter = self.meter.as_ref()?;
        let wrote_too_much = self
            .status
            .is_some_and(|status| status.signal() == Some(libc::SIGXFSZ));
        meter
            .exceeded_limit()
            .or(wrote_too_much.then_some(ExceededLimit::Files(meter.quota.file_bytes)))
    }

    /// The living processes beside the leader.
    pub fn other_processes(&self) -> Vec<LiveProcess> {
        usage::pids_in(self.pid())
            .filter(|&pid| pid != self.pid())
            .filter_map(LiveProcess::of)
            .collect()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    pub fn signal(&self, signal: Signal) {
        // Once the leader is reaped, its number may be someone else's.
        if self.status.is_none() {
            let _ = kill_process_group(self.pid(), signal);
        }
    }

    /// Never blocks, and leaves a dead leader unreaped.
    pub fn poll(&self, changes: WaitIdOptions) -> Option<WaitIdStatus> {
        waitid(WaitId::Pid(self.pid()), changes | WaitIdOptions::NOHANG)
            .ok()
            .flatten()
    }

    pub fn has_ended(&self) -> bool {
        self.status.is_some()
            || self
                .poll(WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
                .is_some()
    }

    /// Whether the leader ended by itself within `limit`.
    pub fn ends_within(&self, limit: Duration) -> bool {
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < limit {
            thread::sleep(
                (start.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(10)),
            );
        }
        self.has_ended()
    }

    /// Kills whatever still runs, and says how the leader ended.
    pub fn finish(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        self.signal(Signal::KILL);
        if let Some((running, thread)) = self.measuring.take() {
            drop(running);
            let _ = thread.join();
        }
        let start = Instant::now();
        while !self.other_processes().is_empty() && start.elapsed() < Duration::from_secs(10) {
            thread::sleep(Duration::from_millis(1));
        }
        let status = *self.status.insert(self.leader.wait()?);
        // Without a sandbox, a process that left the group could hold the log open for ever.
        let _ = self.log_closed.recv_timeout(Duration::from_millis(500));
        Ok(status)
    }

    pub fn log(&self) -> String {
        self.log
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .text()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

pub struct FinishedProcess {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub excess: Option<ExceededLimit>,
    pub log: String,
}

impl FinishedProcess {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs a tool to its end, with its messages in English.
pub fn run(job: impl Into<Job>, limit: Duration) -> io::Result<FinishedProcess> {
    let mut job = job.into();
    job.command.stdin(Stdio::null()).env("LC_ALL", "C");
    let mut group = ProcessGroup::spawn(job)?;
    let in_time = group.ends_within(limit);
    let status = group.finish()?;
    Ok(FinishedProcess {
        status: in_time.then_some(status),
        excess: group.exceeded_limit(),
        log: group.log(),
    })
}

/// This binary again, under one of its hidden commands, looking for libraries in `folder` first.
pub fn own_command(name: &str, folder: Option<&Path>) -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("runner").arg(name);
    find_libraries_in(&mut command, folder);
    command
}

pub fn find_libraries_in(command: &mut Command, folder: Option<&Path>) {
    let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    // A toolkit's stub of the driver would be found before the real one.
    let inherited = env::split_paths(&inherited)
        .filter(|folder| folder.is_absolute() && !folder.ends_with("stubs"));
    if let Ok(folders) = env::join_paths(folder.map(Path::to_owned).into_iter().chain(inherited)) {
        command.env("LD_LIBRARY_PATH", folders);
    }
}

// TRANSITIONAL: use `exceeded_limit` and `other_processes`.
impl ProcessGroup {
    pub fn excess(&self) -> Option<ExceededLimit> {
        self.exceeded_limit()
    }
    pub fn companions(&self) -> Vec<LiveProcess> {
        self.other_processes()
    }
}
