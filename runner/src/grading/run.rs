//! Builds and runs a program that belongs to no task.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::context::Context;
use crate::backend::{Backend, DeviceChoice};
use crate::build::toolchain::{BuildRequest, Cuda, Toolchain};
use crate::build::{
    Builder, Confinement, ProgramFiles, ProgramRequest, PythonProgram, ScriptBuilder, Watcher,
    WatcherKind,
};
use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::judge::{ProgramJudgement, judge_program};
use crate::lines::Place;
use crate::machine::lock::Lock;
use crate::outcome::{Device, Finding, Halt};
use crate::sandbox::Sandbox;
use crate::spec::Limits;
use crate::worker::{HeartbeatListener, ProgramKind, WholeProgram};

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
    let run = ProgramRun {
        context,
        request,
        here: &here,
    };
    let ProgramJudgement { status, findings } = match request.program.python_file()? {
        Some(written) => {
            let program = PythonProgram::collect(written, &here)?;
            let mut judgement = judgement_of(run.run_python(&program, on_heartbeat))?;
            for finding in &mut judgement.findings {
                program.rename_files(finding);
            }
            judgement
        }
        None => {
            let files = ProgramFiles::collect(&request.program, &here)?;
            let mut judgement = judgement_of(run.build_and_run(&files, on_heartbeat))?;
            for finding in &mut judgement.findings {
                files.rename_files(finding);
            }
            judgement
        }
    };
    let backend = context.cuda_backend();
    Ok(ProgramOutcome {
        device: backend.map_or(Device::None, Backend::device),
        status,
        findings,
    })
}

/// A program that could not be started has the one finding that says why.
fn judgement_of(ran: Result<ProgramJudgement, Halt>) -> Result<ProgramJudgement> {
    ran.or_else(|halt| {
        Ok(ProgramJudgement {
            status: None,
            findings: vec![halt.into_finding()?],
        })
    })
}

struct ProgramRun<'r> {
    context: &'r Context<'r>,
    request: &'r RunRequest<'r>,
    /// The folder that the user is in.
    here: &'r Path,
}

impl ProgramRun<'_> {
    /// Python's packages raise an exception for each call that fails, so it needs no watcher.
    fn run_python(
        &self,
        program: &PythonProgram,
        on_heartbeat: HeartbeatListener,
    ) -> Result<ProgramJudgement, Halt> {
        let backend = self.context.cuda_backend()?;
        let builder = ScriptBuilder::new(self.context.preparer.tools(), self.confinement(&[])?);
        let share = Lock::share_machine(self.context.observer)?;
        let launcher = builder.launcher_for_program(program, backend)?;
        drop(share);

        self.note_if_emulated(backend);
        let name = self.request.program.sources[0].clone();
        let whole = WholeProgram {
            file: &program.path,
            kind: ProgramKind::Script(&launcher),
            arguments: self.with_arguments(name),
            folder: self.here,
            streams: self.request.streams,
            sandbox: self.with_users_files(launcher.sandbox(), program.folder()),
            backend,
            watcher: None,
        };
        Ok(judge_program(&whole.run(on_heartbeat)?, &[], &|_| None))
    }

    fn build_and_run(
        &self,
        files: &ProgramFiles,
        on_heartbeat: HeartbeatListener,
    ) -> Result<ProgramJudgement, Halt> {
        let preparer = &self.context.preparer;
        let sources = files.sources();
        let confinement = self.confinement(&files.library_folders)?;

        let share = Lock::share_machine(self.context.observer)?;
        let order = BuildRequest {
            flags: self.context.course.flags(&sources),
            keeps_lines: false,
            counts_spills: false,
            is_beside_gpu: false,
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

        self.note_if_emulated(backend);
        let built = fs::read(&library.path).or_cannot_read(&library.path)?;
        let library_folder = builder.library_folder();
        let program = WholeProgram {
            file: &library.path,
            kind: ProgramKind::Library {
                library_folder: library_folder.as_deref(),
            },
            arguments: self.with_arguments(self.name_when_built()),
            folder: self.here,
            streams: self.request.streams,
            sandbox: self.with_users_files(builder.sandbox(), files.folder()),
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
    fn confinement(&self, library_folders: &[PathBuf]) -> Result<Confinement> {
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
            .reading(library_folders.to_vec());
        Ok(Confinement {
            sandbox,
            time_limit: limits.compile(),
        })
    }

    /// The program may write the current folder, and read its own and what its arguments name.
    fn with_users_files(&self, sandbox: Sandbox, own_folder: PathBuf) -> Sandbox {
        let mut readable = vec![own_folder];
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
    fn name_when_built(&self) -> PathBuf {
        let source = &self.request.program.sources[0];
        PathBuf::from(".").join(source.with_extension(""))
    }

    fn with_arguments(&self, name: PathBuf) -> Vec<OsString> {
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

    fn note_if_emulated(&self, backend: &Backend) {
        let choice = self.context.preparer.backends().choice();
        if !backend.is_real_gpu() && choice == DeviceChoice::Auto {
            self.note("this runs on the emulator, so any times that it prints are not a GPU's");
        }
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
