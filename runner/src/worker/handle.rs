//! The runner's handle on a worker that has loaded its submission.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io, mem};

use super::arena::WorkerArena;
use super::call::{Call, FinishedCall, TimedCall};
use super::config::{Code, Instrumentation, WorkerConfig};
use super::connection::{Connection, SETUP_LIMIT};
use super::failure::{self, WorkerResult};
use super::keeper_clock::Outputs;
use super::library_use::LibraryUse;
use super::opencl::{OpenClReportReader, OpenClReports};
use super::placement::{ArrayMover, PlacedCall};
use super::prespawned::{PrespawnedWorker, WorkerFolders};
use super::protocol::{ApiCall, ArrayLocation, Reply, Request, Returned};
use super::startup::{self, WatchState};
use super::time_limits::TimeLimits;
use super::{setup, spot_check};
use crate::emulator::Notice;
use crate::error::Error;
use crate::gpu::handover::HandoverReport;
use crate::lines::Place;
use crate::outcome::faults::process::{ProcessFault, WorkerPhase};
use crate::outcome::{Finding, Halt, Kind, Verdict};
use crate::spec::EntryPoint;
use crate::timing::{CallTime, Claim, SLACK_WITHOUT_KEEPER, TracedSpan};

/// A batch of samples is one call, or as many as take far less than this.
const BATCH_LIMIT: Duration = Duration::from_secs(1);
/// A clock may read no time at all, and nothing can be divided by that.
const SHORTEST_SAMPLE_SECONDS: f64 = 1e-9;

/// A process that has loaded one submission, and can call it. Dropping it ends the process.
// Fields are dropped in order: the worker ends before its keeper, and both before their folders go.
pub struct Worker {
    connection: Connection,
    arena: Option<WorkerArena>,
    code: Code,
    is_watched: bool,
    /// Why the watcher that this worker was given does not work.
    watcher_error: Option<Error>,
    /// There is a reader only if the submission runs OpenCL.
    opencl: Option<OpenClReportReader>,
    time_limits: TimeLimits,
    /// What starts the next process, if the submission is a whole program.
    restart: Option<Box<Restart>>,
    has_been_called: bool,
    _folders: WorkerFolders,
}

/// A whole program may count on the first values of its globals, on the host and on the device. So
/// each of its checked calls has a new process.
struct Restart {
    config: WorkerConfig,
    entry: EntryPoint,
}

impl Restart {
    fn of(config: &WorkerConfig, entry: &EntryPoint) -> Option<Box<Self>> {
        // Such a tool writes one report for one process, and no answer is checked under it.
        let is_under_tool = matches!(
            config.instrumentation(),
            Instrumentation::ComputeSanitizer(_) | Instrumentation::NsightCompute { .. }
        );
        if !entry.files.runs_main || is_under_tool {
            return None;
        }
        Some(Box::new(Self {
            config: config.clone(),
            entry: entry.clone(),
        }))
    }
}

/// What the runner knows of a call at the moment when its clock stops.
struct ClockedCall {
    /// The time by the runner's own clock.
    seconds: f64,
    returned: Returned,
}

impl Worker {
    /// Starts a worker, and loads the submission's `entry` into it.
    pub fn start(config: &WorkerConfig, entry: &EntryPoint) -> Result<Self, Halt> {
        Self::load(PrespawnedWorker::start(config)?, config, entry)
    }

    /// Loads the submission's `entry` into a worker that was started with the same `config`, though
    /// perhaps before its library was built.
    pub fn load(
        prespawned: PrespawnedWorker,
        config: &WorkerConfig,
        entry: &EntryPoint,
    ) -> Result<Self, Halt> {
        let path = match config.code.built() {
            Some(library) => prespawned.deliver(library)?,
            None => match &entry.files.adapter {
                Some(adapter) => PathBuf::from(adapter.name()),
                None => PathBuf::from(&entry.file),
            },
        };
        let mut worker = Self::set_up(prespawned, config, entry)?;
        let limit = worker.time_limits.for_loading();
        let connection = &mut worker.connection;

        if config.code.script().is_some() {
            startup::import_arrays(connection, &config.code, limit.max(SETUP_LIMIT))
                .map_err(Finding::of)?;
        }
        if config.is_ranked
            && let Some(arena) = &mut worker.arena
        {
            let outputs = Outputs::of(entry, config.code.script().is_some());
            arena
                .start_clock(connection, outputs, config.array_bytes())
                .map_err(Finding::of)?;
        }
        if let Instrumentation::Watcher(watcher) = config.instrumentation() {
            match startup::start_watcher(connection, watcher, &path).map_err(Finding::of)? {
                WatchState::Watched => worker.is_watched = true,
                WatchState::Refused(error) => worker.watcher_error = Some(error),
            }
        }
        let is_profiled = matches!(
            config.instrumentation(),
            Instrumentation::NsightCompute { .. }
        );
        if is_profiled && config.sandbox.is_complete() {
            startup::close_sockets(connection)?;
        }

        match startup::load_submission(connection, config, entry, &path, limit)? {
            None => Ok(worker),
            Some(finding) => Err(worker.end_with(finding).into()),
        }
    }

