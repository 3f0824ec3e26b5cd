//! Finds the line of host code that made a CUDA call.

use std::collections::BTreeSet;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::lines::{Place, TRACE_DEPTH};

/// The submission's built library, as this process has loaded it.
struct LoadedImage {
    base_address: usize,
    /// The contents of its file, which has the table of lines.
    bytes: Vec<u8>,
}

static SUBMISSION: OnceLock<LoadedImage> = OnceLock::new();

/// Gives the line of the submission's Python that the calling thread is in.
static SCRIPT_LINE_FINDER: OnceLock<fn() -> Option<Place>> = OnceLock::new();

/// Has each trace include the line of Python that `finder` gives. The first call counts.
pub fn find_script_lines_with(finder: fn() -> Option<Place>) {
    SCRIPT_LINE_FINDER.get_or_init(|| finder);
}

/// A copy of `name` that lasts as long as the process. Each name is kept once.
pub fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = names.get(name) {
        return known;
    }
    let kept = name.to_owned().leak();
    names.insert(kept);
    kept
}

fn current_script_line() -> Option<(&'static str, u32)> {
    let place = SCRIPT_LINE_FINDER.get()?()?;
    Some((interned(&place.file), place.line))
}

/// Notes which library is the submission's, from any address inside it. The first call counts.
pub fn remember_library(inside: usize) {
    if SUBMISSION.get().is_some() {
        return;
    }
    // SAFETY: the struct holds only pointers, which may be null.
    let mut library: libc::Dl_info = unsafe { std::mem::zeroed() };
    // SAFETY: `dladdr` does not follow `inside`, and writes only `library`.
    if unsafe { libc::dladdr(inside as *const c_void, &raw mut library) } == 0 {
        return;
    }
    // SAFETY: `dladdr` gave a C string that lives as long as the library.
    let path = unsafe { CStr::from_ptr(library.dli_fname) };
    SUBMISSION.get_or_init(|| LoadedImage {
        base_address: library.dli_fbase as usize,
        // If the file cannot be read, faults only lack their lines. A worker has no log to say so.
        bytes: std::fs::read(OsStr::from_bytes(path.to_bytes())).unwrap_or_default(),
    });
}

/// A stack trace of host code. It is cheap to take, and slow to turn into a line.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct HostTrace {
    /// The return addresses, innermost first, and then zeros.
    returns: [usize; TRACE_DEPTH],
    /// The file and the line of Python that led to the call.
    script_line: Option<(&'static str, u32)>,
}

impl HostTrace {
    /// The trace of the calling function. It is inlined so that it takes up no frame itself.
    #[inline(always)]
    pub fn capture() -> Self {
        let mut returns = [0; TRACE_DEPTH];
        // SAFETY: it writes at most `TRACE_DEPTH` addresses.
        unsafe { libc::backtrace(returns.as_mut_ptr().cast(), TRACE_DEPTH as i32) };
        Self {
            returns,
            script_line: current_script_line(),
        }
    }

    /// The trace of the instruction that raised a signal. The handler itself must call this.
    #[inline(always)]
    pub fn capture_in_signal_handler() -> Self {
        let mut trace = Self::capture();
        // After the handler and the kernel's trampoline comes the very instruction. It is made to
        // look like a return address, which points just past its call.
        trace.returns[2] += 1;
        trace
    }

    /// The innermost line in the submission's own files.
    pub fn place(&self) -> Option<Place> {
        let in_script = self.script_line.map(|(file, line)| Place::new(file, line));
        self.place_in_library().or(in_script)
    }

    fn place_in_library(&self) -> Option<Place> {
        let library = SUBMISSION.get()?;
        let offsets = self
            .returns
            .iter()
            .filter_map(|address| address.checked_sub(library.base_address));
        Place::in_library(&library.bytes, offsets)
    }
}
