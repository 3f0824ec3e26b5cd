//! The host of a compiled generator, reference or checker. `worker/programs/protocol.rs` describes
//! its messages.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Instant;
use std::{process, ptr, thread};

use libloading::Library;
use memmap2::MmapMut;
use rustix::mm::{MprotectFlags, mprotect};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::crash_report;
use crate::lines::Place;
use crate::worker::programs::protocol::{CALL_FINISHED_STATUS, READY, SIGNAL_STATUS, SlotHeader};
use crate::worker::protocol::Reply;

/// A reference may recurse once for each vertex of a large graph. Only what it uses takes memory.
const STACK_BYTES: usize = 1 << 30;

/// One value, as the program's glue takes it.
#[repr(C)]
struct Slot {
    data: *mut u8,
    count: usize,
}

type Entry = unsafe extern "C" fn(*const Slot);

/// Loads the program in `library`, and makes each call that the runner sends in a new process.
pub fn host_program(library: &Path) -> io::Result<()> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // SAFETY: the library is the staff's, and this process is confined and exists to run it.
    let loaded = unsafe { Library::new(library) }.map_err(io::Error::other)?;
    // SAFETY: the runner's glue defines this function, with this type.
    let entry = *unsafe { loaded.get::<Entry>(b"runner_call") }.map_err(io::Error::other)?;
    socket.write_all(&[READY])?;

    while let Some(headers) = read_headers(&socket)? {
        let (reports, reporting) = UnixStream::pair()?;
        // SAFETY: this process has started no thread, so the child may do all that it can.
        let child = match unsafe { libc::fork() } {
            ..0 => return Err(io::Error::last_os_error()),
            0 => return call_and_exit(entry, library, &socket, reporting, &headers),
            child => Pid::from_raw(child),
        };
        drop(reporting);

        let Some((_, status)) = waitpid(child, WaitOptions::empty())? else {
            return Err(io::Error::other("the call's process is lost"));
        };
        if status.exit_status() != Some(CALL_FINISHED_STATUS) {
            tell_place_of_crash(&reports, library)?;
            let signal = status.terminating_signal().unwrap_or_default();
            process::exit(status.exit_status().unwrap_or(SIGNAL_STATUS + signal));
        }
    }
    Ok(())
}

/// It returns `None` once the runner has gone.
fn read_headers(mut socket: &UnixStream) -> io::Result<Option<Vec<SlotHeader>>> {
    let mut length = [0; size_of::<u64>()];
    match socket.read_exact(&mut length) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
        read => read?,
    }
    let mut json = vec![0; u64::from_ne_bytes(length) as usize];
    socket.read_exact(&mut json)?;
    Ok(Some(serde_json::from_slice(&json)?))
}

/// It returns only with an error.
fn call_and_exit(
    entry: Entry,
    library: &Path,
    socket: &UnixStream,
    reporting: UnixStream,
    headers: &[SlotHeader],
) -> io::Result<()> {
    let work = || {
        crash_report::install_handlers(Box::leak(Box::new(reporting)));
        crash_report::name_library(library);
        call(entry, socket, headers)?;
        // SAFETY: a null stream stands for all of them, and `_exit` takes a plain number.
        unsafe {
            libc::fflush(ptr::null_mut());
            libc::_exit(CALL_FINISHED_STATUS)
        }
    };
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(STACK_BYTES);
        let joined = builder.spawn_scoped(scope, work)?.join();
        joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn call(entry: Entry, mut socket: &UnixStream, headers: &[SlotHeader]) -> io::Result<()> {
    let mut buffers = Vec::new();
    for header in headers {
        let mut buffer = GuardedBuffer::new(header)?;
        match &header.fill {
            Some(element) => fill(buffer.bytes(), element),
            None => socket.read_exact(buffer.bytes())?,
        }
        buffers.push(buffer);
    }

    let slots: Vec<Slot> = buffers.iter_mut().map(GuardedBuffer::slot).collect();
    let started = Instant::now();
    // SAFETY: the glue was written for exactly these slots, which outlive the call.
    unsafe { entry(slots.as_ptr()) };
    let nanoseconds = started.elapsed().as_nanos() as u64;

    for (header, buffer) in headers.iter().zip(&mut buffers) {
        if header.result.is_some() {
            socket.write_all(buffer.bytes())?;
        }
    }
    socket.write_all(&nanoseconds.to_ne_bytes())
}

/// Repeats `element` throughout `bytes`, by copies that double in length.
fn fill(bytes: &mut [u8], element: &[u8]) {
    let mut filled = element.len().min(bytes.len());
    bytes[..filled].copy_from_slice(&element[..filled]);
    while filled < bytes.len() {
        let length = filled.min(bytes.len() - filled);
        bytes.copy_within(..length, filled);
        filled += length;
    }
}

/// Adds to the log the line at which the child crashed or exited, if it could report one.
fn tell_place_of_crash(reports: &UnixStream, library: &Path) -> io::Result<()> {
    let mut line = String::new();
    reports.set_nonblocking(true)?;
    match BufReader::new(reports).read_line(&mut line) {
        Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
        _ if line.is_empty() => return Ok(()),
        _ => {}
    }
    if let Reply::CrashReport(report) = serde_json::from_str(&line)? {
        let trace = report.trace.iter().map(|&offset| offset as usize);
        if let Some(place) = Place::in_library(&fs::read(library)?, trace) {
            writeln!(io::stderr(), "it ended at {place}")?;
        }
    }
    Ok(())
}

/// The memory of one slot. It ends at a closed page, so an overrun is a crash at its own line.
struct GuardedBuffer {
    memory: MmapMut,
    start: usize,
    length: usize,
    count: usize,
}

impl GuardedBuffer {
    fn new(header: &SlotHeader) -> io::Result<Self> {
        let page = rustix::param::page_size();
        let count: usize = header.shape.iter().product();
        let length = count * header.element.size();
        let end = length.next_multiple_of(page);

        let mut memory = MmapMut::map_anon(end + page)?;
        // Huge pages only save time, so a system that refuses them is no fault.
        let _ = memory.advise(memmap2::Advice::HugePage);
        let guard = memory[end..].as_mut_ptr().cast();
        // SAFETY: this is the mapping's own last page, which nothing here reads or writes.
        unsafe { mprotect(guard, page, MprotectFlags::empty()) }?;
        Ok(Self {
            memory,
            start: end - length,
            length,
            count,
        })
    }

    fn bytes(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..][..self.length]
    }

    fn slot(&mut self) -> Slot {
        Slot {
            data: self.bytes().as_mut_ptr(),
            count: self.count,
        }
    }
}
