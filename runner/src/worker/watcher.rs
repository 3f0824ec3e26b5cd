//! Inside a worker: the library that tells the runner what each call does on the GPU.

use std::ffi::{CString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use libloading::os::unix;

use super::library::owned;
use crate::build::Watcher;

type Start = unsafe extern "C" fn(*const c_char, *const c_char, c_int) -> *const c_char;

/// glue/watcher.cpp or glue/tracer.cpp, subscribed to CUPTI.
pub struct Subscription {
    mark_call: unsafe extern "C" fn(c_int),
    /// The tracer has none.
    unsubscribe: Option<unsafe extern "C" fn()>,
}

fn c_string(path: &Path) -> Result<CString, String> {
    CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())
}

impl Subscription {
    /// `submission` is the library that will be loaded. The watcher writes to `socket` itself.
    pub fn start(watcher: &Watcher, submission: &Path, socket: c_int) -> Result<Self, String> {
        let Watcher { library, cupti } = watcher;
        let cupti = c_string(cupti)?;
        let submission = c_string(submission)?;
        let reason = |error: libloading::Error| error.to_string();
        // SAFETY: the types are those in the glue, which is never unloaded.
        unsafe {
            let library = ManuallyDrop::new(unix::Library::new(library).map_err(reason)?);
            let start: Start = *library.get("runner_watch").map_err(reason)?;
            if let Some(refusal) = owned(start(cupti.as_ptr(), submission.as_ptr(), socket)) {
                return Err(refusal);
            }
            Ok(Self {
                mark_call: *library.get("runner_watch_call").map_err(reason)?,
                unsubscribe: library
                    .get("runner_unwatch")
                    .ok()
                    .map(|unsubscribe| *unsubscribe),
            })
        }
    }

    /// Only what happens during `call` is the submission's work.
    pub fn around<T>(&self, call: impl FnOnce() -> T) -> T {
        // SAFETY: it takes a plain number.
        unsafe { (self.mark_call)(1) };
        let result = call();
        // SAFETY: it takes a plain number.
        unsafe { (self.mark_call)(0) };
        result
    }

    pub fn end(self) {
        if let Some(unsubscribe) = self.unsubscribe {
            // SAFETY: it takes no arguments.
            unsafe { unsubscribe() }
        }
    }
}
