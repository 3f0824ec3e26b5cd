//! Passes Ctrl-C and Ctrl-Z on to a process group, which has a session of its own and so gets no
//! signal from the terminal.

use std::ffi::c_int;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::Pid;

const FORWARDED: [c_int; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGTSTP];

/// The group, as the negative number by which `kill` knows it.
static TARGET: AtomicI32 = AtomicI32::new(0);

/// While this is kept, a signal that would end the runner goes to a group instead. It must be
/// dropped before the group's leader is reaped, and only one may exist at a time.
pub struct SignalForwarding {
    earlier_handlers: [libc::sighandler_t; FORWARDED.len()],
}

impl SignalForwarding {
    pub fn to(group: Pid) -> Self {
        TARGET.store(-group.as_raw_pid(), Ordering::Relaxed);
        let handler = forward as *const () as libc::sighandler_t;
        // SAFETY: the handler makes only calls that are safe in one.
        let earlier_handlers = FORWARDED.map(|signal| unsafe { libc::signal(signal, handler) });
        Self { earlier_handlers }
    }
}

impl Drop for SignalForwarding {
    fn drop(&mut self) {
        for (signal, handler) in FORWARDED.into_iter().zip(self.earlier_handlers) {
            // SAFETY: the handler is put back as it was.
            unsafe { libc::signal(signal, handler) };
        }
    }
}

extern "C" fn forward(signal: c_int) {
    let target = TARGET.load(Ordering::Relaxed);
    // SAFETY: these take plain numbers.
    unsafe {
        if signal != libc::SIGTSTP {
            libc::kill(target, signal);
            return;
        }
        // A group with no terminal ignores SIGTSTP. It stops with the runner, and goes on with it.
        libc::kill(target, libc::SIGSTOP);
        libc::raise(libc::SIGSTOP);
        libc::kill(target, libc::SIGCONT);
    }
}
