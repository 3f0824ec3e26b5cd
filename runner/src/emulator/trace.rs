//! Which line of host code made a CUDA call.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use crate::lines::{DEPTH, Place};

/// The submission's library: its address, and its file's bytes.
static LIBRARY: OnceLock<(usize, Vec<u8>)> = OnceLock::new();

/// Return addresses, innermost first.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Trace(pub [usize; DEPTH]);

/// `inside` is any address in the submission's library.
pub fn find_library(inside: *const c_void) {
    // SAFETY: `dladdr` fills `found`, with a C string that lives as long as the library.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        if LIBRARY.get().is_none() && libc::dladdr(inside, &raw mut found) != 0 {
            let path = OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes());
            LIBRARY.get_or_init(|| {
                (
                    found.dli_fbase as usize,
                    std::fs::read(path).unwrap_or_default(),
                )
            });
        }
    }
}

impl Trace {
    #[inline(always)]
    pub fn here() -> Self {
        let mut trace = Self::default();
        // SAFETY: it writes at most `DEPTH` addresses.
        unsafe { libc::backtrace(trace.0.as_mut_ptr().cast(), DEPTH as i32) };
        trace
    }

    /// The innermost line in the submission's own files.
    pub fn place(&self) -> Option<Place> {
        let (base, bytes) = LIBRARY.get()?;
        Place::in_library(
            bytes,
            self.0
                .iter()
                .filter_map(|address| address.checked_sub(*base)),
        )
    }

    /// Such as " at solution.cu:12", or nothing.
    pub fn at(&self) -> String {
        self.place()
            .map(|place| format!(" at {place}"))
            .unwrap_or_default()
    }
}
