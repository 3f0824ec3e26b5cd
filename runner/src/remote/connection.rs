//! Notices that the client has gone. `sshd` then sends no signal, and only closes the pipes.

use std::time::{Duration, Instant};
use std::{io, panic, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

use crate::error::{Error, IoContext, Result};

/// How long one look at the connection waits.
const GLANCE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 5_000_000,
};

/// Waits a moment, and fails if nobody reads standard output any more.
pub fn require_open() -> Result<()> {
    let stdout = io::stdout();
    // With no event asked for, only a closed other end is reported.
    let mut polled = [PollFd::new(&stdout, PollFlags::empty())];
    let events = retry_on_intr(|| poll(&mut polled, Some(&GLANCE)));
    if events.or_cannot("watch the connection")? > 0 {
        return Err(Error::machine("the connection has dropped", "try again"));
    }
    Ok(())
}

/// What `work` gives, or `None` once it has taken `limit`. It fails if the connection drops first.
/// Unfinished work ends only with the process.
pub fn while_open<T: Send + 'static>(
    limit: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Option<T>> {
    let start = Instant::now();
    let thread = thread::Builder::new()
        .spawn(work)
        .or_cannot("start a thread")?;
    while !thread.is_finished() {
        require_open()?;
        if start.elapsed() > limit {
            return Ok(None);
        }
    }
    let done = thread.join().unwrap_or_else(|it| panic::resume_unwind(it));
    done.map(Some)
}
