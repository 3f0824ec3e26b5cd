//! The runner's side of one program's host.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;
use std::{env, thread};

use rustix::net::sockopt::set_socket_send_buffer_size;

use super::protocol::{PROGRAM_HOST_COMMAND, SlotHeader};
use crate::answer::{ProgramReply, ProgramRequest, ProgramSlot, SlotContent};
use crate::array::Array;
use crate::build::BuiltProgram;
use crate::error::{IoContext, Result};
use crate::machine::folders::{self, Scratch};
use crate::machine::process::{FinishedProcess, Job, ProcessGroup};
use crate::spec::{Meaning, Passing};

/// A program may hold this many copies of its arrays, beside its quota.
const COPIES_OF_ARRAYS: u64 = 8;
/// With this much under way, both sides copy an array at once. Linux may grant less.
const SOCKET_BUFFER_BYTES: usize = 2 << 20;
/// How long a host that has closed its socket is given to end.
const TIME_TO_END: Duration = Duration::from_secs(5);

/// A process that has loaded one program. Dropping it kills the process.
pub struct ProgramHost {
    socket: UnixStream,
    group: ProcessGroup,
    /// Nothing is ever sent. The thread that started the process ends when this is dropped.
    _keep_parent_thread: Sender<()>,
    _scratch: Scratch,
    program: Arc<BuiltProgram>,
}

impl ProgramHost {
    /// Starts a host, and does not wait for it.
    pub fn start(program: Arc<BuiltProgram>) -> Result<Self> {
        const ACTION: &str = "start a program of the staff's";
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let (socket, theirs) = UnixStream::pair().or_cannot(ACTION)?;
        for end in [&socket, &theirs] {
            set_socket_send_buffer_size(end, SOCKET_BUFFER_BYTES).or_cannot(ACTION)?;
        }
        let command = program.command(PROGRAM_HOST_COMMAND, &scratch);
        let mut job = program.sandbox.confine(&command, scratch.path());
        job.command.stdin(OwnedFd::from(theirs));

        let (group, keep_parent_thread) = spawn_from_own_thread(job).or_cannot(ACTION)?;
        Ok(Self {
            socket,
            group,
            _keep_parent_thread: keep_parent_thread,
            _scratch: scratch,
            program,
        })
    }

    /// Waits until the program has been loaded.
    pub fn wait_until_ready(&mut self, limit: Duration) -> io::Result<()> {
        self.socket.set_read_timeout(Some(limit))?;
        self.socket.read_exact(&mut [0])
    }

    /// Makes one call.
    pub fn call(&mut self, request: &ProgramRequest, limit: Duration) -> io::Result<ProgramReply> {
        if let Some(meter) = self.group.meter() {
            meter.grant(COPIES_OF_ARRAYS * request.bytes());
        }
        self.socket.set_read_timeout(Some(limit))?;
        self.socket.set_write_timeout(Some(limit))?;

        let header = serde_json::to_vec(&headers(request))?;
        self.socket
            .write_all(&(header.len() as u64).to_ne_bytes())?;
        self.socket.write_all(&header)?;
        for slot in &request.slots {
            if let SlotContent::Given(array) = &slot.content {
                self.socket.write_all(array.bytes())?;
            }
        }

        let mut results = Vec::new();
        for slot in &request.slots {
            if slot.parameter.meaning.is_result() {
                let mut array = Array::zeroed(slot.element, slot.count());
                self.socket.read_exact(array.bytes_mut())?;
                results.push(array);
            }
        }
        let mut nanoseconds = [0; size_of::<u64>()];
        self.socket.read_exact(&mut nanoseconds)?;
        let elapsed = Duration::from_nanos(u64::from_ne_bytes(nanoseconds));
        Ok(ProgramReply { results, elapsed })
    }

    /// Ends a host whose socket has failed with `error`, and returns how it ended.
    pub fn finish(mut self, error: &io::Error) -> Result<FinishedProcess> {
        let has_timed_out = matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut);
        let has_ended = !has_timed_out && self.group.ends_within(TIME_TO_END);
        let status = self
            .group
            .finish()
            .or_cannot("wait for a program of the staff's")?;
        Ok(FinishedProcess {
            status: has_ended.then_some(status),
            exceeded_limit: self.group.exceeded_limit(),
            log: self.program.tidy_log(&self.group.log()),
        })
    }
}

/// Linux kills a child when the thread that started it ends, and a host outlives the threads that
/// use it. So it gets a thread of its own, which lasts until the returned sender is dropped.
fn spawn_from_own_thread(job: Job) -> io::Result<(ProcessGroup, Sender<()>)> {
    let (keep_alive, released) = mpsc::channel();
    let (send_group, spawned) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        if send_group.send(ProcessGroup::spawn(job)).is_ok() {
            released.iter().for_each(drop);
        }
    })?;
    let group = spawned.recv().map_err(io::Error::other)??;
    Ok((group, keep_alive))
}

fn headers(request: &ProgramRequest) -> Vec<SlotHeader> {
    let header = |(number, slot): (usize, &ProgramSlot)| {
        let meaning = slot.parameter.meaning;
        SlotHeader {
            name: slot.parameter.name.clone(),
            element: slot.element,
            shape: slot.shape.clone(),
            fill: match &slot.content {
                SlotContent::Given(_) => None,
                SlotContent::Filled(element) => Some(element.clone()),
            },
            is_number: slot.parameter.passing == Passing::Number,
            is_parameter: number < request.program.parameters.len(),
            is_complaint: meaning == Meaning::Complaint,
            result: match meaning {
                Meaning::GeneratedInput(number) | Meaning::Output(number) => Some(number),
                Meaning::Complaint => Some(0),
                _ => None,
            },
        }
    };
    request.slots.iter().enumerate().map(header).collect()
}
