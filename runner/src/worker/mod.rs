//! The runner's side of the child process that runs a submission.
//!
//! The worker is stopped except while it prepares buffers or is on the clock. The runner writes
//! inputs and reads outputs from outside, so the submission sees no input early and can finish no
//! output late.

pub mod arena;
pub mod child;
mod deadline;
mod ending;
mod library;
mod link;
mod memory;
mod protocol;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use arena::{Arena, GUARD_BYTES};
use link::{Link, SETUP_LIMIT};
pub use memory::Memory;
pub use protocol::{Extent, Parameter};
use protocol::{Reply, Request};
use tempfile::TempDir;

use crate::build::Script;
use crate::emulator::{Notice, STEPS_BETWEEN_SIGNS, Settings};
use crate::error::{Error, Result};
use crate::machine::{folders, process};
use crate::outcome::{Finding, Halt, Kind};
use crate::spec::{Entry, Geometry};
use crate::timing;

/// The hidden command that runs `child::serve`.
pub const WORKER_COMMAND: &str = "__worker";

/// CUDA's libraries load their kernels on first use, which is no fault of the caller's.
const FIRST_USE_OF_GPU: Duration = Duration::from_secs(10);

/// Added to an emulated call's limit, for the steps between two signs of life. The budget ends a kernel there.
const EMULATING: Duration = Duration::from_secs(10);

type Ended<T> = Result<T, Box<Finding>>;

#[derive(Clone)]
pub enum Code {
    Library {
        path: PathBuf,
        /// Where the libraries that it links are.
        library_folder: Option<PathBuf>,
    },
    Script(Arc<Script>),
}

#[derive(Clone)]
pub struct Launch {
    pub code: Code,
    /// The device memory that its arrays take, if it uses the GPU.
    pub gpu_bytes: Option<usize>,
    /// `None` on a real one.
    pub emulator: Option<Settings>,
    pub threads: usize,
    pub call_limit: Duration,
    /// Added for an import, and for a call that may compile.
    pub compile_limit: Duration,
}

pub struct Call<'a> {
    /// Which of a template's types.
    pub variant: usize,
    pub geometry: Option<Geometry>,
    /// The arguments, then the results.
    pub slots: Vec<Slot<'a>>,
    pub may_compile: bool,
}

pub struct Slot<'a> {
    pub parameter: Parameter,
    pub content: Content<'a>,
    /// One element, for the guard zones.
    pub poison: Vec<u8>,
}

pub enum Content<'a> {
    Bytes(&'a [u8]),
    /// One element, as often as there are elements.
    Repeated(Vec<u8>),
    Returned,
    /// A dry run reads no array.
    Absent,
}

/// A finished call, while the worker is stopped.
pub struct Called {
    pub memory: Memory,
    /// Where each slot's array is.
    pub arrays: Vec<Extent>,
    pub unchecked_error: Option<String>,
}

pub struct Worker {
    link: Link,
    arena: Option<Arena>,
    script: Option<Arc<Script>>,
    call_limit: Duration,
    compile_limit: Duration,
    /// Added to the limit until a call has returned.
    grace: Duration,
    _folder: TempDir,
}

