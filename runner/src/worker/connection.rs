//! The runner's connection to one child process: it sends requests, and waits for their answers.

use std::io::{BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::deadline::Deadline;
use super::process::{StopError, WorkerProcess};
use super::protocol::{self, ApiCall, CrashReport, Reply, Request};
use super::reply_line::{self, ReplyLine};
use crate::emulator::Notice;
use crate::error::{Error, IoContext, Result};
use crate::machine::process::Job;
use crate::outcome::faults::process::{ProcessFault, SetupCause, SetupStep, WorkerPhase};
use crate::timing::TracedSpan;

/// The time limit for a step that is the runner's work, and not the submission's.
pub const SETUP_LIMIT: Duration = Duration::from_secs(60);

/// How long one read or write may block. It is short, because a process that the worker started
/// may keep the socket open after the worker has died.
const SOCKET_TIMEOUT: Duration = Duration::from_millis(50);
/// How long a worker may take to end, once its socket is closed.
const TIME_TO_END: Duration = Duration::from_secs(10);
/// How long an interrupted worker may take to send its crash report.
const TIME_TO_REPORT: Duration = Duration::from_secs(1);

// A submission can write to the socket, so all that is read from it is bounded.
const MAX_NOTICES: usize = 256;
const MAX_API_CALLS: usize = 256;
const MAX_TRACE_RECORDS: usize = 1 << 20;

const START_ACTION: &str = "start a worker process";

/// A worker or a keeper, and the socket to it.
pub struct Connection {
    pub process: WorkerProcess,
    socket: BufReader<UnixStream>,
    pub reports: Reports,
    /// How often a heartbeat may restart the time limit of one request. It is `None` unless the
    /// worker is an emulator, and only then may it send notices.
    max_heartbeats: Option<u64>,
}

/// What a worker has sent beside its answers, and the runner has not yet taken.
#[derive(Default)]
pub struct Reports {
    /// From the emulator.
    pub notices: Vec<Notice>,
    /// From the watcher.
    pub api_calls: Vec<ApiCall>,
    /// From the tracer.
    pub trace: Vec<TracedSpan>,
    /// The latest crash report.
    pub crash: Option<CrashReport>,
}

impl Connection {
    /// Starts the job, and waits until it is ready for requests.
    pub fn open(job: Job) -> Result<Self> {
        let mut connection = Self::spawn(job)?;
        connection.await_start()?;
        Ok(connection)
    }

    /// Starts the job with the socket as its standard input. Requests may be sent at once, but
    /// `await_start` must come before any answer is read.
    pub fn spawn(mut job: Job) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair().or_cannot(START_ACTION)?;
        let timeout = Some(SOCKET_TIMEOUT);
        ours.set_read_timeout(timeout).or_cannot(START_ACTION)?;
        ours.set_write_timeout(timeout).or_cannot(START_ACTION)?;
        job.command.stdin(OwnedFd::from(theirs));

        Ok(Self {
            process: WorkerProcess::spawn(job).or_cannot(START_ACTION)?,
            socket: BufReader::new(ours),
            reports: Reports::default(),
            max_heartbeats: None,
        })
    }

    /// Waits for the worker's first message, and tests that the runner can read its memory. None of
    /// the submission's code has run, so every failure is the machine's.
    pub fn await_start(&mut self) -> Result<()> {
        let probe = match self.receive(SETUP_LIMIT, WorkerPhase::Starting) {
            Ok(Reply::Started { probe, pid }) => {
                self.process.identify(pid);
                probe
            }
            other => {
                tracing::debug!("a worker did not start: {other:?}");
                let log = self.process.finish();
                let message = format!("cannot {START_ACTION}: {}", log.trim());
                return Err(Error::machine(message, "run `runner doctor`"));
            }
        };

        let memory = self.process.memory();
        memory.read(probe, &mut [0]).map_err(|error| {
            Error::machine(
                format!("cannot read a worker's memory: {error}"),
                "the system must allow process_vm_readv on a child: set kernel.yama.ptrace_scope \
                 to 0 or 1, or give the container SYS_PTRACE",
            )
        })
    }

    /// Accepts an emulator's notices from now on. So many of its heartbeats may restart the time
    /// limit of one request.
    pub fn accept_notices(&mut self, max_heartbeats: u64) {
        self.max_heartbeats = Some(max_heartbeats);
    }

    /// Sends a request, resumes the worker if it was stopped, and waits for the answer.
    pub fn ask(
        &mut self,
        request: &Request,
        limit: Duration,
        phase: WorkerPhase,
    ) -> Result<Reply, ProcessFault> {
        self.send(request);
        self.process.resume();
        self.receive(limit, phase)
    }

    /// Asks for a step before or after a call, which involves little of the submission's code.
    pub fn ask_between_calls(&mut self, request: &Request) -> Result<Reply, ProcessFault> {
        self.ask(request, SETUP_LIMIT, WorkerPhase::BetweenCalls)
    }

    /// Asks a running process that has loaded no submission for work on the GPU. Any failure is
    /// therefore the machine's.
    pub fn ask_for_gpu_work(&mut self, request: &Request) -> Result<Reply, ProcessFault> {
        self.send(request);
        self.await_gpu_work()
    }

    /// The second half of `ask_for_gpu_work`, for a request that was sent earlier.
    pub fn await_gpu_work(&mut self) -> Result<Reply, ProcessFault> {
        let cause = match self.receive(SETUP_LIMIT, WorkerPhase::OpeningGpu) {
            Ok(Reply::Unable(reason)) => SetupCause::Reported(reason),
            Ok(Reply::DeviceFailed { text, .. }) => SetupCause::Reported(text),
            Ok(answer) => return Ok(answer),
            Err(fault) => SetupCause::Fault(Box::new(fault)),
        };
        let step = SetupStep::UseGpu;
        Err(ProcessFault::SetupFailed { step, cause })
    }

    /// Sends a request. One that cannot be sent shows as an answer that does not come, and
    /// `receive` then finds the cause.
    pub fn send(&mut self, request: &Request) {
        let socket = self.socket.get_mut();
        let sent = protocol::encode(request).and_then(|line| socket.write_all(&line));
        if let Err(error) = sent {
            tracing::debug!("cannot send a request to a worker, which may have ended: {error}");
        }
    }

    /// Waits for the answer to a request, and keeps the reports that come before it.
    pub fn receive(&mut self, limit: Duration, phase: WorkerPhase) -> Result<Reply, ProcessFault> {
        let mut deadline = Deadline::after(limit);
        let mut heartbeats_left = self.max_heartbeats.unwrap_or(0);
        loop {
            let Some(line) = self.read_line(&mut deadline, phase)? else {
                return Err(ProcessFault::TimedOut { limit, phase });
            };
            match parse_reply(&line)? {
                Reply::Noticed(_) if self.max_heartbeats.is_none() => {
                    return Err(ProcessFault::GARBLED);
                }
                Reply::Noticed(notice)
                    if matches!(*notice, Notice::Busy) && heartbeats_left > 0 =>
                {
                    deadline = Deadline::after(limit);
                    heartbeats_left -= 1;
                }
                // The emulator sends fewer. One more counts as an answer, and is the wrong one.
                Reply::Noticed(notice) if self.reports.notices.len() < MAX_NOTICES => {
                    self.reports.notices.push(*notice);
                }
                Reply::ApiCall(call) => {
                    push_bounded(&mut self.reports.api_calls, *call, MAX_API_CALLS);
                }
                Reply::Traced(record) => {
                    push_bounded(&mut self.reports.trace, record, MAX_TRACE_RECORDS);
                }
                Reply::CrashReport(report) => self.reports.crash = Some(report),
                answer => return Ok(answer),
            }
        }
    }

    /// Waits, however long it takes, for the next thing that a whole program's worker sends.
    /// Returns `None` once the worker has ended.
    pub fn next_report(&mut self) -> Option<Reply> {
        let mut deadline = Deadline::after(Duration::MAX);
        loop {
            match reply_line::read(&mut self.socket, &mut deadline, || self.process.has_ended()) {
                ReplyLine::Whole(line) => {
                    if let Ok(reply) = parse_reply(&line) {
                        return Some(reply);
                    }
                }
                ReplyLine::TooLong | ReplyLine::Late => {}
                // The program may have closed the socket, and go on.
                ReplyLine::Unfinished => {
                    self.process.ends_within(Duration::MAX);
                    return None;
                }
            }
        }
    }

    /// Stops the worker, and returns the moment by which all its threads and processes had stopped.
    pub fn stop(&mut self, call_limit: Duration) -> Result<Instant, ProcessFault> {
        match self.process.stop(call_limit) {
            Ok(moment) => Ok(moment),
            Err(StopError::Ended) => Err(self.cause_of_death(WorkerPhase::BetweenCalls)),
            Err(StopError::KeepsRunning) => Err(ProcessFault::RanWhileStopped),
        }
    }

    /// Ends a worker that does not answer, in such a way that it sends a crash report.
    pub fn interrupt(&mut self) {
        if self.process.abort() && self.receive(TIME_TO_REPORT, WorkerPhase::Calling).is_ok() {
            tracing::debug!("a worker answered after its time limit, which changes nothing");
        }
    }

    /// Lets the worker end by itself, so that a tool that runs it can finish its report.
    pub fn dismiss(&mut self) {
        if let Err(error) = self.socket.get_ref().shutdown(Shutdown::Write) {
            tracing::debug!("cannot close the socket of a worker, which may have ended: {error}");
        }
        if !self.process.ends_within(TIME_TO_END) {
            tracing::debug!("a dismissed worker did not end by itself, and will be killed");
        }
    }

    /// Reads one line, or returns `None` once the deadline has passed.
    fn read_line(
        &mut self,
        deadline: &mut Deadline,
        phase: WorkerPhase,
    ) -> Result<Option<Vec<u8>>, ProcessFault> {
        match reply_line::read(&mut self.socket, deadline, || self.process.has_ended()) {
            ReplyLine::Whole(line) => Ok(Some(line)),
            ReplyLine::Late => Ok(None),
            ReplyLine::Unfinished if self.process.ends_within(TIME_TO_END) => {
                let report = self.reports.crash.as_ref();
                Err(self.process.cause_of_death(report, phase))
            }
            ReplyLine::Unfinished | ReplyLine::TooLong => Err(ProcessFault::GARBLED),
        }
    }

    /// Takes in what a worker that has ended sent last, and says why it ended.
    fn cause_of_death(&mut self, phase: WorkerPhase) -> ProcessFault {
        match self.receive(TIME_TO_REPORT, phase) {
            Ok(_unasked_answer) => ProcessFault::GARBLED,
            Err(cause) => cause,
        }
    }
}

fn parse_reply(line: &[u8]) -> Result<Reply, ProcessFault> {
    serde_json::from_slice(line).map_err(|error| {
        // The error's own text could quote what the submission wrote.
        let category = error.classify();
        tracing::debug!("a line from a worker is no reply ({category:?} error)");
        ProcessFault::GARBLED
    })
}

/// Drops `item` if `items` is full.
fn push_bounded<T>(items: &mut Vec<T>, item: T, max_len: usize) {
    if items.len() < max_len {
        items.push(item);
    }
}
