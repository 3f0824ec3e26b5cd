//! The runner's side of a worker that becomes a whole program, with the user's own streams.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::{env, io};

use super::connection::Connection;
use super::protocol::{ApiCall, CrashReport, Reply, Request, WORKER_COMMAND};
use super::startup::{self, WatchState};
use super::{failure, load_failure};
use crate::backend::Backend;
use crate::build::{PythonLauncher, Watcher};
use crate::emulator::{EmulatorSettings, LaunchProgress, Notice};
use crate::error::{Error, IoContext};
use crate::machine::folders;
use crate::machine::process::{self, Job};
use crate::outcome::faults::process::{ProcessFault, WorkerPhase};
use crate::outcome::{Finding, Halt};
use crate::sandbox::Sandbox;

/// With this variable, the watcher passes over the calls that succeed at next to no cost.
const ONLY_FAILURES: &str = "RUNNER_WATCH_ONLY_FAILURES";

/// The most notices that are kept. One mistake in a long loop can draw them without end.
const MAX_NOTICES: usize = 1024;

/// Is told again and again that the emulator is at work, and in which launch if it is in one.
pub type HeartbeatListener<'a> = &'a mut dyn FnMut(Option<&LaunchProgress>);

/// What kind of file a program is.
#[derive(Clone, Copy)]
pub enum ProgramKind<'a> {
    /// A built library, with the folder of those that it links.
    Library { library_folder: Option<&'a Path> },
    /// A Python file, with what starts its interpreter.
    Script(&'a PythonLauncher),
}

/// A program that is ready to run, and how to run it.
pub struct WholeProgram<'a> {
    pub file: &'a Path,
    pub kind: ProgramKind<'a>,
    /// Its name, and then its arguments.
    pub arguments: Vec<OsString>,
    /// The folder that it runs in.
    pub folder: &'a Path,
    /// Its standard input, output and error.
    pub streams: [BorrowedFd<'a>; 3],
    pub sandbox: Sandbox,
    pub backend: &'a Backend,
    /// What reports the CUDA calls that fail on a GPU.
    pub watcher: Option<Watcher>,
}

/// How a program's process ended.
#[derive(Debug, PartialEq)]
pub enum Ending {
    Exited(i32),
    Signalled {
        signal: i32,
        /// What the signal means, if it is a crash and not a request to end.
        crash: Option<ProcessFault>,
        /// The return addresses at the crash, as offsets into the library.
        trace: Vec<usize>,
    },
}

/// What a program's run showed, beside its own output.
pub struct ProgramRecord {
    pub ending: Ending,
    pub notices: Vec<Notice>,
    pub api_calls: Vec<ApiCall>,
    /// Whether `cudaGetLastError` would have given an error as it exited.
    pub has_unread_error: bool,
    /// Why the watcher did not start, if it did not.
    pub watcher_error: Option<Error>,
}

impl WholeProgram<'_> {
    /// Runs the program to its end, with no limit on its time.
    pub fn run(self, on_heartbeat: HeartbeatListener) -> Result<ProgramRecord, Halt> {
        let scratch = folders::scratch_in(&env::temp_dir())?;
        let streams = inheritable(self.streams).or_cannot("pass on the standard streams")?;
        let descriptors = streams.each_ref().map(AsRawFd::as_raw_fd);
        let mut worker = Connection::open(self.job(descriptors, scratch.path()))?;
        drop(streams);

        let watcher_error = self.prepare(&mut worker).map_err(Finding::of)?;
        let forwarding = worker.process.forward_signals();
        worker.send(&Request::RunMain {
            path: self.file.to_owned(),
            arguments: self.arguments.clone(),
            streams: descriptors,
            is_on_gpu: self.backend.is_real_gpu(),
        });

        let mut notices = Vec::new();
        let mut api_calls = Vec::new();
        let mut crash = None;
        let mut has_unread_error = false;
        while let Some(report) = worker.next_report() {
            match report {
                Reply::Noticed(notice) => match *notice {
                    Notice::Busy => on_heartbeat(None),
                    Notice::Progress(launch) => on_heartbeat(Some(&launch)),
                    last @ Notice::Fault(_) => notices.push(last),
                    other if notices.len() < MAX_NOTICES => notices.push(other),
                    _ => {}
                },
                Reply::ApiCall(call) => api_calls.push(*call),
                Reply::CrashReport(report) => crash = Some(report),
                Reply::LeftErrorUnread => has_unread_error = true,
                Reply::Unable(reason) => return Err(self.explain_load_failure(reason)),
                other => tracing::debug!("a program's worker sent {other:?} out of turn"),
            }
        }

        drop(forwarding);
        let status = worker.process.exit_status();
        let status = status.or_cannot("wait for the program")?;
        if status.signal() == Some(libc::SIGKILL) && worker.process.machine_lacked_memory() {
            return Err(Error::machine(
                "this machine ran out of memory for the program",
                "try smaller arrays: the emulator needs about five times their size",
            )
            .into());
        }
        Ok(ProgramRecord {
            ending: Ending::of(status, crash),
            notices,
            api_calls,
            has_unread_error,
            watcher_error,
        })
    }

    fn job(&self, streams: [RawFd; 3], scratch: &Path) -> Job {
        let mut command = match self.kind {
            ProgramKind::Library { library_folder } => {
                process::own_command(WORKER_COMMAND, library_folder)
            }
            ProgramKind::Script(launcher) => launcher.worker_command(scratch),
        };
        command.current_dir(self.folder);

        let mut readable = vec![self.file.to_owned()];
        if let Some(Watcher { library, cupti }) = &self.watcher {
            command.env(ONLY_FAILURES, "1");
            readable.extend([library.clone(), cupti.clone()]);
        }
        let mut sandbox = self.sandbox.clone().reading(readable).inheriting(streams);

        // The quotas keep one submission from another. This is the user's own program, and what
        // their folder holds already is none of its doing.
        sandbox.quota.file_bytes = u64::MAX;
        let mut job = sandbox.confine(&command, scratch);
        job.limits = None;
        job
    }

    /// Starts the emulator or the watcher. Returns the error if CUPTI refuses the watcher.
    fn prepare(&self, worker: &mut Connection) -> Result<Option<Error>, ProcessFault> {
        if let Some(settings) = self.backend.emulator_settings() {
            let settings = EmulatorSettings::for_whole_program(settings.card);
            worker.ask_for_gpu_work(&Request::Emulate(settings))?;
        }
        let Some(watcher) = &self.watcher else {
            return Ok(None);
        };
        match startup::start_watcher(worker, watcher, self.file)? {
            WatchState::Watched => Ok(None),
            WatchState::Refused(error) => Ok(Some(error)),
        }
    }

    fn explain_load_failure(&self, reason: String) -> Halt {
        let ProgramKind::Library { library_folder } = self.kind else {
            return Finding::of(ProcessFault::GARBLED).into();
        };
        match load_failure::explain(reason, self.file, library_folder, &self.sandbox) {
            Ok(fault) => Finding::of(fault).into(),
            Err(error) => error.into(),
        }
    }
}

impl Ending {
    fn of(status: ExitStatus, report: Option<CrashReport>) -> Self {
        // The crash handler may hang and be ended by an alarm, so its report comes first.
        let caught = report.and_then(|report| report.signal);
        let Some(signal) = caught.or(status.signal()) else {
            return Self::Exited(status.code().unwrap_or(0));
        };

        let is_asked_for = [libc::SIGINT, libc::SIGTERM, libc::SIGPIPE].contains(&signal);
        let crash = if is_asked_for {
            None
        } else {
            let phase = WorkerPhase::RunningMain;
            Some(failure::fault_of_exit(status, report.as_ref(), phase))
        };
        let offsets = report.iter().flat_map(|report| report.trace);
        Self::Signalled {
            signal,
            crash,
            trace: offsets.map(|offset| offset as usize).collect(),
        }
    }
}

/// Copies of `files` that stay open across an `exec`, as Rust's own do not.
fn inheritable([input, output, error]: [BorrowedFd; 3]) -> io::Result<[OwnedFd; 3]> {
    use rustix::io::dup;
    Ok([dup(input)?, dup(output)?, dup(error)?])
}