    /// Waits for the process, and makes it ready for its backend.
    fn set_up(
        mut prespawned: PrespawnedWorker,
        config: &WorkerConfig,
        entry: &EntryPoint,
    ) -> Result<Self, Halt> {
        prespawned.wait_until_ready()?;
        let scratch = prespawned.folders.scratch.path();
        let setup =
            setup::prepare_backend(&mut prespawned.connection, config, entry.form, scratch)?;
        let opencl = config.opencl.as_ref();
        let opencl =
            opencl.map(|environment| OpenClReportReader::new(scratch, environment.files.clone()));
        Ok(Self {
            connection: prespawned.connection,
            arena: setup.arena,
            code: config.code.clone(),
            is_watched: false,
            watcher_error: None,
            opencl,
            time_limits: TimeLimits {
                call: config.call_limit + setup.extra_time,
                compile: config.compile_limit,
                first_use: setup.first_use_time,
            },
            restart: Restart::of(config, entry),
            has_been_called: false,
            _folders: prespawned.folders,
        })
    }

    /// Makes one call on the clock, and lets `inspect` read its arrays while the worker is stopped.
    ///
    /// The order of these steps is what makes the time trustworthy. The worker cannot run between
    /// the arrival of its inputs and the start of the clock, nor between the clock's stop and the
    /// end of the inspection. In a handover the inputs arrive later, and the keeper's clock counts.
    pub fn call_and_inspect<T>(
        &mut self,
        call: &Call,
        inspect: impl FnOnce(FinishedCall) -> T,
    ) -> WorkerResult<TimedCall<T>> {
        self.restart_if_spent()?;
        self.has_been_called = true;
        let PlacedCall { mut arrays, spans } = self.arrays().place(call)?;
        let spots_of_keeper = match &mut self.arena {
            Some(arena) => arena.begin_handover(call, &arrays)?,
            None => None,
        };
        let clocked = self.call_on_the_clock(call, spots_of_keeper.is_some());
        // A worker waits for ever for a keeper that has failed, so that failure comes first.
        let handover = match &mut self.arena {
            Some(arena) => arena.end_handover()?,
            None => None,
        };
        let ClockedCall { seconds, returned } = clocked?;
        self.locate_results(&mut arrays, &returned.arrays);

        let memory = self.arrays().array_memory();
        let spots = match spots_of_keeper {
            Some(spots) => spots,
            None => self.arrays().fetch_spots(call, &arrays)?,
        };
        let spots_at_stop = spot_check::read_spots(memory, &spots);

        self.connection.process.require_within_limits()?;
        self.arrays().download(spans)?;
        self.arrays()
            .fetch_returned_number(call, &arrays, &returned.arrays, handover)?;
        let inspection = inspect(FinishedCall {
            memory,
            arrays,
            unchecked_error: returned.unchecked_error,
        });

        self.connection.process.require_still_stopped()?;
        if spot_check::read_spots(memory, &spots) != spots_at_stop {
            return Err(ProcessFault::OutputChangedLate.into());
        }

        let time = self.time_of(call, seconds, returned.device_seconds, handover);
        Ok(TimedCall { time, inspection })
    }

    /// What is known of the time of `call`, which took these `seconds` by the runner's clock.
    fn time_of(
        &self,
        call: &Call,
        seconds: f64,
        claimed: Option<f64>,
        handover: Option<HandoverReport>,
    ) -> CallTime {
        let Some(arena) = &self.arena else {
            return CallTime {
                outside: seconds,
                claim: None,
            };
        };
        // Only a forged reply has no time.
        let claimed = claimed.unwrap_or(f64::NAN);
        match (&arena.clock, handover) {
            (Some(clock), Some(report)) => clock.time_of(call, report, claimed),
            _ => CallTime {
                outside: seconds,
                claim: Some(Claim {
                    seconds: claimed,
                    slack: SLACK_WITHOUT_KEEPER,
                }),
            },
        }
    }

