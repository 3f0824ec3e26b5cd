//! A worker's side of the watcher or the tracer: the library that subscribes to CUPTI, and tells
//! the runner what each call does on the GPU.

use std::ffi::{CString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::os::fd::RawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libloading::os::unix::Library;

use super::c_text::copy_c_text;
use crate::build::Watcher;

/// `runner_watch`, which returns why it cannot subscribe, or null.
type WatchFunction = unsafe extern "C" fn(
    cupti_path: *const c_char,
    submission_path: *const c_char,
    socket: c_int,
) -> *const c_char;
/// `runner_watch_call`.
type MarkCallFunction = unsafe extern "C" fn(has_begun: c_int);
/// `runner_unwatch`.
type UnwatchFunction = unsafe extern "C" fn();

/// `glue/watcher.cpp` or `glue/tracer.cpp`, loaded and subscribed to CUPTI.
pub struct Subscription {
    mark_call: MarkCallFunction,
    /// The tracer has no such function, since its worker is never timed.
    unwatch: Option<UnwatchFunction>,
}

impl Subscription {
    /// Loads the watcher, which writes its reports to `socket` itself. `submission` is the library
    /// that will be loaded next. An error is the reason for the runner.
    pub fn start(watcher: &Watcher, submission: &Path, socket: RawFd) -> Result<Self, String> {
        let cupti = c_path(&watcher.cupti)?;
        let submission = c_path(submission)?;
        let describe = |error: libloading::Error| error.to_string();

        // SAFETY: the functions have these types in the glue, and stay valid since the library is
        // never unloaded. Both paths outlive the call that reads them.
        unsafe {
            let library = ManuallyDrop::new(Library::new(&watcher.library).map_err(describe)?);
            let watch: WatchFunction = *library.get("runner_watch").map_err(describe)?;
            if let Some(refusal) = copy_c_text(watch(cupti.as_ptr(), submission.as_ptr(), socket)) {
                return Err(refusal);
            }

            let mark_call = *library.get("runner_watch_call").map_err(describe)?;
            let unwatch = library.get("runner_unwatch").ok().map(|symbol| *symbol);
            Ok(Self { mark_call, unwatch })
        }
    }

    /// Runs `call`. Only what happens during it is reported as the submission's work.
    pub fn observe<T>(&self, call: impl FnOnce() -> T) -> T {
        // SAFETY: the function takes a plain number.
        unsafe { (self.mark_call)(1) };
        let result = call();
        // SAFETY: the function takes a plain number.
        unsafe { (self.mark_call)(0) };
        result
    }

    /// Unsubscribes from CUPTI, so that later calls run at full speed.
    pub fn end(self) {
        if let Some(unwatch) = self.unwatch {
            // SAFETY: the function takes no arguments.
            unsafe { unwatch() }
        }
    }
}

fn c_path(path: &Path) -> Result<CString, String> {
    CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())
}
