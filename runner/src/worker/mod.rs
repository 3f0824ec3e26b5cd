//! The runner's side of the child process that runs a submission.
//!
//! The worker is stopped except while it prepares buffers or is on the clock. The runner writes
//! inputs and reads outputs from outside, so the submission sees no input early and can finish no
//! output late.

pub mod arena;
pub mod child;
mod config;
mod deadline;
mod ending;
mod glimpse;
mod imports;
mod last_words;
mod library;
mod link;
mod loading;
mod memory;
mod placing;
mod pool;
mod prespawned;
mod protocol;
mod sampling;
mod transitional;
mod watcher;

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::time::{Duration, Instant};

use arena::Arena;
pub use config::{Code, Instrumentation, WorkerConfig, WorkerLimits};
pub use ending::device_failed;
pub use imports::LibraryUse;
use link::{Link, SETUP_LIMIT};
pub use memory::{CHUNK_BYTES, InputBytes, WorkerMemory};
pub use pool::{WorkerPool, room_to_share};
pub use prespawned::PrespawnedWorker;
pub use protocol::{ApiCall, ArrayLocation, ObservedLaunch, Parameter};
use protocol::{Reply, Request};
pub use transitional::*;

use crate::build::Watcher;
use crate::emulator::{Notice, STEPS_BETWEEN_SIGNS};
use crate::error::{Error, Result};
use crate::lines::Place;
use crate::machine::folders::Scratch;
use crate::outcome::{Finding, Halt, Kind, Verdict};
use crate::spec::{Entry, Geometry};
use crate::timing;

/// The hidden command that runs `child::serve`.
pub const WORKER_COMMAND: &str = "__worker";

/// CUDA's libraries load their kernels on first use, which is no fault of the caller's.
const FIRST_USE_OF_GPU: Duration = Duration::from_secs(10);

/// Added to an emulated call's limit, for the steps between two signs of life. The budget ends a kernel there.
const EMULATING: Duration = Duration::from_secs(10);

pub type WorkerResult<T> = Result<T, Box<Finding>>;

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
    pub is_output: bool,
    /// Its first contents matter: it is an input, or has an initial value.
    pub is_read: bool,
    /// One element, for the guard zones.
    pub poison: Vec<u8>,
}

pub enum Content<'a> {
    Given(InputBytes<'a>),
    /// One element, as often as there are elements.
    Repeated(Vec<u8>),
    Returned,
    /// A dry run reads no array.
    Absent,
}

/// A finished call, while the worker is stopped.
pub struct FinishedCall {
    pub memory: WorkerMemory,
    /// Where each slot's array is.
    pub arrays: Vec<ArrayLocation>,
    pub unchecked_error: Option<String>,
}

/// A call that returned.
pub struct TimedCall<T> {
    /// How long the call took.
    pub seconds: f64,
    /// What the caller made of the call's arrays.
    pub inspection: T,
}

pub struct Worker {
    link: Link,
    arena: Option<Arena>,
    code: Code,
    /// Each array on the device has an allocation of its own, and no guard zone.
    keeps_arrays_apart: bool,
    /// Why the watcher that it was given does not work.
    pub unwatched: Option<Error>,
    is_watched: bool,
    call_limit: Duration,
    compile_limit: Duration,
    /// Added to the limit until a call has returned.
    grace: Duration,
    _folders: (Scratch, Option<Scratch>),
}

impl Worker {
    pub fn start(launch: &WorkerConfig, entry: &Entry) -> Result<Self, Halt> {
        Self::load(PrespawnedWorker::start(launch)?, launch, entry)
    }

