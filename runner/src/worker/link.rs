//! One child process, and the line to it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitIdOptions, kill_process};

use super::deadline::Deadline;
use super::ending;
use super::memory::WorkerMemory;
use super::protocol::{self, ApiCall, LastWords, Reply, Request};
use crate::emulator::Notice;
use crate::error::{Error, IoContext, Result};
use crate::machine::process::{Job, ProcessGroup};
use crate::machine::usage::{Member, Meter};
use crate::machine::{capacity, cgroup};
use crate::outcome::Finding;
use crate::timing::Stretch;

/// For the steps that are the runner's work, not the submission's.
pub const SETUP_LIMIT: Duration = Duration::from_secs(60);
const START: &str = "start a worker process";
const STOPPING: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_NOTICES: usize = 256;
const MAX_STRETCHES: usize = 1 << 20;

pub struct Link {
    process: ProcessGroup,
    /// The worker itself, which a tool may have started.
    pid: Pid,
    /// The other processes of its group at the latest stop, and the processor time that each had used.
    companions: Vec<(Pid, Duration)>,
    socket: BufReader<UnixStream>,
    pub notices: Vec<Notice>,
    pub seen: Vec<ApiCall>,
    pub traced: Vec<Stretch>,
    pub last_words: Option<LastWords>,
    /// How often an emulator may start a limit afresh.
    pub renewals: u64,
    /// Only an emulator sends notices.
    pub is_emulator: bool,
    /// How many processes Linux had killed for want of memory when this one started.
    earlier_kills: Option<u64>,
}

impl Link {
    pub fn spawn(job: Job) -> Result<Self> {
        let mut link = Self::begin(job)?;
        link.await_start().map(|()| link)
    }

