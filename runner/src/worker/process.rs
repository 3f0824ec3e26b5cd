//! A worker's processes, seen from outside: stopping and resuming them, their limits and their end.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use std::{io, thread};

use rustix::process::{Pid, Signal, WaitIdOptions, kill_process};

use super::deadline::Deadline;
use super::failure;
use super::memory::WorkerMemory;
use super::protocol::CrashReport;
use crate::machine::process::{Job, NewOutput, ProcessGroup, SignalForwarding};
use crate::machine::usage::{LiveProcess, Meter};
use crate::machine::{capacity, cgroup};
use crate::outcome::faults::process::{FatalSignal, ProcessFault, WorkerPhase};

/// How much longer than its call's limit a worker may take to stop.
const TIME_TO_STOP: Duration = Duration::from_secs(5);
/// How long the processor times of stopped processes must stand still.
const SETTLING_TIME: Duration = Duration::from_micros(200);
/// With less memory left than this, Linux may slow a process to a crawl and never kill it.
const STARVED_BELOW_BYTES: u64 = 16 << 20;

/// A worker or a keeper, with every process that it starts. Dropping it kills them all.
pub struct WorkerProcess {
    group: ProcessGroup,
    /// The worker itself. It is not the group's leader if a tool started it.
    pid: Pid,
    /// The other processes of the group, as they were at the latest stop.
    others_at_stop: Vec<ProcessorUse>,
    /// How many processes Linux had killed for want of memory when this one started.
    earlier_oom_kills: Option<u64>,
}

/// The processor time that one process has used. It grows whenever the process runs.
#[derive(PartialEq)]
struct ProcessorUse {
    pid: Pid,
    time: Duration,
}

/// Why a worker could not be stopped.
pub enum StopError {
    /// It has ended.
    Ended,
    /// It resumes itself.
    KeepsRunning,
}

impl WorkerProcess {
    /// Starts the job, and does not wait for it.
    pub fn spawn(job: Job) -> io::Result<Self> {
        let earlier_oom_kills = cgroup::out_of_memory_kills();
        let group = ProcessGroup::spawn(job)?;
        Ok(Self {
            pid: group.pid(),
            group,
            others_at_stop: Vec::new(),
            earlier_oom_kills,
        })
    }

    /// Takes note of the worker's own process id, from its first message.
    pub fn identify(&mut self, pid: i32) {
        if let Some(pid) = Pid::from_raw(pid) {
            self.pid = pid;
        }
    }

    /// The worker's address space.
    pub fn memory(&self) -> WorkerMemory {
        WorkerMemory { pid: self.pid }
    }

    /// The path by which another process can open what the worker holds under `descriptor`.
    pub fn path_of_descriptor(&self, descriptor: i32) -> PathBuf {
        format!("/proc/{}/fd/{descriptor}", self.pid.as_raw_pid()).into()
    }

    /// Lets all processes run again, if they were stopped.
    pub fn resume(&self) {
        self.group.signal(Signal::CONT);
    }

    /// Stops all processes, and returns the moment by which every thread of each had stopped.
    ///
    /// A worker under a tool is never stopped, and none of its calls is timed.
    pub fn stop(&mut self, call_limit: Duration) -> Result<Instant, StopError> {
        if self.is_under_tool() {
            return Ok(Instant::now());
        }
        let limit = call_limit + TIME_TO_STOP;

        self.group.signal(Signal::STOP);
        self.wait_until(limit, |group| group.poll(WaitIdOptions::STOPPED).is_some())?;

        // Looking for other processes takes time, which only a submission that has some should pay.
        let leader_stopped = Instant::now();
        self.others_at_stop.clear();
        if self.group.other_processes().is_empty() {
            return Ok(leader_stopped);
        }

        self.wait_until(limit, |group| {
            group.other_processes().iter().all(LiveProcess::is_stopped)
        })?;
        // A thread shows as stopped just before it leaves the processor.
        while self.others_at_stop != self.others_now() {
            self.others_at_stop = self.others_now();
            thread::sleep(SETTLING_TIME);
            if leader_stopped.elapsed() > limit {
                return Err(StopError::KeepsRunning);
            }
        }
        Ok(Instant::now())
    }

    /// Fails if any process has run since `stop`, or if the worker was ended for passing a limit.
    pub fn require_still_stopped(&self) -> Result<(), ProcessFault> {
        let has_run = self.has_leader_run() || self.have_others_run();
        self.require_no_limit_exceeded()?;
        if has_run {
            return Err(ProcessFault::RanWhileStopped);
        }
        Ok(())
    }

    /// Measures the worker now, so that a short call is held to the limits as a long one is.
    pub fn require_within_limits(&self) -> Result<(), ProcessFault> {
        if let Some(meter) = self.group.meter() {
            meter.enforce();
        }
        self.require_no_limit_exceeded()
    }

    /// The host memory that the worker holds now.
    pub fn memory_bytes(&self) -> u64 {
        self.group.meter().map_or(0, Meter::memory_bytes)
    }

