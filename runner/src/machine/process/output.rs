//! Collects what a child prints, in a bounded amount of memory.

use std::collections::VecDeque;
use std::io::{self, PipeReader, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

/// How much of the output is kept for [`CapturedOutput::take_new`].
const MOST_NEW_BYTES: usize = 4 << 20;

/// The output of a process group, which a thread reads as it comes.
pub struct CapturedOutput {
    buffers: Arc<Mutex<Buffers>>,
    /// It is read only by whoever holds the buffers, so no bytes are ever on their way there.
    pipe: Option<Arc<PipeReader>>,
    /// Nothing is ever sent. The reading thread drops the other end when the pipe closes.
    closed: Option<mpsc::Receiver<()>>,
}

/// The start of what has been printed since it was last asked for.
#[derive(Default)]
pub struct NewOutput {
    pub bytes: Vec<u8>,
    /// How many more bytes there were.
    pub cut_bytes: usize,
}

struct Buffers {
    log: HeadAndTail,
    new: NewOutput,
}

impl CapturedOutput {
    /// An empty capture, which will keep the start and the end of the output, `most_bytes` in all.
    pub fn new(most_bytes: usize) -> Self {
        let buffers = Buffers {
            log: HeadAndTail::new(most_bytes),
            new: NewOutput::default(),
        };
        Self {
            buffers: Arc::new(Mutex::new(buffers)),
            pipe: None,
            closed: None,
        }
    }

    /// Starts a thread that reads `pipe` until it closes.
    pub fn start_reading(&mut self, pipe: PipeReader) -> io::Result<()> {
        let pipe = self.pipe.insert(Arc::new(pipe)).clone();
        let buffers = self.buffers.clone();
        let (still_open, closed) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            if let Err(error) = read_until_closed(&pipe, &buffers) {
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
        lock(&self.buffers).log.text()
    }

    /// What has been printed up to this moment, since this was last called.
    pub fn take_new(&self) -> io::Result<NewOutput> {
        let mut buffers = lock(&self.buffers);
        if let Some(pipe) = &self.pipe {
            buffers.read_waiting(pipe)?;
        }
        Ok(mem::take(&mut buffers.new))
    }
}

impl Buffers {
    /// Reads what `pipe` holds now, and returns whether that was anything.
    fn read_waiting(&mut self, mut pipe: &PipeReader) -> io::Result<bool> {
        let mut bytes = vec![0; ioctl_fionread(pipe)? as usize];
        pipe.read_exact(&mut bytes)?;
        self.log.push(&bytes);

        let kept = bytes.len().min(MOST_NEW_BYTES - self.new.bytes.len());
        self.new.bytes.extend(&bytes[..kept]);
        self.new.cut_bytes += bytes.len() - kept;
        Ok(!bytes.is_empty())
    }
}

fn lock(buffers: &Mutex<Buffers>) -> MutexGuard<'_, Buffers> {
    buffers.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read_until_closed(pipe: &PipeReader, buffers: &Mutex<Buffers>) -> io::Result<()> {
    loop {
        let mut polled = [PollFd::new(pipe, PollFlags::IN)];
        retry_on_intr(|| poll(&mut polled, None))?;
        let has_read = lock(buffers).read_waiting(pipe)?;
        if !has_read && polled[0].revents().contains(PollFlags::HUP) {
            return Ok(());
        }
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
    fn new_output_is_whole_as_soon_as_it_has_been_written() {
        let (reader, mut writer) = io::pipe().unwrap();
        let mut output = CapturedOutput::new(4);
        output.start_reading(reader).unwrap();
        for round in 0..1000 {
            let text = round.to_string();
            io::Write::write_all(&mut writer, text.as_bytes()).unwrap();
            assert_eq!(output.take_new().unwrap().bytes, text.as_bytes());
        }
    }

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