    /// Requests may be sent at once, but `await_start` must come before any reply is read.
    pub fn begin(mut job: Job) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair().or_cannot(START)?;
        // Short, because a process that the worker started may keep the socket open after it dies.
        let tick = Some(Duration::from_millis(50));
        ours.set_read_timeout(tick)
            .and_then(|()| ours.set_write_timeout(tick))
            .or_cannot(START)?;
        job.command.stdin(OwnedFd::from(theirs));
        let earlier_kills = cgroup::out_of_memory_kills();
        let process = ProcessGroup::spawn(job).or_cannot(START)?;
        Ok(Self {
            pid: process.pid(),
            process,
            companions: Vec::new(),
            seen: Vec::new(),
            traced: Vec::new(),
            last_words: None,
            socket: BufReader::new(ours),
            notices: Vec::new(),
            renewals: 0,
            is_emulator: false,
            earlier_kills,
        })
    }

    /// No code of the submission's has run, so every failure is the machine's.
    pub fn await_start(&mut self) -> Result<()> {
        let Ok(Reply::Started { probe, pid }) = self.receive(SETUP_LIMIT, "at its start") else {
            return Err(Error::machine(
                format!("cannot {START}: {}", self.finish().trim()),
                "run `runner doctor`",
            ));
        };
        self.pid = Pid::from_raw(pid).unwrap_or(self.pid);
        self.memory().read(probe, &mut [0]).map_err(|error| {
            let help = "the system must allow process_vm_readv on a child: set kernel.yama.ptrace_scope to 0 or 1, or give the container SYS_PTRACE";
            Error::machine(format!("cannot read a worker's memory: {error}"), help)
        })
    }

    /// Resumes the process, if it was stopped, and waits for its answer.
    pub fn ask(
        &mut self,
        request: &Request,
        limit: Duration,
        during: &str,
    ) -> Result<Reply, Box<Finding>> {
        self.send(request);
        self.resume();
        self.receive(limit, during)
    }

    /// Asks for work on the GPU before any submission is loaded.
    pub fn set_up(&mut self, request: &Request) -> Result<Reply> {
        self.send(request);
        self.finish_set_up()
    }

    pub fn finish_set_up(&mut self) -> Result<Reply> {
        let reason = match self.receive(SETUP_LIMIT, "while opening the GPU") {
            Ok(Reply::Unable(reason) | Reply::DeviceFailed { text: reason, .. }) => reason,
            Ok(reply) => return Ok(reply),
            Err(finding) => finding.message,
        };
        let help = "see what else uses it with `nvidia-smi`, then try again";
        Err(Error::machine(
            format!("the GPU is not available: {reason}"),
            help,
        ))
    }

    pub fn resume(&self) {
        self.process.signal(Signal::CONT);
    }

    /// Does not wait for its end.
    pub fn kill(&self) {
        self.process.signal(Signal::KILL);
    }

    /// Ends the process, and returns what it printed.
    pub fn finish(&mut self) -> String {
        let _ = self.process.finish();
        self.process.log()
    }

    /// Lets the worker end by itself, so that a tool can finish its report.
    pub fn dismiss(&mut self) {
        let _ = self.socket.get_ref().shutdown(std::net::Shutdown::Write);
        self.process.ends_within(Duration::from_secs(10));
    }

    /// Ends a worker that does not answer in such a way that it says where it was.
    pub fn interrupt(&mut self) {
        if self.process.meter().is_some() && !self.is_under_tool() {
            let _ = kill_process(self.pid, Signal::ABORT);
            let _ = self.receive(Duration::from_secs(1), "");
        }
    }

    pub fn memory_bytes(&self) -> u64 {
        self.process.meter().map_or(0, Meter::memory_bytes)
    }

    pub fn grant_memory(&self, bytes: u64) {
        self.process.meter().inspect(|meter| meter.grant(bytes));
    }

    /// Measures now, so that a short call is held to the limits as a long one is.
    pub fn require_within_limits(&self) -> Result<(), Box<Finding>> {
        self.process.meter().inspect(|meter| meter.enforce());
        self.process
            .excess()
            .map_or(Ok(()), |excess| Err(ending::over_limit(excess).into()))
    }

    pub fn memory(&self) -> WorkerMemory {
        WorkerMemory(self.pid)
    }

    /// A request that cannot be sent shows as a reply that does not come.
    pub fn send(&mut self, request: &Request) {
        let _ = protocol::encode(request).and_then(|line| self.socket.get_mut().write_all(&line));
    }

    pub fn receive(&mut self, limit: Duration, during: &str) -> Result<Reply, Box<Finding>> {
        let (mut deadline, mut line, mut renewals) =
            (Deadline::after(limit), Vec::new(), self.renewals);
        loop {
            let room = (MAX_REPLY_BYTES - line.len()) as u64;
            let read = (&mut self.socket).take(room).read_until(b'\n', &mut line);
            if deadline.has_passed() {
                return Err(ending::timed_out(limit, during).into());
            }
            match read {
                Ok(_) if line.ends_with(b"\n") => {
                    match serde_json::from_slice(&std::mem::take(&mut line)) {
                        Ok(Reply::Noticed(notice))
                            if !self.is_emulator || !notice.is_well_formed() =>
                        {
                            return Err(ending::confused().into());
                        }
                        Ok(Reply::Noticed(notice))
                            if matches!(*notice, Notice::Busy) && renewals > 0 =>
                        {
                            (deadline, renewals) = (Deadline::after(limit), renewals - 1);
                        }
                        Ok(Reply::Noticed(notice)) if self.notices.len() < MAX_NOTICES => {
                            self.notices.push(*notice)
                        }
                        Ok(Reply::Seen(seen)) => self
                            .seen
                            .extend((self.seen.len() < MAX_NOTICES).then_some(*seen)),
                        Ok(Reply::Traced(it)) => self
                            .traced
                            .extend((self.traced.len() < MAX_STRETCHES).then_some(it)),
                        Ok(Reply::Ending(words)) => self.last_words = Some(words),
                        reply => return reply.map_err(|_| ending::confused().into()),
                    }
                }
                Err(error)
                    if error.kind() == io::ErrorKind::WouldBlock && !self.process.has_ended() => {}
                _ if line.len() < MAX_REPLY_BYTES
                    && self.process.ends_within(Duration::from_secs(10)) =>
                {
                    return Err(self.death(during));
                }
                _ => return Err(ending::confused().into()),
            }
        }
    }

    /// Whether Linux has killed a process for want of memory since this one started, though this one kept its limit.
    /// The kernel's count tells, and not the signal, which a program can send itself.
    pub fn lacked_memory(&self) -> bool {
        self.process.excess().is_none() && cgroup::out_of_memory_kills() > self.earlier_kills
    }

    /// At the edge of its memory, Linux may slow a process to a crawl and never kill it.
    pub fn is_starved(&self) -> bool {
        const CRAWLS_BELOW_BYTES: u64 = 16 << 20;
        self.process.excess().is_none()
            && capacity::available_memory().is_some_and(|left| left < CRAWLS_BELOW_BYTES)
    }

    fn death(&mut self, during: &str) -> Box<Finding> {
        let held_bytes = self.process.meter().map_or(0, Meter::peak_memory_bytes);
        Box::new(match (self.process.finish(), self.process.excess()) {
            (_, Some(excess)) => ending::over_limit(excess),
            _ if self.lacked_memory() => ending::machine_ran_out_of_memory(),
            // A daemon such as earlyoom acts before the kernel does, and leaves no count.
            (Ok(status), _)
                if status.signal().is_some_and(ending::is_sent_to_end)
                    && capacity::is_low_with(held_bytes) =>
            {
                ending::machine_ran_out_of_memory()
            }
            (Ok(status), _) => ending::died(status, self.last_words.unwrap_or_default(), during),
            _ => ending::confused(),
        })
    }

    /// A tool that runs the worker is never stopped, and nothing under it is timed.
    fn is_under_tool(&self) -> bool {
        self.pid != self.process.pid()
    }

    /// Returns the moment by which every thread of every process had stopped.
    pub fn stop(&mut self, limit: Duration) -> Result<Instant, Box<Finding>> {
        if self.is_under_tool() {
            return Ok(Instant::now());
        }
        self.process.signal(Signal::STOP);
        self.wait_until(limit, |process| {
            process.poll(WaitIdOptions::STOPPED).is_some()
        })?;
        // Looking for other processes takes time, which only a submission that has some should pay.
        let leader_stopped = Instant::now();
        self.companions.clear();
        if self.process.companions().is_empty() {
            return Ok(leader_stopped);
        }
        self.wait_until(limit, |process| {
            process.companions().iter().all(Member::is_stopped)
        })?;
        // A thread shows as stopped just before it leaves the processor.
        while self.companions != self.companions_now() {
            self.companions = self.companions_now();
            std::thread::sleep(Duration::from_micros(200));
            if leader_stopped.elapsed() > limit + STOPPING {
                return Err(ending::ran_off_the_clock().into());
            }
        }
        Ok(Instant::now())
    }

    fn companions_now(&self) -> Vec<(Pid, Duration)> {
        self.process
            .companions()
            .iter()
            .map(|member| (member.pid, member.processor_time()))
            .collect()
    }

    fn wait_until(
        &mut self,
        limit: Duration,
        is_done: impl Fn(&ProcessGroup) -> bool,
    ) -> Result<(), Box<Finding>> {
        let mut deadline = Deadline::after(limit + STOPPING);
        while !is_done(&self.process) {
            if self.process.has_ended() {
                return Err(self.death("between calls"));
            }
            if deadline.has_passed() {
                return Err(ending::ran_off_the_clock().into());
            }
            std::thread::yield_now();
        }
        Ok(())
    }

    /// `stop` consumed the last change of state, so any other means that the worker has run since.
    pub fn require_still_stopped(&self) -> Result<(), Box<Finding>> {
        let has_run = self
            .process
            .poll(WaitIdOptions::STOPPED | WaitIdOptions::CONTINUED)
            .is_some()
            || (!self.companions.is_empty() && self.companions != self.companions_now());
        match self.process.excess() {
            Some(excess) => Err(ending::over_limit(excess).into()),
            None if has_run => Err(ending::ran_off_the_clock().into()),
            None => Ok(()),
        }
    }
}
