//! Inside a worker: tells the runner where the submission was when it crashed, threw or exited.
//! The heap may be ruined by then, so nothing here allocates.

use std::ffi::{CStr, CString, c_int, c_void};
use std::io::{Cursor, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, process, ptr};

use super::protocol::{LastWords, Reply};
use crate::gpu::driver;
use crate::lines::DEPTH;

const SIGNALS: [c_int; 6] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGABRT,
];
/// For handlers, so that they run after a stack overflow too. The emulator's reads debugging tables on it.
const STACK_BYTES: usize = 8 << 20;

struct Setting {
    socket: &'static UnixStream,
    /// A fork has nothing to tell.
    pid: u32,
}

static SETTING: OnceLock<Setting> = OnceLock::new();
static LIBRARY: OnceLock<(CString, bool)> = OnceLock::new();

/// It must come before the emulator's own handler, which hands over what is not its business.
pub fn arrange(socket: &'static UnixStream) {
    SETTING.get_or_init(|| Setting {
        socket,
        pid: process::id(),
    });
    // The first trace loads the unwinder.
    trace();
    let stack = libc::stack_t {
        ss_sp: vec![0u8; STACK_BYTES].leak().as_mut_ptr().cast(),
        ss_flags: 0,
        ss_size: STACK_BYTES,
    };
    // SAFETY: the stack is never freed, and each handler has the type that its flags ask for.
    unsafe {
        libc::sigaltstack(&raw const stack, ptr::null_mut());
        let mut action: libc::sigaction = mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (
            on_signal as *const () as usize,
            libc::SA_SIGINFO | libc::SA_ONSTACK,
        );
        for signal in SIGNALS {
            libc::sigaction(signal, &raw const action, ptr::null_mut());
        }
        libc::atexit(on_exit);
    }
}

pub fn name_library(path: &Path, is_on_gpu: bool) {
    LIBRARY.get_or_init(|| {
        (
            CString::new(path.as_os_str().as_bytes()).unwrap_or_default(),
            is_on_gpu,
        )
    });
}

#[inline(always)]
fn trace() -> [usize; DEPTH] {
    let mut addresses = [0; DEPTH];
    // SAFETY: it writes at most `DEPTH` addresses.
    unsafe { libc::backtrace(addresses.as_mut_ptr().cast(), DEPTH as c_int) };
    addresses
}

fn offset_in_library(address: usize) -> Option<u32> {
    // SAFETY: `dladdr` fills `found`, with a C string that lives as long as the library.
    unsafe {
        let mut found: libc::Dl_info = mem::zeroed();
        let is_inside = libc::dladdr(address as *const c_void, &raw mut found) != 0
            && CStr::from_ptr(found.dli_fname) == LIBRARY.get()?.0.as_c_str();
        is_inside.then(|| (address - found.dli_fbase as usize) as u32)
    }
}

pub fn at(addresses: [usize; DEPTH]) -> LastWords {
    LastWords {
        trace: addresses.map(|address| offset_in_library(address).unwrap_or(0)),
        ..LastWords::default()
    }
}

pub fn tell(words: LastWords) {
    let Some(&Setting { mut socket, .. }) =
        SETTING.get().filter(|setting| setting.pid == process::id())
    else {
        return;
    };
    let mut line = Cursor::new([0; 1024]);
    if serde_json::to_writer(&mut line, &Reply::Ending(words)).is_ok()
        && line.write_all(b"\n").is_ok()
    {
        let _ = socket.write_all(&line.get_ref()[..line.position() as usize]);
    }
}

extern "C" fn on_exit() {
    tell(at(trace()));
}

extern "C" fn on_signal(signal: c_int, information: *mut libc::siginfo_t, _: *mut c_void) {
    static TAKEN: AtomicBool = AtomicBool::new(false);
    // SAFETY: the kernel fills `information` in, and the other calls take plain numbers.
    unsafe {
        // Should what follows wait for a lock that the crash holds.
        libc::alarm(2);
        while TAKEN.swap(true, Ordering::Relaxed) {
            libc::pause();
        }
        // After this function and the kernel's trampoline comes the very instruction, not a return address.
        let mut addresses = trace();
        addresses[2] += 1;
        let is_bad_access = signal == libc::SIGSEGV
            && (*information).si_code > 0
            && (*information).si_code < libc::SI_KERNEL;
        let address = is_bad_access.then(|| (*information).si_addr() as u64);
        let words = LastWords {
            signal: Some(signal),
            address,
            ..at(addresses)
        };
        tell(words);
        if LIBRARY.get().is_some_and(|(_, is_on_gpu)| *is_on_gpu)
            && address.is_some_and(driver::is_on_device)
        {
            tell(LastWords {
                is_on_device: true,
                ..words
            });
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
