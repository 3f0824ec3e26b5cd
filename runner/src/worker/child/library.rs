//! A built submission, loaded into the worker and called through the C interface of
//! `glue/call.cpp`.

use std::ffi::{c_char, c_int};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::Path;
use std::{ptr, slice};

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

use super::c_text::copy_c_text;
use super::crash_report;
use super::watcher::Subscription;
use crate::gpu::mailbox::NUMBER_BYTES;
use crate::lines::TRACE_DEPTH;
use crate::spec::LaunchGeometry;
use crate::worker::protocol::{ArrayLocation, CallParameter, Reply, Returned};

/// `runner_prepare`, which returns the description of an exception, or null.
type PrepareFunction = unsafe extern "C" fn(
    variant: usize,
    geometry: *const LaunchGeometry,
    counts: *const usize,
    addresses: *mut usize,
) -> *const c_char;
/// `runner_warm_up`.
type WarmUpFunction = unsafe extern "C" fn();
/// `runner_call`.
type CallFunction = unsafe extern "C" fn(reply: *mut RawReply);

/// What the glue says of a call. It has the layout of `RunnerReply`, and each text may be null.
#[repr(C)]
#[derive(Default)]
pub struct RawReply {
    /// Whether the function returned one of its outputs.
    has_result: bool,
    /// The address of the returned elements.
    data: usize,
    /// The number of returned elements.
    count: usize,
    /// The description of the exception that left the call.
    exception: *const c_char,
    /// The `cudaError_t` from waiting for the device after the call.
    device_error: c_int,
    device_error_text: *const c_char,
    /// The text of a CUDA error that the submission left unread.
    unchecked_error_text: *const c_char,
    /// Why CUDA refused the launch of a bare kernel.
    refusal: *const c_char,
    /// The return addresses at the `throw` of `exception`.
    thrown_at: [usize; TRACE_DEPTH],
}

/// A submission's library. It is never unloaded.
pub struct SubmissionLibrary {
    prepare: PrepareFunction,
    warm_up: WarmUpFunction,
    call: CallFunction,
    /// The call that was prepared last.
    prepared: CallShape,
    /// The arrays on the host that a call both reads and writes, as they were before sampling.
    saved: Vec<SavedArray>,
    watcher: Option<Subscription>,
}

struct SavedArray {
    address: usize,
    bytes: Vec<u8>,
}

/// What the glue needs to make room for a call's arguments.
#[derive(Default)]
struct CallShape {
    variant: usize,
    geometry: Option<LaunchGeometry>,
    /// The number of elements of each argument.
    counts: Vec<usize>,
    /// The size of what the function returns.
    result_bytes: usize,
}

impl SubmissionLibrary {
    /// Loads the library, which runs the submission's constructors. `watcher` is told of each call.
    pub fn load(path: &Path, watcher: Option<Subscription>) -> Result<Self, libloading::Error> {
        // Binding must be lazy, since `LibraryUse` takes a bound function for a called one.
        let flags = RTLD_LAZY | RTLD_LOCAL;
        // SAFETY: running the submission's code is what this process is for. The functions have
        // these types in the glue, and stay valid since the library is never unloaded.
        unsafe {
            let library = ManuallyDrop::new(Library::open(Some(path), flags)?);
            Ok(Self {
                prepare: *library.get("runner_prepare")?,
                warm_up: *library.get("runner_warm_up")?,
                call: *library.get("runner_call")?,
                prepared: CallShape::default(),
                saved: Vec::new(),
                watcher,
            })
        }
    }

    /// Makes room for the arguments of a call, and answers with their addresses.
    pub fn prepare(
        &mut self,
        variant: usize,
        geometry: Option<LaunchGeometry>,
        arguments: &[CallParameter],
        returned: &[CallParameter],
    ) -> Reply {
        self.prepared = CallShape {
            variant,
            geometry,
            counts: arguments.iter().map(CallParameter::count).collect(),
            result_bytes: returned.iter().map(CallParameter::bytes).sum(),
        };
        self.saved.clear();
        self.prepare_again()
    }

