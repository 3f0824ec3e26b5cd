//! The worker's own side: the only process in which a submission runs.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::ptr;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rustix::process::{Resource, Rlimit, setrlimit};

use super::protocol::{Reply, Request, Returned, encode};
use crate::gpu;

/// Mirrors `RunnerReply` in glue/vectors.cpp.
#[repr(C)]
#[derive(Default)]
struct RawReply {
    data: usize,
    count: usize,
    exception: *const c_char,
    device_error: c_int,
    device_error_text: *const c_char,
    unchecked_error_text: *const c_char,
}

struct Glue {
    prepare: unsafe extern "C" fn(*const usize, *mut usize) -> *const c_char,
    call: unsafe extern "C" fn(*mut RawReply),
}

/// # Safety
/// `text` is null or a C string.
unsafe fn owned(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

impl Glue {
    fn load(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: this runs the submission's constructors, which is what this process is for. The
        // types are those in the glue, and the library is never unloaded.
        unsafe {
            let library = std::mem::ManuallyDrop::new(Library::open(Some(path), RTLD_NOW | RTLD_LOCAL)?);
            Ok(Self { prepare: *library.get("runner_prepare")?, call: *library.get("runner_call")? })
        }
    }

    fn prepare(&self, counts: &[usize]) -> Reply {
        let mut addresses = vec![0; counts.len()];
        // SAFETY: the runner sends a count for each parameter of the signature that the glue was built from.
        let exception = unsafe { owned((self.prepare)(counts.as_ptr(), addresses.as_mut_ptr())) };
        exception.map_or(Reply::Prepared { addresses }, Reply::Threw)
    }

    fn call(&self) -> Reply {
        let mut raw = RawReply::default();
        // SAFETY: the glue fills the reply with nulls and C strings that outlive the call.
        let [exception, device_error, unchecked_error] = unsafe {
            (self.call)(&raw mut raw);
            [raw.exception, raw.device_error_text, raw.unchecked_error_text].map(|text| owned(text))
        };
        match (raw.device_error, exception) {
            (0, None) => Reply::Returned(Returned { address: raw.data, count: raw.count, unchecked_error }),
            (0, Some(exception)) => Reply::Threw(exception),
            (code, _) => Reply::DeviceFailed { code, text: device_error.unwrap_or_default() },
        }
    }
}

/// Makes this process behave as a plain C++ program would, and the first to go if memory runs out.
fn settle() -> io::Result<()> {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    // SAFETY: no other thread exists yet. Rust's handlers would report a stack overflow as an
    // abort, and a full buffer would lose what was printed just before a crash.
    unsafe {
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
        libc::signal(libc::SIGBUS, libc::SIG_DFL);
        libc::setvbuf(stdout, ptr::null_mut(), libc::_IOLBF, 0);
    }
    Ok(())
}

/// Answers the runner on the socket that it passed as standard input.
pub fn serve() -> io::Result<()> {
    static PROBE: u8 = 0;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    settle()?;
    (&socket).write_all(&encode(&Reply::Started { probe: &raw const PROBE as usize })?)?;
    let mut glue = None;
    for line in BufReader::new(&socket).lines() {
        let reply = match (serde_json::from_str(&line?)?, &glue) {
            (Request::ClaimGpu { needed_bytes }, _) => {
                gpu::driver::claim(needed_bytes).map_or_else(Reply::Unable, |context| {
                    std::mem::forget(context);
                    Reply::Done
                })
            }
            (Request::Load { library }, _) => match Glue::load(&library) {
                Ok(loaded) => {
                    glue = Some(loaded);
                    Reply::Done
                }
                Err(error) => Reply::Unable(error.source().unwrap_or(&error).to_string()),
            },
            (Request::Prepare { counts }, Some(glue)) => glue.prepare(&counts),
            (Request::Call, Some(glue)) => glue.call(),
            (_, None) => Reply::Unable("no library is loaded".into()),
        };
        (&socket).write_all(&encode(&reply)?)?;
    }
    Ok(())
}
