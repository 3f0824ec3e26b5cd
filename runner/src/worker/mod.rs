//! The runner's side of the child process that runs a submission.
//!
//! The worker is stopped except while it prepares buffers or is on the clock. The runner writes
//! inputs and reads outputs from outside, so the submission sees no input early and can finish no
//! output late.

pub mod child;
mod deadline;
mod ending;
mod memory;
mod protocol;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::process::{Signal, WaitIdOptions};
use tempfile::TempDir;

use deadline::Deadline;
pub use memory::Memory;
pub use protocol::Returned;
use protocol::{Reply, Request};

use crate::error::{Error, IoContext, Result};
use crate::machine::folders;
use crate::machine::process::{self, ProcessGroup};
use crate::outcome::{Finding, Halt};

/// The hidden command that runs `child::serve`.
pub const WORKER_COMMAND: &str = "__worker";

/// For the steps that are the runner's work, not the submission's.
const SETUP_LIMIT: Duration = Duration::from_secs(60);
/// CUDA's libraries load their kernels on first use, which is no fault of the caller's.
const FIRST_USE_OF_GPU: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 64 << 10;

#[derive(Clone, Debug)]
pub struct Launch {
    pub library: PathBuf,
    /// Where the libraries that it links are.
    pub library_folder: Option<PathBuf>,
    /// The device memory that must be free, if it uses the GPU.
    pub gpu_bytes: Option<u64>,
    pub threads: usize,
    pub call_limit: Duration,
}

pub struct Argument<'a> {
    pub count: usize,
    pub bytes: &'a [u8],
}

/// A finished call, while the worker is stopped.
pub struct Called<'a> {
    pub memory: Memory,
    /// Where each argument is.
    pub addresses: &'a [usize],
    pub returned: &'a Returned,
}

pub struct Worker {
    process: ProcessGroup,
    socket: BufReader<UnixStream>,
    call_limit: Duration,
    /// Added to the limit until a call has returned.
    grace: Duration,
    _folder: TempDir,
}

impl Worker {
    pub fn start(launch: &Launch) -> Result<Self, Halt> {
        let mut worker = Self::spawn(launch)?;
        if let Some(needed_bytes) = launch.gpu_bytes {
            let unable = |reason| {
                Error::machine(
                    format!("the GPU is not available: {reason}"),
                    "see what else uses it with `nvidia-smi`, then try again",
                )
            };
            worker.send(&Request::ClaimGpu { needed_bytes });
            match worker.receive(SETUP_LIMIT, "while opening the GPU") {
                Ok(Reply::Unable(reason)) => return Err(unable(reason).into()),
                Ok(_) => {}
                Err(finding) => return Err(unable(finding.message).into()),
            }
        }
        worker.send(&Request::Load { library: launch.library.clone() });
        match worker.receive(worker.call_limit + worker.grace, "while it was being loaded") {
            Ok(Reply::Done) => Ok(worker),
            Ok(Reply::Unable(reason)) => {
                Err(Error::machine(format!("cannot load the built library: {reason}"), "run `runner doctor`").into())
            }
            Ok(_) => Err(worker.end_with(Self::confused()).into()),
            Err(finding) => Err(worker.end_with(*finding).into()),
        }
    }

    /// No code of the submission's runs here, so every failure is the machine's.
    fn spawn(launch: &Launch) -> Result<Self> {
        const START: &str = "start a worker process";
        let folder = folders::scratch_in(&std::env::temp_dir())?;
        let (ours, theirs) = UnixStream::pair().or_cannot(START)?;
        // Short, because a process that the worker started may keep the socket open after it dies.
        let tick = Some(Duration::from_millis(50));
        ours.set_read_timeout(tick).and_then(|()| ours.set_write_timeout(tick)).or_cannot(START)?;
        let mut command = process::own_command(WORKER_COMMAND, launch.library_folder.as_deref());
        command.stdin(OwnedFd::from(theirs)).current_dir(&folder).env("OMP_NUM_THREADS", launch.threads.to_string());
        let mut worker = Self {
            process: ProcessGroup::spawn(command).or_cannot(START)?,
            socket: BufReader::new(ours),
            call_limit: launch.call_limit,
            grace: if launch.gpu_bytes.is_some() { FIRST_USE_OF_GPU } else { Duration::ZERO },
            _folder: folder,
        };
        let Ok(Reply::Started { probe }) = worker.receive(SETUP_LIMIT, "at its start") else {
            return Err(Error::machine(
                format!("cannot {START}: {}", worker.process.log().trim()),
                "run `runner doctor`",
            ));
        };
        worker.memory().scan(probe, 1, |_, _| ()).map_err(|error| {
            let help = "the system must allow process_vm_readv on a child: set kernel.yama.ptrace_scope to 0 or 1, or give the container SYS_PTRACE";
            Error::machine(format!("cannot read a worker's memory: {error}"), help)
        })?;
        Ok(worker)
    }

