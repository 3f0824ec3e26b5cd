//! One child process, and the line to it.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, WaitIdOptions, prlimit};

use super::deadline::Deadline;
use super::ending;
use super::memory::Memory;
use super::protocol::{self, Reply, Request};
use crate::emulator::Notice;
use crate::error::{Error, IoContext, Result};
use crate::machine::process::ProcessGroup;
use crate::outcome::Finding;

/// For the steps that are the runner's work, not the submission's.
pub const SETUP_LIMIT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 64 << 10;
const MAX_NOTICES: usize = 256;

pub struct Link {
    process: ProcessGroup,
    socket: BufReader<UnixStream>,
    pub notices: Vec<Notice>,
    /// How often an emulator may start a limit afresh.
    pub renewals: u64,
}

impl Link {
    /// No code of the submission's runs here, so every failure is the machine's.
    pub fn spawn(mut command: Command) -> Result<Self> {
        const START: &str = "start a worker process";
        let (ours, theirs) = UnixStream::pair().or_cannot(START)?;
        // Short, because a process that the worker started may keep the socket open after it dies.
        let tick = Some(Duration::from_millis(50));
        ours.set_read_timeout(tick).and_then(|()| ours.set_write_timeout(tick)).or_cannot(START)?;
        command.stdin(OwnedFd::from(theirs));
        let mut link = Self {
            process: ProcessGroup::spawn(command).or_cannot(START)?,
            socket: BufReader::new(ours),
            notices: Vec::new(),
            renewals: 0,
        };
        let Ok(Reply::Started { probe }) = link.receive(SETUP_LIMIT, "at its start") else {
            return Err(Error::machine(
                format!("cannot {START}: {}", link.process.log().trim()),
                "run `runner doctor`",
            ));
        };
        // It leaves no core file, and is the first to go if memory runs out.
        let pid = link.process.pid();
        prlimit(Some(pid), Resource::Core, Rlimit { current: Some(0), maximum: Some(0) }).or_cannot(START)?;
        let _ = fs::write(format!("/proc/{}/oom_score_adj", pid.as_raw_pid()), "1000");
        link.memory().scan(probe, 1, |_, _| ()).map_err(|error| {
            let help = "the system must allow process_vm_readv on a child: set kernel.yama.ptrace_scope to 0 or 1, or give the container SYS_PTRACE";
            Error::machine(format!("cannot read a worker's memory: {error}"), help)
        })?;
        Ok(link)
    }

    /// Resumes the process, if it was stopped, and waits for its answer.
    pub fn ask(&mut self, request: &Request, limit: Duration, during: &str) -> Result<Reply, Box<Finding>> {
        self.send(request);
        self.resume();
        self.receive(limit, during)
    }

    /// Asks for work on the GPU before any submission is loaded.
    pub fn set_up(&mut self, request: &Request) -> Result<Reply> {
        let reason = match self.ask(request, SETUP_LIMIT, "while opening the GPU") {
            Ok(Reply::Unable(reason) | Reply::DeviceFailed { text: reason, .. }) => reason,
            Ok(reply) => return Ok(reply),
            Err(finding) => finding.message,
        };
        let help = "see what else uses it with `nvidia-smi`, then try again";
        Err(Error::machine(format!("the GPU is not available: {reason}"), help))
    }

    pub fn resume(&self) {
        self.process.signal(Signal::CONT);
    }

    /// Ends the process, and returns what it printed.
    pub fn finish(&mut self) -> String {
        let _ = self.process.finish();
        self.process.log()
    }

    pub fn memory(&self) -> Memory {
        Memory(self.process.pid())
    }

    /// A request that cannot be sent shows as a reply that does not come.
    pub fn send(&mut self, request: &Request) {
        let _ = protocol::encode(request).and_then(|line| self.socket.get_mut().write_all(&line));
    }

    pub fn receive(&mut self, limit: Duration, during: &str) -> Result<Reply, Box<Finding>> {
        let (mut deadline, mut line, mut renewals) = (Deadline::after(limit), Vec::new(), self.renewals);
        loop {
            let room = (MAX_REPLY_BYTES - line.len()) as u64;
            let read = (&mut self.socket).take(room).read_until(b'\n', &mut line);
            if deadline.has_passed() {
                return Err(ending::timed_out(limit, during).into());
            }
            match read {
                Ok(_) if line.ends_with(b"\n") => match serde_json::from_slice(&std::mem::take(&mut line)) {
                    Ok(Reply::Noticed(notice)) if matches!(*notice, Notice::Busy) && renewals > 0 => {
                        (deadline, renewals) = (Deadline::after(limit), renewals - 1);
                    }
                    Ok(Reply::Noticed(notice)) if self.notices.len() < MAX_NOTICES => self.notices.push(*notice),
                    reply => return reply.map_err(|_| ending::confused().into()),
                },
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !self.process.has_ended() => {}
                _ if line.len() < MAX_REPLY_BYTES && self.process.ends_within(Duration::from_secs(10)) => {
                    return Err(self.death(during));
                }
                _ => return Err(ending::confused().into()),
            }
        }
    }

    fn death(&mut self, during: &str) -> Box<Finding> {
        self.process.finish().map_or_else(|_| ending::confused(), |status| ending::died(status, during)).into()
    }

    pub fn stop(&mut self, limit: Duration) -> Result<(), Box<Finding>> {
        let mut deadline = Deadline::after(limit + Duration::from_secs(5));
        self.process.signal(Signal::STOP);
        while self.process.poll(WaitIdOptions::STOPPED).is_none() {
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
        match self.process.poll(WaitIdOptions::STOPPED | WaitIdOptions::CONTINUED) {
            None => Ok(()),
            Some(_) => Err(ending::ran_off_the_clock().into()),
        }
    }
}
