//! Tells the runner where the submission was when it crashed, threw or exited.
//!
//! The heap may be corrupt by then, so the handlers allocate nothing.

use std::ffi::{CStr, c_int, c_void};
use std::io::{self, Cursor, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, process, ptr};

use crate::gpu::driver;
use crate::lines::TRACE_DEPTH;
use crate::worker::protocol::{CrashReport, Reply};

const CRASH_SIGNALS: [c_int; 6] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGABRT,
];

/// The size of the handlers' own stack, on which they can run after a stack overflow too. It is
/// large, because the emulator's handler reads debugging tables on it.
const HANDLER_STACK_BYTES: usize = 8 << 20;

/// How long a handler may take. It could be waiting for a lock that the crashed code holds.
const HANDLER_SECONDS: u32 = 2;

/// The place of the crashing instruction in a signal handler's trace: it comes after the handler
/// and the kernel's trampoline.
const CRASHING_FRAME: usize = 2;

/// Room for a report as a line of JSON.
const MAX_REPORT_BYTES: usize = 1024;

/// Where reports go.
struct ReportChannel {
    socket: &'static UnixStream,
    /// The worker's own process. One that the submission has forked reports nothing.
    pid: u32,
}

static CHANNEL: OnceLock<ReportChannel> = OnceLock::new();
/// The path under which the submission's library is loaded.
static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
/// Whether the NVIDIA driver can be asked about an address.
static HAS_DRIVER: AtomicBool = AtomicBool::new(false);

/// Has crashes and exits reported on `socket`. This must come before the emulator installs its own
/// handler, which passes on the signals that are not its business.
pub fn install_handlers(socket: &'static UnixStream) {
    CHANNEL.get_or_init(|| ReportChannel {
        socket,
        pid: process::id(),
    });
    // The first trace loads the unwinder, which allocates.
    return_addresses();
    use_large_stack_for_signals();

    // SAFETY: zeros are a valid `sigaction`, and each handler has the type that its flags ask for.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        for signal in CRASH_SIGNALS {
            libc::sigaction(signal, &raw const action, ptr::null_mut());
        }
        libc::atexit(on_exit);
    }
}

/// Gives this thread's handlers of signals a stack of their own.
pub fn use_large_stack_for_signals() {
    let stack = libc::stack_t {
        ss_sp: vec![0u8; HANDLER_STACK_BYTES].leak().as_mut_ptr().cast(),
        ss_flags: 0,
        ss_size: HANDLER_STACK_BYTES,
    };
    // SAFETY: the stack is never freed.
    unsafe { libc::sigaltstack(&raw const stack, ptr::null_mut()) };
}

/// Says which library is the submission's. Only its addresses are reported.
pub fn name_library(path: &Path) {
    LIBRARY.get_or_init(|| path.to_owned());
}

/// Has reports say whether a bad address is in the GPU's memory. The GPU must have been claimed,
/// or else a whole program must be about to open it.
pub fn recognise_device_addresses() {
    HAS_DRIVER.store(true, Ordering::Relaxed);
}

/// A report of these return addresses, and of no signal.
pub fn at(addresses: [usize; TRACE_DEPTH]) -> CrashReport {
    CrashReport {
        trace: addresses.map(|address| offset_in_library(address).unwrap_or(0)),
        ..CrashReport::default()
    }
}

/// Sends a report to the runner, which keeps the latest.
pub fn send(report: CrashReport) {
    if let Some(channel) = CHANNEL.get()
        && channel.pid == process::id()
    {
        // There is nobody else to tell. Without the report, the finding only lacks its line.
        let _ = write_report(channel.socket, report);
    }
}

fn write_report(mut socket: &UnixStream, report: CrashReport) -> io::Result<()> {
    let mut line = Cursor::new([0; MAX_REPORT_BYTES]);
    serde_json::to_writer(&mut line, &Reply::CrashReport(report))?;
    line.write_all(b"\n")?;
    let len = line.position() as usize;
    socket.write_all(&line.get_ref()[..len])
}

/// The return addresses of this thread, innermost first. It must add no frame of its own, or
/// `CRASHING_FRAME` would be wrong.
#[inline(always)]
fn return_addresses() -> [usize; TRACE_DEPTH] {
    let mut addresses = [0; TRACE_DEPTH];
    // SAFETY: it writes at most `TRACE_DEPTH` addresses.
    unsafe { libc::backtrace(addresses.as_mut_ptr().cast(), TRACE_DEPTH as c_int) };
    addresses
}

fn offset_in_library(address: usize) -> Option<u32> {
    // SAFETY: zeros are a valid `Dl_info`.
    let mut found: libc::Dl_info = unsafe { mem::zeroed() };
    // SAFETY: `dladdr` only compares the address, and fills `found`.
    if unsafe { libc::dladdr(address as *const c_void, &raw mut found) } == 0 {
        return None;
    }
    // SAFETY: `dladdr` succeeded, so this is a C string that lives as long as its library.
    let file = unsafe { CStr::from_ptr(found.dli_fname) };
    if file.to_bytes() != LIBRARY.get()?.as_os_str().as_bytes() {
        return None;
    }
    Some((address - found.dli_fbase as usize) as u32)
}

extern "C" fn on_exit() {
    send(at(return_addresses()));
}

extern "C" fn on_signal(signal: c_int, details: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: it takes a plain number.
    unsafe { libc::alarm(HANDLER_SECONDS) };
    wait_unless_first_to_crash();

    let mut addresses = return_addresses();
    // The runner looks just before each return address, but this is the very instruction.
    addresses[CRASHING_FRAME] += 1;
    // SAFETY: the kernel passes valid details to a handler that has `SA_SIGINFO`.
    let address = bad_address(signal, unsafe { &*details });
    let mut report = CrashReport {
        signal: Some(signal),
        address,
        ..at(addresses)
    };
    send(report);

    // The driver may hang or crash here, so the report above has gone first.
    if HAS_DRIVER.load(Ordering::Relaxed) && address.is_some_and(driver::is_on_device) {
        report.is_on_device = true;
        send(report);
    }

    // SAFETY: they take plain numbers. The signal ends the process once this handler returns.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Lets one thread report. Any other waits here for the process to end.
fn wait_unless_first_to_crash() {
    static HAS_CRASHED: AtomicBool = AtomicBool::new(false);
    while HAS_CRASHED.swap(true, Ordering::Relaxed) {
        // SAFETY: it takes no arguments.
        unsafe { libc::pause() };
    }
}

/// The address of a bad access. A signal that a process sent has none, and nor has a general
/// protection fault, which the kernel marks as `SI_KERNEL`.
fn bad_address(signal: c_int, details: &libc::siginfo_t) -> Option<u64> {
    let is_page_fault = signal == libc::SIGSEGV && (1..libc::SI_KERNEL).contains(&details.si_code);
    if !is_page_fault {
        return None;
    }
    // SAFETY: the details of a page fault hold its address.
    Some(unsafe { details.si_addr() } as u64)
}
