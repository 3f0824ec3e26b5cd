//! Turns a worker into a whole program, through `glue/program.cpp`.

use std::convert::Infallible;
use std::error::Error;
use std::ffi::{CString, OsString, c_char, c_int};
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::OnceLock;
use std::{io, process, ptr};

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use super::crash_report;
use super::watcher::Subscription;
use crate::emulator;
use crate::worker::protocol::{self, Reply};

/// `runner_run_main`.
type RunMainFunction = unsafe extern "C" fn(
    count: c_int,
    arguments: *mut *mut c_char,
    listener: extern "C" fn(has_unread_error: bool),
) -> !;

/// What [`on_exit`] needs to know.
struct RunningProgram {
    socket: &'static UnixStream,
    is_on_gpu: bool,
    /// A process that the program forks reports nothing.
    pid: u32,
}

static RUNNING: OnceLock<RunningProgram> = OnceLock::new();

/// A worker that is ready to become a program.
pub struct MainCall {
    pub socket: &'static UnixStream,
    pub watcher: Option<Subscription>,
    pub is_on_gpu: bool,
}

impl MainCall {
    /// Runs the program in the library at `path`, which then ends this process. It returns only if
    /// the program cannot be started.
    pub fn run(
        self,
        path: &Path,
        arguments: Vec<OsString>,
        streams: [RawFd; 3],
    ) -> Result<Infallible, Box<dyn Error>> {
        let count = arguments.len() as c_int;
        let mut pointers = Vec::new();
        for argument in arguments {
            pointers.push(CString::new(argument.into_vec())?.into_raw());
        }
        pointers.push(ptr::null_mut());

        take_over_streams(streams)?;
        crash_report::name_library(path);
        if self.is_on_gpu {
            crash_report::recognise_device_addresses();
        }
        RUNNING.get_or_init(|| RunningProgram {
            socket: self.socket,
            is_on_gpu: self.is_on_gpu,
            pid: process::id(),
        });

        // SAFETY: running the program's code is what this process is for. The function has this
        // type in the glue, and stays valid since the library is never unloaded.
        let run_main: RunMainFunction = unsafe {
            let library = ManuallyDrop::new(Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL)?);
            *library.get("runner_run_main")?
        };
        // A program with no kernels of its own has not shown the emulator where it is.
        if !self.is_on_gpu {
            emulator::remember_library(run_main as usize);
        }

        // SAFETY: there are `count` C strings and then a null pointer, and none is ever freed.
        let mut call = || unsafe { run_main(count, pointers.as_mut_ptr(), on_exit) };
        match &self.watcher {
            Some(watcher) => watcher.observe(call),
            None => call(),
        }
    }
}

/// Makes `streams` the standard ones, which behave as they do for a program that a shell starts.
fn take_over_streams(streams: [RawFd; 3]) -> io::Result<()> {
    // SAFETY: the runner has had this process inherit these files for this one use.
    let [input, output, error] = streams.map(|file| unsafe { OwnedFd::from_raw_fd(file) });
    rustix::stdio::dup2_stdin(input)?;
    rustix::stdio::dup2_stdout(output)?;
    rustix::stdio::dup2_stderr(error)?;
    // Rust ignores this signal, which is what ends a program whose reader has gone.
    // SAFETY: it takes plain numbers.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    Ok(())
}

extern "C" fn on_exit(has_unread_error: bool) {
    let Some(running) = RUNNING.get().filter(|it| it.pid == process::id()) else {
        return;
    };
    if !running.is_on_gpu {
        emulator::finish_program();
    }
    if has_unread_error && let Ok(line) = protocol::encode(&Reply::LeftErrorUnread) {
        // If this fails the runner has gone, and there is nobody to tell.
        let _ = { running.socket }.write_all(&line);
    }
}
