//! What kernels print. A GPU keeps it until the host waits for the launch, so it comes after what
//! the host has printed in the meantime.

use std::collections::VecDeque;

use super::races::Timestamp;
use super::trace::HostTrace;

/// More than this is printed at once, so that a kernel which prints for ever takes bounded memory.
const MOST_KEPT_BYTES: usize = 8 << 20;

/// A launch that prints.
pub struct PrintingLaunch {
    pub started: Timestamp,
    pub kernel: String,
    /// The host code that launched it.
    pub trace: HostTrace,
}

/// The text of the launches that the host has not waited for, oldest first.
#[derive(Default)]
pub struct KernelOutput {
    launches: VecDeque<(PrintingLaunch, Vec<u8>)>,
    bytes: usize,
}

impl KernelOutput {
    /// Keeps `text`, which `launch` prints.
    pub fn keep(&mut self, launch: PrintingLaunch, text: Vec<u8>) {
        self.bytes += text.len();
        match self.launches.back_mut() {
            Some((last, kept)) if last.started == launch.started => kept.extend(text),
            _ => self.launches.push_back((launch, text)),
        }
        if self.bytes > MOST_KEPT_BYTES {
            self.print_all_but(|_| false);
        }
    }

    /// Prints and drops the text of each launch, unless it `is_pending`.
    pub fn print_all_but(&mut self, is_pending: impl Fn(&PrintingLaunch) -> bool) {
        self.launches.retain(|(launch, text)| {
            if is_pending(launch) {
                return true;
            }
            print(text);
            self.bytes -= text.len();
            false
        });
    }

    /// Prints all that is kept, for a process that is about to end.
    pub fn print_before_exit(&self) {
        for (_, text) in &self.launches {
            print(text);
        }
    }

    /// The oldest launch whose text has not been printed.
    pub fn first_unprinted(&self) -> Option<&PrintingLaunch> {
        self.launches.front().map(|(launch, _)| launch)
    }
}

/// Prints through the C library's buffer, so that the text keeps its place in the host's output.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: `stdout` is the C library's own stream, and only the bytes of `text` are read.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}
