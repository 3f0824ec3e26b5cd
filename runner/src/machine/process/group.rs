//! A child and all that it starts, which are stopped, measured and killed together.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process_group,
    set_parent_process_death_signal, setsid, waitid,
};

use super::job::Job;
use super::output::{CapturedOutput, NewOutput};
use crate::machine::spawn;
use crate::machine::usage::{self, ExceededLimit, LiveProcess, Meter, MeterThread};

/// While it waits for a child, the runner looks less and less often, between these intervals.
const SHORTEST_POLL: Duration = Duration::from_micros(200);
const LONGEST_POLL: Duration = Duration::from_millis(10);

/// How long killed processes are given to disappear.
const TIME_TO_DIE: Duration = Duration::from_secs(10);

/// How long the output of an ended group is waited for. Without a sandbox, a process that has left
/// the group could hold it open for ever.
const TIME_TO_CLOSE_OUTPUT: Duration = Duration::from_millis(500);

/// A child, called the leader, and all that it starts. Dropping the group kills them all.
///
/// The kernel also kills the leader when the thread that spawned it ends, so that thread must be
/// the one that keeps the group.
pub struct ProcessGroup {
    leader: Child,
    /// How the leader ended, once it has been reaped.
    status: Option<ExitStatus>,
    output: CapturedOutput,
    /// Holds the group to its quota, if it has one.
    meter_thread: Option<MeterThread>,
    dead_mans_switch: Option<DeadMansSwitch>,
}

impl ProcessGroup {
    /// Starts a job in a session of its own. Its standard output and error go to one log.
    pub fn spawn(job: impl Into<Job>) -> io::Result<Self> {
        let mut job = job.into();
        let (output_reader, output_writer) = io::pipe()?;
        job.command.stdout(output_writer.try_clone()?);
        job.command.stderr(output_writer);
        // SAFETY: between fork and exec this makes two system calls and allocates nothing.
        unsafe { job.command.pre_exec(detach_and_die_with_parent) };

        let leader = match &job.description {
            Some(description) => spawn::start_wrapper(&mut job.command, description)?,
            None => spawn::start(&mut job.command)?,
        };

        // The group exists before the steps that can fail, so that a failure kills the child.
        let mut group = Self {
            leader,
            status: None,
            output: CapturedOutput::new(job.log_bytes()),
            meter_thread: None,
            dead_mans_switch: None,
        };
        group.dead_mans_switch = Some(DeadMansSwitch::new(group.pid())?);
        group.output.start_reading(output_reader)?;
        if let Some(limits) = job.limits {
            let meter = Meter::new(group.pid(), limits.quota, limits.writable_folders);
            group.meter_thread = Some(MeterThread::start(meter)?);
        }
        Ok(group)
    }

    /// The leader's process id, which is also the group's.
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    /// What measures the group. A group that has no quota, or has been finished, has none.
    pub fn meter(&self) -> Option<&Meter> {
        if self.status.is_some() {
            return None;
        }
        self.meter_thread.as_ref().map(MeterThread::meter)
    }

    /// The limit of its quota for which the group was killed, if it was.
    pub fn exceeded_limit(&self) -> Option<ExceededLimit> {
        let meter = self.meter_thread.as_ref()?.meter();
        if let Some(limit) = meter.exceeded_limit() {
            return Some(limit);
        }
        // The kernel itself stops a single file that grows too large.
        if self.status?.signal() == Some(libc::SIGXFSZ) {
            return Some(ExceededLimit::Files(meter.quota.file_bytes));
        }
        None
    }

    /// The group's living processes, but for the leader.
    pub fn other_processes(&self) -> Vec<LiveProcess> {
        usage::pids_in(self.pid())
            .filter(|&pid| pid != self.pid())
            .filter_map(LiveProcess::of)
            .collect()
    }

    /// Sends `signal` to every process of the group, unless the group has been finished.
    pub fn signal(&self, signal: Signal) {
        // Once the leader is reaped, its number may be someone else's.
        if self.status.is_some() {
            return;
        }
        if let Err(error) = kill_process_group(self.pid(), signal) {
            tracing::debug!(
                "a signal reached nobody in group {}: {error}",
                self.leader.id()
            );
        }
    }

    /// The leader's latest change of state, if it is among `changes`. This never blocks.
    pub fn poll(&self, changes: WaitIdOptions) -> Option<WaitIdStatus> {
        match waitid(WaitId::Pid(self.pid()), changes | WaitIdOptions::NOHANG) {
            Ok(change) => change,
            // The leader has ended, so it will neither stop nor go on.
            Err(rustix::io::Errno::CHILD) => None,
            Err(error) => {
                tracing::debug!("cannot poll process {}: {error}", self.leader.id());
                None
            }
        }
    }

    /// Whether the leader has ended. This does not reap it.
    pub fn has_ended(&self) -> bool {
        let ended = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        self.status.is_some() || self.poll(ended).is_some()
    }

    /// Waits for the leader to end by itself, and returns whether it did so within `limit`.
    pub fn ends_within(&self, limit: Duration) -> bool {
        let start = Instant::now();
        while !self.has_ended() && start.elapsed() < limit {
            let pause = start.elapsed() / 8;
            thread::sleep(pause.clamp(SHORTEST_POLL, LONGEST_POLL));
        }
        self.has_ended()
    }

    /// Kills whatever still runs, and returns how the leader ended.
    pub fn finish(&mut self) -> io::Result<ExitStatus> {
        if let Some(status) = self.status {
            return Ok(status);
        }
        self.signal(Signal::KILL);
        if let Some(meter_thread) = &mut self.meter_thread {
            meter_thread.stop();
        }

        let start = Instant::now();
        while !self.other_processes().is_empty() && start.elapsed() < TIME_TO_DIE {
            thread::sleep(Duration::from_millis(1));
        }
        let status = self.leader.wait()?;
        self.status = Some(status);

        self.output.wait_until_closed(TIME_TO_CLOSE_OUTPUT);
        Ok(status)
    }

    /// What the group has printed so far. Output that is over the quota has lost its middle.
    pub fn log(&self) -> String {
        self.output.text()
    }

    /// What the group has printed since this was last asked.
    pub fn take_new_output(&self) -> io::Result<NewOutput> {
        self.output.take_new()
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            tracing::debug!(
                "cannot reap the killed process {}: {error}",
                self.leader.id()
            );
        }
    }
}

/// This runs in the child between fork and exec, so it must not allocate, lock or log.
fn detach_and_die_with_parent() -> io::Result<()> {
    setsid()?;
    set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// A pipe that has the kernel kill a group when either end closes. Only the runner holds the ends,
/// so they close however the runner ends.
struct DeadMansSwitch {
    _reader: PipeReader,
    _writer: PipeWriter,
}

impl DeadMansSwitch {
    fn new(group: Pid) -> io::Result<Self> {
        /// The libc crate lacks this command of `fcntl`.
        const F_SETSIG: i32 = 10;

        let (reader, writer) = io::pipe()?;
        for end in [reader.as_raw_fd(), writer.as_raw_fd()] {
            // A negative owner stands for a process group.
            set_file_option(end, libc::F_SETOWN, -group.as_raw_pid())?;
            set_file_option(end, F_SETSIG, libc::SIGKILL)?;
            set_file_option(end, libc::F_SETFL, libc::O_ASYNC)?;
        }
        Ok(Self {
            _reader: reader,
            _writer: writer,
        })
    }
}

fn set_file_option(file: RawFd, command: i32, value: i32) -> io::Result<()> {
    // SAFETY: the file is open, and each command that is passed here takes a plain number.
    if unsafe { libc::fcntl(file, command, value) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