    /// Returns the call's seconds by this process's clock, and what `inspect` made of it.
    pub fn call<T>(
        &mut self,
        arguments: &[Argument],
        inspect: impl FnOnce(Called) -> T,
    ) -> Result<(f64, T), Box<Finding>> {
        let addresses = self.prepare(arguments)?;
        self.send(&Request::Call);
        let start = Instant::now();
        self.require_still_stopped()?;
        self.process.signal(Signal::CONT);
        let limit = self.call_limit + std::mem::take(&mut self.grace);
        let reply = self.receive(limit, "in the call")?;
        // A forged early reply gains nothing: the clock runs until every thread has stopped.
        self.stop()?;
        let elapsed = start.elapsed();
        let returned = match reply {
            Reply::Returned(returned) => returned,
            Reply::Threw(exception) => return Err(ending::threw(&exception).into()),
            Reply::DeviceFailed { code, text } => return Err(ending::device_failed(code, &text).into()),
            _ => return Err(Self::confused().into()),
        };
        let inspected = inspect(Called { memory: self.memory(), addresses: &addresses, returned: &returned });
        self.require_still_stopped()?;
        Ok((elapsed.as_secs_f64(), inspected))
    }

    /// Ends the worker, and adds what it printed to the finding.
    pub fn end_with(mut self, finding: Finding) -> Finding {
        let _ = self.process.finish();
        finding.log(&self.process.log())
    }

    /// Leaves the worker stopped, with the arguments in place.
    fn prepare(&mut self, arguments: &[Argument]) -> Result<Vec<usize>, Box<Finding>> {
        self.send(&Request::Prepare { counts: arguments.iter().map(|argument| argument.count).collect() });
        self.process.signal(Signal::CONT);
        let addresses = match self.receive(SETUP_LIMIT, "between calls")? {
            Reply::Prepared { addresses } if addresses.len() == arguments.len() => addresses,
            Reply::Threw(exception) => return Err(ending::threw(&exception).into()),
            _ => return Err(Self::confused().into()),
        };
        self.stop()?;
        for (argument, &address) in arguments.iter().zip(&addresses) {
            self.memory()
                .write(address, argument.bytes)
                .map_err(|error| ending::interfered(&format!("made its input unwritable: {error}")))?;
        }
        Ok(addresses)
    }

    fn memory(&self) -> Memory {
        Memory(self.process.pid())
    }

    fn confused() -> Finding {
        ending::interfered("garbled its connection to the runner")
    }

    /// A request that cannot be sent shows as a reply that does not come.
    fn send(&mut self, request: &Request) {
        let _ = protocol::encode(request).and_then(|line| self.socket.get_mut().write_all(&line));
    }

    fn receive(&mut self, limit: Duration, during: &str) -> Result<Reply, Box<Finding>> {
        let (mut deadline, mut line) = (Deadline::after(limit), Vec::new());
        loop {
            let room = (MAX_REPLY_BYTES - line.len()) as u64;
            let read = (&mut self.socket).take(room).read_until(b'\n', &mut line);
            if deadline.has_passed() {
                return Err(ending::timed_out(limit, during).into());
            }
            match read {
                Ok(_) if line.ends_with(b"\n") => {
                    return serde_json::from_slice(&line).map_err(|_| Self::confused().into());
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock && !self.process.has_ended() => {}
                _ if line.len() < MAX_REPLY_BYTES && self.process.ends_within(Duration::from_secs(10)) => {
                    return Err(self.death(during));
                }
                _ => return Err(Self::confused().into()),
            }
        }
    }

    fn death(&mut self, during: &str) -> Box<Finding> {
        self.process.finish().map_or_else(|_| Self::confused(), |status| ending::died(status, during)).into()
    }

    fn stop(&mut self) -> Result<(), Box<Finding>> {
        let mut deadline = Deadline::after(self.call_limit + Duration::from_secs(5));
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
    fn require_still_stopped(&self) -> Result<(), Box<Finding>> {
        match self.process.poll(WaitIdOptions::STOPPED | WaitIdOptions::CONTINUED) {
            None => Ok(()),
            Some(_) => Err(ending::ran_off_the_clock().into()),
        }
    }
}
