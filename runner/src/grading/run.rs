//! Builds and runs a program that belongs to no task.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::context::Context;
use crate::backend::{Backend, DeviceChoice};
use crate::build::toolchain::{BuildRequest, Cuda, Toolchain};
use crate::build::{Builder, Confinement, ProgramFiles, ProgramRequest, Watcher, WatcherKind};

use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::judge::{ProgramJudgement, judge_program};
use crate::lines::Place;
use crate::machine::lock::Lock;
use crate::outcome::{Device, Finding, Halt};
use crate::sandbox::Sandbox;
use crate::spec::Limits;
use crate::worker::{HeartbeatListener, WholeProgram};

/// What the user asks of `run`.
pub struct RunRequest<'a> {
    pub program: ProgramRequest<'a>,
    pub arguments: &'a [OsString],
    /// The program's standard input, output and error.
    pub streams: [BorrowedFd<'a>; 3],
}

/// What came of building and running a program.
pub struct ProgramOutcome {
    pub device: Device,
    /// The program's exit status as a shell gives it, unless it did not come to an end of its own.
    pub status: Option<i32>,
    /// Their files have paths from the current folder.
    pub findings: Vec<Finding>,
}

/// Builds the program of `request`, and runs it in the current folder.
pub fn run_program(
    context: &Context,
    request: &RunRequest,
    on_heartbeat: HeartbeatListener,
) -> Result<ProgramOutcome> {
    let here = env::current_dir().or_cannot("find the current folder")?;
    let files = ProgramFiles::collect(&request.program, &here)?;
    let run = ProgramRun {
        context,
        request,
        files: &files,
        here: &here,
    };

    let (status, mut findings) = match run.build_and_run(on_heartbeat) {
        Ok(judgement) => (judgement.status, judgement.findings),
        Err(halt) => (None, vec![halt.into_finding()?]),
    };
    for finding in &mut findings {
        files.rename_files(finding);
    }
    let backend = context.cuda_backend();
    Ok(ProgramOutcome {
        device: backend.map_or(Device::None, Backend::device),
        status,
        findings,
    })
}

struct ProgramRun<'r> {
    context: &'r Context<'r>,
    request: &'r RunRequest<'r>,
    files: &'r ProgramFiles,
    /// The folder that the user is in.
    here: &'r Path,
}

impl ProgramRun<'_> {
    fn build_and_run(&self, on_heartbeat: HeartbeatListener) -> Result<ProgramJudgement, Halt> {
        let preparer = &self.context.preparer;
        let sources = self.files.sources();
        let confinement = self.confinement()?;

        let share = Lock::share_machine(self.context.observer)?;
        let order = BuildRequest {
            flags: self.context.course.flags(&sources),
            keeps_lines: false,
            counts_spills: false,
            confinement: confinement.clone(),
            backend: self.context.cuda_backend(),
        };
        let Builder::Library(builder) = Cuda.builder(preparer.tools(), order)? else {
            unreachable!("CUDA is compiled");
        };
        let library = builder.build(&sources)?;
        let backend = self.context.cuda_backend()?;
        let watcher = self.watcher(backend, confinement);
        drop(share);

        if !backend.is_real_gpu() && preparer.backends().choice() == DeviceChoice::Auto {
            self.note("this runs on the emulator, so any times that it prints are not a GPU's");
        }
        let built = fs::read(&library.path).or_cannot_read(&library.path)?;
        let library_folder = builder.library_folder();
        let program = WholeProgram {
            library: &library.path,
            library_folder: library_folder.as_deref(),
            arguments: self.name_and_arguments(),
            folder: self.here,
            streams: self.request.streams,
            sandbox: self.with_users_files(builder.sandbox()),
            backend,
            watcher,
        };
        let record = program.run(on_heartbeat)?;
        if let Some(error) = &record.watcher_error {
            self.note_unwatched(error);
        }

        let place_of = |trace: &[usize]| Place::in_library(&built, trace.iter().copied());
        Ok(judge_program(&record, &library.imports, &place_of))
    }

    /// What the compiler may do. The user is told if the sandbox is incomplete.
    fn confinement(&self) -> Result<Confinement> {
        let support = self.context.preparer.sandbox_support()?;
        if support.has_separate_users() {
            return Err(Error::machine(
                "this machine's sandbox runs a program as another user, who cannot use your folder",
                "if you trust the program, add `--no-sandbox`",
            ));
        }
        if let Some(limitation) = support.limitation() {
            (self.context.observer)(Event::Unconfined(&limitation.message));
        }

        let limits = Limits::default();
        let sandbox = Sandbox::new(support, Vec::new(), limits.quota())
            .reading(self.context.course.allowed_paths())
            .reading(self.files.library_folders.clone());
        Ok(Confinement {
            sandbox,
            time_limit: limits.compile(),
        })
    }

    /// The program may write the current folder, and read its own and what its arguments name.
    fn with_users_files(&self, sandbox: Sandbox) -> Sandbox {
        let mut readable = vec![self.files.folder()];
        for argument in self.request.arguments {
            readable.extend(named_file(Path::new(argument)));
            if let Some((_option, value)) = argument.to_str().and_then(|it| it.split_once('=')) {
                readable.extend(named_file(Path::new(value)));
            }
        }

        sandbox
            .reading(readable)
            .writing(self.here.to_owned())
            .with_users_variables()
    }

    /// The program is called what it would be if it had been built beside its first source. Some
    /// find their data from there.
    fn name_and_arguments(&self) -> Vec<OsString> {
        let source = &self.request.program.sources[0];
        let name = PathBuf::from(".").join(source.with_extension(""));
        let mut all = vec![name.into_os_string()];
        all.extend_from_slice(self.request.arguments);
        all
    }

    /// A program on a GPU is better run unwatched than not at all.
    fn watcher(&self, backend: &Backend, confinement: Confinement) -> Option<Watcher> {
        if !backend.is_real_gpu() {
            return None;
        }
        let tools = self.context.preparer.tools();
        Watcher::prepare(WatcherKind::Launches, &Cuda, tools, confinement)
            .inspect_err(|error| self.note_unwatched(error))
            .ok()
    }

    fn note_unwatched(&self, error: &Error) {
        let reason = &error.message;
        self.note(&format!(
            "CUDA calls that fail go unreported, since {reason}"
        ));
    }

    fn note(&self, note: &str) {
        (self.context.observer)(Event::Note(note));
    }
}

/// The file or the folder that an argument names, if it is the path of one.
fn named_file(argument: &Path) -> Option<PathBuf> {
    let path = argument.canonicalize().ok()?;
    (path.is_file() || path.is_dir()).then_some(path)
}