    fn restart_if_spent(&mut self) -> WorkerResult<()> {
        let Some(restart) = &self.restart else {
            return Ok(());
        };
        if self.has_been_called {
            tracing::debug!("a whole program gets a new process for its next call");
            self.kill();
            *self = Self::start(&restart.config, &restart.entry).map_err(|halt| match halt {
                Halt::Found(finding) => finding,
                Halt::Abort(error) => Box::new(Finding::of_machine(error)),
            })?;
        }
        Ok(())
    }

    /// Resumes the stopped worker for the call that is in place, and stops it again.
    fn call_on_the_clock(
        &mut self,
        call: &Call,
        is_handed_over: bool,
    ) -> WorkerResult<ClockedCall> {
        let limit = self.time_limits.take_for_call(call.may_compile());
        let token = RandomState::new().hash_one(());
        self.connection.send(&Request::Call {
            token,
            is_handed_over,
        });

        let started = Instant::now();
        self.connection.process.require_still_stopped()?;
        self.connection.process.resume();
        let reply = self.connection.receive(limit, WorkerPhase::Calling)?;
        // A forged early reply gains nothing: the clock runs until every thread has stopped.
        let stopped = self.connection.stop(self.time_limits.call)?;

        match reply {
            Reply::Returned(returned) if returned.token != token => {
                Err(ProcessFault::ForgedReply.into())
            }
            Reply::Returned(returned) if returned.arrays.len() == call.result_count() => {
                let seconds = (stopped - started).as_secs_f64();
                Ok(ClockedCall { seconds, returned })
            }
            other => Err(failure::finding_of_reply(other, &self.code)),
        }
    }

    /// Fills in the last of `arrays` from what the worker says of its `results`. A result on the
    /// device has been copied to its place in the arena, so only its length is news.
    fn locate_results(&self, arrays: &mut [ArrayLocation], results: &[ArrayLocation]) {
        let first_result = arrays.len() - results.len();
        for (array, result) in arrays[first_result..].iter_mut().zip(results) {
            array.count = result.count;
            if self.arena.is_none() {
                array.address = result.address;
            }
        }
    }

    /// Puts a call in place, for the worker to repeat by itself. The times of such samples are the
    /// worker's own word, so they are never ranked.
    pub fn begin_sampling(&mut self, call: &Call) -> WorkerResult<()> {
        let mut mover = self.arrays();
        let placed = mover.place(call)?;

        // An array that a call both reads and writes must be restored before the next.
        let mut restored = Vec::new();
        for (slot, array) in call.slots.iter().zip(&placed.arrays) {
            if slot.is_output && slot.is_read {
                restored.push(mover.addresses_in_worker(slot, array));
            }
        }
        restored.retain(|addresses| !addresses.is_empty());
        self.require_done(&Request::BeginSampling { restored })
    }

    /// Has the worker repeat the call of `begin_sampling`, and returns the seconds of each repeat.
    pub fn sample(&mut self, count: usize) -> WorkerResult<Vec<f64>> {
        let request = Request::Sample { count };
        let limit = self.time_limits.call + BATCH_LIMIT;
        match self
            .connection
            .ask(&request, limit, WorkerPhase::Sampling)?
        {
            Reply::Sampled(samples) if samples.len() == count => {
                let positive = |seconds: f64| seconds.max(SHORTEST_SAMPLE_SECONDS);
                Ok(samples.into_iter().map(positive).collect())
            }
            other => Err(failure::finding_of_reply(other, &self.code)),
        }
    }

    /// Has the worker show its calls from now on to the profiler that runs it.
    pub fn begin_profiling(&mut self) -> WorkerResult<()> {
        self.require_done(&Request::Profile {})
    }

    /// Unsubscribes the watcher, if there is one, so that calls can be timed from now on.
    pub fn stop_watching(mut self) -> Result<Self, Halt> {
        if self.is_watched
            && let Err(fault) = self.connection.ask_between_calls(&Request::Unwatch {})
        {
            return Err(self.end_with(Finding::of(fault)).into());
        }
        if self.is_watched
            && let Some(restart) = &mut self.restart
        {
            restart.config = restart
                .config
                .clone()
                .with_instrumentation(Instrumentation::None);
        }
        self.is_watched = false;
        Ok(self)
    }

    /// Whether a watcher or a tracer reports on this worker's calls.
    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    /// Why the watcher that this worker was given does not work. It is returned only once.
    pub fn take_watcher_error(&mut self) -> Option<Error> {
        self.watcher_error.take()
    }

