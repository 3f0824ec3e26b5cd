//! Reads one line from a worker, which may end at any moment.

use std::io::{BufRead, ErrorKind, Read};

use super::deadline::Deadline;

/// A submission can write to the socket, so a line is bounded.
const MAX_BYTES: usize = 64 << 10;

/// What came of waiting for a line.
#[derive(Debug, PartialEq, Eq)]
pub enum ReplyLine {
    /// The line, with its newline.
    Whole(Vec<u8>),
    /// The deadline has passed.
    Late,
    /// The worker has ended or closed its socket, and all that it sent has been read.
    Unfinished,
    /// It is longer than any reply.
    TooLong,
}

/// Reads a line from a socket whose reads time out. After each timeout it asks whether the worker
/// `has_ended`, since another process may keep the socket open.
pub fn read(
    socket: &mut impl BufRead,
    deadline: &mut Deadline,
    mut has_ended: impl FnMut() -> bool,
) -> ReplyLine {
    let mut line = Vec::new();
    let mut is_last_read = false;
    loop {
        let room = (MAX_BYTES - line.len()) as u64;
        let read = socket.take(room).read_until(b'\n', &mut line);
        if deadline.has_passed() {
            return ReplyLine::Late;
        }
        match read {
            Ok(_) if line.ends_with(b"\n") => return ReplyLine::Whole(line),
            _ if line.len() == MAX_BYTES => return ReplyLine::TooLong,
            // One more read follows the end, as the worker may have written since the timeout.
            Err(error) if error.kind() == ErrorKind::WouldBlock && !is_last_read => {
                is_last_read = has_ended();
            }
            _ => return ReplyLine::Unfinished,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Write};
    use std::os::unix::net::UnixStream;
    use std::time::Duration;

    use super::*;

    /// What is read if a worker sends `before`, and then `last` and ends just as a read has timed
    /// out. Its socket stays open.
    fn read_from_ending_worker(before: &str, last: &str) -> ReplyLine {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        theirs.write_all(before.as_bytes()).unwrap();
        let mut deadline = Deadline::after(Duration::from_secs(60));
        read(&mut BufReader::new(ours), &mut deadline, || {
            theirs.write_all(last.as_bytes()).unwrap();
            true
        })
    }

    #[test]
    fn a_line_that_is_sent_between_a_timeout_and_the_end_is_read() {
        let whole = ReplyLine::Whole(b"over budget\n".to_vec());
        assert_eq!(read_from_ending_worker("", "over budget\n"), whole);
        assert_eq!(read_from_ending_worker("over ", "budget\n"), whole);
    }

    #[test]
    fn a_worker_that_has_ended_is_not_waited_for() {
        assert_eq!(read_from_ending_worker("", ""), ReplyLine::Unfinished);
        assert_eq!(read_from_ending_worker("ov", "er"), ReplyLine::Unfinished);
    }

    #[test]
    fn a_line_is_bounded() {
        let flood = "x".repeat(MAX_BYTES + 1);
        assert_eq!(read_from_ending_worker(&flood, ""), ReplyLine::TooLong);
    }
}