impl Worker {
    pub fn start(launch: &Launch, entry: &Entry) -> Result<Self, Halt> {
        let folder = folders::scratch_in(&std::env::temp_dir())?;
        let (mut command, path, script) = match &launch.code {
            Code::Script(script) => (script.worker_command(), entry.file.clone().into(), Some(script.clone())),
            Code::Library { path, library_folder } => {
                let mut command = process::own_command(WORKER_COMMAND, library_folder.as_deref());
                command.current_dir(&folder);
                (command, path.clone(), None)
            }
        };
        command.env("OMP_NUM_THREADS", launch.threads.to_string()).env("TMPDIR", folder.path());
        let (mut link, mut arena, mut grace) = (Link::spawn(command)?, None, Duration::ZERO);
        let Launch { mut call_limit, compile_limit, .. } = *launch;
        if let Some((bytes, settings)) = launch.gpu_bytes.zip(launch.emulator) {
            link.set_up(&Request::Emulate(settings))?;
            arena = entry.form.on_device().then(|| Arena::in_worker(&mut link, bytes)).transpose()?;
            (call_limit, link.renewals) = (call_limit + EMULATING, settings.card.steps / STEPS_BETWEEN_SIGNS + 2);
        } else if let Some(bytes) = launch.gpu_bytes {
            link.set_up(&Request::ClaimGpu { needed_bytes: bytes as u64 })?;
            arena = entry.form.on_device().then(|| Arena::new(&mut link, bytes)).transpose()?;
            grace = FIRST_USE_OF_GPU;
        }
        let mut worker = Self { link, arena, script, call_limit, compile_limit, grace, _folder: folder };

        let load =
            Request::Load { path, function: entry.signature.function.clone(), parameters: entry.arguments.len() };
        let finding = match worker.link.ask(&load, call_limit + compile_limit + grace, "while it was being loaded") {
            Ok(Reply::Done) => return Ok(worker),
            Ok(Reply::Unable(reason)) => return Err(Error::machine(reason, "run `runner doctor`").into()),
            Ok(Reply::NoEntry(message)) => Finding::new(Kind::MissingEntry, message)
                .note(format!("wanted: {}", entry.signature.declaration))
                .help("define it as shown, at the top level of the file"),
            Ok(other) => *worker.failure(other),
            Err(finding) => match worker.take_notices().pop() {
                Some(Notice::Fault(fault) | Notice::OverBudget(Some(fault))) => fault,
                Some(Notice::OverBudget(None)) => {
                    Finding::new(Kind::Unsupported, "its constructors are too much work for the emulator")
                        .help("check it on a GPU")
                }
                _ => *finding,
            },
        };
        let finding = worker.script.iter().fold(finding, |finding, script| ending::while_importing(finding, script));
        Err(worker.end_with(finding).into())
    }

    /// Returns the call's seconds, and what `inspect` made of it.
    pub fn call<T>(&mut self, call: &Call, inspect: impl FnOnce(Called) -> T) -> Ended<(f64, T)> {
        let (mut arrays, used_bytes) = self.prepare(call)?;
        self.transfer(&Request::Upload { bytes: used_bytes })?;
        let compiling = if call.may_compile { self.compile_limit } else { Duration::ZERO };
        let limit = self.call_limit + compiling + std::mem::take(&mut self.grace);

        self.link.send(&Request::Call);
        let start = Instant::now();
        self.link.require_still_stopped()?;
        self.link.resume();
        let reply = self.link.receive(limit, "in the call")?;
        // A forged early reply gains nothing: the clock runs until every thread has stopped.
        self.link.stop(self.call_limit)?;
        let elapsed = start.elapsed().as_secs_f64();

        let results = call.slots.iter().filter(|slot| matches!(slot.content, Content::Returned)).count();
        let returned = match reply {
            Reply::Returned(returned) if returned.arrays.len() == results => returned,
            other => return Err(self.failure(other)),
        };
        for (array, result) in arrays[call.slots.len() - results..].iter_mut().zip(returned.arrays) {
            *array = if self.arena.is_some() { Extent { count: result.count, ..*array } } else { result };
        }
        self.transfer(&Request::Download { bytes: used_bytes })?;
        let inspected =
            inspect(Called { memory: self.array_memory(), arrays, unchecked_error: returned.unchecked_error });
        self.link.require_still_stopped()?;
        let on_device = self.arena.as_ref().and(returned.device_seconds);
        Ok((on_device.map_or(elapsed, |claimed| timing::believed(claimed, elapsed)), inspected))
    }