    /// What the emulator has reported since this was last asked.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        mem::take(&mut self.connection.reports.notices)
    }

    /// What the submission has printed since this was last asked, and how many bytes at the end of
    /// that were not kept.
    pub fn take_printed(&self) -> io::Result<(String, usize)> {
        let output = self.connection.process.take_new_output()?;
        let mut text = String::from_utf8_lossy(&output.bytes).into_owned();
        if let Some(script) = self.code.script() {
            text = script.parse_log(&text).text;
        }
        Ok((text, output.cut_bytes))
    }

    /// What the watcher has reported since this was last asked.
    pub fn take_api_calls(&mut self) -> Vec<ApiCall> {
        mem::take(&mut self.connection.reports.api_calls)
    }

    /// What OpenCL's shim and Oclgrind have reported since this was last asked, if the submission
    /// runs OpenCL.
    pub fn take_opencl_reports(&mut self) -> Option<OpenClReports> {
        self.opencl.as_mut().map(OpenClReportReader::take)
    }

    /// Whether the worker has crashed in a thread that ran nothing of the submission's library.
    pub fn has_crashed_outside_submission(&self) -> bool {
        self.connection.reports.crash.is_some_and(|report| {
            report.signal.is_some() && report.trace.iter().all(|&offset| offset == 0)
        })
    }

    /// What the tracer has reported since this was last asked.
    pub fn take_trace(&mut self) -> Vec<TracedSpan> {
        mem::take(&mut self.connection.reports.trace)
    }

    /// The libraries that compiled code has used. A script uses none: what its packages load is
    /// their own business.
    pub fn library_use(&self) -> LibraryUse {
        match self.code.built() {
            Some(library) => LibraryUse::read(self.connection.process.memory(), &library.path),
            None => LibraryUse::default(),
        }
    }

    /// The innermost line of the submission's own source in `trace`, which holds return addresses
    /// as offsets into its library.
    pub fn place_of(&self, trace: impl Iterator<Item = usize>) -> Option<Place> {
        let path = &self.code.built()?.path;
        match fs::read(path) {
            Ok(library) => Place::in_library(&library, trace),
            Err(error) => {
                tracing::debug!("a finding gets no line: {}: {error}", path.display());
                None
            }
        }
    }

    /// Ends the worker, and completes `finding` with what the worker printed and, if the finding
    /// has no line, with where the worker was.
    pub fn end_with(mut self, mut finding: Finding) -> Finding {
        if self.is_explained_by_lack_of_memory(finding.kind().verdict()) {
            let case = finding.case;
            finding = Finding::of(ProcessFault::MachineOutOfMemory);
            finding.case = case;
        }
        if finding.kind() == Kind::Timeout {
            self.connection.interrupt();
        }

        let mut log = self.connection.process.finish();
        let place = match self.code.script() {
            Some(script) => {
                let parsed = script.parse_log(&log);
                log = parsed.text;
                parsed.crash_place
            }
            None => self.place_of_crash(),
        };

        let verdict = finding.kind().verdict();
        if finding.file.is_none() && matches!(verdict, Verdict::RunFailed | Verdict::TooSlow) {
            finding = finding.at(place);
        }
        finding.log(&log)
    }

    /// Lets the worker end by itself, and waits for the tool that runs it to finish its report.
    pub fn dismiss(&mut self) {
        self.connection.dismiss();
    }

    /// The host memory that the worker holds now.
    pub(super) fn memory_bytes(&self) -> u64 {
        self.connection.process.memory_bytes()
    }

    /// Kills the worker, and does not wait for its end.
    pub(super) fn kill(&self) {
        self.connection.process.kill();
    }

    fn is_explained_by_lack_of_memory(&self, verdict: Verdict) -> bool {
        let process = &self.connection.process;
        match verdict {
            Verdict::RunFailed => process.machine_lacked_memory(),
            Verdict::TooSlow => process.machine_lacked_memory() || process.is_starved_of_memory(),
            _ => false,
        }
    }

    fn place_of_crash(&self) -> Option<Place> {
        let report = self.connection.reports.crash?;
        self.place_of(report.trace.into_iter().map(|offset| offset as usize))
    }

    fn require_done(&mut self, request: &Request) -> WorkerResult<()> {
        match self.connection.ask_between_calls(request)? {
            Reply::Done => Ok(()),
            other => Err(failure::finding_of_reply(other, &self.code)),
        }
    }

    fn arrays(&mut self) -> ArrayMover<'_> {
        ArrayMover {
            worker: &mut self.connection,
            arena: self.arena.as_mut(),
            code: &self.code,
            call_limit: self.time_limits.call,
        }
    }
}