    /// `standby` was started with `launch`.
    pub fn load(
        mut standby: PrespawnedWorker,
        launch: &WorkerConfig,
        entry: &Entry,
    ) -> Result<Self, Halt> {
        let path = launch.code.built().map_or_else(
            || Ok(entry.file.clone().into()),
            |built| standby.deliver(built),
        )?;
        standby.wait()?;
        let (
            PrespawnedWorker {
                mut link,
                scratch,
                inbox,
                ..
            },
            mut arena,
            mut grace,
        ) = (standby, None, Duration::ZERO);
        let WorkerConfig {
            mut call_limit,
            compile_limit,
            ..
        } = *launch;
        if let Some((bytes, settings)) = launch.gpu_bytes.zip(launch.emulator) {
            link.is_emulator = true;
            link.set_up(&Request::Emulate(settings))?;
            arena = entry
                .form
                .on_device()
                .then(|| Arena::in_worker(&mut link, bytes))
                .transpose()?;
            (call_limit, link.renewals) = (
                call_limit + EMULATING,
                settings.card.steps / STEPS_BETWEEN_SIGNS + 2,
            );
        } else if let Some(bytes) = launch.gpu_bytes {
            let hold = || match launch.is_under_tool() {
                true => Arena::in_worker(&mut link, bytes),
                false => Arena::new(&mut link, bytes, scratch.path()),
            };
            arena = entry.form.on_device().then(hold).transpose()?;
            grace = FIRST_USE_OF_GPU;
        }
        let (code, keeps_arrays_apart) = (
            launch.code.clone(),
            launch.is_sanitized() && arena.is_some(),
        );
        let mut worker = Self {
            link,
            arena,
            code,
            keeps_arrays_apart,
            unwatched: None,
            is_watched: false,
            call_limit,
            compile_limit,
            grace,
            _folders: (scratch, inbox),
        };

        // What only the machine can fail comes first, since a submission that is loaded can forge any reply.
        let load_limit = call_limit + compile_limit + grace;
        if launch.code.script().is_some() {
            worker.import_arrays(SETUP_LIMIT.max(load_limit))?;
        }
        worker.watch(&launch.scrutiny, &path)?;

        let function = entry.signature.function.clone();
        let load = Request::Load {
            path: path.clone(),
            function,
            parameters: entry.arguments.len(),
        };
        let finding = match worker
            .link
            .ask(&load, load_limit, "while it was being loaded")
        {
            Ok(Reply::Done) => return Ok(worker),
            Ok(Reply::Unable(reason)) => match &launch.code {
                Code::Library { library_folder, .. } => loading::explain_failure(
                    &reason,
                    &path,
                    library_folder.as_deref(),
                    &launch.sandbox,
                )?,
                Code::Script(_) => ending::confused(),
            },
            Ok(Reply::NoEntry { message, found }) => {
                let wanted = Finding::new(Kind::MissingEntry, message)
                    .note(format!("wanted: {}", entry.signature.declaration));
                found
                    .into_iter()
                    .fold(wanted, |finding, found| {
                        finding.note(format!("found:  {found}"))
                    })
                    .help("define it as shown, at the top level of the file")
            }
            Ok(other) => *worker.failure(other),
            Err(finding) => match worker.take_notices().pop() {
                Some(Notice::Fault(fault) | Notice::OverBudget(Some(fault))) => {
                    fault.into_finding()
                }
                Some(Notice::OverBudget(None)) => Finding::new(
                    Kind::Unsupported,
                    "its constructors are too much work for the emulator",
                )
                .help("check it on a GPU"),
                _ => *finding,
            },
        };
        let finding = worker
            .code
            .script()
            .into_iter()
            .fold(finding, ending::while_importing);
        Err(worker.end_with(finding).into())
    }

    fn import_arrays(&mut self, limit: Duration) -> Result<()> {
        let reason = match self.link.ask(
            &Request::ImportArrays {},
            limit,
            "while importing its package for arrays",
        ) {
            Ok(Reply::Done) => return Ok(()),
            Ok(Reply::Unable(reason)) => reason,
            Ok(other) => self.failure(other).message,
            Err(finding) => finding.message,
        };
        Err(Error::machine(reason, "run `runner doctor`"))
    }

    fn watch(&mut self, scrutiny: &Instrumentation, submission: &Path) -> Result<()> {
        let Instrumentation::Watcher(watcher) = scrutiny else {
            return Ok(());
        };
        let refusal =
            |reason| Error::machine(format!("CUPTI does not start: {reason}"), Watcher::REMEDY);
        let request = Request::Watch {
            watcher: watcher.clone(),
            submission: submission.into(),
        };
        match self.link.ask(&request, SETUP_LIMIT, "as it started") {
            Ok(Reply::Unable(reason)) => self.unwatched = Some(refusal(reason)),
            Ok(_) => self.is_watched = true,
            Err(finding) => return Err(refusal(finding.message)),
        }
        Ok(())
    }

    /// Its calls can be timed from now on.
    pub fn stop_watching(mut self) -> Result<Self, Halt> {
        let asked = self.is_watched.then(|| {
            self.link
                .ask(&Request::Unwatch {}, SETUP_LIMIT, "between calls")
        });
        match asked {
            Some(Err(finding)) => Err(self.end_with(*finding).into()),
            _ => Ok(Self {
                is_watched: false,
                ..self
            }),
        }
    }