    /// Has [`Self::prepare_again`] restore what the arguments at these addresses hold now.
    pub fn save_arguments(&mut self, arrays: &[Range<u64>]) {
        for array in arrays {
            let address = array.start as usize;
            let length = (array.end - array.start) as usize;
            // SAFETY: the runner names arguments for which the glue has made room in this process.
            let bytes = unsafe { slice::from_raw_parts(address as *const u8, length) }.to_vec();
            self.saved.push(SavedArray { address, bytes });
        }
    }

    /// Frees the last call's result, and restores the saved arguments. All keep their addresses.
    pub fn prepare_again(&self) -> Reply {
        for SavedArray { address, bytes } in &self.saved {
            // SAFETY: the bytes came from that address, and the glue never frees an argument.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), *address as *mut u8, bytes.len()) };
        }

        let shape = &self.prepared;
        let geometry = shape.geometry.as_ref().map_or(ptr::null(), ptr::from_ref);
        let counts = shape.counts.as_ptr();
        let mut addresses = vec![0; shape.counts.len()];

        // SAFETY: the runner sends a variant and arguments of the signature that the glue was built
        // for, so the glue reads as many counts and writes as many addresses as there are.
        let exception = unsafe {
            let text = (self.prepare)(shape.variant, geometry, counts, addresses.as_mut_ptr());
            copy_c_text(text)
        };
        match exception {
            None => Reply::Prepared { addresses },
            Some(exception) => Reply::Threw(exception),
        }
    }

    /// Launches an empty kernel, so that the submission's first launch is not slow on the clock.
    pub fn warm_up(&self) {
        // SAFETY: the function takes no arguments.
        unsafe { (self.warm_up)() }
    }

    /// Makes the prepared call.
    pub fn call(&self) -> RawReply {
        let mut reply = RawReply::default();
        // SAFETY: `reply` has the glue's layout, and outlives the call.
        let mut call = || unsafe { (self.call)(&raw mut reply) };
        match &self.watcher {
            Some(watcher) => watcher.observe(call),
            None => call(),
        }
        reply
    }

    /// The bytes of the number that a function on device pointers has returned, followed by zeros.
    pub fn returned_number(&self, reply: &RawReply) -> [u8; NUMBER_BYTES] {
        let mut number = [0; NUMBER_BYTES];
        if reply.has_result {
            let length = self.prepared.result_bytes.min(NUMBER_BYTES);
            // SAFETY: the glue keeps the result until the next call is prepared.
            let result = unsafe { slice::from_raw_parts(reply.data as *const u8, length) };
            number[..length].copy_from_slice(result);
        }
        number
    }

    /// Unsubscribes the watcher, if there is one.
    pub fn stop_watching(&mut self) {
        if let Some(watcher) = self.watcher.take() {
            watcher.end();
        }
    }
}

impl RawReply {
    /// The reply for the runner. `device_seconds` is given for a call whose arrays are on the
    /// device.
    pub fn into_reply(self, token: u64, device_seconds: Option<f64>) -> Reply {
        // SAFETY: the glue sets each text to null, or to a C string that outlives the call.
        let text = |pointer| unsafe { copy_c_text(pointer) };

        // An error on the device comes first, since an exception is likely to be its effect.
        if self.device_error != 0 {
            return Reply::DeviceFailed {
                code: self.device_error,
                text: text(self.device_error_text).unwrap_or_default(),
            };
        }
        if let Some(exception) = text(self.exception) {
            crash_report::send(crash_report::at(self.thrown_at));
            return Reply::Threw(exception);
        }
        if let Some(reason) = text(self.refusal) {
            return Reply::LaunchRefused(reason);
        }

        let mut arrays = Vec::new();
        if self.has_result {
            arrays.push(ArrayLocation {
                address: self.data,
                count: self.count,
            });
        }
        Reply::Returned(Returned {
            token,
            arrays,
            device_seconds,
            unchecked_error: text(self.unchecked_error_text),
        })
    }

    /// The layout that `RunnerReply` must have.
    #[cfg(test)]
    pub fn layout() -> crate::worker::conformance::layout::StructLayout {
        crate::worker::conformance::layout::layout_of!(RawReply {
            has_result,
            data,
            count,
            exception,
            device_error,
            device_error_text,
            unchecked_error_text,
            refusal,
            thrown_at
        })
    }
}