    /// Lets the worker hold so much memory beyond its limit.
    pub fn grant_memory(&self, bytes: u64) {
        if let Some(meter) = self.group.meter() {
            meter.grant(bytes);
        }
    }

    /// Whether Linux has killed a process for want of memory since this worker started, though the
    /// worker kept its limit. The kernel's count tells, and not the signal, which a program can
    /// send to itself.
    pub fn machine_lacked_memory(&self) -> bool {
        self.group.exceeded_limit().is_none()
            && cgroup::out_of_memory_kills() > self.earlier_oom_kills
    }

    /// Whether the machine has next to no memory left, though the worker keeps its limit.
    pub fn is_starved_of_memory(&self) -> bool {
        self.group.exceeded_limit().is_none()
            && capacity::available_memory().is_some_and(|left| left < STARVED_BELOW_BYTES)
    }

    /// Whether the group's leader has ended.
    pub fn has_ended(&self) -> bool {
        self.group.has_ended()
    }

    /// Waits for the group's leader to end by itself, and says whether it did within `limit`.
    pub fn ends_within(&self, limit: Duration) -> bool {
        self.group.ends_within(limit)
    }

    /// Sends `SIGABRT`, at which a worker reports where it is. Returns whether a report may come.
    pub fn abort(&self) -> bool {
        // Without a meter the group has been reaped, and its ids may be another's.
        if self.group.meter().is_none() || self.is_under_tool() {
            return false;
        }
        if let Err(error) = kill_process(self.pid, Signal::ABORT) {
            tracing::debug!("cannot interrupt a worker, which may have ended already: {error}");
        }
        true
    }

    /// Kills all processes, and does not wait for their end.
    pub fn kill(&self) {
        self.group.signal(Signal::KILL);
    }

    /// Kills all processes, waits for their end, and returns what they printed.
    pub fn finish(&mut self) -> String {
        if let Err(error) = self.group.finish() {
            tracing::debug!("cannot get the exit status of a worker that is done with: {error}");
        }
        self.group.log()
    }

    /// What the processes have printed since this was last asked.
    pub fn take_new_output(&self) -> io::Result<NewOutput> {
        self.group.take_new_output()
    }

    /// Has the signals from the user's terminal reach the group, while the result is kept.
    pub fn forward_signals(&self) -> SignalForwarding {
        SignalForwarding::to(self.group.pid())
    }

    /// Kills whatever still runs, and returns how the group's leader ended.
    pub fn exit_status(&mut self) -> io::Result<ExitStatus> {
        self.group.finish()
    }

    /// Reaps a worker that has ended when it should have answered, and says why it ended.
    pub fn cause_of_death(
        &mut self,
        report: Option<&CrashReport>,
        phase: WorkerPhase,
    ) -> ProcessFault {
        let held_bytes = self.group.meter().map_or(0, Meter::peak_memory_bytes);
        let status = self.group.finish();

        if let Some(limit) = self.group.exceeded_limit() {
            return ProcessFault::OverLimit(limit);
        }
        if self.machine_lacked_memory() {
            return ProcessFault::MachineOutOfMemory;
        }
        let status = match status {
            Ok(status) => status,
            Err(error) => {
                tracing::debug!("cannot get the exit status of a worker that ended: {error}");
                return ProcessFault::GARBLED;
            }
        };

        // A daemon such as earlyoom acts before the kernel does, and leaves no count.
        let signal = status.signal().map(FatalSignal::from_number);
        if signal.is_some_and(FatalSignal::may_come_from_outside)
            && capacity::is_memory_low_with(held_bytes)
        {
            return ProcessFault::MachineOutOfMemory;
        }
        failure::fault_of_exit(status, report, phase)
    }

    fn is_under_tool(&self) -> bool {
        self.pid != self.group.pid()
    }

    fn require_no_limit_exceeded(&self) -> Result<(), ProcessFault> {
        match self.group.exceeded_limit() {
            Some(limit) => Err(ProcessFault::OverLimit(limit)),
            None => Ok(()),
        }
    }

    /// `stop` consumed the leader's last change of state, so any other means that it has run since.
    fn has_leader_run(&self) -> bool {
        let changes = WaitIdOptions::STOPPED | WaitIdOptions::CONTINUED;
        self.group.poll(changes).is_some()
    }

    fn have_others_run(&self) -> bool {
        !self.others_at_stop.is_empty() && self.others_at_stop != self.others_now()
    }

    fn others_now(&self) -> Vec<ProcessorUse> {
        let use_of = |process: &LiveProcess| ProcessorUse {
            pid: process.pid,
            time: process.processor_time(),
        };
        self.group.other_processes().iter().map(use_of).collect()
    }

    /// Spins and does not sleep, since the clock may be running.
    fn wait_until(
        &self,
        limit: Duration,
        is_done: impl Fn(&ProcessGroup) -> bool,
    ) -> Result<(), StopError> {
        let mut deadline = Deadline::after(limit);
        while !is_done(&self.group) {
            if self.group.has_ended() {
                return Err(StopError::Ended);
            }
            if deadline.has_passed() {
                return Err(StopError::KeepsRunning);
            }
            thread::yield_now();
        }
        Ok(())
    }
}