    /// What the emulator has told since this was last asked.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.link.notices)
    }

    /// Ends the worker, and adds what it printed to the finding.
    pub fn end_with(mut self, finding: Finding) -> Finding {
        finding.log(&self.link.finish())
    }

    fn failure(&self, reply: Reply) -> Box<Finding> {
        Box::new(match (reply, &self.script) {
            (Reply::Threw(exception), _) => ending::threw(&exception),
            (Reply::Raised(raised), Some(script)) => ending::raised(raised, script),
            (Reply::DeviceFailed { code, text }, _) => ending::device_failed(code, &text),
            (Reply::LaunchRefused(reason), _) => ending::launch_refused(&reason),
            (Reply::Unfit(message), _) => {
                Finding::new(Kind::WrongLength, message).help("return the result, of the type that `runner show` gives")
            }
            _ => ending::confused(),
        })
    }

    /// Leaves the worker stopped, with the arguments in place. Returns where each slot's array
    /// is, and how much of the device memory they take.
    fn prepare(&mut self, call: &Call) -> Ended<(Vec<Extent>, usize)> {
        let (mut arguments, mut used_bytes) = (Vec::new(), 0);
        for Slot { parameter, .. } in &call.slots {
            arguments.push(Parameter { offset: used_bytes + GUARD_BYTES, ..parameter.clone() });
            used_bytes += if parameter.by_value { 0 } else { arena::room_for(parameter.bytes()) };
        }
        let offsets: Vec<_> = arguments.iter().map(|parameter| parameter.offset).collect();
        let passed = call.slots.iter().filter(|slot| !matches!(slot.content, Content::Returned)).count();
        let returned = arguments.split_off(passed);
        let request = Request::Prepare { variant: call.variant, arguments, returned, geometry: call.geometry };
        let addresses = match self.link.ask(&request, SETUP_LIMIT, "between calls")? {
            Reply::Prepared { addresses } if addresses.len() == passed => addresses,
            other => return Err(self.failure(other)),
        };
        self.link.stop(self.call_limit)?;
        let places = call.slots.iter().zip(offsets).zip(addresses.into_iter().chain(std::iter::repeat(0)));
        let arrays =
            places.map(|((slot, offset), address)| self.place(slot, address, offset)).collect::<io::Result<_>>();
        let arrays = arrays.map_err(|error| ending::interfered(&format!("made its input unwritable: {error}")))?;
        Ok((arrays, used_bytes))
    }

    fn place(&self, slot: &Slot, in_worker: usize, offset: usize) -> io::Result<Extent> {
        let (mut memory, mut address, bytes) = (self.link.memory(), in_worker, slot.parameter.bytes());
        if let Some(arena) = self.arena.as_ref().filter(|_| !slot.parameter.by_value) {
            if in_worker != 0 {
                memory.write(in_worker, &(arena.address + offset as u64).to_ne_bytes())?;
            }
            (memory, address) = (self.array_memory(), arena.staging + offset);
            memory.fill(address - GUARD_BYTES, GUARD_BYTES, &slot.poison)?;
            memory.fill(address + bytes, GUARD_BYTES, &slot.poison)?;
        }
        match &slot.content {
            Content::Bytes(content) => memory.write(address, content)?,
            Content::Repeated(element) => memory.fill(address, bytes, element)?,
            Content::Returned if self.arena.is_some() => memory.fill(address, bytes, &slot.poison)?,
            Content::Returned | Content::Absent => {}
        }
        Ok(Extent { address, count: slot.parameter.count() })
    }

    fn array_memory(&self) -> Memory {
        self.arena.as_ref().and_then(|arena| arena.keeper.as_ref()).unwrap_or(&self.link).memory()
    }

    /// Has the device memory's holder copy it.
    fn transfer(&mut self, request: &Request) -> Ended<()> {
        match &mut self.arena {
            None => Ok(()),
            Some(Arena { keeper: Some(keeper), .. }) => {
                keeper.set_up(request).map(drop).map_err(|error| Finding::of_machine(error).into())
            }
            Some(_) => match self.link.ask(request, SETUP_LIMIT, "between calls")? {
                Reply::Done => self.link.stop(self.call_limit),
                other => Err(self.failure(other)),
            },
        }
    }
}
