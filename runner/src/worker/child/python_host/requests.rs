//! What Python asks of the emulator, beside the functions of CUDA.

use std::cell::RefCell;
use std::error::Error;
use std::ffi::{CStr, CString, c_char};
use std::io::{self, Write};
use std::mem;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::line_finder::{LineFinder, find_lines_with};
use super::linked_runtime;
use crate::card::Card;
use crate::emulator::{self, EmulatorSettings, Notice, TensorOperation};
use crate::lines::Place;
use crate::worker::child::{crash_report, device, server};
use crate::worker::protocol::CallParameter;

/// What `host.ask` sends. The answer is null unless another is named.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum HostRequest {
    /// Start the emulator. A package's trial has no settings and no socket to the runner. The
    /// answer is the settings.
    Start {
        settings: Option<EmulatorSettings>,
        socket: Option<RawFd>,
        line_finder: usize,
    },
    /// The answer is the arena's address on the device, and that on the host.
    ReserveArena {
        bytes: usize,
    },
    BeginCall {
        number: usize,
        /// The parameters of the call that may lie in the arena.
        arrays: Vec<CallParameter>,
    },
    FinishCall {},
    /// End the process, since the emulator lacks this.
    Lack {
        description: String,
        place: Option<Place>,
    },
    /// Lend the emulator a tensor's storage. The answer is its device address.
    AddTensor {
        host_address: u64,
        bytes: usize,
        is_written: bool,
    },
    RemoveTensor {
        address: u64,
    },
    /// The answer is the operation's fate.
    BeginOperation(TensorOperation),
    /// Take a tensor's address on the host for its device address from now on.
    AcceptHostAddresses {},
    /// Lead the CUDA runtime that is linked into `module` to the one in `driver`.
    RedirectRuntime {
        module: PathBuf,
        driver: PathBuf,
    },
}

/// Carries out a [`HostRequest`] in JSON, and gives a `Result` in JSON that lasts until this
/// thread's next request.
///
/// # Safety
/// `request` must be a C string, and the addresses in it must be what its fields say.
pub(super) unsafe extern "C" fn answer(request: *const c_char) -> *const c_char {
    thread_local! {
        static ANSWER: RefCell<CString> = RefCell::default();
    }
    // SAFETY: the caller's promises.
    let result = unsafe { carry_out(CStr::from_ptr(request).to_bytes()) };
    let text = json!(result.map_err(|error| error.to_string())).to_string();
    ANSWER.with_borrow_mut(|answer| {
        *answer = CString::new(text).expect("JSON escapes a zero byte");
        answer.as_ptr()
    })
}

/// # Safety
/// As for [`answer`].
unsafe fn carry_out(request: &[u8]) -> Result<Value, Box<dyn Error>> {
    match serde_json::from_slice(request)? {
        HostRequest::Start {
            settings,
            socket,
            line_finder,
        } => {
            let settings = settings.unwrap_or_else(|| EmulatorSettings::new(Card::default()));
            // SAFETY: Python keeps the function and the socket for as long as it runs, and asks
            // this before it has a second thread.
            unsafe {
                find_lines_with(mem::transmute::<usize, LineFinder>(line_finder));
                start(settings, socket);
            }
            return Ok(json!(settings));
        }
        HostRequest::ReserveArena { bytes } => {
            let arena = emulator::reserve_arena(bytes);
            return Ok(json!([arena.device_address, arena.host_address]));
        }
        HostRequest::BeginCall { number, arrays } => {
            emulator::begin_call(number, &device::arena_arrays(&arrays));
        }
        HostRequest::FinishCall {} => emulator::finish_call(),
        HostRequest::Lack { description, place } => emulator::fail_for_want_of(description, place),
        HostRequest::AddTensor {
            host_address,
            bytes,
            is_written,
        } => {
            // SAFETY: Python removes the tensor as its storage is freed.
            let address = unsafe { emulator::add_tensor(host_address, bytes, is_written) };
            return Ok(json!(address));
        }
        HostRequest::RemoveTensor { address } => emulator::remove_tensor(address),
        HostRequest::BeginOperation(operation) => {
            let fate = emulator::begin_operation(&operation);
            return Ok(json!(fate.ok_or("CUDA error: invalid resource handle")?));
        }
        HostRequest::AcceptHostAddresses {} => emulator::accept_host_addresses_of_tensors(),
        HostRequest::RedirectRuntime { module, driver } => {
            linked_runtime::redirect(&module, &driver)?;
        }
    }
    Ok(Value::Null)
}

/// # Safety
/// The process must have one thread, and `socket` must stay open.
unsafe fn start(settings: EmulatorSettings, socket: Option<RawFd>) {
    // Python's own stack for signals is too small for the emulator's handler.
    crash_report::use_large_stack_for_signals();
    if settings.is_whole_program {
        // SAFETY: the function takes no arguments.
        unsafe { libc::atexit(finish_program) };
    }
    // SAFETY: the caller's promises, and the socket is never dropped.
    unsafe {
        match socket {
            Some(socket) => {
                let socket = Box::leak(Box::new(UnixStream::from_raw_fd(socket)));
                server::start_emulator(settings, socket);
            }
            None => emulator::start(settings, &print_fault),
        }
    }
}

extern "C" fn finish_program() {
    emulator::finish_program();
}

/// The last line that a trial prints says why it failed.
fn print_fault(notice: Notice) {
    if let Notice::Fault(located) = notice {
        // If this fails, the trial fails with no reason.
        let _ = writeln!(io::stderr(), "the emulator stops it: {:?}", located.fault);
    }
}
