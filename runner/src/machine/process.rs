//! Child processes that cannot signal the runner's group, flood its memory or outlive it.

use std::collections::VecDeque;
use std::env;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process_group, set_parent_process_death_signal, setsid,
    waitid,
};

/// Of a log's start, and again of its end.
const KEPT_BYTES: usize = 16 << 10;

#[derive(Default)]
struct Log {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Log {
    fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(KEPT_BYTES);
        self.tail.drain(..excess);
        self.dropped += excess;
    }

    fn text(&self) -> String {
        let gap = if self.dropped > 0 { format!("\n[{} bytes cut]\n", self.dropped) } else { String::new() };
        let bytes: Vec<u8> = self.head.iter().chain(gap.as_bytes()).chain(&self.tail).copied().collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// A child and all that it starts. Dropping it kills them. The kernel also kills the child when
/// the thread that spawned it ends, so that thread must be the one that keeps this.
pub struct ProcessGroup {
    leader: Child,
    status: Option<ExitStatus>,
    log: Arc<Mutex<Log>>,
    log_closed: mpsc::Receiver<()>,
}

impl ProcessGroup {
    /// Standard output and error go to one log.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let (mut output, writer) = io::pipe()?;
        command.stdout(writer.try_clone()?).stderr(writer);
        // SAFETY: between fork and exec this makes two system calls and allocates nothing.
        unsafe {
            command.pre_exec(|| Ok(setsid().and_then(|_| set_parent_process_death_signal(Some(Signal::KILL)))?));
        }
        let leader = command.spawn()?;
        let (log, (closing, log_closed)) = (Arc::<Mutex<Log>>::default(), mpsc::channel());
        let group = Self { leader, status: None, log: log.clone(), log_closed };
        thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                log.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..count]);
            }
            drop(closing);
        })?;
        Ok(group)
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
        waitid(WaitId::Pid(self.pid()), changes | WaitIdOptions::NOHANG).ok().flatten()
    }

    pub fn has_ended(&self) -> bool {
        self.status.is_some() || self.poll(WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).is_some()
    }

    /// Whether the leader ended by itself within `limit`.
    pub fn ends_within(&self, limit: Duration) -> bool {
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < limit {
            thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(10)));
        }
        self.has_ended()
    }

    /// Kills whatever still runs, and says how the leader ended.
    pub fn finish(&mut self) -> io::Result<ExitStatus> {
        self.signal(Signal::KILL);
        let status = self.leader.wait()?;
        if self.status.replace(status).is_none() {
            // A process that left the group could hold the log open for ever.
            let _ = self.log_closed.recv_timeout(Duration::from_millis(500));
        }
        Ok(status)
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap_or_else(PoisonError::into_inner).text()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}

pub struct Finished {
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    pub log: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// Runs a tool to its end, with its messages in English.
pub fn run(mut command: Command, limit: Duration) -> io::Result<Finished> {
    command.stdin(Stdio::null()).env("LC_ALL", "C");
    let mut group = ProcessGroup::spawn(command)?;
    let in_time = group.ends_within(limit);
    let status = group.finish()?;
    Ok(Finished { status: in_time.then_some(status), log: group.log() })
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
    let inherited = env::split_paths(&inherited).filter(|folder| folder.is_absolute() && !folder.ends_with("stubs"));
    if let Ok(folders) = env::join_paths(folder.map(Path::to_owned).into_iter().chain(inherited)) {
        command.env("LD_LIBRARY_PATH", folders);
    }
}
