//! Collects what a child prints, in a bounded amount of memory.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

const READ_BUFFER_BYTES: usize = 1 << 16;

/// The output of a process group, which a thread reads as it comes.
pub struct CapturedOutput {
    buffer: Arc<Mutex<HeadAndTail>>,
    /// Nothing is ever sent. The reading thread drops the other end when the pipe closes.
    closed: Option<mpsc::Receiver<()>>,
}

impl CapturedOutput {
    /// An empty capture, which will keep the start and the end of the output, `most_bytes` in all.
    pub fn new(most_bytes: usize) -> Self {
        Self {
            buffer: Arc::new(Mutex::new(HeadAndTail::new(most_bytes))),
            closed: None,
        }
    }

    /// Starts a thread that reads `pipe` until it closes.
    pub fn start_reading(&mut self, pipe: PipeReader) -> io::Result<()> {
        let buffer = self.buffer.clone();
        let (still_open, closed) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            if let Err(error) = copy_into(&buffer, pipe) {
                tracing::debug!("the rest of a child's output is lost: {error}");
            }
            drop(still_open);
        })?;
        self.closed = Some(closed);
        Ok(())
    }

    /// Waits until all of the output has been read, but no longer than `limit`.
    pub fn wait_until_closed(&self, limit: Duration) {
        if let Some(closed) = &self.closed
            && closed.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)
        {
            tracing::debug!("a process that left its group still holds the group's output open");
        }
    }

    /// What has been read so far.
    pub fn text(&self) -> String {
        let buffer = self.buffer.lock().unwrap_or_else(PoisonError::into_inner);
        buffer.text()
    }
}

fn copy_into(buffer: &Mutex<HeadAndTail>, mut pipe: PipeReader) -> io::Result<()> {
    let mut chunk = vec![0; READ_BUFFER_BYTES];
    loop {
        let count = pipe.read(&mut chunk)?;
        if count == 0 {
            return Ok(());
        }
        let mut buffer = buffer.lock().unwrap_or_else(PoisonError::into_inner);
        buffer.push(&chunk[..count]);
    }
}

/// The start and the end of a stream of bytes.
struct HeadAndTail {
    /// How many bytes are kept of the start, and again of the end.
    bytes_at_each_end: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped_bytes: usize,
}

impl HeadAndTail {
    fn new(most_bytes: usize) -> Self {
        Self {
            bytes_at_each_end: most_bytes / 2,
            head: Vec::new(),
            tail: VecDeque::new(),
            dropped_bytes: 0,
        }
    }

    fn push(&mut self, bytes: &[u8]) {
        let room_in_head = self.bytes_at_each_end - self.head.len();
        let (for_head, for_tail) = bytes.split_at(bytes.len().min(room_in_head));
        self.head.extend(for_head);
        self.tail.extend(for_tail);

        let overflow = self.tail.len().saturating_sub(self.bytes_at_each_end);
        self.tail.drain(..overflow);
        self.dropped_bytes += overflow;
    }

    fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped_bytes > 0 {
            bytes.extend(format!("\n[{} bytes cut]\n", self.dropped_bytes).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_loses_its_middle() {
        let mut buffer = HeadAndTail::new(6);
        buffer.push(b"ab");
        buffer.push(b"cdef");
        assert_eq!(buffer.text(), "abcdef");

        buffer.push(b"ghij");
        assert_eq!(buffer.text(), "abc\n[4 bytes cut]\nhij");
    }
}