    /// Returns the call's seconds, and what `inspect` made of it.
    pub fn call<T>(
        &mut self,
        call: &Call,
        inspect: impl FnOnce(FinishedCall) -> T,
    ) -> WorkerResult<(f64, T)> {
        let (mut arrays, spans) = self.prepare(call)?;
        self.transfer(&Request::Upload {
            spans: spans.clone(),
        })?;
        let compiling = if call.may_compile {
            self.compile_limit
        } else {
            Duration::ZERO
        };
        let limit = self.call_limit + compiling + std::mem::take(&mut self.grace);

        let token = RandomState::new().hash_one(());
        self.link.send(&Request::Call { token });
        let start = Instant::now();
        self.link.require_still_stopped()?;
        self.link.resume();
        let reply = self.link.receive(limit, "in the call")?;
        // A forged early reply gains nothing: the clock runs until every thread has stopped.
        let elapsed = (self.link.stop(self.call_limit)? - start).as_secs_f64();

        let results = call
            .slots
            .iter()
            .filter(|slot| matches!(slot.content, Content::Returned))
            .count();
        let returned = match reply {
            Reply::Returned(returned) if returned.token != token => {
                return Err(ending::forged_reply().into());
            }
            Reply::Returned(returned) if returned.arrays.len() == results => returned,
            other => return Err(self.failure(other)),
        };
        for (array, result) in arrays[call.slots.len() - results..]
            .iter_mut()
            .zip(returned.arrays)
        {
            *array = if self.arena.is_some() {
                ArrayLocation {
                    count: result.count,
                    ..*array
                }
            } else {
                result
            };
        }
        let spots = self.fetch_spots(call, &arrays)?;
        let at_the_stop = glimpse::take(self.array_memory(), &spots);
        self.link.require_within_limits()?;
        self.transfer(&Request::Download { spans })?;
        let inspected = inspect(FinishedCall {
            memory: self.array_memory(),
            arrays,
            unchecked_error: returned.unchecked_error,
        });
        self.link.require_still_stopped()?;
        if glimpse::take(self.array_memory(), &spots) != at_the_stop {
            return Err(ending::finished_late().into());
        }
        let on_device = self.arena.as_ref().and(returned.device_seconds);
        Ok((
            on_device.map_or(elapsed, |claimed| timing::believed(claimed, elapsed)),
            inspected,
        ))
    }

    /// Makes one call on the clock, and lets `inspect` read its arrays while the worker is stopped.
    pub fn call_and_inspect<T>(
        &mut self,
        call: &Call,
        inspect: impl FnOnce(FinishedCall) -> T,
    ) -> WorkerResult<TimedCall<T>> {
        let (seconds, inspection) = self.call(call, inspect)?;
        Ok(TimedCall {
            seconds,
            inspection,
        })
    }

    /// Whether a watcher or a tracer reports on this worker's calls.
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// Why the watcher that this worker was given does not work. It is told once.
    pub fn take_watcher_error(&mut self) -> Option<Error> {
        self.unwatched.take()
    }

    /// What the emulator has told since this was last asked.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.link.notices)
    }

    /// What the watcher has.
    pub fn take_api_calls(&mut self) -> Vec<ApiCall> {
        std::mem::take(&mut self.link.seen)
    }

    /// Python's are its packages' own business.
    pub fn library_use(&self) -> LibraryUse {
        self.code
            .built()
            .map(|built| imports::of(self.link.memory(), &built.path))
            .unwrap_or_default()
    }

    /// `trace` holds return addresses from the library's start.
    pub fn place_of(&self, trace: impl Iterator<Item = usize>) -> Option<Place> {
        Place::in_library(&std::fs::read(&self.code.built()?.path).ok()?, trace)
    }

    /// Ends the worker, and adds to the finding what it printed and, if the finding has no line, where it was.
    pub fn end_with(mut self, mut finding: Finding) -> Finding {
        let lacked_memory = match finding.kind.verdict() {
            Verdict::RunFailed => self.link.lacked_memory(),
            Verdict::TooSlow => self.link.lacked_memory() || self.link.is_starved(),
            _ => false,
        };
        if lacked_memory {
            finding = Finding {
                case: finding.case,
                ..ending::machine_ran_out_of_memory()
            };
        }
        if finding.kind == Kind::Timeout {
            self.link.interrupt();
        }
        let (log, trace) = (
            self.link.finish(),
            self.link.last_words.map(|words| words.trace),
        );
        let (log, place) = match self.code.script() {
            Some(script) => script.read_log(&log),
            None => (
                log,
                trace.and_then(|trace| {
                    self.place_of(trace.into_iter().map(|offset| offset as usize))
                }),
            ),
        };
        if finding.file.is_none()
            && matches!(
                finding.kind.verdict(),
                Verdict::RunFailed | Verdict::TooSlow
            )
        {
            finding = finding.at(place);
        }
        finding.log(&log)
    }

    /// Waits for the tool that runs it to finish.
    pub fn dismiss(&mut self) {
        self.link.dismiss();
    }

    fn failure(&self, reply: Reply) -> Box<Finding> {
        Box::new(match (reply, self.code.script()) {
            (Reply::Threw(exception), _) => ending::threw(&exception),
            (Reply::Raised(raised), Some(script)) => ending::raised(raised, script),
            (Reply::DeviceFailed { code, text }, _) => ending::device_failed(code, &text),
            (Reply::LaunchRefused(reason), _) => ending::launch_refused(&reason),
            (Reply::Unfit(message), _) => Finding::new(Kind::WrongLength, message)
                .help("return the result, of the type that `runner show` gives"),
            _ => ending::confused(),
        })
    }
}
