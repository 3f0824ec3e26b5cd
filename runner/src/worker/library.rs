//! A built submission, loaded into the worker, through the C interface of glue/call.cpp.

use std::ffi::{CStr, c_char, c_int};
use std::path::Path;
use std::ptr;

use libloading::os::unix::{self, RTLD_LAZY, RTLD_LOCAL};

use super::last_words;
use super::protocol::{ArrayLocation, Parameter, Reply, Returned};
use super::watcher::Subscription;
use crate::lines::DEPTH;
use crate::spec::Geometry;

/// Mirrors `RunnerReply`.
#[repr(C)]
#[derive(Default)]
pub struct RawReply {
    data: usize,
    count: usize,
    exception: *const c_char,
    device_error: c_int,
    device_error_text: *const c_char,
    unchecked_error_text: *const c_char,
    refusal: *const c_char,
    thrown_at: [usize; DEPTH],
}

pub struct Library {
    /// The latest that were prepared.
    arguments: (usize, Option<Geometry>, Vec<usize>),
    pub watcher: Option<Subscription>,
    prepare:
        unsafe extern "C" fn(usize, *const Geometry, *const usize, *mut usize) -> *const c_char,
    warm: unsafe extern "C" fn(),
    call: unsafe extern "C" fn(*mut RawReply),
}

/// # Safety
/// `text` is null or a C string.
pub(super) unsafe fn owned(text: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| {
        unsafe { CStr::from_ptr(text) }
            .to_string_lossy()
            .into_owned()
    })
}

impl Library {
    pub fn load(path: &Path, watcher: Option<Subscription>) -> Result<Self, libloading::Error> {
        // SAFETY: this runs the submission's constructors, which is what this process is for. The
        // types are those in the glue, and the library is never unloaded.
        unsafe {
            let library = std::mem::ManuallyDrop::new(unix::Library::open(
                Some(path),
                RTLD_LAZY | RTLD_LOCAL,
            )?);
            Ok(Self {
                arguments: Default::default(),
                watcher,
                prepare: *library.get("runner_prepare")?,
                warm: *library.get("runner_warm")?,
                call: *library.get("runner_call")?,
            })
        }
    }

    pub fn prepare(
        &mut self,
        variant: usize,
        geometry: Option<Geometry>,
        arguments: &[Parameter],
    ) -> Reply {
        self.arguments = (
            variant,
            geometry,
            arguments.iter().map(Parameter::count).collect(),
        );
        self.prepare_again()
    }

    /// Frees the last result. The arguments keep their values.
    pub fn prepare_again(&self) -> Reply {
        let (variant, ref geometry, ref counts) = self.arguments;
        let (geometry, mut addresses) = (
            geometry.as_ref().map_or(ptr::null(), ptr::from_ref),
            vec![0; counts.len()],
        );
        // SAFETY: the runner sends a variant and parameters of the signature that the glue was built from.
        let exception = unsafe {
            owned((self.prepare)(
                variant,
                geometry,
                counts.as_ptr(),
                addresses.as_mut_ptr(),
            ))
        };
        exception.map_or(Reply::Prepared { addresses }, Reply::Threw)
    }

    pub fn warm(&self) {
        // SAFETY: it takes no arguments.
        unsafe { (self.warm)() }
    }

    pub fn call(&self) -> RawReply {
        let mut raw = RawReply::default();
        // SAFETY: `raw` outlives the call.
        let mut call = || unsafe { (self.call)(&raw mut raw) };
        match &self.watcher {
            Some(watcher) => watcher.around(call),
            None => call(),
        }
        raw
    }
}

impl RawReply {
    /// A function that is timed on the device returns nothing.
    pub fn into_reply(self, token: u64, device_seconds: Option<f64>) -> Reply {
        let texts = [
            self.exception,
            self.device_error_text,
            self.unchecked_error_text,
            self.refusal,
        ];
        // SAFETY: the glue fills the reply with nulls and C strings that outlive the call.
        let [exception, device_error, unchecked_error, refusal] =
            texts.map(|text| unsafe { owned(text) });
        let result = device_seconds.is_none().then_some(ArrayLocation {
            address: self.data,
            count: self.count,
        });
        match (self.device_error, exception, refusal) {
            (0, None, None) => Reply::Returned(Returned {
                token,
                arrays: Vec::from_iter(result),
                device_seconds,
                unchecked_error,
            }),
            (0, Some(exception), _) => {
                last_words::tell(last_words::at(self.thrown_at));
                Reply::Threw(exception)
            }
            (0, _, Some(reason)) => Reply::LaunchRefused(reason),
            (code, ..) => Reply::DeviceFailed {
                code,
                text: device_error.unwrap_or_default(),
            },
        }
    }
}
