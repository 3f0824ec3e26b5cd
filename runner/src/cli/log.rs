//! The log that `--verbose` writes to standard error.

use std::io::{self, Write};

use tracing::Level;
use tracing_subscriber::fmt::time::Uptime;

use super::output;
use crate::report::escape;

/// Shows every event that the runner logs from now on.
pub fn start() {
    tracing_subscriber::fmt()
        .with_max_level(Level::DEBUG)
        .with_level(false)
        .with_timer(Uptime::default())
        .with_writer(|| EscapedStderr)
        .init();
}

/// Takes one whole event at each write. Events hold students' names, which must stay text.
struct EscapedStderr;

impl Write for EscapedStderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = escape::terminal_line(String::from_utf8_lossy(event).trim_end());
        output::print_to_stderr(&line);
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
